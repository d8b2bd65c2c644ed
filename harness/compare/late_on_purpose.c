#include "compare/late_on_purpose.h"

#include "spec/scenario.h"
#include "wire/record.h"

struct late_on_purpose late_on_purpose_begin(const struct facts *facts, const struct metric *metric)
{
    struct late_on_purpose state = {metric, 0, TIME_NONE};
    for (size_t i = 0; i < LESSER(facts->faults.count, FAULTS_MAX); i++) {
        state.skews |= (uint64_t)fault_fact_has(&facts->faults.items[i], FAULT_SKEWS_CLOCK) << i;
    }
    return state;
}

void late_on_purpose_note(struct late_on_purpose *state, uint64_t faults, int64_t time_ms)
{
    if ((faults & state->skews) != 0) {
        state->skewed_to_ms = GREATER(state->skewed_to_ms, time_ms);
    }
}

bool late_on_purpose_holds(const struct late_on_purpose *state, const struct arrival *arrival)
{
    return (arrival->marks & MARK_LATE_ON_PURPOSE) != 0 &&
           (arrival->faults == 0 || arrival->watermark_ms <= state->skewed_to_ms ||
            !arrival_is_in_order(arrival, state->metric));
}

bool arrival_is_in_order(const struct arrival *arrival, const struct metric *metric)
{
    return arrival->partition_ms < arrival->time_ms + GREATER(metric->lateness.allowed_ms, 1);
}
