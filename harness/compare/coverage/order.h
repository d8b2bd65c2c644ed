/* Whether the lines of a file that has no offsets can be taken for the order of arrival. An export may be
 * sorted by any column or by none, and then its order says nothing of which events were late. */
#ifndef COMPARE_COVERAGE_ORDER_H
#define COMPARE_COVERAGE_ORDER_H

#include "base/error.h"
#include "compare/coverage/progress.h"

struct comparison;

enum order {
    ORDER_ARRIVAL,
    ORDER_BY_TIME, /* no event is out of order: so it arrived, or so it was sorted */
    ORDER_OTHER
};

enum {
    ORDER_SAMPLES = 256,
    ORDER_EXTREMES = PROGRESS_STRAYS_MAX + 1
};

/* Zeroed, it has seen no event. */
struct order_sample {
    int64_t count, previous_ms, descents;
    int64_t times_ms[ORDER_SAMPLES]; /* of every 2^stride_bits-th event */
    int stride_bits;
    uint32_t previous_group;
    size_t group_runs; /* stretches of events that share a group */
    int64_t greatest[ORDER_EXTREMES], least_negated[ORDER_EXTREMES]; /* descending */
};

void order_add(struct order_sample *sample, int64_t time_ms);

static inline void order_add_group(struct order_sample *sample, uint32_t group)
{
    sample->group_runs += sample->group_runs == 0 || group != sample->previous_group;
    sample->previous_group = group;
}

/* Requires that the rows have been read. */
MUST_USE bool order_assess(enum order *order, const struct order_sample *sample,
                           struct comparison *comparison, struct error *error);

/* The same from the sample alone, where the groups are not known. */
enum order order_of_ungrouped(const struct order_sample *sample, int64_t apart_ms);

/* From the least time to the greatest, without the few that lie more than `step_ms` from all the others. */
struct extent order_extent(const struct order_sample *sample, int64_t step_ms);

#endif
