#include "explain/subset_search.h"

#include <math.h>

#include "base/random.h"

enum {
    HALF_MAX = 1 << 18,
    FITS_MAX = 64,
    RECOMPUTATIONS_MAX = 4096
};

/* Some moves of one family, and what they add up to. */
struct search_option {
    int128 sum;
    int64_t count;
    uint32_t begin, end;
};

struct search_choice {
    LIST(struct search_option) options;
    size_t family; /* 0 or 1 */
    size_t half;
};

struct combination {
    int128 sum;
    int64_t count;
    uint32_t number; /* its options, in mixed radix */
};

struct subset_search {
    struct wrong_cell *cell;
    const struct target *target;
    const struct family *families[2];
    LIST(struct search_choice) choices;
    LIST(struct combination) halves[2];
    struct fits *fits;
    size_t first_fit;
    size_t recomputations;
    bool cut_short;
};

int search_find_measure(const struct metric *metric, enum measure_kind kind)
{
    for (size_t i = 0; i < metric->measure_count; i++) {
        if (metric->measures[i].kind == kind) {
            return (int)i;
        }
    }
    return -1;
}

static bool to_steps(struct decimal value, int scale, int128 *steps)
{
    /* Far enough below the type's limit that no sum over a cell can pass it. */
    const int128 limit = (int128)1 << 100;
    bool ok = decimal_is_null(value) ||
              (decimal_rescale(value, scale, &value) && value.units < limit && value.units > -limit);
    *steps = ok ? value.units : 0;
    return ok;
}

static bool set_target_sum(struct wrong_cell *cell, struct target *target, bool *possible)
{
    size_t index = (size_t)target->sum_measure;
    const struct measure *measure = &cell->metric->measures[index];
    struct decimal published = cell->published[index];
    int scale = 0;
    for (size_t i = 0; i < cell->record_count; i++) {
        scale = GREATER(scale, cell->records[i].values[index].scale);
    }
    bool ok = true;
    for (size_t i = 0; ok && i < cell->record_count; i++) {
        ok = to_steps(cell->records[i].values[index], scale, &target->amounts[i]);
    }
    if (measure->kind == MEASURE_AVG && !decimal_is_null(published)) {
        struct decimal count = cell->published[target->count_measure];
        ok = ok &&
             to_steps((struct decimal){count.units, published.scale + count.scale}, scale, &target->slack) &&
             decimal_multiply(published, count, &published);
    }
    int128 exact = 0;
    ok = ok && to_steps(published, scale, &target->sum) && to_steps(cell->totals[index].value, scale, &exact);
    struct decimal allowed = measure->tolerance.value;
    if (ok && !decimal_is_null(published)) {
        *possible = measure->kind == MEASURE_AVG || allowed.units != 0 ||
                    measure_is_rounding((struct decimal){target->sum, scale}, published);
        ok = (!measure->tolerance.relative ||
              decimal_multiply(decimal_abs((struct decimal){target->sum, scale}), allowed, &allowed)) &&
             to_steps(allowed, scale, &target->tolerance);
    }
    target->sum -= exact;
    return ok;
}

bool search_set_target(struct wrong_cell *cell, struct target *target)
{
    const struct metric *metric = cell->metric;
    *target =
        (struct target){search_find_measure(metric, MEASURE_COUNT), search_find_measure(metric, MEASURE_SUM),
                        .amounts = arena_new(&cell->arena, cell->record_count, sizeof *target->amounts)};
    if (target->count_measure >= 0) {
        struct decimal count = cell->published[target->count_measure];
        if (decimal_is_null(count) || (count = decimal_trim(count)).scale > 0 || count.units < 0 ||
            count.units > UINT32_MAX) {
            return false;
        }
        target->count = (int64_t)count.units - cell->totals[target->count_measure].count;
        target->sum_measure =
            target->sum_measure >= 0 ? target->sum_measure : search_find_measure(metric, MEASURE_AVG);
    }
    bool possible = true;
    if (target->sum_measure >= 0 && !set_target_sum(cell, target, &possible)) {
        memset(target->amounts, 0, cell->record_count * sizeof *target->amounts);
        *target = (struct target){target->count_measure, -1, target->count, .amounts = target->amounts};
    }
    return possible;
}

static size_t lane_end(const struct family *family, size_t begin)
{
    size_t end = begin;
    while (end < family->moves.count && family->moves.items[end].lane == family->moves.items[begin].lane) {
        end++;
    }
    return end;
}

static double lane_size(enum hypothesis_shape shape, size_t length)
{
    double n = (double)length;
    return shape == SHAPE_ALL    ? 1
           : shape == SHAPE_RUN  ? n * (n + 1) / 2
           : shape == SHAPE_EDGE ? 2 * n - 1
                                 : n;
}

double search_size(const struct family *family)
{
    bool together = family->split >= SPLIT_TOGETHER;
    double size = together;
    for (size_t begin = 0, end = 0; begin < family->moves.count; begin = end) {
        end = lane_end(family, begin);
        size = together ? size * (lane_size(family->shape, end - begin) + 1)
                        : size + lane_size(family->shape, end - begin);
    }
    return size - together;
}

/* totals[i] is what the family's first i moves add up to. */
static struct search_option *running_totals(const struct subset_search *search, const struct family *family)
{
    struct search_option *totals = memory_new(family->moves.count + 1, sizeof *totals);
    int counted = search->target->count_measure;
    for (size_t i = 0; i < family->moves.count; i++) {
        const struct move *move = &family->moves.items[i];
        const uint32_t records[] = {move->record, move->partner};
        totals[i + 1] = totals[i];
        for (size_t side = 0; side < COUNT_OF(records) && records[side] != NO_PARTNER; side++) {
            int sign = side == 0 ? move->sign : -move->sign;
            totals[i + 1].sum += sign * search->target->amounts[records[side]];
            totals[i + 1].count +=
                counted >= 0 && !decimal_is_null(search->cell->records[records[side]].values[counted]) ? sign
                                                                                                       : 0;
        }
    }
    return totals;
}

/* If the choice is the only one, options with the wrong count need not be listed. */
static void add_options(struct subset_search *search, struct search_choice *choice,
                        enum hypothesis_shape shape, const struct search_option *totals, uint32_t first,
                        uint32_t last, bool only)
{
    int64_t wanted = search->target->count;
    bool each_counts = llabs(totals[last].count - totals[first].count) == last - first;
    for (uint32_t begin = first;
         begin < last && (begin == first || (shape != SHAPE_ALL && shape != SHAPE_PREFIX)); begin++) {
        bool any_end = shape == SHAPE_RUN || shape == SHAPE_PREFIX || (shape == SHAPE_EDGE && begin == first);
        int64_t least = any_end ? begin + 1 : last;
        int64_t most = last;
        if (only && each_counts) {
            least = GREATER(least, begin + llabs(wanted));
            most = LESSER(most, begin + llabs(wanted));
        }
        search->cell->explainer->work_left -= GREATER(most - least, 0) + 1;
        search->cut_short |= choice->options.count > HALF_MAX || search->cell->explainer->work_left < 0;
        for (int64_t end = least; end <= most && !search->cut_short; end++) {
            struct search_option option = {totals[end].sum - totals[begin].sum,
                                           totals[end].count - totals[begin].count, begin, (uint32_t)end};
            if (!only || option.count == wanted) {
                LIST_PUSH(choice->options, option);
            }
        }
    }
}

static void add_choices(struct subset_search *search, size_t index)
{
    const struct family *family = search->families[index];
    bool together = family->split >= SPLIT_TOGETHER;
    struct search_option *totals = running_totals(search, family);
    for (size_t begin = 0, end = 0; begin < family->moves.count; begin = end) {
        end = lane_end(family, begin);
        if (together || begin == 0) {
            LIST_PUSH(search->choices, (struct search_choice){.family = index});
        }
        struct search_choice *choice = &search->choices.items[search->choices.count - 1];
        if (together) {
            LIST_PUSH(choice->options, (struct search_option){0});
        }
        add_options(search, choice, family->shape, totals, (uint32_t)begin, (uint32_t)end,
                    !together && search->families[1] == NULL);
    }
    free(totals);
}

static int by_size_descending(const void *left, const void *right)
{
    const struct search_choice *a = left;
    const struct search_choice *b = right;
    if (a->options.count != b->options.count || a->options.count == 0) {
        return ORDER(b->options.count, a->options.count);
    }
    return a->family != b->family ? ORDER(a->family, b->family)
                                  : ORDER(a->options.items[a->options.count - 1].begin,
                                          b->options.items[b->options.count - 1].begin);
}

static bool build_halves(struct subset_search *search)
{
    double sizes[2] = {1, 1};
    LIST_SORT(search->choices, by_size_descending);
    for (size_t i = 0; i < search->choices.count; i++) {
        struct search_choice *choice = &search->choices.items[i];
        choice->half = sizes[1] < sizes[0];
        sizes[choice->half] *= (double)choice->options.count;
    }
    if (sizes[0] > HALF_MAX || sizes[1] > HALF_MAX) {
        return false;
    }
    search->cell->explainer->work_left -= (int64_t)(sizes[0] + sizes[1]) * 8;
    for (size_t half = 0; half < 2; half++) {
        for (uint32_t number = 0; number < (uint32_t)sizes[half]; number++) {
            struct combination combination = {.number = number};
            for (size_t i = 0, rest = number; i < search->choices.count; i++) {
                const struct search_choice *choice = &search->choices.items[i];
                if (choice->half == half && choice->options.count > 0) {
                    combination.sum += choice->options.items[rest % choice->options.count].sum;
                    combination.count += choice->options.items[rest % choice->options.count].count;
                    rest /= choice->options.count;
                }
            }
            LIST_PUSH(search->halves[half], combination);
        }
    }
    return true;
}

static uint64_t hash_cell_event(const struct wrong_cell *cell, uint32_t index)
{
    const struct cell_record *record = &cell->records[index];
    uint64_t hash = record->identity;
    for (size_t i = 0; i < cell->metric->measure_count; i++) {
        hash = random_mix(hash + (uint64_t)record->values[i].units);
    }
    return hash;
}

static void set_odds(const struct subset_search *search, struct moves moves, struct fit *fit)
{
    size_t telling = 0;
    for (size_t i = 0; i < moves.count; i++) {
        const struct move *move = &moves.items[i];
        uint64_t hash = hash_cell_event(search->cell, move->record) -
                        (move->partner == NO_PARTNER ? 0 : hash_cell_event(search->cell, move->partner));
        fit->set += move->sign > 0 ? hash : 0 - hash;
        telling += search->target->amounts[move->record] != 0;
    }
    fit->is_counted = search->target->count_measure >= 0;
    fit->chance = fmin(1, odds_of_match(&search->cell->explainer->odds, telling) *
                              (double)(2 * search->target->slack + 1));
}

static void try_pair(struct subset_search *search, const struct combination *left,
                     const struct combination *right)
{
    struct wrong_cell *cell = search->cell;
    LIST(struct move) moves = {0};
    size_t first_count = 0;
    for (size_t family = 0; family < 2; family++) {
        size_t rest[] = {left->number, right->number};
        first_count = moves.count;
        for (size_t i = 0; i < search->choices.count; i++) {
            const struct search_choice *choice = &search->choices.items[i];
            const struct search_option *option =
                &choice->options.items[rest[choice->half] % choice->options.count];
            rest[choice->half] /= choice->options.count;
            for (uint32_t at = option->begin; choice->family == family && at < option->end; at++) {
                LIST_PUSH(moves, search->families[family]->moves.items[at]);
            }
        }
    }
    struct moves all = {moves.items, moves.count};
    bool each_acts = first_count > 0 && (search->families[1] == NULL || moves.count > first_count);
    search->cut_short |= ++search->recomputations > RECOMPUTATIONS_MAX || cell->explainer->work_left < 0;
    if (each_acts && wrong_cell_reproduces(cell, all, cell->published)) {
        all.items = arena_copy(&cell->arena, moves.items, moves.count, sizeof *moves.items);
        struct fit fit = {{search->families[0], search->families[1]},
                          {{all.items, first_count}, {all.items + first_count, all.count - first_count}}};
        set_odds(search, all, &fit);
        LIST_PUSH(*search->fits, fit);
    }
    free(moves.items);
}

static int by_count_and_sum(const void *left, const void *right)
{
    const struct combination *a = left;
    const struct combination *b = right;
    return a->count != b->count ? ORDER(a->count, b->count)
           : a->sum != b->sum   ? ORDER(a->sum, b->sum)
                                : ORDER(a->number, b->number);
}

/* The first of the second half that is not below this count and sum. */
static size_t lower_bound(const struct subset_search *search, int64_t count, int128 sum)
{
    size_t low = 0;
    for (size_t high = search->halves[1].count; low < high;) {
        size_t middle = low + (high - low) / 2;
        const struct combination *at = &search->halves[1].items[middle];
        if (at->count < count || (at->count == count && at->sum < sum)) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static void meet(struct subset_search *search)
{
    const struct target *target = search->target;
    const int128 lowest = -((int128)1 << 126);
    double space = 0;
    bool crowded = false;
    LIST_SORT(search->halves[1], by_count_and_sum);
    for (size_t i = 0; i < search->halves[0].count; i++) {
        const struct combination *left = &search->halves[0].items[i];
        int64_t count = target->count - left->count;
        int128 sum = target->sum - left->sum;
        space += (double)(lower_bound(search, count + 1, lowest) - lower_bound(search, count, lowest));
        size_t end = lower_bound(search, count, sum + target->slack + 1);
        for (size_t j = lower_bound(search, count, sum - target->slack);
             j < end && !crowded && !search->cut_short; j++) {
            try_pair(search, left, &search->halves[1].items[j]);
            crowded = search->fits->count - search->first_fit == FITS_MAX;
        }
    }
    for (size_t i = search->first_fit; i < search->fits->count; i++) {
        search->fits->items[i].space = space;
        search->fits->items[i].crowded = crowded || search->cut_short;
    }
}

bool search_run(struct wrong_cell *cell, const struct target *target, const struct family *first,
                const struct family *second, struct fits *fits)
{
    struct subset_search search = {cell, target, {first, second}, .fits = fits, .first_fit = fits->count};
    add_choices(&search, 0);
    if (second != NULL) {
        add_choices(&search, 1);
    }
    search.cut_short = search.cut_short || !build_halves(&search);
    if (!search.cut_short) {
        meet(&search);
    }
    for (size_t i = 0; i < search.choices.count; i++) {
        free(search.choices.items[i].options.items);
    }
    free(search.choices.items);
    free(search.halves[0].items);
    free(search.halves[1].items);
    return !search.cut_short;
}
