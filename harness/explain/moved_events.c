#include "explain/moved_events.h"

#include <math.h>

#include "base/paged_order.h"
#include "base/text.h"
#include "compare/coverage/coverage.h"
#include "explain/causes/offset_runs.h"
#include "explain/confidence.h"

static const double LUCK_MAX = 4e-3;
static const double PATTERN_LOG_LUCK_MAX = -4;
static const double COUNT_CHANCE = 0.3; /* that counts alone cancel out */

enum {
    PAIRED_CELLS_MAX = 2048,
    PLACES_SHOWN = 3
};

struct changed_cell {
    int64_t key; /* its window or its group */
    bool is_open;
    struct cell_difference difference;
};

/* Some cells with one key. */
struct cell_set {
    const struct changed_cell *items;
    size_t count;
};

struct move_search {
    struct explainer *explainer;
    const struct comparison *comparison;
    const struct cause *cause;
    enum moved_between between;
    bool has_count;
};

static int find_amount(const struct metric *metric)
{
    int sum = search_find_measure(metric, MEASURE_SUM);
    return sum >= 0 || search_find_measure(metric, MEASURE_COUNT) < 0
               ? sum
               : search_find_measure(metric, MEASURE_AVG);
}

long double cell_difference_amount(const struct metric *metric, const struct cell_record *record)
{
    return find_amount(metric) >= 0 ? figure_or_zero(record->values[find_amount(metric)]) : 0;
}

struct cell_difference cell_difference_of(const struct comparison *comparison, uint32_t cell)
{
    struct cell_view view = cell_at(comparison, cell);
    int count = search_find_measure(view.metric, MEASURE_COUNT);
    int amount = find_amount(view.metric);
    struct cell_difference difference = {cell};
    if (count >= 0 && (view.published == NULL || !decimal_is_null(view.published[count]))) {
        difference.count =
            (view.published != NULL ? figure_as_count(view.published[count]) : 0) - view.totals[count].count;
    }
    if (amount >= 0) {
        struct decimal figure = cell_published_figure(&view, (size_t)amount);
        long double expected = decimal_approximate(view.totals[amount].value);
        long double published = figure_or_zero(figure);
        if (view.metric->measures[amount].kind == MEASURE_AVG && !decimal_is_null(figure)) {
            long double values = (long double)(view.totals[amount].count + difference.count);
            published *= values;
            difference.slack = fabsl(values) * powl(10, -figure.scale);
        }
        difference.sum = published - expected;
        difference.slack += (fabsl(published) + fabsl(expected)) * 1e-14L; /* as a double would */
    }
    return difference;
}

static bool lacks_events(const struct move_search *search, const struct changed_cell *cell)
{
    return search->has_count ? cell->difference.count < 0 : cell->difference.sum < 0;
}

/* A correction or a retry may belong to another cell than the first version, which has its own causes. */
static bool shares_an_event(const struct comparison *comparison, struct cell_set set)
{
    struct interner counted = {0};
    LIST(size_t) homes = {0};
    bool shares = false;
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < set.count; i++) {
            const struct compared_cell *compared = &comparison->cells.items[set.items[i].difference.cell];
            for (const struct cell_record *record = compared->records;
                 record != NULL && record < compared->records + compared->record_count; record++) {
                if (pass == 0 && (record->roles & ROLE_HAS_DUPLICATES) != 0 &&
                    interner_add(&counted, INTERNER_KEY(record->identity)) == homes.count) {
                    LIST_PUSH(homes, i);
                } else if (pass == 1 && (record->roles & (ROLE_DUPLICATE | ROLE_SUPERSEDED)) != 0) {
                    uint32_t event = interner_find(&counted, INTERNER_KEY(record->identity));
                    shares |= event < homes.count && homes.items[event] != i;
                }
            }
        }
    }
    interner_free(&counted);
    free(homes.items);
    return shares;
}

/* The chance that the differences cancel out by luck; 0 if they do not cancel out. */
static double chance_to_cancel(const struct move_search *search, struct cell_set set)
{
    struct cell_difference all = {0};
    int64_t moved = 0;
    size_t lacking = 0;
    bool tells = false;
    for (size_t i = 0; i < set.count; i++) {
        const struct cell_difference *own = &set.items[i].difference;
        all = (struct cell_difference){0, all.count + own->count, all.sum + own->sum, all.slack + own->slack};
        moved += GREATER(own->count, 0);
        lacking += lacks_events(search, &set.items[i]);
        tells |= fabsl(own->sum) > own->slack;
    }
    if (lacking == 0 || all.count != 0 || fabsl(all.sum) > all.slack ||
        shares_an_event(search->comparison, set)) {
        return 0;
    }
    double chance =
        odds_of_near_match(&search->explainer->odds, (size_t)GREATER(moved, 1), (double)all.slack);
    return tells ? fmin(chance, COUNT_CHANCE) : COUNT_CHANCE;
}

/* "the group shop=b or shop=c", or "the window of T": the cells of the set that lack events, or the others.
 */
static const char *describe_places(const struct move_search *search, struct cell_set set, bool lacking,
                                   struct arena *arena)
{
    /* A window may both gain events and lose some, so the differences of three do not show which went where.
     */
    if (search->between == BETWEEN_WINDOWS && set.count > 2) {
        return "other windows of its group";
    }
    struct buffer text = {0};
    size_t count = 0;
    for (size_t i = 0; i < set.count; i++) {
        struct cell_key key = cell_table_key(&search->comparison->expected, set.items[i].difference.cell);
        if (lacks_events(search, &set.items[i]) != lacking || count++ >= PLACES_SHOWN) {
            continue;
        }
        buffer_separate(&text, " or ");
        if (search->between == BETWEEN_GROUPS) {
            cell_group_text(&text, search->comparison->metric, key.group);
        } else {
            calendar_write(&text, key.window.start_ms, false);
        }
    }
    if (count > PLACES_SHOWN) {
        buffer_printf(&text, " or %zu other%s", count - PLACES_SHOWN,
                      text_plural((int64_t)count - PLACES_SHOWN));
    }
    return arena_printf(arena, "%s %s", search->between == BETWEEN_GROUPS ? "the group" : "the window of",
                        buffer_move_text(&text, arena));
}

static struct moves find_moved(struct cell_search *search, const struct cause *cause)
{
    struct wrong_cell *cell = &search->cell;
    struct moves all = wrong_cell_select(cell, -1, ROLE_COUNTED, 0, 0);
    if (cell->published == NULL) {
        return all;
    }
    offset_runs_offer(cell, cause, -1);
    wrong_cell_offer(cell,
                     (struct family){cause, SHAPE_ALL, SPLIT_SUBSETS, .is_unusual = true, .moves = all});
    wrong_cell_offer(cell, (struct family){cause, SHAPE_SUFFIX, SPLIT_TOGETHER,
                                           .moves = wrong_cell_select(cell, -1, ROLE_COUNTED, ROLE_LATE, 0)});
    search->knows_cause = true;
    confidence_search(search);
    const struct fit *fit = confidence_confident_fit(search);
    return fit != NULL ? fit->parts[0] : (struct moves){0};
}

static void conclude(const struct move_search *search, struct cell_set set, enum evidence evidence)
{
    struct arena *arena = &search->comparison->analysis->arena;
    const char *sources = describe_places(search, set, true, arena);
    const char *destinations = describe_places(search, set, false, arena);
    LIST(const char *) names = {0};
    bool has_all_names = true;
    size_t gaining = set.count;
    for (size_t i = 0; i < set.count; i++) {
        if (!lacks_events(search, &set.items[i])) {
            continue;
        }
        struct cell_search own = {0};
        wrong_cell_open(&own.cell, search->explainer, set.items[i].difference.cell);
        struct moves moves = evidence == EVIDENCE_EXACT ? find_moved(&own, search->cause) : (struct moves){0};
        bool is_late = moves.count > 0 && wrong_cell_count(&own.cell, moves, ROLE_LATE) == moves.count;
        const struct finding *finding =
            wrong_cell_conclude(&own.cell, search->cause, moves, evidence,
                                arena_printf(&own.cell.arena, "the %sevents that it lacks were counted in %s",
                                             is_late ? "late " : "", destinations));
        for (size_t j = 0; j < finding->event_ids.count; j++) {
            LIST_PUSH(names, finding->event_ids.items[j]);
        }
        has_all_names &= moves.count > 0;
        gaining--;
        free(own.fits.items);
        wrong_cell_close(&own.cell);
    }
    for (size_t i = 0; i < set.count; i++) {
        if (lacks_events(search, &set.items[i]) || set.items[i].is_open) {
            continue;
        }
        struct wrong_cell cell;
        wrong_cell_open(&cell, search->explainer, set.items[i].difference.cell);
        struct finding *finding =
            wrong_cell_conclude(&cell, search->cause, (struct moves){0}, evidence,
                                arena_printf(&cell.arena, "it counts events that belong to %s", sources));
        if (has_all_names && gaining == 1) {
            finding->event_ids.items = arena_copy(arena, names.items, names.count, sizeof *names.items);
            finding->event_ids.count = names.count;
        }
        wrong_cell_close(&cell);
    }
    free(names.items);
}

static bool may_drop(const struct move_search *search, struct cell_set set)
{
    bool found = false;
    for (size_t i = 0; i < set.count; i++) {
        found |=
            (search->comparison->cells.items[set.items[i].difference.cell].roles & ROLE_DROPPABLE) != 0 &&
            lacks_events(search, &set.items[i]);
    }
    return found;
}

/* Where something else is wrong too, two of the cells may still cancel out. */
static void explain_pairs(const struct move_search *search, struct cell_set set)
{
    const struct compared_cell *cells = search->comparison->cells.items;
    for (size_t i = 0; set.count <= PAIRED_CELLS_MAX && i < set.count; i++) {
        struct changed_cell pair[2] = {set.items[i]};
        size_t matches = 0;
        double tries = 0;
        double chance = 0;
        for (size_t j = 0; lacks_events(search, &pair[0]) && j < set.count; j++) {
            const struct changed_cell both[2] = {pair[0], set.items[j]};
            if (both[1].difference.count != -both[0].difference.count || both[1].is_open ||
                cells[both[1].difference.cell].explained) {
                continue;
            }
            double own = chance_to_cancel(search, (struct cell_set){both, 2});
            tries++;
            if (own > 0) {
                matches++;
                chance = own;
                pair[1] = both[1];
            }
        }
        if (matches == 1 && chance * tries <= LUCK_MAX) {
            conclude(search, (struct cell_set){pair, 2}, EVIDENCE_EXACT);
        }
    }
}

/* The chance for all the set's wrong cells; or if they do not cancel out, with the open ones that follow
 * them. Cuts the set down to those that do. */
static double cancel_set(const struct move_search *search, struct cell_set *set)
{
    struct cell_set wrong = {set->items, 0};
    while (wrong.count < set->count && !set->items[wrong.count].is_open) {
        wrong.count++;
    }
    double chance = chance_to_cancel(search, wrong);
    if (chance == 0 && wrong.count < set->count && !may_drop(search, wrong)) {
        return chance_to_cancel(search, *set);
    }
    *set = wrong;
    return chance;
}

static bool has_row_without_events(const struct comparison *comparison, struct cell_set set)
{
    bool found = false;
    for (size_t i = 0; i < set.count; i++) {
        found |= comparison->expected.cells.items[set.items[i].difference.cell].events == 0;
    }
    return found;
}

static void explain_sets(const struct move_search *search, struct cell_set all)
{
    PAGED_LIST(struct judged_set {
        struct cell_set cells;
        double chance;
    })
    sets = {0};
    double log_luck = 0;
    double cancelling = 0;
    for (size_t begin = 0, end = 0; begin < all.count; begin = end) {
        while (end < all.count && all.items[end].key == all.items[begin].key) {
            end++;
        }
        struct cell_set set = {all.items + begin, end - begin};
        if (!set.items[0].is_open) {
            double chance = cancel_set(search, &set);
            PAGED_PUSH(search->comparison->analysis->pager, sets, (struct judged_set){set, chance});
            cancelling += chance > 0;
            log_luck += chance > 0 ? log10(chance) : 0;
        }
    }
    bool is_pattern = cancelling >= 0.8 * (double)sets.count && log_luck <= PATTERN_LOG_LUCK_MAX;
    for (size_t i = 0; i < sets.count; i++) {
        struct judged_set set = sets.items[i];
        if (set.chance > 0 && (is_pattern || set.chance <= LUCK_MAX)) {
            conclude(search, set.cells, EVIDENCE_EXACT);
        } else if (set.chance > 0 && has_row_without_events(search->comparison, set.cells) &&
                   !may_drop(search, set.cells)) {
            conclude(search, set.cells, EVIDENCE_NONE);
        } else {
            explain_pairs(search, set.cells);
        }
    }
    pager_free(search->comparison->analysis->pager, sets.items);
}

static int by_key(const void *left, const void *right)
{
    const struct changed_cell *a = left;
    const struct changed_cell *b = right;
    return a->key != b->key           ? ORDER(a->key, b->key)
           : a->is_open != b->is_open ? ORDER(a->is_open, b->is_open)
                                      : ORDER(a->difference.cell, b->difference.cell);
}

void moved_events_explain(struct explainer *explainer, const struct cause *cause, enum moved_between between)
{
    const struct comparison *comparison = explainer->comparison;
    const struct move_search search = {explainer, comparison, cause, between,
                                       search_find_measure(comparison->metric, MEASURE_COUNT) >= 0};
    PAGED_LIST(struct changed_cell) cells = {0};
    for (uint32_t i = 0; i < comparison->cells.count; i++) {
        const struct compared_cell *compared = &comparison->cells.items[i];
        const struct cell *cell = &comparison->expected.cells.items[i];
        bool is_open = !cell_is_judged(compared) && compared->current != NULL;
        if (!is_open && (!cell_awaits_cause(compared) || compared->repeated)) {
            continue;
        }
        struct cell_difference difference = cell_difference_of(comparison, i);
        if (is_open ? difference.count > 0
                    : difference.count != 0 || fabsl(difference.sum) > difference.slack) {
            PAGED_PUSH(comparison->analysis->pager, cells,
                       (struct changed_cell){between == BETWEEN_GROUPS ? cell->window.start_ms : cell->group,
                                             is_open, difference});
        }
    }
    PAGED_SORT(comparison->analysis->pager, cells, by_key);
    explain_sets(&search, (struct cell_set){cells.items, cells.count});
    pager_free(comparison->analysis->pager, cells.items);
}

bool moved_events_are_seen(const struct explainer *explainer)
{
    enum {
        SIGNS_MIN = 2
    };
    const struct comparison *comparison = explainer->comparison;
    const struct findings *findings = &comparison->analysis->findings;
    const struct coverage *coverage = comparison->coverage;
    int64_t signs = 0;
    for (size_t i = explainer->first_finding; signs < SIGNS_MIN && i < findings->count; i++) {
        const struct finding *finding = &findings->items[i];
        if (finding->cause != cause_unexplained.name && finding->cause != cause_wrong_window.name) {
            continue;
        }
        uint32_t cell = cell_of_finding(comparison, finding);
        if (cell != INTERNER_ABSENT &&
            coverage->reasons.items[coverage->cell_reasons[cell]].excuses != EXCUSES_SURPLUS) {
            int64_t surplus = cell_difference_of(comparison, cell).count;
            /* A cell with no events has none to count twice, so each that it counts is a sign. */
            signs += finding->expected == NULL ? LESSER(GREATER(surplus, 1), SIGNS_MIN) : surplus > 0;
        }
    }
    return signs >= SIGNS_MIN;
}
