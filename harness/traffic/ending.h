/* Closing events for steps that no plan made. */
#ifndef TRAFFIC_ENDING_H
#define TRAFFIC_ENDING_H

#include "traffic/plan.h"

struct step_source {
    bool (*play)(void *context, struct step_sink sink, struct error *error);
    void *context;
};

/* A seed whose generated IDs are not those of the scenario's own traffic. */
int64_t ending_seed(const struct scenario *scenario);

/* Gives the sink the source's steps, and then closing events for them on this many partitions. */
MUST_USE bool ending_play(struct step_source source, const struct setup *setup, int32_t partition_count,
                          struct step_sink sink, struct error *error);

#endif
