/* Which windows a file, a dump or a capture can judge, and what a hole in it does to the verdict. */
#include "support/judge.h"

/* Twelve windows, up to 7200 s. Window W holds the sales from 30 * W. */
#define ALL "s0-359"
#define INFLATED(start) " @" #start ",n=150,total=9.99"
#define BUDGET "metric.lateness.max_dropped=10%"
#define FUTURE " future,at=1728000,amount=1 "
/* For a capture, whose gaps are placed by Kafka's timestamps. */
#define ON_TIME ",delay=0"

/* Partition 1 has two events, in the last two windows. */
#define WITH_QUIET "s0-299 quiet,at=6001,till=q,partition=1 s300-359 last,at=7199,till=q,partition=1"

/* Three windows of two hours. */
#define LONG "s0-1079"
#define LONG_ASKED "metric.window.size=2h; row_window=7200; since=0; until=21600"
#define RUNNING "results.mode=upsert"
#define RESTATE "metric.lateness.policy=restate; " RUNNING
/* An event of the fourth window that only the pipeline has seen. */
#define UNSEEN " unseen,at=2000,amount=811.17"

static const struct judge_case cases[] = {
    {"open: the newest window", "s0-119", "s0-89", "",
     "pass; cells: 6 right, 2 open; period: 0 to 1800; holes: open 1800 to 2400 2"},
    {"open: not once the input is called complete", "s0-119", "s0-89", "complete",
     "fail; cells: 6 right, 2 wrong; holes: none"},
    {"a final row is judged at once", "s0-119", "s0-118", "", "fail; cells: 7 right, 1 wrong"},
    {"a running row is not", "s0-119", "s0-118", "results.mode=upsert", "pass; cells: 6 right, 2 open"},
    {"since and until select windows", "s0-119", "s1-118", "since=600; until=1800", "pass; cells: 4 right"},
    {"no events are no pass", "", "", "results.mode=upsert",
     "inconclusive; cells: none; /summary has takings"},
    {"only an open window is no pass", "s0-4", "*", "results.mode=upsert",
     "inconclusive; cells: 2 open; /summary has takings"},

    {"input_starts: a dump that begins midway", "s9-119", "s0-119", "first_offset=9",
     "pass; cells: 6 right, 2 partial; holes: input_starts 0 to 600 2"},
    {"input_starts: not a dump from offset 0", "s9-119", "s0-119", "", "fail; cells: 6 right, 2 wrong"},
    {"a file that begins and ends within windows passes on those between", "s15-344", ALL, "file",
     "pass; period: 600 to 6600; holes: input_ends 6600 to 7200 2, input_starts 0 to 600 2; "
     "/summary has 2026-05-04T00:10:00Z to 2026-05-04T01:50:00Z"},
    {"input_starts: a surplus where the file does not look cut", ALL, ALL INFLATED(0), "file",
     "inconclusive; stops: input_starts"},
    {"input_starts: not if the file is complete", ALL, ALL INFLATED(0), "file; complete", "fail"},
    {"input_starts: not a shortfall", "s15-359", "* -s25", "file", "fail"},
    {"input_starts: not a shortfall that nothing explains", "s15-359", "* @0:a,n=1,total=1", "file", "fail"},
    {"input_starts: such a shortfall, if a missing version may correct an event", "s15-100 s100-359",
     "s15-359 @0:a,n=1,total=1", "file", "pass; holes has input_starts 0 to 600 1"},
    {"input_starts: not if the first version counts", "s15-100 s100-359", "s15-359 @0:a,n=1,total=1",
     "file; events.dedup={keep: first}", "fail"},
    {"input_starts: not a surplus that a copy explains", "s15 s15-359", "*", "file; events.dedup={by: [id]}",
     "fail; found: duplicate_counted exact s15"},
    {"input_ends: a surplus where the file does not look cut", ALL, ALL INFLATED(6600), "file",
     "inconclusive; stops: input_ends"},
    {"input_ends: not if the file is complete", ALL, ALL INFLATED(6600), "file; complete", "fail"},

    {"the events begin long after the rows", "s165-359", ALL, "file",
     "inconclusive; stops: input_starts; found: none; /coverage/0/holes/0/remedy has --since "
     "2026-05-04T01:00:00Z"},
    {"the events end long before the rows", "s0-254", ALL, "file",
     "inconclusive; stops: input_ends; found: none; /coverage/0/holes/0/remedy has --until "
     "2026-05-04T01:20:00Z"},
    /* They begin at 3007 and end at 5387, and each end is in doubt by the 30 s of lateness. */
    {"the events lack both ends", "s150-269", ALL, "file",
     "inconclusive; stops: input_ends, input_starts; found: none; "
     "/coverage/0/holes/0/remedy has --since 2026-05-04T01:00:00Z; "
     "/coverage/0/holes/1/remedy has --until 2026-05-04T01:20:00Z"},
    {"the hinted --since passes", "s165-359", ALL, "file; since=3600", "pass"},
    {"the hinted --until passes", "s0-254", ALL, "file; until=4800", "pass"},
    {"both hints pass", "s150-269", ALL, "file; since=3600; until=4800", "pass"},
    {"the hinted --since hides no wrong window", "s165-359", ALL INFLATED(4200), "file; since=3600", "fail"},
    {"nor does the hinted --until", "s0-254", ALL INFLATED(4200), "file; until=4800", "fail"},
    {"nor do both", "s150-269", ALL INFLATED(4200), "file; since=3600; until=4800", "fail"},
    {"a late start hides no wrong window", "s165-359", ALL INFLATED(4200), "file",
     "fail; /cells/mismatched: 2"},
    {"nor does an early end", "s0-254", ALL INFLATED(4200), "file", "fail; /cells/mismatched: 2"},
    {"nor do the two", "s150-269", ALL INFLATED(4200), "file", "fail; /cells/mismatched: 2"},
    {"complete is not believed if the rows begin six windows earlier", "s180-359", ALL, "file; complete",
     "inconclusive; stops: input_starts"},
    {"complete is believed if they begin one window earlier", "s30-359", ALL, "file; complete", "fail"},
    {"a quiet partition does not stop a pass", WITH_QUIET, "*", "first_offset=50",
     "pass; /coverage/0/from: 2026-05-04T00:10:00Z"},
    {"a quiet partition may have held a surplus", WITH_QUIET, "*" INFLATED(1800), "first_offset=50",
     "inconclusive; stops: input_starts; /summary has partition 1"},
    {"a quiet partition hides no shortfall", WITH_QUIET, "* -s100", "first_offset=50", "fail"},

    {"input_gap: a file that lacks its middle", "s0-134 s195-359", ALL, "file",
     "inconclusive; stops: input_gap"},
    {"input_gap: a compacted dump", ALL " ~s70-75/5,skipped=1 ~s100,skipped=1", ALL, "",
     "inconclusive; stops: input_gap"},
    {"input_gap: not a window far from the skipped offsets", ALL " ~s70-75/5,skipped=1 ~s100,skipped=1",
     ALL INFLATED(4800), "", "fail"},
    {"skipped offsets are noted", "s0-119 ~s40-42,skipped=1", "s0-119", "",
     "inconclusive; /notes/0 has 3 offsets of partition 0, from 40"},

    {"results_start: the rows begin later than the events", ALL, "s180-359", "file",
     "inconclusive; stops: results_start"},
    {"results_start: a dump of them begins past offset 0", ALL ON_TIME, "s180-359 @*,sent=4200",
     "rows_from=12", "inconclusive; stops: results_start"},
    {"results_start: not a dump of them from offset 0", ALL, "s180-359", "rows_from=0", "fail"},
    {"results_start: not rows that end early", ALL, "s0-179", "file", "fail"},

    {"final rows a year after the events", ALL, ALL " s0-29,shift=31536000", "file",
     "inconclusive; stops: input_ends"},
    {"running rows a year after the events", ALL, ALL " s0-29,shift=31536000", "file; results.mode=upsert",
     "inconclusive; stops: future_event"},
    {"final rows a year before the events", ALL, ALL " s0-29,shift=-31536000", "file",
     "inconclusive; stops: input_starts"},
    {"running rows a year before the events", ALL, ALL " s0-29,shift=-31536000", "file; results.mode=upsert",
     "inconclusive; stops: input_starts"},

    {"no_events: a file of the first two windows", "s0-59", "*", "file; since=0; until=7200",
     "inconclusive; stops: no_events"},
    {"no_events: a file of the last two", "s300-359", "*", "file; since=0; until=7200",
     "inconclusive; stops: no_events"},
    {"no_events: a dump of the first two", "s0-59", "*", "since=0; until=7200",
     "inconclusive; stops: no_events"},
    {"no_events: a dump of the last two", "s300-359", "*", "since=0; until=7200",
     "inconclusive; stops: no_events"},
    {"no_events: the hole is as wide as what was asked for", "s0-59", "*", "since=0; until=7200",
     "inconclusive; holes: no_events 1200 to 7200 0"},
    {"no_events: not a dump from offset 0 that covers a third", "s240-359", "*", "since=0; until=7200",
     "pass; stops: none"},

#define IN_ORDER(order, events)                                                                              \
    {"right rows pass on events " order, events, ALL, "file", "pass"},                                       \
        {"arrival_order_unknown: " order, events, ALL " -@1800:b", "file; " BUDGET,                          \
         "inconclusive; stops: arrival_order_unknown"},                                                      \
    {                                                                                                        \
        "arrival_order_unknown: not with no budget, " order, events, ALL " -@1800:b", "file",                \
            "fail; found: window_missing exact s91-119/2"                                                    \
    }
    IN_ORDER("newest first", "s359-0"),
    IN_ORDER("by group", ALL " sort:till"),
    IN_ORDER("by amount", ALL " sort:amount"),
    IN_ORDER("in parts", "s0-359/3 s1-359/3 s2-359/3"),
    IN_ORDER("shuffled", ALL " sort:none"),
    {"a late event is accepted in arrival order", "s0-149 x,at=1000,amount=811.17 s150-359", ALL,
     "file; " BUDGET, "pass; found: late_dropped exact accepted x"},
    {"and not blamed once sorted by time", ALL " x,at=1000,amount=811.17 sort:at", ALL, "file; " BUDGET,
     "inconclusive; stops: arrival_order_unknown"},

/* The first window is cut, and the twelfth is open. */
#define CUT(name, events, partitions)                                                                        \
    {name ", on " partitions, events, "s0-329", "first_offset=50; partitions=" partitions,                   \
     "pass; period: 600 to 6600"},                                                                           \
    {                                                                                                        \
        name ", on " partitions ", with a wrong window", events, "s0-329" INFLATED(3000),                    \
            "first_offset=50; partitions=" partitions, "fail"                                                \
    }
    CUT("no event from the future", "s15-344", "1"),
    CUT("no event from the future", "s15-344", "3"),
    CUT("one from the future comes first", FUTURE "s15-344", "1"),
    CUT("one from the future comes first", FUTURE "s15-344", "3"),
    CUT("one from the future comes midway", "s15-114" FUTURE "s115-344", "1"),
    CUT("one from the future comes midway", "s15-114" FUTURE "s115-344", "3"),
    CUT("one from the future comes near the end", "s15-339" FUTURE "s340-344", "1"),
    CUT("one from the future comes near the end", "s15-339" FUTURE "s340-344", "3"),
    {"an event from the future makes no loss acceptable", "s0-49" FUTURE "s50-359", ALL " -s100", BUDGET,
     "inconclusive; causes: late_dropped; stops: none; /summary has 2026-05-24T00:00:00Z"},
    {"future_event: a last event weeks on may be true", ALL FUTURE, "s0-329", "",
     "inconclusive; stops: future_event"},
    {"future_event: not a row that the other events call for", ALL FUTURE, "s0-299", "", "fail"},

#define UNREADABLE(range, outcome)                                                                           \
    {"unreadable_records: a new schema in " range, ALL " ~" range ",schema=2", ALL " -" range,               \
     "file; complete", outcome},                                                                             \
    {                                                                                                        \
        "unreadable_records: a new time format in " range, ALL " ~" range ",at=04/05/2026", ALL " -" range,  \
            "file; complete", outcome                                                                        \
    }
    UNREADABLE("s0-29", "inconclusive; stops: unreadable_records"),
    UNREADABLE("s150-179", "inconclusive; stops: unreadable_records"),
    UNREADABLE("s159-179", "inconclusive; stops: unreadable_records"),
    UNREADABLE("s240-359", "inconclusive; stops: unreadable_records"),
    UNREADABLE("s150-158", "pass; stops: none"),
    UNREADABLE("s351-359", "pass; stops: none"),
    {"unreadable_records: not outside the selected windows", "s0-239 s240-359,schema=2", "s0-239",
     "file; until=4200", "pass"},
    {"unreadable_records: not a shortfall", ALL " ~s159-179,schema=2", ALL " -s158-179", "file; complete",
     "fail"},

    {"idle_keys: one is counted, and passes", ALL " x,at=600,till=x sort:at", ALL,
     "pipeline.watermark.scope=key", "pass; holes: idle_keys 600 to 1200 1; /summary has except 1 cell"},
    {"idle_keys: four in 26 cells do not",
     ALL " w,at=600,till=w x,at=1200,till=x y,at=1800,till=y z,at=2400,till=z sort:at", ALL,
     "pipeline.watermark.scope=key", "inconclusive; stops: idle_keys; /summary has except 4 cells"},
    {"idle_keys: not where keys share a watermark", ALL " x,at=600,till=x sort:at", ALL, "",
     "fail; found: window_missing exact x"},

    /* Partition 1 ends with s34, at 687 s. */
    {"stalled_partition: later windows stay open", "s0-119 -s35-119/4 -s38-119/4", "s0-29", "partitions=2",
     "inconclusive; stops: stalled_partition; cells: 2 right, 6 open"},
    {"stalled_partition: not a window that it has passed", "s0-119 -s35-119/4 -s38-119/4", "s1-29",
     "partitions=2", "fail; found has events_lost exact s0"},

    {"retention: of the input, any difference", "s90-359" ON_TIME, ALL " -s100",
     "capture; first_offset=90; gap=input deleted 1807", "inconclusive; stops: retention; found: none"},
    {"retention: not a later window", "s90-359" ON_TIME, ALL " -s200",
     "capture; first_offset=90; gap=input deleted 1807", "fail; found: events_lost exact s200"},
    {"retention: of the results, a missing row", ALL ON_TIME, "s90-359", "capture; gap=rows deleted 1800",
     "inconclusive; stops: retention; found: none"},
    {"retention: of the results, not a wrong row", ALL ON_TIME, ALL " -s40", "capture; gap=rows deleted 1800",
     "fail; found: events_lost exact s40"},
    {"retention: the partition that lost most decides", ALL ON_TIME, "s90-359",
     "capture; gap=rows deleted 600; gap=rows deleted 1800 1", "inconclusive; stops: retention; found: none"},
    {"open_transaction: the earliest decides", ALL ON_TIME, "s0-179",
     "capture; gap=rows open 6000; gap=rows open 3600 1",
     "inconclusive; stops: open_transaction; found: none"},
    {"retention: of the results, no doubt if every row is there", ALL ON_TIME, ALL,
     "capture; gap=rows deleted 1800", "pass; holes: none"},
    {"retention: rows may bear their window's time, and a backfilled input a later one", ALL, "s90-359",
     "capture; gap=rows deleted 1800", "inconclusive; stops: retention; found: none"},
    {"compaction: of the input, any difference", ALL ON_TIME " ~s70,skipped=1", ALL " -s40",
     "capture; gap=input compacted 1427", "inconclusive; stops: compaction; found: none"},
    {"compaction: not a later window", ALL ON_TIME " ~s70,skipped=1", ALL " -s200",
     "capture; gap=input compacted 1427", "fail; found: events_lost exact s200"},
    {"open_transaction: on the results, a missing row", ALL ON_TIME, "s0-179", "capture; gap=rows open 3600",
     "inconclusive; stops: open_transaction; found: none"},
    {"open_transaction: on the results, not a final row", ALL ON_TIME, "s0-179 -s40",
     "capture; gap=rows open 3600", "fail; found: events_lost exact s40"},
    {"open_transaction: on the input, rows of what it hides", "s0-179" ON_TIME, ALL,
     "capture; gap=input open 3607", "inconclusive; stops: open_transaction; found: none"},
    {"group_behind: rows that it has not reached", ALL ON_TIME, "s0-149", "capture; committed=180",
     "inconclusive; stops: group_behind; found: none"},
    {"group_behind: not once it has caught up", ALL ON_TIME, "s0-149", "capture; committed=360",
     "fail; causes: window_missing; /cells/mismatched: 12"},

    {"with no events, a row within the baseline's range is judged", "", "s0-119 -s44",
     "fact.with_events=paritydrill reconcile", "fail; cells: 3 right, 1 wrong, 4 open", .baseline = "s0-59"},
    {"and one past it is not", "", "s0-119 -s74", "fact.with_events=paritydrill reconcile",
     "pass; cells: 4 right, 4 open; period: 0 to 1200", .baseline = "s0-59"},

    {"a long window that was asked for, and half exported", "s0-899", LONG, "file; " RUNNING "; " LONG_ASKED,
     "inconclusive; stops: input_ends"},
    {"the same, if its rows agree so far", "s0-799", "*", "file; " RUNNING "; " LONG_ASKED,
     "inconclusive; stops: input_ends"},
    {"not if they agree to its end", LONG, "*", "file; " RUNNING "; " LONG_ASKED, "pass"},
    {"a long first window that was asked for", "s200-1079", LONG, "file; " LONG_ASKED,
     "inconclusive; stops: input_starts"},
    {"a duration asks for windows that have ended", "s0-899", LONG,
     "file; " RUNNING "; metric.window.size=2h; row_window=7200; since=0; fact.up_to_now_ms=1777881000000",
     "inconclusive; stops: input_ends"},
    {"and not for the one in progress", "s0-899", "s0-905",
     "capture; " RUNNING "; metric.window.size=2h; row_window=7200; since=0; fact.up_to_now_ms=1777871000000",
     "pass"},
    {"short windows that were asked for may be cut", "s9-344", ALL, "file; " RUNNING "; since=0; until=7200",
     "pass"},
    {"but not wrong where the file does not look cut", ALL, ALL INFLATED(6600),
     "file; " RUNNING "; since=0; until=7200", "inconclusive; stops: input_ends"},
    {"a running row is due once the table has later windows", "s0-119", "s0-179 -s100", "file; " RUNNING,
     "fail; found: events_lost exact s100"},
    {"input_starts: not a shortfall in a dump past offset 0", "s9-119", "* -s20-21", "first_offset=9",
     "fail"},
    {"open: most windows wait for a long lateness", LONG, "*", RUNNING "; metric.lateness.allowed=5h",
     "inconclusive; stops: open"},
    {"open: a few may", LONG, "*", RUNNING "; metric.lateness.allowed=90m", "pass"},
    {"unreadable_records: of one partition in three", ALL " ~s122-359/6,schema=2 ~s123-359/6,schema=2",
     ALL " -s122-359/6 -s123-359/6", "partitions=3", "inconclusive; stops: unreadable_records"},
    {"unreadable_records: the rows may count them", "s0-99 <junk> s100-359", ALL UNSEEN, "capture",
     "inconclusive; stops: unreadable_records"},
    {"unreadable_records: but no more than there are", "s0-99 <junk> s100-359", ALL INFLATED(1800), "capture",
     "fail"},
    {"arrival_order_unknown: two groups, and the second has few rows", ALL " sort:till", ALL " -s1-329/2",
     "file; metric.lateness.max_dropped=50%", "inconclusive; stops: arrival_order_unknown"},

    {"input_gap: a dump that lacks a partition",
     ALL " -s2-359/6 -s3-359/6 ~s0-359/6,partition=0 ~s1-359/6,partition=0 ~s4-359/6,partition=2 "
         "~s5-359/6,partition=2",
     "s0-329", "partitions=3", "inconclusive; stops: input_gap; /summary has partition 1"},
    {"input_gap: a file with a pause", "s0-124 s170-359", ALL, "file", "inconclusive; stops: input_gap"},
    {"input_gap: not a surplus far from the pause", "s0-124 s170-359", ALL INFLATED(4800), "file", "fail"},
    {"input_gap: a sorted file that is cut short", ALL " -s181-359/2 sort:till", ALL, "file",
     "inconclusive; /summary has cut short"},
    {"one skipped offset hides no more than one event", ALL " ~s100,skipped=1", ALL UNSEEN, "", "fail"},
    {"nor one in each of two cells", ALL " ~s100,skipped=1", ALL UNSEEN ",till=b", "", "fail"},
    {"input_ends: a correction may have come later", ALL, ALL UNSEEN, RESTATE,
     "inconclusive; stops: input_ends"},
    {"input_ends: not past the horizon", ALL, ALL UNSEEN, RESTATE "; metric.lateness.horizon=20m", "fail"},
    {"input_ends: so may a revision", ALL, ALL " ~s100,amount=811.17", "file; " RESTATE,
     "inconclusive; stops: input_ends"},
    {"input_ends: so may a late event, if the rows are later", "s0-344", "s0-374" UNSEEN, "file; " RUNNING,
     "inconclusive; stops: input_ends"},
    {"input_ends: not if they are no later", "s0-344", "s0-344" UNSEEN, "file; " RUNNING, "fail"},

    {"results_start: a table that is cut inside a window", ALL, "s180-359 -@3600:a", "file",
     "inconclusive; stops: results_start"},
    {"results_start: not a later row of a dump", ALL, ALL " -@3600:a @*,sent=700", "file; rows_from=700",
     "fail"},
    {"results_end: a running total that lacks its last events", ALL, "s0-355",
     "metric.window=none; metric.lateness=null; row_window=86400", "inconclusive; stops: results_end"},
    {"results_end: not if it lacks earlier ones", ALL, ALL " -s100", "metric.window=none; row_window=86400",
     "fail; found: events_lost exact s100"},
    {"results_end: not if the pipeline had caught up", ALL, "s0-355",
     "complete; metric.window=none; row_window=86400", "fail; stops: none"},
    {"input_starts: a running total needs every event, even if it agrees", ALL, ALL,
     "first_offset=50; metric.window=none; row_window=86400", "inconclusive; stops: input_starts"},
    {"input_starts: not a running total whose events begin at offset 0", ALL, ALL,
     "metric.window=none; row_window=86400", "pass; cells: 2 right"},
    {"results_gap: a dump of them lacks a partition", ALL, "s0-359/2 @*,partition=1", "rows_from=0",
     "inconclusive; stops: results_gap"},
    {"results_gap: not a group that has other rows", ALL, ALL " -@1800:a @*,partition=1", "rows_from=0",
     "fail"},
    {"times in another unit are named", "s0-149 s150-359,shift=-1776000000", "s0-149", "file",
     "inconclusive; /coverage/0/holes/0/remedy has unit"},
    {"a burst from a wrong clock closes no window", "s0-299 burst0-199,at=1728000,step=1 s300-344", "s0-329",
     "", "inconclusive; found: none"},
    {"nor does it in a file", "s0-119 burst0-499,at=1728000,step=1 s120-344", "s0-329", "file",
     "inconclusive; found: none"},
    {"stalled_partition: not if the pipeline went on without it", "s0-239 -s35-239/4 -s38-239/4",
     "* -@1800 -@2400 -@3000 -@3600 -@4200", "partitions=2; " RUNNING, "fail; causes has window_missing"},

#define LATE "s0-149,delay=0 x,at=1000,amount=811.17,delay=2000 s150-359,delay=0"
    {"retention: of the late topic", LATE, ALL,
     "capture; metric.lateness.policy=side_output; gap=late deleted 3600", "inconclusive; stops: retention",
     .late = ""},
    {"retention: not if the late topic is whole", LATE, ALL, "capture; metric.lateness.policy=side_output",
     "fail", .late = ""},
    {"retention: of the dead letters", ALL " bad,amount=much,sent=1000", ALL,
     "capture; events.on_malformed=dead_letter; gap=dead_letter deleted 1200",
     "inconclusive; /summary has expired", .dead_letters = ""},
    {"retention: not a later dead letter", ALL " bad,amount=much,sent=1300", ALL,
     "capture; events.on_malformed=dead_letter; gap=dead_letter deleted 1200", "fail", .dead_letters = ""},
};

static void every_reason_has_a_row_with_its_hole_and_one_without(void **state)
{
    (void)state;
    for (size_t i = 0; judge_hole_name(i) != NULL; i++) {
        judge_cases_cover(cases, COUNT_OF(cases), judge_hole_name(i), judge_hole_name(i));
    }
}

int main(void)
{
    return RUN_CASES(cases) +
           RUN_TESTS(cmocka_unit_test(every_reason_has_a_row_with_its_hole_and_one_without));
}
