/* The filters on one field that are worth trying. */
#ifndef INFER_FILTER_CANDIDATES_H
#define INFER_FILTER_CANDIDATES_H

#include "infer/draft.h"

struct draft_filters {
    struct draft_filter *items;
    size_t count, capacity;
};

/* The likelier come first. The draft must have its groups. */
void filter_candidates_add(struct draft_filters *candidates, const struct draft *draft);

#endif
