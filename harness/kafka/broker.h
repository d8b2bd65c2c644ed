/* One real Apache Kafka node in KRaft mode, on free loopback ports. Its data is of no value once it stops. */
#ifndef KAFKA_BROKER_H
#define KAFKA_BROKER_H

#include "base/process.h"

struct broker {
    struct process process;
    const char *bootstrap;
    const char *version;
};

/* Keeps its files in `folder`, an absolute path, and returns once it answers. The jars must be there. */
MUST_USE bool broker_start(struct broker *broker, const char *folder, bool outlives_us, struct arena *arena,
                           struct error *error);

/* Whether the process is a broker that was started in this folder, and not a stranger with its ID. */
bool broker_is_process(pid_t id, const char *folder);

#endif
