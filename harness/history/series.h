/* The stored points of one signal. Those of real data are kept by window, and a window that is reconciled
 * again replaces itself. Drills play the same event times over and over, so theirs are kept one run after
 * another. */
#ifndef HISTORY_SERIES_H
#define HISTORY_SERIES_H

#include "history/anomaly.h"
#include "history/store.h"

struct series_name {
    const char *contract, *metric, *source;
    const char *grid;   /* so that windows of another size begin another series */
    const char *signal; /* "events", or a measure: "sum revenue" */
};

/* Stores the trend's points, and puts before them the stored ones that they are to be compared with. */
void series_join(struct history *history, const struct series_name *name, struct trend *trend);

#endif
