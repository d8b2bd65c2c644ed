#include <math.h>

#include "parity/cause.h"

extern const struct cause cause_filter_mismatch;

enum {
    KINDS_TRIED_MAX = 64
};

static void propose(struct inquiry *inquiry)
{
    struct moves moves = inquiry_select(inquiry, +1, ROLE_FILTERED, 0, 0);
    for (size_t i = 0; i < moves.count; i++) {
        moves.items[i].lane = inquiry->members[moves.items[i].member].filter_kind;
    }
    inquiry_offer_surplus(inquiry, &cause_filter_mismatch, ROLE_FILTERED);
    inquiry_offer(inquiry,
                  (struct family){&cause_filter_mismatch, SHAPE_ALL, SPLIT_TOGETHER, .moves = moves});
}

static struct moves select_kind(struct inquiry *inquiry, uint32_t kind)
{
    struct moves moves = inquiry_select(inquiry, -1, ROLE_COUNTED, 0, 0);
    size_t kept = 0;
    for (size_t i = 0; i < moves.count; i++) {
        const uint32_t *kinds = inquiry->members[moves.items[i].member].kinds;
        bool has_kind = false;
        for (size_t j = 0; j < KINDS_MAX; j++) {
            has_kind |= kinds[j] == kind;
        }
        moves.items[kept] = moves.items[i];
        kept += has_kind;
    }
    return (struct moves){moves.items, kept};
}

/* Whether leaving the kind out reproduces nearly all the wrong cells that hold it, and too many for luck.
 * With `conclude`, those cells get their findings. */
static bool leave_out(struct inquest *inquest, uint32_t kind, bool conclude)
{
    const struct comparison *comparison = inquest->comparison;
    int64_t fits = 0;
    int64_t misses = 0;
    size_t events = 0;
    double log_luck = 0;
    for (uint32_t cell = 0; cell < comparison->standings.count && (conclude || misses < 8 + fits); cell++) {
        if (comparison->standings.items[cell].state != CELL_WRONG ||
            comparison->standings.items[cell].explained) {
            continue;
        }
        struct inquiry inquiry;
        inquiry_open(&inquiry, inquest, cell);
        struct moves moves = select_kind(&inquiry, kind);
        bool fit = moves.count > 0 && inquiry.observed != NULL && !inquiry.standing->repeated &&
                   inquiry_reproduces(&inquiry, moves, inquiry.observed);
        fits += fit;
        misses += !fit && moves.count > 0 && inquiry.observed != NULL;
        events += fit ? moves.count : 0;
        log_luck += fit ? log10(fmin(0.5, odds_of_match(&inquest->odds, moves.count))) : 0;
        if (fit && conclude) {
            (void)inquiry_conclude(
                &inquiry, &cause_filter_mismatch, moves, EVIDENCE_EXACT,
                arena_printf(&inquiry.arena, "every event with %s was left out, and the contract counts them",
                             interner_key(&inquest->kinds, kind).data));
        }
        inquiry_close(&inquiry);
    }
    /* A rare kind may be all that some other fault happened to touch. */
    return fits >= 2 && events >= 4 && fits >= 4 * misses && log_luck <= -7;
}

static bool explain_together(struct inquest *inquest, struct error *error)
{
    const struct comparison *comparison = inquest->comparison;
    size_t kind_count = interner_count(&inquest->kinds);
    uint32_t *sizes = memory_new(kind_count, sizeof *sizes);
    for (size_t cell = 0; cell < comparison->standings.count; cell++) {
        const struct standing *standing = &comparison->standings.items[cell];
        for (size_t i = 0; i < (size_t)standing->member_count * KINDS_MAX; i++) {
            uint32_t kind = standing->members[i / KINDS_MAX].kinds[i % KINDS_MAX];
            if (kind != INTERNER_ABSENT) {
                sizes[kind]++;
            }
        }
    }
    bool ok = true;
    for (int tried = 0; ok && tried < KINDS_TRIED_MAX && kind_count > 0; tried++) {
        uint32_t commonest = 0;
        for (uint32_t kind = 1; kind < kind_count; kind++) {
            commonest = sizes[kind] > sizes[commonest] ? kind : commonest;
        }
        bool counted_elsewhere = true;
        if (sizes[commonest] > 0 && leave_out(inquest, commonest, false)) {
            ok = members_find_kind(inquest, commonest, &counted_elsewhere, error);
        }
        if (ok && !counted_elsewhere) {
            (void)leave_out(inquest, commonest, true);
        }
        sizes[commonest] = 0;
    }
    free(sizes);
    return ok;
}

const struct cause cause_filter_mismatch = {
    .name = "filter_mismatch",
    .summary = "events that the contract filters out were counted",
    .remedy = "Give the pipeline the same filter as the contract's `where`, or mend the contract if the "
              "pipeline is right.",
    .explain_together = explain_together,
    .propose = propose,
};
