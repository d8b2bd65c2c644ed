/* What is usual for a signal, and how far from that chance may take it. */
#ifndef HISTORY_USUAL_LEVEL_H
#define HISTORY_USUAL_LEVEL_H

#include "history/anomaly.h"

struct usual_level {
    double median;
    double unit;  /* of a level's scale; 0 for a count */
    double limit; /* the greatest distance that is no anomaly; infinite if the values give no scale */
};

/* From at least BASELINE_LEAST values, which it overwrites. Each is the mean of `span` independent windows.
 */
struct usual_level usual_level_of(const struct trend *trend, double *values, size_t count, double span);

/* The signed distance from the median, on a scale where chance is about the same in both directions: that of
 * square roots for a count, and of logarithms for a level. */
double usual_level_distance(const struct usual_level *usual, double value);

/* How rare an outcome must be to be reported, as minus the logarithm of its probability. */
double trend_least_surprise(const struct trend *trend);

#endif
