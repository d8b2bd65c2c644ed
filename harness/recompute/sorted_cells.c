#include "recompute/sorted_cells.h"

#include "base/clock.h"
#include "base/random.h"
#include "recompute/panes.h"

/* A run's row is the cell's window, group and figures; a bucket's, an entry's pane, group and values. */
struct sorted_run {
    struct spool spool;
    struct spool_reader reader;
    struct window window; /* of the row whose figures are next to be read */
    uint32_t group;
};

struct sorted_cells {
    struct ledger *ledger;
    size_t metric;
    size_t measure_count;
    struct cell_table table;
    struct cell_table panes;
    bool has_panes;
    size_t cells_max; /* of either table */
    struct hash_buckets *buckets;
    size_t bucket; /* the one that is being added up */
    LIST(struct sorted_run *) runs;
    struct sorted_run **heap; /* the runs that have a row left, the earliest on top */
    size_t heap_count;
};

static bool write_row(const struct sorted_cells *sorted, struct spool *spool, struct window window,
                      uint32_t group, const struct decimal *values, struct error *error)
{
    pack_signed(&spool->open, window.start_ms);
    pack_signed(&spool->open, window.end_ms);
    pack_unsigned(&spool->open, group);
    for (size_t i = 0; i < sorted->measure_count; i++) {
        pack_decimal(&spool->open, values[i]);
    }
    return spool_end_row(spool, error);
}

static enum read_result read_key(struct spool_reader *reader, struct window *window, uint32_t *group,
                                 struct error *error)
{
    enum read_result result = spool_next_row(reader, error);
    if (result == READ_OK) {
        window->start_ms = unpack_signed(&reader->in);
        window->end_ms = unpack_signed(&reader->in);
        *group = (uint32_t)unpack_unsigned(&reader->in);
    }
    return result;
}

static void read_values(const struct sorted_cells *sorted, struct spool_reader *reader,
                        struct decimal *values)
{
    for (size_t i = 0; i < sorted->measure_count; i++) {
        values[i] = unpack_decimal(&reader->in);
    }
}

static void clear_table(const struct sorted_cells *sorted, struct cell_table *table)
{
    cell_table_free(table);
    cell_table_init(table, sorted->ledger, sorted->metric);
}

static bool write_run(struct sorted_cells *sorted, struct error *error)
{
    struct cell_table *table = &sorted->table;
    uint32_t *order = cell_table_order(table);
    bool ok = cell_table_settle(table, error);
    struct sorted_run *run = memory_new(1, sizeof *run);
    LIST_PUSH(sorted->runs, run);
    run->spool.pool = &sorted->ledger->pool;
    run->reader.spool = &run->spool;
    for (size_t i = 0; ok && i < table->cells.count; i++) {
        const struct cell *cell = &table->cells.items[order[i]];
        struct decimal figures[MEASURES_MAX];
        cell_table_figures(table, order[i], figures);
        ok = write_row(sorted, &run->spool, cell->window, cell->group, figures, error);
    }
    free(order);
    clear_table(sorted, table);
    return ok && clock_check(error);
}

/* Windows that begin close together share a bucket, so that an entry is in two buckets at most. */
static size_t bucket_of(const struct sorted_cells *sorted, struct window window, uint32_t group)
{
    const struct grid *grid = &sorted->table.metric->grid;
    int64_t stretch_ms =
        grid_overlap(grid) > 1 ? calendar_floor(window.start_ms, 2 * grid->size_ms) : window.start_ms;
    return random_mix((uint64_t)stretch_ms + random_mix(group)) % HASH_BUCKET_COUNT;
}

static bool is_at_hand(const struct sorted_cells *sorted, struct window window, uint32_t group)
{
    return sorted->buckets == NULL || bucket_of(sorted, window, group) == sorted->bucket;
}

static bool take_merged_cell(void *context, const struct cell *cell, const struct total *totals,
                             struct error *error)
{
    struct sorted_cells *sorted = context;
    if (is_at_hand(sorted, cell->window, cell->group)) {
        (void)cell_table_set(&sorted->table, cell, totals);
    }
    return sorted->table.cells.count < sorted->cells_max || write_run(sorted, error);
}

static bool write_tables(struct sorted_cells *sorted, struct error *error)
{
    bool ok = panes_merge(&sorted->panes, take_merged_cell, sorted, error) && write_run(sorted, error);
    clear_table(sorted, &sorted->panes);
    return ok;
}

static bool has_too_many_cells(const struct sorted_cells *sorted)
{
    return GREATER(sorted->table.cells.count, sorted->panes.cells.count) > sorted->cells_max;
}

/* For when each entry goes to one cell. Also stops the walk, with no error, once the cells are too many. */
static bool add_batch(void *context, const struct ledger_batch *batch, struct error *error)
{
    struct sorted_cells *sorted = context;
    struct cell_table *table = sorted->has_panes ? &sorted->panes : &sorted->table;
    const int64_t *times_ms = ledger_batch_times(batch, table->metric);
    uint32_t rows[INT_COLUMN_ROWS] = {0};
    uint32_t cells[INT_COLUMN_ROWS];
    size_t count = 0;
    for (uint32_t row = 0; row < batch->count; row++) {
        rows[count] = row;
        count += ledger_batch_counts(batch, row);
    }
    for (size_t i = 0; i < count; i++) {
        window_finder_seek(&table->finder, times_ms[rows[i]]);
        cells[i] =
            cell_table_ensure(table, window_finder_pane(&table->finder), ledger_batch_group(batch, rows[i]));
    }
    return cell_table_add_rows(table, batch, rows, cells, count, error) && !has_too_many_cells(sorted);
}

/* The same, for when it goes to several. */
static bool add_entry(void *context, const struct ledger_entry *entry, struct error *error)
{
    struct sorted_cells *sorted = context;
    return !entry_counts(entry) ||
           (cell_table_add_at(&sorted->table, entry->time_ms, entry, error) && !has_too_many_cells(sorted));
}

static bool add_to_buckets(void *context, const struct ledger_entry *entry, struct error *error)
{
    struct sorted_cells *sorted = context;
    struct window_finder *finder = &sorted->table.finder;
    window_finder_seek(finder, entry->time_ms);
    if (!entry_counts(entry) || finder->found.count == 0) {
        return true;
    }
    struct spool *buckets = sorted->buckets->buckets;
    size_t latest = bucket_of(sorted, finder->found.items[0], entry->group);
    size_t earliest = bucket_of(sorted, finder->found.items[finder->found.count - 1], entry->group);
    struct window pane = window_finder_pane(finder);
    return write_row(sorted, &buckets[latest], pane, entry->group, entry->values, error) &&
           (earliest == latest ||
            write_row(sorted, &buckets[earliest], pane, entry->group, entry->values, error));
}

static bool add_from_bucket(struct sorted_cells *sorted, struct window pane, const struct ledger_entry *entry,
                            struct error *error)
{
    struct cell_table *table = sorted->has_panes ? &sorted->panes : &sorted->table;
    if (sorted->has_panes || grid_overlap(&table->metric->grid) == 1) {
        return cell_table_add(table, cell_table_ensure(table, pane, entry->group), entry, error);
    }
    bool ok = true;
    window_finder_seek(&table->finder, pane.start_ms);
    for (size_t i = 0; ok && i < table->finder.found.count; i++) {
        struct window window = table->finder.found.items[i];
        ok = !is_at_hand(sorted, window, entry->group) ||
             cell_table_add(table, cell_table_ensure(table, window, entry->group), entry, error);
    }
    return ok;
}

static bool total_bucket(struct sorted_cells *sorted, struct error *error)
{
    struct spool *bucket = &sorted->buckets->buckets[sorted->bucket];
    struct spool_reader reader = {.spool = bucket};
    struct ledger_entry entry = {0};
    struct window pane;
    enum read_result result = READ_OK;
    while (result == READ_OK && (result = read_key(&reader, &pane, &entry.group, error)) == READ_OK) {
        read_values(sorted, &reader, entry.values);
        result = add_from_bucket(sorted, pane, &entry, error) ? READ_OK : READ_FAILED;
    }
    spool_reader_close(&reader);
    spool_clear(bucket);
    return result == READ_END && write_tables(sorted, error);
}

static bool write_runs(struct sorted_cells *sorted, struct error *error)
{
    const struct metric *metric = sorted->table.metric;
    if (sorted->has_panes || grid_overlap(&metric->grid) == 1
            ? ledger_walk_batches(sorted->ledger, metric, add_batch, sorted, error)
            : ledger_walk(sorted->ledger, sorted->metric, add_entry, sorted, error)) {
        return write_tables(sorted, error);
    }
    if (!has_too_many_cells(sorted)) {
        return false;
    }
    clear_table(sorted, &sorted->table);
    clear_table(sorted, &sorted->panes);
    sorted->buckets = hash_buckets_new(&sorted->ledger->pool);
    bool ok = ledger_walk(sorted->ledger, sorted->metric, add_to_buckets, sorted, error);
    for (; ok && sorted->bucket < HASH_BUCKET_COUNT; sorted->bucket++) {
        ok = total_bucket(sorted, error);
    }
    return ok;
}

static bool comes_before(const struct sorted_cells *sorted, const struct sorted_run *a,
                         const struct sorted_run *b)
{
    const struct interner *groups = sorted->table.groups;
    return a->window.start_ms != b->window.start_ms
               ? a->window.start_ms < b->window.start_ms
               : cell_group_compare(interner_key(groups, a->group), interner_key(groups, b->group)) < 0;
}

static void sift_down(struct sorted_cells *sorted, size_t at)
{
    struct sorted_run **heap = sorted->heap;
    for (size_t child = 2 * at + 1; child < sorted->heap_count; at = child, child = 2 * at + 1) {
        child += child + 1 < sorted->heap_count && comes_before(sorted, heap[child + 1], heap[child]);
        if (!comes_before(sorted, heap[child], heap[at])) {
            return;
        }
        struct sorted_run *later = heap[at];
        heap[at] = heap[child];
        heap[child] = later;
    }
}

static bool open_runs(struct sorted_cells *sorted, struct error *error)
{
    sorted->heap = (struct sorted_run **)memory_new(sorted->runs.count, sizeof *sorted->heap);
    for (size_t i = 0; i < sorted->runs.count; i++) {
        struct sorted_run *run = sorted->runs.items[i];
        enum read_result result = read_key(&run->reader, &run->window, &run->group, error);
        if (result == READ_FAILED) {
            return false;
        }
        sorted->heap[sorted->heap_count] = run;
        sorted->heap_count += result == READ_OK;
    }
    for (size_t i = sorted->heap_count / 2; i-- > 0;) {
        sift_down(sorted, i);
    }
    return true;
}

bool sorted_cells_new(struct sorted_cells **out, struct ledger *ledger, size_t metric, struct error *error)
{
    struct sorted_cells *sorted = memory_new(1, sizeof *sorted);
    sorted->ledger = ledger;
    sorted->metric = metric;
    sorted->measure_count = ledger->contract->metrics[metric].measure_count;
    cell_table_init(&sorted->table, ledger, metric);
    cell_table_init(&sorted->panes, ledger, metric);
    sorted->has_panes = panes_suit(sorted->table.metric);
    sorted->cells_max = cell_table_capacity(&sorted->table);
    if (!write_runs(sorted, error) || !open_runs(sorted, error)) {
        sorted_cells_free(sorted);
        return false;
    }
    *out = sorted;
    return true;
}

void sorted_cells_free(struct sorted_cells *sorted)
{
    if (sorted == NULL) {
        return;
    }
    for (size_t i = 0; i < sorted->runs.count; i++) {
        spool_reader_close(&sorted->runs.items[i]->reader);
        spool_clear(&sorted->runs.items[i]->spool);
        free(sorted->runs.items[i]);
    }
    free((void *)sorted->runs.items);
    free((void *)sorted->heap);
    cell_table_free(&sorted->panes);
    hash_buckets_free(sorted->buckets);
    cell_table_free(&sorted->table);
    free(sorted);
}

enum read_result sorted_cells_next(struct sorted_cells *sorted, struct sorted_cell *cell, struct error *error)
{
    if (sorted->heap_count == 0) {
        return READ_END;
    }
    struct sorted_run *run = sorted->heap[0];
    cell->key.window = run->window;
    cell->key.group = interner_key(sorted->table.groups, run->group);
    read_values(sorted, &run->reader, cell->figures);
    enum read_result result = read_key(&run->reader, &run->window, &run->group, error);
    if (result == READ_END) {
        sorted->heap[0] = sorted->heap[--sorted->heap_count];
    }
    sift_down(sorted, 0);
    return result == READ_FAILED ? READ_FAILED : READ_OK;
}
