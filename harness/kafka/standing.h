/* The local cluster that stays up between runs, in the folder `cluster` of the state folder. */
#ifndef KAFKA_STANDING_H
#define KAFKA_STANDING_H

#include "kafka/broker.h"

struct standing {
    struct brokers brokers;
    pid_t id; /* of its first node that runs; 0 if it is not up */
};

/* $PARITYDRILL_STATE, or the cache. */
MUST_USE bool standing_state_folder(struct arena *arena, const char **folder, struct error *error);

MUST_USE bool standing_find(struct standing *standing, struct arena *arena, struct error *error);

/* Starts it unless it is up, and else those of its nodes that are down. A count of 0 takes the cluster that
 * is up, or starts one node; any other must match. */
MUST_USE bool standing_start(struct standing *standing, int32_t count, struct arena *arena,
                             struct error *error);

/* Starts those of its nodes that are down, if it is up at all. */
MUST_USE bool standing_revive(struct error *error);

/* Ends it if it is up, and removes its data. `standing` tells what was found. */
MUST_USE bool standing_stop(struct standing *standing, struct arena *arena, struct error *error);

#endif
