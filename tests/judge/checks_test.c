/* Each check, with a packet that it passes and one that it does not. */
#include <stdio.h>

#include "support/judge.h"

#define STEADY "s0-119"
#define WITH_COPY "s0-4 s4-119"
#define TWO_MALFORMED STEADY " ~s3-9/6,revision=x", STEADY " -s3 -s9", "events.on_malformed=dead_letter"
#define BAD_RECORDS                                                                                          \
    "; /bad_records/0/place: 0:3; /bad_records/0/event_id: s3; /bad_records/1/place: 0:9; "                  \
    "/bad_records/1/event_id: s9; /bad_records/2: absent"
#define REFUND STEADY " ~s0,amount=-100000", "*"
/* The first window has a second version of till a's row, with a late event. */
#define RESTATED                                                                                             \
    "s0-34 x,at=590,amount=811.17 s35-119", "s0-28/2 x @*,v=2 | s0-119 @*,v=1",                              \
        "metric.lateness.policy=restate; "
#define DRILLED "s0-119,delay=0"
#define DRILL "drill; complete; "
#define ZERO_AT_700 "@600:a,n=0,total=0,sent=700 | *"
/* The second window's events are under load. */
#define SPIKE DRILL "fault=traffic_spike 30 600 1199"
#define ALERT                                                                                                \
    DRILL "contract.alerts=[{name: behind, when: {consumer_backlog: {above: 5}}}]; scenario.alerts.behind="

static const struct judge_case cases[] = {
    {"parity: right rows", STEADY, "*", "", "pass; parity: pass; cells: 8 right; found: none"},
    {"parity: a wrong row", STEADY, "* -s44", "", "fail; parity: fail"},
    {"parity: a row that cannot be read", STEADY, "* | s0 @*,total=NaN", "",
     "fail; parity: fail; found: unreadable_row none; /findings/0/detail has line:9"},
    {"parity: a row that stays provisional is a warning", STEADY, "* @*,state=final @0:a,state=provisional",
     "results.status=state", "pass; found: window_missing none warn"},

    {"baseline: the stream is wrong", WITH_COPY, "*", "",
     "fail; parity: fail; baseline: pass; found: duplicate_counted exact s4; /findings/0/check: parity",
     .baseline = STEADY},
    {"baseline: it is wrong itself", WITH_COPY, STEADY, "",
     "fail; parity: pass; baseline: fail; found: duplicate_counted exact s4; /findings/0/check: baseline",
     .baseline = "*"},
    {"baseline: it may cover one window", STEADY, "*", "",
     "pass; /notes/0 has baseline:takings; /notes/0 has : 6; /notes/1: absent", .baseline = "s0-29"},
    {"baseline: unless more were asked for", STEADY, "*", "until=1200", "fail; baseline: fail",
     .baseline = "s0-29"},

    {"asserts: one row breaks a rule", REFUND, "metric.asserts=[total >= 0]",
     "fail; parity: pass; asserts: fail; found: assert_failed none; /findings/0/check: asserts"},
    {"asserts: none does", REFUND, "metric.asserts=[total > -10000 * n]",
     "pass; parity: pass; asserts: pass; found: none"},
    {"asserts: all do", REFUND, "metric.asserts=[n != 15]",
     "fail; parity: pass; asserts: fail; found: assert_failed none x8"},

    {"versions: the highest stands wherever it comes, and a mix warns", RESTATED "results.version=v",
     "pass; found: mixed_versions none warn"},
    {"versions: a mix in a range that was rebuilt",
     RESTATED "results.version={field: v, per: cell}; "
              "results.rebuilt=[{since: 2026-05-04T00:00:00Z, until: 2026-05-04T00:20:00Z}]",
     "fail; parity: pass; versions: fail"},

    {"dead_letter: unchanged", TWO_MALFORMED, "pass; dead_letter: pass; found: none" BAD_RECORDS,
     .dead_letters = "s3-9/6,revision=x"},
    {"dead_letter: in an envelope", TWO_MALFORMED, "pass; dead_letter: pass; found: none" BAD_RECORDS,
     .dead_letters = "s3-9/6,revision=x,wrap=raw"},
    {"dead_letter: by place", TWO_MALFORMED, "pass; dead_letter: pass; found: none" BAD_RECORDS,
     .dead_letters =
         "{'source_partition': 0, 'source_offset': 3} {'source_partition': 0, 'source_offset': 9}"},
    {"dead_letter: the event is sent again whole, and dropped as late",
     "s0-34 x,at=,amount=1234.56 "
     "x,at=590,amount=1234.56 s35-119",
     "s0-119", "complete; events.on_malformed=dead_letter; metric.lateness.max_dropped=1",
     "pass; dead_letter: pass", .dead_letters = "x,at=,amount=1234.56"},
    {"dead_letter: one twice", TWO_MALFORMED,
     "fail; dead_letter: fail; found: dead_letter_missing exact s9" BAD_RECORDS,
     .dead_letters = "s3,revision=x s3,revision=x"},
    {"dead_letter: unrecognisable", TWO_MALFORMED,
     "inconclusive; dead_letter: inconclusive; found: none" BAD_RECORDS,
     .dead_letters = "{'error': 'bad'} {'error': 'bad'}"},
    {"what was not observed says so", STEADY, "*", "events.on_malformed=dead_letter; metric.sla.freshness=1m",
     "pass; dead_letter: not observed; sla: not observed"},

    /* 1 of 101 is 0.99%. The tolerance keeps parity out of it. */
    {"sla: an error within the limit", "x,amount=101", "@0:a,total=100",
     "complete; metric.measures={total: {sum: amount, tolerance: 5}}; metric.sla.correctness=1%",
     "pass; sla: pass"},
    {"sla: an error past it", "x,amount=101", "@0:a,total=99",
     "complete; metric.measures={total: {sum: amount, tolerance: 5}}; metric.sla.correctness=1%",
     "fail; parity: pass; sla: fail"},

    {"pipeline: it stayed alive", DRILLED, "*", DRILL "pipeline.command=./job", "pass; pipeline: pass"},
    {"pipeline: it died at a bad record", DRILLED " ~s20,amount=n/a ~s50,amount=n/a", "s0-29 -s20",
     DRILL "committed=50; fact.died=exited with status 1",
     "fail; pipeline: fail; found: pipeline_died candidates s50"},

    {"recording: a hole blames no cell on the pipeline", DRILLED, "* -s44",
     DRILL "fact.hole=the disk was full", "inconclusive; recording: inconclusive; /cells/mismatched: 0"},
    {"recording: nor does a pipeline that did not drain", DRILLED, "s0-59",
     DRILL "fact.undrained=it timed out", "inconclusive; recording: inconclusive; /cells/mismatched: 0"},
    {"recording: a whole one does", DRILLED, "* -s44", DRILL, "fail; recording: none"},

    {"faults: one touched events", DRILLED, "*", DRILL "fault=reorder 3 600 1200", "pass; faults: pass"},
    {"faults: one touched none", DRILLED, "*", DRILL "fault=reorder 0 600 1200",
     "inconclusive; faults: inconclusive; parity: pass"},
    {"faults: one of two that were drawn touched none", DRILLED, "*",
     DRILL "fault=reorder 0 600 1200; fault=late_events 3 600 1200; fact.drawn_faults=3",
     "pass; faults: pass"},
    {"faults: all that were drawn touched none", DRILLED, "*",
     DRILL "fault=reorder 0 600 1200; fault=late_events 3 600 1200; fact.drawn_faults=1",
     "inconclusive; faults: inconclusive"},
    {"faults: one that was written touched none, beside one that was drawn", DRILLED, "*",
     DRILL "fault=reorder 0 600 1200; fault=late_events 3 600 1200; fact.drawn_faults=2",
     "inconclusive; faults: inconclusive"},

    {"false_zero: during a pause, though corrected later", DRILLED, ZERO_AT_700,
     DRILL "results.mode=upsert; fault=pause_partition 5 650 750",
     "fail; false_zero: fail; parity: pass; found: false_zero exact"},
    {"false_zero: after the pause", DRILLED, ZERO_AT_700,
     DRILL "results.mode=upsert; fault=pause_partition 5 650 699", "pass; false_zero: not observed"},
    {"false_zero: a provisional zero", DRILLED,
     "@600:a,n=0,total=0,sent=700,state=provisional | * @*,state=final",
     DRILL "results.mode=upsert; results.status=state; fault=pause_partition 5 650 750",
     "pass; false_zero: pass"},

    {"backpressure: it kept everything", DRILLED, "*", SPIKE, "pass; backpressure: pass"},
    {"backpressure: it dropped, as declared", DRILLED, "* -s40-45", SPIKE "; metric.backpressure=drop",
     "pass; backpressure: pass; found: events_lost exact accepted s40-44/2, events_lost exact accepted "
     "s41-45/2"},
    {"backpressure: it dropped, and must not", DRILLED, "* -s40-45", SPIKE "; metric.backpressure=spill",
     "fail; backpressure: fail"},
    {"backpressure: it dropped with no load too", DRILLED, "* -s40-45 -s70-75 -s100-105",
     SPIKE "; metric.backpressure=drop", "fail; backpressure: not observed"},
    {"backpressure: there was no load", DRILLED, "*", DRILL "metric.backpressure=drop",
     "pass; backpressure: not checked"},

    {"alerts: one fires, as it must", DRILLED, "*", ALERT "fires; backlog=6 600", "pass; alerts: pass"},
    {"alerts: one fires, and must not", DRILLED, "*", ALERT "quiet; backlog=6 600", "fail; alerts: fail"},
    {"alerts: one stays quiet, and must not", DRILLED, "*", ALERT "fires; backlog=5 600",
     "fail; alerts: fail"},
    {"alerts: one clears", DRILLED, "*", ALERT "clears; backlog=6 600; backlog=5 700", "pass; alerts: pass"},
    {"alerts: one does not clear", DRILLED, "*", ALERT "clears; backlog=6 600", "fail; alerts: fail"},
    {"alerts: one was never sampled", DRILLED, "*", ALERT "quiet", "inconclusive; alerts: inconclusive"},

    {"settlement: the cell was corrected", STEADY, "*", "pinned=600:a wrong",
     "pass; settlement: pass; /cells/compared: 1"},
    {"settlement: it is still wrong", STEADY, "* -s44", "pinned=600:a wrong", "fail; settlement: fail"},

    {"expect: it fails as expected", DRILLED, "* -s44",
     DRILL "scenario.expect={verdict: fail, cause: events_lost}", "pass; parity: fail; expect: pass"},
    {"expect: it fails for another cause", DRILLED, "* s44",
     DRILL "scenario.expect={verdict: fail, cause: events_lost}", "fail; expect: fail"},
    {"expect: it does not fail", DRILLED, "*", DRILL "scenario.expect={verdict: fail}",
     "fail; parity: pass; expect: fail"},
};

/* The bad event has fields of its own that look like a place in a topic. */
#define BAD(id)                                                                                              \
    "{'id': '" id                                                                                            \
    "', 'at': '2026-05-04T00:00:00Z', 'amount': 'oops', 'utc_offset': 1, 'partition': 0, 'offset': 2} "
#define AT_OFFSET_2                                                                                          \
    "{'id': 'letter', 'source_partition': 0, 'source_offset': 2, 'utc_offset': 1, 'raw': '%7b'} "
#define LETTERS(name, bad, letters, outcome)                                                                 \
    {                                                                                                        \
        name, "x " bad " y z", "x y z", "complete; events.schema=null; events.on_malformed=dead_letter",     \
            outcome, .dead_letters = (letters)                                                               \
    }

static const struct judge_case one_letter_for_one_record[] = {
    LETTERS("unchanged", BAD("bad") BAD("worse"), BAD("bad") BAD("worse"), "pass; found: none"),
    LETTERS("with an offset of its own", BAD("bad") BAD("worse"), BAD("bad"),
            "fail; found: dead_letter_missing exact worse"),
    LETTERS("written anew", BAD("bad"),
            "{'error': 'x', 'event': {'offset': 2, 'partition': 0, 'utc_offset': 1, 'amount': 'oops', "
            "'at': '2026-05-04T00:00:00Z', 'id': 'bad'}}",
            "pass; found: none"),
    LETTERS("one of two alike", "<{> <{>", AT_OFFSET_2 AT_OFFSET_2,
            "fail; found: dead_letter_missing exact 0:1"),
    LETTERS("a tombstone", "<null> <{>", "{'raw': '%7b', 'error': null} {'raw': null}", "pass; found: none"),
};

static void every_check_has_a_row_that_stops_a_pass(void **state)
{
    (void)state;
    for (size_t i = 0; judge_check_name(i) != NULL; i++) {
        const char *name = judge_check_name(i);
        bool never_fails = strcmp(name, "recording") == 0 || strcmp(name, "faults") == 0;
        char text[64];
        (void)snprintf(text, sizeof text, "%s: %s", name, never_fails ? "inconclusive" : "fail");
        judge_cases_cover(cases, COUNT_OF(cases), name, text);
    }
}

int main(void)
{
    return RUN_CASES(cases) + RUN_CASES(one_letter_for_one_record) +
           RUN_TESTS(cmocka_unit_test(every_check_has_a_row_that_stops_a_pass));
}
