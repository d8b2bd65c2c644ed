#include "dumps/partition_merge.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/random.h"
#include "support/rows.h"

/* Two partitions are open. "0a5" adds the record "a" to partition 0, stamped at second 5, or two days later
 * for "!". "0.." closes the partition. After each word, what the merge gives is followed by a comma. */
static const struct row {
    const char *name;
    const char *history;
    const char *expected;
} topics[] = {
    {"nothing passes a partition that has shown nothing", "0a1 0b2 0c3 0.. 1..", ",,,,abc,"},
    {"records go as soon as their place is certain", "0a1 0c3 0e5 1b2 1d4 1f6 0.. 1..", ",,,,ab,c,d,ef,"},
    {"of two at one time, the lower partition's is first", "1b1 1.. 0a1 0..", ",,,ab,"},
    {"a partition keeps its order against the clock", "0b3 0c1 1a2 0.. 1..", ",,,,abc,"},
    {"a lone record from the future holds nothing back", "1d4 1.. 0a1 0b! 0c2 0..", ",,,a,b,cd,"},
};

static bool write_value(void *context, const struct record *record, struct error *error)
{
    (void)error;
    buffer_add(context, record->value);
    return true;
}

static void check_topic(void **state)
{
    const struct row *row = *state;
    struct partition_merge *merge = partition_merge_new((struct resources){0});
    struct buffer given = {0};
    struct error error;
    partition_merge_open(merge, 0);
    partition_merge_open(merge, 1);
    for (size_t at = 0; at < strlen(row->history); at += 4) {
        const char *word = row->history + at;
        struct record record = {word[0] - '0', .offset = (int64_t)at, .value = {word + 1, 1},
                                .timestamp_ms = word[2] == '!' ? 2 * DAY_MS : (word[2] - '0') * SECOND_MS};
        if (word[1] == '.') {
            partition_merge_close(merge, record.partition);
        } else {
            assert_ok(partition_merge_add(merge, &record, &error), &error);
        }
        assert_ok(partition_merge_give(merge, (struct record_sink){write_value, &given}, &error), &error);
        buffer_add_char(&given, ',');
    }
    assert_string_equal(buffer_text(&given), row->expected);
    buffer_free(&given);
    partition_merge_free(merge);
}

static const struct size_row {
    const char *name;
    int32_t partitions;
    int64_t memory_bytes;
    bool is_topic;
} sizes[] = {
    {"a dump of many partitions", 300, 0, false},
    {"a dump that spills", 300, RESOURCES_MEMORY_LEAST, false},
    {"a topic of many partitions", 300, 0, true},
    {"a topic that spills", 3, RESOURCES_MEMORY_LEAST, true},
};

enum {
    RECORDS = 30000,
    VALUE_BYTES = 200
};

/* Record N is on partition N % count, and all of a round have one timestamp. So the order is that of N. */
static bool expect_next(void *context, const struct record *record, struct error *error)
{
    (void)error;
    int64_t *next = context;
    char expected[VALUE_BYTES + 1];
    (void)snprintf(expected, sizeof expected, "%0*" PRId64, VALUE_BYTES, (*next)++);
    assert_span_is(record->value, expected);
    return true;
}

static void check_size(void **state)
{
    const struct size_row *row = *state;
    struct partition_merge *merge =
        partition_merge_new((struct resources){.memory_bytes = row->memory_bytes});
    struct random random = random_seeded(2, 0);
    int64_t *offsets = memory_new((size_t)row->partitions, sizeof *offsets);
    int64_t end = RECORDS / row->partitions;
    int64_t next = 0;
    int64_t repeated = 0;
    struct record_sink sink = {expect_next, &next};
    struct buffer value = {0};
    struct error error;
    for (int32_t i = 0; row->is_topic && i < row->partitions; i++) {
        partition_merge_open(merge, i);
    }
    for (int64_t added = 0; added < RECORDS;) {
        int32_t partition = (int32_t)random_below(&random, (uint64_t)row->partitions);
        for (int64_t run = (int64_t)random_below(&random, (uint64_t)end / 4);
             run > 0 && offsets[partition] < end; run--) {
            int64_t offset = offsets[partition]++;
            value.length = 0;
            buffer_printf(&value, "%0*" PRId64, VALUE_BYTES, offset * row->partitions + partition);
            struct record record = {partition, 0, offset, offset, .value = buffer_span(&value)};
            assert_ok(partition_merge_add(merge, &record, &error), &error);
            added++;
        }
        if (row->is_topic && offsets[partition] == end) {
            partition_merge_close(merge, partition);
        }
        assert_ok(!row->is_topic || partition_merge_give(merge, sink, &error), &error);
    }
    assert_ok(row->is_topic || partition_merge_drain(merge, sink, &repeated, &error), &error);
    assert_int_equal(next, RECORDS);
    buffer_free(&value);
    free(offsets);
    partition_merge_free(merge);
}

int main(void)
{
    int failed = RUN_ROWS(topics, check_topic);
    return failed + RUN_ROWS(sizes, check_size);
}
