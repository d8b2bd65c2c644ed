/* The part of repair/rebuild.h that chooses among the keys of a query. Those to rebuild make one window with
 * no times, and those that are held make one for each reason. */
#include "compare/cell_view.h"
#include "compare/coverage/coverage.h"
#include "compare/rows/row_comparison.h"
#include "compare/rows/row_view.h"
#include "repair/rebuild.h"

struct key_choice {
    const struct comparison *comparison;
    struct key_findings {
        bool is_accepted, is_failed, is_unsure;
    } * findings;
    bool allows_losses;
    struct window events; /* the times of the first and last */
    bool lacks_offsets;
    LIST(struct rebuilt_window) parts;
};

static void read_findings(struct key_choice *keys)
{
    const struct comparison *comparison = keys->comparison;
    const struct findings *findings = &comparison->analysis->findings;
    for (const struct finding *finding = findings->items; finding < findings->items + findings->count;
         finding++) {
        uint32_t cell = cell_of_finding(comparison, finding);
        bool is_accepted = finding->severity == SEVERITY_ACCEPTED;
        if (cell != INTERNER_ABSENT) {
            keys->findings[cell].is_accepted |= is_accepted;
            keys->findings[cell].is_failed |= !is_accepted;
            keys->findings[cell].is_unsure |= finding->evidence >= EVIDENCE_CANDIDATES;
        } else if (finding->metric == comparison->metric && strcmp(finding->check, comparison->check) == 0) {
            keys->allows_losses &= finding->severity != SEVERITY_FAIL;
        }
    }
}

static void survey_events(struct key_choice *keys)
{
    const struct row_comparison *rows = keys->comparison->rows;
    for (int64_t i = 0; i < rows->arrivals->count; i++) {
        const struct arrived_event *arrival = &rows->arrivals->items[i];
        if (arrival_is_of(arrival, rows->truth->inputs_read)) {
            window_widen(&keys->events, (struct window){arrival->time_ms, arrival->time_ms});
            keys->lacks_offsets |= keys->comparison->analysis->offsets[arrival->input].any_absent;
        }
    }
}

/* Whether the key's published rows are the expected one, and more copies of it. */
static bool is_only_repeated(const struct comparison *comparison, uint32_t cell)
{
    const struct row_comparison *rows = comparison->rows;
    return row_view_is_keyed(comparison) &&
           row_table_agrees(&rows->truth->expected, &rows->published, cell, true);
}

/* NULL if the snapshot proves what rows the key should have. A verdict may rest on the user's word that the
 * two exports fit, but rows are destroyed only on more than that. */
static const char *find_doubt(const struct key_choice *keys, uint32_t cell)
{
    const struct comparison *comparison = keys->comparison;
    const struct coverage *coverage = comparison->coverage;
    const struct table_row *expected = row_table_first(&comparison->rows->truth->expected, cell);
    const struct hole_reason *reason = &coverage->reasons.items[coverage->cell_reasons[cell]];
    int64_t time_ms = row_view_time(comparison, cell);
    if (expected != NULL && expected->next != 0) {
        return "several rows are expected that differ only outside the key; add columns to `key`";
    }
    if (is_only_repeated(comparison, cell)) {
        return NULL;
    }
    if (reason->lacks_events) {
        return reason->detail;
    }
    if (!keys->findings[cell].is_unsure) {
        return NULL;
    }
    if (expected == NULL && time_ms != TIME_NONE &&
        (time_ms < keys->events.start_ms || time_ms > keys->events.end_ms)) {
        return "the table reaches further than the snapshot's events";
    }
    if (coverage->complete || coverage->is_live || coverage->is_drilled) {
        return NULL;
    }
    return time_ms == TIME_NONE
               ? "with no `time`, a row may come from events later than the file's; if there "
                 "are none, reconcile with --complete"
           : keys->lacks_offsets && cell_at(comparison, cell).current != NULL
               ? "a row may come from events that the file lacks; if it lacks none, reconcile with --complete"
               : NULL;
}

static struct rebuilt_window *find_part(struct key_choice *keys, const char *doubt)
{
    for (size_t i = 0;; i++) {
        if (i == keys->parts.count) {
            LIST_PUSH(keys->parts, (struct rebuilt_window){WINDOW_NONE, .held = doubt});
        }
        if (span_is(span_of(keys->parts.items[i].held), doubt)) {
            return &keys->parts.items[i];
        }
    }
}

static void take_key(struct rebuild *rebuild, struct key_choice *keys, uint32_t cell)
{
    const char *doubt = find_doubt(keys, cell);
    struct rebuilt_window *part = find_part(keys, doubt);
    part->wrong++;
    part->rows += row_view_count(rebuild->comparison, cell, false);
    part->rows_before += row_view_count(rebuild->comparison, cell, true);
    if (doubt == NULL) {
        LIST_PUSH(rebuild->cells, cell);
        rebuild->is_chosen[cell] = true;
    }
}

void rebuild_choose_keys(struct rebuild *rebuild, const struct rebuild_choice *choice, const uint32_t *order)
{
    const struct comparison *comparison = rebuild->comparison;
    const struct findings *findings = &comparison->analysis->findings;
    struct key_choice keys = {comparison, memory_new(cell_count(comparison), sizeof *keys.findings), true,
                              .events = {INT64_MAX, TIME_NONE}};
    rebuild->is_chosen = arena_new(&rebuild->arena, cell_count(comparison), sizeof *rebuild->is_chosen);
    read_findings(&keys);
    survey_events(&keys);
    for (uint32_t i = 0; i < cell_count(comparison); i++) {
        uint32_t cell = order[i];
        int64_t time_ms = row_view_time(comparison, cell);
        if (cell_at(comparison, cell).state != CELL_WRONG || time_ms < choice->range.since_ms ||
            time_ms >= choice->range.until_ms) {
            continue;
        }
        if (!choice->all && keys.allows_losses && keys.findings[cell].is_accepted &&
            !keys.findings[cell].is_failed) {
            rebuild->accepted++;
        } else {
            take_key(rebuild, &keys, cell);
        }
    }
    for (size_t i = 0; i < findings->count; i++) {
        if (rebuild_includes_key(rebuild, cell_of_finding(comparison, &findings->items[i]))) {
            rebuild_add_cause(&rebuild->causes, findings->items[i].cause, &rebuild->arena);
        }
    }
    for (size_t i = 0; i < keys.parts.count; i++) {
        rebuild_add_window(rebuild, &keys.parts.items[i]);
    }
    free(keys.parts.items);
    free(keys.findings);
}

bool rebuild_includes_key(const struct rebuild *rebuild, uint32_t cell)
{
    return cell < cell_count(rebuild->comparison) && rebuild->is_chosen[cell];
}
