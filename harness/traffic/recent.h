/* The latest events that count, kept by a fault that will send them again. */
#ifndef TRAFFIC_RECENT_H
#define TRAFFIC_RECENT_H

#include "traffic/fault.h"

/* Zero it and set the limit. */
struct recent {
    int64_t limit;
    LIST(struct buffer) slots; /* a ring of packed sends */
    size_t seen;
};

/* Keeps the send if it counts and is of the fault's input and partition. */
MUST_USE bool recent_offer(struct recent *recent, const struct fault *fault, const struct step *send,
                           struct error *error);

/* Oldest first. The bytes last until the next offer. Requires index < recent->slots.count. */
struct step recent_at(const struct recent *recent, size_t index);
void recent_free(struct recent *recent);

/* When an ID is forgotten depends on how partitions race, so a duplicate past that point could rightly be
 * counted or dropped. */
bool recent_may_be_forgotten(const struct plan_state *plan, const struct step *send);

#endif
