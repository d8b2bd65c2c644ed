/* The reasons that the input's own records show: where they begin and end, and what lies between. */
#include "compare/coverage/hole_reasons.h"

#include "compare/coverage/change_stream_holes.h"
#include "compare/coverage/coverage.h"
#include "compare/coverage/running_totals.h"

const struct hole_kind_info hole_kinds[HOLE_KIND_COUNT] = {
    [HOLE_INPUT_START] = {"input_starts", CELL_PARTIAL},
    [HOLE_INPUT_END] = {"input_ends", CELL_OPEN},
    [HOLE_INPUT_GAP] = {"input_gap", CELL_PARTIAL},
    [HOLE_UNREADABLE] = {"unreadable_records", CELL_PARTIAL},
    [HOLE_ORDER] = {"arrival_order_unknown", CELL_PARTIAL},
    [HOLE_RETENTION] = {"retention", CELL_PARTIAL},
    [HOLE_COMPACTION] = {"compaction", CELL_PARTIAL},
    [HOLE_RESULTS_START] = {"results_start", CELL_PARTIAL},
    [HOLE_RESULTS_GAP] = {"results_gap", CELL_PARTIAL},
    [HOLE_RESULTS_END] = {"results_end", CELL_OPEN},
    [HOLE_OPEN_TRANSACTION] = {"open_transaction", CELL_OPEN},
    [HOLE_GROUP_BEHIND] = {"group_behind", CELL_OPEN},
    [HOLE_FUTURE_EVENT] = {"future_event", CELL_OPEN},
    [HOLE_STALLED_PARTITION] = {"stalled_partition", CELL_OPEN},
    [HOLE_IDLE_KEYS] = {"idle_keys", CELL_OPEN},
    [HOLE_NO_EVENTS] = {"no_events", CELL_OPEN},
    [HOLE_OPEN] = {"open", CELL_OPEN},
};

#define TEXT(...) arena_printf(&comparison->arena, __VA_ARGS__)
#define TIME(time_ms) calendar_text(&comparison->arena, time_ms)

const char *since_flag_text(const struct comparison *comparison, int64_t time_ms)
{
    struct arena *arena = &comparison->analysis->arena;
    return arena_printf(arena, "--since %s",
                        calendar_text(arena, grid_next(&comparison->metric->grid, time_ms)));
}

const char *until_flag_text(const struct comparison *comparison, int64_t time_ms)
{
    struct arena *arena = &comparison->analysis->arena;
    return arena_printf(arena, "--until %s",
                        calendar_text(arena, grid_first(&comparison->metric->grid, time_ms)));
}

void hole_reasons_add_unreadable(struct comparison *comparison, const struct timeline *timeline)
{
    struct coverage *coverage = comparison->coverage;
    const struct record_problems *problems = timeline->problems;
    for (size_t i = 0; i < timeline->unreadable.count; i++) {
        const struct unreadable_stretch *stretch = &timeline->unreadable.items[i];
        struct window times = stretch->times;
        const char *when =
            TEXT("%s%s", times.start_ms != TIME_NONE ? TEXT(" after %s", TIME(times.start_ms)) : "",
                 times.end_ms != INT64_MAX ? TEXT(" up to %s", TIME(times.end_ms)) : "");
        LIST_PUSH(coverage->reasons,
                  (struct hole_reason){
                      HOLE_UNREADABLE, times, EXCUSES_SURPLUS, STOPS_ALWAYS, .lacks_events = true,
                      .detail = TEXT("%lld records%s are malformed or of a rejected schema%s (the first: %s)",
                                     (long long)stretch->records, when,
                                     stretch->is_of_partition ? ", which is most of one partition's"
                                     : when[0] != '\0'        ? ", which is most of them"
                                                              : "",
                                     problems->first_problem),
                      .remedy = "Fix the producers, or make the contract describe what they send."});
    }
}

/* When a partition's records begin, unless none can precede them. */
static struct extent find_start(const struct comparison *comparison, const struct partition_fact *fact)
{
    const struct coverage *coverage = comparison->coverage;
    const struct timeline *timeline = &coverage->timeline;
    if (fact->whole != 0 || fact->input != (int64_t)comparison->metric->input->index) {
        return (struct extent){TIME_NONE};
    }
    if ((uint64_t)fact->partition < timeline->partitions.count &&
        timeline->partitions.items[fact->partition].progress.count > 0) {
        return timeline->partitions.items[fact->partition].extent;
    }
    /* One that is silent through a drill may have been written to until it began. One that a capture read
     * from its start, and found empty, has lost all that it held. */
    int64_t last_ms = timeline->extent.reached_ms;
    return comparison->analysis->is_drill             ? timeline->extent
           : coverage->selected.start_ms == TIME_NONE ? (struct extent){last_ms, last_ms}
                                                      : (struct extent){TIME_NONE};
}

/* A record before a partition's first may be ahead of it by as much as events are out of order. */
static void add_cut_partitions(struct comparison *comparison)
{
    struct coverage *coverage = comparison->coverage;
    const struct facts *facts = comparison->analysis->facts;
    int64_t allowed_ms = comparison->metric->lateness.allowed_ms;
    int64_t busy_until_ms = coverage->timeline.extent.first_ms + comparison->metric->grid.every_ms / 2;
    int64_t busy_ms = TIME_NONE;
    struct extent last = {TIME_NONE, TIME_NONE};
    int64_t last_partition = 0;
    for (size_t i = 0; i < facts->partitions.count; i++) {
        struct extent start = find_start(comparison, &facts->partitions.items[i]);
        if (start.first_ms <= busy_until_ms || comparison->analysis->is_drill) {
            busy_ms = GREATER(busy_ms, start.first_ms);
        }
        if (start.first_ms != TIME_NONE && start.settled_ms > last.settled_ms) {
            last = start;
            last_partition = facts->partitions.items[i].partition;
        }
    }
    if (last.first_ms == TIME_NONE) {
        return;
    }
    struct hole_reason reason = {HOLE_INPUT_START, .lacks_events = true, .waived = coverage->complete,
                                 .remedy = TEXT("Read the input from an earlier offset, or give %s.",
                                                since_flag_text(comparison, last.settled_ms + allowed_ms))};
    if (busy_ms != TIME_NONE) {
        coverage->first_windows_ms = busy_ms + allowed_ms;
        reason.times = (struct window){TIME_NONE, busy_ms + allowed_ms};
        /* A drill's pipeline may have begun to read at any offset. */
        reason.excuses = coverage->is_drilled ? EXCUSES_ALL : EXCUSES_ALL_BUT_SHORTFALL;
        reason.detail =
            TEXT("the events begin at %s, past offset 0", TIME(coverage->timeline.extent.first_ms));
        LIST_PUSH(coverage->reasons, reason);
    }
    reason.times = (struct window){TIME_NONE, last.settled_ms + allowed_ms};
    reason.excuses = EXCUSES_SURPLUS;
    reason.detail = TEXT("partition %s%lld begins past offset 0, with no event before %s",
                         comparison->metric->input->prefix, (long long)last_partition, TIME(last.first_ms));
    if (!comparison->analysis->is_drill) {
        LIST_PUSH(coverage->reasons, reason);
    }
}

/* A file with no offsets may begin anywhere. Where it begins with its first window, nothing suggests a cut,
 * so a difference there must not pass unseen. */
static void add_file_start(struct comparison *comparison)
{
    struct coverage *coverage = comparison->coverage;
    const struct extent *extent = &coverage->timeline.extent;
    const struct grid *grid = &comparison->metric->grid;
    int64_t allowed_ms = comparison->metric->lateness.allowed_ms;
    int64_t start_ms = grid_floor(grid, extent->first_ms);
    coverage->first_windows_ms = timeline_has_room(&coverage->timeline, extent->first_ms - start_ms)
                                     ? extent->first_ms + allowed_ms
                                     : start_ms - 1;
    LIST_PUSH(coverage->reasons,
              (struct hole_reason){
                  HOLE_INPUT_START,
                  {TIME_NONE, extent->settled_ms + allowed_ms},
                  EXCUSES_SURPLUS,
                  .lacks_events = true,
                  .waived = coverage->complete,
                  .detail = TEXT("the events begin at %s, and the rows may count earlier ones",
                                 TIME(extent->first_ms)),
                  .remedy = TEXT(
                      "Export the earlier events too, or give %s. If no event is missing, add --complete.",
                      since_flag_text(comparison, extent->settled_ms + allowed_ms))});
}

/* A capture ends at one moment on every partition, but a file may end anywhere on each. */
static void add_file_end(struct comparison *comparison)
{
    struct coverage *coverage = comparison->coverage;
    const struct timeline *timeline = &coverage->timeline;
    int64_t from_ms = timeline->slowest_ms - comparison->metric->lateness.allowed_ms;
    int64_t last_ms = timeline->extent.reached_ms;
    bool cut =
        timeline_has_room(&coverage->timeline, grid_next(&comparison->metric->grid, last_ms) - last_ms);
    LIST_PUSH(
        coverage->reasons,
        (struct hole_reason){
            HOLE_INPUT_END,
            {from_ms, INT64_MAX},
            EXCUSES_SURPLUS,
            cut ? STOPS_INSIDE : STOPS_ANY_CELL,
            .lacks_events = true,
            .waived = coverage->complete,
            .detail =
                TEXT("the events%s end at %s, and the rows may count later ones",
                     timeline->slowest_ms < last_ms ? " of one partition" : "", TIME(timeline->slowest_ms)),
            .remedy = TEXT("Export the later events too, or give %s. If no event is missing, add --complete.",
                           until_flag_text(comparison, from_ms))});
}

/* Whether the events that the selected rows lack could all be late ones that the contract allows it to drop.
 */
static bool fits_late_budget(const struct comparison *comparison)
{
    const struct metric *metric = comparison->metric;
    if (metric->lateness.policy == LATENESS_SIDE_OUTPUT) {
        return true;
    }
    int64_t events = 0;
    long double lacking = 0;
    for (uint32_t i = 0; i < comparison->cells.count; i++) {
        int64_t surplus = 0;
        if (comparison->cells.items[i].state == CELL_RIGHT) {
            events += comparison->expected.cells.items[i].events;
            lacking += comparison_surplus(comparison, i, &surplus) ? (long double)GREATER(-surplus, 0) : 0;
        }
    }
    /* The cells count an event once for each window that holds it. */
    long double allowed = (long double)lateness_drop_budget(&metric->lateness, events) *
                          (metric->lateness.max_dropped.relative
                               ? 1
                               : (long double)metric->grid.size_ms / (long double)metric->grid.every_ms);
    return lateness_limit_ms(&metric->lateness) != INT64_MAX && allowed >= 1 && lacking <= allowed;
}

static void add_unknown_order(struct comparison *comparison)
{
    struct coverage *coverage = comparison->coverage;
    const struct dedup *dedup = &comparison->metric->input->dedup;
    const char *sign = coverage->timeline.order == ORDER_OTHER
                           ? "are not in the order of their arrival"
                           : "are in time order, and may have been sorted";
    struct hole_reason reason = {
        HOLE_ORDER,
        {TIME_NONE, INT64_MAX},
        EXCUSES_SHORTFALL,
        STOPS_ANY_CELL,
        .remedy = "Export the events in the order of their arrival, or dump the topic with its "
                  "offsets and timestamps (kcat -J)."};
    if (coverage->timeline.order == ORDER_OTHER &&
        comparison_input(comparison)->classes[EVENT_DUPLICATE] > 0 &&
        (dedup->keep == KEEP_LAST || dedup->within_ms > 0)) {
        reason.excuses = EXCUSES_DIFFERENCE;
        reason.lacks_events = true;
        reason.detail = TEXT("the events %s, which decides the duplicate that counts", sign);
        LIST_PUSH(coverage->reasons, reason);
    } else if (comparison->side == SIDE_RESULTS && grid_has_windows(&comparison->metric->grid) &&
               fits_late_budget(comparison)) {
        reason.detail =
            TEXT("the events %s, so nothing shows whether those that the rows lack came late", sign);
        LIST_PUSH(coverage->reasons, reason);
    }
}

/* An engine may refuse an event from a wrong clock, and then need not publish a row for the windows that it
 * would close.
 */
static void add_future_events(struct comparison *comparison)
{
    struct coverage *coverage = comparison->coverage;
    const struct timeline *timeline = &coverage->timeline;
    if (timeline->slowest_believed_ms > timeline->slowest_ms) {
        int64_t from_ms = timeline->slowest_ms - comparison->metric->lateness.allowed_ms;
        LIST_PUSH(coverage->reasons,
                  (struct hole_reason){
                      HOLE_FUTURE_EVENT,
                      {from_ms, INT64_MAX},
                      EXCUSES_MISSING_ROW,
                      timeline->extent.ends_far_ahead ? STOPS_ANY_CELL : STOPS_INSIDE,
                      .waived = coverage->complete,
                      .detail = TEXT(
                          "the events reach %s, and only a few that are dated %s close the later windows",
                          TIME(timeline->slowest_ms), TIME(timeline->slowest_believed_ms)),
                      .remedy = TEXT("Run it again once more events have come, or give %s.",
                                     until_flag_text(comparison, from_ms))});
    }
}

/* Selected windows that lie outside the events. Where the offsets show that none were missed, such windows
 * are rightly empty, but a period that is mostly empty has not been checked. */
static void add_uncovered_selection(struct comparison *comparison, bool start_is_known)
{
    struct coverage *coverage = comparison->coverage;
    const struct extent *extent = &coverage->timeline.extent;
    const struct grid *grid = &comparison->metric->grid;
    struct window held = {grid_first(grid, extent->first_ms), grid_next(grid, extent->reached_ms)};
    struct window asked = {coverage->selected.start_ms != TIME_NONE ? coverage->selected.start_ms
                                                                    : held.start_ms,
                           coverage->asked_until_ms != INT64_MAX ? coverage->asked_until_ms : held.end_ms};
    bool mostly_empty = 4 * (LESSER(held.end_ms, asked.end_ms) - GREATER(held.start_ms, asked.start_ms)) <
                            asked.end_ms - asked.start_ms &&
                        !(coverage->is_continuous && coverage->is_live);
    struct hole_reason reason = {HOLE_NO_EVENTS, .excuses = EXCUSES_NOTHING, .weight = STOPS_ALWAYS,
                                 .waived = coverage->complete};
    if (grid_next(grid, asked.start_ms - 1) < held.start_ms && (mostly_empty || !start_is_known)) {
        reason.times = (struct window){asked.start_ms, held.start_ms - 1};
        reason.detail = TEXT("windows from %s were asked for, and the events begin at %s",
                             TIME(asked.start_ms), TIME(extent->first_ms));
        reason.remedy = "Find the earlier events, or ask only for the period that has events.";
        LIST_PUSH(coverage->reasons, reason);
    }
    if (asked.end_ms > held.end_ms && (mostly_empty || !coverage->is_live)) {
        reason.times = (struct window){held.end_ms, asked.end_ms - 1};
        reason.detail = TEXT("windows up to %s were asked for, and the events end at %s", TIME(asked.end_ms),
                             TIME(extent->reached_ms));
        reason.remedy = "Find out why there are no later events, or ask only for the period that has events.";
        LIST_PUSH(coverage->reasons, reason);
    }
}

static void add_ends(struct comparison *comparison)
{
    if (comparison_offsets(comparison)->any_absent) {
        add_file_start(comparison);
    } else if (!comparison->coverage->knows_gaps) {
        add_cut_partitions(comparison);
    }
    if (!comparison->coverage->is_live) {
        add_file_end(comparison);
    }
}

/* An export that failed, or a topic whose records have all expired, is no evidence against the rows. */
static void add_empty_input(struct comparison *comparison)
{
    struct coverage *coverage = comparison->coverage;
    const struct input *input = comparison->metric->input;
    if (coverage->is_drilled || comparison->analysis->lacks_events || comparison->row_count == 0) {
        return;
    }
    LIST_PUSH(coverage->reasons,
              (struct hole_reason){
                  HOLE_NO_EVENTS,
                  {TIME_NONE, INT64_MAX},
                  EXCUSES_DIFFERENCE,
                  STOPS_ANY_CELL,
                  .lacks_events = true,
                  .waived = coverage->complete,
                  .detail = input->is_one_of_several
                                ? TEXT("there are rows, and the input %s has no events", input->name)
                                : "there are rows, and the input has no events",
                  .remedy = "Check the export, or the topic's name and retention. If there were no events, "
                            "add --complete."});
}

bool hole_reasons_find_in_input(struct comparison *comparison, struct error *error)
{
    struct coverage *coverage = comparison->coverage;
    /* A scenario may make as many records unreadable as it likes. */
    if (!coverage->is_drilled) {
        hole_reasons_add_unreadable(comparison, &coverage->timeline);
    }
    if (coverage->timeline.progress.count == 0) {
        add_empty_input(comparison);
        return true;
    }
    bool has_windows = grid_has_windows(&comparison->metric->grid);
    if (has_windows) {
        add_ends(comparison);
    } else if (!running_totals_find_reasons(comparison, error)) {
        return false;
    }
    if (comparison->metric->input->changes != CHANGES_NONE &&
        !change_stream_find_reasons(comparison, error)) {
        return false;
    }
    hole_reasons_find_unseen_events(comparison);
    if (coverage->timeline.order != ORDER_ARRIVAL) {
        add_unknown_order(comparison);
    }
    if (has_windows && comparison->side == SIDE_RESULTS && comparison->closing.start_ms == TIME_NONE) {
        add_future_events(comparison);
    }
    if (has_windows && !coverage->is_drilled) {
        bool start_is_known = true;
        for (size_t i = 0; i < coverage->reasons.count; i++) {
            const struct hole_reason *reason = &coverage->reasons.items[i];
            start_is_known &= !reason->lacks_events || reason->kind == HOLE_INPUT_END ||
                              reason->times.start_ms != TIME_NONE;
        }
        add_uncovered_selection(comparison, start_is_known);
    }
    return true;
}
