#include "explain/wrong_cell.h"

#include "explain/cause.h"

void wrong_cell_open(struct wrong_cell *cell, struct explainer *explainer, uint32_t index)
{
    struct comparison *comparison = explainer->comparison;
    struct cell_view view = cell_at(comparison, index);
    *cell = (struct wrong_cell){
        explainer,       comparison,  view.metric, index,        &comparison->cells.items[index],
        view.key.window, view.events, view.totals, view.records, view.record_count,
        view.published};
}

void wrong_cell_propose(struct wrong_cell *cell)
{
    for (const struct cause *const *cause = causes; cell->published != NULL && *cause != NULL; cause++) {
        if ((*cause)->counted_roles != 0) {
            wrong_cell_offer_surplus(cell, *cause, (*cause)->counted_roles);
        }
        if ((*cause)->propose != NULL) {
            (*cause)->propose(cell);
        }
    }
}

void wrong_cell_close(struct wrong_cell *cell)
{
    free(cell->families.items);
    arena_free(&cell->arena);
}

struct moves wrong_cell_select(struct wrong_cell *cell, int sign, unsigned any, unsigned all, unsigned none)
{
    struct moves moves = {0};
    for (uint32_t i = 0; i < cell->record_count; i++) {
        unsigned roles = cell->records[i].roles;
        if ((roles & any) != 0 && (roles & all) == all && (roles & none) == 0) {
            moves.items = moves.items != NULL
                              ? moves.items
                              : arena_new(&cell->arena, cell->record_count - i, sizeof *moves.items);
            moves.items[moves.count++] = (struct move){i, sign, NO_PARTNER, cell->records[i].lane};
        }
    }
    return moves;
}

static int by_lane(const void *left, const void *right)
{
    const struct move *a = left;
    const struct move *b = right;
    return a->lane != b->lane ? ORDER(a->lane, b->lane) : ORDER(a->record, b->record);
}

static uint32_t choose_lane(const struct family *family, uint32_t index)
{
    return family->split == SPLIT_NONE      ? 0
           : family->split == SPLIT_SUBSETS ? index
           : family->split == SPLIT_HEAD    ? LESSER(index, (uint32_t)HEAD_MOVES)
                                            : family->moves.items[index].lane;
}

void wrong_cell_offer(struct wrong_cell *cell, struct family family)
{
    size_t count = family.moves.count;
    if (count == 0 || (family.split == SPLIT_SUBSETS && count > SUBSET_MOVES_MAX)) {
        return;
    }
    struct move *moves = arena_copy(&cell->arena, family.moves.items, count, sizeof *moves);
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
    for (size_t i = 0; i < cell->families.count; i++) {
        const struct family *other = &cell->families.items[i];
        if (other->cause == family.cause && other->shape == family.shape && other->split == family.split &&
            other->proof == family.proof && other->is_confirmed == family.is_confirmed &&
            other->rule == family.rule && other->moves.count == count &&
            memcmp(other->moves.items, moves, count * sizeof *moves) == 0) {
            return;
        }
    }
    LIST_PUSH(cell->families, family);
}

void wrong_cell_offer_surplus(struct wrong_cell *cell, const struct cause *cause, unsigned roles)
{
    struct moves moves = wrong_cell_select(cell, +1, roles, 0, 0);
    wrong_cell_offer(cell, (struct family){cause, SHAPE_ALL, .rule = roles, .moves = moves});
    wrong_cell_offer(cell, (struct family){cause, SHAPE_RUN, .moves = moves});
    wrong_cell_offer(cell, (struct family){cause, SHAPE_ALL, SPLIT_SUBSETS, .is_unusual = moves.count > 8,
                                           .moves = moves});
}

static bool total_up(const struct wrong_cell *cell, const int *weights, size_t measure, bool fills_zeros,
                     struct total *total)
{
    enum measure_kind kind = cell->metric->measures[measure].kind;
    struct interner seen = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < cell->record_count; i++) {
        struct decimal value = cell->records[i].values[measure];
        if (fills_zeros && decimal_is_null(value) && (cell->records[i].roles & ROLE_MALFORMED) != 0) {
            value = decimal_of(0);
        }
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

bool wrong_cell_reproduces(struct wrong_cell *cell, struct moves moves, const struct decimal *figures)
{
    int *weights = memory_new(cell->record_count, sizeof *weights);
    for (size_t i = 0; i < cell->record_count; i++) {
        weights[i] = (cell->records[i].roles & ROLE_COUNTED) != 0;
    }
    for (size_t i = 0; i < moves.count; i++) {
        weights[moves.items[i].record] += moves.items[i].sign;
        if (moves.items[i].partner != NO_PARTNER) {
            weights[moves.items[i].partner] -= moves.items[i].sign;
        }
    }
    bool same = true;
    for (size_t i = 0; i < cell->record_count; i++) {
        same &= weights[i] >= 0;
    }
    for (size_t i = 0; same && i < cell->metric->measure_count; i++) {
        same = false;
        /* A pipeline that counts a malformed record may take what it cannot read for null, or for 0. */
        for (int zeros = 0; !same && zeros <= ((cell->compared->roles & ROLE_MALFORMED) != 0); zeros++) {
            struct total total = {0};
            same = total_up(cell, weights, i, zeros, &total) &&
                   total_compare(&total, &cell->metric->measures[i], figures[i]) != DIFFERS;
        }
    }
    cell->explainer->work_left -= (int64_t)cell->record_count;
    free(weights);
    return same;
}

size_t wrong_cell_count(const struct wrong_cell *cell, struct moves moves, unsigned roles)
{
    size_t count = 0;
    for (size_t i = 0; i < moves.count; i++) {
        count += (moved_record(cell, moves, i)->roles & roles) == roles;
    }
    return count;
}

struct finding *wrong_cell_conclude(struct wrong_cell *cell, const struct cause *cause, struct moves moves,
                                    enum evidence evidence, const char *detail)
{
    struct analysis *analysis = cell->comparison->analysis;
    struct finding finding = comparison_cell_finding(cell->comparison, cell->index);
    bool *named = memory_new(cell->record_count, sizeof *named);
    struct interner names = {0};
    for (size_t i = 0; i < moves.count; i++) {
        named[moves.items[i].record] = true;
    }
    finding.event_ids.items =
        arena_new(&analysis->arena, LESSER(moves.count, cell->record_count), sizeof *finding.event_ids.items);
    for (size_t i = 0; moves.count > 0 && i < cell->record_count; i++) {
        struct cell_record *record = &cell->compared->records[i];
        record->finding = named[i] ? (uint32_t)analysis->findings.count + 1 : record->finding;
        record->roles =
            record->finding == 0 ? record->roles | ROLE_CLEARED : record->roles & ~(unsigned)ROLE_CLEARED;
        if (named[i] && interner_add(&names, span_of(cell->records[i].name)) == finding.event_ids.count) {
            finding.event_ids.items[finding.event_ids.count++] = cell->records[i].name;
        }
    }
    interner_free(&names);
    free(named);
    finding.evidence = evidence;
    finding.detail = arena_text(&analysis->arena, span_of(detail != NULL ? detail : cause->summary));
    cell->compared->explained = true;
    return cause_report(cause, analysis, finding);
}
