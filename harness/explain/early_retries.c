/* A retry may bear a fresh time. If its original came before the snapshot begins, it looks like an event that
 * counts, and the pipeline was right to remove it. */
#include "compare/coverage/coverage.h"
#include "explain/cause.h"

/* How long after the allowed lateness a sender may still retry. */
#define RETRY_MS MINUTE_MS

/* The time up to which an event may be the retry of one that the snapshot lacks; TIME_NONE if none can. */
static int64_t find_retry_limit(const struct comparison *comparison)
{
    const struct input *input = comparison->metric->input;
    const struct hole_reasons *reasons = &comparison->coverage->reasons;
    bool is_possible = input->dedup.by.count > 0 && input->dedup.keep != KEEP_LAST &&
                       !comparison->coverage->is_drilled && comparison->side == SIDE_RESULTS;
    for (size_t i = 0; i < input->dedup.by.count; i++) {
        is_possible &= input->dedup.by.items[i] != input->time;
    }
    for (size_t i = 0; is_possible && i < reasons->count; i++) {
        if (reasons->items[i].kind == HOLE_INPUT_START && !reasons->items[i].waived) {
            return comparison->coverage->timeline.extent.settled_ms +
                   comparison->metric->lateness.allowed_ms + RETRY_MS;
        }
    }
    return TIME_NONE;
}

static bool may_be_retries(const struct explainer *explainer, size_t index, int64_t limit_ms)
{
    const struct comparison *comparison = explainer->comparison;
    const struct finding *finding = &comparison->analysis->findings.items[index];
    uint32_t cell = cell_of_finding(comparison, finding);
    int64_t surplus = 0;
    if (cell == INTERNER_ABSENT || !cause_named(finding->cause)->is_loss ||
        finding->evidence == EVIDENCE_PROVEN) {
        return false;
    }
    const struct compared_cell *compared = &comparison->cells.items[cell];
    int64_t early = 0;
    for (uint32_t i = 0; i < compared->record_count; i++) {
        early += compared->records[i].finding == index + 1 && compared->records[i].time_ms <= limit_ms;
    }
    bool is_counted = comparison_surplus(comparison, cell, &surplus) && surplus < 0;
    return early > 0 && early >= (is_counted ? -surplus : (int64_t)finding->event_ids.count);
}

void early_retries_excuse(struct explainer *explainer)
{
    struct comparison *comparison = explainer->comparison;
    struct findings *findings = &comparison->analysis->findings;
    int64_t limit_ms = find_retry_limit(comparison);
    bool excuses_all = limit_ms != TIME_NONE;
    for (size_t i = explainer->first_finding; excuses_all && i < findings->count; i++) {
        excuses_all = findings->items[i].severity != SEVERITY_FAIL || may_be_retries(explainer, i, limit_ms);
    }
    for (size_t i = explainer->first_finding; excuses_all && i < findings->count; i++) {
        struct finding *finding = &findings->items[i];
        if (finding->severity == SEVERITY_FAIL) {
            finding->severity = SEVERITY_WARN;
            finding->cause = cause_events_missing.name;
            finding->detail =
                "events at the very start of the snapshot were not counted; they may be retries of "
                "earlier ones, which the pipeline was right to remove";
            finding->remedy = "Read the events from an earlier point. If none came earlier, add --complete.";
            comparison->doubt =
                "rows lack only events at the very start of the snapshot, which may be retries of "
                "earlier ones; read the events from an earlier point, or add --complete";
        }
    }
}
