/* The windows that the times in a sample of results allow. Only the figures can choose between them. */
#ifndef INFER_WINDOW_CANDIDATES_H
#define INFER_WINDOW_CANDIDATES_H

#include "infer/draft.h"

struct draft_windows {
    struct draft_window *items;
    size_t count, capacity;
};

/* Adds those for one time field of the events, the likelier first. Zones are kept in the draft's arena. */
void window_candidates_add(struct draft_windows *candidates, struct draft *draft,
                           const struct sample_column *time);

#endif
