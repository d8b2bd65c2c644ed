#include "judge/health/correctness.h"

#include <math.h>

#include "compare/grand_totals.h"
#include "compare/rows/row_view.h"

/* Sums over the cells up to a window, that one included. */
struct running_sum {
    struct window window;
    long double difference, size;
};

/* A scenario that makes events later than the contract allows has itself made the cell wrong. */
static bool is_late_on_purpose(const struct comparison *comparison, const struct cell_view *cell)
{
    if (cell->state != CELL_WRONG || lateness_limit_ms(&comparison->metric->lateness) == INT64_MAX) {
        return false;
    }
    const unsigned both = ROLE_ON_PURPOSE | ROLE_DROPPABLE;
    return (cell->roles & both) == both;
}

static void add_cell(struct running_sum *sum, const struct comparison *comparison, uint32_t cell,
                     size_t measure)
{
    struct cell_view view = cell_at(comparison, cell);
    sum->size += fabsl(figure_or_zero(cell_expected_figure(&view, measure)));
    if (total_compare(&view.totals[measure], &comparison->metric->measures[measure],
                      cell_published_figure(&view, measure)) != AGREES_EXACTLY) {
        sum->difference += fabsl(figure_or_zero(cell_published_figure(&view, measure)) -
                                 figure_or_zero(cell_expected_figure(&view, measure)));
    }
}

struct running_sums {
    struct running_sum *items; /* the first is of no cells */
    size_t count, capacity;
};

/* The sum that a cell of this window is added to. Windows must come in order. */
static struct running_sum *sum_at(struct running_sums *sums, struct window window)
{
    struct running_sum last = sums->items[sums->count - 1];
    if (sums->count == 1 || last.window.start_ms != window.start_ms) {
        last.window = window;
        LIST_PUSH(*sums, last);
    }
    return &sums->items[sums->count - 1];
}

static void sum_cells(struct running_sums *sums, const struct comparison *comparison, const uint32_t *order,
                      size_t measure)
{
    for (uint32_t i = 0; i < cell_count(comparison); i++) {
        struct cell_view cell = cell_at(comparison, order[i]);
        if (cell.is_judged && !is_late_on_purpose(comparison, &cell)) {
            add_cell(sum_at(sums, cell.key.window), comparison, cell.index, measure);
        }
    }
}

/* Rows are summed by their time, or all as one if some have none. In a drill, late events are sent on
 * purpose. */
static void sum_rows(struct running_sums *sums, const struct comparison *comparison)
{
    const struct findings *findings = &comparison->analysis->findings;
    bool *is_failed = memory_new(cell_count(comparison), sizeof *is_failed);
    LIST(struct timed_cell {
        int64_t time_ms;
        bool is_wrong;
    }) cells = {0};
    bool all_timed = true;
    for (size_t i = 0; i < findings->count; i++) {
        uint32_t cell = cell_of_finding(comparison, &findings->items[i]);
        if (cell != INTERNER_ABSENT) {
            is_failed[cell] |= findings->items[i].severity == SEVERITY_FAIL;
        }
    }
    for (uint32_t i = 0; i < cell_count(comparison); i++) {
        enum cell_state state = cell_at(comparison, i).state;
        if (state == CELL_RIGHT ||
            (state == CELL_WRONG && (is_failed[i] || !comparison->analysis->is_drill))) {
            LIST_PUSH(cells, (struct timed_cell){row_view_time(comparison, i), state == CELL_WRONG});
            all_timed &= row_view_time(comparison, i) != TIME_NONE;
        }
    }
    LIST_SORT(cells, memory_order_int64);
    for (const struct timed_cell *cell = cells.items; cell < cells.items + cells.count; cell++) {
        struct running_sum *sum =
            sum_at(sums, all_timed ? (struct window){cell->time_ms, cell->time_ms + 1} : WINDOW_NONE);
        sum->size++;
        sum->difference += cell->is_wrong;
    }
    free(cells.items);
    free(is_failed);
}

static void find_worst_period(struct correctness *worst, const struct comparison *comparison,
                              const uint32_t *order, size_t measure)
{
    const struct sla *sla = &comparison->metric->sla;
    struct running_sums sums = {0};
    LIST_PUSH(sums, (struct running_sum){{TIME_NONE, TIME_NONE}});
    if (comparison->rows != NULL) {
        sum_rows(&sums, comparison);
    } else {
        sum_cells(&sums, comparison, order, measure);
    }
    int64_t period_ms = sums.items[sums.count - 1].window.start_ms != TIME_NONE ? sla->period_ms : 0;
    for (size_t last = 1, first = 1; last < sums.count; last++) {
        const struct running_sum *end = &sums.items[last];
        while (period_ms > 0 && sums.items[first].window.start_ms <= end->window.start_ms - period_ms) {
            first++;
        }
        /* The first windows of a period are too few to stand for it, unless they are all that there is. */
        bool is_whole = period_ms > 0 && sums.items[LESSER(last + 1, sums.count - 1)].window.start_ms -
                                                 sums.items[1].window.start_ms >=
                                             period_ms;
        if (!is_whole && last + 1 < sums.count) {
            continue;
        }
        long double difference = end->difference - sums.items[first - 1].difference;
        long double size = end->size - sums.items[first - 1].size;
        double error = (double)(!sla->correctness.relative ? difference
                                : size > 0                 ? difference / size
                                                           : difference > 0);
        if (!worst->is_observed || error > worst->error) {
            *worst = (struct correctness){
                true, error, measure, {sums.items[first].window.start_ms, end->window.end_ms}};
        }
    }
    free(sums.items);
}

struct correctness correctness_of(const struct comparison *comparison)
{
    struct correctness worst = {0};
    uint32_t *order = cell_order(comparison);
    for (size_t measure = 0; measure < (comparison->rows != NULL ? 1 : comparison->metric->measure_count);
         measure++) {
        find_worst_period(&worst, comparison, order, measure);
    }
    free(order);
    return worst;
}
