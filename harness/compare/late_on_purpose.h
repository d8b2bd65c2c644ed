/* Which records a drill made late on purpose, so that a pipeline may drop them.
 *
 * The mark alone is not enough. A fault that holds a whole partition back makes no event late within it, and
 * a pipeline that waits for that partition loses nothing; a format 1 packet marks all that it held. A marked
 * record that no fault touched is a straggler, a script's `late: true`, or behind a forward skew. */
#ifndef COMPARE_LATE_ON_PURPOSE_H
#define COMPARE_LATE_ON_PURPOSE_H

#include "packet/facts.h"
#include "spec/contract.h"

struct late_on_purpose {
    const struct metric *metric;
    uint64_t skews;       /* a bit for each of the drill's faults that skews a clock */
    int64_t skewed_to_ms; /* the greatest time that they have given an event so far */
};

/* A record, and the greatest times that it met. */
struct arrival {
    uint32_t marks;
    uint64_t faults;
    int64_t time_ms;
    int64_t partition_ms;
    int64_t watermark_ms;
};

struct late_on_purpose late_on_purpose_begin(const struct facts *facts, const struct metric *metric);

/* Call it for each event, in arrival order. */
void late_on_purpose_note(struct late_on_purpose *state, uint64_t faults, int64_t time_ms);
bool late_on_purpose_holds(const struct late_on_purpose *state, const struct arrival *arrival);

/* Whether it trails its own partition by less than the allowed lateness. */
bool arrival_is_in_order(const struct arrival *arrival, const struct metric *metric);

#endif
