/* Events that are merely absent from a cell are not thereby lost at a restart. This takes over the findings
 * of events_lost that the other cells do not bear out, and says what their events have in common. */
#include "explain/offset_order.h"

enum {
    TRAITS_SHOWN = 3,
    COMMON_TRAIT_EVENTS_MIN = 3
};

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
        finding->remedy = "Read the reason in these dead letters. Make the pipeline accept what the contract "
                          "does, or make the contract as strict as the pipeline.";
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

struct absent_events {
    const struct cell_record **items;
    size_t count, capacity;
};

/* Lists the events that are surely absent. A trait of theirs is a suspect, unless a counted event has it. */
static bool find_suspects(struct explainer *explainer, bool is_scattered, struct absent_events *absent,
                          bool *suspects, struct error *error)
{
    const struct comparison *comparison = explainer->comparison;
    size_t count = interner_count(&explainer->traits.texts);
    int64_t *holders = memory_new(count, sizeof *holders); /* -1 once a counted event has it */
    for (size_t cell = 0; cell < comparison->cells.count; cell++) {
        const struct compared_cell *compared = &comparison->cells.items[cell];
        for (uint32_t i = 0; i < compared->record_count; i++) {
            const struct cell_record *record = &compared->records[i];
            bool is_absent = record_is_blamed_for(explainer, record, &cause_events_lost) ||
                             record_is_blamed_for(explainer, record, &cause_events_missing);
            bool is_counted =
                (record->roles & (ROLE_COUNTED | ROLE_CLEARED)) == (ROLE_COUNTED | ROLE_CLEARED);
            if (is_absent) {
                LIST_PUSH(*absent, record);
            }
            for (size_t j = 0; j < TRAITS_MAX; j++) {
                uint32_t trait = record->traits[j];
                if (trait != INTERNER_ABSENT && holders[trait] >= 0) {
                    holders[trait] = is_counted ? -1 : holders[trait] + is_absent;
                }
            }
        }
    }
    for (uint32_t trait = 0; trait < count; trait++) {
        suspects[trait] = trait_is_awkward(&explainer->traits, trait)
                              ? holders[trait] > 0
                              : is_scattered && holders[trait] >= COMMON_TRAIT_EVENTS_MIN;
    }
    free(holders);
    return records_clear_counted_traits(explainer, suspects, error);
}

/* "A or B": a few suspects, of which each absent event has one; NULL if there are none. Uses up `absent`. */
static const char *describe_suspects(struct explainer *explainer, struct absent_events absent,
                                     const bool *suspects)
{
    const struct traits *traits = &explainer->traits;
    struct buffer text = {0};
    size_t shown = 0;
    for (; absent.count > 0 && shown <= 3 * TRAITS_SHOWN; shown++) {
        uint32_t best = INTERNER_ABSENT;
        size_t most = 0;
        for (size_t i = 0; i < TRAITS_MAX; i++) {
            uint32_t trait = absent.items[0]->traits[i];
            size_t holders = 0;
            for (size_t j = 0; trait != INTERNER_ABSENT && suspects[trait] && j < absent.count; j++) {
                holders += record_has_trait(absent.items[j], trait);
            }
            best = holders > most ? trait : best;
            most = GREATER(most, holders);
        }
        if (best == INTERNER_ABSENT) {
            break;
        }
        if (shown <= TRAITS_SHOWN) {
            buffer_separate(&text, ", or ");
            buffer_add_text(&text, shown < TRAITS_SHOWN ? trait_text(traits, best) : "the like");
        }
        size_t kept = 0;
        for (size_t j = 0; j < absent.count; j++) {
            absent.items[kept] = absent.items[j];
            kept += !record_has_trait(absent.items[j], best);
        }
        absent.count = kept;
    }
    const char *joined = buffer_move_text(&text, &explainer->comparison->analysis->arena);
    return shown > 0 && absent.count == 0 ? joined : NULL;
}

static bool is_absence(const struct finding *finding)
{
    return finding->cause == cause_events_lost.name || finding->cause == cause_events_missing.name;
}

static void take_over(struct explainer *explainer, bool is_scattered, const char *shared)
{
    const struct cause *self = &cause_events_missing;
    struct analysis *analysis = explainer->comparison->analysis;
    for (size_t i = explainer->first_finding; i < analysis->findings.count; i++) {
        struct finding *finding = &analysis->findings.items[i];
        bool is_sure = finding->evidence <= EVIDENCE_EXACT;
        if (finding->remedy == cause_events_lost.remedy && (is_scattered || shared != NULL)) {
            finding->cause = self->name;
            finding->remedy = self->remedy;
            finding->detail = is_sure
                                  ? self->summary
                                  : "events that came on time seem not to be counted, but the figures cannot "
                                    "prove which";
        }
        if (shared != NULL && is_sure && finding->cause == self->name && finding->event_ids.count > 0 &&
            (finding->detail == self->summary || finding->detail == DEAD_LETTERED)) {
            finding->detail = arena_printf(&analysis->arena, "%s; each has %s, and no counted event has",
                                           finding->detail, shared);
        }
    }
}

static bool review(struct explainer *explainer, struct error *error)
{
    const struct findings *findings = &explainer->comparison->analysis->findings;
    bool has_absence = false;
    for (size_t i = explainer->first_finding; i < findings->count; i++) {
        has_absence |= is_absence(&findings->items[i]);
    }
    bool ok = true;
    if (has_absence) {
        bool is_scattered = offset_order_is_scattered(explainer, &cause_events_lost, &cause_events_missing);
        bool *suspects = memory_new(interner_count(&explainer->traits.texts), sizeof *suspects);
        struct absent_events absent = {0};
        ok = find_suspects(explainer, is_scattered, &absent, suspects, error);
        take_over(explainer, is_scattered, ok ? describe_suspects(explainer, absent, suspects) : NULL);
        free(absent.items);
        free(suspects);
    }
    return ok;
}

const struct cause cause_events_missing = {
    .name = "events_missing",
    .title = "events were left out, and the records do not show why",
    .summary = "events that came on time were not counted, and nothing points to a restart",
    .remedy =
        "Follow one of these events through the pipeline. Look for a filter, a join that finds no match, "
        "a deduplication key that distinct events share, or an error that is caught and ignored.",
    .is_loss = true,
    .explain_together = explain_together,
    .propose = propose,
    .describe = describe,
    .review = review,
};
