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

/* Results and late topic must add up to the truth, so an event may not be in both. It can be, rightly, when
 * it is late for one of its windows and not another; and with no dedup, the one on the late topic may be a
 * copy. */
static bool explain_together(struct inquest *inquest, struct error *error)
{
    (void)error;
    struct comparison *comparison = inquest->comparison;
    const struct metric *metric = comparison->metric;
    if (comparison->side != SIDE_RESULTS || metric->lateness.policy != LATENESS_SIDE_OUTPUT ||
        metric->grid.every_ms != metric->grid.size_ms || comparison->analysis->contract->metric_count > 1 ||
        comparison->analysis->contract->dedup.by.count == 0) {
        return true;
    }
    for (uint32_t cell = 0; cell < comparison->standings.count; cell++) {
        struct inquiry inquiry;
        inquiry_open(&inquiry, inquest, cell);
        struct moves twice = inquiry_select(&inquiry, +1, ROLE_COUNTED, ROLE_SIDELINED, ROLE_HAS_COPIES);
        if (inquiry.standing->state == CELL_RIGHT && twice.count > 0 &&
            adds_something(metric, &inquiry.members[twice.items[0].member]) &&
            totals_compare(sheet_totals(&comparison->sheet, cell), metric, inquiry.observed) ==
                AGREES_EXACTLY) {
            (void)inquiry_conclude(&inquiry, &cause_duplicate_counted, twice, EVIDENCE_PROVEN,
                                   "events are counted in the result and are on the late topic as well");
            inquiry.standing->state = CELL_WRONG;
            comparison->states[CELL_RIGHT]--;
            comparison->states[CELL_WRONG]++;
        }
        inquiry_close(&inquiry);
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
