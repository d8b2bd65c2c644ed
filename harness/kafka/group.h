/* What a broker tells of a consumer group, whichever protocol the group uses. Private to kafka/. */
#ifndef KAFKA_GROUP_H
#define KAFKA_GROUP_H

#include "kafka/client.h"

/* The client ID of the member that the rebalance fault adds. */
#define GROUP_IDLE_MEMBER_ID "paritydrill-intruder"

enum group_protocol {
    GROUP_CLASSIC,
    GROUP_CONSUMER, /* group.protocol=consumer */
    GROUP_OTHER     /* such as group.protocol=streams; it counts as in use, and never as stable */
};

struct group_state {
    enum group_protocol protocol;
    bool is_stable;
    bool has_members; /* besides the idle one */
    /* These two are known only under the classic protocol. */
    bool has_idle_member;
    char assignor[64];
};

/* Asks once. A group that does not exist has no members. A coordinator that is starting or moving gives an
 * error. */
rd_kafka_resp_err_t group_describe(struct client *client, const char *group, int timeout_ms,
                                   struct group_state *state);

#endif
