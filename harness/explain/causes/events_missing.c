#include "explain/cause.h"

static void propose(struct wrong_cell *cell)
{
    wrong_cell_offer(cell,
                     (struct family){&cause_events_missing, SHAPE_ALL, SPLIT_SUBSETS, .is_unusual = true,
                                     .moves = wrong_cell_select(cell, -1, ROLE_COUNTED, 0, 0)});
}

const struct cause cause_events_missing = {
    .name = "events_missing",
    .title = "events were left out, and the records do not show why",
    .summary = "events that came on time were not counted, and they are no run of offsets",
    .remedy =
        "Follow one of these events through the pipeline. Look for a filter, a join that finds no match, "
        "a deduplication key that distinct events share, or an error that is caught and ignored.",
    .is_loss = true,
    .propose = propose,
};
