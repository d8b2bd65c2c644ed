/* Tells when a rising event time passes a point at which a pipeline closes a window. Whatever was sent before
 * that point must reach the pipeline first, or our speed alone would make it late. When a query
 * lets go of an event is not known, so there each event has such a point: its time, plus the lateness. */
#ifndef DRILL_WINDOW_CLOSE_H
#define DRILL_WINDOW_CLOSE_H

#include "spec/contract.h"

struct window_close {
    const struct contract *contract;
    int64_t early_ms; /* by how much the engine closes a window early */
    int64_t next_ms;
    int64_t stride_ms; /* the least lateness of a query; 0 if there is no query */
    int64_t greatest_ms;
};

struct window_close window_close_of(const struct contract *contract, int64_t early_ms);

/* Whether this time is at or past a closing point that no time before it reached. The first time never is,
 * nor is TIME_NONE. */
bool window_close_passes(struct window_close *closes, int64_t time_ms);

#endif
