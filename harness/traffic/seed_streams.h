/* Each part of a plan draws from its own stream of the seed, so that a change to one leaves the rest alone.
 */
#ifndef TRAFFIC_SEED_STREAMS_H
#define TRAFFIC_SEED_STREAMS_H

#include "spec/scenario.h"

enum {
    SEED_STREAM_FIRST_INPUT,
    SEED_STREAM_DISORDER,
    SEED_STREAM_FAULTS,                                         /* one for each */
    SEED_STREAM_DRAWN_FAULTS = SEED_STREAM_FAULTS + FAULTS_MAX, /* one for each `random` */
    SEED_STREAM_CHOICE_OF_INPUT = SEED_STREAM_DRAWN_FAULTS + FAULTS_MAX + 1,
    SEED_STREAM_JOIN_PROBES,
    SEED_STREAM_LATER_INPUTS,                                       /* one for each */
    SEED_STREAM_ROW_CHANGES = SEED_STREAM_LATER_INPUTS + INPUTS_MAX /* the same; keep it last */
};

static inline uint64_t seed_stream_of_input(size_t index)
{
    return index == 0 ? SEED_STREAM_FIRST_INPUT : SEED_STREAM_LATER_INPUTS + index;
}

#endif
