#include "recompute/sorted_cells.h"

#include "base/clock.h"
#include "base/random.h"

/* A run's row is the cell's window, group and figures; a bucket's, an entry's window, group and values. */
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
    size_t cells_max;
    struct hash_buckets *buckets;
    struct sorted_run runs[HASH_BUCKET_COUNT];
    struct sorted_run *heap[HASH_BUCKET_COUNT]; /* the runs that have a row left, the earliest on top */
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

static void clear_cell_table(struct sorted_cells *sorted)
{
    cell_table_free(&sorted->table);
    cell_table_init(&sorted->table, sorted->ledger, sorted->metric);
}

static bool write_run(struct sorted_cells *sorted, struct sorted_run *run, struct error *error)
{
    struct cell_table *table = &sorted->table;
    uint32_t *order = cell_table_order(table);
    bool ok = cell_table_settle(table, error);
    run->spool.pool = &sorted->ledger->pool;
    run->reader.spool = &run->spool;
    for (size_t i = 0; ok && i < table->cells.count; i++) {
        const struct cell *cell = &table->cells.items[order[i]];
        struct decimal figures[MEASURES_MAX];
        cell_table_figures(table, order[i], figures);
        ok = write_row(sorted, &run->spool, cell->window, cell->group, figures, error);
    }
    free(order);
    clear_cell_table(sorted);
    return ok;
}

/* Also stops the walk, with no error, once the cells are too many. */
static bool add_entry(void *context, const struct ledger_entry *entry, struct error *error)
{
    struct sorted_cells *sorted = context;
    return !entry_counts(entry) || (cell_table_add_at(&sorted->table, entry->time_ms, entry, error) &&
                                    sorted->table.cells.count <= sorted->cells_max);
}

static bool add_to_bucket(void *context, const struct ledger_entry *entry, struct error *error)
{
    struct sorted_cells *sorted = context;
    struct window_finder *finder = &sorted->table.finder;
    window_finder_seek(finder, entry->time_ms);
    for (size_t i = 0; entry_counts(entry) && i < finder->found.count; i++) {
        struct window window = finder->found.items[i];
        size_t bucket = random_mix((uint64_t)window.start_ms + random_mix(entry->group)) % HASH_BUCKET_COUNT;
        if (!write_row(sorted, &sorted->buckets->buckets[bucket], window, entry->group, entry->values,
                       error)) {
            return false;
        }
    }
    return true;
}

static bool total_bucket(struct sorted_cells *sorted, size_t bucket, struct error *error)
{
    struct spool_reader reader = {.spool = &sorted->buckets->buckets[bucket]};
    struct ledger_entry entry = {0};
    struct window window;
    enum read_result result = READ_OK;
    while (result == READ_OK && (result = read_key(&reader, &window, &entry.group, error)) == READ_OK) {
        read_values(sorted, &reader, entry.values);
        uint32_t cell = cell_table_ensure(&sorted->table, window, entry.group);
        result = cell_table_add(&sorted->table, cell, &entry, error) ? READ_OK : READ_FAILED;
    }
    spool_reader_close(&reader);
    spool_clear(&sorted->buckets->buckets[bucket]);
    return result == READ_END && write_run(sorted, &sorted->runs[bucket], error) && clock_check(error);
}

static bool write_runs(struct sorted_cells *sorted, struct error *error)
{
    if (ledger_walk(sorted->ledger, sorted->metric, add_entry, sorted, error)) {
        return write_run(sorted, &sorted->runs[0], error);
    }
    if (sorted->table.cells.count <= sorted->cells_max) {
        return false;
    }
    clear_cell_table(sorted);
    sorted->buckets = hash_buckets_new(&sorted->ledger->pool);
    bool ok = ledger_walk(sorted->ledger, sorted->metric, add_to_bucket, sorted, error);
    for (size_t i = 0; ok && i < HASH_BUCKET_COUNT; i++) {
        ok = total_bucket(sorted, i, error);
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
    for (size_t i = 0; i < HASH_BUCKET_COUNT && sorted->runs[i].reader.spool != NULL; i++) {
        struct sorted_run *run = &sorted->runs[i];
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
    for (size_t i = 0; i < HASH_BUCKET_COUNT; i++) {
        spool_reader_close(&sorted->runs[i].reader);
        spool_clear(&sorted->runs[i].spool);
    }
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
