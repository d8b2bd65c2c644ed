/* Recomputes a metric under another idea of time, to see whether that is the one the pipeline has. */
#ifndef PARITY_RIVAL_H
#define PARITY_RIVAL_H

#include "parity/cause.h"

enum rival_bounds {
    BOUNDS_AS_CONTRACT,
    BOUNDS_BOTH_INCLUDED,
    BOUNDS_END_INCLUDED
};

struct rival {
    struct grid grid;
    bool by_kafka_time;
    int64_t multiplier, divisor; /* of the time; 0 for 1 */
    int64_t shift_ms;            /* taken from the time */
    enum rival_bounds bounds;
    int tries;          /* how many rivals like it were considered; 0 for 1 */
    int64_t least_rows; /* that it must put right */
    int least_percent;  /* of the wrong rows that it must put right */
    const char *detail;
};

/* If the rival puts wrong rows right and leaves right ones so, makes one finding for the metric, and marks
 * the cells that it accounts for as explained. */
MUST_USE bool rival_try(struct inquest *inquest, const struct cause *cause, const struct rival *rival,
                        struct error *error);

/* Whether a wrong cell that is not yet explained has a row; with `eventless`, a row and no events. */
bool rival_has_rows(const struct comparison *comparison, bool eventless);

#endif
