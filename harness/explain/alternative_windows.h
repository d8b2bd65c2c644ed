/* Recomputes a metric with other times or windows, to see whether that is what the pipeline does. */
#ifndef EXPLAIN_ALTERNATIVE_WINDOWS_H
#define EXPLAIN_ALTERNATIVE_WINDOWS_H

#include "explain/cause.h"

enum alternative_bounds {
    BOUNDS_AS_CONTRACT,
    BOUNDS_BOTH_INCLUDED,
    BOUNDS_END_INCLUDED,
    BOUNDS_FIXED_LENGTH /* each window lasts its size, even if the clocks change in it */
};

struct alternative {
    struct grid grid;
    bool by_kafka_time;
    int64_t multiplier, divisor; /* of the time; 0 for 1 */
    int64_t shift_ms;            /* taken from the time */
    const struct zone *clock;    /* if set, times are read on its clocks, and the windows keep their labels */
    enum alternative_bounds bounds;
    int tries;          /* how many alternatives like it were considered; 0 for 1 */
    int64_t least_rows; /* that it must fit */
    int least_percent;  /* of the wrong rows that it must fit */
    const char *detail;
};

/* If the alternative fits wrong rows and still fits the right ones, makes one finding for the metric, and
 * marks the cells that it accounts for as explained. */
MUST_USE bool alternative_try(struct explainer *explainer, const struct cause *cause,
                              const struct alternative *alternative, struct error *error);

/* Whether a wrong cell that is not yet explained has a row; with `eventless`, a row and no events. */
bool alternative_has_rows(const struct comparison *comparison, bool eventless);

#endif
