#include "explain/rows/explain_rows.h"

#include "base/text.h"
#include "compare/rows/row_coverage.h"
#include "explain/causes/events_missing.h"
#include "explain/rows/row_findings.h"

enum {
    /* Rows times events, where nothing tells which events went into which row. */
    PAIRS_MAX = 100000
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

struct finding *row_findings_report(struct row_comparison *rows, uint32_t key, const struct cause *cause)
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
        /* In a multiset, the rows that have the event's own values come first. */
        for (int pass = rows->truth->columns.is_keyed; pass < 2 && findings->blamed.count == before; pass++) {
            for (size_t j = 0;
                 j < count && (findings->blamed.count - before) * findings->events.count < PAIRS_MAX; j++) {
                if (first[j].key < rows->comparison->cells.count && findings->is_chosen[first[j].key] &&
                    (pass == 1 || !event_links_contradict(findings->links, ordinal, first[j].key))) {
                    LIST_PUSH(findings->blamed, (struct blamed_event){first[j].key, findings->causes[i], i});
                }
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

static void report_events(struct row_findings *findings, const struct blamed_event *blamed, size_t count)
{
    struct arena *arena = &findings->rows->comparison->analysis->arena;
    struct finding *finding = row_findings_report(findings->rows, blamed->key, blamed->cause);
    struct text_list *ids = &finding->event_ids;
    unsigned marks = ~0U;
    bool is_allowed = true;
    int signs = 0;
    struct interner names = {0}; /* the versions of an event share one */
    uint32_t inputs = 0;
    const struct arrivals *arrivals = findings->rows->arrivals;
    ids->items = arena_new(arena, count, sizeof *ids->items);
    for (size_t i = 0; i < count; i++) {
        struct event_change change = findings->events.items[blamed[i].index];
        const char *name = findings->names.items[blamed[i].index];
        if (interner_add(&names, span_of(name)) == ids->count) {
            ids->items[ids->count++] = name;
        }
        marks &= findings->links->marks[change.ordinal];
        is_allowed &= late_rows_may_drop(findings, findings->links->marks[change.ordinal]);
        signs |= change.sign < 0 ? 1 : 2;
        inputs |= 1U << arrivals->items[change.ordinal].input;
    }
    interner_free(&names);
    finding->evidence = findings->evidence;
    finding->detail =
        arena_printf(arena, "%s; the query gives the published rows %s %s%s", finding->detail,
                     signs == 1   ? "without"
                     : signs == 2 ? "with one more count of"
                                  : "with other versions of",
                     findings->evidence == EVIDENCE_EXACT || ids->count == 1 ? "" : "some of ",
                     ids->count == 1 ? "this event" : arena_printf(arena, "these %zu events", ids->count));
    for (size_t i = 0; inputs != findings->rows->truth->inputs_read && i < arrivals->contract->input_count;
         i++) {
        if (inputs == 1U << i) {
            finding->detail =
                arena_printf(arena, "%s of %s", finding->detail, arrivals->contract->inputs[i].name);
        }
    }
    if (blamed->cause == &cause_late_dropped) {
        late_rows_describe(findings, finding, blamed->key, marks, is_allowed);
    } else if (blamed->cause == &cause_events_missing && (marks & EVENT_DEAD_LETTERED) != 0) {
        finding->detail = arena_printf(arena, "%s, which went to the dead-letter topic", finding->detail);
        finding->remedy = DEAD_LETTER_REMEDY;
        finding->evidence = finding->evidence == EVIDENCE_EXACT ? EVIDENCE_PROVEN : finding->evidence;
    } else if (blamed->cause == &cause_events_missing || blamed->cause == &cause_events_lost) {
        finding->detail =
            arena_printf(arena, "%s%s%s", finding->detail,
                         findings->objection != NULL ? findings->objection : "", findings->strays);
        finding->evidence = *findings->strays != '\0' ? EVIDENCE_CANDIDATES : finding->evidence;
    }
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

/* A row with a wrong time may lie where none is judged. Says so as the end of a detail, or is empty. */
static const char *describe_strays(const struct row_comparison *rows, const struct event_links *links)
{
    const struct comparison *comparison = rows->comparison;
    const struct columns *columns = &rows->truth->columns;
    bool is_keyed_by_id = false;
    for (size_t i = 0; columns->metric.group_by.count == 1 && i < INPUTS_MAX; i++) {
        is_keyed_by_id |= links->inputs[i].is_by_id && links->inputs[i].items.items[0].column == 0;
    }
    int64_t strays = 0;
    bool any_missing = false;
    for (uint32_t key = 0; !is_keyed_by_id && key < comparison->cells.count; key++) {
        bool is_published = row_table_first(&rows->published, key) != NULL;
        any_missing |= comparison->cells.items[key].state == CELL_WRONG && !is_published;
        strays += is_published && !cell_is_judged(&comparison->cells.items[key]) &&
                  row_table_first(&rows->truth->expected, key) == NULL &&
                  row_coverage_selects(rows, key, rows->times[key]);
    }
    return strays > 0 && any_missing
               ? arena_printf(
                     &comparison->analysis->arena,
                     "; %lld published row%s not expected and not judged, so check how times are written",
                     (long long)strays, strays == 1 ? " is" : "s are")
               : "";
}

/* Any row vanishes without its events. So their loss says nothing if no judged row was published at all, or
 * if rows of several events are absent whole and none is short. */
static bool is_trivial_fit(const struct row_findings *findings, const struct event_changes *changes)
{
    const struct row_comparison *rows = findings->rows;
    bool any_published = false;
    bool any_chosen_published = false;
    for (uint32_t key = 0; key < rows->comparison->cells.count; key++) {
        bool is_published = row_table_first(&rows->published, key) != NULL;
        any_published |= is_published && cell_is_judged(&rows->comparison->cells.items[key]);
        any_chosen_published |= is_published && findings->is_chosen[key];
    }
    bool is_by_id = findings->links->inputs[rows->arrivals->items[changes->items[0].ordinal].input].is_by_id;
    int64_t copies = 0;
    for (uint32_t key = 0; key < rows->comparison->cells.count; key++) {
        copies += findings->is_chosen[key] ? row_table_count(&rows->truth->expected, key) : 0;
    }
    return !any_published || (!any_chosen_published && !is_by_id && (int64_t)changes->count > copies);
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
    if (is_whole && named.has_bare_losses && is_trivial_fit(findings, changes)) {
        free(named.items);
        return true;
    }
    size_t other_count = is_whole ? found->others.count : 0;
    findings->objection = named.objection;
    findings->strays = describe_strays(rows, findings->links);
    findings->causes = memory_new(changes->count + other_count, sizeof(const struct cause *));
    for (size_t i = 0; i < changes->count; i++) {
        LIST_PUSH(findings->events, changes->items[i]);
        findings->causes[i] = named.items[i];
    }
    late_rows_check_budget(findings, changes->count);
    /* A drop that the contract allows is not failed because an event that came on time would fit too. */
    const uint16_t *marks = findings->links->marks;
    bool is_allowed = named.items[0] == &cause_late_dropped &&
                      late_rows_may_drop(findings, marks[changes->items[0].ordinal]);
    for (size_t i = 0; i < other_count; i++) {
        if (!is_allowed || late_rows_may_drop(findings, marks[found->others.items[i].ordinal])) {
            findings->causes[findings->events.count] = named.items[0];
            LIST_PUSH(findings->events, found->others.items[i]);
        }
    }
    free(named.items);
    findings->evidence = is_whole && found->is_sure ? EVIDENCE_EXACT : EVIDENCE_CANDIDATES;
    for (size_t input = 0; input < rows->arrivals->contract->input_count; input++) {
        blame_by_links(findings, input, is_whole);
    }
    blame_rest(findings);
    LIST_SORT(findings->blamed, by_key_and_cause);
    bool ok = open_rows_find(findings, changes->count, changes != &found->late, error) &&
              name_events(findings, error);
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

static bool adds_events(const struct event_changes *changes)
{
    bool adds = false;
    for (size_t i = 0; i < changes->count; i++) {
        adds |= changes->items[i].sign > 0;
    }
    return adds;
}

/* Then a count that is too high fits those as well as any of the snapshot's, counted twice. */
static bool may_count_hidden_events(const struct comparison *comparison, uint32_t key)
{
    return comparison->coverage->reasons.items[comparison->coverage->cell_reasons[key]].lacks_events;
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
    findings.answer = &answer;
    enum read_result result =
        changes->count > 0 && any_awaits_cause(comparison)
            ? truth_ask(rows->truth, &(struct question){QUESTION_ROWS, *changes}, true, &answer, error)
            : READ_END;
    bool is_guess = changes == &found->fit && !found->is_sure && adds_events(changes);
    bool fits = true;
    for (uint32_t key = 0; result == READ_OK && key < GREATER(answer.firsts.count, comparison->cells.count);
         key++) {
        bool agrees = row_comparison_agrees(rows, &answer, key);
        fits &= agrees || !row_comparison_judges(rows, &answer, key);
        if (agrees && key < comparison->cells.count && cell_awaits_cause(&comparison->cells.items[key]) &&
            !(is_guess && may_count_hidden_events(comparison, key))) {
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
    free(findings.closings);
    free(findings.blamed.items);
    return ok;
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
                               late_rows_discard_needless_fit(rows, &found, error) &&
                               explain_by(rows, &links, &found, &found.fit, error) &&
                               explain_by(rows, &links, &found, &found.late, error) &&
                               explain_by(rows, &links, &found, &found.droppable, error)));
    ok = ok && (!has_diverted || late_rows_report_diverted(rows, &links, error));
    row_coverage_finish(rows);
    const char *strays = ok && any_wrong ? describe_strays(rows, &links) : "";
    row_explanation_release(&found);
    event_links_release(&links);
    for (uint32_t key = 0; ok && key < comparison->cells.count; key++) {
        if (cell_awaits_cause(&comparison->cells.items[key])) {
            struct finding *finding = row_findings_report(rows, key, NULL);
            if (*strays != '\0' && finding->cause == cause_row_missing.name) {
                finding->detail = arena_printf(&comparison->analysis->arena, "%s%s", finding->detail, strays);
            }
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
