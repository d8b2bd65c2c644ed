#include "base/text.h"
#include "explain/early_closing.h"
#include "explain/moved_events.h"
#include "explain/trait_rules.h"

/* A provisional row is not a final one, even with the right figures. */
static bool explain_metric(struct explainer *explainer, struct error *error)
{
    (void)error;
    struct comparison *comparison = explainer->comparison;
    struct finding finding = comparison_finding(comparison);
    for (size_t i = 0; i < comparison->cells.count; i++) {
        const struct compared_cell *compared = &comparison->cells.items[i];
        finding.cell_count +=
            compared->state == CELL_RIGHT &&
            (compared->current->status == STATUS_PROVISIONAL || compared->current->status == STATUS_STALE);
    }
    if (finding.cell_count > 0 && grid_has_windows(&comparison->metric->grid)) {
        finding.severity = SEVERITY_WARN;
        finding.detail = arena_printf(
            &comparison->analysis->arena,
            "the figures are right, but no final row followed the provisional or stale one in %lld cell%s",
            (long long)finding.cell_count, text_plural(finding.cell_count));
        (void)cause_report(&cause_window_missing, comparison->analysis, finding);
    }
    return true;
}

static void explain_row(struct wrong_cell *cell)
{
    if (cell->published == NULL) {
        (void)wrong_cell_conclude(
            cell, &cause_window_missing, wrong_cell_select(cell, -1, ROLE_COUNTED, 0, 0),
            cell->records != NULL ? EVIDENCE_EXACT : EVIDENCE_NONE,
            cell->compared->newest != NULL ? "the cell has events, and its row was deleted" : NULL);
    }
}

/* What the other findings say of the missing rows, if it is not that they were lost on their way out. */
struct lead {
    const char *detail; /* NULL if there is none */
    const char *remedy;
};

static const struct finding *find_unreadable_row(const struct comparison *comparison)
{
    const struct findings *findings = &comparison->analysis->findings;
    for (size_t i = 0; i < findings->count; i++) {
        const struct finding *finding = &findings->items[i];
        if (finding->metric == comparison->metric && strcmp(finding->cause, cause_unreadable_row.name) == 0 &&
            strcmp(finding->check, comparison->check) == 0) {
            return finding;
        }
    }
    return NULL;
}

static bool find_lead(struct explainer *explainer, struct lead *lead, struct error *error)
{
    const struct comparison *comparison = explainer->comparison;
    const struct finding *unreadable = find_unreadable_row(comparison);
    if (unreadable != NULL) {
        *lead = (struct lead){"; it may be among the rows that cannot be read", unreadable->remedy};
        return true;
    }
    if (moved_events_are_seen(explainer)) {
        *lead = (struct lead){"; other rows count events that are not theirs, so these may be among them",
                              "Check how the pipeline reads an event's time and group, and how it writes a "
                              "row's window and group."};
        return true;
    }
    struct shared_traits shared = {0};
    /* With no row that is right, any trait is one that no counted event has. */
    if (comparison->states[CELL_RIGHT] > 0 &&
        !shared_traits_find(explainer, ABSENT_ROWS, false, &shared, error)) {
        return false;
    }
    if (shared.by_all != NULL) {
        *lead = (struct lead){arena_printf(&comparison->analysis->arena,
                                           "; each event has %s, and no counted event has", shared.by_all),
                              cause_events_missing.remedy};
    } else if (early_closing_is_seen(explainer)) {
        *lead = (struct lead){EARLY_CLOSING_OBJECTION, EARLY_CLOSING_REMEDY};
    }
    return true;
}

static bool is_rowless(const struct finding *finding)
{
    return finding->cause == cause_window_missing.name && finding->evidence == EVIDENCE_EXACT &&
           strcmp(finding->detail, cause_window_missing.summary) == 0;
}

/* That a row is missing is sure. Why it is, only the other cells can tell. */
static bool review(struct explainer *explainer, struct error *error)
{
    struct analysis *analysis = explainer->comparison->analysis;
    size_t first = explainer->first_finding;
    while (first < analysis->findings.count && !is_rowless(&analysis->findings.items[first])) {
        first++;
    }
    struct lead lead = {0};
    if (first < analysis->findings.count && !find_lead(explainer, &lead, error)) {
        return false;
    }
    if (lead.detail == NULL) {
        return true;
    }
    const char *detail = arena_printf(&analysis->arena, "%s%s", cause_window_missing.summary, lead.detail);
    for (size_t i = first; i < analysis->findings.count; i++) {
        struct finding *finding = &analysis->findings.items[i];
        if (is_rowless(finding)) {
            finding->detail = detail;
            finding->remedy = lead.remedy;
        }
    }
    return true;
}

const struct cause cause_window_missing = {
    .name = "window_missing",
    .title = "results are missing, or were never made final",
    .summary = "the cell has events, and no row was published",
    .remedy = "Check that the watermark advances on every partition and key, and waits for the slowest; that "
              "open windows outlast a restart; and that the sink's writes are committed.",
    .is_loss = true,
    .explain_metric = explain_metric,
    .explain_row = explain_row,
    .review = review,
};
