#include "explain/trait_rules.h"

#include <math.h>

#include "compare/cell_walk.h"
#include "explain/subset_search.h"

/* A few absent events may be the greatest by chance. That must be unlikely, or they must stand far apart. */
static const double LUCK_MAX = 1e-4;
static const long double OUTLIER_RATIO = 10;

enum range_side {
    RANGE_ABOVE,
    RANGE_BELOW,
    RANGE_OUTSIDE,
    RANGE_SIDE_COUNT
};

/* Events are ranked so that those in the range come first. */
struct ranked_event {
    long double rank;
    uint32_t record;
};

struct range {
    enum range_side side;
    int measure;
    int64_t absent;
    long double least_absent, greatest_counted; /* ranks */
    struct decimal first_absent, last_counted;  /* the values that have them */
    bool is_refuted;
};

static long double rank_of(const struct range *range, struct decimal value)
{
    long double size = decimal_approximate(value);
    return range->side == RANGE_ABOVE ? size : range->side == RANGE_BELOW ? -size : fabsl(size);
}

static int by_rank(const void *left, const void *right)
{
    const struct ranked_event *a = left;
    const struct ranked_event *b = right;
    return a->rank != b->rank ? ORDER(b->rank, a->rank) : ORDER(a->record, b->record);
}

static void add_absent(struct range *range, struct decimal value, int64_t events)
{
    range->absent += events;
    if (rank_of(range, value) < range->least_absent) {
        range->least_absent = rank_of(range, value);
        range->first_absent = value;
    }
}

/* Widens the range to hold every event of a cell that has no row. */
static void widen_by_missing_row(struct range *range, struct wrong_cell *cell)
{
    range->measure = search_find_measure(cell->metric, MEASURE_SUM);
    for (size_t i = 0; cell->published == NULL && range->measure >= 0 && i < cell->record_count; i++) {
        struct decimal value = cell->records[i].values[range->measure];
        if ((cell->records[i].roles & ROLE_COUNTED) != 0 && !decimal_is_null(value)) {
            add_absent(range, value, 1);
        }
    }
}

/* If the cell lacks just its first events by rank, widens the range to hold them. */
static void widen(struct range *range, struct wrong_cell *cell)
{
    struct target target;
    if (cell->published == NULL || !search_set_target(cell, &target) || target.sum_measure < 0 ||
        target.count > 0) {
        return;
    }
    range->measure = target.sum_measure;
    LIST(struct ranked_event) events = {0};
    for (uint32_t i = 0; i < cell->record_count; i++) {
        struct decimal value = cell->records[i].values[range->measure];
        if ((cell->records[i].roles & ROLE_COUNTED) != 0 && !decimal_is_null(value)) {
            LIST_PUSH(events, (struct ranked_event){rank_of(range, value), i});
        }
    }
    LIST_SORT(events, by_rank);
    int128 gap = target.sum;
    for (size_t i = 0; i < events.count; i++) {
        gap += target.amounts[events.items[i].record];
        if ((gap < 0 ? -gap : gap) <= target.slack &&
            (target.count_measure < 0 || target.count == -(int64_t)(i + 1))) {
            add_absent(range, cell->records[events.items[i].record].values[range->measure], (int64_t)i + 1);
            break;
        }
    }
    free(events.items);
}

static bool test_entry(void *context, struct cell_walk *walk, struct error *error)
{
    (void)error;
    struct range *range = context;
    struct decimal value = walk->entry->values[range->measure];
    for (size_t i = 0; entry_counts(walk->entry) && !decimal_is_null(value) && i < walk->window_count; i++) {
        uint32_t cell = cell_walk_cell(walk, i);
        long double rank = rank_of(range, value);
        if (cell == INTERNER_ABSENT || !cell_is_judged(&walk->comparison->cells.items[cell])) {
            continue;
        }
        if (rank >= range->least_absent) {
            range->is_refuted |= walk->comparison->cells.items[cell].state == CELL_RIGHT;
        } else if (rank > range->greatest_counted) {
            range->greatest_counted = rank;
            range->last_counted = value;
        }
    }
    return true;
}

static uint32_t add_trait(struct explainer *explainer, const struct range *range)
{
    static const char *const relations[] = {" >= ", " <= ", ", without its sign, >= "};
    const struct metric *metric = explainer->comparison->metric;
    const struct measure *measure = &metric->measures[range->measure];
    bool is_field = measure->expression.count == 1 && measure->expression.terms[0].operation == 'n';
    bool is_unsigned = range->side == RANGE_OUTSIDE;
    struct buffer text = {0};
    buffer_printf(&text, "%s%s",
                  is_field ? metric->input->fields[measure->expression.terms[0].name].path : measure->name,
                  relations[range->side]);
    decimal_write(&text, is_unsigned ? decimal_abs(range->first_absent) : range->first_absent);
    buffer_add_text(&text, " (the nearest that was counted is ");
    decimal_write(&text, range->last_counted);
    buffer_add_char(&text, ')');
    uint32_t trait = traits_add(&explainer->traits, TRAIT_RANGE, buffer_text(&text));
    buffer_free(&text);
    return trait;
}

static void mark_records(struct explainer *explainer, const struct range *range)
{
    const struct comparison *comparison = explainer->comparison;
    uint32_t trait = add_trait(explainer, range);
    for (size_t cell = 0; cell < comparison->cells.count; cell++) {
        const struct compared_cell *compared = &comparison->cells.items[cell];
        for (uint32_t i = 0; i < compared->record_count; i++) {
            struct decimal value = compared->records[i].values[range->measure];
            if (!decimal_is_null(value) && rank_of(range, value) >= range->least_absent) {
                compared->records[i].traits[TRAITS_MAX - 1] = trait;
            }
        }
    }
}

static double luck_of(const struct explainer *explainer, const struct range *range)
{
    int64_t all_absent = GREATER(range->absent, explainer->comparison->states[CELL_WRONG]);
    double luck = RANGE_SIDE_COUNT;
    for (int64_t i = 0; i < range->absent && i < explainer->judged_events; i++) {
        luck *= (double)(all_absent - i) / (double)(explainer->judged_events - i);
    }
    return luck;
}

static struct range find_range(struct explainer *explainer, enum range_side side,
                               void (*widen_by)(struct range *range, struct wrong_cell *cell))
{
    const struct comparison *comparison = explainer->comparison;
    struct range range = {side, .least_absent = INFINITY, .greatest_counted = -INFINITY};
    for (uint32_t index = 0; index < comparison->cells.count; index++) {
        if (cell_awaits_cause(&comparison->cells.items[index])) {
            struct wrong_cell cell;
            wrong_cell_open(&cell, explainer, index);
            widen_by(&range, &cell);
            wrong_cell_close(&cell);
        }
    }
    return range;
}

bool trait_ranges_find(struct explainer *explainer, struct error *error)
{
    struct range best = {0};
    for (enum range_side side = 0; side < RANGE_SIDE_COUNT; side++) {
        struct range range = find_range(explainer, side, widen);
        best = range.absent > best.absent ? range : best;
    }
    /* Amounts may grow with time, so those of missing rows must stand far apart. */
    bool has_rows = best.absent > 0;
    for (enum range_side side = 0; !has_rows && side < RANGE_SIDE_COUNT && best.least_absent <= 0; side++) {
        best = find_range(explainer, side, widen_by_missing_row);
    }
    if (best.absent == 0) {
        return true;
    }
    if (!cell_walk_run(&(struct cell_walk){explainer->comparison, test_entry, &best}, error)) {
        return false;
    }
    if (!best.is_refuted && isfinite(best.greatest_counted) &&
        ((has_rows && luck_of(explainer, &best) <= LUCK_MAX) ||
         best.least_absent > OUTLIER_RATIO * fabsl(best.greatest_counted))) {
        mark_records(explainer, &best);
    }
    return true;
}
