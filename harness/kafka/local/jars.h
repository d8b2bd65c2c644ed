/* Where Apache Kafka's own jars are, for the local cluster: KAFKA_HOME/libs, or our cache. */
#ifndef KAFKA_LOCAL_JARS_H
#define KAFKA_LOCAL_JARS_H

#include "base/arena.h"

struct jars {
    const char *folder;
    const char *version; /* the broker's; NULL if the jars have yet to be fetched */
};

/* Fails if KAFKA_HOME is set and holds no broker. */
MUST_USE bool jars_find(struct jars *jars, struct arena *arena, struct error *error);

/* Has Maven fill the folder, which appears whole or not at all. */
MUST_USE bool jars_fetch(struct jars *jars, struct arena *arena, struct error *error);

#endif
