#include "watch/inferred_lags.h"

#include <stdio.h>

#include "support/rows.h"
#include "support/setup.h"

static const char CONTRACT[] = "events: {id: id, time: {field: at, format: epoch_ms}, dedup: {by: [id]}, "
                               "schema: {field: v, accept: [1]}}\n"
                               "metrics: [{name: m, window: {size: 10s}, measures: {n: count}, lateness: "
                               "{allowed: 2s, policy: restate}}]";

enum {
    EPOCH_S = 1772323200,
    NONE = -1
};

/* All on one partition, with times in seconds. A history is words:
 *
 *     e1,5,6   the event with ID 1 and event time 5 arrives at 6; `v` for one of a rejected version
 *     r0,7     a row for the window that begins at 0 is seen at 7
 *
 * The sample is taken at 100. */
static const struct row {
    const char *name;
    const char *mode;
    const char *history;
    int64_t committed;
    int64_t watermark_s, publication_s, late_corrections, rejected;
    int64_t ended_s;
} rows[] = {
    {"nothing came", "upsert", "", 0, NONE, NONE},
    {"only what was taken moves the watermark", "upsert", "e1,5,5 e2,8,8 e3,9,9", 2, 92, NONE},
    {"an event out of order does not move it back", "upsert", "e1,8,8 e2,5,9", 2, 92, NONE},
    {"stale events are stale however soon they are taken", "upsert", "e1,5,99 r0,99", 1, 95, 0},
    {"with no offsets it is the input's own lag", "upsert", "e1,5,5 e2,8,8", NONE, 92, NONE},
    {"the end of our traffic is no lag", "upsert", "e1,5,5 e2,8,8", 2, 1, NONE, .ended_s = 9},
    {"but a backlog after it is", "upsert", "e1,5,5 e2,7,7 e3,8,8", 1, 95, NONE, .ended_s = 9},
    {"a row answers the event that waited longest", "upsert", "e1,1,1 e2,3,3 r0,7", 2, 97, 6},
    {"a copy waits for no row", "upsert", "e1,1,1 r0,2 e1,1,3 e2,8,8 r0,9", 3, 92, 1},
    {"an appended row is due when its window closes", "append", "e1,1,1 e2,11,11 e3,12,13 r0,17", 3, 88, 4},
    {"a late event is a correction once a row follows", "upsert", "e1,12,12 e2,1,13 e3,2,13 r0,14 e4,3,15", 4,
     88, 1, 2},
    {"one within the allowed lateness is none", "upsert", "e1,11,11 e2,1,13 r0,14", 2, 89, 1},
    {"rejected versions are counted", "upsert", "v1,1,1 v2,2,2 e3,3,3", 3, 97, NONE, 0, 2},
};

static int64_t instant_ms(int64_t seconds)
{
    return (EPOCH_S + seconds) * SECOND_MS;
}

static void play(struct inferred_lags *tracker, struct span word, int64_t *offset)
{
    char kind = word.data[0];
    int64_t numbers[3] = {0};
    word = span_after(word, 1);
    for (size_t i = 0; i < COUNT_OF(numbers) && word.length > 0; i++) {
        assert_true(span_to_integer(span_split(&word, ','), &numbers[i]));
    }
    char value[100];
    if (kind == 'r') {
        (void)snprintf(value, sizeof value, "{\"window_start\":%lld,\"n\":1}",
                       (long long)instant_ms(numbers[0]));
        inferred_lags_take_result(
            tracker, 0, &(struct record){.seen_ms = instant_ms(numbers[1]), .value = span_of(value)});
        return;
    }
    (void)snprintf(value, sizeof value, "{\"id\":%lld,\"at\":%lld,\"v\":%d}", (long long)numbers[0],
                   (long long)instant_ms(numbers[1]), kind == 'e' ? 1 : 2);
    inferred_lags_take_input(
        tracker,
        &(struct record){.offset = (*offset)++, .seen_ms = instant_ms(numbers[2]), .value = span_of(value)});
}

static void check_row(void **state)
{
    const struct row *row = *state;
    char pipeline[100];
    (void)snprintf(pipeline, sizeof pipeline, "results: {m: {mode: %s}}", row->mode);
    struct setup *setup = setup_from_texts(NULL, pipeline, CONTRACT);
    struct inferred_lags *tracker = NULL;
    struct error error;
    assert_ok(inferred_lags_new(&tracker, setup, partition_index_of((int32_t[INPUTS_MAX]){1}), &error),
              &error);
    int64_t offset = 0;
    for (struct span rest = span_of(row->history); rest.length > 0;) {
        play(tracker, span_split(&rest, ' '), &offset);
    }
    struct sample sample = {0};
    sample_reset(&sample, instant_ms(100), 1);
    sample.partitions.items->end_offset = offset;
    sample.partitions.items->lags[SIGNAL_CONSUMER_BACKLOG] =
        row->committed < 0 ? NOT_OBSERVED : offset - row->committed;
    inferred_lags_fill(
        tracker,
        (struct inferred_lags_clock){sample.at_ms, row->ended_s > 0 ? instant_ms(row->ended_s) : INT64_MAX},
        &sample);
    struct partition_sample partition = *sample.partitions.items;
    free(sample.partitions.items);
    inferred_lags_free(tracker);
    setup_free(setup);
    assert_int_equal(partition.lags[SIGNAL_WATERMARK], GREATER(row->watermark_s * SECOND_MS, NOT_OBSERVED));
    assert_int_equal(partition.lags[SIGNAL_PUBLICATION],
                     GREATER(row->publication_s * SECOND_MS, NOT_OBSERVED));
    assert_int_equal(sample.counts[SIGNAL_LATE_CORRECTIONS], row->late_corrections);
    assert_int_equal(sample.counts[SIGNAL_REJECTED_SCHEMA], row->rejected);
}

int main(void)
{
    return RUN_ROWS(rows, check_row);
}
