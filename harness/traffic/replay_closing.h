/* Closing events for steps that no plan made. */
#ifndef TRAFFIC_REPLAY_CLOSING_H
#define TRAFFIC_REPLAY_CLOSING_H

#include "traffic/plan.h"

struct step_source {
    bool (*play)(void *context, struct step_sink sink, struct error *error);
    void *context;
};

/* A seed whose generated IDs are not those of the scenario's own traffic. */
int64_t replay_closing_seed(const struct scenario *scenario);

/* Gives the sink the source's steps, and then closing events for them on so many partitions of each input. */
MUST_USE bool replay_closing_play(struct step_source source, const struct setup *setup,
                                  const int32_t *partition_counts, struct step_sink sink,
                                  struct error *error);

#endif
