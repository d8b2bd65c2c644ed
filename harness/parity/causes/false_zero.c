#include "parity/cause.h"

extern const struct cause cause_false_zero;

/* A zero for a cell with no events is no wrong number, but readers should know that it is not an absence. */
static bool explain_metric(struct inquest *inquest, struct error *error)
{
    (void)error;
    struct comparison *comparison = inquest->comparison;
    long long fillers = 0;
    for (size_t i = 0; i < comparison->standings.count; i++) {
        fillers += comparison->standings.items[i].state == CELL_RIGHT &&
                   comparison->sheet.cells.items[i].events == 0;
    }
    if (fillers > 0) {
        buffer_printf(&comparison->analysis->notes,
                      "%s: rows of zeros for cells with no events, where the batch answer has no row: %lld\n",
                      comparison->stream, fillers);
    }
    return true;
}

static void explain_row(struct inquiry *inquiry)
{
    if (inquiry->observed == NULL || !comparison_is_zero(inquiry->metric, inquiry->observed)) {
        return;
    }
    /* Where only some events count toward the figures, losing those few gives a zero too. */
    bool counts_all = false;
    for (size_t i = 0; i < inquiry->metric->measure_count; i++) {
        counts_all |= sheet_totals(&inquiry->comparison->sheet, inquiry->cell)[i].count ==
                      inquiry->comparison->sheet.cells.items[inquiry->cell].events;
    }
    if (counts_all) {
        (void)inquiry_conclude(inquiry, &cause_false_zero, inquiry_select(inquiry, -1, ROLE_COUNTED, 0, 0),
                               EVIDENCE_EXACT, NULL);
    }
}

const struct cause cause_false_zero = {
    .name = "false_zero",
    .summary = "a zero was published for a cell that has events",
    .remedy =
        "While a source is silent, publish no row or mark it provisional or stale: no data is not zero.",
    .explain_metric = explain_metric,
    .explain_row = explain_row,
};
