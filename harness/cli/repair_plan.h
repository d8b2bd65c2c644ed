/* What `repair` shows: its record, its columns, the windows that it swaps and those that it cannot. */
#ifndef CLI_REPAIR_PLAN_H
#define CLI_REPAIR_PLAN_H

#include "repair/swap.h"
#include "report/listing.h"

enum repair_progress {
    REPAIR_NOTHING_TO_DO,
    REPAIR_PLANNED,
    REPAIR_DONE_ALREADY,
    REPAIR_APPLIED
};

void repair_plan_list(struct listing *listing, const struct swap *swap, enum repair_progress progress);

#endif
