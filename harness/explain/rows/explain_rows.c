#include "explain/rows/explain_rows.h"

#include "base/text.h"
#include "compare/rows/row_coverage.h"
#include "explain/rows/event_causes.h"

enum {
    /* Rows times events, where nothing tells which events went into which row. */
    PAIRS_MAX = 100000
};

/* An event that is held against a row. */
struct blamed_event {
    uint32_t key;
    const struct cause *cause; /* NULL for that of the row alone */
    size_t index;              /* among the changes, then among the others */
};

struct row_findings {
    struct row_comparison *rows;
    const struct event_links *links;
    struct event_changes events; /* the changes, then the others that would fit too */
    struct text_list names;
    const struct cause **causes;
    enum evidence evidence;
    bool *is_chosen; /* by key: the wrong rows that the changes explain */
    size_t chosen_count;
    bool is_over_budget;
    LIST(struct blamed_event) blamed;
};

static const struct cause *cause_of_row(const struct row_comparison *rows, uint32_t key, const char **detail)
{
    struct arena *arena = &rows->comparison->analysis->arena;
    long long expected = row_table_count(&rows->truth->expected, key);
    long long published = row_table_count(&rows->published, key);
    if (expected == published) {
        *detail = "the row's values differ from the expected ones";
        return &cause_value_altered;
    }
    *detail = published == 0 && expected == 1 ? "the row is expected, and was not published"
              : expected == 0 && published == 1
                  ? "the row was published, and is not expected"
                  : arena_printf(arena, "%lld such row%s published, and %lld expected", published,
                                 published == 1 ? " was" : "s were", expected);
    return published < expected                            ? &cause_row_missing
           : expected > 0 && rows->truth->columns.is_keyed ? &cause_repeated_row
                                                           : &cause_row_unexpected;
}

static struct finding *report(struct row_comparison *rows, uint32_t key, const struct cause *cause)
{
    struct comparison *comparison = rows->comparison;
    struct finding finding = comparison_cell_finding(comparison, key);
    const struct cause *own = cause_of_row(rows, key, &finding.detail);
    finding.cell_count = !comparison->cells.items[key].explained;
    comparison->cells.items[key].explained = true;
    return cause_report(cause != NULL ? cause : own, comparison->analysis, finding);
}

static void blame_all_chosen(struct row_findings *findings, size_t index)
{
    size_t room = GREATER(PAIRS_MAX / findings->events.count, 1);
    for (uint32_t key = 0; key < findings->rows->comparison->cells.count && room > 0; key++) {
        if (findings->is_chosen[key]) {
            LIST_PUSH(findings->blamed, (struct blamed_event){key, findings->causes[index], index});
            room--;
        }
    }
}

static void blame_by_links(struct row_findings *findings, size_t input, bool is_whole)
{
    const struct row_comparison *rows = findings->rows;
    struct row_lookup lookup = {0};
    for (size_t i = 0; i < findings->events.count; i++) {
        int64_t ordinal = findings->events.items[i].ordinal;
        if (rows->arrivals->items[ordinal].input != input) {
            continue;
        }
        if (lookup.count == 0) {
            row_lookup_build(&lookup, findings->links, input, &rows->truth->expected);
        }
        const struct signed_row *first = NULL;
        size_t count = row_lookup_find(&lookup, findings->links, ordinal, &first);
        size_t before = findings->blamed.count;
        for (size_t j = 0;
             j < count && (findings->blamed.count - before) * findings->events.count < PAIRS_MAX; j++) {
            if (first[j].key < rows->comparison->cells.count && findings->is_chosen[first[j].key]) {
                LIST_PUSH(findings->blamed, (struct blamed_event){first[j].key, findings->causes[i], i});
            }
        }
        if (findings->blamed.count == before && is_whole) {
            blame_all_chosen(findings, i);
        }
    }
    free(lookup.items);
}

static int by_key_and_cause(const void *left, const void *right)
{
    const struct blamed_event *a = left;
    const struct blamed_event *b = right;
    int order = a->key != b->key
                    ? ORDER(a->key, b->key)
                    : strcmp(a->cause != NULL ? a->cause->name : "", b->cause != NULL ? b->cause->name : "");
    return order != 0 ? order : ORDER(a->index, b->index);
}

static bool may_drop(const struct row_findings *findings, unsigned marks)
{
    const struct comparison *comparison = findings->rows->comparison;
    bool needs_topic =
        comparison->metric->lateness.policy == LATENESS_SIDE_OUTPUT && comparison->analysis->late.watched;
    return comparison->side == SIDE_RESULTS && (marks & EVENT_DROPPABLE) != 0 &&
           (needs_topic ? (marks & EVENT_ON_LATE_TOPIC) != 0
                        : (marks & EVENT_ON_PURPOSE) != 0 || !findings->is_over_budget);
}

/* `marks` are those that all of the finding's events have. */
static void describe_late(const struct row_findings *findings, struct finding *finding, unsigned marks,
                          bool is_allowed)
{
    struct comparison *comparison = findings->rows->comparison;
    struct arena *arena = &comparison->analysis->arena;
    const struct lateness *lateness = &comparison->metric->lateness;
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
    } else if (is_allowed) {
        finding->severity = SEVERITY_ACCEPTED;
    }
}

static void report_events(struct row_findings *findings, const struct blamed_event *blamed, size_t count)
{
    struct arena *arena = &findings->rows->comparison->analysis->arena;
    struct finding *finding = report(findings->rows, blamed->key, blamed->cause);
    struct text_list *ids = &finding->event_ids;
    unsigned marks = ~0U;
    bool is_allowed = true;
    int signs = 0;
    ids->items = arena_new(arena, count, sizeof *ids->items);
    for (size_t i = 0; i < count; i++) {
        struct event_change change = findings->events.items[blamed[i].index];
        if (i == 0 || blamed[i].index != blamed[i - 1].index) {
            ids->items[ids->count++] = findings->names.items[blamed[i].index];
        }
        marks &= findings->links->marks[change.ordinal];
        is_allowed &= may_drop(findings, findings->links->marks[change.ordinal]);
        signs |= change.sign < 0 ? 1 : 2;
    }
    finding->evidence = findings->evidence;
    finding->detail =
        arena_printf(arena, "%s; the query gives the published rows %s %s%s", finding->detail,
                     signs == 1   ? "without"
                     : signs == 2 ? "with one more count of"
                                  : "with other versions of",
                     findings->evidence == EVIDENCE_EXACT || ids->count == 1 ? "" : "some of ",
                     ids->count == 1 ? "this event" : arena_printf(arena, "these %zu events", ids->count));
    if (blamed->cause == &cause_late_dropped) {
        describe_late(findings, finding, marks, is_allowed);
    }
}

static void check_budget(struct row_findings *findings, size_t changed)
{
    struct comparison *comparison = findings->rows->comparison;
    const struct lateness *lateness = &comparison->metric->lateness;
    int64_t charged = 0;
    int64_t events = 0;
    for (size_t i = 0; i < changed; i++) {
        unsigned marks = findings->links->marks[findings->events.items[i].ordinal];
        comparison->accepted_late_events += findings->causes[i] == &cause_late_dropped;
        charged += findings->causes[i] == &cause_late_dropped &&
                   (marks & (EVENT_DROPPABLE | EVENT_ON_PURPOSE)) == EVENT_DROPPABLE;
    }
    for (size_t i = 0; i < comparison->analysis->contract->input_count; i++) {
        events += (findings->rows->truth->inputs_read >> i & 1) != 0
                      ? comparison->analysis->ledger->inputs[i].classes[EVENT_ACCEPTED]
                      : 0;
    }
    long double allowed = decimal_approximate(lateness->max_dropped.value) *
                          (long double)(lateness->max_dropped.relative ? events : 1);
    findings->is_over_budget = lateness->policy != LATENESS_SIDE_OUTPUT && (long double)charged > allowed;
}

static bool name_events(struct row_findings *findings, struct error *error)
{
    struct analysis *analysis = findings->rows->comparison->analysis;
    struct event_changes sorted = {0};
    for (size_t i = 0; i < findings->events.count; i++) {
        LIST_PUSH(sorted, (struct event_change){findings->events.items[i].ordinal, (int)i});
    }
    LIST_SORT(sorted, memory_order_int64);
    int64_t *ordinals = memory_new(sorted.count, sizeof *ordinals);
    for (size_t i = 0; i < sorted.count; i++) {
        ordinals[i] = sorted.items[i].ordinal;
    }
    struct text_list names;
    bool ok = analysis_name_events(analysis, &analysis->arena, ordinals, sorted.count, &names, error);
    findings->names =
        (struct text_list){arena_new(&analysis->arena, sorted.count, sizeof *names.items), sorted.count};
    for (size_t i = 0; ok && i < sorted.count; i++) {
        findings->names.items[sorted.items[i].sign] = names.items[i];
    }
    free(ordinals);
    free(sorted.items);
    return ok;
}

/* A chosen row that no event is linked to gets them all. */
static void blame_rest(struct row_findings *findings)
{
    size_t count = findings->rows->comparison->cells.count;
    bool *is_blamed = memory_new(count, sizeof *is_blamed);
    size_t room = PAIRS_MAX;
    for (size_t i = 0; i < findings->blamed.count; i++) {
        is_blamed[findings->blamed.items[i].key] = true;
    }
    for (uint32_t key = 0; key < count; key++) {
        for (size_t i = 0; findings->is_chosen[key] && !is_blamed[key] && i < findings->events.count &&
                           (i == 0 || room > 0);
             i++) {
            LIST_PUSH(findings->blamed, (struct blamed_event){key, findings->causes[i], i});
            room -= room > 0;
        }
    }
    free(is_blamed);
}

/* Reports the wrong rows that are right if the events had these changes. */
static bool report_changes(struct row_findings *findings, const struct row_explanation *found,
                           const struct event_changes *changes, struct error *error)
{
    struct row_comparison *rows = findings->rows;
    bool is_whole = changes == &found->fit;
    struct event_causes named = event_causes_find(findings->links, changes, &found->silent);
    if (is_whole && named.is_last_events && rows->may_lag) {
        row_coverage_excuse_lag(rows);
        free(named.items);
        return true;
    }
    const struct event_changes *others = is_whole ? &found->others : &(struct event_changes){0};
    findings->causes = memory_new(changes->count + others->count, sizeof(const struct cause *));
    for (size_t i = 0; i < changes->count + others->count; i++) {
        LIST_PUSH(findings->events,
                  i < changes->count ? changes->items[i] : others->items[i - changes->count]);
        findings->causes[i] = named.items[i < changes->count ? i : 0];
    }
    free(named.items);
    check_budget(findings, changes->count);
    findings->evidence = is_whole && found->is_sure ? EVIDENCE_EXACT : EVIDENCE_CANDIDATES;
    for (size_t input = 0; input < rows->arrivals->contract->input_count; input++) {
        blame_by_links(findings, input, is_whole);
    }
    blame_rest(findings);
    LIST_SORT(findings->blamed, by_key_and_cause);
    bool ok = name_events(findings, error);
    for (size_t first = 0, end = 0; ok && first < findings->blamed.count; first = end) {
        const struct blamed_event *blamed = findings->blamed.items;
        while (end < findings->blamed.count && blamed[end].key == blamed[first].key &&
               blamed[end].cause == blamed[first].cause) {
            end++;
        }
        report_events(findings, &blamed[first], end - first);
    }
    return ok;
}

static bool any_awaits_cause(const struct comparison *comparison)
{
    uint32_t key = 0;
    while (key < comparison->cells.count && !cell_awaits_cause(&comparison->cells.items[key])) {
        key++;
    }
    return key < comparison->cells.count;
}

/* The changes are tried again, since a packet's word for them is not taken. */
static bool explain_by(struct row_comparison *rows, const struct event_links *links,
                       const struct row_explanation *found, const struct event_changes *changes,
                       struct error *error)
{
    struct comparison *comparison = rows->comparison;
    struct row_findings findings = {rows, links,
                                    .is_chosen = memory_new(comparison->cells.count, sizeof(bool))};
    struct row_table answer = {0};
    enum read_result result =
        changes->count > 0 && any_awaits_cause(comparison)
            ? truth_ask(rows->truth, &(struct question){QUESTION_ROWS, *changes}, true, &answer, error)
            : READ_END;
    bool fits = true;
    for (uint32_t key = 0; result == READ_OK && key < GREATER(answer.firsts.count, comparison->cells.count);
         key++) {
        bool agrees = row_comparison_agrees(rows, &answer, key);
        fits &= agrees || !row_comparison_judges(rows, &answer, key);
        if (agrees && key < comparison->cells.count && cell_awaits_cause(&comparison->cells.items[key])) {
            findings.is_chosen[key] = true;
            findings.chosen_count++;
        }
    }
    bool ok = result != READ_FAILED && (findings.chosen_count == 0 || (changes == &found->fit && !fits) ||
                                        report_changes(&findings, found, changes, error));
    /* Some part of the droppable events might explain a row that dropping them all changes. */
    bool may_be_allowed =
        result == READ_OK && changes == &found->droppable && comparison->side == SIDE_RESULTS &&
        (comparison->coverage->is_drilled || comparison->metric->lateness.max_dropped.value.units != 0);
    uint32_t reason = 0;
    for (uint32_t key = 0; may_be_allowed && key < comparison->cells.count; key++) {
        if (cell_awaits_cause(&comparison->cells.items[key]) && !comparison->cells.items[key].repeated &&
            !row_table_agrees(&answer, &rows->truth->expected, key, false)) {
            reason =
                reason != 0
                    ? reason
                    : row_coverage_add_reason(
                          rows, (struct hole_reason){HOLE_ORDER, .weight = STOPS_ANY_CELL,
                                                     .detail = "rows differ that late events go into, and no "
                                                               "set of those was found to explain them",
                                                     .remedy = "Look at the rows with `paritydrill inspect`, "
                                                               "or drill with fewer late events."});
            row_coverage_excuse(rows, key, reason, true);
        }
    }
    row_table_release(&answer);
    free(findings.events.items);
    free(findings.causes);
    free(findings.is_chosen);
    free(findings.blamed.items);
    return ok;
}

/* A late event of a join may meet some of its partners and miss others. The loss of those others then fits
 * the rows exactly, though they came on time. So it is not believed if late events explain each wrong row. */
static bool discard_fit_if_late_events_do(struct row_comparison *rows, struct row_explanation *found,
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
static bool report_counted_and_diverted(struct row_comparison *rows, const struct event_links *links,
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
            report(rows, key, &cause_duplicate_counted)->detail =
                "the row counts events that are on the late topic as well";
        }
    }
    row_table_release(&without);
    free(diverted.items);
    return result != READ_FAILED;
}

bool explain_rows(struct row_comparison *rows, struct error *error)
{
    struct comparison *comparison = rows->comparison;
    bool any_wrong = false;
    for (uint32_t key = 0; key < comparison->cells.count; key++) {
        any_wrong |= comparison->cells.items[key].state == CELL_WRONG;
    }
    struct event_links links = {0};
    struct row_explanation found = {0};
    const struct analysis *analysis = comparison->analysis;
    bool has_diverted = comparison->side == SIDE_RESULTS && analysis->late.records > 0 &&
                        comparison->metric->lateness.policy == LATENESS_SIDE_OUTPUT &&
                        analysis->contract->metric_count == 1 && analysis->unfinished == NULL;
    bool ok = !(any_wrong || has_diverted) || event_links_find(&links, rows, error);
    ok = ok && (!any_wrong || (row_search_run(&found, rows, &links, error) &&
                               discard_fit_if_late_events_do(rows, &found, error) &&
                               explain_by(rows, &links, &found, &found.fit, error) &&
                               explain_by(rows, &links, &found, &found.late, error) &&
                               explain_by(rows, &links, &found, &found.droppable, error)));
    ok = ok && (!has_diverted || report_counted_and_diverted(rows, &links, error));
    row_explanation_release(&found);
    event_links_release(&links);
    row_coverage_finish(rows);
    for (uint32_t key = 0; ok && key < comparison->cells.count; key++) {
        if (cell_awaits_cause(&comparison->cells.items[key])) {
            (void)report(rows, key, NULL);
        }
    }
    return ok;
}

const struct cause cause_row_missing = {
    .name = "row_missing",
    .title = "expected rows were not published",
    .remedy =
        "Compare the pipeline's filters, joins and keys with the query's, and check how long it keeps state. "
        "`paritydrill export PACKET findings` lists every row.",
};

const struct cause cause_row_unexpected = {
    .name = "row_unexpected",
    .title = "rows were published that are not expected",
    .remedy = "Compare the pipeline's filters, joins and keys with the query's, and check that it retracts "
              "the rows "
              "that it replaces. `paritydrill export PACKET findings` lists every row.",
};
