/* Events that were counted in the wrong cell look lost from their own. The sign is that other cells are too
 * high by just as much. */
#ifndef EXPLAIN_MOVED_EVENTS_H
#define EXPLAIN_MOVED_EVENTS_H

#include "explain/cause.h"

/* A cell's published figures minus the expected, in its first count and its first sum or average. */
struct cell_difference {
    uint32_t cell;
    int64_t count;
    long double sum;
    long double slack; /* how far rounding may have moved the sum */
};

struct cell_difference cell_difference_of(const struct comparison *comparison, uint32_t cell);

/* What the event adds to that sum. */
long double cell_difference_amount(const struct metric *metric, const struct cell_record *record);

enum moved_between {
    BETWEEN_GROUPS, /* of one window */
    BETWEEN_WINDOWS /* of one group */
};

/* Concludes the cells whose differences cancel out. */
void moved_events_explain(struct explainer *explainer, const struct cause *cause, enum moved_between between);

/* Once every cell has its findings: whether rows count several events of other windows, or from nowhere. */
bool moved_events_are_seen(const struct explainer *explainer);

#endif
