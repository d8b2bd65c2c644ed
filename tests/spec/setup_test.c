#include "base/file.h"
#include "support/instant.h"
#include "support/rows.h"
#include "support/setup.h"

#define EVENTS(more) "events:\n  time: at\n" more
#define METRIC(more) "metrics:\n  - name: m\n    window: 1h\n    measures: {n: count}\n" more
#define WITH_EVENTS(more) EVENTS(more) METRIC("")
#define WITH_METRIC(more) EVENTS("") METRIC(more)
#define WITH_WINDOW(window) EVENTS("") "metrics:\n  - {name: m, measures: {n: count}, window: " window "}"
#define WITH_MEASURE(measure)                                                                                \
    EVENTS("  fields: {s: string}\n") "metrics:\n  - {name: m, window: 1h, measures: {n: " measure "}}"
#define PLAIN WITH_METRIC("    lateness: {allowed: 10m}\n")

static const struct mistake_row {
    const char *name, *problem, *contract, *pipeline, *scenario;
} mistakes[] = {
    {"a misspelt key", "contract.yaml:7:5: unknown key 'groupby'; did you mean 'group_by'?",
     WITH_METRIC("    groupby: [a]")},
    {"a misspelt choice", "contract.yaml:7:24: unknown policy 'restat'; did you mean 'restate'?",
     WITH_METRIC("    lateness: {policy: restat}")},
    {"a misspelt type", "did you mean 'decimal'?", WITH_EVENTS("  fields: {a: decimel}\n")},
    {"no time", "contract.yaml:1:9: the key 'time' is missing", "events: {id: a}\n" METRIC("")},
    {"no metrics", "at least one metric", EVENTS("") "metrics: []"},
    {"two metrics of one name", "contract.yaml:7:5: there are two metrics named m",
     WITH_METRIC("  - {name: m, window: 1d, measures: {n: count}}")},
    {"a list for a value", "contract.yaml:3:7: id must be a single value, not a list",
     WITH_EVENTS("  id: [a, b]\n")},
    {"an unknown @ field", "unknown field '@offset'", WITH_EVENTS("  id: '@offset'\n")},
    {"dedup with nothing to go by", "dedup needs `by`", WITH_EVENTS("  dedup: {keep: last}\n")},
    {"a text for a revision", "r must be declared as an integer",
     WITH_EVENTS("  fields: {r: string}\n  dedup: {by: a, keep: {highest: r}}\n")},
    {"a filter that no value could pass", "'ten' is no integer",
     WITH_EVENTS("  fields: {a: integer}\n  where: {a: ten}\n")},
    {"typographic quotes", "in straight quotes", WITH_EVENTS("  where: {a: “sale”}\n")},
    {"a missing lookup file", "contract.yaml:3:11: cannot open absent.csv",
     WITH_EVENTS("  lookup: {file: absent.csv, on: a, fields: b}\n")},
    {"a window with no unit", "window must be a duration", WITH_WINDOW("60")},
    {"a window of no length", "more than zero", WITH_WINDOW("{size: 0s}")},
    {"gaps between windows", "every is longer than size", WITH_WINDOW("{size: 1m, every: 1h}")},
    {"too many hops", "limit of 1440 windows", WITH_WINDOW("{size: 1d, every: 1s}")},
    {"an unknown zone", "unknown time zone 'Berlin'", WITH_WINDOW("{size: 1d, zone: Berlin}")},
    {"sessions", "define the metric with `sql`", WITH_WINDOW("{gap: 5m}")},
    {"a window beside a query", "`window` is for a built-in metric", WITH_METRIC("    sql: select 1")},
    {"a key with no query", "`key` is for a metric with sql", WITH_METRIC("    key: [shop]")},
    {"a sum of text", "s is a string, and this measure needs a number", WITH_MEASURE("{sum: s}")},
    {"two kinds in one measure", "exactly one of", WITH_MEASURE("{sum: a, max: a}")},
    {"a negative tolerance", "not negative", WITH_MEASURE("{sum: a, tolerance: -1}")},
    {"an assert on no measure", "unknown measure 'nn'; did you mean 'n'?",
     WITH_METRIC("    asserts: [nn >= 0]")},
    {"a horizon under drop", "a horizon needs policy: restate", WITH_METRIC("    lateness: {horizon: 1h}")},
    {"a share with no sign", "max_dropped is a whole count", WITH_METRIC("    lateness: {max_dropped: 0.1}")},
    {"a misspelt engine", "pipeline.yaml:1:9: unknown engine 'flinksql'; did you mean 'flink-sql'?", PLAIN,
     "engine: flinksql"},
    {"results of no metric", "pipeline.yaml:1:11: unknown metric 'x'", PLAIN, "results: {x: {}}"},
    {"a column of no measure", "unknown name 'total'", PLAIN, "results: {m: {measures: {total: t}}}"},
    {"both bounds", "not both", PLAIN, "results: {m: {window_start: a, window_end: b}}"},
    {"two input topics", "name one topic for each of the contract's inputs (events)", PLAIN,
     "topics: {input: [a, b]}"},
    {"a defect in the user's pipeline", "only in the built-in pipeline", PLAIN,
     "{command: job, defect: no_dedup}"},
    {"no contract", "the key 'contract' is missing", NULL, "engine: spark"},
    {"a missing contract file", "pipeline.yaml:1:11: there is no file absent.yaml", NULL,
     "contract: absent.yaml"},
    {"a contract for a pipeline", "this is a contract file, and a pipeline file is needed", NULL, PLAIN},
    {"no partitions", "scenario.yaml:1:23: partitions must be a whole number from 1 to 1024", PLAIN, "{}",
     "traffic: {partitions: 0}"},
    {"a speed with no x", "speed must be max", PLAIN, "{}", "traffic: {speed: 60}"},
    {"a name that is a path", "scenario must be a name", PLAIN, "{}", "scenario: ../up"},
    {"a list for a file", "expected a YAML mapping", "[a, b]"},
};

static void check_mistake(void **state)
{
    const struct mistake_row *row = *state;
    struct setup *setup = NULL;
    struct error error;
    assert_false(setup_try_texts(&setup, row->scenario, row->pipeline, row->contract, &error));
    assert_int_equal(error.kind, ERROR_INPUT);
    assert_contains(error.message, row->problem);
}

static void a_contract_is_read_as_written(void **state)
{
    (void)state;
    struct setup *setup = setup_from_texts(NULL, NULL,
                                           "events:\n"
                                           "  id: id\n"
                                           "  time: {field: at, format: epoch_s}\n"
                                           "  dedup: {keep: {highest: revision}, within: 2h}\n"
                                           "metrics:\n"
                                           "  - name: m\n"
                                           "    window: {size: 1d, every: 6h, zone: Asia/Tokyo}\n"
                                           "    measures: {n: count, total: {sum: a * b, tolerance: 0.5%}}\n"
                                           "    lateness: {allowed: 5m, policy: side_output}\n"
                                           "    asserts: [total >= n]\n");
    const struct contract *contract = setup->contract;
    assert_int_equal(contract->inputs->fields[contract->inputs->time].format.style, TIME_EPOCH_S);
    assert_int_equal(contract->inputs->dedup.by.items[0], contract->inputs->id);
    assert_string_equal(contract->inputs->fields[contract->inputs->dedup.rank].path, "revision");
    assert_int_equal(contract->inputs->dedup.within_ms, 7200000);
    const struct metric *metric = &contract->metrics[0];
    assert_int_equal(metric->grid.every_ms, 21600000);
    assert_string_equal(zone_name(metric->grid.zone), "Asia/Tokyo");
    assert_int_equal(metric->lateness.policy, LATENESS_SIDE_OUTPUT);
    assert_int_equal(metric->measures[1].kind, MEASURE_SUM);
    assert_true(metric->measures[1].tolerance.relative);
    assert_int_equal(decimal_compare(metric->measures[1].tolerance.value, (struct decimal){5, 3}), 0);
    assert_true(metric->asserts[0].when_greater && metric->asserts[0].when_equal &&
                !metric->asserts[0].when_less);
    setup_free(setup);
}

static void keys_override_an_engines_preset(void **state)
{
    (void)state;
    struct setup *setup =
        setup_from_texts(NULL, "{results: {m: {mode: append}}, engine: kafka-streams}", PLAIN);
    assert_int_equal(setup->pipeline->scope, SCOPE_PARTITION);
    assert_int_equal(setup->pipeline->results[0].key_format, KEY_WINDOWED);
    assert_int_equal(setup->pipeline->results[0].mode, MODE_APPEND);
    assert_true(pipeline_is_attached(setup->pipeline));
    setup_free(setup);
}

static void a_scenario_scales_to_its_contract(void **state)
{
    (void)state;
    struct setup *setup = setup_from_texts(
        "traffic: {events: 1_000, span: 3 windows, disorder: 0.5 lateness, start: 2026-05-01}",
        "command: job", PLAIN);
    const struct traffic *traffic = &setup->scenario->traffic;
    assert_int_equal(traffic->events, 1000);
    assert_int_equal(traffic->span_ms, 10800000);
    assert_int_equal(traffic->disorder_ms, 300000);
    assert_int_equal(traffic->start_ms, instant_ms("2026-05-01 00:00"));
    assert_true(traffic->closing);
    setup_free(setup);
}

static void overrides_reach_each_file_and_the_resolved_texts(void **state)
{
    (void)state;
    const char *overrides[] = {"seed=9", "pipeline.command=job", "contract.metrics.m.window=1m"};
    struct setup_request request = {{{"s.yaml", "seed: 1"}, {"p.yaml", "{}"}, {"c.yaml", PLAIN}},
                                    {overrides, COUNT_OF(overrides)}};
    struct setup *first = NULL;
    struct error error;
    assert_ok(setup_load(&first, &request, &error), &error);
    struct setup *again = setup_from_texts(first->texts[0], first->texts[1], first->texts[2]);
    assert_int_equal(again->scenario->seed, 9);
    assert_string_equal(first->pipeline->command, "job");
    assert_true(commands_is_reference(span_of(again->pipeline->command)));
    assert_int_equal(again->contract->metrics[0].grid.size_ms, 60000);
    setup_free(first);
    setup_free(again);

    overrides[0] = "traffic.event=5";
    assert_false(setup_load(&first, &request, &error));
    assert_contains(error.message, "--set traffic.event=5: unknown key 'event'; did you mean 'events'?");
}

static void paths_are_relative_to_the_file_and_closed_to_packets(void **state)
{
    (void)state;
    struct arena arena = {0};
    struct error error;
    const char *folder = NULL;
    const char *contract = WITH_EVENTS("  lookup: {file: shops.csv, on: shop, fields: city}\n");
    assert_ok(file_make_scratch(&folder, &arena, &error) &&
                  file_write(file_join(&arena, folder, "c.yaml"), span_of(contract), &error) &&
                  file_write(file_join(&arena, folder, "shops.csv"), span_of("shop,city\n"), &error),
              &error);
    struct setup_request request = {
        .sources[DOCUMENT_PIPELINE] = {file_join(&arena, folder, "p.yaml"), "contract: c.yaml"}};
    struct setup *setup = NULL;
    assert_ok(setup_load(&setup, &request, &error), &error);
    assert_span_is(setup->contract->inputs->lookups[0].content, "shop,city\n");

    struct setup *copy = NULL;
    request.untrusted = true;
    assert_false(setup_load(&copy, &request, &error));
    request.sources[DOCUMENT_CONTRACT] =
        (struct document_source){file_join(&arena, folder, "c.yaml"), contract};
    assert_false(setup_load(&copy, &request, &error));
    assert_contains(error.message, "the packet does not hold");

    file_remove_tree(folder);
    request.attachments = &setup->attachments;
    assert_ok(setup_load(&copy, &request, &error), &error);
    assert_span_is(copy->contract->inputs->lookups[0].content, "shop,city\n");
    setup_free(setup);
    setup_free(copy);
    arena_free(&arena);
}

int main(void)
{
    return RUN_ROWS(mistakes, check_mistake) +
           RUN_TESTS(cmocka_unit_test(a_contract_is_read_as_written),
                     cmocka_unit_test(keys_override_an_engines_preset),
                     cmocka_unit_test(a_scenario_scales_to_its_contract),
                     cmocka_unit_test(overrides_reach_each_file_and_the_resolved_texts),
                     cmocka_unit_test(paths_are_relative_to_the_file_and_closed_to_packets));
}
