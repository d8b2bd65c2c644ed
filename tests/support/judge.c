#include "support/judge.h"

#include "base/file.h"
#include "compare/coverage/hole_reasons.h"
#include "explain/cause.h"
#include "judge/judgement.h"
#include "packet/gaps.h"
#include "report/report.h"
#include "support/outcome.h"
#include "support/sales.h"

static const char CONTRACT[] = "events:\n"
                               "  id: id\n"
                               "  time: at\n"
                               "  fields: {till: string, amount: decimal, kind: string, revision: integer}\n"
                               "  schema: {field: schema, accept: [1]}\n"
                               "  dedup: {keep: {highest: revision}}\n"
                               "  where: {kind: {not: test}}\n"
                               "metrics:\n"
                               "  - name: takings\n"
                               "    window: {size: 10m}\n"
                               "    group_by: [till]\n"
                               "    measures: {n: count, total: {sum: amount}}\n"
                               "    lateness: {allowed: 30s}\n";
static const char PIPELINE[] = "topics: {input: sales}\nresults: {takings: {topic: takings, mode: append}}\n";
static const char SCENARIO[] = "traffic: {events: 100, span: 4 windows}\n";
static const char RESULTS[] = STREAM_RESULTS "takings";
static const char OTHER_SETTINGS[] =
    " tills partitions row_window keyed_by_id file first_offset rows_from capture drill committed ";

enum {
    CASE_PARTITIONS_MAX = 4,
    CASE_SETTINGS_MAX = 12
};

struct case_run {
    const struct judge_case *row;
    struct arena arena;
    const char *given[CASE_SETTINGS_MAX];
    size_t given_count;
    struct packet_writer *writer;
    size_t fault_count;
};

/* What follows the prefix; NULL if the text does not begin with it. */
static const char *after(const char *text, const char *prefix)
{
    return span_starts(span_of(text), prefix) ? text + strlen(prefix) : NULL;
}

static const char *find_given(const struct case_run *run, const char *prefix)
{
    const char *value = NULL;
    for (size_t i = 0; value == NULL && i < run->given_count; i++) {
        value = after(run->given[i], prefix);
    }
    return value;
}

static bool is_given(const struct case_run *run, const char *prefix)
{
    return find_given(run, prefix) != NULL;
}

static int64_t given_number(const struct case_run *run, const char *prefix, int64_t otherwise)
{
    const char *value = find_given(run, prefix);
    return value != NULL ? strtoll(value, NULL, 10) : otherwise;
}

static int64_t take_number(struct span *words)
{
    int64_t number = 0;
    assert_true(span_to_integer(span_split(words, ' '), &number));
    return number;
}

static int64_t time_ms_of(int64_t seconds)
{
    return (SALES_EPOCH_S + seconds) * SECOND_MS;
}

static bool load_setup(struct setup **out, struct case_run *run, struct error *error)
{
    static const char *const paths[][2] = {{"events.", "contract.events."},
                                           {"metric.", "contract.metrics.0."},
                                           {"results.", "pipeline.results.takings."},
                                           {"contract.", "contract."},
                                           {"pipeline.", "pipeline."},
                                           {"scenario.", ""}};
    struct setup_request request = {.overrides.items =
                                        arena_new(&run->arena, CASE_SETTINGS_MAX, sizeof(const char *))};
    request.sources[DOCUMENT_PIPELINE] = (struct document_source){"pipeline.yaml", PIPELINE};
    request.sources[DOCUMENT_CONTRACT] = (struct document_source){"contract.yaml", CONTRACT};
    if (is_given(run, "scenario.")) {
        request.sources[DOCUMENT_SCENARIO] = (struct document_source){"scenario.yaml", SCENARIO};
    }
    for (size_t i = 0; i < run->given_count; i++) {
        for (size_t j = 0; j < COUNT_OF(paths); j++) {
            const char *rest = after(run->given[i], paths[j][0]);
            if (rest != NULL) {
                request.overrides.items[request.overrides.count++] =
                    arena_printf(&run->arena, "%s%s", paths[j][1], rest);
            }
        }
    }
    return setup_load(out, &request, error);
}

/* With a first offset below 0, the records are the lines of a file. */
static void write_stream(struct case_run *run, const char *stream, struct sale_records records,
                         int64_t first_offset)
{
    bool is_input = strcmp(stream, STREAM_INPUT) == 0;
    struct record_sink sink = packet_add_stream(run->writer, stream, is_input ? "sales" : "takings");
    int64_t counts[CASE_PARTITIONS_MAX] = {0};
    struct error error;
    for (size_t i = 0; i < records.count; i++) {
        const struct sale_record *sale = &records.items[i];
        assert_in_range(sale->partition, 0, CASE_PARTITIONS_MAX - 1);
        struct record record = {sale->partition,
                                sale->is_late_on_purpose ? MARK_LATE_ON_PURPOSE : 0,
                                first_offset + counts[sale->partition]++,
                                sale->sent_ms,
                                is_given(run, "drill") ? sale->sent_ms : 0,
                                .key = sale->key,
                                .value = sale->value};
        if (first_offset < 0) {
            record = (struct record){PARTITION_NONE, .offset = (int64_t)i + 1, .timestamp_ms = TIME_NONE,
                                     .value = sale->value};
        }
        assert_ok(sale->is_skipped || sink.take(sink.context, &record, &error), &error);
    }
    for (int64_t i = 0; is_input && first_offset >= 0 && i < CASE_PARTITIONS_MAX; i++) {
        if (counts[i] > 0) {
            packet_set_partition(run->writer, &(struct partition_fact){
                                                  i, first_offset, first_offset + counts[i],
                                                  given_number(run, "committed=", -1), first_offset == 0});
        }
    }
}

static void write_streams(struct case_run *run)
{
    const struct judge_case *row = run->row;
    struct shop shop = {&run->arena,
                        row->events,
                        given_number(run, "tills=", 2),
                        given_number(run, "partitions=", 1),
                        given_number(run, "row_window=", 600),
                        is_given(run, "keyed_by_id")};
    bool is_live = is_given(run, "capture") || is_given(run, "drill");
    write_stream(run, STREAM_INPUT, sales_events(&shop, row->events),
                 is_given(run, "file") ? -1 : given_number(run, "first_offset=", 0));
    write_stream(run, RESULTS, sales_rows(&shop, row->rows),
                 given_number(run, "rows_from=", is_live ? 0 : -1));
    const char *const sides[][2] = {
        {STREAM_LATE, row->late}, {STREAM_DEAD_LETTER, row->dead_letters}, {STREAM_ABORTED, row->aborted}};
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        if (sides[i][1] != NULL) {
            write_stream(run, sides[i][0], sales_events(&shop, sides[i][1]), 0);
        }
    }
    if (row->baseline != NULL) {
        write_stream(run, STREAM_BASELINE "takings", sales_rows(&shop, row->baseline), -1);
    }
}

static void write_gap(struct case_run *run, struct span words)
{
    struct span name = span_split(&words, ' ');
    const char *stream = span_is(name, "rows") ? RESULTS : arena_text(&run->arena, name);
    struct span kind = span_split(&words, ' ');
    int64_t time_ms = time_ms_of(take_number(&words));
    int32_t partition = words.length > 0 ? (int32_t)take_number(&words) : 0;
    gap_record(run->writer, stream,
               (struct gap_fact){span_is(kind, "deleted")     ? GAP_DELETED
                                 : span_is(kind, "compacted") ? GAP_COMPACTED
                                                              : GAP_OPEN_TRANSACTION,
                                 partition, time_ms});
}

static void write_fault(struct case_run *run, struct span words)
{
    struct fault_fact fault = {arena_text(&run->arena, span_split(&words, ' '))};
    fault.hits = take_number(&words);
    fault.began_ms = time_ms_of(take_number(&words));
    fault.ended_ms = time_ms_of(take_number(&words));
    fault.pauses = strcmp(fault.kind, "pause_partition") == 0;
    packet_set_fault(run->writer, run->fault_count++, &fault);
}

/* As packet format 1 has it. */
static void write_pinned_cell(struct case_run *run, struct span words)
{
    struct span start = span_split(&words, ':');
    struct buffer key = {0};
    int64_t start_s = take_number(&start);
    pack_signed(&key, time_ms_of(start_s));
    pack_signed(&key, time_ms_of(start_s + 600));
    pack_span(&key, span_split(&words, ' '));
    struct sale_record cell = {arena_span(&run->arena, buffer_span(&key)), words};
    buffer_free(&key);
    write_stream(run, "pinned:takings", (struct sale_records){&cell, 1}, 0);
}

static void write_facts(struct case_run *run)
{
    if (is_given(run, "capture") || is_given(run, "drill")) {
        packet_set_text(run->writer, META_CLUSTER, "local");
    }
    if (is_given(run, "capture")) {
        packet_set_integer(run->writer, META_READ_AT, time_ms_of(10000000));
    }
    for (size_t i = 0; i < run->given_count; i++) {
        struct span value = span_of(run->given[i]);
        struct span name = span_split(&value, '=');
        if (span_is(name, "complete")) {
            packet_set_integer(run->writer, META_COMPLETE, 1);
        } else if (span_is(name, "since") || span_is(name, "until")) {
            packet_set_integer(run->writer, span_is(name, "since") ? META_SINCE : META_UNTIL,
                               time_ms_of(take_number(&value)));
        } else if (span_is(name, "gap")) {
            write_gap(run, value);
        } else if (span_is(name, "fault")) {
            write_fault(run, value);
        } else if (span_is(name, "backlog")) {
            int64_t records = take_number(&value);
            packet_add_lag(run->writer, &(struct lag_fact){time_ms_of(take_number(&value)),
                                                           "consumer_backlog", 0, records});
        } else if (span_is(name, "pinned")) {
            write_pinned_cell(run, value);
        } else if (span_starts(name, "fact.")) {
            packet_set_text(run->writer, arena_text(&run->arena, span_after(name, strlen("fact."))),
                            value.data);
        } else if (memchr(name.data, '.', name.length) == NULL &&
                   strstr(OTHER_SETTINGS, arena_printf(&run->arena, " %.*s ", SPAN_ARGS(name))) == NULL) {
            FAIL("unknown setting %s", run->given[i]);
        }
    }
}

/* False if the judge refuses the packet. */
static bool report_on(struct buffer *report, struct case_run *run, struct error *error)
{
    struct setup *setup = NULL;
    struct packet *packet = NULL;
    struct judgement *judgement = NULL;
    const char *folder = NULL;
    assert_ok(load_setup(&setup, run, error) && file_make_scratch(&folder, &run->arena, error), error);
    const char *path = file_join(&run->arena, folder, "packet.db");
    const char *kind = is_given(run, "drill") ? "run" : "reconcile";
    assert_ok(packet_writer_new(&run->writer, path, kind, "test", setup, error), error);
    write_streams(run);
    write_facts(run);
    assert_ok(packet_writer_finish(run->writer, error), error);
    packet_writer_free(run->writer);
    assert_ok(packet_open(&packet, path, error), error);
    bool is_judged = judgement_new(&judgement, packet, setup, NULL, error);
    if (is_judged) {
        report_json(report, judgement);
    }
    judgement_free(judgement);
    packet_close(packet);
    setup_free(setup);
    file_remove_tree(folder);
    return is_judged;
}

void judge_case_check(void **state)
{
    struct case_run run = {*state};
    for (struct span rest = span_trim(span_of(run.row->given)); rest.length > 0;) {
        assert_true(run.given_count < CASE_SETTINGS_MAX);
        run.given[run.given_count++] = arena_text(&run.arena, span_trim(span_split(&rest, ';')));
    }
    struct buffer report = {0};
    struct error error;
    struct error difference;
    bool is_judged = report_on(&report, &run, &error);
    bool matches = outcome_matches(is_judged ? buffer_text(&report) : NULL, is_judged ? NULL : error.message,
                                   run.row->expected, &difference);
    buffer_free(&report);
    arena_free(&run.arena);
    assert_ok(matches, &difference);
}

const char *judge_cause_name(size_t index)
{
    return causes[index] != NULL ? causes[index]->name : NULL;
}

const char *judge_hole_name(size_t index)
{
    return index < HOLE_KIND_COUNT ? hole_kinds[index].name : NULL;
}

const char *judge_check_name(size_t index)
{
    return checks[index] != NULL ? checks[index]->name : NULL;
}

void judge_cases_cover(const struct judge_case *cases, size_t count, const char *name, const char *text)
{
    bool seen[2] = {false, false};
    for (size_t i = 0; i < count; i++) {
        const char *rest = after(cases[i].name, name);
        if (rest != NULL && rest[0] == ':') {
            seen[strstr(cases[i].expected, text) != NULL] = true;
        }
    }
    if (!seen[0] || !seen[1]) {
        FAIL("add a row called \"%s: ...\" that %s \"%s\"", name, seen[1] ? "does not expect" : "expects",
             text);
    }
}
