#include "compare/coverage/holes.h"

#include "base/local_time.h"
#include "base/text.h"
#include "compare/cell_noun.h"
#include "compare/coverage/coverage.h"

enum {
    COMMON_SHARE = 10,
    METRICS_NAMED = 3
};

static const struct window NO_WINDOWS = {INT64_MAX, TIME_NONE};

static bool is_first(const struct coverage *coverage, struct window window)
{
    return window.start_ms <= coverage->first_windows_ms &&
           (coverage->is_drilled || coverage->timeline.problems->input->changes != CHANGES_NONE ||
            window.end_ms > coverage->timeline.extent.first_ms - coverage->timeline.step_ms);
}

/* Whether --since asked for this unjudged cell of the first window. No export is cut exactly where it was
 * meant to be, so a window of up to an hour is let off. A longer one is let off only if its row agrees, and
 * the events lack at most an hour of it. A continuous run leaves none out. */
static bool is_first_asked_for(const struct comparison *comparison, uint32_t cell)
{
    const struct coverage *coverage = comparison->coverage;
    struct window window = comparison->expected.cells.items[cell].window;
    return coverage->selected.start_ms != TIME_NONE && !coverage->is_drilled &&
           (coverage->is_continuous || (window.end_ms - window.start_ms > HOUR_MS &&
                                        (!comparison_agrees(comparison, cell) ||
                                         coverage->timeline.extent.first_ms > window.start_ms + HOUR_MS)));
}

/* The same, but a window that has only just ended may still differ, and a topic lacks no events. A short one
 * is not let off if its row differs and the file does not look cut. */
bool holes_is_last_asked_for(const struct comparison *comparison, uint32_t cell)
{
    const struct coverage *coverage = comparison->coverage;
    struct window window = comparison->expected.cells.items[cell].window;
    if (coverage->asked_until_ms == INT64_MAX || window.start_ms >= coverage->asked_until_ms ||
        window.end_ms > coverage->now_ms || coverage->is_drilled || coverage->timeline.progress.count == 0) {
        return false;
    }
    bool ended_long_ago =
        window.end_ms + comparison->metric->lateness.allowed_ms + HOUR_MS <= coverage->now_ms;
    bool differs = ended_long_ago && !comparison_agrees(comparison, cell);
    int64_t lacking_ms = coverage->is_live ? 0 : window.end_ms - coverage->timeline.extent.reached_ms;
    if (window.end_ms - window.start_ms > HOUR_MS) {
        return differs || lacking_ms > HOUR_MS;
    }
    return differs && !coverage->is_live && comparison->cells.items[cell].current != NULL &&
           !timeline_has_room(&coverage->timeline, lacking_ms);
}

/* Beyond the newest windows lie only stray events, or rows that no event accounts for. */
static bool is_newest(const struct comparison *comparison, uint32_t cell, bool outliers_are_few)
{
    const struct coverage *coverage = comparison->coverage;
    const struct cell *own = &comparison->expected.cells.items[cell];
    if (comparison->analysis->lacks_events) {
        return comparison->cells.items[cell].state == CELL_OPEN;
    }
    if (!coverage_is_ahead(comparison, own->window)) {
        return !coverage_is_overdue(comparison, own->window) && !holes_is_last_asked_for(comparison, cell);
    }
    return coverage->is_drilled || comparison->cells.items[cell].unsettled ||
           (own->events > 0 ? outliers_are_few : comparison_agrees(comparison, cell));
}

static bool are_outliers_few(const struct comparison *comparison)
{
    int64_t all = 0;
    int64_t ahead = 0;
    for (uint32_t i = 0; i < comparison->cells.count; i++) {
        const struct cell *cell = &comparison->expected.cells.items[i];
        all += cell->events;
        ahead += coverage_is_ahead(comparison, cell->window) && comparison->cells.items[i].state == CELL_OPEN
                     ? cell->events
                     : 0;
    }
    const struct grid *grid = &comparison->metric->grid;
    return ahead <= GREATER(PROGRESS_STRAYS_MAX * (grid_overlap(grid) + 1), all / COMMON_SHARE);
}

/* Where among the windows an unjudged cell lies. */
enum hole_place {
    PLACE_FIRST,
    PLACE_INSIDE,
    PLACE_NEWEST,
    PLACE_COUNT
};

/* Whether a difference in this window would keep the run from passing. At either end of the snapshot it might
 * only make the window partial or open. */
static bool can_fail_run(const struct comparison *comparison, struct window window)
{
    const struct coverage *coverage = comparison->coverage;
    bool first = is_first(coverage, window);
    bool newest = !coverage_is_overdue(comparison, window) && comparison->closing.start_ms == TIME_NONE;
    if (coverage->is_pinned || comparison->analysis->lacks_events || window.start_ms == TIME_NONE ||
        (coverage->is_continuous && !first)) {
        return true;
    }
    for (size_t i = 0; (first || newest) && i < coverage->reasons.count; i++) {
        const struct hole_reason *reason = &coverage->reasons.items[i];
        if (!reason->waived && reason->excuses != EXCUSES_NOTHING && reason->weight == STOPS_INSIDE &&
            hole_reason_touches(reason, window)) {
            return false;
        }
    }
    return !newest || coverage->complete || comparison->side == SIDE_BASELINE ||
           coverage->timeline.slowest_ms >= window.end_ms + comparison->metric->lateness.allowed_ms;
}

/* The period runs from the first to the last window that is wrong, or that could have failed the run and is
 * judged in full. Where there is none, it holds whatever was judged, and this returns false. */
static bool find_period(struct comparison *comparison)
{
    struct coverage *coverage = comparison->coverage;
    struct interner incomplete = {0};
    const struct cell *cells = comparison->expected.cells.items;
    const struct compared_cell *compared_cells = comparison->cells.items;
    for (uint32_t i = 0; i < comparison->cells.count; i++) {
        if (compared_cells[i].state == CELL_OPEN || compared_cells[i].state == CELL_PARTIAL) {
            (void)interner_add(&incomplete, INTERNER_KEY(cells[i].window.start_ms));
        }
    }
    struct window judged = NO_WINDOWS;
    struct window period = NO_WINDOWS;
    for (uint32_t i = 0; i < comparison->cells.count; i++) {

        if (cell_is_judged(&compared_cells[i])) {
            window_widen(&judged, cells[i].window);
        }
        if (compared_cells[i].state == CELL_WRONG ||
            (compared_cells[i].state == CELL_RIGHT && cells[i].events > 0 &&
             interner_find(&incomplete, INTERNER_KEY(cells[i].window.start_ms)) == INTERNER_ABSENT &&
             can_fail_run(comparison, cells[i].window))) {
            window_widen(&period, cells[i].window);
        }
    }
    interner_free(&incomplete);
    bool can_fail = period.end_ms != TIME_NONE;
    period = can_fail ? period : judged;
    coverage->period = period.end_ms != TIME_NONE ? period : (struct window){TIME_NONE, TIME_NONE};
    for (uint32_t i = 0; i < comparison->cells.count; i++) {
        coverage->unjudged_in_period +=
            (compared_cells[i].state == CELL_OPEN || compared_cells[i].state == CELL_PARTIAL) &&
            cells[i].window.start_ms >= period.start_ms && cells[i].window.end_ms <= period.end_ms;
    }
    return can_fail;
}

/* A reason that needs no cell to matter is as wide as it reaches into the selected windows. */
static void add_hole_of_range(struct comparison *comparison, struct hole hole)
{
    struct coverage *coverage = comparison->coverage;
    const struct grid *grid = &comparison->metric->grid;
    struct window times = {GREATER(hole.reason->times.start_ms, coverage->selected.start_ms),
                           LESSER(hole.reason->times.end_ms, coverage->selected.end_ms - 1)};
    if (times.start_ms < times.end_ms) {
        hole.times.start_ms = times.start_ms == TIME_NONE ? TIME_NONE : grid_floor(grid, times.start_ms);
        hole.times.end_ms = times.end_ms >= TIME_LAST_MS ? TIME_NONE : grid_next(grid, times.end_ms);
    }
    if (!hole.reason->waived && (times.start_ms < times.end_ms || hole.cells > 0)) {
        LIST_PUSH(coverage->holes, hole);
    }
}

/* A reason that stops a pass is one hole. Another may be three, by place. */
static void add_holes(struct comparison *comparison, const struct hole_reason *reason,
                      const struct hole *parts)
{
    struct hole whole = {reason, NO_WINDOWS, .stops_pass = true};
    for (enum hole_place place = 0; place < PLACE_COUNT; place++) {
        whole.cells += parts[place].cells;
        window_widen(&whole.times, parts[place].times);
    }
    int64_t inside = parts[PLACE_INSIDE].cells;
    whole.is_at_ends = inside == 0 && reason->weight != STOPS_ALWAYS;
    int64_t judged = comparison->states[CELL_RIGHT] + comparison->states[CELL_WRONG];
    if (reason->weight == STOPS_ALWAYS) {
        add_hole_of_range(comparison, whole);
    } else if ((reason->weight == STOPS_INSIDE && inside > 0) ||
               (reason->weight == STOPS_IF_MOST && whole.cells > judged) ||
               (reason->weight == STOPS_ANY_CELL && whole.cells > 0) ||
               (reason->weight == STOPS_IF_COMMON && inside * COMMON_SHARE > inside + judged)) {
        LIST_PUSH(comparison->coverage->holes, whole);
    } else {
        for (enum hole_place place = 0; place < PLACE_COUNT; place++) {
            if (parts[place].cells > 0) {
                LIST_PUSH(comparison->coverage->holes, parts[place]);
            }
        }
    }
}

static int stopping_first(const void *left, const void *right)
{
    const struct hole *a = left;
    const struct hole *b = right;
    int order = ORDER(b->stops_pass, a->stops_pass);
    order = order != 0 ? order : ORDER(a->is_at_ends, b->is_at_ends);
    order = order != 0 ? order : ORDER(a->reason, b->reason);
    return order != 0 ? order : ORDER(a->times.start_ms, b->times.start_ms);
}

void holes_gather(struct comparison *comparison)
{
    struct coverage *coverage = comparison->coverage;
    struct hole *parts = memory_new(coverage->reasons.count * PLACE_COUNT, sizeof *parts);
    bool outliers_are_few = are_outliers_few(comparison);
    for (size_t i = 0; i < coverage->reasons.count * PLACE_COUNT; i++) {
        parts[i] = (struct hole){&coverage->reasons.items[i / PLACE_COUNT], NO_WINDOWS};
    }
    for (uint32_t i = 0; i < comparison->cells.count; i++) {
        enum cell_state state = comparison->cells.items[i].state;
        struct window window = comparison->expected.cells.items[i].window;
        if (state == CELL_OPEN || state == CELL_PARTIAL) {
            enum hole_place place = window.start_ms == TIME_NONE ? PLACE_INSIDE
                                    : state == CELL_PARTIAL && is_first(coverage, window)
                                        ? (is_first_asked_for(comparison, i) ? PLACE_INSIDE : PLACE_FIRST)
                                    : is_newest(comparison, i, outliers_are_few) ? PLACE_NEWEST
                                                                                 : PLACE_INSIDE;
            struct hole *hole = &parts[coverage->cell_reasons[i] * PLACE_COUNT + place];
            window_widen(&hole->times, window);
            hole->cells++;
        }
    }
    for (size_t i = 0; i < coverage->reasons.count; i++) {
        add_holes(comparison, &coverage->reasons.items[i], &parts[i * PLACE_COUNT]);
    }
    free(parts);
    bool can_fail = find_period(comparison);
    for (size_t i = 0; i < coverage->holes.count; i++) {
        struct hole *hole = &coverage->holes.items[i];
        /* If only the first and newest windows were judged, an excused difference in them stops a pass.
         * Against an earlier packet, only the cells that it judged are asked for. */
        hole->stops_pass |= !can_fail && hole->reason->excuses != EXCUSES_NOTHING;
        hole->stops_pass &= !coverage->is_pinned;
    }
    LIST_SORT(coverage->holes, stopping_first);
    const struct hole *first_hole = coverage->holes.count > 0 ? coverage->holes.items : NULL;
    if (first_hole != NULL && first_hole->stops_pass && comparison->doubt == NULL) {
        comparison->doubt = first_hole->reason->detail;
    }
}

static const char *describe_one(struct arena *arena, const struct comparison *comparison)
{
    const struct zone *zone = comparison->metric->grid.zone;
    bool has_windows = grid_has_windows(&comparison->metric->grid);
    const struct coverage *coverage = comparison->coverage;
    if (comparison->states[CELL_RIGHT] + comparison->states[CELL_WRONG] == 0) {
        return has_windows ? "no window" : "no row";
    }
    const char *text =
        !calendar_is_time(coverage->period.start_ms)
            ? "every row"
            : arena_printf(arena, "%s to %s", local_time_text(arena, zone, coverage->period.start_ms),
                           local_time_text(arena, zone, coverage->period.end_ms));
    int64_t unjudged = coverage->unjudged_in_period;
    return unjudged == 0 ? text
                         : arena_printf(arena, "%s, except %lld %s%s", text, (long long)unjudged,
                                        cell_noun(comparison->metric), text_plural(unjudged));
}

const char *holes_describe_period(const struct analysis *analysis, struct arena *arena)
{
    const char *first = "no window";
    const char *each = "";
    bool alike = true;
    size_t count = 0;
    for (; count < analysis->comparisons.count &&
           analysis->comparisons.items[count]->side == analysis->comparisons.items[0]->side;
         count++) {
        const struct comparison *comparison = analysis->comparisons.items[count];
        const char *text = describe_one(arena, comparison);
        first = count == 0 ? text : first;
        alike &= strcmp(text, first) == 0;
        if (count < METRICS_NAMED) {
            each = arena_printf(arena, "%s%s %s of %s", each, count > 0 ? "," : "", text,
                                comparison->metric->name);
        }
    }
    return alike ? arena_printf(arena, "judged %s", first)
           : count <= METRICS_NAMED
               ? arena_printf(arena, "judged%s", each)
               : arena_printf(arena, "judged%s (report.json has the other metrics)", each);
}
