#include "parity/inquiry.h"

#include "parity/cause.h"

enum {
    SUBSET_MOVES_MAX = 24
};

void inquiry_open(struct inquiry *inquiry, struct inquest *inquest, uint32_t cell)
{
    struct comparison *comparison = inquest->comparison;
    struct standing *standing = &comparison->standings.items[cell];
    *inquiry = (struct inquiry){
        inquest,  comparison,        comparison->metric,     cell,
        standing, standing->members, standing->member_count, comparison_observed(comparison, cell)};
}

void inquiry_close(struct inquiry *inquiry)
{
    free(inquiry->families.items);
    arena_free(&inquiry->arena);
}

struct moves inquiry_select(struct inquiry *inquiry, int sign, unsigned any, unsigned all, unsigned none)
{
    struct moves moves = {0};
    for (uint32_t i = 0; i < inquiry->member_count; i++) {
        unsigned roles = inquiry->members[i].roles;
        if ((roles & any) != 0 && (roles & all) == all && (roles & none) == 0) {
            moves.items = moves.items != NULL
                              ? moves.items
                              : arena_new(&inquiry->arena, inquiry->member_count - i, sizeof *moves.items);
            moves.items[moves.count++] = (struct move){i, sign, NO_PARTNER, inquiry->members[i].lane};
        }
    }
    return moves;
}

static int by_lane(const void *left, const void *right)
{
    const struct move *a = left;
    const struct move *b = right;
    return a->lane != b->lane ? ORDER(a->lane, b->lane) : ORDER(a->member, b->member);
}

static uint32_t choose_lane(const struct family *family, uint32_t index)
{
    return family->split == SPLIT_NONE      ? 0
           : family->split == SPLIT_SUBSETS ? index
           : family->split == SPLIT_HEAD    ? LESSER(index, (uint32_t)HEAD_MOVES)
                                            : family->moves.items[index].lane;
}

void inquiry_offer(struct inquiry *inquiry, struct family family)
{
    size_t count = family.moves.count;
    if (count == 0 || (family.split == SPLIT_SUBSETS && count > SUBSET_MOVES_MAX)) {
        return;
    }
    struct move *moves = arena_copy(&inquiry->arena, family.moves.items, count, sizeof *moves);
    bool one_lane = true;
    for (uint32_t i = 0; i < count; i++) {
        moves[i].lane = choose_lane(&family, i);
        one_lane &= moves[i].lane == moves[0].lane;
    }
    for (size_t i = 0; one_lane && i < count; i++) {
        moves[i].lane = 0;
    }
    memory_sort(moves, count, sizeof *moves, by_lane);
    family.moves.items = moves;
    family.split = one_lane ? SPLIT_NONE : family.split;
    for (size_t i = 0; i < inquiry->families.count; i++) {
        const struct family *other = &inquiry->families.items[i];
        if (other->cause == family.cause && other->shape == family.shape && other->split == family.split &&
            other->proof == family.proof && other->rule == family.rule && other->moves.count == count &&
            memcmp(other->moves.items, moves, count * sizeof *moves) == 0) {
            return;
        }
    }
    LIST_PUSH(inquiry->families, family);
}

void inquiry_offer_surplus(struct inquiry *inquiry, const struct cause *cause, unsigned roles)
{
    struct moves moves = inquiry_select(inquiry, +1, roles, 0, 0);
    inquiry_offer(inquiry, (struct family){cause, SHAPE_ALL, .rule = roles, .moves = moves});
    inquiry_offer(inquiry, (struct family){cause, SHAPE_RUN, .moves = moves});
    inquiry_offer(inquiry, (struct family){cause, SHAPE_ALL, SPLIT_SUBSETS, .stretch = moves.count > 8,
                                           .moves = moves});
}

static bool total_up(const struct inquiry *inquiry, const int *weights, size_t measure, struct total *total)
{
    enum measure_kind kind = inquiry->metric->measures[measure].kind;
    struct interner seen = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < inquiry->member_count; i++) {
        struct decimal value = inquiry->members[i].values[measure];
        for (int n = 0; ok && n < weights[i] && !decimal_is_null(value); n++) {
            size_t known = interner_count(&seen);
            ok =
                (kind == MEASURE_COUNT_DISTINCT && interner_add(&seen, INTERNER_KEY(value.units)) != known) ||
                total_add(total, kind, value);
        }
    }
    interner_free(&seen);
    return ok;
}

bool inquiry_reproduces(struct inquiry *inquiry, struct moves moves, const struct decimal *figures)
{
    int *weights = memory_new(inquiry->member_count, sizeof *weights);
    for (size_t i = 0; i < inquiry->member_count; i++) {
        weights[i] = (inquiry->members[i].roles & ROLE_COUNTED) != 0;
    }
    for (size_t i = 0; i < moves.count; i++) {
        weights[moves.items[i].member] += moves.items[i].sign;
        if (moves.items[i].partner != NO_PARTNER) {
            weights[moves.items[i].partner] -= moves.items[i].sign;
        }
    }
    bool same = true;
    for (size_t i = 0; i < inquiry->member_count; i++) {
        same &= weights[i] >= 0;
    }
    for (size_t i = 0; same && i < inquiry->metric->measure_count; i++) {
        struct total total = {0};
        same = total_up(inquiry, weights, i, &total) &&
               total_compare(&total, &inquiry->metric->measures[i], figures[i]) != DIFFERS;
    }
    inquiry->inquest->work_left -= (int64_t)inquiry->member_count;
    free(weights);
    return same;
}

size_t inquiry_count(const struct inquiry *inquiry, struct moves moves, unsigned roles)
{
    size_t count = 0;
    for (size_t i = 0; i < moves.count; i++) {
        count += (inquiry->members[moves.items[i].member].roles & roles) == roles;
    }
    return count;
}

struct finding *inquiry_conclude(struct inquiry *inquiry, const struct cause *cause, struct moves moves,
                                 enum evidence evidence, const char *detail)
{
    struct analysis *analysis = inquiry->comparison->analysis;
    struct finding finding = comparison_cell_finding(inquiry->comparison, inquiry->cell);
    bool *named = memory_new(inquiry->member_count, sizeof *named);
    struct interner names = {0};
    for (size_t i = 0; i < moves.count; i++) {
        named[moves.items[i].member] = true;
    }
    finding.event_ids.items = arena_new(&analysis->arena, LESSER(moves.count, inquiry->member_count),
                                        sizeof *finding.event_ids.items);
    for (size_t i = 0; i < inquiry->member_count; i++) {
        if (named[i] && interner_add(&names, span_of(inquiry->members[i].name)) == finding.event_ids.count) {
            finding.event_ids.items[finding.event_ids.count++] = inquiry->members[i].name;
        }
    }
    interner_free(&names);
    free(named);
    finding.evidence = evidence;
    finding.detail = arena_text(&analysis->arena, span_of(detail != NULL ? detail : cause->summary));
    inquiry->standing->explained = true;
    return cause_report(cause, analysis, finding);
}
