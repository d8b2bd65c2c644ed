#include "explain/cause.h"

/* Where a sum agrees, the right events were counted, and the reader need only look at the other measures. */
static void describe(struct wrong_cell *cell, struct moves moves, struct finding *finding)
{
    (void)moves;
    struct buffer wrong = {0};
    bool has_right_sum = false;
    bool has_wrong_count = false;
    for (size_t i = 0; cell->published != NULL && i < cell->metric->measure_count; i++) {
        const struct measure *measure = &cell->metric->measures[i];
        if (total_compare(&cell->totals[i], measure, cell->published[i]) >= DIFFERS_BY_ROUNDING) {
            buffer_separate(&wrong, ", ");
            buffer_add_text(&wrong, measure->name);
            has_wrong_count |= measure->kind == MEASURE_COUNT;
        } else {
            has_right_sum |= measure->kind == MEASURE_SUM && cell->totals[i].value.units != 0;
        }
    }
    if (has_right_sum && !has_wrong_count && wrong.length > 0) {
        finding->detail = arena_printf(
            &cell->comparison->analysis->arena,
            "the right events seem to be counted; check how the pipeline computes %s", buffer_text(&wrong));
    }
    buffer_free(&wrong);
}

/* What is left when the search finds nothing. */
const struct cause cause_unexplained = {
    .name = "unexplained",
    .title = "no cause that was tried accounts for the difference",
    .summary = "no set of events that we tried accounts for the difference",
    .remedy = "Compare the pipeline's definition of each measure with the contract's, and ask whether "
              "anything else writes these rows.",
    .describe = describe,
};
