/* How a query's judged rows differ, in place of the totals that measures have. */
#ifndef REPORT_ROW_COUNTS_H
#define REPORT_ROW_COUNTS_H

#include "compare/comparison.h"

/* A right row counts once on each side, even if its delivery let it be published again. */
struct row_counts {
    int64_t expected, published;
    int64_t missing, extra, altered;
};

/* Requires a metric with a query. */
struct row_counts row_counts_of(const struct comparison *comparison);

/* "5 missing, 2 extra, 1 with other values"; "none" if no row differs. */
const char *row_counts_difference(struct arena *arena, struct row_counts counts);

#endif
