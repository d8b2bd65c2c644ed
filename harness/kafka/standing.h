/* The local cluster that stays up between runs, in the folder `cluster` of $PARITYDRILL_STATE or the cache.
 */
#ifndef KAFKA_STANDING_H
#define KAFKA_STANDING_H

#include <sys/types.h>

#include "base/arena.h"

struct standing {
    const char *folder;
    pid_t id; /* 0 if it is not up, and then the rest is unset */
    const char *bootstrap;
    const char *version;
};

MUST_USE bool standing_find(struct standing *standing, struct arena *arena, struct error *error);

/* Starts it unless it is up. */
MUST_USE bool standing_start(struct standing *standing, struct arena *arena, struct error *error);

/* Ends it if it is up, and removes its data. `standing` tells what was found. */
MUST_USE bool standing_stop(struct standing *standing, struct arena *arena, struct error *error);

#endif
