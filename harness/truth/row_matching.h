/* Pairs expected rows with published ones where only tolerances tell them apart: a bipartite matching, by
 * augmenting paths. */
#ifndef TRUTH_ROW_MATCHING_H
#define TRUTH_ROW_MATCHING_H

#include "truth/columns.h"

/* Packed values, in the order of their first column and then the others. */
struct sorted_rows {
    const struct span *items;
    size_t count;
};

/* Whether every row has a partner that it agrees with. With `may_repeat`, a further copy of a published row
 * needs none. The search is bounded, and is false if it gives up. */
bool rows_can_be_matched(const struct columns *columns, struct sorted_rows expected,
                         struct sorted_rows published, bool may_repeat);

#endif
