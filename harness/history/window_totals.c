#include "history/window_totals.h"

#include <math.h>

#include "compare/cell_view.h"

/* The cells of one window that has events. */
struct window_cells {
    struct window window;
    const uint32_t *cells;
    size_t cell_count;
    int64_t events;
    bool judged;
};

struct window_list {
    struct window_cells *items;
    size_t count, capacity;
};

/* The windows that the command asked for. */
struct selected_range {
    int64_t since_ms, until_ms;
    bool complete;
    bool is_covered; /* by a continuous run, from end to end */
};

static struct window_list list_windows(const struct comparison *comparison, uint32_t *order)
{
    struct window_list windows = {0};
    size_t kept = 0;
    for (uint32_t i = 0; i < cell_count(comparison); i++) {
        struct cell_view cell = cell_at(comparison, order[i]);
        if (cell.events == 0) {
            continue;
        }
        if (windows.count == 0 ||
            windows.items[windows.count - 1].window.start_ms != cell.key.window.start_ms) {
            LIST_PUSH(windows, (struct window_cells){cell.key.window, &order[kept], .judged = true});
        }
        struct window_cells *current = &windows.items[windows.count - 1];
        current->judged &= cell.is_judged;
        current->events += cell.events;
        current->cell_count++;
        order[kept++] = order[i];
    }
    return windows;
}

/* NAN if the measure has no value in the window. */
static double sum_up(const struct comparison *comparison, const struct window_cells *current, size_t measure)
{
    enum measure_kind kind = comparison->metric->measures[measure].kind;
    double sum = 0;
    double extreme = NAN;
    double count = 0;
    for (size_t i = 0; i < current->cell_count; i++) {
        const struct total *total = &cell_at(comparison, current->cells[i]).totals[measure];
        if (total->count > 0) {
            double value = (double)decimal_approximate(total->value);
            sum += value;
            count += (double)total->count;
            extreme = kind == MEASURE_MIN ? fmin(extreme, value) : fmax(extreme, value);
        }
    }
    switch (kind) {
    case MEASURE_SUM:
        return sum / (double)current->events;
    case MEASURE_AVG:
        return count > 0 ? sum / count : NAN;
    case MEASURE_MIN:
    case MEASURE_MAX:
        return extreme;
    default:
        return count;
    }
}

static void add_window(struct window_totals *totals, const struct comparison *comparison,
                       const struct window_cells *current, bool cut)
{
    struct point point = {current->window.start_ms, current->window.end_ms, (double)current->events, cut};
    LIST_PUSH(totals->volume.points, point);
    for (size_t i = 0; i < comparison->metric->measure_count; i++) {
        point.value = sum_up(comparison, current, i);
        if (!isnan(point.value)) {
            LIST_PUSH(totals->measures[i].points, point);
        }
    }
}

/* Empty windows are a gap only where the snapshot covers them: each side is a judged window, or a bound
 * of the selection that the snapshot is known to reach. Either side may be NULL. */
static void add_gap(struct window_totals *totals, const struct grid *grid,
                    const struct selected_range *bounds, const struct window_cells *before,
                    const struct window_cells *after)
{
    bool from_bound =
        bounds->since_ms != TIME_NONE && (before != NULL ? before->window.start_ms < bounds->since_ms
                                                         : bounds->complete || bounds->is_covered);
    bool to_bound =
        bounds->until_ms != INT64_MAX &&
        (after != NULL ? after->window.start_ms >= bounds->until_ms : bounds->complete || bounds->is_covered);
    if (!(from_bound || (before != NULL && before->judged)) ||
        !(to_bound || (after != NULL && after->judged))) {
        return;
    }
    int64_t since_ms = grid_next(grid, from_bound ? bounds->since_ms - 1 : before->window.start_ms);
    int64_t until_ms = to_bound ? grid_next(grid, bounds->until_ms - 1) : after->window.start_ms;
    if (since_ms < until_ms) {
        LIST_PUSH(totals->volume.points, (struct point){since_ms, until_ms});
    }
}

/* Events may begin and end in the middle of a window, and always do where windows hop. */
static bool is_cut(const struct comparison *comparison, const struct selected_range *bounds,
                   struct window window, struct window first, struct window last)
{
    const struct grid *grid = &comparison->metric->grid;
    bool is_whole = bounds->complete && grid->every_ms == grid->size_ms;
    bool may_end_early = bounds->complete || comparison->analysis->is_drill;
    return !is_whole && ((bounds->since_ms == TIME_NONE && window.start_ms < first.end_ms) ||
                         (may_end_early && bounds->until_ms == INT64_MAX && window.end_ms > last.start_ms));
}

static double count_tests_per_day(const struct contract *contract)
{
    double tests = 0;
    for (size_t i = 0; i < contract->metric_count; i++) {
        const struct metric *metric = &contract->metrics[i];
        if (grid_has_windows(&metric->grid)) {
            tests += (double)(metric->measure_count + 1) * (double)DAY_MS / (double)metric->grid.every_ms;
        }
    }
    return tests;
}

void window_totals_build(struct window_totals *totals, const struct comparison *comparison,
                         int64_t judged_until_ms)
{
    const struct metric *metric = comparison->metric;
    const struct facts *facts = comparison->analysis->facts;
    bool is_covered = judged_until_ms != TIME_NONE;
    const struct selected_range bounds = {
        facts_metric_integer(facts, META_SINCE, metric->name, TIME_NONE),
        is_covered ? judged_until_ms : facts_metric_integer(facts, META_UNTIL, metric->name, INT64_MAX),
        facts_text(facts, META_COMPLETE) != NULL, is_covered};
    *totals = (struct window_totals){
        .volume = {TREND_VOLUME, .is_calendar = !comparison->analysis->is_drill,
                   .every_ms = metric->grid.every_ms,
                   .tests_per_day = count_tests_per_day(comparison->analysis->contract)}};
    for (size_t i = 0; i < metric->measure_count; i++) {
        enum measure_kind kind = metric->measures[i].kind;
        totals->measures[i] = totals->volume;
        totals->measures[i].kind =
            kind == MEASURE_COUNT || kind == MEASURE_COUNT_DISTINCT ? TREND_COUNT : TREND_LEVEL;
    }
    uint32_t *order = cell_order(comparison);
    struct window_list windows = list_windows(comparison, order);
    struct window last = {0};
    for (size_t i = 0; i < windows.count; i++) {
        last = windows.items[i].judged ? windows.items[i].window : last;
    }
    const struct window_cells *before = NULL;
    for (size_t i = 0; i < windows.count; i++) {
        const struct window_cells *current = &windows.items[i];
        add_gap(totals, &metric->grid, &bounds, before, current);
        if (current->judged) {
            add_window(totals, comparison, current,
                       is_cut(comparison, &bounds, current->window, windows.items[0].window, last));
        }
        before = current;
    }
    add_gap(totals, &metric->grid, &bounds, before, NULL);
    free(windows.items);
    free(order);
}

void window_totals_free(struct window_totals *totals)
{
    free(totals->volume.points.items);
    for (size_t i = 0; i < MEASURES_MAX; i++) {
        free(totals->measures[i].points.items);
    }
}
