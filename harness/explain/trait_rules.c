#include "explain/trait_rules.h"

#include <math.h>

#include "base/random.h"
#include "explain/subset_search.h"

enum {
    RULES_MAX = 4,
    TIMES_MAX = 100
};

static const double LOG_LUCK_MAX = -4;

struct trait_score {
    int change; /* in how often each event counts: -1, or the extra times; 0 before any cell fits */
    int64_t fits, misses, events;
    bool fits_a_row;
    bool spares_events; /* in some cell that it fits */
    double log_luck;
    uint64_t set; /* equal for traits that pick the same events */
    /* In the cell at hand. */
    int64_t picked, claimed, count;
    int128 sum;
    uint64_t cell_set;
};

/* Events that all have one of these roles are left to a more specific cause. */
static unsigned claiming_roles(int sign)
{
    return sign < 0 ? ROLE_LATE | ROLE_DEAD_LETTERED : ROLE_HAS_DUPLICATES;
}

/* Once events that came in time have shown a rule, lateness claims only what the pipeline may drop. */
static const unsigned EXCUSING_ROLES = ROLE_DROPPABLE | ROLE_ON_LATE_TOPIC | ROLE_DEAD_LETTERED;

/* The change that gives the cell's first count and sum; 0 if none does. */
static int find_change(const struct trait_score *score, const struct target *target)
{
    int128 change = score->count != 0 ? target->count / score->count
                    : score->sum != 0 ? target->sum / score->sum
                                      : 0;
    if (change < -1 || change >= TIMES_MAX || change * score->count != target->count) {
        return 0;
    }
    int128 gap = change * score->sum - target->sum;
    return (gap < 0 ? -gap : gap) <= GREATER(target->slack, target->tolerance) ? (int)change : 0;
}

static void score_trait(struct trait_score *score, const struct wrong_cell *cell, const struct target *target,
                        int sign)
{
    bool has_row = cell->published != NULL;
    int change = has_row ? find_change(score, target) : -(score->picked == cell->events);
    if (score->claimed == score->picked) {
        return;
    }
    if (change * sign <= 0 || (score->change != 0 && score->change != change)) {
        score->misses += has_row;
        return;
    }
    score->change = change;
    score->fits++;
    score->events += score->picked;
    score->fits_a_row |= has_row;
    score->spares_events |= score->picked < cell->events;
    score->set += score->cell_set;
    score->log_luck +=
        log10(fmin(0.5, has_row ? odds_of_match(&cell->explainer->odds, (size_t)score->picked) : 1));
}

static void score_cell(struct trait_score *scores, struct wrong_cell *cell, int sign)
{
    struct target target = {-1, -1};
    bool is_possible = cell->published == NULL || search_set_target(cell, &target);
    LIST(uint32_t) present = {0};
    for (size_t i = 0; i < cell->record_count; i++) {
        const struct cell_record *record = &cell->records[i];
        for (size_t j = 0; (record->roles & ROLE_COUNTED) != 0 && j < TRAITS_MAX; j++) {
            if (record->traits[j] == INTERNER_ABSENT) {
                continue;
            }
            struct trait_score *score = &scores[record->traits[j]];
            if (score->picked++ == 0) {
                LIST_PUSH(present, record->traits[j]);
            }
            score->claimed += (record->roles & claiming_roles(sign)) != 0;
            score->count +=
                target.count_measure >= 0 && !decimal_is_null(record->values[target.count_measure]);
            score->sum += target.amounts != NULL ? target.amounts[i] : 0;
            score->cell_set += random_mix((uint64_t)record->ordinal + 1);
        }
    }
    for (size_t i = 0; i < present.count; i++) {
        struct trait_score *score = &scores[present.items[i]];
        if (is_possible) {
            score_trait(score, cell, &target, sign);
        } else {
            score->misses++;
        }
        score->picked = score->claimed = score->count = 0;
        score->sum = 0;
        score->cell_set = 0;
    }
    free(present.items);
}

static bool is_convincing(const struct explainer *explainer, const struct trait_score *score, uint32_t trait)
{
    const struct traits *traits = &explainer->traits;
    enum trait_class class = trait_class_of(traits, trait);
    /* A group with no rows is window_missing, and a partition that was read twice is a run of offsets. */
    bool has_other_cause = class == (score->change < 0 ? TRAIT_GROUP : TRAIT_PARTITION);
    bool has_contrast = score->spares_events || explainer->comparison->states[CELL_RIGHT] > 0;
    /* A rare trait may be all that some other fault happened to touch. */
    return score->fits_a_row && has_contrast && !has_other_cause && score->fits >= 4 * score->misses &&
           score->events >= (trait_is_awkward(traits, trait) && score->change < 0 ? 2 : 4) &&
           score->log_luck + log10((double)interner_count(&traits->texts)) <= LOG_LUCK_MAX;
}

static struct moves select_trait(struct wrong_cell *cell, uint32_t trait, int change, unsigned claiming)
{
    struct moves moves = wrong_cell_select(cell, change, ROLE_COUNTED, 0, 0);
    size_t kept = 0;
    bool is_claimed = true;
    for (size_t i = 0; i < moves.count; i++) {
        const struct cell_record *record = moved_record(cell, moves, i);
        if (record_has_trait(record, trait)) {
            is_claimed &= (record->roles & claiming) != 0;
            moves.items[kept++] = moves.items[i];
        }
    }
    return (struct moves){moves.items, is_claimed ? 0 : kept};
}

void trait_rules_offer(struct wrong_cell *cell)
{
    for (size_t i = 0; i < cell->explainer->trait_rules.count; i++) {
        const struct trait_rule *rule = &cell->explainer->trait_rules.items[i];
        struct moves moves = wrong_cell_select(cell, -1, ROLE_COUNTED, 0, EXCUSING_ROLES);
        size_t kept = 0;
        for (size_t j = 0; j < moves.count; j++) {
            moves.items[kept] = moves.items[j];
            kept += record_has_trait(moved_record(cell, moves, j), rule->trait);
        }
        wrong_cell_offer(cell, (struct family){rule->cause, SHAPE_ALL, .is_confirmed = true,
                                               .moves = {moves.items, kept}, .known_fate = rule->detail});
    }
}

static void conclude(struct explainer *explainer, uint32_t trait, int change, enum evidence evidence,
                     const char *rival)
{
    const struct comparison *comparison = explainer->comparison;
    enum trait_class class = trait_class_of(&explainer->traits, trait);
    bool is_filter = class == TRAIT_EDGE_VALUE || class == TRAIT_VALUE || class == TRAIT_RANGE;
    const struct cause *cause = change > 0   ? &cause_fan_out
                                : !is_filter ? &cause_events_missing
                                             : &cause_filter_mismatch;
    struct arena *arena = &comparison->analysis->arena;
    const char *fate = change < 0 ? "left out, but the contract counts them"
                                  : arena_printf(arena, "counted %d times", change + 1);
    const char *detail = arena_printf(arena, "every event with %s was %s%s",
                                      trait_text(&explainer->traits, trait), fate, rival);
    bool is_known = change < 0 && evidence == EVIDENCE_EXACT;
    if (is_known) {
        LIST_PUSH(explainer->trait_rules, (struct trait_rule){trait, cause, detail});
    }
    for (uint32_t index = 0; index < comparison->cells.count; index++) {
        if (!cell_awaits_cause(&comparison->cells.items[index]) || comparison->cells.items[index].repeated) {
            continue;
        }
        struct wrong_cell cell;
        wrong_cell_open(&cell, explainer, index);
        struct moves moves =
            select_trait(&cell, trait, change, is_known ? EXCUSING_ROLES : claiming_roles(change));
        if (moves.count > 0 && (cell.published != NULL ? wrong_cell_reproduces(&cell, moves, cell.published)
                                                       : change < 0 && (int64_t)moves.count == cell.events)) {
            (void)wrong_cell_conclude(&cell, cause, moves, evidence, detail);
        }
        wrong_cell_close(&cell);
    }
}

static bool may_be_read_again(const struct traits *traits, const struct trait_score *score, uint32_t trait)
{
    return trait_class_of(traits, trait) == TRAIT_PARTITION && score->change == 1 && score->misses == 0;
}

/* Concludes by the suspect that fits most cells, and clears it and its equals. False if there is none. A
 * partition that may have been read again is a suspect only as a rival. */
static bool conclude_best(struct explainer *explainer, const struct trait_score *scores, bool *suspects)
{
    const struct traits *traits = &explainer->traits;
    uint32_t count = (uint32_t)interner_count(&traits->texts);
    uint32_t best = INTERNER_ABSENT;
    for (uint32_t i = 0; i < count; i++) {
        if (suspects[i] && !may_be_read_again(traits, &scores[i], i) &&
            (best == INTERNER_ABSENT || scores[i].fits > scores[best].fits ||
             (scores[i].fits == scores[best].fits &&
              trait_class_of(traits, i) < trait_class_of(traits, best)))) {
            best = i;
        }
    }
    if (best == INTERNER_ABSENT) {
        return false;
    }
    bool has_rival = false;
    bool fits_partition = false;
    for (uint32_t i = 0; i < count; i++) {
        if (may_be_read_again(traits, &scores[i], i)) {
            fits_partition |=
                suspects[i] && scores[best].change == 1 && scores[i].events >= scores[best].events;
            continue;
        }
        has_rival |= suspects[i] && scores[i].set != scores[best].set &&
                     scores[i].fits == scores[best].fits && scores[i].events == scores[best].events &&
                     scores[i].log_luck == scores[best].log_luck && trait_class_of(traits, i) != TRAIT_GROUP;
        suspects[i] &= scores[i].set != scores[best].set;
    }
    conclude(explainer, best, scores[best].change,
             has_rival || fits_partition ? EVIDENCE_CANDIDATES : EVIDENCE_EXACT,
             fits_partition ? "; or a whole partition was read again from its start" : "");
    return true;
}

bool trait_rules_explain(struct explainer *explainer, int sign, struct error *error)
{
    const struct comparison *comparison = explainer->comparison;
    size_t count = interner_count(&explainer->traits.texts);
    struct trait_score *scores = pager_new(comparison->analysis->pager, count, sizeof *scores);
    bool *suspects = memory_new(count, sizeof *suspects);
    for (uint32_t index = 0; index < comparison->cells.count; index++) {
        if (cell_awaits_cause(&comparison->cells.items[index]) && !comparison->cells.items[index].repeated) {
            struct wrong_cell cell;
            wrong_cell_open(&cell, explainer, index);
            score_cell(scores, &cell, sign);
            wrong_cell_close(&cell);
        }
    }
    for (uint32_t trait = 0; trait < count; trait++) {
        suspects[trait] = is_convincing(explainer, &scores[trait], trait) ||
                          may_be_read_again(&explainer->traits, &scores[trait], trait);
    }
    bool ok = records_clear_counted_traits(explainer, suspects, error);
    for (int rules = 0; ok && rules < RULES_MAX && conclude_best(explainer, scores, suspects);) {
        rules++;
    }
    free(suspects);
    pager_free(comparison->analysis->pager, scores);
    return ok;
}
