#include "base/text.h"
#include "explain/cause.h"

/* A provisional row is not a final one, even with the right figures. */
static bool explain_metric(struct explainer *explainer, struct error *error)
{
    (void)error;
    struct comparison *comparison = explainer->comparison;
    struct finding finding = comparison_finding(comparison);
    for (size_t i = 0; i < comparison->cells.count; i++) {
        const struct compared_cell *compared = &comparison->cells.items[i];
        finding.cell_count +=
            compared->state == CELL_RIGHT &&
            (compared->current->status == STATUS_PROVISIONAL || compared->current->status == STATUS_STALE);
    }
    if (finding.cell_count > 0 && grid_has_windows(&comparison->metric->grid)) {
        finding.severity = SEVERITY_WARN;
        finding.detail = arena_printf(
            &comparison->analysis->arena,
            "the figures are right, but no final row followed the provisional or stale one in %lld cell%s",
            (long long)finding.cell_count, text_plural(finding.cell_count));
        (void)cause_report(&cause_window_missing, comparison->analysis, finding);
    }
    return true;
}

static void explain_row(struct wrong_cell *cell)
{
    if (cell->published == NULL) {
        (void)wrong_cell_conclude(
            cell, &cause_window_missing, wrong_cell_select(cell, -1, ROLE_COUNTED, 0, 0),
            cell->records != NULL ? EVIDENCE_EXACT : EVIDENCE_NONE,
            cell->compared->newest != NULL ? "the cell has events, and its row was deleted" : NULL);
    }
}

const struct cause cause_window_missing = {
    .name = "window_missing",
    .title = "results were never published, or never made final",
    .summary = "the cell has events, and no row was published",
    .remedy = "Check that the watermark advances on every partition and key, and that the sink's writes are "
              "committed.",
    .is_loss = true,
    .explain_metric = explain_metric,
    .explain_row = explain_row,
};
