/* A member of someone else's consumer group, which holds partitions but takes no record and commits nothing.
 * If we are killed, the group drops it when its session of 10 s runs out. */
#ifndef KAFKA_INTRUDER_H
#define KAFKA_INTRUDER_H

#include "kafka/settings.h"

enum intrusion {
    INTRUSION_PENDING,
    INTRUSION_DONE,    /* the group is stable again, and its other members had to give partitions up */
    INTRUSION_IDLE,    /* it is stable with us in it, but no partition has moved yet */
    INTRUSION_EMPTY,   /* it has no member but us */
    INTRUSION_FOREIGN, /* it assigns partitions in a way that librdkafka lacks */
};

struct intruder;

/* Joins nothing yet. The arguments must outlive it. */
struct intruder *intruder_new(const struct settings *settings, const char *group, const char *topic);

/* Leaves the group. */
void intruder_free(struct intruder *intruder);

/* Looks at the group, and joins it if it is stable and we have yet to. */
MUST_USE bool intruder_advance(struct intruder *intruder, enum intrusion *state, struct error *error);

/* The group's assignor as last seen: "range", "stream". */
const char *intruder_protocol(const struct intruder *intruder);

#endif
