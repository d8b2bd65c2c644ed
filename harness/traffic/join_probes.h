/* Events at the edges of a `refers` hint. For a partner of time T, and `within: W`:
 *
 *     T - 1 ms    T    partner    ...    T + W    T + W + 1 ms
 *     outside     inside                 inside   outside
 *     (these are sent before it)
 *
 * No other event refers to such a partner, so its rows show how the pipeline treats that one edge. */
#ifndef TRAFFIC_JOIN_PROBES_H
#define TRAFFIC_JOIN_PROBES_H

#include "traffic/fault_chain.h"

struct join_probe {
    int64_t time_ms;
    const struct partners *partners;
    enum value_kind kind;
    struct buffer text;
};

/* Zero it, and seed its random numbers. */
struct join_probes {
    struct random random;
    LIST(struct join_probe) waiting; /* the latest first */
    struct buffer partner;           /* a packed send */
};

void join_probes_free(struct join_probes *probes);

/* Sends the event that was generated last, and now and then gives it a probe. */
MUST_USE bool join_probes_send_partner(struct join_probes *probes, struct chain *chain,
                                       const struct step *send, struct error *error);

/* The time of the next probe that waits; INT64_MAX if none does. */
int64_t join_probes_next_ms(const struct join_probes *probes);
MUST_USE bool join_probes_send_next(struct join_probes *probes, struct chain *chain, struct error *error);

#endif
