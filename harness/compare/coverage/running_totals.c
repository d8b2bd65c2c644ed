#include "compare/coverage/running_totals.h"

#include "compare/cell_walk.h"
#include "compare/coverage/coverage.h"

static const struct window ALL_TIMES = {TIME_NONE, INT64_MAX};

struct last_arrivals {
    struct progress progress;
    int64_t *by_cell; /* how far the input had got at the cell's last event */
};

static bool note_arrival(void *context, struct cell_walk *walk, struct error *error)
{
    (void)error;
    struct last_arrivals *arrivals = context;
    if (entry_counts(walk->entry)) {
        progress_add(&arrivals->progress, walk->entry->time_ms, walk->comparison->coverage->timeline.step_ms);
        arrivals->by_cell[cell_walk_cell(walk, 0)] = arrivals->progress.reached_ms;
    }
    return true;
}

/* A row that agrees shows how far the pipeline has got. It cannot still be behind on a cell whose events all
 * came long before that. */
static bool find_recent_cells(struct comparison *comparison, bool *recent, struct error *error)
{
    struct coverage *coverage = comparison->coverage;
    struct last_arrivals arrivals = {.by_cell = memory_new(comparison->cells.count, sizeof(int64_t))};
    bool ok = cell_walk_run(&(struct cell_walk){comparison, note_arrival, &arrivals}, error);
    bool order_tells =
        coverage->timeline.order != ORDER_OTHER && comparison->metric->input->dedup.keep == KEEP_FIRST;
    int64_t reflected_ms = TIME_NONE;
    for (uint32_t i = 0; order_tells && i < comparison->cells.count; i++) {
        if (comparison->expected.cells.items[i].events > 0 && comparison_agrees(comparison, i)) {
            reflected_ms =
                GREATER(reflected_ms, LESSER(arrivals.by_cell[i], coverage->timeline.extent.reached_ms));
        }
    }
    for (uint32_t i = 0; i < comparison->cells.count; i++) {
        recent[i] = arrivals.by_cell[i] + coverage->timeline.step_ms > reflected_ms;
    }
    free(arrivals.by_cell);
    return ok;
}

static void add_start(struct comparison *comparison)
{
    struct coverage *coverage = comparison->coverage;
    const struct facts *facts = comparison->analysis->facts;
    struct hole_reason reason = {HOLE_INPUT_START, ALL_TIMES, EXCUSES_SURPLUS, .lacks_events = true,
                                 .waived = coverage->complete};
    if (comparison_offsets(comparison)->any_absent) {
        reason.detail = "nothing shows that the file holds every event from the first on, and a running "
                        "total may count others";
        reason.remedy = "Export all the events. If none is missing, add --complete.";
        LIST_PUSH(coverage->reasons, reason);
        return;
    }
    for (size_t i = 0; !coverage->knows_gaps && i < facts->partitions.count; i++) {
        const struct partition_fact *partition = &facts->partitions.items[i];
        if (partition->whole == 0 && partition->input == (int64_t)comparison->metric->input->index) {
            /* A drill's pipeline may have begun to read at any offset. */
            reason.excuses = coverage->is_drilled ? EXCUSES_ALL : EXCUSES_ALL_BUT_SHORTFALL;
            reason.detail =
                arena_printf(&comparison->arena,
                             "partition %s%lld begins past offset 0, and a running total needs every event",
                             comparison->metric->input->prefix, (long long)partition->partition);
            reason.remedy = coverage->is_drilled ? "Run the drill on an empty topic."
                                                 : "Read the input from offset 0. If the totals began where "
                                                   "the dump does, add --complete.";
            LIST_PUSH(coverage->reasons, reason);
            return;
        }
    }
}

bool running_totals_find_reasons(struct comparison *comparison, struct error *error)
{
    struct coverage *coverage = comparison->coverage;
    int64_t last_stamp_ms = comparison_input(comparison)->last_kafka_ms;
    bool is_quiet = coverage->is_live && coverage->now_ms != INT64_MAX && last_stamp_ms != TIME_NONE &&
                    last_stamp_ms < coverage->now_ms - COVERAGE_QUIET_MS;
    bool may_lag = !coverage->is_drilled && !coverage->complete && !is_quiet;
    bool *recent = arena_new(&comparison->arena, comparison->cells.count, sizeof *recent);
    if (may_lag) {
        LIST_PUSH(
            coverage->reasons,
            (struct hole_reason){
                HOLE_RESULTS_END, ALL_TIMES, EXCUSES_LAG, .cells = recent,
                .detail = "the totals may have been read before they reflected the last events",
                .remedy =
                    coverage->is_live
                        ? "Run it again once the input has been quiet for five minutes."
                        : "Export the totals once the pipeline has caught up. If it had, add --complete."});
    }
    add_start(comparison);
    if (!coverage->is_live) {
        LIST_PUSH(coverage->reasons,
                  (struct hole_reason){HOLE_INPUT_END, ALL_TIMES, EXCUSES_SURPLUS, .lacks_events = true,
                                       .waived = coverage->complete,
                                       .detail = "the totals may count events that came after the export",
                                       .remedy = "Export the events and the totals while the input is quiet. "
                                                 "If no event is missing, add --complete."});
    }
    return !may_lag || find_recent_cells(comparison, recent, error);
}

bool running_totals_is_lag(const struct comparison *comparison, uint32_t cell, const struct finding *finding)
{
    const struct compared_cell *compared = &comparison->cells.items[cell];
    struct interner named = {0};
    struct interner behind = {0}; /* the partitions on which the row lacks an event */
    for (size_t i = 0; i < finding->event_ids.count; i++) {
        (void)interner_add(&named, span_of(finding->event_ids.items[i]));
    }
    bool lacks_change = false;
    bool goes_on = false;
    for (uint32_t i = 0; i < compared->record_count; i++) {
        const struct cell_record *record = &compared->records[i];
        bool is_named = interner_find(&named, span_of(record->name)) != INTERNER_ABSENT;
        /* Nothing here says when the change that superseded it came. */
        lacks_change |= is_named && (record->roles & ROLE_SUPERSEDED) != 0;
        if ((record->roles & ROLE_COUNTED) != 0 && is_named) {
            (void)interner_add(&behind, INTERNER_KEY(record->partition));
        } else if ((record->roles & ROLE_COUNTED) != 0) {
            goes_on |= interner_find(&behind, INTERNER_KEY(record->partition)) != INTERNER_ABSENT;
        }
    }
    int64_t surplus = 0;
    bool counts_more = comparison_surplus(comparison, cell, &surplus) && surplus > 0;
    bool is_tail = interner_count(&behind) > 0 && !counts_more &&
                   (!goes_on || comparison->coverage->timeline.order == ORDER_OTHER);
    interner_free(&named);
    interner_free(&behind);
    return lacks_change || is_tail;
}
