#include "explain/cause.h"

enum {
    PATTERN_CELLS_MIN = 3
};

/* For each event with another version: the first version to arrive, in place of the one that counts. Either
 * may belong to another cell. */
static struct moves select_swaps(struct wrong_cell *cell)
{
    struct moves versions = wrong_cell_select(cell, +1, ROLE_SUPERSEDED | ROLE_CORRECTS, 0, 0);
    struct moves swaps = {arena_new(&cell->arena, versions.count, sizeof *swaps.items), 0};
    struct interner events = {0};
    for (size_t i = 0; i < versions.count; i++) {
        struct move move = versions.items[i];
        bool counts = (cell->records[move.record].roles & ROLE_COUNTED) != 0;
        uint32_t event = interner_add(&events, INTERNER_KEY(cell->records[move.record].identity));
        struct move *swap = &swaps.items[event];
        if (event == swaps.count) {
            move.sign = counts ? -1 : +1;
            swaps.items[swaps.count++] = move;
        } else if (swap->partner == NO_PARTNER && counts == (swap->sign > 0)) {
            swap->partner = move.record;
        }
    }
    interner_free(&events);
    return swaps;
}

/* Each row as it was inserted. Deletes are applied, as far as this cell shows them. */
static struct moves select_inserts(struct wrong_cell *cell)
{
    struct moves moves = wrong_cell_select(cell, +1, ROLE_SUPERSEDED | ROLE_CORRECTS, 0, 0);
    struct interner deleted = {0};
    size_t first = moves.count;
    for (size_t i = moves.count; i-- > 0;) {
        struct move move = moves.items[i];
        const struct cell_record *record = &cell->records[move.record];
        if ((record->roles & ROLE_DELETED) != 0) {
            (void)interner_add(&deleted, INTERNER_KEY(record->identity));
        }
        bool counts = (record->roles & ROLE_COUNTED) != 0;
        if (counts == ((record->roles & ROLE_UPDATE) != 0) &&
            (counts || interner_find(&deleted, INTERNER_KEY(record->identity)) == INTERNER_ABSENT)) {
            move.sign = counts ? -1 : +1;
            moves.items[--first] = move;
        }
    }
    interner_free(&deleted);
    return (struct moves){moves.count > 0 ? moves.items + first : NULL, moves.count - first};
}

/* For each change that was sent again: that change, in place of its row's latest state. */
static struct moves select_sent_again(struct wrong_cell *cell)
{
    struct moves moves = wrong_cell_select(cell, +1, ROLE_DUPLICATE, 0, 0);
    size_t kept = 0;
    for (size_t i = 0; moves.count <= SUBSET_MOVES_MAX && i < moves.count; i++) {
        struct move move = moves.items[i];
        for (uint32_t j = 0; j < move.record; j++) {
            bool is_latest = (cell->records[j].roles & ROLE_CORRECTS) != 0 &&
                             cell->records[j].identity == cell->records[move.record].identity;
            move.partner = is_latest ? j : move.partner;
        }
        moves.items[kept] = move;
        kept += move.partner != NO_PARTNER;
    }
    return (struct moves){moves.items, kept};
}

static void propose_for_changes(struct wrong_cell *cell)
{
    const struct cause *self = &cause_stale_correction;
    wrong_cell_offer(cell, (struct family){self, SHAPE_ALL, .moves = select_inserts(cell)});
    /* Updates were counted as new rows, and deletes were applied. */
    wrong_cell_offer(cell,
                     (struct family){self, SHAPE_ALL,
                                     .moves = wrong_cell_select(cell, +1, ROLE_SUPERSEDED, 0, ROLE_DELETED)});
    wrong_cell_offer(cell, (struct family){self, SHAPE_ALL, SPLIT_SUBSETS, .moves = select_sent_again(cell)});
}

static void describe(struct wrong_cell *cell, struct moves moves, struct finding *finding)
{
    if (cell->metric->input->changes == CHANGES_NONE) {
        return;
    }
    bool lacks_latest = false;
    for (size_t i = 0; i < moves.count; i++) {
        lacks_latest |= moves.items[i].sign < 0 || moves.items[i].partner != NO_PARTNER;
    }
    finding->detail = lacks_latest ? "rows are not counted in their latest state, as when updates are ignored"
                      : wrong_cell_count(cell, moves, ROLE_DELETED) > 0
                          ? "earlier states of rows were still counted after an update or a delete"
                          : "earlier states of rows were still counted after an update had replaced them";
}

static void propose(struct wrong_cell *cell)
{
    const struct cause *self = &cause_stale_correction;
    if (cell->metric->input->changes != CHANGES_NONE) {
        propose_for_changes(cell);
    }
    struct moves swaps = select_swaps(cell);
    wrong_cell_offer(
        cell, (struct family){self, SHAPE_ALL, .rule = ROLE_SUPERSEDED | ROLE_CORRECTS, .moves = swaps});
    wrong_cell_offer(cell, (struct family){self, SHAPE_RUN, .moves = swaps});
    wrong_cell_offer(
        cell, (struct family){self, SHAPE_ALL, SPLIT_SUBSETS, .is_unusual = swaps.count > 8, .moves = swaps});
    wrong_cell_offer_surplus(cell, self, ROLE_SUPERSEDED);
}

/* Where corrections that came in time were not applied either, lateness is not why the late ones were not. */
static bool review(struct explainer *explainer, struct error *error)
{
    (void)error;
    const struct cause *self = &cause_stale_correction;
    struct findings *findings = &explainer->comparison->analysis->findings;
    size_t timely = 0;
    for (size_t i = explainer->first_finding; i < findings->count; i++) {
        timely += findings->items[i].cause == self->name && findings->items[i].evidence == EVIDENCE_EXACT;
    }
    for (size_t i = 0; timely >= PATTERN_CELLS_MIN && i < explainer->late_corrections.count; i++) {
        struct finding *finding = &findings->items[explainer->late_corrections.items[i]];
        finding->cause = self->name;
        finding->remedy = self->remedy;
        finding->detail = self->summary;
    }
    return true;
}

const struct cause cause_stale_correction = {
    .name = "stale_correction",
    .title = "figures that had been corrected were still counted",
    .summary = "a version that a correction replaces was counted",
    .remedy = "When a correction arrives, take the old version out of its window before adding the new one.",
    .names_duplicates = true,
    .propose = propose,
    .describe = describe,
    .review = review,
};
