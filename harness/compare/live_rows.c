#include "compare/live_rows.h"

#include "compare/published_rows.h"
#include "compare/row_index.h"
#include "wire/json/scan.h"

struct live_row {
    uint64_t key;            /* the hash of its Kafka key; 0 if it has none */
    const uint64_t *columns; /* a hash for each extra column, with its value */
    size_t column_count;
    const struct published_row *published;
};

struct live_cell {
    struct {
        struct live_row *items; /* in the arena; the newest is last */
        size_t count, room;
    } rows;
};

/* Its columns last until the next call. */
static struct live_row identify(struct live_rows *live, const struct row *row, const struct record *record)
{
    struct json_items items = json_items_of(&row->image);
    struct value value;
    live->columns.count = 0;
    arena_reset(&live->scratch);
    for (struct span name; json_items_next(&items, &name, &value, &live->scratch);) {
        if (!row_index_is_filler(&value) && !row_decoder_reads(live->decoder, name)) {
            LIST_PUSH(live->columns, span_hash(name) * 31 + span_hash(value.text));
        }
    }
    return (struct live_row){record->key.data != NULL ? span_hash(record->key) : 0, live->columns.items,
                             live->columns.count};
}

static size_t count_equal_columns(const struct live_row *a, const struct live_row *b)
{
    size_t equal = 0;
    for (size_t i = 0; i < a->column_count; i++) {
        for (size_t j = 0; j < b->column_count; j++) {
            equal += a->columns[i] == b->columns[j];
        }
    }
    return equal;
}

static bool is_same_row(const struct live_row *a, const struct live_row *b)
{
    return a->key != 0 && b->key != 0
               ? a->key == b->key
               : a->column_count == b->column_count && count_equal_columns(a, b) == a->column_count;
}

/* The row that is most like this one: by its key, then its extra columns, then its figures. One that has
 * nothing in common with the extra columns given is another row, and is taken only with `takes_any`. */
static size_t find_likest(const struct live_rows *live, const struct live_cell *cell,
                          const struct live_row *wanted, const struct decimal *figures, bool takes_any)
{
    size_t best = cell->rows.count;
    size_t best_score = 0;
    for (size_t i = 0; i < cell->rows.count; i++) {
        const struct live_row *other = &cell->rows.items[i];
        size_t equal = wanted->key != 0 && wanted->key == other->key ? wanted->column_count + 1
                                                                     : count_equal_columns(wanted, other);
        size_t score = 2 * equal + published_rows_same_figures(live->comparison->metric, figures,
                                                               other->published->values);
        bool may_be_it = takes_any || equal > 0 || wanted->column_count == 0 || other->column_count == 0;
        if (may_be_it && score >= best_score) {
            best = i;
            best_score = score;
        }
    }
    return best;
}

static void remove_at(struct live_cell *cell, size_t index)
{
    if (index < cell->rows.count) {
        struct live_row *at = &cell->rows.items[index];
        memmove(at, at + 1, (--cell->rows.count - index) * sizeof *at);
    }
}

static struct live_cell *ensure_cell(struct live_rows *live, uint32_t cell)
{
    while (live->cells.count <= cell) {
        PAGED_PUSH(live->arena.pager, live->cells, (struct live_cell){0});
    }
    return &live->cells.items[cell];
}

void live_rows_add(struct live_rows *live, uint32_t cell, const struct row *row, const struct record *record)
{
    struct live_cell *held = ensure_cell(live, cell);
    struct live_row added = identify(live, row, record);
    size_t old = 0;
    while (old < held->rows.count && !is_same_row(&added, &held->rows.items[old])) {
        old++;
    }
    /* An extra column may be the time of the change, so it need not be the same after an update. */
    if (old == held->rows.count && row->lacks_old_row && added.key == 0) {
        old = find_likest(live, held, &added, row->values, true);
    }
    remove_at(held, old);
    added.columns = arena_copy(&live->arena, added.columns, added.column_count, sizeof *added.columns);
    added.published = live->comparison->cells.items[cell].newest;
    if (held->rows.count == held->rows.room) {
        held->rows.room = 2 * held->rows.room + 1;
        struct live_row *larger = arena_new(&live->arena, held->rows.room, sizeof *larger);
        for (size_t i = 0; i < held->rows.count; i++) {
            larger[i] = held->rows.items[i];
        }
        held->rows.items = larger;
    }
    held->rows.items[held->rows.count++] = added;
}

const struct published_row *live_rows_remove(struct live_rows *live, uint32_t cell, const struct row *row,
                                             const struct record *record)
{
    struct live_cell *held = ensure_cell(live, cell);
    struct live_row deleted = identify(live, row, record);
    if (row->kind == ROW_DELETE_ALL) {
        held->rows.count = 0;
    }
    remove_at(held, find_likest(live, held, &deleted, row->values, false));
    const struct published_row *current = NULL;
    for (size_t i = 0; i < held->rows.count; i++) {
        const struct published_row *other = held->rows.items[i].published;
        current = published_row_supersedes(other, current) ? other : current;
    }
    return current;
}

void live_rows_mark_repeats(const struct live_rows *live)
{
    const struct comparison *comparison = live->comparison;
    for (size_t cell = 0; cell < live->cells.count; cell++) {
        const struct live_cell *held = &live->cells.items[cell];
        for (size_t i = 0; held->rows.count > 1 && i < held->rows.count; i++) {
            struct compared_cell *compared = &comparison->cells.items[cell];
            const struct published_row *other = held->rows.items[i].published;
            compared->repeated |=
                other != compared->current && other->status == compared->current->status &&
                decimal_same(other->version, compared->current->version) &&
                (comparison->layout->delivery != DELIVERY_AT_LEAST_ONCE ||
                 !published_rows_same_figures(comparison->metric, other->values, compared->current->values));
        }
    }
}

void live_rows_free(struct live_rows *live)
{
    pager_free(live->arena.pager, live->cells.items);
    free(live->columns.items);
    arena_free(&live->arena);
    arena_free(&live->scratch);
}
