#include "compare/coverage/order.h"

#include "compare/cell_walk.h"
#include "compare/coverage/coverage.h"

enum {
    SAMPLES_MIN = 12,
    COUNTED_LATE_MIN = 4
};

static void keep_greatest(int64_t *kept, int64_t seen, int64_t value)
{
    size_t at = (size_t)LESSER(seen, ORDER_EXTREMES);
    for (; at > 0 && kept[at - 1] < value; at--) {
        if (at < ORDER_EXTREMES) {
            kept[at] = kept[at - 1];
        }
    }
    if (at < ORDER_EXTREMES) {
        kept[at] = value;
    }
}

void order_add(struct order_sample *sample, int64_t time_ms)
{
    sample->descents += sample->count > 0 && time_ms < sample->previous_ms;
    sample->previous_ms = time_ms;
    keep_greatest(sample->greatest, sample->count, time_ms);
    keep_greatest(sample->least_negated, sample->count, -time_ms);
    if (sample->count >> sample->stride_bits == ORDER_SAMPLES) {
        for (size_t i = 0; i < ORDER_SAMPLES / 2; i++) {
            sample->times_ms[i] = sample->times_ms[2 * i];
        }
        sample->stride_bits++;
    }
    if ((sample->count & ((INT64_C(1) << sample->stride_bits) - 1)) == 0) {
        sample->times_ms[sample->count >> sample->stride_bits] = time_ms;
    }
    sample->count++;
}

/* Copies the samples, less each burst from a wrong clock: one that leaps over a week ahead, and after which
 * time goes on from where it was. Returns their number. */
static int64_t copy_without_bursts(int64_t *kept_ms, const struct order_sample *sample, int64_t apart_ms)
{
    int64_t count = ((sample->count - 1) >> sample->stride_bits) + 1;
    int64_t kept = 0;
    for (int64_t i = 0; i < count; i++) {
        int64_t before_ms = kept_ms[kept++] = sample->times_ms[i];
        int64_t end = i + 1;
        while (end < count && sample->times_ms[end] > before_ms + 7 * DAY_MS) {
            end++;
        }
        if (end < count && sample->times_ms[end] >= before_ms - apart_ms &&
            sample->times_ms[end] <= before_ms + DAY_MS) {
            i = end - 1;
        }
    }
    return kept;
}

/* Of two events that are far apart in time, the earlier arrives first more often than not, by these odds. */
static enum order find_order(const struct order_sample *sample, int64_t apart_ms, int64_t odds)
{
    if (sample->descents == 0) {
        return sample->count > 0 ? ORDER_BY_TIME : ORDER_ARRIVAL;
    }
    int64_t times_ms[ORDER_SAMPLES];
    int64_t count = copy_without_bursts(times_ms, sample, apart_ms);
    int64_t rising = 0;
    int64_t falling = 0;
    for (int64_t i = 0; i < count; i++) {
        for (int64_t j = i + 1; j < count; j++) {
            rising += times_ms[j] - times_ms[i] > apart_ms;
            falling += times_ms[i] - times_ms[j] > apart_ms;
        }
    }
    return count < SAMPLES_MIN || falling < count * PROGRESS_STRAYS_MAX || rising / odds >= falling
               ? ORDER_ARRIVAL
               : ORDER_OTHER;
}

enum order order_of_ungrouped(const struct order_sample *sample, int64_t apart_ms)
{
    /* A file that is sorted by a column of two values has odds of three. */
    return find_order(sample, apart_ms, 4);
}

/* The events that come, in the file's order, a whole window after a pipeline may have dropped them. */
struct far_late {
    struct progress progress;
    int64_t *by_cell;
};

static bool count_far_late(void *context, struct cell_walk *walk, struct error *error)
{
    (void)error;
    struct far_late *late = context;
    const struct ledger_entry *entry = walk->entry;
    const struct metric *metric = walk->comparison->metric;
    if (!entry_counts(entry)) {
        return true;
    }
    progress_add(&late->progress, entry->time_ms, coverage_step_ms(metric));
    for (size_t i = walk->window_count;
         i-- > 0 && late->progress.reached_ms - walk->windows[i].end_ms - metric->grid.size_ms >=
                        lateness_limit_ms(&metric->lateness);) {
        late->by_cell[cell_walk_cell(walk, i)]++;
    }
    return true;
}

/* A pipeline that saw this order, and drops late events, cannot have counted many of them. */
static bool counts_far_late(bool *counts, struct comparison *comparison, struct error *error)
{
    struct far_late late = {.by_cell = memory_new(comparison->cells.count, sizeof(int64_t))};
    bool ok = cell_walk_run(&(struct cell_walk){comparison, count_far_late, &late}, error);
    int64_t all = 0;
    int64_t counted = 0;
    for (uint32_t cell = 0; cell < comparison->cells.count; cell++) {
        int64_t surplus = 0;
        if (comparison_agrees(comparison, cell) || comparison_surplus(comparison, cell, &surplus)) {
            all += late.by_cell[cell];
            counted += GREATER(late.by_cell[cell] + LESSER(surplus, 0), 0);
        }
    }
    free(late.by_cell);
    *counts = counted >= COUNTED_LATE_MIN && 2 * counted >= all;
    return ok;
}

bool order_assess(enum order *order, const struct order_sample *sample, struct comparison *comparison,
                  struct error *error)
{
    /* Where each group's events are all together, more than a few exceptions show a file sorted by group. */
    bool is_by_group = sample->group_runs > 1 &&
                       sample->group_runs <= interner_count(comparison->expected.groups) &&
                       (int64_t)sample->group_runs * 2 <= sample->count;
    *order = find_order(sample, comparison->metric->lateness.allowed_ms, is_by_group ? INT64_MAX : 2);
    bool differs = false;
    for (uint32_t cell = 0;
         sample->count > 0 && *order == ORDER_ARRIVAL && !differs && cell < comparison->cells.count; cell++) {
        differs = comparison->cells.items[cell].current != NULL
                      ? !comparison_agrees(comparison, cell)
                      : comparison->expected.cells.items[cell].events > 0;
    }
    bool counts = false;
    if (differs && comparison->side == SIDE_RESULTS &&
        lateness_limit_ms(&comparison->metric->lateness) != INT64_MAX &&
        !counts_far_late(&counts, comparison, error)) {
        return false;
    }
    *order = counts ? ORDER_OTHER : *order;
    return true;
}

static int64_t trim(const int64_t *kept, int64_t seen, int64_t step_ms)
{
    int64_t value = kept[0];
    for (int64_t i = 1; i < LESSER(seen / 2, ORDER_EXTREMES); i++) {
        value = kept[i - 1] - kept[i] > step_ms ? kept[i] : value;
    }
    return value;
}

struct extent order_extent(const struct order_sample *sample, int64_t step_ms)
{
    int64_t first_ms = -trim(sample->least_negated, sample->count, step_ms);
    int64_t reached_ms = trim(sample->greatest, sample->count, step_ms);
    return (struct extent){first_ms, first_ms, reached_ms, reached_ms};
}
