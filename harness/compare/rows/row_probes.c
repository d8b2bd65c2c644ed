#include "compare/rows/row_probes.h"

#include "base/random.h"

enum {
    /* The share of the events that stands for those before the snapshot. */
    START_SHARE = 10,
    /* Fewer rows that come and go with their events may do so by chance. */
    ADDED_ROWS_MIN = 20
};

bool row_probe_only_adds(struct row_comparison *rows, bool *only_adds, struct error *error)
{
    const struct row_table *expected = &rows->truth->expected;
    struct question question = {QUESTION_ROWS};
    for (int64_t i = 0; i < rows->arrivals->count; i++) {
        const struct arrived_event *arrival = &rows->arrivals->items[i];
        if (arrival->counts && arrival_is_of(arrival, rows->truth->inputs_read) &&
            random_mix((uint64_t)i) % 2 == 0) {
            LIST_PUSH(question.changes, (struct event_change){i, -1});
        }
    }
    struct row_table half = {0};
    enum read_result result = truth_ask(rows->truth, &question, true, &half, error);
    *only_adds = result == READ_OK && expected->row_count - half.row_count >= ADDED_ROWS_MIN;
    for (uint32_t key = 0; *only_adds && key < half.firsts.count; key++) {
        *only_adds = row_table_first(&half, key) == NULL || row_table_agrees(&half, expected, key, true);
    }
    row_table_release(&half);
    free(question.changes.items);
    return result != READ_FAILED;
}

bool row_probe_later_start(struct row_comparison *rows, struct start_effect *effect, struct error *error)
{
    const struct arrivals *arrivals = rows->arrivals;
    struct interner partitions = {0};
    LIST(int64_t) left = {0}; /* of each partition's events, less START_SHARE for each that is taken */
    struct question question = {QUESTION_ROWS};
    *effect = (struct start_effect){false, TIME_NONE};
    for (int64_t i = 0; i < 2 * arrivals->count; i++) {
        const struct arrived_event *arrival = &arrivals->items[i % arrivals->count];
        if (!arrival->counts || !arrival_is_of(arrival, rows->truth->inputs_read)) {
            continue;
        }
        int64_t place = arrival_partition_key(arrival);
        uint32_t number = interner_add(&partitions, INTERNER_KEY(place));
        while (number >= left.count) {
            LIST_PUSH(left, 0);
        }
        if (i < arrivals->count) {
            left.items[number]++;
        } else if (left.items[number] > 0) {
            left.items[number] -= START_SHARE;
            LIST_PUSH(question.changes, (struct event_change){i - arrivals->count, -1});
            effect->until_ms = GREATER(effect->until_ms, arrival->time_ms);
        }
    }
    interner_free(&partitions);
    free(left.items);
    struct row_table later = {0};
    enum read_result result = truth_ask(rows->truth, &question, true, &later, error);
    effect->only_removes = result == READ_OK;
    int64_t rows_before = 0;
    for (uint32_t key = 0;
         result == READ_OK && key < GREATER(later.firsts.count, rows->truth->expected.firsts.count); key++) {
        const struct table_row *row = row_table_first(&later, key);
        if (!row_table_agrees(&later, &rows->truth->expected, key, false)) {
            effect->only_removes &=
                row == NULL || row_table_agrees(&later, &rows->truth->expected, key, true);
            row = row != NULL ? row : row_table_first(&rows->truth->expected, key);
            effect->until_ms =
                GREATER(effect->until_ms, row->time_ms != TIME_NONE ? row->time_ms : INT64_MAX);
        }
    }
    for (uint32_t key = 0; key < rows->comparison->cells.count; key++) {
        rows_before += row_table_first(&rows->truth->expected, key) == NULL ? 0
                       : rows->times[key] <= effect->until_ms               ? 1
                                                                            : -1;
    }
    effect->until_ms = result != READ_OK || rows_before > 0 || effect->until_ms == INT64_MAX
                           ? INT64_MAX
                           : effect->until_ms + rows->comparison->metric->lateness.allowed_ms;
    row_table_release(&later);
    free(question.changes.items);
    return result != READ_FAILED;
}
