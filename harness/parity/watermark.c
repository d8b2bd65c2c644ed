#include "parity/watermark.h"

static const struct lane_clock UNSTARTED = {TIME_NONE, TIME_NONE, TIME_NONE, -1};

uint32_t watermark_lane(const struct watermark *watermark, const struct entry *entry)
{
    if (watermark->pipeline->scope != SCOPE_KEY) {
        return (uint32_t)entry->partition;
    }
    /* With no Kafka key to go by, the engine's key can only be the group. */
    return entry->key != 0 ? entry->key * 2 : entry->group * 2 + 1;
}

static void add_lanes(struct watermark *watermark, const struct entry *entry)
{
    if (watermark->whole.count == 0) {
        LIST_PUSH(watermark->whole, UNSTARTED);
    }
    while (watermark->partitions.count <= (size_t)entry->partition) {
        LIST_PUSH(watermark->partitions, UNSTARTED);
    }
    while (watermark->pipeline->scope == SCOPE_KEY &&
           watermark->keys.count <= watermark_lane(watermark, entry)) {
        LIST_PUSH(watermark->keys, UNSTARTED);
    }
}

static inline void make_room(struct watermark *watermark, const struct entry *entry)
{
    if (watermark->partitions.count <= (size_t)entry->partition || watermark->pipeline->scope == SCOPE_KEY) {
        add_lanes(watermark, entry);
    }
}

struct lane_clock watermark_before(struct watermark *watermark, const struct entry *entry)
{
    const struct pipeline *pipeline = watermark->pipeline;
    make_room(watermark, entry);
    if (pipeline->scope == SCOPE_KEY) {
        return watermark->keys.items[watermark_lane(watermark, entry)];
    }
    /* The least of the partitions' clocks is at most the entry's own partition's, however the others race;
     * but a partition that may be idle holds nothing back. */
    bool own = pipeline->scope == SCOPE_PARTITION ||
               (pipeline->scope == SCOPE_MIN && pipeline->idle_timeout_ms == 0);
    return own ? watermark->partitions.items[entry->partition] : watermark->whole.items[0];
}

static void advance(struct lane_clock *clock, const struct entry *entry)
{
    clock->first_ms = clock->first_ms == TIME_NONE ? entry->time_ms : clock->first_ms;
    clock->runner_up_ms = GREATER(clock->runner_up_ms, LESSER(clock->greatest_ms, entry->time_ms));
    if (entry->time_ms > clock->greatest_ms) {
        clock->greatest_ms = entry->time_ms;
        clock->mover = entry->ordinal;
    }
}

void watermark_advance(struct watermark *watermark, const struct entry *entry)
{
    if (entry->aborted || entry->class == EVENT_MALFORMED || (entry->marks & MARK_UNSETTLED) != 0) {
        return;
    }
    make_room(watermark, entry);
    advance(&watermark->whole.items[0], entry);
    advance(&watermark->partitions.items[entry->partition], entry);
    if (watermark->pipeline->scope == SCOPE_KEY) {
        advance(&watermark->keys.items[watermark_lane(watermark, entry)], entry);
    }
}

void watermark_release(struct watermark *watermark)
{
    free(watermark->whole.items);
    free(watermark->partitions.items);
    free(watermark->keys.items);
}

bool watermark_has_passed(const struct pipeline *pipeline, int64_t clock_ms, int64_t end_ms, int64_t wait_ms)
{
    return wait_ms != INT64_MAX && clock_ms >= end_ms + wait_ms - pipeline->engine->closes_early_ms;
}
