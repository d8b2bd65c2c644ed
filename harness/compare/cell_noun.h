/* Messages call a query's cells rows. */
#ifndef COMPARE_CELL_NOUN_H
#define COMPARE_CELL_NOUN_H

#include "compare/comparison.h"

/* The metric may be NULL. */
static inline const char *cell_noun(const struct metric *metric)
{
    return metric != NULL && metric->query != NULL ? "row" : "cell";
}

/* Whether every metric that was compared has a query. */
static inline bool cells_are_rows(const struct analysis *analysis)
{
    bool are_rows = analysis->comparisons.count > 0;
    for (size_t i = 0; i < analysis->comparisons.count; i++) {
        are_rows &= analysis->comparisons.items[i]->rows != NULL;
    }
    return are_rows;
}

#endif
