#include "history/position.h"

#include "compare/cell_view.h"
#include "compare/coverage/coverage.h"
#include "compare/coverage/due_windows.h"
#include "compare/rows/row_comparison.h"
#include "history/connection.h"

struct position_state position_read(struct history *history, const char *source, const char *contract,
                                    const char *metric)
{
    struct position_state state;
    int64_t *const times[] = {&state.since_ms, &state.judged_until_ms, &state.read_from_ms,
                              &state.stuck_until_ms, &state.stuck_at_ms};
    struct rows rows = database_query(&history->database,
                                      "SELECT since_ms, judged_until_ms, read_from_ms, stuck_until_ms, "
                                      "stuck_at_ms FROM positions WHERE source = ? AND contract = ? AND "
                                      "metric = ?",
                                      WITH(TEXT(source), TEXT(contract), TEXT(metric)));
    bool is_stored = rows_next(&rows);
    for (size_t i = 0; i < COUNT_OF(times); i++) {
        *times[i] = is_stored ? rows_integer(&rows) : TIME_NONE;
    }
    rows_close(&rows);
    return state;
}

void position_read_judged(struct history *history, const char *source, struct judged_times *times)
{
    struct rows rows = database_query(&history->database,
                                      "SELECT metric, judged_until_ms FROM positions WHERE source = ?1 AND "
                                      "judged_until_ms NOT NULL AND run = (SELECT max(run) FROM positions "
                                      "WHERE source = ?1) ORDER BY metric",
                                      WITH(TEXT(source)));
    while (rows_next(&rows)) {
        struct judged_time time = {rows_text(&rows)};
        time.until_ms = rows_integer(&rows);
        LIST_PUSH(*times, time);
    }
}

/* What one run shows of one metric. Times are the starts of windows, and a span's end is past its last. */
struct progress_survey {
    struct run_entry *entry;
    const struct comparison *comparison;
    const struct coverage *coverage;
    struct position_state earlier;
    int64_t now_ms, give_up_ms;
    int64_t give_up_before_ms; /* stuck windows before it have waited long enough */
    int64_t done_until_ms;     /* past the last window that is closed and judged, or is lost */
    int64_t waiting_ms;        /* the first that is still to be judged */
    struct window stuck;
    const struct hole_reason *stuck_reason;
    struct window *lost; /* by reason */
};

static const struct window NO_WINDOWS = {INT64_MAX, TIME_NONE};

/* A row of a query stands for the millisecond of its time. */
static struct window span_of_cell(const struct comparison *comparison, uint32_t cell)
{
    int64_t start_ms = comparison->rows != NULL ? comparison->rows->times[cell]
                                                : cell_at(comparison, cell).key.window.start_ms;
    return (struct window){start_ms, comparison->rows != NULL || start_ms == TIME_NONE
                                         ? start_ms + 1
                                         : grid_next(&comparison->metric->grid, start_ms)};
}

/* Records that a broker has removed never come back, but a file can be exported again. */
static bool is_permanent(const struct progress_survey *survey, const struct hole_reason *reason,
                         struct window span)
{
    bool is_before_events = span.end_ms <= survey->coverage->timeline.extent.first_ms;
    return survey->coverage->is_live && (reason->kind == HOLE_RETENTION || reason->kind == HOLE_COMPACTION ||
                                         (reason->kind == HOLE_NO_EVENTS && is_before_events));
}

static void add_stuck(struct progress_survey *survey, const struct hole_reason *reason, struct window span)
{
    int64_t lost_until_ms = is_permanent(survey, reason, span) && survey->coverage->is_continuous
                                ? span.end_ms
                                : LESSER(span.end_ms, survey->give_up_before_ms);
    if (span.start_ms < lost_until_ms) {
        window_widen(&survey->lost[reason - survey->coverage->reasons.items],
                     (struct window){span.start_ms, lost_until_ms});
        survey->done_until_ms = GREATER(survey->done_until_ms, lost_until_ms);
        span.start_ms = lost_until_ms;
    }
    if (span.start_ms < span.end_ms) {
        survey->stuck_reason = span.start_ms < survey->stuck.start_ms ? reason : survey->stuck_reason;
        window_widen(&survey->stuck, span);
    }
}

static void survey_cells(struct progress_survey *survey)
{
    const struct comparison *comparison = survey->comparison;
    const struct coverage *coverage = survey->coverage;
    bool has_events = comparison->rows != NULL || coverage->timeline.progress.count > 0;
    for (uint32_t i = 0; i < cell_count(comparison); i++) {
        struct cell_view cell = cell_at(comparison, i);
        struct window span = span_of_cell(comparison, i);
        bool precedes_first_run = survey->earlier.since_ms == TIME_NONE && cell.state == CELL_PARTIAL &&
                                  span.start_ms <= coverage->first_windows_ms;
        if (cell.state == CELL_LEFT_OUT || span.start_ms == TIME_NONE || precedes_first_run) {
            continue;
        }
        const struct hole_reason *reason = &coverage->reasons.items[coverage->cell_reasons[i]];
        bool has_closed = comparison->rows != NULL ? span.start_ms < comparison->rows->closed_before_ms
                                                   : due_has_closed(comparison, cell.key.window);
        if (cell.is_judged && has_closed) {
            survey->done_until_ms = GREATER(survey->done_until_ms, span.end_ms);
        } else if (!cell.is_judged && (has_closed || !has_events) && reason->weight != STOPS_NEVER) {
            add_stuck(survey, reason, span);
        } else {
            survey->waiting_ms = LESSER(survey->waiting_ms, span.start_ms);
        }
    }
}

/* A hole may have no cell, as where both the events and the rows are gone. */
static void survey_holes(struct progress_survey *survey)
{
    const struct coverage *coverage = survey->coverage;
    const struct extent *extent = &coverage->timeline.extent;
    for (size_t i = 0; i < coverage->holes.count; i++) {
        const struct hole *hole = &coverage->holes.items[i];
        struct window span = hole->times;
        if (hole->reason->weight != STOPS_ALWAYS) {
            continue;
        }
        if (survey->earlier.since_ms == TIME_NONE) {
            span.start_ms = GREATER(span.start_ms, extent->first_ms);
        }
        if (span.end_ms == TIME_NONE) {
            span.end_ms = coverage->is_live
                              ? grid_floor(&survey->comparison->metric->grid, survey->now_ms)
                              : grid_next(&survey->comparison->metric->grid, extent->reached_ms);
        }
        if (span.start_ms != TIME_NONE) {
            add_stuck(survey, hole->reason, span);
        }
    }
}

/* The first window that is still open this long after its end; TIME_NONE if nothing shows it. */
static int64_t first_open_ms(const struct progress_survey *survey, int64_t after_ms, int64_t latest_ms)
{
    const struct comparison *comparison = survey->comparison;
    if (comparison->rows == NULL) {
        int64_t passed_ms = LESSER(due_input_passed_ms(comparison), latest_ms);
        return passed_ms != TIME_NONE ? grid_first(&comparison->metric->grid, passed_ms - after_ms)
                                      : TIME_NONE;
    }
    int64_t closed_ms = comparison->rows->closed_before_ms;
    int64_t passed_ms =
        closed_ms != INT64_MAX ? closed_ms + comparison->metric->lateness.allowed_ms : survey->done_until_ms;
    return passed_ms > TIME_FIRST_MS ? LESSER(passed_ms, latest_ms) - after_ms : TIME_NONE;
}

struct early_events {
    int64_t since_ms, give_up_ms;
    int64_t first_stamp_ms;
};

/* An event from a clock that runs ahead is stamped before the lead-in of its own window. */
static bool note_early_event(void *context, const struct ledger_entry *entry, struct error *error)
{
    (void)error;
    struct early_events *early = context;
    if (entry->time_ms >= early->since_ms && entry->kafka_ms >= entry->time_ms - early->give_up_ms) {
        early->first_stamp_ms = LESSER(early->first_stamp_ms, entry->kafka_ms);
    }
    return true;
}

static int64_t find_read_from(const struct progress_survey *survey, int64_t since_ms)
{
    const struct comparison *comparison = survey->comparison;
    struct early_events early = {since_ms, survey->give_up_ms, INT64_MAX};
    struct error error;
    if (since_ms != TIME_NONE && comparison->rows == NULL && survey->coverage->is_live &&
        !ledger_walk(comparison->analysis->ledger, comparison->metric_index, note_early_event, &early,
                     &error)) {
        database_refuse(&survey->entry->history->database, "%s", error.message);
    }
    return early.first_stamp_ms != INT64_MAX ? early.first_stamp_ms : TIME_NONE;
}

static struct position_state find_position(const struct progress_survey *survey)
{
    const struct coverage *coverage = survey->coverage;
    const struct lateness *lateness = &survey->comparison->metric->lateness;
    struct position_state next = survey->earlier;
    int64_t closed_ms =
        GREATER(survey->done_until_ms, first_open_ms(survey, lateness->allowed_ms, survey->now_ms));
    int64_t judged_ms = LESSER(LESSER(closed_ms, coverage->selected.end_ms),
                               LESSER(survey->waiting_ms, survey->stuck.start_ms));
    int64_t final_ms = judged_ms;
    if (lateness->policy == LATENESS_RESTATE) {
        int64_t horizon_ms = lateness->horizon_ms > 0 ? lateness->horizon_ms : survey->give_up_ms;
        final_ms = LESSER(final_ms, first_open_ms(survey, horizon_ms, INT64_MAX));
    }
    for (size_t i = 0; i < coverage->reasons.count; i++) {
        final_ms = GREATER(final_ms, LESSER(survey->lost[i].end_ms, judged_ms));
    }
    /* Until a first window is done with, each run begins where the input does. */
    if (final_ms <= GREATER(coverage->first_windows_ms, coverage->timeline.extent.first_ms) &&
        survey->comparison->rows == NULL && coverage->selected.start_ms == TIME_NONE) {
        final_ms = TIME_NONE;
    }
    next.since_ms = GREATER(GREATER(final_ms, coverage->selected.start_ms), next.since_ms);
    next.read_from_ms = find_read_from(survey, next.since_ms);
    if (survey->done_until_ms != TIME_NONE || next.judged_until_ms != TIME_NONE) {
        next.judged_until_ms = GREATER(judged_ms, next.judged_until_ms);
    }
    if (coverage->is_continuous && survey->stuck.start_ms >= next.stuck_until_ms) {
        next.stuck_until_ms = survey->stuck.end_ms;
        next.stuck_at_ms = survey->stuck_reason != NULL ? survey->now_ms : TIME_NONE;
    }
    return next;
}

static void report_unjudged(const struct progress_survey *survey, const struct position_state *next)
{
    struct run_entry *entry = survey->entry;
    struct arena *arena = entry->arena;
    const struct metric *metric = survey->comparison->metric;
    for (size_t i = 0; i < survey->coverage->reasons.count; i++) {
        const struct hole_reason *reason = &survey->coverage->reasons.items[i];
        struct triage_item item = history_record_item(entry, TRIAGE_UNJUDGED, metric);
        /* Those behind a window that is still tried are reported when the position passes them. */
        item.since_ms = survey->lost[i].start_ms;
        item.until_ms = LESSER(survey->lost[i].end_ms, next->since_ms);
        if (item.since_ms >= item.until_ms) {
            continue;
        }
        item.cause = hole_kinds[reason->kind].name;
        item.subject = survey->comparison->check;
        item.detail = arena_printf(arena, "windows of %s from %s to %s are left unjudged: %s", metric->name,
                                   calendar_text(arena, item.since_ms), calendar_text(arena, item.until_ms),
                                   reason->detail);
        if (triage_queue_enter(entry->history, &item, entry->run, false)) {
            entry->unjudged = item.detail;
        }
        buffer_printf(entry->notes, "%s (triage item %lld)\n", item.detail, (long long)item.id);
    }
    if (survey->stuck_reason != NULL) {
        buffer_printf(
            entry->notes, "windows of %s from %s cannot be judged yet, and are tried until %s: %s\n",
            metric->name, calendar_text(arena, survey->stuck.start_ms),
            calendar_text(arena, next->stuck_at_ms + survey->give_up_ms), survey->stuck_reason->detail);
    }
}

static struct position_state advance(struct run_entry *entry, const struct comparison *comparison,
                                     struct position_state earlier)
{
    const struct coverage *coverage = comparison->coverage;
    const struct facts *facts = comparison->analysis->facts;
    struct progress_survey survey = {entry,
                                     comparison,
                                     coverage,
                                     earlier,
                                     facts_integer(facts, META_STARTED, 0),
                                     facts_integer(facts, META_GIVE_UP, POSITION_GIVE_UP_MS),
                                     .give_up_before_ms = TIME_NONE,
                                     .done_until_ms = TIME_NONE,
                                     .waiting_ms = INT64_MAX,
                                     .stuck = NO_WINDOWS};
    if (comparison->rows != NULL ? comparison->rows->truth->columns.time == FIELD_NONE
                                 : !grid_has_windows(&comparison->metric->grid)) {
        bool is_judged =
            comparison->doubt == NULL && comparison->states[CELL_RIGHT] + comparison->states[CELL_WRONG] > 0;
        return (struct position_state){TIME_NONE, is_judged ? survey.now_ms : earlier.judged_until_ms,
                                       TIME_NONE, TIME_NONE, TIME_NONE};
    }
    if (earlier.since_ms != TIME_NONE && coverage->selected.start_ms > earlier.since_ms) {
        return earlier;
    }
    if (coverage->is_continuous && earlier.stuck_at_ms <= survey.now_ms - survey.give_up_ms) {
        survey.give_up_before_ms = earlier.stuck_until_ms;
    }
    survey.lost = arena_new(entry->arena, coverage->reasons.count, sizeof *survey.lost);
    for (size_t i = 0; i < coverage->reasons.count; i++) {
        survey.lost[i] = NO_WINDOWS;
    }
    survey_cells(&survey);
    survey_holes(&survey);
    struct position_state next = find_position(&survey);
    if (coverage->is_continuous) {
        report_unjudged(&survey, &next);
    }
    return next;
}

void position_advance(struct run_entry *entry)
{
    const struct analysis *analysis = entry->judgement->analysis;
    const char *contract = analysis->contract->name;
    entry->positions = arena_new(entry->arena, analysis->contract->metric_count, sizeof *entry->positions);
    for (size_t i = 0; i < analysis->contract->metric_count; i++) {
        entry->positions[i] =
            position_read(entry->history, entry->source, contract, analysis->contract->metrics[i].name);
    }
    if (analysis->is_drill || analysis->lacks_events || analysis->unfinished != NULL ||
        facts_text(analysis->facts, META_SAMPLE) != NULL) {
        return;
    }
    for (size_t i = 0; i < analysis->contract->metric_count; i++) {
        const struct comparison *comparison = cell_view_comparison(analysis, i);
        const char *metric = analysis->contract->metrics[i].name;
        struct position_state state = entry->positions[i];
        if (comparison != NULL && comparison->side == SIDE_RESULTS) {
            state = advance(entry, comparison, state);
        }
        entry->positions[i] = state;
        database_execute(
            &entry->history->database, "INSERT OR REPLACE INTO positions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            WITH(TEXT(entry->source), TEXT(contract), TEXT(metric), INTEGER(entry->run),
                 INTEGER(state.since_ms), INTEGER(state.judged_until_ms), INTEGER(state.read_from_ms),
                 INTEGER(state.stuck_until_ms), INTEGER(state.stuck_at_ms)));
    }
}
