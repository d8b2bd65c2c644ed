#include "compare/rows/row_inputs.h"

#include "compare/rows/row_coverage.h"

enum {
    /* A query has no window that we know. This share of the events' time stands for one, within bounds. */
    WINDOW_SHARE = 20,
    /* A period that was asked for may lack this share at an end, since a row's time may follow its events. */
    ASKED_SHARE = 4
};

#define TEXT(...) arena_printf(&rows->comparison->arena, __VA_ARGS__)
#define TIME(time_ms) calendar_text(&rows->comparison->arena, time_ms)

static int64_t choose_window_ms(const struct row_comparison *rows)
{
    struct window all = {INT64_MAX, TIME_NONE};
    for (int64_t i = 0; i < rows->arrivals->count; i++) {
        const struct arrived_event *arrival = &rows->arrivals->items[i];
        if (arrival_is_of(arrival, rows->truth->inputs_read)) {
            window_widen(&all, (struct window){arrival->time_ms, arrival->time_ms});
        }
    }
    int64_t share_ms = all.end_ms != TIME_NONE ? (all.end_ms - all.start_ms) / WINDOW_SHARE : 0;
    return LESSER(GREATER(share_ms, MINUTE_MS), HOUR_MS);
}

static bool add_entry(void *context, const struct ledger_entry *entry, struct error *error)
{
    (void)error;
    struct timeline *timeline = (struct timeline *)context + entry->input;
    if (timeline->offsets != NULL) {
        timeline_add(timeline, entry);
    }
    return true;
}

/* Where offsets show that no event was missed, only a period that is mostly empty has not been checked. */
static void add_uncovered_selection(struct row_comparison *rows)
{
    const struct comparison *comparison = rows->comparison;
    const struct coverage *coverage = comparison->coverage;
    struct window held = rows->held;
    for (uint32_t key = 0; key < comparison->cells.count; key++) {
        held.end_ms = GREATER(held.end_ms, comparison->expected.cells.items[key].events > 0 &&
                                                   rows->times[key] <= rows->held.end_ms + DAY_MS
                                               ? rows->times[key]
                                               : TIME_NONE);
    }
    struct window asked = {coverage->selected.start_ms != TIME_NONE ? coverage->selected.start_ms
                                                                    : held.start_ms,
                           coverage->asked_until_ms != INT64_MAX ? coverage->asked_until_ms : held.end_ms};
    int64_t share_ms = (asked.end_ms - asked.start_ms) / ASKED_SHARE;
    int64_t held_ms = LESSER(held.end_ms, asked.end_ms) - GREATER(held.start_ms, asked.start_ms);
    if (coverage->is_live ? held_ms < share_ms && !coverage->is_continuous
                          : held.start_ms - asked.start_ms > GREATER(share_ms, MINUTE_MS) ||
                                asked.end_ms - held.end_ms > GREATER(share_ms, MINUTE_MS)) {
        (void)row_coverage_add_reason(
            rows, (struct hole_reason){
                      HOLE_NO_EVENTS, asked, .weight = STOPS_ALWAYS,
                      .detail = TEXT("rows from %s to %s were asked for, and the events run from %s to %s",
                                     TIME(asked.start_ms), TIME(asked.end_ms), TIME(rows->held.start_ms),
                                     TIME(rows->held.end_ms)),
                      .remedy = "Find the other events, or ask only for the period that has events."});
    }
}

bool row_inputs_survey(struct row_comparison *rows, struct error *error)
{
    struct comparison *comparison = rows->comparison;
    const struct analysis *analysis = comparison->analysis;
    const struct coverage *coverage = comparison->coverage;
    int64_t allowed_ms = comparison->metric->lateness.allowed_ms;
    int64_t window_ms = choose_window_ms(rows);
    struct timeline *timelines = memory_new(analysis->contract->input_count, sizeof *timelines);
    for (size_t i = 0; i < analysis->contract->input_count; i++) {
        if ((rows->truth->inputs_read >> i & 1) != 0) {
            timeline_init(&timelines[i], analysis, i, window_ms, allowed_ms);
        }
    }
    bool ok = ledger_walk(analysis->ledger, comparison->metric_index, add_entry, timelines, error);
    rows->held = (struct window){INT64_MAX, TIME_NONE};
    for (size_t i = 0; i < analysis->contract->input_count; i++) {
        struct timeline *timeline = &timelines[i];
        if (ok && timeline->offsets != NULL) {
            timeline_finish(timeline, order_of_ungrouped(&timeline->sample, allowed_ms));
            rows->unordered |= (uint32_t)(timeline->order != ORDER_ARRIVAL) << i;
        }
        if (ok && timeline->progress.count > 0) {
            window_widen(&rows->held,
                         (struct window){timeline->extent.first_ms, timeline->extent.reached_ms});
        }
        /* A scenario may make as many records unreadable as it likes. */
        if (ok && !coverage->is_drilled) {
            hole_reasons_add_unreadable(comparison, timeline);
        }
        timeline_release(timeline);
    }
    free(timelines);
    if (rows->held.end_ms != TIME_NONE && rows->truth->columns.time != FIELD_NONE && !coverage->complete &&
        !coverage->is_drilled) {
        add_uncovered_selection(rows);
    }
    return ok;
}
