/* How far an engine's watermark could have got when each entry arrived, and how far it must have got.
 *
 *     source --> filter --> deduplication --> re-keying --> window
 *
 * Only the events that reach the place where the engine reads their time advance it. */
#ifndef RECOMPUTE_WATERMARK_BOUND_H
#define RECOMPUTE_WATERMARK_BOUND_H

#include "recompute/ledger.h"
#include "spec/pipeline.h"

struct watermark_time {
    int64_t greatest_ms; /* TIME_NONE before the first entry that advances it */
    int64_t moved_by;    /* the ordinal of the entry with that time */
};

/* Zero it and set the pipeline. */
struct watermark {
    const struct pipeline *pipeline;
    LIST(struct watermark_time) partitions; /* of every readable event, even one that does not advance it */
    struct watermark_time overall;
    LIST(struct watermark_time) by_partition, by_key;
    LIST(int32_t) group_partitions; /* where each group was first seen */
    bool rekeyed;                   /* a group came on two partitions, to an engine that then re-keys */
    bool skipped;                   /* some event of the input did not advance it */
    bool is_plain; /* it keeps no keys, and the input's every event advances it or one has been skipped */
    bool is_by_partition;
    bool knows_slowest;
    int64_t slowest_ms; /* the least of by_partition, among those with an event */
};

/* The furthest that the watermark which decides whether this entry is late could have got before it. */
struct watermark_time watermark_before(struct watermark *watermark, const struct ledger_entry *entry);
void watermark_advance(struct watermark *watermark, const struct ledger_entry *entry);

/* The two in turn. Most entries are behind their partition, and change nothing. */
static inline struct watermark_time watermark_pass(struct watermark *watermark,
                                                   const struct ledger_entry *entry)
{
    size_t partition = (size_t)entry->partition;
    if (watermark->is_plain && partition < watermark->partitions.count &&
        entry->time_ms <= watermark->partitions.items[partition].greatest_ms &&
        entry->time_ms <= watermark->by_partition.items[partition].greatest_ms) {
        return watermark->is_by_partition ? watermark->by_partition.items[partition] : watermark->overall;
    }
    struct watermark_time met = watermark_before(watermark, entry);
    watermark_advance(watermark, entry);
    return met;
}

void watermark_release(struct watermark *watermark);

/* The greatest time so far on the entry's own partition. Requires that watermark_before has seen the entry.
 */
int64_t watermark_partition_ms(const struct watermark *watermark, const struct ledger_entry *entry);

/* Whether a window can still be open in the engine when every partition of the input has passed it. */
bool watermark_may_trail_input(const struct watermark *watermark);

/* If so: the least that the watermark of this entry's windows has reached, once the engine has read all that
 * was given to watermark_advance. */
int64_t watermark_reached_ms(struct watermark *watermark, const struct ledger_entry *entry);

/* Entries with one lane reach the engine in order: those of a Kafka key that keeps its own time, else of a
 * partition. */
uint32_t watermark_lane(const struct watermark *watermark, const struct ledger_entry *entry);

/* Whether the events of several partitions race each other to one window. */
bool watermark_mixes_partitions(const struct watermark *watermark);

/* Whether a watermark at this time could have closed a window that waits `wait_ms` (INT64_MAX: for ever) past
 * its end. */
bool watermark_has_passed(const struct pipeline *pipeline, int64_t watermark_ms, int64_t end_ms,
                          int64_t wait_ms);

#endif
