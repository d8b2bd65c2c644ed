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

static void propose(struct wrong_cell *cell)
{
    const struct cause *self = &cause_stale_correction;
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
    .review = review,
};
