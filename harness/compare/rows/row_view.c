#include "compare/rows/row_view.h"

#include "compare/rows/row_comparison.h"

static const struct row_table *table_of(const struct comparison *comparison, bool published)
{
    return published ? &comparison->rows->published : &comparison->rows->truth->expected;
}

static struct span values_of(const struct comparison *comparison, const struct decimal *figures)
{
    return comparison->metric->query->values->items[(size_t)figures->units];
}

const struct decimal *row_view_figures(const struct comparison *comparison, struct span values)
{
    struct arena *arena = &comparison->rows->comparison->arena;
    struct decimal figure = columns_add_values(&comparison->rows->truth->columns, arena_span(arena, values));
    return arena_copy(arena, &figure, 1, sizeof figure);
}

void row_view_copies(struct row_copies *out, const struct comparison *comparison, uint32_t cell,
                     bool published)
{
    const struct row_table *table = table_of(comparison, published);
    const struct decimal *shown = &comparison->row_figures[2 * (size_t)cell + published];
    out->count = 0;
    for (const struct table_row *row = row_table_first(table, cell); row != NULL;
         row = row_table_next(table, row)) {
        const struct decimal *figures = span_equal(values_of(comparison, shown), row->values)
                                            ? shown
                                            : row_view_figures(comparison, row->values);
        for (uint32_t i = 0; i < row->copies; i++) {
            LIST_PUSH(*out, figures);
        }
    }
    /* The table has the newest first. */
    for (size_t i = 0; i < out->count / 2; i++) {
        const struct decimal *early = out->items[out->count - 1 - i];
        out->items[out->count - 1 - i] = out->items[i];
        out->items[i] = early;
    }
}

int64_t row_view_count(const struct comparison *comparison, uint32_t cell, bool published)
{
    return row_table_count(table_of(comparison, published), cell);
}

int64_t row_view_time(const struct comparison *comparison, uint32_t cell)
{
    return comparison->rows->times[cell];
}

bool row_view_is_keyed(const struct comparison *comparison)
{
    return comparison->rows->truth->columns.is_keyed;
}

bool row_view_has_tolerance(const struct comparison *comparison, size_t figure)
{
    const struct columns *columns = &comparison->rows->truth->columns;
    return columns->rules[columns->metric.group_by.count + figure].tolerance.value.units != 0;
}

bool row_view_agrees(const struct comparison *comparison, const struct decimal *expected,
                     const struct decimal *published)
{
    return columns_agree(&comparison->rows->truth->columns, values_of(comparison, expected),
                         values_of(comparison, published));
}

struct row_history {
    const struct comparison *comparison;
    const bool *is_wanted;
    row_record_visitor *visit;
    void *context;
};

static void take_change(void *context, uint32_t key, struct span values, const struct row *row,
                        const struct record *record)
{
    const struct row_history *history = context;
    const struct comparison *comparison = history->comparison;
    if (key < comparison->cells.count && history->is_wanted[key]) {
        history->visit(
            history->context,
            &(struct row_record){key, record, row,
                                 row->kind == ROW_SET ? row_view_figures(comparison, values) : NULL});
    }
}

static void skip_unreadable(void *context, const struct row *row, const struct record *record)
{
    (void)context;
    (void)row;
    (void)record;
}

bool row_view_history(const struct comparison *comparison, const bool *is_wanted, row_record_visitor *visit,
                      void *context, struct error *error)
{
    const struct analysis *analysis = comparison->analysis;
    struct row_history history = {comparison, is_wanted, visit, context};
    struct row_table table = {&comparison->rows->truth->columns};
    struct row_fold *fold =
        row_fold_new(&table, &(struct row_fold_request){
                                 analysis->contract, comparison->layout,
                                 comparison->side == SIDE_RESULTS ? analysis->pipeline->engine : &engines[0],
                                 skip_unreadable, &history, take_change});
    bool ok = row_fold_finish(
        fold, packet_read(analysis->packet, comparison->stream, row_fold_sink(fold), error), error);
    row_table_release(&table);
    return ok;
}
