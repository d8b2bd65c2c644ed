#include "recompute/watermark_bound.h"

static const struct watermark_time UNSTARTED = {TIME_NONE, -1};

static bool keeps_keys(const struct pipeline *pipeline)
{
    return pipeline->scope == SCOPE_KEY || pipeline_keys_by_group(pipeline);
}

/* With no Kafka key to go by, the engine's key can only be the group. */
static uint32_t key_of(const struct pipeline *pipeline, const struct ledger_entry *entry)
{
    return entry->key != 0 && !pipeline_keys_by_group(pipeline) ? entry->key * 2 : entry->group * 2 + 1;
}

uint32_t watermark_lane(const struct watermark *watermark, const struct ledger_entry *entry)
{
    const struct pipeline *pipeline = watermark->pipeline;
    return pipeline->scope == SCOPE_KEY && !pipeline_keys_by_group(pipeline) ? key_of(pipeline, entry)
                                                                             : (uint32_t)entry->partition;
}

static void note_group(struct watermark *watermark, const struct ledger_entry *entry)
{
    while (watermark->group_partitions.count <= entry->group) {
        LIST_PUSH(watermark->group_partitions, PARTITION_NONE);
    }
    int32_t *first = &watermark->group_partitions.items[entry->group];
    *first = *first == PARTITION_NONE ? entry->partition : *first;
    watermark->rekeyed |= *first != entry->partition;
}

static void add_lanes(struct watermark *watermark, const struct ledger_entry *entry)
{
    const struct pipeline *pipeline = watermark->pipeline;
    if (watermark->partitions.count == 0) {
        watermark->overall = UNSTARTED;
    }
    while (watermark->partitions.count <= (size_t)entry->partition) {
        LIST_PUSH(watermark->partitions, UNSTARTED);
        LIST_PUSH(watermark->by_partition, UNSTARTED);
    }
    while (keeps_keys(pipeline) && watermark->by_key.count <= key_of(pipeline, entry)) {
        LIST_PUSH(watermark->by_key, UNSTARTED);
    }
    if (pipeline_keys_by_group(pipeline) && entry_counts(entry)) {
        note_group(watermark, entry);
    }
}

static inline void make_room(struct watermark *watermark, const struct ledger_entry *entry)
{
    if (watermark->partitions.count <= (size_t)entry->partition || keeps_keys(watermark->pipeline)) {
        add_lanes(watermark, entry);
    }
}

struct watermark_time watermark_before(struct watermark *watermark, const struct ledger_entry *entry)
{
    const struct pipeline *pipeline = watermark->pipeline;
    make_room(watermark, entry);
    /* A drill sends fast, and waits only where the whole input passes a window. So its group's later events
     * can overtake one that it has delayed, by way of another partition. */
    bool overtaken = watermark->rekeyed && (entry->faults != 0 || (entry->marks & MARK_LATE_ON_PURPOSE) != 0);
    if (pipeline->scope == SCOPE_KEY && !overtaken) {
        return watermark->by_key.items[key_of(pipeline, entry)];
    }
    /* The least of the partitions' watermarks is at most the entry's own partition's, however the others
     * race; but a partition that may be idle holds nothing back. After re-keying, any group may share a
     * partition with the entry's. */
    bool own =
        (pipeline->scope == SCOPE_PARTITION && !watermark->rekeyed) || pipeline_waits_for_slowest(pipeline);
    return own ? watermark->by_partition.items[entry->partition] : watermark->overall;
}

int64_t watermark_partition_ms(const struct watermark *watermark, const struct ledger_entry *entry)
{
    return GREATER(watermark->partitions.items[entry->partition].greatest_ms,
                   watermark->by_partition.items[entry->partition].greatest_ms);
}

bool watermark_mixes_partitions(const struct watermark *watermark)
{
    return watermark->pipeline->scope == SCOPE_MAX || watermark->rekeyed;
}

bool watermark_may_trail_input(const struct watermark *watermark)
{
    return watermark->pipeline->scope == SCOPE_KEY || watermark->rekeyed || watermark->skipped;
}

/* Every entry asks for it, once the watermark has stopped. */
static int64_t slowest_ms(struct watermark *watermark)
{
    if (!watermark->knows_slowest) {
        watermark->knows_slowest = true;
        watermark->slowest_ms = INT64_MAX;
        for (size_t i = 0; i < watermark->partitions.count; i++) {
            if (watermark->partitions.items[i].greatest_ms != TIME_NONE) {
                watermark->slowest_ms =
                    LESSER(watermark->slowest_ms, watermark->by_partition.items[i].greatest_ms);
            }
        }
    }
    return watermark->slowest_ms;
}

int64_t watermark_reached_ms(struct watermark *watermark, const struct ledger_entry *entry)
{
    const struct pipeline *pipeline = watermark->pipeline;
    make_room(watermark, entry);
    if (pipeline->scope == SCOPE_KEY || (pipeline->scope != SCOPE_MIN && watermark->rekeyed)) {
        return watermark->by_key.items[key_of(pipeline, entry)].greatest_ms;
    }
    int64_t reached_ms = pipeline->scope == SCOPE_MAX
                             ? watermark->overall.greatest_ms
                             : watermark->by_partition.items[entry->partition].greatest_ms;
    return pipeline->scope == SCOPE_MIN ? LESSER(reached_ms, slowest_ms(watermark)) : reached_ms;
}

static void advance(struct watermark_time *time, const struct ledger_entry *entry)
{
    if (entry->time_ms > time->greatest_ms) {
        *time = (struct watermark_time){entry->time_ms, entry->ordinal};
    }
}

/* A source that reads a bad field as null takes the time of a malformed record too. */
static bool advances(enum watermark_place after, const struct ledger_entry *entry)
{
    return after == AFTER_SOURCE || (entry->passes && entry->class < EVENT_MALFORMED &&
                                     (after == AFTER_FILTER || entry->dedup_role != DEDUP_REMOVED));
}

void watermark_advance(struct watermark *watermark, const struct ledger_entry *entry)
{
    const struct pipeline *pipeline = watermark->pipeline;
    if (entry->aborted || (entry->marks & MARK_UNSETTLED) != 0) {
        return;
    }
    make_room(watermark, entry);
    watermark->knows_slowest = false;
    watermark->is_plain =
        !keeps_keys(pipeline) && (pipeline->watermark_after == AFTER_SOURCE || watermark->skipped);
    watermark->is_by_partition = pipeline->scope == SCOPE_PARTITION || pipeline_waits_for_slowest(pipeline);
    bool readable = entry->class != EVENT_MALFORMED;
    if (readable) {
        advance(&watermark->partitions.items[entry->partition], entry);
    }
    if (!advances(pipeline->watermark_after, entry)) {
        watermark->skipped |= readable;
        return;
    }
    advance(&watermark->overall, entry);
    advance(&watermark->by_partition.items[entry->partition], entry);
    if (readable && keeps_keys(pipeline)) {
        advance(&watermark->by_key.items[key_of(pipeline, entry)], entry);
    }
}

void watermark_release(struct watermark *watermark)
{
    free(watermark->partitions.items);
    free(watermark->by_partition.items);
    free(watermark->by_key.items);
    free(watermark->group_partitions.items);
}

bool watermark_has_passed(const struct pipeline *pipeline, int64_t watermark_ms, int64_t end_ms,
                          int64_t wait_ms)
{
    return wait_ms != INT64_MAX && watermark_ms >= end_ms + wait_ms - pipeline->engine->closes_early_ms;
}
