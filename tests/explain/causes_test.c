/* Each cause, planted by hand in otherwise correct rows, and a near miss that must not be called by its name.
 */
#include "support/judge.h"

/* x belongs to the first window, and comes when the clock stands at 687: 57 s past the allowed lateness. */
#define WITH_LATE_X "s0-34 x,at=590,amount=1234.56 s35-119"
/* Four cells show that negative amounts are left out. */
#define NEGATIVES " ~s40,amount=-11.13 ~s41,amount=-222.27 ~s70,amount=-3333.31 ~s100,amount=-47.49"
#define NO_NEGATIVES "* -s40 -s41 -s70 -s100"
#define FOUND_NEGATIVES                                                                                      \
    "filter_mismatch exact s40, filter_mismatch exact s41, filter_mismatch exact s70, filter_mismatch "      \
    "exact s100"
#define TILL_BY_PARTITION "s0-119 ~s0-119/3,partition=0 ~s1-119/3,partition=1 ~s2-119/3,partition=2"
#define THREE_GREATEST "~s8,amount=9500.25 ~s45,amount=9700.75 ~s71,amount=9900.33"

/* Whatever the events, it prints a row for the tills a and b, and for these. */
#define WITH_COMMAND(tills)                                                                                  \
    "complete; contract.metrics=[{name: takings, key: [till], command: 'printf \"%s\\n\" till a b " tills    \
    "'}]"

static const struct judge_case cases[] = {
    {"late_dropped: with the event that moved the watermark", "s0-30 x,at=590,amount=1234.56 s31-119", "* -x",
     "complete",
     "fail; found: late_dropped exact x; /findings/0/window_start: 2026-05-04T00:00:00Z; "
     "/findings/0/group/till: a; /findings/0/expected/n: 16; /findings/0/observed/n: 15; "
     "/findings/0/detail has within the allowed lateness of 30s; /findings/0/detail has s30"},
    {"late_dropped: not before the clock has reached the window's end", "s0-29 x,at=590 s30-119", "* -x",
     "complete", "fail; found: events_lost exact x"},
    {"late_dropped: each partition may lose its own last late events",
     "s0-119 x0-28/2,at=500,step=2 x1-29/2,at=501,step=2,partition=1 sort:partition", "* -x24-28/2 -x11-29/2",
     "complete", "fail; found: late_dropped exact x11-23/2 x24-29"},
    {"late_dropped: drops in sparse traffic are not taken for another zone",
     "x0-4,at=600,step=10800 late0-3,at=1200,step=10800", "x0-4",
     "row_window=3600; metric.window.size=1h; metric.lateness.max_dropped=9",
     "pass; found: late_dropped exact accepted late0, late_dropped exact accepted late1, "
     "late_dropped exact accepted late2, late_dropped exact accepted late3"},

    {"late_dropped: a correction that moves an event is one event", "s0-119 s8,till=b,revision=2", "s0-119",
     "complete; metric.lateness.max_dropped=1", "pass; causes: late_dropped; /summary has (1 event,"},
    {"late_dropped: not an event that other cells show to be left out anyway",
     "s0-30 x,at=590,amount=-1234.56 s31-119" NEGATIVES, NO_NEGATIVES " -x", "complete",
     "fail; found: " FOUND_NEGATIVES ", filter_mismatch exact x"},
    {"late_dropped: beside such an event, it names only its own",
     "s0-30 x,at=590,amount=-1234.56 s31-34 y,at=591,amount=765.43 s35-119" NEGATIVES, NO_NEGATIVES " -x -y",
     "complete", "fail; found: " FOUND_NEGATIVES ", filter_mismatch exact x, late_dropped exact y"},
    {"late_dropped: such an event too, if the contract allows its loss",
     "s0-34 x,at=590,amount=-1234.56 s35-119" NEGATIVES, NO_NEGATIVES " -x",
     "complete; metric.lateness.max_dropped=1",
     "fail; found: " FOUND_NEGATIVES ", late_dropped exact accepted x"},
    {"events_lost: not sure of a run with an event that other cells show to be left out anyway",
     "s0-119 ~s8,amount=-1234.56" NEGATIVES, NO_NEGATIVES " -s6-10/2", "complete",
     "fail; /summary has filter_mismatch (4), possibly events_lost (1)"},

    {"duplicate_counted: copies that were counted", "s0-9 s4 s4 s6 s10-119", "*", "complete",
     "fail; found: duplicate_counted exact s4 s6"},
    {"duplicate_counted: a count alone does not prove one copy", "s0-4 s4-359", "*",
     "complete; metric.measures={n: count}", "fail; /findings/0/evidence: candidates; /findings/1: absent"},
    {"duplicate_counted: a count alone does, if many cells fit the rule",
     "s0-359 s4-334/30 s5-335/30 sort:at", "*", "complete; metric.measures={n: count}",
     "fail; found: duplicate_counted exact s4, duplicate_counted exact s5, duplicate_counted exact s34, "
     "duplicate_counted exact s35, duplicate_counted exact s64, duplicate_counted exact s65, "
     "duplicate_counted exact s94, duplicate_counted exact s95, duplicate_counted exact s124, "
     "duplicate_counted exact s125, duplicate_counted exact s154, duplicate_counted exact s155, "
     "duplicate_counted exact s184, duplicate_counted exact s185, duplicate_counted exact s214, "
     "duplicate_counted exact s215, duplicate_counted exact s244, duplicate_counted exact s245, "
     "duplicate_counted exact s274, duplicate_counted exact s275, duplicate_counted exact s304, "
     "duplicate_counted exact s305, duplicate_counted exact s334, duplicate_counted exact s335"},
    {"duplicate_counted: not if the surplus is another event", "s0-4 s4-119", "s0-119 s8", "complete",
     "fail; found: events_reprocessed exact s8"},
    {"two causes in one cell give two findings", "s0-4 s4-34 x,at=590,amount=1234.56 s35-119", "* -x",
     "complete", "fail; cells: 7 right, 1 wrong; found: duplicate_counted exact s4, late_dropped exact x"},

    {"events_lost: a run of offsets on one partition", "s0-119", "* -s37-43/3",
     "complete; tills=1; partitions=3",
     "fail; found: events_lost exact s37-43/3; /findings/0/detail has partition 1, offsets 12 to 14"},
    /* The clock has moved 100 s when s2 comes again, and 120 s for s4. */
    {"events_lost: not a copy within dedup.within", "s0-7 s2 s8-10 s4 s11-119", "s0-119 s4",
     "events.dedup={within: 100s}", "pass; found: none"},
    {"events_lost: a copy after dedup.within", "s0-7 s2 s8-10 s4 s11-119", "s0-119",
     "complete; events.dedup={within: 100s}",
     "fail; found: events_lost exact s4; /findings/0/detail has dedup.within"},
    /* Without y: (1000.01 + 333.35 + 70000.07) / 3 = 23777.81. */
    {"events_lost: an average tells as well as a sum",
     "w,amount=1000.01 x,amount=333.35 y,amount=4567.89 z,amount=70000.07", "@0:a,n=3,mean=23777.810000",
     "complete; metric.measures={n: count, mean: {avg: amount}}", "fail; found: events_lost exact y"},
    {"events_lost: only a candidate if it turns up in another window and group", "s0-119",
     "* ~s8,till=b,shift=600", "complete", "fail; found: events_lost candidates s8, unexplained none"},
    {"events_lost: a run is named from all the cells that it touches", "s0-119", "* -s40-47",
     "complete; tills=8", "fail; causes: events_lost; /findings/7/evidence: exact"},

    {"events_missing: scattered events", "s0-9", "* -s2 -s7", "complete; tills=1",
     "fail; found: events_missing exact s2 s7"},
    {"events_missing: one event in each of several cells", "s0-119", "* -s8 -s45 -s100", "complete",
     "fail; found: events_missing exact s8, events_missing exact s45, events_missing exact s100"},
    {"events_missing: proven by a good event among the dead letters", "s0-119", "* -s8",
     "metric.measures={n: count}", "fail; found: events_missing proven s8", .dead_letters = "s8"},
    {"events_missing: dead letters that have something in common", "s0-119 ~s8,amount=0,till=z", "* -s8",
     "complete", "fail; found: events_missing proven s8; /findings/0/detail has each has amount = 0",
     .dead_letters = "s8,amount=0,till=z"},
    {"events_missing: the only negative amount", "s0-119 ~s8,amount=-12.34", "* -s8", "complete",
     "fail; found: events_missing exact s8; /findings/0/detail has each has amount < 0"},
    {"events_missing: one amount far above all others", "s0-119 ~s8,amount=7654321.09", "* -s8", "complete",
     "fail; found: events_missing exact s8; /findings/0/detail has amount >= 7654321.09"},
    {"events_missing: a run that is all of one spelling", "s0-119 ~s8-11,amount=12.345", "* -s8-11",
     "complete",
     "fail; causes: events_missing; /findings/0/detail has amount written with more than two decimals"},
    {"events_missing: events with the time of an earlier one", "s0-119 x0-2,at=7,step=600 sort:at", "s0-119",
     "complete",
     "fail; causes: events_missing; /findings/0/detail has the time and group of an earlier event"},
    {"events_missing: a whole partition", "s0-119", "* -s1-119/3", "complete; tills=1; partitions=3",
     "fail; causes: events_missing; /findings/0/detail has every event with partition 1"},
    {"events_missing: the first event of a file may be a retry", "s0-119", "* -s0", "file",
     "inconclusive; found: events_missing exact warn s0; /summary has retries"},
    {"events_missing: so may that of a dump past offset 0", "s0-119", "* -s1", "first_offset=50",
     "inconclusive; found: events_missing exact warn s1"},
    {"events_missing: no retry if the file is whole", "s0-119", "* -s0", "file; complete",
     "fail; found: events_lost exact s0"},
    {"events_missing: no retry minutes after the start", "s0-119", "* -s20", "file",
     "fail; found: events_lost exact s20"},
    {"events_missing: a run, where other rows count events from nowhere", "s0-119",
     "* -s40-43 x0-1,at=1300,step=600", "complete",
     "fail; causes: events_missing, unexplained; "
     "/findings/0/detail has or moved the watermark"},
    {"events_missing: a run, where one row of no events counts several", "s0-119",
     "* -s40-43 @600:z,n=2,total=1.01", "complete",
     "fail; causes: events_missing, unexplained; /findings/0/detail has used up their ID"},
    {"events_missing: not if it counts one", "s0-119", "* -s40-43 @600:z,n=1,total=1.01", "complete",
     "fail; causes: events_lost, unexplained"},
    {"events_missing: a run that holds all events of one spelling",
     "s0-119 ~s40-42,at=2026-05-04T01:13:30+01:00", "* -s40-45", "complete",
     "fail; causes: events_missing; /findings/0/detail has no event with at written like"},
    {"events_missing: three windows lack their last events", "s0-119", "* -s24-29 -s54-59 -s84-89",
     "complete", "fail; causes: events_missing; /findings/0/detail has closed too early"},
    {"events_missing: also where amounts repeat, and those events are only candidates",
     "s0-599 ~s90-599,amount=5", "* -s24-29/2 -s54-59/2 -s84-89/2", "complete",
     "fail; causes: events_missing; /findings/0/evidence: candidates; /findings/0/remedy has slowest "
     "partition"},
    {"events_missing: not two, which two restarts could cause", "s0-119", "* -s24-29 -s54-59", "complete",
     "fail; causes: events_lost"},
    {"events_missing: windows lack whole partitions, or their ends", TILL_BY_PARTITION,
     "* -s1-88/3 -s20-29/3", "complete; tills=3; partitions=3",
     "fail; causes: events_missing, window_missing; /findings/0/detail has closed too early"},
    {"events_missing: not if a partition is counted again in its window", TILL_BY_PARTITION,
     "* -s1-88/3 -s11-20/3", "complete; tills=3; partitions=3", "fail; causes: events_lost, window_missing"},
    {"events_missing: not proven by the letter of a broken record before it", "s0-7 s8,at= s8-119",
     "s0-119 -s8", "complete; events.on_malformed=dead_letter", "fail; found: events_lost exact s8",
     .dead_letters = "s8,at="},
    {"events_missing: not a run of offsets", "s0-9", "* -s2-3", "complete; tills=1",
     "fail; found: events_lost exact s2 s3"},

    {"events_reprocessed: a run of offsets on one partition", "s0-119", "* s37-43/3",
     "complete; tills=1; partitions=3",
     "fail; found: events_reprocessed exact s37-43/3; /findings/0/detail has partition 1, offsets 12 to 14"},
    {"events_reprocessed: scattered events are only candidates", "s0-119", "* s8 s45", "complete",
     "fail; found: events_reprocessed candidates s8, events_reprocessed candidates s45"},
    {"events_reprocessed: not if the input holds a copy", "s0-8 s8-119", "*", "complete",
     "fail; found: duplicate_counted exact s8"},

    {"fan_out: one group is counted three times", "s0-119", "* s1-119/2 s1-119/2", "complete",
     "fail; causes: fan_out; /findings/0/evidence: exact; /findings/0/detail has till = b was counted 3 "
     "times"},
    {"fan_out: one kind of event is counted twice", "s0-119 ~s3-119/13,kind=refund", "* s3-119/13",
     "complete; tills=1", "fail; causes: fan_out; /findings/0/detail has kind = refund was counted 2 times"},
    {"fan_out: not if the group is right in other windows", "s0-119", "* s30-59", "complete",
     "fail; found: events_reprocessed exact s30-58/2, events_reprocessed exact s31-59/2"},
    {"fan_out: not if all the input was read twice", "s0-29", "* *", "complete; tills=1",
     "fail; found: events_reprocessed exact s0-29"},

    {"wrong_group: an event under another group", "s0-119", "* ~s8,till=b", "complete",
     "fail; found: wrong_group exact s8 x2; /findings/0/detail has counted in the group till=b"},
    {"wrong_group: a null under a default", "s0-119 ~s8,till=null", "* ~s8,till=unknown", "complete",
     "fail; found: wrong_group exact s8 x2"},
    {"wrong_group: beside another fault in the window", "s0-119", "* ~s8,till=z -s13", "complete",
     "fail; found: events_lost exact s13, wrong_group exact s8 x2"},
    {"wrong_group: an average tells as well as a sum", "w,amount=1000.01 x,amount=333.35 y,amount=4567.89",
     "@0:a,n=2,mean=666.680000 @0:b,n=1,mean=4567.890000",
     "complete; metric.measures={n: count, mean: {avg: amount}}", "fail; found: wrong_group exact y x2"},
    {"wrong_group: a count alone names no event", "s0-119", "* ~s8,till=z",
     "complete; metric.measures={n: count}", "fail; found: wrong_group none x2"},
    {"wrong_group: not a correction that was ignored", "s0-8 s8,till=b,revision=2 s9-119", "s0-119",
     "complete", "fail; causes: stale_correction"},

    {"wrong_window: an event in a window that is still open", "s0-119", "* ~s88,shift=600",
     "results.mode=upsert", "fail; found: wrong_window exact s88"},
    {"wrong_window: a late event in the current window", WITH_LATE_X, "* ~x,at=700",
     "complete; metric.lateness.max_dropped=5",
     "fail; found: wrong_window exact x x2; /findings/0/detail has late"},
    {"wrong_window: each event is in the next window too", "s0-119", "* s0-119,shift=600", "complete",
     "fail; found: wrong_window exact; /findings/0/detail has the events of 20m, from 10m before"},
    {"wrong_window: rows that replace those of earlier windows", "s0-119", "s0-59 | s60-119,shift=-1200",
     "complete; results.mode=upsert",
     "fail; causes: wrong_window; /findings/0/detail has the figures of the window of 2026-05-04T00:20:00Z; "
     "/findings/7/detail has published under the window of 2026-05-04T00:10:00Z"},
    {"wrong_window: three such rows with one shift, though amounts repeat",
     "x0-2,at=9,step=600,amount=5 y0-1,at=2409,amount=5 z0-2,at=3009,amount=5 w0-3,at=3609,amount=5",
     "x0-2 | y0-1,shift=-2400 z0-2,shift=-2400 w0-3,shift=-2400", "complete; results.mode=upsert",
     "fail; causes: wrong_window"},
    {"wrong_window: not if those rows have other figures", "s0-119",
     "s0-59 | s60-119,shift=-1200,amount=7.07", "complete; results.mode=upsert",
     "fail; causes: unexplained, window_missing"},
    {"wrong_window: not if another amount turns up", "s0-119", "* ~s8,shift=600,amount=0.07", "complete",
     "fail; found: events_lost exact s8, unexplained none"},

    /* 3,000,000,000 - 2^32 = -1,294,967,296. */
    {"integer_overflow: whole numbers", "x0-2,amount=1000000000", "* @*,total=-1294967296", "complete",
     "fail; found: integer_overflow exact; /findings/0/detail has signed 32-bit integer, which wraps"},
    {"integer_overflow: cents", "x0-2,amount=10000000.00", "* @*,total=-12949672.96", "complete",
     "fail; found: integer_overflow exact; /findings/0/detail has hundredths"},
    {"integer_overflow: a type that stops at its limit", "x0-2,amount=1000000000", "* @*,total=2147483647",
     "complete", "fail; found: integer_overflow exact"},
    {"integer_overflow: not one more", "x0-2,amount=1000000000", "* @*,total=-1294967295", "complete",
     "fail; found: unexplained none"},

    {"null_as_zero: in an average", "x,amount=10 y,amount=20 z,amount=null", "@0:a,n=3,mean=10.00",
     "complete; metric.measures={n: count, mean: {avg: amount}}", "fail; found: null_as_zero exact z"},
    {"null_as_zero: a greatest that starts from 0", "x,amount=-10 y,amount=-20", "@0:a,n=2,top=0",
     "complete; metric.measures={n: count, top: {max: amount}}", "fail; found: null_as_zero exact"},
    {"null_as_zero: a greatest of nulls may be either", "x,amount=null y,amount=null", "@0:a,n=2,top=0",
     "complete; metric.measures={n: count, top: {max: amount}}",
     "fail; found: null_as_zero exact x y; /findings/0/detail has starts from 0, or takes a null"},
    {"null_as_zero: not another wrong average", "x,amount=10 y,amount=20 z,amount=null",
     "@0:a,n=3,total=30,mean=11.00",
     "complete; metric.measures={n: count, total: {sum: amount}, mean: {avg: amount}}",
     "fail; found: unexplained none; /findings/0/detail has computes mean"},

    {"value_altered: a sign is lost", "s0-119 ~s8,amount=-12.34", "* ~s8,amount=12.34", "complete",
     "fail; found: value_altered exact s8"},
    {"value_altered: halves are rounded to even", "x0-2,step=600,amount=1.125", "* @*,total=1.12", "complete",
     "fail; found: value_altered exact x0, value_altered exact x1, value_altered exact x2"},
    {"value_altered: one rounding may be luck", "x,amount=1.126", "* @*,total=1.13", "complete",
     "fail; found: value_altered candidates x"},
    {"value_altered: not a sign that is gained", "s0-119 ~s8,amount=12.34", "* ~s8,amount=-12.34", "complete",
     "fail; found: unexplained none"},

    {"approximate: distinct counts that err both ways", "s0-119", "* @*,ids=31 @600,ids=29 @1200,ids=28",
     "complete; tills=1; metric.measures={n: count, ids: {count_distinct: id}}",
     "fail; found: approximate exact x4"},
    {"approximate: errors in one direction prove nothing", "s0-119", "* @*,ids=29",
     "complete; tills=1; metric.measures={n: count, ids: {count_distinct: id}}",
     "fail; found: approximate none x4"},
    {"approximate: not if they are far off", "s0-119", "* @*,ids=15",
     "complete; tills=1; metric.measures={n: count, ids: {count_distinct: id}}", "fail; causes: unexplained"},

    {"delete_ignored: a row that was deleted in time", "s0-8 s8,__deleted=true s9-119", "s0-119",
     "complete; keyed_by_id; events.changes=upsert; events.dedup=null",
     "fail; found: delete_ignored exact s8"},
    {"delete_ignored: deletes alone were left out of closed windows", "s0-119 s8,__deleted=true", "s0-119",
     "complete; keyed_by_id; events.changes=upsert; events.dedup=null",
     "fail; found: delete_ignored exact s8"},
    {"late_dropped: a row that left its window in the grace period, and came back too late",
     "s0-30 s8,__deleted=true s31-119 s8,amount=4.56", "s0-119 -s8",
     "complete; keyed_by_id; events.changes=upsert; events.dedup=null; metric.lateness.max_dropped=1",
     "pass; found: late_dropped exact accepted s8"},
    {"delete_ignored: not if the contract lets a closed window stay as it was",
     "s0-8 s8,amount=3.21 s9-119 s8,amount=4.56 s8,__deleted=true", "s0-119 ~s8,amount=3.21",
     "complete; keyed_by_id; events.changes=upsert; events.dedup=null; metric.lateness.max_dropped=1",
     "pass; found: late_dropped exact accepted s8"},

    {"stale_correction: a correction that was ignored", "s0-8 s8,amount=3.21,revision=2 s9-119", "s0-119",
     "complete", "fail; found: stale_correction exact s8"},
    {"stale_correction: both versions were counted", "s0-8 s8,amount=3.21,revision=2 s9-119", "*", "complete",
     "fail; found: stale_correction exact s8"},
    {"stale_correction: not if the correction came late", "s0-119 s8,amount=3.21,revision=2", "s0-119",
     "complete", "fail; found: late_dropped exact s8"},

    {"malformed_counted: a rejected schema", "s0-119 ~s8,schema=9", "*", "complete",
     "fail; found: malformed_counted exact s8"},
    {"malformed_counted: a field of the wrong type", "s0-119 ~s8,revision=x", "*", "complete",
     "fail; found: malformed_counted exact s8"},
    {"malformed_counted: an amount that is taken for 0", "x,amount=10 y,amount=20 z,amount=n/a",
     "@0:a,n=3,total=30,mean=10.00",
     "complete; metric.measures={n: count, total: {sum: amount}, mean: {avg: amount}}",
     "fail; causes: malformed_counted"},
    {"malformed_counted: not if the amount is another", "s0-119 ~s8,schema=9", "* ~s8,amount=0.07",
     "complete", "fail; found: unexplained none"},

    {"aborted_counted: records of an aborted transaction", "s0-119",
     "* x1,at=100,amount=4321.09 x2,at=110,amount=77.13", "complete",
     "fail; found: aborted_counted exact x1 x2; /events/read: 120",
     .aborted = "x1,at=100,amount=4321.09 x2,at=110,amount=77.13"},
    {"aborted_counted: not those of another window", "s0-119", "* x,at=100,amount=4321.09", "complete",
     "fail; found: unexplained none", .aborted = "x,at=700,amount=4321.09"},

    {"filter_mismatch: a filtered event was counted", "s0-119 ~s8,kind=test", "*", "complete",
     "fail; found: filter_mismatch exact s8"},
    {"filter_mismatch: a kind of event is left out whole", "s0-119 ~s3-119/13,kind=refund", "* -s3-119/13",
     "complete; tills=1",
     "fail; found: filter_mismatch exact s3-29/13, filter_mismatch exact s42 s55, "
     "filter_mismatch exact s68 s81, filter_mismatch exact s94 s107; /findings/0/detail has kind = refund"},
    {"filter_mismatch: amounts above a limit", "s0-119 " THREE_GREATEST, "* -s8 -s45 -s71", "complete",
     "fail; causes: filter_mismatch; /findings/0/evidence: exact; /findings/0/detail has amount >= 9500.25"},
    {"filter_mismatch: not if a greater amount was counted", "s0-119 ~s100,amount=9600.50 " THREE_GREATEST,
     "* -s8 -s45 -s71", "complete", "fail; causes: events_missing"},
    {"filter_mismatch: two of three may be the greatest by chance", "s0-119 " THREE_GREATEST,
     "* -s45 -s71 -s100", "complete", "fail; causes: events_missing"},
    {"filter_mismatch: not if others of the kind were counted", "s0-119 ~s3-119/13,kind=refund", "* -s42",
     "complete; tills=1", "fail; found: events_lost exact s42"},

    /* Of 24 windows, 12 lose their rows and 12 get others', and 12 later ones get rows: 36 for each till. */
    {"zone_mismatch: local labels", "s0-719,delay=95", "*,shift=7200", "complete",
     "fail; found: zone_mismatch exact; /findings/0/window_start: null; /findings/0/cells: 72; "
     "cells: 72 wrong"},
    /* Four hours of UTC touch five of India's, and none of the nine windows has the same start. */
    {"zone_mismatch: another grid", "s0-719,delay=95", "*",
     "complete; row_window=3600; metric.window={size: 1h, zone: Asia/Kolkata}",
     "fail; found: zone_mismatch exact; /findings/0/window_start: null; /findings/0/cells: 18; "
     "cells: 18 wrong"},
    {"zone_mismatch: not if one event is in the wrong window", "s0-719", "* ~s8,shift=7200", "complete",
     "fail; found: wrong_window exact s8 x2"},

    /* 1777852800 ms is in the window that begins at 1777800 s, in January 1970. */
    {"time_unit_mismatch: seconds read as milliseconds", "s0-719,delay=95", "*,at=-1776075000", "complete",
     "fail; found: time_unit_mismatch exact; /findings/0/window_start: null; /findings/0/cells: 50; "
     "cells: 50 wrong"},
    {"time_unit_mismatch: not if the rows are a day early", "s0-29", "*,shift=-86400 @*,n=1,total=1",
     "complete; tills=1; since=0", "fail; found: window_missing exact s0-29"},

    {"wrong_clock: the Kafka timestamp", "s0-719,delay=95", "*,shift=95", "complete",
     "fail; found: wrong_clock exact; /findings/0/window_start: null; /findings/0/cells: 50; cells: 50 "
     "wrong"},
    {"wrong_clock: not if the timestamps say otherwise", "s0-29,delay=0", "*,shift=95", "complete; tills=1",
     "fail; found: wrong_window exact s25-29 x2"},

    {"boundary_mismatch: an event counted in the window before", "s0-119 ~s30,at=600", "* ~s30,at=599",
     "complete", "fail; found: boundary_mismatch exact s30"},
    {"boundary_mismatch: an event counted in both windows", "s0-119 ~s30,at=600", "* s30,at=599", "complete",
     "fail; found: boundary_mismatch exact s30"},
    {"boundary_mismatch: in one of many groups", "s0-119 ~s30,at=600", "* ~s30,at=599", "complete; tills=8",
     "fail; found: boundary_mismatch exact s30"},
    {"boundary_mismatch: not one row among many wrong ones that fits by luck", "s0-39,at=0 s40-79,at=600",
     "* ~s1-39,amount=1.01 s40,at=0", "complete; tills=40", "fail; causes: unexplained"},
    {"boundary_mismatch: not if the window before has no row to show it", "s0-119 ~s30,at=600",
     "* -s30 -@0:a", "complete", "fail; causes: events_lost, window_missing"},
    {"boundary_mismatch: not an event a second after the boundary", "s0-119 ~s30,at=601", "* ~s30,at=599",
     "complete", "fail; found: wrong_window exact s30 x2"},

    {"window_end_mismatch: a quarter of the size", "s0-29", "* @*,window_end=150", "complete",
     "fail; found: window_end_mismatch exact"},
    {"window_end_mismatch: not the window's last millisecond", "s0-29", "* @*,window_end=599.999", "complete",
     "pass; found: none"},

    {"float_rounding: a sum in doubles", "x,amount=0.1 y,amount=0.2", "* @*,total=0.30000000000000004",
     "complete", "fail; found: float_rounding exact"},
    {"float_rounding: a few cells are a little off", "s0-119,amount=4000.01",
     "* @0,total=60000.150000000007 @1200:a,total=60000.150000000007", "complete",
     "fail; found: float_rounding exact; /findings/0/cells: 3"},
    {"float_rounding: not under a tolerance", "s0-119,amount=4000.01", "* @0,total=60000.150000000007",
     "complete; metric.measures.total.tolerance=0.001", "pass; found: none"},
    /* Floats are 1/128 apart here: 100000.01 is held as 100000 + 1/128, and adding 0.02 adds 3/128. */
    {"float_rounding: three sums in single precision",
     "x0-2,step=600,amount=100000.01 y0-2,step=600,amount=0.02 sort:at", "* @*,total=100000.03125",
     "complete", "fail; found: float_rounding exact"},
    {"float_rounding: three may be luck among more that do not fit",
     "x0-6,step=600,amount=100000.01 y0-6,step=600,amount=0.02 sort:at",
     "* @*,total=100000.5 @0,total=100000.03125 @600,total=100000.03125 @1200,total=100000.03125", "complete",
     "fail; found: float_rounding candidates, unexplained none x4"},
    {"float_rounding: one such sum may be luck", "x,amount=100000.01 y,amount=0.02",
     "* @*,total=100000.03125", "complete", "fail; found: float_rounding candidates"},
    {"float_rounding: nor a cent on whole amounts", "s0-119,amount=4000010000", "* @0:a,total=60000150000.01",
     "complete", "fail; found: unexplained none"},
    {"float_rounding: not a whole cent", "s0-119,amount=4000010000.00", "* @0:a,total=60000150000.01",
     "complete", "fail; found: unexplained none"},

    {"window_missing: no row for a cell", "s0-119", "* -@0:a", "complete",
     "fail; found: window_missing exact s0-28/2; /findings/0/observed: null"},
    {"window_missing: nothing more is said of ordinary rows", "s0-119", "* -@600", "complete",
     "fail; /findings/0/detail: the cell has events, and no row was published; /findings/0/remedy has sink"},
    {"window_missing: its events have what no counted event has", "s0-119 ~s30-59,amount=-7.25", "* -@600",
     "complete",
     "fail; causes: window_missing; /findings/0/detail has each event has amount < 0; /findings/0/remedy has "
     "filter"},
    {"window_missing: its amounts are far above all others", "s0-119 ~s30-59,amount=7654321.09", "* -@600",
     "complete", "fail; causes: window_missing; /findings/0/detail has each event has amount >= 7654321.09"},
    {"window_missing: amounts that have only grown say nothing", "s0-119,amount=5.25 ~s90-119,amount=9.75",
     "* -@1800", "complete", "fail; /findings/0/detail: the cell has events, and no row was published"},
    {"window_missing: nor does a trait, if no row is right", "s0-59,amount=-7.25", "@600:b,n=0,total=0",
     "complete", "fail; /findings/1/detail: the cell has events, and no row was published"},
    {"window_missing: other rows count events from nowhere", "s0-119",
     "* -@0:a @600:z,n=4,total=1.01 @1200:z,n=3,total=2.02", "complete",
     "fail; causes: unexplained, window_missing; /findings/2/detail has these may be among them"},
    {"window_missing: a row cannot be read", "s0-119", "* @0:a,n=many", "complete",
     "fail; causes: unreadable_row, window_missing; /findings/1/detail has among the rows that cannot be "
     "read"},
    {"window_missing: three windows lack whole partitions", TILL_BY_PARTITION, "* -s1-88/3 -s2-89/3",
     "complete; tills=3; partitions=3",
     "fail; causes: window_missing; /findings/0/detail has closed too early; /findings/0/remedy has slowest "
     "partition"},
    {"window_missing: not if their partitions' other groups are counted", "s0-119", "* -s0-88/2",
     "complete; partitions=3", "fail; /findings/0/detail: the cell has events, and no row was published"},
    {"window_missing: not if all its events came late", "s0-34 x,at=590,till=z s35-119", "* -x", "complete",
     "fail; found: late_dropped exact x"},

    {"false_zero: a row of zeros", "s0-119", "* @0:a,n=0,total=0", "complete",
     "fail; found: false_zero exact s0-28/2"},
    {"false_zero: not if only the sum is zero", "s0-119", "* @0:a,total=0", "complete",
     "fail; found: unexplained none"},

    {"null_group_dropped: it is never published", "s0-119 ~s8,till=null", "* -s8", "complete",
     "fail; found: null_group_dropped exact s8; /findings/0/group/till: null"},
    {"null_group_dropped: also in a window that has no other group", "s0-119 ~s8,till=null ~s30-59,till=null",
     "* -s8 -s30-59", "complete",
     "fail; found: null_group_dropped exact s8, null_group_dropped exact s30-59"},
    {"null_group_dropped: not there, if other groups lack rows too", "s0-119 ~s8,till=null ~s30-59,till=null",
     "* -s8 -s30-89", "complete", "fail; /summary has window_missing (3), null_group_dropped (1)"},
    {"null_group_dropped: not if another window has it", "s0-119 ~s8-38/30,till=null", "* -s8", "complete",
     "fail; found: window_missing exact s8"},

    {"repeated_row: the same row twice", "s0-119", "* | s0-28/2", "complete",
     "fail; found: repeated_row exact"},
    {"repeated_row: not under at_least_once", "s0-119", "* | s0-28/2", "results.delivery=at_least_once",
     "pass; found: none"},
    {"repeated_row: rows that differ, even under at_least_once", "s0-119", "s0-28/2 @*,n=2 | *",
     "complete; results.delivery=at_least_once", "fail; found: repeated_row exact"},
    {"repeated_row: what the last row lacks is not lost if another counts it", "s0-119", "s0-10 | s10-119",
     "complete; tills=1", "fail; found: repeated_row exact"},

    {"split_row: rows that add up to the cell", "s0-119", "s0-9 | s10-119", "complete; tills=1",
     "fail; found: split_row exact"},
    {"split_row: not if they add up to more", "s0-119", "s0-9 | *", "complete; tills=1",
     "fail; found: repeated_row exact"},

    {"window_reopened: a late event replaces a finished cell", WITH_LATE_X, "* -x | x",
     "complete; results.mode=upsert; metric.lateness.max_dropped=5", "fail; found: window_reopened exact x"},
    {"window_reopened: not if it is added to the cell", WITH_LATE_X, "* -x | s0-28/2 x",
     "complete; results.mode=upsert", "pass; found: none"},

    /* Partition 1 has s2, s3, s6, s7 and so on, up to s34 at 687 s. */
    {"stalled_partition: one falls silent", "s0-119 -s35-119/4 -s38-119/4", "s0-29", "partitions=2",
     "inconclusive; found: stalled_partition none warn; /summary has partition 1"},
    {"stalled_partition: not if the pipeline has published without it", "s0-119 -s35-119/4 -s38-119/4", "*",
     "partitions=2", "pass; found: none"},

    {"unexplained: a row that was overwritten blames no event", "s0-119", "* @0:a,n=9,total=31415.92",
     "complete", "fail; found: unexplained none"},
    {"unexplained: a row with no events has no expected figures", "s0-119", "* x,at=5,till=z,amount=1",
     "complete", "fail; found: unexplained none; /findings/0/group/till: z; /findings/0/expected: null"},
    {"unexplained: not if one event makes the difference", "s0-119", "* -s44", "complete",
     "fail; found: events_lost exact s44"},

    {"not_examined: a wrong cell, with only a baseline to go by", "", "s0-119 -s44",
     "complete; fact.with_events=paritydrill reconcile", "fail; found: not_examined none",
     .baseline = "s0-119"},
    {"not_examined: the remedy reads only the wrong windows", "", "s0-359 -s44 -s284",
     "complete; fact.with_events=paritydrill reconcile",
     "fail; found: not_examined none x2; /findings/0/remedy has --since 2026-05-04T00:10:00Z --until "
     "2026-05-04T00:20:00Z",
     .baseline = "s0-359"},
    {"not_examined: not if the events were read too", "s0-119", "* -s44", "complete",
     "fail; found: events_lost exact s44", .baseline = "*"},

    {"row_missing: no event accounts for it", "s0-9", "*", WITH_COMMAND("z"),
     "fail; found: row_missing none"},
    {"row_missing: not if it was published", "s0-9", "* x,till=z", WITH_COMMAND("z"), "pass; found: none"},
    {"row_unexpected: the command does not give it", "s0-9", "* x,till=z", WITH_COMMAND(""),
     "fail; found: row_unexpected none"},
    {"row_unexpected: not if it does", "s0-9", "*", WITH_COMMAND(""), "pass; found: none"},

    {"assert_failed: a row breaks a rule", "x,amount=-1", "*", "complete; metric.asserts=[total >= 0]",
     "fail; found: assert_failed none"},
    {"assert_failed: a null breaks none", "x,amount=null", "* @*,total=null",
     "complete; metric.asserts=[total > 0]", "pass; found: none"},

    {"dead_letter_missing: a malformed record has none", "s0-119 ~s8,amount=n/a", "* -s8",
     "events.on_malformed=dead_letter", "fail; found: dead_letter_missing exact s8", .dead_letters = ""},
    {"dead_letter_missing: a filtered event needs none", "s0-119 ~s8,kind=test", "* -s8",
     "events.on_malformed=dead_letter", "pass; found: none", .dead_letters = ""},

    {"mixed_versions: within one window", "s0-119", "* @*,v=1 @0:a,v=2", "results.version=v",
     "pass; found: mixed_versions none warn"},
    {"mixed_versions: not between windows", "s0-119", "* @*,v=1 @0,v=2", "results.version=v",
     "pass; found: none"},

    {"pipeline_died: the first record that it had not committed", "s0-119", "s0-29",
     "drill; committed=50; fact.died=exited with status 1", "fail; found: pipeline_died none s50"},
    {"pipeline_died: not if it only failed to drain", "s0-119", "s0-29",
     "drill; committed=50; fact.undrained=it timed out", "inconclusive; found: none"},

    {"unreadable_row: a figure that is no number", "s0-119", "* | s0 @*,total=NaN", "",
     "fail; found: unreadable_row none"},
    {"unreadable_row: not a field that the contract does not know", "s0-119", "* @*,other=NaN", "",
     "pass; found: none"},
};

static void every_cause_has_a_row_and_a_near_miss(void **state)
{
    (void)state;
    for (size_t i = 0; judge_cause_name(i) != NULL; i++) {
        judge_cases_cover(cases, COUNT_OF(cases), judge_cause_name(i), judge_cause_name(i));
    }
}

int main(void)
{
    return RUN_CASES(cases) + RUN_TESTS(cmocka_unit_test(every_cause_has_a_row_and_a_near_miss));
}
