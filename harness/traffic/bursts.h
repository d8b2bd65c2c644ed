/* Packs even traffic into bursts, where a contract's smallest windows are so many that a drill would spend
 * its time waiting for each to close. The span is cut into slots, and each slot's events move to its two
 * ends:
 *
 *     even     |. . . . . . . .|. . . . . . . .|
 *     packed   |....       ....|....       ....|     each part lasts half a small window
 *
 * Slots begin where the largest windows do, and where faults do, so both find events on each side. */
#ifndef TRAFFIC_BURSTS_H
#define TRAFFIC_BURSTS_H

#include "traffic/fault_chain.h"

/* Zeroed if the traffic stays even. */
struct bursts {
    const struct grid *largest;
    int64_t length_ms;      /* of a burst */
    int64_t slot_ms;        /* the longest */
    struct time_range slot; /* that holds the last time given */
};

struct bursts bursts_of(const struct plan_state *plan);

/* Where an event of this time is moved to. Times must not fall, and then neither do the answers. */
int64_t bursts_place(struct bursts *bursts, const struct chain *chain, int64_t time_ms);

#endif
