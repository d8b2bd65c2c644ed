/* The furthest that an engine's clock could have got when each entry arrived. */
#ifndef PARITY_WATERMARK_H
#define PARITY_WATERMARK_H

#include "parity/ledger.h"
#include "spec/pipeline.h"

/* The event times of one partition, one key, or the whole input. */
struct lane_clock {
    int64_t greatest_ms; /* TIME_NONE before its first entry */
    int64_t runner_up_ms;
    int64_t first_ms;
    int64_t mover; /* the ordinal of the entry with the greatest time */
};

/* Zero it and set the pipeline. */
struct watermark {
    const struct pipeline *pipeline;
    LIST(struct lane_clock) whole, partitions, keys;
};

/* The clock that decides whether this entry is late, as it stood before the entry. */
struct lane_clock watermark_before(struct watermark *watermark, const struct entry *entry);
void watermark_advance(struct watermark *watermark, const struct entry *entry);
void watermark_release(struct watermark *watermark);

/* Entries with one lane reach the engine in order: its key under that scope, else its partition. */
uint32_t watermark_lane(const struct watermark *watermark, const struct entry *entry);

/* Whether a clock at this time could have closed a window that waits `wait_ms` (INT64_MAX: for ever) past its
 * end. */
bool watermark_has_passed(const struct pipeline *pipeline, int64_t clock_ms, int64_t end_ms, int64_t wait_ms);

#endif
