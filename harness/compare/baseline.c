#include "compare/baseline.h"

#include "compare/published_rows.h"

enum {
    AVERAGE_PLACES = 12
};

/* An average becomes a whole sum over a power of ten, so that it is compared as one of events would be. */
static struct total total_of(enum measure_kind kind, struct decimal figure)
{
    if (decimal_is_null(figure)) {
        return (struct total){0};
    }
    if (measure_is_count(kind)) {
        return (struct total){.count = (int64_t)decimal_trim(figure).units};
    }
    struct total total = {figure, 1};
    if (kind == MEASURE_AVG &&
        decimal_divide(figure, 1, LESSER(figure.scale, AVERAGE_PLACES), ROUND_HALF_AWAY, &total.value)) {
        for (; total.value.scale > 0; total.value.scale--) {
            total.count *= 10;
        }
    }
    return total;
}

/* Only a count of all events can show that a row stands for none. */
static bool has_no_events(const struct metric *metric, const struct decimal *figures)
{
    for (size_t i = 0; i < metric->measure_count; i++) {
        if (measure_counts_all_events(&metric->measures[i])) {
            return comparison_is_zero(metric, figures);
        }
    }
    return false;
}

static const char *describe_place(struct comparison *comparison, const struct cell *cell)
{
    struct arena *arena = &comparison->arena;
    return grid_has_windows(&comparison->metric->grid)
               ? arena_printf(arena, "the window at %s", calendar_text(arena, cell->window.start_ms))
               : "the totals";
}

static bool adopt_cell(struct comparison *comparison, const struct comparison *baseline, uint32_t index,
                       struct error *error)
{
    const struct metric *metric = comparison->metric;
    const struct cell *source = &baseline->expected.cells.items[index];
    const struct published_row *row = baseline->cells.items[index].current;
    if (row == NULL) {
        return true;
    }
    if (baseline->cells.items[index].repeated ||
        (row->earlier != NULL && decimal_is_null(row->version) && baseline->layout->mode != MODE_CHANGELOG)) {
        return error_set(error, "a cell of %s has two rows", describe_place(comparison, source));
    }
    uint32_t cell = cell_table_find_or_add(&comparison->expected, source->window, source->group);
    (void)comparison_ensure_cell(comparison, cell);
    comparison->expected.cells.items[cell].events = !has_no_events(metric, row->values);
    for (size_t i = 0; i < metric->measure_count; i++) {
        struct total total = total_of(metric->measures[i].kind, row->values[i]);
        if (measure_is_count(metric->measures[i].kind) &&
            (decimal_is_null(row->values[i]) || total.count < 0 ||
             decimal_compare(decimal_of(total.count), row->values[i]) != 0)) {
            return error_set(error, "%s is no count in %s", metric->measures[i].name,
                             describe_place(comparison, source));
        }
        comparison->expected.totals.items[cell * metric->measure_count + i] = total;
    }
    struct window *range = &comparison->baseline_range;
    *range = (struct window){LESSER(range->start_ms, source->window.start_ms),
                             GREATER(range->end_ms, source->window.start_ms)};
    return true;
}

bool baseline_read_expected(struct comparison *comparison, struct error *error)
{
    struct analysis *analysis = comparison->analysis;
    struct comparison *baseline = comparison_new(analysis, comparison->metric_index, SIDE_BASELINE);
    if (baseline == NULL) {
        return error_set(error, "with no events, every metric needs a baseline; add --baseline %s=FILE",
                         comparison->metric->name);
    }
    size_t findings = analysis->findings.count;
    comparison->baseline_range = (struct window){INT64_MAX, TIME_NONE};
    if (!cell_table_settle(&baseline->expected, error) || !published_rows_read(baseline, error)) {
        comparison_free(baseline);
        return false;
    }
    bool ok = analysis->findings.count == findings ||
              error_set(error, "%s", analysis->findings.items[findings].detail);
    ok = ok && (baseline->row_count > 0 || error_set(error, "it has no rows"));
    for (uint32_t i = 0; ok && i < baseline->cells.count; i++) {
        ok = adopt_cell(comparison, baseline, i, error);
    }
    if (!ok) {
        error_add_prefix(error, "%s cannot stand in for the events",
                         facts_stream(analysis->facts, baseline->stream)->source);
    }
    comparison_free(baseline);
    return ok;
}
