/* The walk over a metric's entries, in arrival order and with aborted records last. It gives each entry the
 * watermark that it met, the windows that hold it, and their cells. */
#ifndef COMPARE_CELL_WALK_H
#define COMPARE_CELL_WALK_H

#include "compare/comparison.h"

/* Zero it and set the first three. */
struct cell_walk {
    const struct comparison *comparison;
    bool (*visit)(void *context, struct cell_walk *walk, struct error *error);
    void *context;
    struct watermark *final_watermark; /* optional: receives the watermark at the end, to release */
    bool takes_rowless;                /* visits deletes and the like too, with no windows */

    /* For the visitor to read. */
    const struct ledger_entry *entry;
    struct watermark_time met;    /* the furthest that the watermark could have got before the entry */
    struct watermark watermark;   /* after the entry */
    const struct window *windows; /* latest first */
    size_t window_count;

    struct window_finder finder;
    struct packet_cursor *cursors[2]; /* by whether the record was aborted */
    struct event_decoder *decoder;
};

MUST_USE bool cell_walk_run(struct cell_walk *walk, struct error *error);

/* The entry's cell in one of its windows; INTERNER_ABSENT if the comparison has none. */
static inline uint32_t cell_walk_cell(const struct cell_walk *walk, size_t window)
{
    return cell_table_find(&walk->comparison->expected, walk->windows[window].start_ms, walk->entry->group);
}

struct cell_key cell_walk_key(const struct cell_walk *walk, size_t window);

/* The roles that say how late the entry is for one of its windows; 0 if it is on time or aborted. */
unsigned cell_walk_lateness(const struct cell_walk *walk, size_t window);

/* The same, for any record that meets this watermark and a window with this end. */
unsigned lateness_roles(const struct comparison *comparison, int64_t watermark_ms, int64_t end_ms);

/* Reads the entry's record from the packet, and decodes it. Both last until the next call. */
MUST_USE bool cell_walk_fetch(struct cell_walk *walk, struct record *record, struct event *event,
                              struct error *error);

#endif
