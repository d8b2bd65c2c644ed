#include "parity/cause.h"

extern const struct cause cause_duplicate_counted;

static void propose(struct inquiry *inquiry)
{
    inquiry_offer_surplus(inquiry, &cause_duplicate_counted, ROLE_COPY | ROLE_SUPERSEDED);
}

static bool adds_something(const struct metric *metric, const struct member *member)
{
    bool adds = false;
    for (size_t i = 0; i < metric->measure_count; i++) {
        adds |= (metric->measures[i].kind == MEASURE_COUNT || metric->measures[i].kind == MEASURE_SUM) &&
                member->values[i].units != 0;
    }
    return adds;
}

/* Whether the event could have missed some other window than this one, and so be on the late topic by right.
 */
static bool is_late_elsewhere(const struct inquiry *inquiry, const struct member *member)
{
    const struct analysis *analysis = inquiry->comparison->analysis;
    int64_t closes_ms = inquiry->comparison->sheet.cells.items[inquiry->cell].window.end_ms +
                        inquiry->metric->lateness.allowed_ms;
    bool late = false;
    for (size_t i = 0; i < analysis->contract->metric_count; i++) {
        const struct metric *metric = &analysis->contract->metrics[i];
        int64_t end_ms = grid_end(&metric->grid, grid_first(&metric->grid, member->time_ms));
        late |=
            metric->clock != inquiry->metric->clock ||
            (end_ms + metric->lateness.allowed_ms != closes_ms &&
             watermark_has_passed(analysis->pipeline, member->clock_ms, end_ms, metric->lateness.allowed_ms));
    }
    return late;
}

static void look_for_double(struct inquiry *inquiry)
{
    struct comparison *comparison = inquiry->comparison;
    struct moves twice = inquiry_select(inquiry, +1, ROLE_COUNTED, ROLE_SIDELINED, ROLE_HAS_COPIES);
    size_t kept = 0;
    for (size_t i = 0; i < twice.count; i++) {
        const struct member *member = &inquiry->members[twice.items[i].member];
        twice.items[kept] = twice.items[i];
        kept += adds_something(inquiry->metric, member) && !is_late_elsewhere(inquiry, member);
    }
    if (kept > 0 && totals_compare(sheet_totals(&comparison->sheet, inquiry->cell), inquiry->metric,
                                   inquiry->observed) == AGREES_EXACTLY) {
        (void)inquiry_conclude(inquiry, &cause_duplicate_counted, (struct moves){twice.items, kept},
                               EVIDENCE_PROVEN,
                               "events are counted in the result and are on the late topic as well");
        inquiry->standing->state = CELL_WRONG;
        comparison->states[CELL_RIGHT]--;
        comparison->states[CELL_WRONG]++;
    }
}

/* Under side_output, results and late topic must add up to the truth, so an event may not be in both. */
static bool explain_together(struct inquest *inquest, struct error *error)
{
    (void)error;
    const struct comparison *comparison = inquest->comparison;
    for (uint32_t cell = 0; comparison->side == SIDE_RESULTS && cell < comparison->standings.count; cell++) {
        if (comparison->standings.items[cell].state == CELL_RIGHT) {
            struct inquiry inquiry;
            inquiry_open(&inquiry, inquest, cell);
            look_for_double(&inquiry);
            inquiry_close(&inquiry);
        }
    }
    return true;
}

const struct cause cause_duplicate_counted = {
    .name = "duplicate_counted",
    .summary = "copies that the contract removes were counted",
    .remedy = "Deduplicate by the event's ID before the window, with state that survives a restart.",
    .explain_together = explain_together,
    .propose = propose,
};
