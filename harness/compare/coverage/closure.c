#include "compare/coverage/closure.h"

#include "compare/cell_walk.h"
#include "compare/coverage/coverage.h"
#include "packet/gaps.h"

static bool note_key_watermark(void *context, struct cell_walk *walk, struct error *error)
{
    (void)error;
    struct window_closure *closure = context;
    struct comparison *comparison = closure->comparison;
    int64_t watermark_ms = watermark_reached_ms(&comparison->watermark, walk->entry);
    for (size_t i = 0; entry_counts(walk->entry) && i < walk->window_count; i++) {
        int64_t *least_ms = &closure->key_watermarks_ms[cell_walk_cell(walk, i)];
        *least_ms = LESSER(*least_ms, watermark_ms);
    }
    return true;
}

static bool find_key_watermarks(struct window_closure *closure, struct error *error)
{
    const struct comparison *comparison = closure->comparison;
    closure->key_watermarks_ms =
        pager_new(comparison->analysis->pager, comparison->cells.count, sizeof(int64_t));
    for (size_t i = 0; i < comparison->cells.count; i++) {
        closure->key_watermarks_ms[i] = INT64_MAX;
    }
    return cell_walk_run(&(struct cell_walk){comparison, note_key_watermark, closure}, error);
}

bool closure_row_is_final(const struct comparison *comparison, const struct published_row *row)
{
    return row != NULL && (row->status == STATUS_FINAL ||
                           (row->status == STATUS_UNSTATED && comparison->layout->mode == MODE_APPEND));
}

bool closure_prepare(struct window_closure *closure, struct error *error)
{
    struct comparison *comparison = closure->comparison;
    if (watermark_may_trail_input(&comparison->watermark) && !find_key_watermarks(closure, error)) {
        return false;
    }
    size_t group_count = interner_count(comparison->expected.groups);
    closure->groups = pager_new(comparison->analysis->pager, group_count, sizeof *closure->groups);
    for (size_t i = 0; i < group_count; i++) {
        closure->groups[i] = (struct group_rows){TIME_NONE, TIME_NONE};
    }
    struct window *published = &comparison->coverage->published;
    *published = (struct window){INT64_MAX, TIME_NONE};
    for (size_t i = 0; i < comparison->cells.count; i++) {
        const struct cell *cell = &comparison->expected.cells.items[i];
        const struct published_row *row = comparison->cells.items[i].current;
        struct group_rows *group = &closure->groups[cell->group];
        int64_t start_ms = cell->window.start_ms;
        if (row == NULL) {
            continue;
        }
        *published =
            (struct window){LESSER(published->start_ms, start_ms), GREATER(published->end_ms, start_ms)};
        /* A row that is dated far ahead says nothing of the windows before it. */
        if (!coverage_is_ahead(comparison, cell->window)) {
            group->latest_ms = GREATER(group->latest_ms, start_ms);
            group->finalized_ms = closure_row_is_final(comparison, row)
                                      ? GREATER(group->finalized_ms, start_ms)
                                      : group->finalized_ms;
        }
    }
    return true;
}

void closure_release(struct window_closure *closure)
{
    pager_free(closure->comparison->analysis->pager, closure->groups);
    pager_free(closure->comparison->analysis->pager, closure->key_watermarks_ms);
}

bool closure_group_has_rows(const struct window_closure *closure, uint32_t cell)
{
    return closure->groups[closure->comparison->expected.cells.items[cell].group].latest_ms != TIME_NONE;
}

bool closure_is_latest_of_group(const struct window_closure *closure, uint32_t cell)
{
    const struct cell *own = &closure->comparison->expected.cells.items[cell];
    return own->window.start_ms >= closure->groups[own->group].latest_ms;
}

/* With no events, time has got as far as the latest window that either side has begun. */
static bool is_closed_by_rows(const struct window_closure *closure, const struct cell *cell)
{
    const struct comparison *comparison = closure->comparison;
    const struct coverage *coverage = comparison->coverage;
    struct window range = comparison->baseline_range;
    bool covered = (cell->window.start_ms >= range.start_ms || coverage->selected.start_ms != TIME_NONE) &&
                   (cell->window.start_ms <= range.end_ms || coverage->selected.end_ms != INT64_MAX);
    return covered && (cell->window.start_ms <= closure->groups[cell->group].finalized_ms ||
                       GREATER(range.end_ms, coverage->published.end_ms) >=
                           cell->window.end_ms + comparison->metric->lateness.allowed_ms);
}

/* A baseline is taken to cover its own range, or what was asked for as far as the events have got. */
static bool is_in_baseline(const struct coverage *coverage, struct window window, int64_t closes_ms)
{
    return (window.start_ms >= coverage->published.start_ms || coverage->selected.start_ms != TIME_NONE) &&
           (window.start_ms <= coverage->published.end_ms ||
            (coverage->selected.end_ms != INT64_MAX && coverage->timeline.slowest_ms >= closes_ms));
}

bool closure_is_closed(const struct window_closure *closure, uint32_t cell)
{
    const struct comparison *comparison = closure->comparison;
    const struct coverage *coverage = comparison->coverage;
    const struct timeline *timeline = &coverage->timeline;
    const struct cell *own = &comparison->expected.cells.items[cell];
    const struct compared_cell *compared = &comparison->cells.items[cell];
    const struct published_row *row = compared->current;
    int64_t closes_ms = own->window.end_ms + comparison->metric->lateness.allowed_ms;
    if (coverage->complete || compared->unsettled) {
        return coverage->complete;
    }
    /* A running total never closes. What it may lack is left to the holes. */
    if (!grid_has_windows(&comparison->metric->grid)) {
        return !comparison->analysis->lacks_events || comparison_agrees(comparison, cell);
    }
    if (comparison->analysis->lacks_events) {
        return is_closed_by_rows(closure, own);
    }
    if (comparison->side == SIDE_BASELINE) {
        return is_in_baseline(coverage, own->window, closes_ms);
    }
    if (comparison->closing.start_ms != TIME_NONE || closure_row_is_final(comparison, row) ||
        own->window.start_ms <= closure->groups[own->group].finalized_ms) {
        return true;
    }
    /* A running row should be up to date in a window that the input has left behind, whatever holds the
     * watermark. One for a cell with no events is wrong at any stage, unless they may be still to come. */
    if (row != NULL && row->status == STATUS_UNSTATED &&
        (coverage_is_overdue(comparison, own->window) ||
         (own->events == 0 && !coverage->is_live && own->window.start_ms <= timeline->slowest_ms))) {
        return true;
    }
    /* A table that has windows from after the file's end has had all of the file's events. */
    int64_t latest_ms = closure->groups[own->group].latest_ms;
    int64_t surplus = 0;
    if (row != NULL && row->status == STATUS_UNSTATED && !coverage->is_live &&
        latest_ms > timeline->extent.reached_ms && latest_ms >= own->window.end_ms &&
        comparison_surplus(comparison, cell, &surplus) && surplus < 0) {
        return true;
    }
    int64_t key_watermark_ms =
        closure->key_watermarks_ms != NULL ? closure->key_watermarks_ms[cell] : INT64_MAX;
    /* A row is due only once the engine's own watermark has passed the window. */
    if (comparison->analysis->pipeline->scope == SCOPE_KEY && own->events > 0) {
        return LESSER(key_watermark_ms, timeline->extent.believed_ms) >= closes_ms;
    }
    /* Rows from after a partition fell silent show that the pipeline does not wait for it. */
    bool goes_on = row == NULL && latest_ms > timeline->slowest_believed_ms &&
                   coverage_is_overdue(comparison, own->window);
    return (timeline->slowest_believed_ms >= closes_ms || goes_on) &&
           (row != NULL || key_watermark_ms >= closes_ms);
}

static uint32_t add_reason(struct coverage *coverage, enum hole_kind kind, enum hole_weight weight,
                           const char *detail, const char *remedy)
{
    LIST_PUSH(coverage->reasons, (struct hole_reason){kind, .excuses = EXCUSES_NOTHING, .weight = weight,
                                                      .detail = detail, .remedy = remedy});
    return (uint32_t)coverage->reasons.count - 1;
}

/* Gives the reason of an open transaction instead, if that is what holds the partition. */
static uint32_t add_stalled_partition(struct comparison *comparison)
{
    const struct timeline *timeline = &comparison->coverage->timeline;
    struct arena *arena = &comparison->arena;
    size_t slowest = 0;
    while (slowest + 1 < timeline->partitions.count &&
           timeline->partitions.items[slowest].extent.reached_ms != timeline->slowest_ms) {
        slowest++;
    }
    const struct facts *facts = comparison->analysis->facts;
    const struct hole_reasons *reasons = &comparison->coverage->reasons;
    for (size_t i = 0; i < facts->meta.count; i++) {
        struct gap_fact gap;
        bool is_held = gap_parse(&facts->meta.items[i], comparison->coverage->input_stream, &gap) &&
                       gap.kind == GAP_OPEN_TRANSACTION && (size_t)gap.partition == slowest;
        for (uint32_t j = 0; is_held && j < reasons->count; j++) {
            if (reasons->items[j].kind == HOLE_OPEN_TRANSACTION) {
                return j;
            }
        }
    }
    return add_reason(
        comparison->coverage, HOLE_STALLED_PARTITION, STOPS_INSIDE,
        arena_printf(arena,
                     "partition %s%zu stopped at %s while others reached %s, which keeps later windows open",
                     comparison->metric->input->prefix, slowest, calendar_text(arena, timeline->slowest_ms),
                     calendar_text(arena, timeline->extent.reached_ms)),
        "Find out why the partition is silent, or give the source an idle timeout.");
}

void closure_explain_open_cells(const struct window_closure *closure)
{
    struct comparison *comparison = closure->comparison;
    struct coverage *coverage = comparison->coverage;
    bool by_events = comparison->side == SIDE_RESULTS && coverage->timeline.progress.count > 0;
    bool has_windows = grid_has_windows(&comparison->metric->grid);
    uint32_t open =
        !has_windows
            ? add_reason(
                  coverage, HOLE_OPEN, comparison->analysis->lacks_events ? STOPS_ANY_CELL : STOPS_IF_COMMON,
                  "the totals may have changed while they were being read",
                  "Run it again while the input is quiet; with files that are of one moment, add --complete.")
            : add_reason(coverage, HOLE_OPEN, STOPS_NEVER,
                         comparison->side == SIDE_BASELINE || comparison->analysis->lacks_events
                             ? "the windows are still open, or outside the baseline's"
                             : "the windows are still open",
                         "Run it again once they have closed.");
    for (uint32_t i = 0; i < comparison->cells.count; i++) {
        coverage->cell_reasons[i] = open;
    }
    if (!by_events || !has_windows) {
        return;
    }
    uint32_t unsettled = add_reason(coverage, HOLE_OPEN, STOPS_IF_COMMON,
                                    "events of these windows arrived while the results were being read",
                                    "Run it again once the input has caught up.");
    uint32_t ahead =
        add_reason(coverage, HOLE_FUTURE_EVENT, STOPS_INSIDE,
                   arena_printf(&comparison->arena,
                                "rows or events are dated well after the other events, which end at %s",
                                calendar_text(&comparison->arena, coverage->timeline.extent.reached_ms)),
                   "Find the clock that is wrong. If the rows are right, read their events too.");
    const char *reached = calendar_text(&comparison->arena, coverage->timeline.extent.reached_ms);
    uint32_t asked = add_reason(
        coverage, HOLE_INPUT_END, STOPS_ANY_CELL,
        arena_printf(&comparison->arena,
                     "the events end at %s, too early to close windows that were asked for", reached),
        coverage->is_live ? "Run it again once later events have come, or give an earlier --until."
                          : "Export the later events too, or give an earlier --until. If no event is "
                            "missing, add --complete.");
    uint32_t waiting =
        add_reason(coverage, HOLE_OPEN, STOPS_IF_MOST, "the allowed lateness keeps older windows open",
                   "Read a period that is at least twice as long as the allowed lateness.");
    int64_t recent_ms =
        coverage->timeline.extent.reached_ms - GREATER(comparison->metric->grid.size_ms, HOUR_MS);
    uint32_t stalled = add_stalled_partition(comparison);
    uint32_t idle = add_reason(
        coverage, HOLE_IDLE_KEYS, STOPS_IF_COMMON,
        "old windows are still open, as no later event has moved the watermark of their keys or partitions",
        "Make the pipeline close the windows of idle keys, or publish running rows.");
    for (uint32_t i = 0; i < comparison->cells.count; i++) {
        const struct compared_cell *compared = &comparison->cells.items[i];
        struct window window = comparison->expected.cells.items[i].window;
        bool held_by_partition =
            comparison->analysis->pipeline->scope != SCOPE_KEY &&
            coverage->timeline.slowest_believed_ms < window.end_ms + comparison->metric->lateness.allowed_ms;
        uint32_t held = held_by_partition ? stalled : idle;
        if (compared->state == CELL_OPEN) {
            coverage->cell_reasons[i] = compared->unsettled                       ? unsettled
                                        : coverage_is_ahead(comparison, window)   ? ahead
                                        : coverage_is_overdue(comparison, window) ? held
                                        : holes_is_last_asked_for(comparison, i)  ? asked
                                        : window.end_ms <= recent_ms              ? waiting
                                                                                  : open;
        }
    }
}
