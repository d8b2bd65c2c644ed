/* Events after the traffic that move every watermark past its windows, so that the pipeline publishes them.
 * They come in rounds, since some engines act on a new time only when the next record arrives. */
#ifndef TRAFFIC_CLOSING_H
#define TRAFFIC_CLOSING_H

#include "traffic/plan_state.h"

enum {
    CLOSING_ROUNDS = 3
};

/* How far the last of them may lie past the traffic. */
int64_t closing_reach_ms(const struct setup *setup);

MUST_USE bool closing_send(struct plan_state *plan, struct error *error);

#endif
