/* With a baseline and no events nothing can be explained, so the remedy is the command that reads them. */
#include "explain/cause.h"
#include "explain/explain.h"

enum {
    COMMANDS_MAX = 4
};

/* A command for each run of wrong windows, or one for all if they are scattered. */
static const char *write_remedy(const struct comparison *comparison)
{
    if (!grid_has_windows(&comparison->metric->grid)) {
        return arena_printf(&comparison->analysis->arena, "Read the events, to name the cause:\n  %s",
                            facts_text(comparison->analysis->facts, META_WITH_EVENTS));
    }
    LIST(struct window) ranges = {0};
    for (uint32_t i = 0; i < comparison->cells.count; i++) {
        int64_t start_ms = comparison->expected.cells.items[i].window.start_ms;
        if (comparison->cells.items[i].state != CELL_WRONG) {
            continue;
        }
        if (ranges.count == 0 || ranges.items[ranges.count - 1].end_ms < start_ms) {
            LIST_PUSH(ranges, (struct window){start_ms});
        }
        ranges.items[ranges.count - 1].end_ms = grid_next(&comparison->metric->grid, start_ms);
    }
    if (ranges.count > COMMANDS_MAX) {
        ranges.items[0].end_ms = ranges.items[ranges.count - 1].end_ms;
        ranges.count = 1;
    }
    struct arena *arena = &comparison->analysis->arena;
    const char *remedy = "Read the events of these windows, to name the cause:";
    for (size_t i = 0; i < ranges.count; i++) {
        remedy = arena_printf(arena, "%s\n  %s --since %s --until %s", remedy,
                              facts_text(comparison->analysis->facts, META_WITH_EVENTS),
                              calendar_text(arena, ranges.items[i].start_ms),
                              calendar_text(arena, ranges.items[i].end_ms));
    }
    free(ranges.items);
    return remedy;
}

void not_examined_report(struct comparison *comparison)
{
    const struct lateness *lateness = &comparison->metric->lateness;
    bool may_lose = lateness->policy == LATENESS_SIDE_OUTPUT || lateness->max_dropped.value.units != 0 ||
                    comparison->metric->backpressure == BACKPRESSURE_DROP ||
                    comparison->metric->backpressure == BACKPRESSURE_SAMPLE;
    const char *remedy = write_remedy(comparison);
    for (uint32_t i = 0; i < comparison->cells.count; i++) {
        if (comparison->cells.items[i].state != CELL_WRONG) {
            continue;
        }
        struct finding finding = comparison_cell_finding(comparison, i);
        finding.cause = cause_not_examined.name;
        finding.severity = may_lose ? SEVERITY_WARN : SEVERITY_FAIL;
        finding.detail = comparison->cells.items[i].repeated
                             ? "it was published more than once"
                             : "it differs from the baseline, and no events were read";
        finding.remedy = remedy;
        findings_add(&comparison->analysis->findings, finding);
        if (may_lose) {
            comparison->doubt = "cells differ from the baseline, and only the events can show whether the "
                                "contract allows that";
        }
    }
}

const struct cause cause_not_examined = {
    .name = "not_examined",
    .title = "they differ from the baseline",
};
