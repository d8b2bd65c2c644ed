/* The signs that the rows count events which the snapshot lacks, elsewhere than in its first and last
 * windows. Each excuses only a surplus, and --complete waives it. */
#include "compare/coverage/coverage.h"

#define TEXT(...) arena_printf(&comparison->arena, __VA_ARGS__)
#define TIME(time_ms) calendar_text(&comparison->arena, time_ms)

enum {
    PAUSE_SPACINGS = 10, /* a pause as long as this many events take is unusual */
    LATE_SHARE = 100     /* at most one event in this many comes after the allowed lateness */
};

static const struct window ALL_TIMES = {TIME_NONE, INT64_MAX};

static void add(struct comparison *comparison, struct hole_reason reason)
{
    reason.excuses = EXCUSES_SURPLUS;
    reason.waived = comparison->coverage->complete;
    LIST_PUSH(comparison->coverage->reasons, reason);
}

static struct window with_margin(struct window times, int64_t margin_ms)
{
    return (struct window){times.start_ms - margin_ms, times.end_ms + margin_ms};
}

static void add_skipped_offsets(struct comparison *comparison)
{
    const struct timeline *timeline = &comparison->coverage->timeline;
    struct window skips = {INT64_MAX, TIME_NONE};
    int64_t skipped = 0;
    for (size_t i = 0; i < timeline->partitions.count; i++) {
        window_widen(&skips, timeline->partitions.items[i].skips);
        skipped += LESSER(timeline->offsets->partitions.items[i].skipped, INT32_MAX);
    }
    if (skips.end_ms != TIME_NONE) {
        add(comparison,
            (struct hole_reason){HOLE_INPUT_GAP, with_margin(skips, comparison->metric->lateness.allowed_ms),
                                 .lacks_events = true, .events_max = skipped,
                                 .detail = "the dump skips offsets, and the rows may count their records",
                                 .remedy = "Use a dump from before compaction. If the offsets are those of "
                                           "transactions, add --complete."});
    }
}

static void add_missing_partition(struct comparison *comparison)
{
    const struct offsets *offsets = comparison_offsets(comparison);
    for (size_t i = 0; i < offsets->partitions.count; i++) {
        if (offsets->partitions.items[i].next == 0) {
            add(comparison,
                (struct hole_reason){
                    HOLE_INPUT_GAP, ALL_TIMES, .weight = STOPS_ANY_CELL,
                    .detail = TEXT("the dump has no record of partition %s%zu, and the rows may count some",
                                   comparison->metric->input->prefix, i),
                    .remedy = "Dump every partition. If that one is empty, add --complete."});
            return;
        }
    }
}

static bool has_row_without_events(const struct comparison *comparison, uint32_t cell)
{
    return comparison->expected.cells.items[cell].events == 0 &&
           comparison->cells.items[cell].current != NULL && !comparison_agrees(comparison, cell);
}

/* A file with no offsets may lack a stretch in its middle. The sign is windows that have rows and no event.
 */
static void add_empty_windows(struct comparison *comparison)
{
    struct coverage *coverage = comparison->coverage;
    const struct cell_table *table = &comparison->expected;
    struct interner with_events = {0};
    for (uint32_t i = 0; i < comparison->cells.count; i++) {
        if (table->cells.items[i].events > 0) {
            (void)interner_add(&with_events, INTERNER_KEY(table->cells.items[i].window.start_ms));
        }
    }
    struct window empty = {INT64_MAX, TIME_NONE};
    for (uint32_t i = 0; i < comparison->cells.count; i++) {
        struct window window = table->cells.items[i].window;
        if (window.start_ms > coverage->timeline.extent.first_ms &&
            window.end_ms < coverage->timeline.extent.reached_ms && has_row_without_events(comparison, i) &&
            interner_find(&with_events, INTERNER_KEY(window.start_ms)) == INTERNER_ABSENT &&
            grid_floor(&comparison->metric->grid, window.start_ms) == window.start_ms) {
            window_widen(&empty, window);
        }
    }
    /* The results may begin just where such a stretch ends. */
    int64_t first_row_ms = coverage->published.start_ms;
    if (first_row_ms > coverage->timeline.extent.first_ms &&
        first_row_ms < coverage->timeline.extent.reached_ms) {
        int64_t before_ms = grid_floor(&comparison->metric->grid, first_row_ms - 1);
        if (interner_find(&with_events, INTERNER_KEY(before_ms)) == INTERNER_ABSENT) {
            window_widen(&empty, (struct window){before_ms, first_row_ms});
        }
    }
    interner_free(&with_events);
    /* The cut may take all but a few events of the next window too. */
    int64_t margin_ms = coverage_step_ms(comparison->metric);
    if (empty.end_ms != TIME_NONE) {
        add(comparison,
            (struct hole_reason){
                HOLE_INPUT_GAP, with_margin(empty, margin_ms), .weight = STOPS_ANY_CELL, .lacks_events = true,
                .detail = TEXT("windows between %s and %s have no event at all, and the rows may count some",
                               TIME(empty.start_ms), TIME(empty.end_ms)),
                .remedy = "Export the events of those windows too. If there are none, add --complete."});
    }
}

/* A shorter stretch that a file lacks leaves a pause. */
static void add_pause(struct comparison *comparison)
{
    const struct timeline *timeline = &comparison->coverage->timeline;
    struct window pause = timeline->longest_pause;
    int64_t length_ms = pause.end_ms - pause.start_ms;
    if (length_ms > PAUSE_SPACINGS * timeline_spacing_ms(timeline) && length_ms >= timeline->window_ms / 2) {
        add(comparison,
            (struct hole_reason){
                HOLE_INPUT_GAP, with_margin(pause, comparison->metric->lateness.allowed_ms),
                .weight = STOPS_ANY_CELL,
                .detail = TEXT("the file has no event between %s and %s, and the rows may count some",
                               TIME(pause.start_ms), TIME(pause.end_ms)),
                .remedy = "Export the events of that time too. If there are none, add --complete."});
    }
}

/* A file that is sorted by another column, and cut short, lacks whole cells of any window. */
static void add_sorted_cut(struct comparison *comparison)
{
    const struct extent *extent = &comparison->coverage->timeline.extent;
    int64_t cells = 0;
    for (uint32_t i = 0; i < comparison->cells.count; i++) {
        struct window window = comparison->expected.cells.items[i].window;
        cells += window.start_ms > extent->first_ms && window.end_ms < extent->reached_ms &&
                 has_row_without_events(comparison, i);
    }
    if (cells > 1) {
        add(comparison,
            (struct hole_reason){
                HOLE_INPUT_GAP, ALL_TIMES, .weight = STOPS_ANY_CELL,
                .detail = TEXT("the events are not in time order and %lld rows have none, so the export may "
                               "have been cut short",
                               (long long)cells),
                .remedy =
                    "Export the events with no limit on their number. If none is missing, add --complete."});
    }
}

/* A record that came after the file was made may belong to an old window. Under `restate` that is routine.
 * Otherwise it is rare, and needs rows that were read after the events. */
static void add_later_arrivals(struct comparison *comparison)
{
    const struct timeline *timeline = &comparison->coverage->timeline;
    const struct lateness *lateness = &comparison->metric->lateness;
    struct hole_reason reason = {
        HOLE_INPUT_END, ALL_TIMES, .weight = STOPS_ANY_CELL,
        .detail = TEXT("the events end at %s, and the rows may count late ones that came after that",
                       TIME(timeline->slowest_ms)),
        .remedy = "Export the events after the rows. If no event is missing, add --complete."};
    bool rows_are_later = coverage_count_windows_beyond(comparison, HOLE_INPUT_END) > 0;
    if (lateness->policy == LATENESS_RESTATE) {
        reason.times.start_ms =
            lateness->horizon_ms > 0 ? timeline->slowest_ms - lateness->horizon_ms : TIME_NONE;
        reason.lacks_events = rows_are_later;
        reason.may_hide_revisions = true;
        add(comparison, reason);
    } else if (rows_are_later) {
        reason.events_max = GREATER(timeline->progress.count / LATE_SHARE, PROGRESS_STRAYS_MAX);
        add(comparison, reason);
    }
}

/* The pipeline may be able to read what the contract cannot. */
static void add_unreadable_events(struct comparison *comparison)
{
    const struct timeline *timeline = &comparison->coverage->timeline;
    const struct record_problems *problems = &comparison_input(comparison)->problems;
    if (problems->bad_count > 0) {
        add(comparison,
            (struct hole_reason){
                HOLE_UNREADABLE,
                timeline->order == ORDER_OTHER ? ALL_TIMES
                                               : with_margin(timeline->unreadable_times, timeline->step_ms),
                .weight = STOPS_ANY_CELL, .events_max = problems->bad_count,
                .detail = TEXT(
                    "the rows may count records that are malformed or of a rejected schema (the first: %s)",
                    problems->first_problem),
                .remedy = "Make the contract describe what the producers send. If no such record should "
                          "count, add --complete."});
    }
}

void hole_reasons_find_unseen_events(struct comparison *comparison)
{
    const struct coverage *coverage = comparison->coverage;
    if (comparison_offsets(comparison)->any_absent) {
        add_empty_windows(comparison);
        if (coverage->timeline.order == ORDER_OTHER) {
            add_sorted_cut(comparison);
        } else {
            add_pause(comparison);
        }
    } else if (!coverage->is_live) {
        add_missing_partition(comparison);
    }
    if (!coverage->is_live) {
        add_skipped_offsets(comparison);
        add_later_arrivals(comparison);
    }
    if (!coverage->is_drilled) {
        add_unreadable_events(comparison);
    }
}
