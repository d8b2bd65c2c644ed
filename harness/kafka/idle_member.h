/* A member of someone else's consumer group, which holds partitions but takes no record and commits nothing.
 * If we are killed, the group drops it when its session of 10 s runs out. */
#ifndef KAFKA_IDLE_MEMBER_H
#define KAFKA_IDLE_MEMBER_H

#include "kafka/config/settings.h"

enum idle_member_state {
    MEMBER_JOINING,
    MEMBER_REBALANCED,     /* the group is stable again, and its other members had to give partitions up */
    MEMBER_UNASSIGNED,     /* it is stable with us in it, but no partition has moved yet */
    MEMBER_ALONE,          /* it has no member but us */
    MEMBER_CANNOT_JOIN,    /* it assigns partitions in a way that librdkafka lacks */
    MEMBER_OTHER_PROTOCOL, /* its protocol is neither classic nor consumer */
};

struct idle_member;

/* Joins nothing yet. The arguments must outlive it. */
struct idle_member *idle_member_new(const struct settings *settings, const char *group, const char *topic);

/* Leaves the group. */
void idle_member_free(struct idle_member *member);

/* Looks at the group, and joins it if it is stable and we have yet to. */
MUST_USE bool idle_member_advance(struct idle_member *member, enum idle_member_state *state,
                                  struct error *error);

/* The group's assignor as last seen: "range", "stream". */
const char *idle_member_protocol(const struct idle_member *member);

#endif
