/* A sketch such as HyperLogLog gets distinct counts nearly right, some too high and some too low. */
#include <math.h>

#include "explain/cause.h"

static const double ERROR_MAX = 0.1;

enum {
    PATTERN_CELLS_MIN = 3
};

/* The greatest relative error among the cell's distinct counts; 0 if it is wrong in any other way. */
static double estimate_error(const struct cell_view *cell)
{
    double worst = 0;
    for (size_t i = 0; i < cell->metric->measure_count; i++) {
        const struct measure *measure = &cell->metric->measures[i];
        if (total_compare(&cell->totals[i], measure, cell->published[i]) < DIFFERS_BY_ROUNDING) {
            continue;
        }
        if (measure->kind != MEASURE_COUNT_DISTINCT || cell->totals[i].count == 0) {
            return 0;
        }
        double error = (double)(figure_or_zero(cell->published[i]) / (long double)cell->totals[i].count) - 1;
        worst = fabs(error) > fabs(worst) ? error : worst;
    }
    return fabs(worst) <= ERROR_MAX ? worst : 0;
}

static bool explain_together(struct explainer *explainer, struct error *error)
{
    (void)error;
    const struct comparison *comparison = explainer->comparison;
    LIST(uint32_t) cells = {0};
    size_t high = 0;
    double worst = 0;
    for (uint32_t i = 0; i < comparison->cells.count; i++) {
        struct cell_view cell = cell_at(comparison, i);
        bool is_open_to_it = cell_awaits_cause(&comparison->cells.items[i]) && !cell.repeated;
        double own = is_open_to_it && cell.published != NULL ? estimate_error(&cell) : 0;
        if (own != 0) {
            LIST_PUSH(cells, i);
            high += own > 0;
            worst = fmax(worst, fabs(own));
        }
    }
    /* Errors that all go one way may be events that were lost, or values that were merged. */
    bool is_pattern = cells.count >= PATTERN_CELLS_MIN && LESSER(high, cells.count - high) * 5 >= cells.count;
    for (size_t i = 0; i < cells.count; i++) {
        struct wrong_cell cell;
        int64_t surplus = 0;
        wrong_cell_open(&cell, explainer, cells.items[i]);
        bool has_right_count = comparison_surplus(comparison, cell.index, &surplus);
        /* Else events that were wrongly dropped or counted may be the reason, which the search can tell. */
        bool has_suspects = (cell.compared->roles & (ROLE_LATE | (ROLE_LATE - 1 - ROLE_COUNTED))) != 0;
        if (has_right_count ? (cell.compared->roles & ROLE_SUPERSEDED) == 0 || is_pattern
                            : is_pattern && (!has_suspects || cells.count >= 4 * PATTERN_CELLS_MIN)) {
            (void)wrong_cell_conclude(
                &cell, &cause_approximate, (struct moves){0},
                is_pattern && has_right_count ? EVIDENCE_EXACT : EVIDENCE_NONE,
                arena_printf(
                    &cell.arena,
                    "only distinct counts differ, by up to %.1f%% (%zu too high, %zu too low), as the "
                    "estimates of a sketch do",
                    worst * 100, high, cells.count - high));
        }
        wrong_cell_close(&cell);
    }
    free(cells.items);
    return true;
}

const struct cause cause_approximate = {
    .name = "approximate",
    .title = "distinct counts are estimates",
    .summary = "a distinct count is an estimate",
    .remedy = "If the pipeline uses a sketch such as HyperLogLog on purpose, give the measure a `tolerance`. "
              "Else count distinct values exactly.",
    .explain_together = explain_together,
};
