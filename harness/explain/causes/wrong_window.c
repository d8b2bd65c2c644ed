#include "explain/alternative_windows.h"
#include "explain/moved_events.h"
#include "explain/moved_rows.h"

/* Windows that begin or end one step too early or too late. */
static bool explain_metric(struct explainer *explainer, struct error *error)
{
    static const struct {
        int start, end; /* in steps, against the contract's */
    } edges[] = {{-1, 0}, {0, +1}, {+1, 0}, {0, -1}, {-1, -1}, {+1, +1}};
    const struct comparison *comparison = explainer->comparison;
    const struct grid *grid = &comparison->metric->grid;
    struct arena *arena = &comparison->analysis->arena;
    /* Any of them changes nearly every cell. */
    bool is_possible = grid_has_windows(grid) && grid->size_months == 0 &&
                       comparison->states[CELL_WRONG] > comparison->states[CELL_RIGHT];
    bool ok = true;
    for (size_t i = 0; ok && is_possible && i < COUNT_OF(edges) && alternative_has_rows(comparison, false);
         i++) {
        struct alternative alternative = {*grid, .shift_ms = edges[i].start * grid->every_ms,
                                          .tries = COUNT_OF(edges), .least_rows = 2, .least_percent = 80};
        alternative.grid.size_ms += (edges[i].end - edges[i].start) * grid->every_ms;
        if (alternative.grid.size_ms < grid->every_ms) {
            continue;
        }
        alternative.detail = arena_printf(
            arena, "each row holds the events of %s, from %s; the contract's windows are %s long",
            calendar_duration_text(arena, alternative.grid.size_ms),
            edges[i].start == 0
                ? "its start"
                : arena_printf(arena, "%s %s its start", calendar_duration_text(arena, grid->every_ms),
                               edges[i].start < 0 ? "before" : "after"),
            calendar_duration_text(arena, grid->size_ms));
        ok = alternative_try(explainer, &cause_wrong_window, &alternative, error);
    }
    return ok;
}

static bool explain_together(struct explainer *explainer, struct error *error)
{
    (void)error;
    moved_events_explain(explainer, &cause_wrong_window, BETWEEN_WINDOWS);
    moved_rows_explain(explainer, &cause_wrong_window);
    return true;
}

const struct cause cause_wrong_window = {
    .name = "wrong_window",
    .title = "events were counted in the wrong period",
    .summary = "events were counted in another window than their own",
    .remedy =
        "Check how the pipeline reads an event's time (offset, rounding), how it picks the window, also "
        "for a late event, and how it writes the window's start.",
    .explain_metric = explain_metric,
    .explain_together = explain_together,
};
