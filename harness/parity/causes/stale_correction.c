#include "parity/cause.h"

extern const struct cause cause_stale_correction;

enum {
    CELLS_FOR_A_HABIT = 3
};

/* For each event with another version: the first version to arrive, in place of the one that counts. Either
 * may belong to another cell. */
static struct moves select_swaps(struct inquiry *inquiry)
{
    struct moves versions = inquiry_select(inquiry, +1, ROLE_SUPERSEDED | ROLE_CORRECTS, 0, 0);
    struct moves swaps = {arena_new(&inquiry->arena, versions.count, sizeof *swaps.items), 0};
    struct interner events = {0};
    for (size_t i = 0; i < versions.count; i++) {
        struct move move = versions.items[i];
        bool counts = (inquiry->members[move.member].roles & ROLE_COUNTED) != 0;
        uint32_t event = interner_add(&events, INTERNER_KEY(inquiry->members[move.member].identity));
        struct move *swap = &swaps.items[event];
        if (event == swaps.count) {
            move.sign = counts ? -1 : +1;
            swaps.items[swaps.count++] = move;
        } else if (swap->partner == NO_PARTNER && counts == (swap->sign > 0)) {
            swap->partner = move.member;
        }
    }
    interner_free(&events);
    return swaps;
}

static void propose(struct inquiry *inquiry)
{
    const struct cause *self = &cause_stale_correction;
    struct moves swaps = select_swaps(inquiry);
    inquiry_offer(inquiry, (struct family){self, SHAPE_ALL, .moves = swaps});
    inquiry_offer(inquiry, (struct family){self, SHAPE_RUN, .moves = swaps});
    inquiry_offer(
        inquiry, (struct family){self, SHAPE_ALL, SPLIT_SUBSETS, .stretch = swaps.count > 8, .moves = swaps});
    inquiry_offer_surplus(inquiry, self, ROLE_SUPERSEDED);
}

/* Where corrections that came in time were not applied either, lateness is not why the late ones were not. */
static void review(struct inquest *inquest, size_t first_finding)
{
    const struct cause *self = &cause_stale_correction;
    struct findings *findings = &inquest->comparison->analysis->findings;
    size_t timely = 0;
    for (size_t i = first_finding; i < findings->count; i++) {
        timely += findings->items[i].cause == self->name && findings->items[i].evidence == EVIDENCE_EXACT;
    }
    for (size_t i = 0; timely >= CELLS_FOR_A_HABIT && i < inquest->late_corrections.count; i++) {
        struct finding *finding = &findings->items[inquest->late_corrections.items[i]];
        finding->cause = self->name;
        finding->remedy = self->remedy;
        finding->detail = self->summary;
    }
}

const struct cause cause_stale_correction = {
    .name = "stale_correction",
    .summary = "a version that a correction replaces was counted",
    .remedy = "When a correction arrives, take the old version out of its window before adding the new one.",
    .propose = propose,
    .review = review,
};
