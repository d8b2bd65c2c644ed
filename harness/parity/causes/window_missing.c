#include "base/text.h"
#include "parity/cause.h"

extern const struct cause cause_window_missing;

/* A provisional row is not a final one, even with the right figures. */
static bool explain_metric(struct inquest *inquest, struct error *error)
{
    (void)error;
    struct comparison *comparison = inquest->comparison;
    struct finding finding = comparison_finding(comparison);
    for (size_t i = 0; i < comparison->standings.count; i++) {
        const struct standing *standing = &comparison->standings.items[i];
        finding.cell_count +=
            standing->state == CELL_RIGHT &&
            (standing->current->status == STATUS_PROVISIONAL || standing->current->status == STATUS_STALE);
    }
    if (finding.cell_count > 0) {
        finding.severity = SEVERITY_WARN;
        finding.detail = arena_printf(
            &comparison->analysis->arena,
            "the figures are right, but no final row followed the provisional or stale one in %lld cell%s",
            (long long)finding.cell_count, text_plural(finding.cell_count));
        (void)cause_report(&cause_window_missing, comparison->analysis, finding);
    }
    return true;
}

static void explain_row(struct inquiry *inquiry)
{
    if (inquiry->observed == NULL) {
        (void)inquiry_conclude(
            inquiry, &cause_window_missing, inquiry_select(inquiry, -1, ROLE_COUNTED, 0, 0),
            inquiry->members != NULL ? EVIDENCE_EXACT : EVIDENCE_NONE,
            inquiry->standing->newest != NULL ? "the cell has events, and its row was deleted" : NULL);
    }
}

const struct cause cause_window_missing = {
    .name = "window_missing",
    .summary = "the cell has events, and no row was published",
    .remedy = "Check that the watermark advances on every partition and key, and that the sink's writes are "
              "committed.",
    .explain_metric = explain_metric,
    .explain_row = explain_row,
};
