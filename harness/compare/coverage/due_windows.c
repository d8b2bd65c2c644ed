#include "compare/coverage/due_windows.h"

#include "compare/coverage/coverage.h"
#include "compare/rows/row_comparison.h"

/* A burst from a wrong clock looks like progress until later records undo it, so the run's own time limits
 * it. Only a file may truly be dated ahead. */
int64_t due_input_passed_ms(const struct comparison *comparison)
{
    const struct coverage *coverage = comparison->coverage;
    const struct timeline *timeline = &coverage->timeline;
    int64_t now_ms = facts_integer(comparison->analysis->facts, META_STARTED, INT64_MAX);
    if (timeline->progress.count == 0) {
        return TIME_NONE;
    }
    return GREATER(coverage->is_live ? LESSER(timeline->slowest_ms, now_ms) : timeline->slowest_ms,
                   LESSER(timeline->extent.reached_ms, now_ms) - DUE_SILENT_PARTITION_MS);
}

bool due_has_closed(const struct comparison *comparison, struct window window)
{
    return comparison->coverage->complete ||
           window.end_ms + comparison->metric->lateness.allowed_ms <= due_input_passed_ms(comparison);
}

/* Whether the cell has closed so lately that the next pass may find more of it. */
static bool is_worth_waiting_for(const struct comparison *comparison, uint32_t cell)
{
    const struct coverage *coverage = comparison->coverage;
    const struct compared_cell *compared = &comparison->cells.items[cell];
    struct window window = comparison->expected.cells.items[cell].window;
    bool is_recent = coverage->is_live &&
                     coverage->timeline.extent.reached_ms <
                         window.end_ms + comparison->metric->lateness.allowed_ms + COVERAGE_QUIET_MS &&
                     comparison_input(comparison)->last_kafka_ms > coverage->now_ms - COVERAGE_QUIET_MS;
    if (compared->state == CELL_OPEN) {
        return is_recent || !coverage_is_overdue(comparison, window);
    }
    return is_recent && compared->state == CELL_RIGHT && !comparison_agrees(comparison, cell) &&
           window.start_ms >= coverage->published.end_ms;
}

void due_defer_windows(struct comparison *comparison)
{
    struct coverage *coverage = comparison->coverage;
    if (!coverage->is_continuous || coverage->complete || coverage->timeline.progress.count == 0 ||
        !grid_has_windows(&comparison->metric->grid)) {
        return;
    }
    const struct cell *cells = comparison->expected.cells.items;
    int64_t last_closed_end_ms = due_input_passed_ms(comparison) - comparison->metric->lateness.allowed_ms;
    int64_t first_ms = INT64_MAX;
    for (uint32_t i = 0; i < comparison->cells.count; i++) {
        if (comparison->cells.items[i].state != CELL_LEFT_OUT && cells[i].window.start_ms < first_ms &&
            (cells[i].window.end_ms > last_closed_end_ms || is_worth_waiting_for(comparison, i))) {
            first_ms = cells[i].window.start_ms;
        }
    }
    LIST_PUSH(coverage->reasons,
              (struct hole_reason){HOLE_OPEN, .excuses = EXCUSES_NOTHING, .weight = STOPS_NEVER,
                                   .detail = "the windows are still open",
                                   .remedy = "A later pass will judge them."});
    for (uint32_t i = 0; i < comparison->cells.count; i++) {
        struct compared_cell *compared = &comparison->cells.items[i];
        /* Rows far beyond the events keep the reason that says so. */
        if (compared->state != CELL_LEFT_OUT && cells[i].window.start_ms >= first_ms &&
            !(compared->state == CELL_OPEN && coverage_is_ahead(comparison, cells[i].window))) {
            compared->state = CELL_OPEN;
            coverage->cell_reasons[i] = (uint32_t)coverage->reasons.count - 1;
        }
    }
}

bool due_is_waiting(const struct comparison *comparison)
{
    const struct coverage *coverage = comparison->coverage;
    bool has_times = comparison->rows != NULL ? comparison->rows->truth->columns.time != FIELD_NONE
                                              : grid_has_windows(&comparison->metric->grid);
    return coverage->is_continuous && has_times && comparison->doubt == NULL &&
           comparison->states[CELL_RIGHT] + comparison->states[CELL_WRONG] == 0 &&
           (coverage->selected.start_ms != TIME_NONE || comparison->states[CELL_OPEN] > 0);
}
