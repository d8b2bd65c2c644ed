/* A metric's expected figures for each window, over all groups: the points that are searched for anomalies.
 */
#ifndef HISTORY_WINDOW_TOTALS_H
#define HISTORY_WINDOW_TOTALS_H

#include "compare/comparison.h"
#include "history/anomaly.h"

struct window_totals {
    struct trend volume;
    struct trend measures[MEASURES_MAX]; /* that of a sum is per event */
};

/* Takes only the windows whose cells are all judged. `judged_until_ms` is the end of a continuous run's
 * windows, which may be empty; else TIME_NONE. */
void window_totals_build(struct window_totals *totals, const struct comparison *comparison,
                         int64_t judged_until_ms);
void window_totals_free(struct window_totals *totals);

#endif
