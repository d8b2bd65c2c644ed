#include "parity/cause.h"

extern const struct cause cause_stalled_partition;

/* Partitions never end at quite the same time, and one event dated in the future moves nothing. So the others
 * must be a whole window on, or two of their events must be well past the point of closing. */
static bool holds_back(const struct comparison *comparison, int64_t reached_ms, struct window window)
{
    const struct lane_clock *leader = &comparison->watermark.whole.items[0];
    int64_t closes_ms = window.end_ms + comparison->metric->lateness.allowed_ms;
    return (window.start_ms > reached_ms && leader->greatest_ms >= closes_ms) ||
           (window.end_ms > reached_ms &&
            leader->runner_up_ms >= closes_ms + comparison->metric->grid.every_ms / 2);
}

static bool explain_metric(struct inquest *inquest, struct error *error)
{
    (void)error;
    struct comparison *comparison = inquest->comparison;
    struct arena *arena = &comparison->analysis->arena;
    if (comparison->side != SIDE_RESULTS || comparison->analysis->pipeline->scope == SCOPE_KEY) {
        return true;
    }
    for (size_t partition = 0; partition < comparison->watermark.partitions.count; partition++) {
        int64_t reached_ms = comparison->watermark.partitions.items[partition].greatest_ms;
        struct finding finding = comparison_finding(comparison);
        for (size_t i = 0; reached_ms != TIME_NONE && i < comparison->standings.count; i++) {
            const struct standing *standing = &comparison->standings.items[i];
            finding.cell_count += standing->state == CELL_OPEN && !standing->unsettled &&
                                  holds_back(comparison, reached_ms, comparison->sheet.cells.items[i].window);
        }
        if (finding.cell_count > 0) {
            finding.severity = SEVERITY_WARN;
            finding.detail = arena_printf(
                arena, "partition %zu stopped at %s while others reached %s, which keeps later windows open",
                partition, calendar_text(arena, reached_ms),
                calendar_text(arena, comparison->watermark.whole.items[0].greatest_ms));
            comparison->doubt = finding.detail;
            (void)cause_report(&cause_stalled_partition, comparison->analysis, finding);
        }
    }
    return true;
}

const struct cause cause_stalled_partition = {
    .name = "stalled_partition",
    .summary = "a silent partition holds the watermark back",
    .remedy = "Find out why the partition is silent, or give the source an idle timeout; --complete judges "
              "the open windows too.",
    .explain_metric = explain_metric,
};
