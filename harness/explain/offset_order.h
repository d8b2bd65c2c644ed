/* The events of all wrong cells, in the order of their offsets. One run of offsets touches many cells, so
 * together they can name events that no cell could alone, and can show that events are no run at all. */
#ifndef EXPLAIN_OFFSET_ORDER_H
#define EXPLAIN_OFFSET_ORDER_H

#include "explain/cause.h"

/* Gives ROLE_IN_RUN to the events of each run that makes the whole difference of two or more cells, if luck
 * is no plausible reason. `sign` is -1 for a run that was skipped, and +1 for one that was counted twice. */
void offset_order_mark_runs(struct explainer *explainer, int sign);

/* Whether the events that findings of these causes name with confidence mostly lie alone, between events
 * that were counted rightly. `second` may be NULL. */
bool offset_order_is_scattered(struct explainer *explainer, const struct cause *first,
                               const struct cause *second);

#endif
