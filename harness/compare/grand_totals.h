/* Figures added up over cells: the expected beside the published. */
#ifndef COMPARE_GRAND_TOTALS_H
#define COMPARE_GRAND_TOTALS_H

#include "compare/row_pairs.h"

/* One measure. A figure is null until a value is added to it, and all are null after an overflow. */
struct grand_total {
    struct decimal expected, published;
    struct decimal over, under; /* the cells' differences each way, which would cancel in the totals */
    bool overflowed;
};

#define GRAND_TOTAL_EMPTY ((struct grand_total){DECIMAL_NULL, DECIMAL_NULL, DECIMAL_NULL, DECIMAL_NULL})

/* A null on one side leaves the other's whole figure as the difference. */
void grand_total_add(struct grand_total *total, struct decimal expected, struct decimal published);

/* Published minus expected; null if nothing was added. */
struct decimal grand_total_difference(const struct grand_total *total);

/* Whether the cells of one window add up to anything meaningful. */
static inline bool measure_adds_up(const struct measure *measure)
{
    return measure->kind == MEASURE_COUNT || measure->kind == MEASURE_SUM;
}

struct grand_totals {
    /* Over the judged cells. Empty for a measure that does not add up, and where windows overlap. */
    struct grand_total measures[MEASURES_MAX];
    int64_t events[CELL_STATE_COUNT]; /* in the cells of each state; where windows overlap, once for each */

    /* Where rows are paired, the pipeline's windows end at other times than ours. So a window with no row at
     * all may not be due yet, and is kept apart from `measures`. */
    struct row_pairs pairs;
    int64_t published_windows, unpublished_windows;
    struct grand_total unpublished[MEASURES_MAX];
};

void grand_totals_compute(const struct comparison *comparison, struct row_pairs pairs,
                          struct grand_totals *totals);

#endif
