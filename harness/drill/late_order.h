/* Keeps a late event and the watermark in the order in which they were sent.
 *
 * Kafka keeps no order between partitions. Where other partitions move the watermark past the close of an
 * event's window, a pipeline may read either first, and so count the event in one run and drop it in the
 * next. A sync between the two settles it. With a window that closes at 11:05, under `scope: min`:
 *
 *     partition 0   11:06  10:30 |       | 10:40         | = a sync
 *     partition 1   11:04        | 11:07 |               10:30 counts, and 10:40 is late
 *
 * Traffic with no such event needs no sync. */
#ifndef DRILL_LATE_ORDER_H
#define DRILL_LATE_ORDER_H

#include "spec/setup.h"

struct late_order {
    const struct setup *setup;
    size_t partition_count;
    int64_t *greatest_ms;     /* by partition; TIME_NONE for one that has had no event */
    int64_t watermark_ms;     /* of a pipeline that has read all that was sent */
    int64_t synced_ms;        /* the same, at the last sync */
    int64_t pending_close_ms; /* the first close that an event sent since that sync must come before */
};

/* Borrows the setup, and lasts as long as the arena. */
struct late_order late_order_of(const struct setup *setup, size_t partition_count, struct arena *arena);

/* Takes each send in turn, and says whether a sync must come before it. `is_synced` says that one has. The
 * time may be TIME_NONE. */
bool late_order_needs_sync(struct late_order *order, size_t partition, int64_t time_ms, bool is_synced);

#endif
