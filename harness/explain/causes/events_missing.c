/* Events that are merely absent from a cell are not thereby lost at a restart. This takes over the findings
 * of events_lost that the other cells do not bear out, and says what their events have in common. */
#include "explain/causes/events_missing.h"

#include "explain/early_closing.h"
#include "explain/moved_events.h"
#include "explain/offset_order.h"
#include "explain/trait_rules.h"

static const char DEAD_LETTERED[] = "well-formed events went to the dead-letter topic";

static void propose(struct wrong_cell *cell)
{
    const struct cause *self = &cause_events_missing;
    wrong_cell_offer(
        cell, (struct family){self, SHAPE_ALL, .proof = true,
                              .moves = wrong_cell_select(cell, -1, ROLE_COUNTED, ROLE_DEAD_LETTERED, 0)});
    wrong_cell_offer(cell, (struct family){self, SHAPE_ALL, SPLIT_SUBSETS, .is_unusual = true,
                                           .moves = wrong_cell_select(cell, -1, ROLE_COUNTED, 0, 0)});
}

static void describe(struct wrong_cell *cell, struct moves moves, struct finding *finding)
{
    (void)cell;
    (void)moves;
    finding->detail = cause_events_missing.summary;
    if (finding->evidence == EVIDENCE_PROVEN) {
        finding->detail = DEAD_LETTERED;
        finding->remedy = DEAD_LETTER_REMEDY;
    }
}

/* A cell whose every event is a dead letter has no row to search. */
static bool explain_together(struct explainer *explainer, struct error *error)
{
    (void)error;
    const struct comparison *comparison = explainer->comparison;
    for (uint32_t i = 0; comparison->analysis->dead_letters.records > 0 && i < comparison->cells.count; i++) {
        if (cell_awaits_cause(&comparison->cells.items[i]) && comparison->cells.items[i].newest == NULL) {
            struct wrong_cell cell;
            wrong_cell_open(&cell, explainer, i);
            struct moves all = wrong_cell_select(&cell, -1, ROLE_COUNTED, ROLE_DEAD_LETTERED, 0);
            if (all.count > 0 && (int64_t)all.count == cell.events) {
                describe(&cell, all,
                         wrong_cell_conclude(&cell, &cause_events_missing, all, EVIDENCE_PROVEN, NULL));
            }
            wrong_cell_close(&cell);
        }
    }
    return true;
}

static bool is_absence(const struct finding *finding)
{
    return finding->cause == cause_events_lost.name || finding->cause == cause_events_missing.name;
}

struct tail_search {
    const struct comparison *comparison;
    struct interner partitions;
    LIST(int64_t) first_lost; /* an ordinal, by the number of a partition */
    bool goes_on;
};

static void note_counted(struct tail_search *search, int32_t partition, int64_t ordinal)
{
    uint32_t number = interner_find(&search->partitions, INTERNER_KEY(partition));
    search->goes_on |= number < search->first_lost.count && ordinal > search->first_lost.items[number];
}

static bool note_entry(void *context, const struct ledger_entry *entry, struct error *error)
{
    (void)error;
    struct tail_search *search = context;
    const struct comparison *comparison = search->comparison;
    const struct grid *grid = &comparison->metric->grid;
    uint32_t cell =
        !search->goes_on && entry_counts(entry)
            ? cell_table_find(&comparison->expected, grid_floor(grid, entry->time_ms), entry->group)
            : INTERNER_ABSENT;
    if (cell < comparison->cells.count && comparison->cells.items[cell].current != NULL &&
        comparison->cells.items[cell].state != CELL_WRONG) {
        note_counted(search, entry->partition, entry->ordinal);
    }
    return true;
}

/* After a restart, a pipeline counts again. One that has stopped lacks the end of several partitions, or all
 * later rows. */
static bool find_stop(const struct explainer *explainer, bool *has_stopped, struct error *error)
{
    const struct comparison *comparison = explainer->comparison;
    struct tail_search search = {comparison};
    int64_t last_row_ms = TIME_NONE;
    int64_t last_missing_ms = TIME_NONE;
    for (int pass = 0; pass < 2; pass++) {
        for (uint32_t cell = 0; cell < comparison->cells.count; cell++) {
            const struct compared_cell *compared = &comparison->cells.items[cell];
            int64_t *last_ms = compared->current != NULL ? &last_row_ms : &last_missing_ms;
            if (compared->current != NULL || compared->state == CELL_WRONG) {
                *last_ms = GREATER(*last_ms, comparison->expected.cells.items[cell].window.start_ms);
            }
            for (uint32_t i = 0; compared->current != NULL && i < compared->record_count; i++) {
                const struct cell_record *record = &compared->records[i];
                bool is_lost = record_is_blamed_for(explainer, record, &cause_events_lost);
                if (pass == 0 && is_lost) {
                    uint32_t number = interner_add(&search.partitions, INTERNER_KEY(record->partition));
                    if (number >= search.first_lost.count) {
                        LIST_PUSH(search.first_lost, record->ordinal);
                    }
                    search.first_lost.items[number] =
                        LESSER(search.first_lost.items[number], record->ordinal);
                } else if (pass == 1 && !is_lost &&
                           (record->roles & (ROLE_COUNTED | ROLE_CLEARED)) == (ROLE_COUNTED | ROLE_CLEARED)) {
                    note_counted(&search, record->partition, record->ordinal);
                }
            }
        }
    }
    search.goes_on |= search.first_lost.count < (last_missing_ms > last_row_ms ? 1U : 2U);
    bool ok = search.goes_on ||
              ledger_walk(comparison->analysis->ledger, comparison->metric_index, note_entry, &search, error);
    *has_stopped = !search.goes_on;
    interner_free(&search.partitions);
    free(search.first_lost.items);
    return ok;
}

/* What speaks against a restart, as the end of a detail; NULL if nothing does. */
static const char *find_objection(struct explainer *explainer, bool is_scattered, struct shared_traits shared)
{
    struct arena *arena = &explainer->comparison->analysis->arena;
    if (shared.by_all != NULL) {
        return arena_printf(arena, "; each has %s, and no counted event has", shared.by_all);
    }
    if (early_closing_is_seen(explainer)) {
        return EARLY_CLOSING_OBJECTION;
    }
    if (shared.by_some != NULL) {
        return arena_printf(
            arena, "; no event with %s was counted, and a misread time can move the watermark past others",
            shared.by_some);
    }
    if (is_scattered) {
        return "; they are no run of offsets";
    }
    /* An engine that misreads a record also moves its watermark by it, and remembers its ID. */
    return moved_events_are_seen(explainer)
               ? "; other rows count events that are not theirs, so a misread record may have used up their "
                 "ID, or moved the watermark past them"
               : NULL;
}

static bool review(struct explainer *explainer, struct error *error)
{
    const struct cause *self = &cause_events_missing;
    struct analysis *analysis = explainer->comparison->analysis;
    bool has_absence = false;
    for (size_t i = explainer->first_finding; i < analysis->findings.count; i++) {
        has_absence |= is_absence(&analysis->findings.items[i]);
    }
    if (!has_absence) {
        return true;
    }
    bool is_scattered = offset_order_is_scattered(explainer, &cause_events_lost, self);
    struct shared_traits shared;
    if (!shared_traits_find(explainer, ABSENT_EVENTS, is_scattered, &shared, error)) {
        return false;
    }
    const char *objection = find_objection(explainer, is_scattered, shared);
    bool has_stopped = false;
    if (objection == NULL && !find_stop(explainer, &has_stopped, error)) {
        return false;
    }
    objection = has_stopped ? STOPPED_OBJECTION : objection;
    for (size_t i = explainer->first_finding; objection != NULL && i < analysis->findings.count; i++) {
        struct finding *finding = &analysis->findings.items[i];
        /* One with a remedy of its own has a reason of its own. */
        if (finding->remedy == cause_events_lost.remedy) {
            finding->cause = self->name;
            finding->remedy =
                strcmp(objection, EARLY_CLOSING_OBJECTION) == 0 ? EARLY_CLOSING_REMEDY : self->remedy;
            finding->detail =
                finding->evidence == EVIDENCE_EXACT
                    ? self->summary
                    : "events that came on time seem not to be counted, but the figures cannot prove which";
        }
        if (finding->detail == self->summary || (finding->detail == DEAD_LETTERED && shared.by_all != NULL)) {
            finding->detail = arena_printf(&analysis->arena, "%s%s", finding->detail, objection);
        }
    }
    return true;
}

const struct cause cause_events_missing = {
    .name = "events_missing",
    .title = "events were left out, and the records do not show why",
    .summary = "events that came on time were not counted",
    .remedy =
        "Follow one of these events through the pipeline. Look for a filter, a join that finds no match, "
        "a deduplication key that distinct events share, or an error that is caught and ignored.",
    .is_loss = true,
    .explain_together = explain_together,
    .propose = propose,
    .describe = describe,
    .review = review,
};
