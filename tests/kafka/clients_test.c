/* The producer, the consumer and the admin together, on the embedded cluster. */
#include "base/clock.h"
#include "kafka/cluster.h"
#include "kafka/consumer.h"
#include "kafka/producer.h"
#include "support/rows.h"

enum {
    PATIENCE_MS = 60000
};

static const char TOPIC[] = "events";

struct bench {
    struct cluster *cluster;
    struct admin *admin;
    struct producer *producer;
    struct consumer *consumer;
    LIST(struct record) records;
    int64_t end;
    int gaps;
    struct arena arena;
    struct error error;
};

static int set_up(void **state)
{
    struct bench *bench = memory_new(1, sizeof *bench);
    struct error *error = &bench->error;
    bool made = false;
    *state = bench;
    assert_ok(cluster_new(&bench->cluster, CLUSTER_EMBEDDED, 1, &(struct settings){0}, error), error);
    assert_ok(admin_new(&bench->admin, cluster_settings(bench->cluster), "group", error), error);
    assert_ok(
        cluster_create_topic(bench->cluster, bench->admin, &(struct topic_request){TOPIC, 2}, &made, error),
        error);
    assert_ok(producer_new(&bench->producer, cluster_settings(bench->cluster), &(struct producer_options){0},
                           error),
              error);
    return 0;
}

static int tear_down(void **state)
{
    struct bench *bench = *state;
    consumer_free(bench->consumer);
    producer_free(bench->producer);
    admin_free(bench->admin);
    cluster_free(bench->cluster);
    free(bench->records.items);
    arena_free(&bench->arena);
    free(bench);
    return 0;
}

static bool keep(void *context, const char *topic, const struct record *record, struct error *error)
{
    (void)topic;
    (void)error;
    struct bench *bench = context;
    struct record copy = *record;
    copy.key = arena_span(&bench->arena, record->key);
    copy.value = arena_span(&bench->arena, record->value);
    copy.headers = arena_span(&bench->arena, record->headers);
    LIST_PUSH(bench->records, copy);
    return true;
}

static void note_end(void *context, const struct position *end)
{
    ((struct bench *)context)->end = end->offset;
}

static void note_gap(void *context, const struct position *gap)
{
    (void)gap;
    ((struct bench *)context)->gaps++;
}

static void send(struct bench *bench, struct record record, int copies)
{
    for (int i = 0; i < copies; i++) {
        assert_ok(producer_send(bench->producer, TOPIC, &record, &bench->error), &bench->error);
    }
    assert_true(producer_wait(bench->producer, PATIENCE_MS));
}

static bool read_to_end(struct bench *bench, int64_t start, bool passes_gaps)
{
    const struct consumer_options options = {.group = "group",
                                             .context = bench,
                                             .on_record = keep,
                                             .on_end = note_end,
                                             .on_gap = passes_gaps ? note_gap : NULL};
    consumer_free(bench->consumer);
    bench->records.count = 0;
    bench->end = -1;
    assert_ok(consumer_new(&bench->consumer, cluster_settings(bench->cluster), &options, &bench->error),
              &bench->error);
    bool ok = consumer_assign(bench->consumer, &(struct position){TOPIC, 0, start}, 1, &bench->error);
    for (int64_t deadline_ms = clock_steady_ms() + PATIENCE_MS; ok && bench->end < 0;) {
        assert_true(clock_steady_ms() < deadline_ms);
        ok = consumer_poll(bench->consumer, 100, 1000, NULL, &bench->error);
    }
    return ok;
}

static void null_and_empty_come_back_as_they_went(void **state)
{
    struct bench *bench = *state;
    struct buffer headers = {0};
    record_add_header(&headers, span_of("trace"), span_of("t-1"));
    record_add_header(&headers, span_of("void"), (struct span){0});
    send(bench,
         (struct record){.timestamp_ms = 1234567, .key = span_of(""), .headers = buffer_span(&headers)}, 1);
    send(bench, (struct record){.timestamp_ms = TIME_NONE, .value = span_of("")}, 1);
    assert_ok(read_to_end(bench, OFFSET_BEGINNING, false), &bench->error);
    assert_int_equal(bench->records.count, 2);
    const struct record *records = bench->records.items;
    assert_span_is(records[0].key, "");
    assert_span_is(records[0].value, NULL);
    assert_int_equal(records[0].timestamp_ms, 1234567);
    assert_true(span_equal(records[0].headers, buffer_span(&headers)));
    assert_span_is(records[1].key, NULL);
    assert_span_is(records[1].value, "");
    buffer_free(&headers);
}

static void reading_resumes_from_a_commit(void **state)
{
    struct bench *bench = *state;
    struct position positions[] = {{TOPIC, 0}, {TOPIC, 1}};
    send(bench, (struct record){.value = span_of("x")}, 5);
    assert_ok(read_to_end(bench, OFFSET_COMMITTED, false), &bench->error);
    assert_int_equal(bench->records.count, 5);
    assert_ok(consumer_commit(bench->consumer, &(struct position){TOPIC, 0, 3}, 1, &bench->error),
              &bench->error);
    assert_ok(read_to_end(bench, OFFSET_COMMITTED, false), &bench->error);
    assert_int_equal(bench->records.count, 2);
    assert_ok(admin_offsets(bench->admin, OFFSETS_COMMITTED, positions, 2, &bench->error), &bench->error);
    assert_true(positions[0].offset == 3 && positions[1].offset == OFFSET_NONE);
    assert_ok(admin_offsets(bench->admin, OFFSETS_END, positions, 2, &bench->error), &bench->error);
    assert_true(positions[0].offset == 5 && positions[1].offset == 0);
}

static void a_refused_record_is_a_failed_send(void **state)
{
    struct bench *bench = *state;
    enum {
        SIZE = 2 << 20
    };
    send(bench, (struct record){.value = {arena_new(&bench->arena, SIZE, 1), SIZE}}, 1);
    send(bench, (struct record){.value = span_of("x")}, 1);
    assert_int_equal(producer_count(bench->producer, SEND_FAILED), 1);
    assert_int_equal(producer_count(bench->producer, SEND_ACKNOWLEDGED), 1);
    assert_false(producer_flush(bench->producer, PATIENCE_MS, &bench->error));
    assert_contains(bench->error.message, "too large");
}

static void deleted_records_are_never_skipped_in_silence(void **state)
{
    struct bench *bench = *state;
    enum {
        SIZE = 100000,
        COPIES = 2 * EMBEDDED_PARTITION_BYTES / SIZE
    };
    send(bench, (struct record){.value = {arena_new(&bench->arena, SIZE, 1), SIZE}}, COPIES);
    assert_false(read_to_end(bench, 0, false));
    assert_contains(bench->error.message, "deleted before they could be read");
    assert_ok(read_to_end(bench, 0, true), &bench->error);
    assert_int_equal(bench->gaps, 1);
    assert_int_equal(bench->end, COPIES);
    assert_in_range(bench->records.count, 1, COPIES / 2);
}

#define ON_BENCH(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    return RUN_TESTS(ON_BENCH(null_and_empty_come_back_as_they_went), ON_BENCH(reading_resumes_from_a_commit),
                     ON_BENCH(a_refused_record_is_a_failed_send),
                     ON_BENCH(deleted_records_are_never_skipped_in_silence));
}
