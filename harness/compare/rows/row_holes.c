/* The reasons that keep rows from being judged, and the holes that they leave. */
#include "compare/rows/row_coverage.h"

uint32_t row_coverage_add_reason(struct row_comparison *rows, struct hole_reason reason)
{
    struct hole_reasons *reasons = &rows->comparison->coverage->reasons;
    LIST_PUSH(*reasons, reason);
    return (uint32_t)reasons->count - 1;
}

void row_coverage_excuse(struct row_comparison *rows, uint32_t cell, uint32_t reason, bool awaits_cause)
{
    struct coverage *coverage = rows->comparison->coverage;
    struct compared_cell *compared = &rows->comparison->cells.items[cell];
    if (compared->state == CELL_WRONG && (!awaits_cause || coverage->cell_reasons[cell] == 0)) {
        coverage->cell_reasons[cell] = reason;
        compared->state =
            (uint8_t)(awaits_cause ? CELL_WRONG : hole_kinds[coverage->reasons.items[reason].kind].state);
    }
}

static void gather_holes(struct row_comparison *rows)
{
    struct comparison *comparison = rows->comparison;
    struct coverage *coverage = comparison->coverage;
    struct hole *holes = memory_new(coverage->reasons.count, sizeof *holes);
    struct window period = {INT64_MAX, TIME_NONE};
    for (uint32_t key = 0; key < comparison->cells.count; key++) {
        enum cell_state state = comparison->cells.items[key].state;
        struct hole *hole = &holes[coverage->cell_reasons[key]];
        struct window *times = state >= CELL_RIGHT ? &period : &hole->times;
        if (state == CELL_OPEN || state == CELL_PARTIAL) {
            hole->times = hole->cells++ == 0 ? (struct window){INT64_MAX, TIME_NONE} : hole->times;
        }
        if (state != CELL_LEFT_OUT && rows->times[key] != TIME_NONE) {
            window_widen(times, (struct window){rows->times[key], rows->times[key] + 1});
        }
    }
    int64_t judged = comparison->states[CELL_RIGHT] + comparison->states[CELL_WRONG];
    /* The newest rows outnumber the judged ones mostly because another hole took those, so they come second.
     */
    for (int pass = 0; pass < 3; pass++) {
        for (size_t i = 0; i < coverage->reasons.count; i++) {
            struct hole hole = holes[i];
            hole.reason = &coverage->reasons.items[i];
            hole.times = hole.times.end_ms != TIME_NONE ? hole.times : (struct window){TIME_NONE, TIME_NONE};
            bool always =
                hole.reason->weight == STOPS_ALWAYS && hole_reason_touches(hole.reason, coverage->selected);
            hole.times =
                always ? (struct window){hole.reason->times.start_ms, hole.reason->times.end_ms != INT64_MAX
                                                                          ? hole.reason->times.end_ms
                                                                          : TIME_NONE}
                       : hole.times;
            hole.stops_pass =
                !coverage->is_pinned && (always || hole.reason->weight == STOPS_ANY_CELL ||
                                         (hole.reason->weight == STOPS_IF_MOST && hole.cells > judged));
            if ((hole.cells > 0 || always) &&
                pass == (!hole.stops_pass ? 2 : hole.reason->weight == STOPS_IF_MOST)) {
                LIST_PUSH(coverage->holes, hole);
            }
        }
    }
    coverage->period = period.end_ms != TIME_NONE ? period : WINDOW_NONE;
    free(holes);
}

void row_coverage_finish(struct row_comparison *rows)
{
    struct comparison *comparison = rows->comparison;
    struct coverage *coverage = comparison->coverage;
    for (uint32_t key = 0; key < comparison->cells.count; key++) {
        struct compared_cell *compared = &comparison->cells.items[key];
        if (cell_awaits_cause(compared) && coverage->cell_reasons[key] != 0) {
            row_coverage_excuse(rows, key, coverage->cell_reasons[key], false);
        }
        compared->closed &= cell_is_judged(compared) || comparison->analysis->unfinished != NULL;
        comparison->states[compared->state]++;
    }
    gather_holes(rows);
    for (uint32_t key = 0; key < comparison->cells.count; key++) {
        enum cell_state state = comparison->cells.items[key].state;
        coverage->unjudged_in_period += (state == CELL_OPEN || state == CELL_PARTIAL) &&
                                        rows->times[key] >= coverage->period.start_ms &&
                                        rows->times[key] < coverage->period.end_ms;
    }
    if (coverage->holes.count > 0 && coverage->holes.items[0].stops_pass && comparison->doubt == NULL) {
        comparison->doubt = coverage->holes.items[0].reason->detail;
    }
}
