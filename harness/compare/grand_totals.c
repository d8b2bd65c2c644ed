#include "compare/grand_totals.h"

static struct decimal or_zero(struct decimal value)
{
    return decimal_is_null(value) ? decimal_of(0) : value;
}

static bool accumulate(struct decimal *sum, struct decimal value)
{
    return decimal_is_null(value) || decimal_add(or_zero(*sum), value, sum);
}

void grand_total_add(struct grand_total *total, struct decimal expected, struct decimal published)
{
    struct decimal gap = decimal_of(0);
    bool same = expected.scale == published.scale && expected.units == published.units;
    bool fits =
        !total->overflowed && accumulate(&total->expected, expected) &&
        accumulate(&total->published, published) &&
        (same || decimal_subtract(or_zero(published), or_zero(expected), &gap)) &&
        (gap.units == 0 || accumulate(gap.units > 0 ? &total->over : &total->under, decimal_abs(gap)));
    if (!fits) {
        *total = GRAND_TOTAL_EMPTY;
        total->overflowed = true;
    }
}

struct decimal grand_total_difference(const struct grand_total *total)
{
    struct decimal difference;
    bool known = !decimal_is_null(total->expected) || !decimal_is_null(total->published);
    return known && decimal_subtract(or_zero(total->published), or_zero(total->expected), &difference)
               ? difference
               : DECIMAL_NULL;
}

static void list_published_windows(struct interner *starts, const struct comparison *comparison,
                                   struct row_pairs pairs)
{
    for (uint32_t cell = 0; pairs.partners != NULL && cell < cell_count(comparison); cell++) {
        struct cell_view view = row_pairs_cell(pairs, comparison, cell);
        if (view.is_judged && view.published != NULL) {
            (void)interner_add(starts, INTERNER_KEY(view.key.window.start_ms));
        }
    }
}

void grand_totals_compute(const struct comparison *comparison, struct row_pairs pairs,
                          struct grand_totals *totals)
{
    const struct metric *metric = comparison->metric;
    bool tumbles = metric->grid.every_ms == metric->grid.size_ms;
    struct interner starts = {0};
    list_published_windows(&starts, comparison, pairs);
    *totals = (struct grand_totals){.pairs = pairs, .published_windows = (int64_t)interner_count(&starts)};
    for (size_t i = 0; i < metric->measure_count; i++) {
        totals->measures[i] = totals->unpublished[i] = GRAND_TOTAL_EMPTY;
    }
    for (uint32_t cell = 0; cell < cell_count(comparison); cell++) {
        struct cell_view view = row_pairs_cell(pairs, comparison, cell);
        bool is_unpublished =
            pairs.partners != NULL && view.is_judged &&
            interner_add(&starts, INTERNER_KEY(view.key.window.start_ms)) >= totals->published_windows;
        totals->events[view.state] += view.events;
        for (size_t i = 0; tumbles && view.is_judged && i < metric->measure_count; i++) {
            if (measure_adds_up(&metric->measures[i])) {
                grand_total_add(&(is_unpublished ? totals->unpublished : totals->measures)[i],
                                cell_expected_figure(&view, i), cell_published_figure(&view, i));
            }
        }
    }
    totals->unpublished_windows = (int64_t)interner_count(&starts) - totals->published_windows;
    interner_free(&starts);
}
