/* A metric's batch answer over time, with its groups taken together: the points that anomalies are sought in.
 */
#ifndef HISTORY_PROFILE_H
#define HISTORY_PROFILE_H

#include "history/anomaly.h"
#include "parity/comparison.h"

struct profile {
    struct trend volume;
    struct trend measures[MEASURES_MAX]; /* that of a sum is per event */
};

/* Takes only the windows whose cells are all judged. */
void profile_build(struct profile *profile, const struct comparison *comparison);
void profile_free(struct profile *profile);

#endif
