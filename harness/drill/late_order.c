#include "drill/late_order.h"

struct late_order late_order_of(const struct setup *setup, size_t partition_count, struct arena *arena)
{
    int64_t *greatest_ms = arena_new(arena, partition_count, sizeof *greatest_ms);
    for (size_t i = 0; i < partition_count; i++) {
        greatest_ms[i] = TIME_NONE;
    }
    return (struct late_order){setup, partition_count, greatest_ms, TIME_NONE, TIME_NONE, INT64_MAX};
}

/* The first instant in (after_ms, until_ms] at which a window that holds the time may close, or INT64_MAX. A
 * pipeline may wait less than the contract says, so half the allowed lateness counts as one too. To a
 * query, each event is a window of its own. */
static int64_t first_close_ms(const struct setup *setup, int64_t time_ms, int64_t after_ms, int64_t until_ms)
{
    int64_t early_ms = setup->pipeline->engine->closes_early_ms;
    int64_t first_ms = INT64_MAX;
    for (size_t i = 0; after_ms < until_ms && i < setup->contract->metric_count; i++) {
        const struct metric *metric = &setup->contract->metrics[i];
        const struct grid *grid = &metric->grid;
        if (metric->query != NULL) {
            int64_t close_ms = time_ms + metric->lateness.allowed_ms + 1;
            first_ms = close_ms > after_ms && close_ms <= until_ms ? LESSER(first_ms, close_ms) : first_ms;
        }
        if (!grid_has_windows(grid)) {
            continue;
        }
        const int64_t delays_ms[] = {metric->lateness.allowed_ms / 2, metric->lateness.allowed_ms,
                                     lateness_limit_ms(&metric->lateness)};
        for (size_t j = 0; j < COUNT_OF(delays_ms) && delays_ms[j] <= until_ms - time_ms + early_ms; j++) {
            int64_t delay_ms = delays_ms[j] - early_ms;
            int64_t start_ms = grid_first(grid, GREATER(time_ms + delay_ms, after_ms) - delay_ms);
            int64_t close_ms = grid_end(grid, start_ms) + delay_ms;
            first_ms = start_ms <= time_ms && close_ms <= until_ms ? LESSER(first_ms, close_ms) : first_ms;
        }
    }
    return first_ms;
}

/* A partition with no event yet is taken to be idle. */
static int64_t least_ms(const struct late_order *order)
{
    int64_t found_ms = INT64_MAX;
    for (size_t i = 0; i < order->partition_count; i++) {
        int64_t greatest_ms = order->greatest_ms[i];
        found_ms = greatest_ms != TIME_NONE ? LESSER(found_ms, greatest_ms) : found_ms;
    }
    return found_ms;
}

static void note_sync(struct late_order *order)
{
    order->synced_ms = order->watermark_ms;
    order->pending_close_ms = INT64_MAX;
}

bool late_order_needs_sync(struct late_order *order, size_t partition, int64_t time_ms, bool is_synced)
{
    enum watermark_scope scope = order->setup->pipeline->scope;
    if (is_synced) {
        note_sync(order);
    }
    if (time_ms == TIME_NONE || (scope != SCOPE_MIN && scope != SCOPE_MAX)) {
        return false;
    }
    int64_t own_ms = order->greatest_ms[partition];
    order->greatest_ms[partition] = GREATER(own_ms, time_ms);
    int64_t next_ms = scope == SCOPE_MAX                                  ? time_ms
                      : time_ms > own_ms && own_ms <= order->watermark_ms ? least_ms(order)
                                                                          : TIME_NONE;
    bool needs_sync = next_ms >= order->pending_close_ms ||
                      first_close_ms(order->setup, time_ms, GREATER(order->synced_ms, time_ms),
                                     order->watermark_ms) != INT64_MAX;
    if (needs_sync) {
        note_sync(order);
    }
    int64_t close_ms = first_close_ms(order->setup, time_ms, GREATER(order->watermark_ms, time_ms), own_ms);
    order->pending_close_ms = LESSER(order->pending_close_ms, close_ms);
    order->watermark_ms = GREATER(order->watermark_ms, next_ms);
    return needs_sync;
}
