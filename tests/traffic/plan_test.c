#include "support/rows.h"
#include "support/steps.h"

#define EVERY_FAULT                                                                                          \
    "traffic: {events: 3000, disorder: 1s, stragglers: 2}\n"                                                 \
    "faults: [pause_partition: {at: 1m, for: 2m}, duplicate_burst: {at: 2m}, malformed_event: {at: 2m},\n"   \
    "         clock_skew: {at: 1m, for: 3m, share: 50%, by: -1m}]\n"

static bool are_alike(const struct steps *a, const struct steps *b)
{
    bool alike = a->all.count == b->all.count;
    for (size_t i = 0; alike && i < a->all.count; i++) {
        const struct record *left = &a->all.items[i].record;
        const struct record *right = &b->all.items[i].record;
        alike = left->partition == right->partition && left->marks == right->marks &&
                span_equal(left->key, right->key) && span_equal(left->value, right->value);
    }
    return alike;
}

static void the_seed_fixes_the_bytes(void **state)
{
    (void)state;
    struct steps first = steps_of(EVERY_FAULT "seed: 7", NULL, NULL);
    struct steps again = steps_of(EVERY_FAULT "seed: 7", NULL, NULL);
    struct steps other = steps_of(EVERY_FAULT "seed: 8", NULL, NULL);
    assert_true(first.sends.count > 3000);
    assert_true(are_alike(&first, &again));
    assert_false(are_alike(&first, &other));
    steps_free(&first);
    steps_free(&again);
    steps_free(&other);
}

static void stragglers_fall_on_both_sides_of_the_lateness(void **state)
{
    (void)state;
    /* The window ends 120 s in, and closes at 130 s. */
    const int64_t times_ms[] = {129000, 129000, 119999, 119999, 119999,
                                131000, 131000, 119999, 119999, 119999};
    struct steps steps =
        steps_of("traffic: {events: 0, span: 3m, partitions: 2, stragglers: 1, closing: false}", NULL, NULL);
    assert_string_equal(steps_outline(&steps), "+ + sync + + + sync + + sync +! +! +!");
    for (size_t i = 0; i < COUNT_OF(times_ms); i++) {
        assert_int_equal(steps_integer(&steps, &steps.sends.items[i], "t") - STEPS_START_MS, times_ms[i]);
    }
    assert_span_is(steps.sends.items[2].record.key, steps.sends.items[0].record.key.data);
    steps_free(&steps);
}

static void no_straggler_is_inside_a_lateness_of_zero(void **state)
{
    (void)state;
    struct steps steps =
        steps_of("traffic: {events: 0, partitions: 1, stragglers: 1, closing: false}", NULL,
                 "events: {id: id, time: t}\nmetrics: [{name: m, window: 1m, measures: {n: count}}]");
    assert_string_equal(steps_outline(&steps), "+ sync +! +! +!");
    steps_free(&steps);
}

static void stragglers_keep_away_from_a_pause(void **state)
{
    (void)state;
    struct steps steps = steps_of("traffic: {events: 0, span: 3m, stragglers: 1, closing: false}\nfaults: "
                                  "[pause_partition: {at: 100s, for: 1m, hold: 0}]",
                                  NULL, NULL);
    assert_int_equal(steps_integer(&steps, &steps.sends.items[0], "t") - STEPS_START_MS, 69000);
    assert_int_equal(plan_fault(steps.plan, 0).hits, 0);
    steps_free(&steps);
}

static void closing_events_lie_beyond_every_window(void **state)
{
    (void)state;
    struct steps steps = steps_of("traffic: {partitions: 2, script: [{value: {id: a, t: 61000, n: 1}}]}",
                                  "{engine: flink, command: job}", NULL);
    assert_string_equal(steps_outline(&steps), "a sync + + sync wait + + sync wait + +");
    for (size_t i = 0; i < 6; i++) {
        const struct step *send = &steps.sends.items[i + 1];
        /* The window's end, twice the lateness, and a window more each round. */
        assert_int_equal(steps_integer(&steps, send, "t"), 120000 + 20000 + 60000 * (1 + i / 2));
        assert_int_equal(send->record.partition, i % 2);
        assert_int_equal(send->record.marks, MARK_CLOSING);
    }
    steps_free(&steps);
}

static void every_key_is_closed_where_time_is_kept_by_key(void **state)
{
    (void)state;
    struct steps steps =
        steps_of("traffic: {from: tests/traffic/events.jsonl}", "{engine: quix, command: job}", NULL);
    assert_string_equal(steps_outline(&steps), "a b ? c sync + + sync + + sync + +");
    for (size_t i = 0; i < 2; i++) {
        assert_span_is(steps.sends.items[4 + i].record.key, i == 0 ? "x" : "y");
        assert_string_equal(steps_field(&steps, &steps.sends.items[4 + i], "k"), i == 0 ? "x" : "y");
        assert_int_equal(steps.sends.items[4 + i].record.partition, i == 0 ? 2 : 0);
    }
    assert_int_equal(steps.sends.items[3].record.partition, 2);
    steps_free(&steps);
}

static void a_job_that_re_keys_is_closed_by_group(void **state)
{
    (void)state;
    static const char *const pipelines[] = {"{engine: quix, command: job}", "{engine: ksqldb, command: job}",
                                            "{engine: kafka-streams, command: job, watermark: {scope: max}}"};
    for (size_t i = 0; i < COUNT_OF(pipelines); i++) {
        struct steps steps = steps_of(
            "traffic: {script: [{value: {id: a, t: 9, k: x, g: p}}, {value: {id: b, t: 9, k: x, g: q}},\n"
            "                   {value: {id: c, t: 9, k: x, g: p}}]}",
            pipelines[i],
            "events: {id: id, time: {field: t, format: epoch_ms}, key: k}\n"
            "metrics: [{name: m, window: 1m, group_by: g, measures: {n: count}}]");
        assert_int_equal(steps.sends.count, 3 + 2 * 3);
        for (size_t j = 3; j < steps.sends.count; j++) {
            assert_string_equal(steps_field(&steps, &steps.sends.items[j], "g"), j % 2 == 1 ? "p" : "q");
            assert_span_is(steps.sends.items[j].record.key, "x");
        }
        steps_free(&steps);
    }
}

static void a_script_places_crashes_and_faults(void **state)
{
    (void)state;
    struct steps steps = steps_of(
        "faults: [{freeze_pipeline: {hold: 1s}}, {pause_partition: {hold: 0s, partition: 2}}]\n"
        "traffic:\n  closing: false\n  script: [{value: {id: a, t: 9, k: x}}, {crash: stop}, {begin: 1},\n"
        "    {value: {id: b, t: 5, n: 1}}, {end: 1}, {begin: 2}, {value: {id: c, t: 5, k: x}},\n"
        "    {value: {id: d, t: 5, k: y}}, {end: 2}, {crash: kill}]",
        NULL, NULL);
    assert_string_equal(steps_outline(&steps), "a stop restart fault_begin inject b wait heal fault_end "
                                               "sync fault_begin d sync fault_end c sync kill restart");
    assert_int_equal(plan_fault(steps.plan, 0).hits, 1);
    steps_free(&steps);
}

static void a_script_is_sent_as_written(void **state)
{
    (void)state;
    struct steps steps = steps_of(
        "traffic:\n  closing: false\n  script:\n"
        "  - {partition: 6, value: {id: a, t: 5, k: x, n: 1.50}, headers: {trace: abc}, timestamp: 77}\n"
        "  - {wait: 2s}\n"
        "  - {key: null, value: {id: b, t: 9, k: x}, late: true}\n"
        "  - {sync: true}\n"
        "  - {key: gone, value: null}\n"
        "  - {key_base64: /w==, value: '{broken'}\n",
        NULL, NULL);
    const struct step *sends = steps.sends.items;
    assert_string_equal(steps_outline(&steps), "a wait b! sync ? ?");
    assert_int_equal(plan_partition_count(steps.plan, 0), 7);
    assert_int_equal(steps.all.items[1].argument, 2000);
    assert_span_is(sends[0].record.value, "{\"id\":\"a\",\"t\":5,\"k\":\"x\",\"n\":1.50}");
    assert_span_is(sends[0].record.key, "x");
    assert_span_is(record_header(&sends[0].record, span_of("trace")), "abc");
    assert_int_equal(sends[0].record.timestamp_ms, 77);
    assert_span_is(sends[1].record.key, NULL);
    assert_true(sends[1].record.timestamp_ms == TIME_NONE);
    assert_span_is(sends[2].record.value, NULL);
    assert_span_is(sends[3].record.key, "\xff");
    assert_span_is(sends[3].record.value, "{broken");
    steps_free(&steps);
}

static void faults_count_from_a_stated_start(void **state)
{
    (void)state;
    struct steps steps =
        steps_of("traffic: {from: tests/traffic/events.jsonl, start: '1970-01-01T00:00:00Z', closing: "
                 "false}\nfaults: [duplicate_burst: {at: 2s}]",
                 NULL, NULL);
    assert_string_equal(steps_outline(&steps), "a fault_begin a! fault_end b ? c");
    steps_free(&steps);
}

int main(void)
{
    return RUN_TESTS(cmocka_unit_test(the_seed_fixes_the_bytes),
                     cmocka_unit_test(stragglers_fall_on_both_sides_of_the_lateness),
                     cmocka_unit_test(no_straggler_is_inside_a_lateness_of_zero),
                     cmocka_unit_test(stragglers_keep_away_from_a_pause),
                     cmocka_unit_test(closing_events_lie_beyond_every_window),
                     cmocka_unit_test(every_key_is_closed_where_time_is_kept_by_key),
                     cmocka_unit_test(a_job_that_re_keys_is_closed_by_group),
                     cmocka_unit_test(a_script_is_sent_as_written),
                     cmocka_unit_test(a_script_places_crashes_and_faults),
                     cmocka_unit_test(faults_count_from_a_stated_start));
}
