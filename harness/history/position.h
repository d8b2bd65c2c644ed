/* How far the real data of one metric has been judged: where `--since last` begins.
 *
 *     -- finally judged --|-- judged, but may be restated --|-- stuck --|-- judged or open --
 *                      since_ms                     judged_until_ms   stuck_until_ms
 */
#ifndef HISTORY_POSITION_H
#define HISTORY_POSITION_H

#include "history/record_run.h"

/* How long a stuck window is tried again, and one with no horizon is judged again. */
#define META_GIVE_UP "give_up_ms"
#define POSITION_GIVE_UP_MS DAY_MS

/* Each is TIME_NONE where there is none. */
struct position_state {
    int64_t since_ms;        /* the first window that is not finally judged; with none, the input's start */
    int64_t judged_until_ms; /* every window that begins before it was judged, or reported as unjudged */
    int64_t read_from_ms;    /* the Kafka timestamp of the first event that was read for later windows */
    int64_t stuck_until_ms;  /* the end of the windows that were stuck at stuck_at_ms */
    int64_t stuck_at_ms;     /* wall time */
};

struct position_state position_read(struct history *history, const char *source, const char *contract,
                                    const char *metric);

/* Moves each metric's position past the windows that the run has finally judged, unless the run began after
 * it. A continuous run also queues the windows that can no longer be judged, and notes those that are stuck.
 */
void position_advance(struct run_entry *entry);

struct judged_time {
    const char *metric;
    int64_t until_ms;
};

struct judged_times {
    struct judged_time *items;
    size_t count, capacity;
};

/* Adds one for each metric of the source's latest run that has one. The caller frees the items. */
void position_read_judged(struct history *history, const char *source, struct judged_times *times);

#endif
