#include "compare/coverage/coverage.h"

#include "compare/cell_view.h"
#include "compare/coverage/closure.h"
#include "compare/coverage/due_windows.h"
#include "compare/coverage/pinned_cells.h"
#include "compare/coverage/running_totals.h"
#include "compare/coverage/sampled.h"

#define NO_REASON UINT32_MAX

struct coverage *coverage_new(const struct comparison *comparison)
{
    const struct analysis *analysis = comparison->analysis;
    const struct facts *facts = analysis->facts;
    const struct stream_fact *input = facts_input(facts, comparison->metric->input->name);
    const char *metric = comparison->metric->name;
    struct coverage *coverage = memory_new(1, sizeof *coverage);
    *coverage = (struct coverage){
        .selected = {facts_metric_integer(facts, META_SINCE, metric, TIME_NONE),
                     facts_metric_integer(facts, META_UNTIL, metric, INT64_MAX)},
        .complete = facts_text(facts, META_COMPLETE) != NULL,
        .is_continuous = facts_text(facts, META_CONTINUES) != NULL,
        .is_drilled = analysis->is_drill || facts_text(facts, META_SEED) != NULL,
        .is_pinned = pin_is_set(comparison),
        .input_stream = input != NULL ? input->name : STREAM_INPUT,
        .first_windows_ms = TIME_NONE,
    };
    coverage->is_live =
        coverage->is_drilled ||
        (facts_text(facts, META_CLUSTER) != NULL && input != NULL &&
         span_is(span_of(analysis->pipeline->input_topics[comparison->metric->input->index]), input->source));
    coverage->knows_gaps = coverage->is_live && facts_text(facts, META_READ_AT) != NULL;
    /* Of the windows up to now, the one in progress need have no event yet. */
    int64_t now_ms = facts_integer(facts, META_UP_TO_NOW, INT64_MAX);
    bool is_time =
        now_ms >= TIME_FIRST_MS && now_ms <= TIME_LAST_MS && grid_has_windows(&comparison->metric->grid);
    coverage->asked_until_ms = LESSER(coverage->selected.end_ms,
                                      is_time ? grid_floor(&comparison->metric->grid, now_ms) : INT64_MAX);
    coverage->now_ms = is_time ? now_ms : facts_integer(facts, META_READ_AT, INT64_MAX);
    timeline_init(&coverage->timeline, analysis, comparison->metric->input->index,
                  coverage_window_ms(comparison->metric), comparison->metric->lateness.allowed_ms);
    return coverage;
}

void coverage_free(struct coverage *coverage)
{
    if (coverage != NULL) {
        timeline_release(&coverage->timeline);
        free(coverage->reasons.items);
        free(coverage->cell_reasons);
        free(coverage->holes.items);
        free(coverage);
    }
}

/* Partitions never end at quite the same time, so the input must be a whole window on from the slowest, or
 * well past the point of closing. */
bool coverage_is_overdue(const struct comparison *comparison, struct window window)
{
    const struct timeline *timeline = &comparison->coverage->timeline;
    int64_t grace_ms =
        window.start_ms > timeline->slowest_ms ? 0 : LESSER(comparison->metric->grid.every_ms / 2, HOUR_MS);
    return timeline->extent.reached_ms >= window.end_ms + comparison->metric->lateness.allowed_ms + grace_ms;
}

bool coverage_is_ahead(const struct comparison *comparison, struct window window)
{
    const struct timeline *timeline = &comparison->coverage->timeline;
    return timeline->progress.count > 0 && window.start_ms > timeline->extent.reached_ms + timeline->step_ms;
}

static bool is_selected(const struct comparison *comparison, uint32_t cell, const struct sampled *sampled)
{
    const struct coverage *coverage = comparison->coverage;
    struct window window = comparison->expected.cells.items[cell].window;
    return (comparison->expected.cells.items[cell].events > 0 ||
            comparison->cells.items[cell].current != NULL) &&
           window.start_ms >= coverage->selected.start_ms && window.start_ms < coverage->selected.end_ms &&
           sampled_has(sampled, cell_table_key(&comparison->expected, cell).group) &&
           (window.start_ms == TIME_NONE || window.end_ms <= comparison->closing.start_ms ||
            window.start_ms > comparison->closing.end_ms);
}

/* Whether what the reason hides could account for the way in which the cell differs. */
static bool excuses(const struct comparison *comparison, const struct window_closure *closure,
                    const struct hole_reason *reason, uint32_t cell)
{
    const struct compared_cell *compared = &comparison->cells.items[cell];
    int64_t surplus = 0;
    bool counted = comparison_surplus(comparison, cell, &surplus);
    /* A version that we lack may take an event out of a cell as well as put one in. */
    bool corrected = comparison->metric->input->dedup.keep != KEEP_FIRST &&
                     comparison_input(comparison)->classes[EVENT_DUPLICATE] > 0;
    /* A later change may empty a cell, or remove what would fill it. */
    bool may_be_changed =
        comparison->metric->input->changes != CHANGES_NONE && reason->kind == HOLE_INPUT_END;
    bool unfinished = !closure_row_is_final(comparison, compared->current) ||
                      comparison->metric->lateness.policy == LATENESS_RESTATE;
    switch (reason->excuses) {
    case EXCUSES_ALL_BUT_SHORTFALL:
        return compared->current == NULL || !counted || surplus >= 0 || corrected;
    case EXCUSES_SURPLUS:
        if (may_be_changed && (reason->events_max == 0 || llabs(surplus) <= reason->events_max)) {
            return compared->current != NULL || comparison->metric->lateness.policy == LATENESS_RESTATE ||
                   compared->newest != NULL || !grid_has_windows(&comparison->metric->grid);
        }
        corrected |=
            reason->may_hide_revisions && comparison->metric->input->dedup.keep != KEEP_FIRST && surplus == 0;
        return compared->current != NULL && (!counted || surplus > 0 || corrected) &&
               (reason->events_max == 0 || surplus <= reason->events_max) &&
               (reason->lacks_events || reason->events_max == 0 || surplus > 0);
    case EXCUSES_LAG:
        return !counted || surplus < 0 || corrected;
    case EXCUSES_MISSING_GROUP:
        return compared->newest == NULL && !closure_group_has_rows(closure, cell);
    case EXCUSES_SHORTFALL:
        return comparison->expected.cells.items[cell].events > 0 && (!counted || surplus < 0 || corrected);
    case EXCUSES_MISSING_ROW:
        return compared->newest == NULL;
    case EXCUSES_UNFINISHED_ROW:
        return unfinished;
    case EXCUSES_LATEST_ROW:
        return unfinished && closure_is_latest_of_group(closure, cell);
    default:
        return reason->excuses != EXCUSES_NOTHING;
    }
}

/* The first reason that takes the cell out; failing that, the first that may once it has been explained. */
static uint32_t find_reason(const struct comparison *comparison, const struct window_closure *closure,
                            uint32_t cell, uint32_t first)
{
    const struct hole_reasons *reasons = &comparison->coverage->reasons;
    const struct compared_cell *compared = &comparison->cells.items[cell];
    uint32_t found = NO_REASON;
    bool excusable = compared->state == CELL_RIGHT && !compared->repeated && !cell_has_wrong_end(compared) &&
                     !comparison->coverage->is_pinned;
    for (uint32_t i = first; i < reasons->count; i++) {
        const struct hole_reason *reason = &reasons->items[i];
        if (reason->waived || reason->excuses == EXCUSES_NOTHING ||
            (reason->cells != NULL && !reason->cells[cell]) ||
            !hole_reason_touches(reason, comparison->expected.cells.items[cell].window)) {
            continue;
        }
        excusable = excusable && !comparison_agrees(comparison, cell);
        bool takes_any = reason->excuses <= EXCUSES_ALL_BUT_SHORTFALL;
        if ((excusable || takes_any) && excuses(comparison, closure, reason, cell)) {
            if (!hole_reason_awaits_cause(reason)) {
                return i;
            }
            found = LESSER(found, i);
        }
    }
    return found;
}

int coverage_count_windows_beyond(const struct comparison *comparison, enum hole_kind end)
{
    const struct extent *extent = &comparison->coverage->timeline.extent;
    int64_t found_ms = TIME_NONE;
    for (uint32_t i = 0; i < comparison->cells.count; i++) {
        const struct cell *cell = &comparison->expected.cells.items[i];
        bool beyond = (end == HOLE_INPUT_START && cell->window.end_ms <= extent->first_ms) ||
                      (end == HOLE_INPUT_END && cell->window.start_ms > extent->reached_ms);
        if (beyond && cell->events == 0 && cell->window.start_ms != found_ms &&
            comparison->cells.items[i].current != NULL && !comparison_agrees(comparison, i)) {
            if (found_ms != TIME_NONE) {
                return 2;
            }
            found_ms = cell->window.start_ms;
        }
    }
    return found_ms != TIME_NONE;
}

/* One window of rows beyond the events may be the pipeline's doing. More show that --complete is wrong. */
static void check_complete(struct comparison *comparison)
{
    struct hole_reasons *reasons = &comparison->coverage->reasons;
    for (size_t i = 0; i < reasons->count; i++) {
        struct hole_reason *reason = &reasons->items[i];
        if (reason->waived && reason->lacks_events &&
            coverage_count_windows_beyond(comparison, reason->kind) > 1) {
            reason->waived = false;
            reason->remedy =
                "Despite --complete, the results reach well beyond the events. Export both over one "
                "period, or find out where those rows came from.";
        }
    }
}

/* Whether the cells that the reason was given count more events between them than it can hide. */
static bool is_exceeded(const struct comparison *comparison, const uint32_t *given, uint32_t reason)
{
    const struct grid *grid = &comparison->metric->grid;
    int64_t events_max = comparison->coverage->reasons.items[reason].events_max;
    int64_t left = events_max * grid_overlap(grid);
    for (uint32_t i = 0; events_max > 0 && left >= 0 && i < comparison->cells.count; i++) {
        int64_t surplus = 0;
        if (given[i] == reason && comparison_surplus(comparison, i, &surplus)) {
            left -= GREATER(surplus, 0);
        }
    }
    return left < 0;
}

static void apply_reasons(struct comparison *comparison, const struct window_closure *closure)
{
    struct coverage *coverage = comparison->coverage;
    uint32_t *given = memory_new(comparison->cells.count, sizeof *given);
    for (uint32_t i = 0; i < comparison->cells.count; i++) {
        given[i] = comparison->cells.items[i].state != CELL_LEFT_OUT ? find_reason(comparison, closure, i, 0)
                                                                     : NO_REASON;
    }
    for (uint32_t reason = 0; reason < coverage->reasons.count; reason++) {
        bool exceeded = is_exceeded(comparison, given, reason);
        for (uint32_t i = 0; exceeded && i < comparison->cells.count; i++) {
            given[i] = given[i] == reason ? find_reason(comparison, closure, i, reason + 1) : given[i];
        }
    }
    for (uint32_t i = 0; i < comparison->cells.count; i++) {
        if (given[i] != NO_REASON) {
            const struct hole_reason *reason = &coverage->reasons.items[given[i]];
            coverage->cell_reasons[i] = given[i];
            if (!hole_reason_awaits_cause(reason)) {
                comparison->cells.items[i].state = hole_kinds[reason->kind].state;
            }
        }
    }
    free(given);
}

static void write_notes(const struct comparison *comparison)
{
    struct buffer *notes = &comparison->analysis->notes;
    long long open = 0;
    long long eventless = 0;
    for (size_t i = 0; i < comparison->cells.count; i++) {
        open += comparison->cells.items[i].state == CELL_OPEN;
        eventless += comparison->cells.items[i].state == CELL_OPEN &&
                     comparison->expected.cells.items[i].events == 0 && !comparison->cells.items[i].unsettled;
    }
    if (comparison->side == SIDE_BASELINE && open > 0) {
        buffer_printf(notes, "%s: cells outside its range of windows, and so not compared: %lld\n",
                      comparison->stream, open);
    } else if (eventless > 0) {
        buffer_printf(
            notes, "%s: rows for open cells that %s, and so not compared: %lld\n", comparison->stream,
            comparison->analysis->lacks_events ? "the baseline lacks" : "have no events yet", eventless);
    }
    if (comparison->side == SIDE_RESULTS && comparison->metric->lateness.policy == LATENESS_RESTATE &&
        comparison->layout->mode == MODE_APPEND && comparison->layout->version_path == NULL) {
        buffer_printf(notes,
                      "%s: under policy restate, append rows need a `version` field, or a correction reads "
                      "as a repeated row\n",
                      comparison->stream);
    }
    if (comparison->coverage->timeline.order == ORDER_OTHER) {
        buffer_printf(notes, "%s: the events are not in the order of their arrival, so none is called late\n",
                      comparison->stream);
    }
}

bool coverage_decide(struct comparison *comparison, struct error *error)
{
    struct coverage *coverage = comparison->coverage;
    struct window_closure closure = {comparison};
    enum order order = ORDER_ARRIVAL;
    bool is_assessed = order_assess(&order, &coverage->timeline.sample, comparison, error);
    timeline_finish(&coverage->timeline, order);
    if (!is_assessed || !closure_prepare(&closure, error)) {
        closure_release(&closure);
        return false;
    }
    if (coverage->timeline.order == ORDER_OTHER) {
        advisor_free(&comparison->advisor);
        advisor_init(&comparison->advisor, comparison->metric);
    }
    struct sampled sampled = {0};
    bool ok = sampled_read(&sampled, comparison->analysis, comparison->metric, error);
    coverage->cell_reasons = memory_new(comparison->cells.count, sizeof *coverage->cell_reasons);
    for (uint32_t i = 0; i < comparison->cells.count; i++) {
        comparison->cells.items[i].state = !is_selected(comparison, i, &sampled) ? CELL_LEFT_OUT
                                           : closure_is_closed(&closure, i)      ? CELL_RIGHT
                                                                                 : CELL_OPEN;
    }
    sampled_free(&sampled);
    ok = ok && hole_reasons_find_in_kafka(comparison, error) && hole_reasons_find_in_input(comparison, error);
    if (ok) {
        check_complete(comparison);
        closure_explain_open_cells(&closure);
        apply_reasons(comparison, &closure);
        due_defer_windows(comparison);
    }
    closure_release(&closure);
    if (!ok || !pin_apply(comparison, error)) {
        return false;
    }
    for (size_t i = 0; i < comparison->cells.count; i++) {
        comparison->cells.items[i].closed = cell_is_judged(&comparison->cells.items[i]);
    }
    write_notes(comparison);
    return true;
}

/* Behind an event dated days ahead, every event looks late, so the lateness policy would excuse any loss. */
static void check_accepted_loss(struct comparison *comparison, uint32_t cell)
{
    const struct compared_cell *compared = &comparison->cells.items[cell];
    const struct coverage *coverage = comparison->coverage;
    for (uint32_t i = 0; !coverage->is_drilled && comparison->doubt == NULL && i < compared->record_count;
         i++) {
        const struct cell_record *record = &compared->records[i];
        if (comparison->metric->lateness.policy != LATENESS_SIDE_OUTPUT &&
            record->watermark_ms > coverage->timeline.extent.believed_ms + DAY_MS) {
            comparison->doubt =
                arena_printf(&comparison->arena,
                             "rows lack events that follow one dated %s, which hides whether they were late",
                             calendar_text(&comparison->arena, record->watermark_ms));
        }
    }
}

/* Copies that fit the surplus are a better guess than a cut, in a first window that does not look cut. */
static bool stands_in_first_window(const struct comparison *comparison, const struct finding *finding,
                                   const struct hole_reason *reason)
{
    const struct coverage *coverage = comparison->coverage;
    return reason->kind == HOLE_INPUT_START && comparison_offsets(comparison)->any_absent &&
           finding->cell.window.start_ms > coverage->first_windows_ms &&
           comparison->metric->measure_count > 1 && strcmp(finding->cause, "duplicate_counted") == 0;
}

/* Rows that were deleted after the export look exactly like rows that the pipeline lost. */
static bool may_be_later_deletes(const struct comparison *comparison, uint32_t cell,
                                 const struct finding *finding, const struct hole_reason *reason)
{
    int64_t surplus = 0;
    return comparison->metric->input->changes != CHANGES_NONE && reason->kind == HOLE_INPUT_END &&
           (!comparison_surplus(comparison, cell, &surplus) || surplus <= 0) &&
           strcmp(finding->cause, "stale_correction") != 0 && strcmp(finding->cause, "delete_ignored") != 0;
}

void coverage_finish(struct comparison *comparison)
{
    struct coverage *coverage = comparison->coverage;
    struct findings *findings = &comparison->analysis->findings;
    for (size_t i = 0; i < findings->count; i++) {
        const struct finding *finding = &findings->items[i];
        uint32_t cell = cell_of_finding(comparison, finding);
        if (cell != INTERNER_ABSENT && finding->severity == SEVERITY_ACCEPTED) {
            check_accepted_loss(comparison, cell);
        }
        if (cell == INTERNER_ABSENT || finding->severity != SEVERITY_FAIL) {
            continue;
        }
        struct compared_cell *compared = &comparison->cells.items[cell];
        const struct hole_reason *reason = &coverage->reasons.items[coverage->cell_reasons[cell]];
        if (compared->state == CELL_WRONG && hole_reason_awaits_cause(reason) &&
            (finding->evidence >= EVIDENCE_CANDIDATES ||
             may_be_later_deletes(comparison, cell, finding, reason) ||
             (reason->excuses == EXCUSES_LAG && running_totals_is_lag(comparison, cell, finding))) &&
            !stands_in_first_window(comparison, finding, reason)) {
            compared->state = hole_kinds[reason->kind].state;
            compared->closed = false;
            comparison->states[CELL_WRONG]--;
            comparison->states[compared->state]++;
        }
    }
    size_t kept = 0;
    for (size_t i = 0; i < findings->count; i++) {
        uint32_t cell = cell_of_finding(comparison, &findings->items[i]);
        findings->items[kept] = findings->items[i];
        kept += cell == INTERNER_ABSENT || cell_is_judged(&comparison->cells.items[cell]) ||
                !hole_reason_awaits_cause(&coverage->reasons.items[coverage->cell_reasons[cell]]);
    }
    findings->count = kept;
    holes_gather(comparison);
}

const char *coverage_why_not_whole(const struct comparison *comparison, struct window window)
{
    const struct coverage *coverage = comparison->coverage;
    const struct timeline *timeline = &coverage->timeline;
    if (timeline->progress.count == 0) {
        return "the snapshot has no events";
    }
    for (size_t i = 0; i < coverage->reasons.count; i++) {
        const struct hole_reason *reason = &coverage->reasons.items[i];

        if (reason->lacks_events && hole_reason_touches(reason, window) &&
            (!reason->waived || coverage_count_windows_beyond(comparison, reason->kind) > 0)) {
            return reason->kind == HOLE_INPUT_START ? "the snapshot may lack its first events"
                   : reason->kind == HOLE_INPUT_END ? "the snapshot may lack its last events"
                                                    : reason->detail;
        }
    }
    /* A topic that was read to its end still lacks the events that are yet to come. */
    int64_t reached_ms = coverage->is_drilled ? timeline->extent.believed_ms : timeline->extent.reached_ms;
    return coverage->is_live && !coverage->complete && window.end_ms > reached_ms
               ? "the snapshot may lack its last events"
               : NULL;
}

const char *coverage_why_row_may_be_right(const struct comparison *comparison, uint32_t cell)
{
    const struct coverage *coverage = comparison->coverage;
    int64_t surplus = 0;
    bool has_revisions = comparison->metric->input->dedup.keep != KEEP_FIRST;
    if (coverage->complete || comparison->cells.items[cell].current == NULL ||
        (!cell_has_conflicting_rows(comparison, cell) && comparison_surplus(comparison, cell, &surplus) &&
         surplus < (has_revisions ? 0 : 1))) {
        return NULL;
    }
    for (size_t i = 0; i < coverage->reasons.count; i++) {
        const struct hole_reason *reason = &coverage->reasons.items[i];
        if (reason->excuses == EXCUSES_SURPLUS &&
            hole_reason_touches(reason, comparison->expected.cells.items[cell].window)) {
            return reason->detail;
        }
    }
    return comparison_offsets(comparison)->any_absent
               ? "a row may count events that the file lacks; if it lacks none, reconcile with --complete"
               : NULL;
}
