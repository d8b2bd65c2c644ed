#include "judge/health/correctness.h"

#include <math.h>

#include "compare/grand_totals.h"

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

static void find_worst_period(struct correctness *worst, const struct comparison *comparison,
                              const uint32_t *order, size_t measure)
{
    const struct sla *sla = &comparison->metric->sla;
    int64_t period_ms = grid_has_windows(&comparison->metric->grid) ? sla->period_ms : 0;
    LIST(struct running_sum) sums = {0};
    LIST_PUSH(sums, (struct running_sum){{TIME_NONE, TIME_NONE}});
    for (uint32_t i = 0; i < cell_count(comparison); i++) {
        struct cell_view cell = cell_at(comparison, order[i]);
        if (!cell.is_judged || is_late_on_purpose(comparison, &cell)) {
            continue;
        }
        struct running_sum last = sums.items[sums.count - 1];
        if (sums.count == 1 || last.window.start_ms != cell.key.window.start_ms) {
            last.window = cell.key.window;
            LIST_PUSH(sums, last);
        }
        add_cell(&sums.items[sums.count - 1], comparison, cell.index, measure);
    }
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
    for (size_t measure = 0; measure < comparison->metric->measure_count; measure++) {
        find_worst_period(&worst, comparison, order, measure);
    }
    free(order);
    return worst;
}
