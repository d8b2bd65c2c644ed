/* A fault that is done to the pipeline or the cluster, and not to the traffic. The plan only says when, with
 * STEP_INJECT and STEP_HEAL; drill/disruptor.h does it, with these options. */
#ifndef TRAFFIC_DISRUPTION_H
#define TRAFFIC_DISRUPTION_H

#include <stdint.h>

enum disruption_kind {
    DISRUPTION_NONE,
    DISRUPTION_FREEZE,
    DISRUPTION_REBALANCE,
    DISRUPTION_OUTAGE,
    DISRUPTION_ABORT,
    DISRUPTION_COMMAND,
    DISRUPTION_KIND_COUNT
};

/* The texts live as long as the setup. */
struct disruption {
    enum disruption_kind kind;
    int64_t hold_ms;
    const char *name;  /* of its kind of fault */
    int64_t partition; /* whose leader an outage ends */
    const char *inject_command;
    const char *verify_command; /* may be NULL */
    const char *heal_command;
    int64_t timeout_ms; /* for each of those */
};

#endif
