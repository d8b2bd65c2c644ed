/* What the lateness policy makes of the events that a query's rows lack. */
#include "base/text.h"
#include "explain/rows/row_findings.h"

bool late_rows_may_drop(const struct row_findings *findings, unsigned marks)
{
    const struct comparison *comparison = findings->rows->comparison;
    bool needs_topic =
        comparison->metric->lateness.policy == LATENESS_SIDE_OUTPUT && comparison->analysis->late.watched;
    return comparison->side == SIDE_RESULTS && (marks & EVENT_DROPPABLE) != 0 &&
           (needs_topic ? (marks & EVENT_ON_LATE_TOPIC) != 0
                        : (marks & EVENT_ON_PURPOSE) != 0 || !findings->is_over_budget);
}

/* `marks` are those that all of the finding's events have. */
void late_rows_describe(const struct row_findings *findings, struct finding *finding, uint32_t key,
                        unsigned marks, bool is_allowed)
{
    struct comparison *comparison = findings->rows->comparison;
    struct arena *arena = &comparison->analysis->arena;
    const struct lateness *lateness = &comparison->metric->lateness;
    enum row_closing closing = findings->closings[key];
    if (is_allowed && closing >= ROW_SEEMS_OPEN) {
        finding->detail = arena_printf(arena,
                                       "%s, which came behind the watermark, but not all after the row's "
                                       "time, %s, plus the allowed lateness of %s",
                                       finding->detail, calendar_text(arena, findings->rows->times[key]),
                                       calendar_duration_text(arena, lateness->allowed_ms));
        finding->evidence = closing == ROW_SEEMS_OPEN ? EVIDENCE_CANDIDATES : finding->evidence;
        return;
    }
    finding->detail =
        arena_printf(arena, "%s, which came %s the allowed lateness of %s%s", finding->detail,
                     (marks & EVENT_DROPPABLE) != 0 ? "after" : "behind the watermark, but not all after",
                     calendar_duration_text(arena, lateness->allowed_ms),
                     (marks & EVENT_ON_LATE_TOPIC) != 0 ? " and went to the late topic"
                     : (marks & EVENT_DROPPABLE) != 0 && !is_allowed && lateness->policy == LATENESS_DROP
                         ? "; more were dropped than max_dropped allows"
                         : "");
    finding->evidence = finding->evidence == EVIDENCE_EXACT && (marks & EVENT_ON_LATE_TOPIC) != 0
                            ? EVIDENCE_PROVEN
                            : finding->evidence;
    if (is_allowed && lateness->policy == LATENESS_SIDE_OUTPUT && !comparison->analysis->late.watched) {
        finding->severity = SEVERITY_WARN;
        comparison->doubt = LATE_TOPIC_NOT_OBSERVED;
    } else if (is_allowed &&
               (marks & (EVENT_BEHIND_WRONG_CLOCK | EVENT_ON_LATE_TOPIC)) == EVENT_BEHIND_WRONG_CLOCK) {
        finding->severity = SEVERITY_WARN;
        finding->evidence = EVIDENCE_CANDIDATES;
        comparison->doubt =
            "events are absent that came behind one dated days ahead, where every event looks late";
    } else if (is_allowed && closing == ROW_MAY_BE_OPEN && (marks & EVENT_ON_PURPOSE) == 0) {
        finding->severity = SEVERITY_WARN;
        comparison->doubt = "rows lack events that were late by their own time, and nothing shows that those "
                            "rows had closed; "
                            "look at them with `paritydrill inspect`";
    } else if (is_allowed) {
        finding->severity = SEVERITY_ACCEPTED;
    }
}

void late_rows_check_budget(struct row_findings *findings, size_t changed)
{
    struct comparison *comparison = findings->rows->comparison;
    const struct lateness *lateness = &comparison->metric->lateness;
    int64_t charged = 0;
    for (size_t i = 0; i < changed; i++) {
        unsigned marks = findings->links->marks[findings->events.items[i].ordinal];
        comparison->accepted_late_events += findings->causes[i] == &cause_late_dropped;
        charged += findings->causes[i] == &cause_late_dropped &&
                   (marks & (EVENT_DROPPABLE | EVENT_ON_PURPOSE)) == EVENT_DROPPABLE;
    }
    findings->is_over_budget =
        lateness->policy != LATENESS_SIDE_OUTPUT &&
        charged > lateness_drop_budget(lateness, row_comparison_count_events(findings->rows));
}

/* A late event of a join may meet some of its partners and miss others. The loss of those others then fits
 * the rows exactly, though they came on time. So it is not believed if late events explain each wrong row. */
bool late_rows_discard_needless_fit(struct row_comparison *rows, struct row_explanation *found,
                                    struct error *error)
{
    const struct comparison *comparison = rows->comparison;
    bool blames_others = false;
    for (size_t i = 0; i < found->fit.count; i++) {
        struct event_change change = found->fit.items[i];
        blames_others |= change.sign < 0 && event_changes_sign(&found->droppable, change.ordinal) == 0;
    }
    struct row_table answer = {0};
    enum read_result result =
        blames_others && found->droppable.count > 0
            ? truth_ask(rows->truth, &(struct question){QUESTION_ROWS, found->droppable}, true, &answer,
                        error)
            : READ_END;
    bool explains_all = result == READ_OK;
    for (uint32_t key = 0; explains_all && key < comparison->cells.count; key++) {
        explains_all =
            !cell_awaits_cause(&comparison->cells.items[key]) || row_comparison_agrees(rows, &answer, key);
    }
    found->fit.count = explains_all ? 0 : found->fit.count;
    row_table_release(&answer);
    return result != READ_FAILED;
}

/* Under side_output, the rows and the late topic must add up, so an event may not be in both. With several
 * metrics, it may be on the late topic for another one. */
bool late_rows_report_diverted(struct row_comparison *rows, const struct event_links *links,
                               struct error *error)
{
    struct comparison *comparison = rows->comparison;
    struct event_changes diverted = {0};
    for (int64_t i = 0; i < rows->arrivals->count; i++) {
        const struct arrived_event *arrival = &rows->arrivals->items[i];
        if (arrival->counts && arrival->dedup_role == DEDUP_UNIQUE &&
            (links->marks[i] & EVENT_ON_LATE_TOPIC) != 0) {
            LIST_PUSH(diverted, (struct event_change){i, -1});
        }
    }
    struct row_table without = {0};
    enum read_result result =
        diverted.count > 0
            ? truth_ask(rows->truth, &(struct question){QUESTION_ROWS, diverted}, true, &without, error)
            : READ_END;
    for (uint32_t key = 0; result == READ_OK && key < comparison->cells.count; key++) {
        if (comparison->cells.items[key].state == CELL_RIGHT && !row_comparison_agrees(rows, &without, key)) {
            comparison->cells.items[key].state = CELL_WRONG;
            row_findings_report(rows, key, &cause_duplicate_counted)->detail =
                "the row counts events that are on the late topic as well";
        }
    }
    row_table_release(&without);
    free(diverted.items);
    return result != READ_FAILED;
}
