#include "recompute/measure.h"

#include <math.h>

enum {
    AVERAGE_EXTRA_PLACES = 12,
    AVERAGE_PLACES_ASSUMED = 2,
    CENT_PLACES = 2
};

bool total_merge(struct total *total, enum measure_kind kind, const struct total *other)
{
    if (other->count == 0) {
        return true;
    }
    bool is_first = total->count == 0;
    total->count += other->count;
    if (kind == MEASURE_SUM || kind == MEASURE_AVG) {
        return decimal_add(total->value, other->value, &total->value) ||
               decimal_add_rounding(total->value, other->value, &total->value);
    }
    if (is_first || (kind == MEASURE_MIN && decimal_compare(other->value, total->value) < 0) ||
        (kind == MEASURE_MAX && decimal_compare(other->value, total->value) > 0)) {
        total->value = other->value;
    }
    return true;
}

bool measure_refuse_overflow(const struct metric *metric, const struct measure *measure, struct error *error)
{
    return error_set(error, "overflow: %s of %s needs more than %d exact digits", measure->name, metric->name,
                     DECIMAL_DIGITS_MAX);
}

struct decimal total_figure(const struct total *total, enum measure_kind kind)
{
    if (measure_is_count(kind)) {
        return decimal_of(total->count);
    }
    if (total->count == 0 || kind != MEASURE_AVG) {
        return total->count == 0 ? DECIMAL_NULL : total->value;
    }
    struct decimal average = total->value;
    for (int extra = AVERAGE_EXTRA_PLACES; extra >= 0; extra--) {
        if (decimal_divide(total->value, total->count, total->value.scale + extra, ROUND_HALF_AWAY,
                           &average)) {
            break;
        }
    }
    return decimal_trim(average);
}

struct decimal measure_figure(const struct measure *measure, const struct total *total)
{
    return total->count == 0 && measure->empty_is_zero ? decimal_of(0) : total_figure(total, measure->kind);
}

int64_t figure_as_count(struct decimal figure)
{
    return (int64_t)fminl(fmaxl(decimal_approximate(figure), 0), 1e15L);
}

bool measure_is_rounding(struct decimal exact, struct decimal published)
{
    /* Rounding shows as digits far beyond the exact figure's own, or as the loss of digits past the 15th. An
     * error of a whole cent is neither, however large the sum. */
    long double size = fabsl(decimal_approximate(exact));
    long double gap = fabsl(decimal_approximate(exact) - decimal_approximate(published));
    int places = GREATER(exact.scale, CENT_PLACES);
    return (gap <= GREATER(size, 1000) * 1e-11L && gap < powl(10, -places) / 10) || gap <= size * 1e-15L;
}

/* Engines round a half either way. Some cut digits off, which is allowed where the events' own digits are
 * all kept; an average cut to a whole number is the integer division that people ship by mistake. For small
 * numbers, such as rates, even a rounded whole number says too little. */
static bool is_average_at_precision(const struct total *total, struct decimal published)
{
    struct decimal product;
    struct decimal gap;
    struct decimal cut;
    if (decimal_multiply(published, decimal_of(total->count), &product) &&
        decimal_subtract(product, total->value, &gap) && decimal_add(gap, gap, &gap) &&
        decimal_compare(decimal_abs(gap), (struct decimal){total->count, published.scale}) <= 0) {
        /* Twice the gap against a tenth of the sum: 5%. */
        struct decimal tenth = {decimal_abs(total->value).units, total->value.scale + 1};
        return published.scale > 0 || decimal_compare(decimal_abs(gap), tenth) <= 0;
    }
    int places = GREATER(published.scale, GREATER(total->value.scale, 1));
    if (decimal_divide(total->value, total->count, places, ROUND_TOWARD_ZERO, &cut) &&
        decimal_compare(cut, published) == 0 && (cut.units != 0 || published.scale > 0)) {
        return true;
    }
    /* A double prints more digits than it holds. */
    long double exact = decimal_approximate(total_figure(total, MEASURE_AVG));
    return published.scale > total->value.scale &&
           fabsl(exact - decimal_approximate(published)) <= GREATER(fabsl(exact), 1) * 1e-11L;
}

struct decimal measure_unpad_average(struct decimal published, int column_places)
{
    struct decimal trimmed = decimal_trim(published);
    int least = trimmed.units == 0 ? column_places : LESSER(column_places, AVERAGE_PLACES_ASSUMED);
    return trimmed.scale >= least || !decimal_rescale(trimmed, least, &published) ? trimmed : published;
}

static bool is_within(struct decimal exact, struct decimal published, const struct amount *tolerance)
{
    struct decimal gap;
    struct decimal allowed = tolerance->value;
    if (decimal_subtract(exact, published, &gap) &&
        (!tolerance->relative || decimal_multiply(decimal_abs(exact), tolerance->value, &allowed))) {
        return decimal_compare(decimal_abs(gap), allowed) <= 0;
    }
    long double size = decimal_approximate(exact);
    return tolerance->value.units != 0 &&
           fabsl(size - decimal_approximate(published)) <=
               decimal_approximate(tolerance->value) * (tolerance->relative ? fabsl(size) : 1);
}

enum agreement total_compare(const struct total *total, const struct measure *measure,
                             struct decimal published)
{
    struct decimal exact = measure_figure(measure, total);
    if (decimal_is_null(exact) || decimal_is_null(published)) {
        return decimal_is_null(exact) == decimal_is_null(published) ? AGREES_EXACTLY : DIFFERS;
    }
    if (decimal_compare(exact, published) == 0 ||
        (measure->kind == MEASURE_AVG && total->count > 0 && is_average_at_precision(total, published))) {
        return AGREES_EXACTLY;
    }
    if (is_within(exact, published, &measure->tolerance)) {
        return AGREES_WITHIN_TOLERANCE;
    }
    return !measure_is_count(measure->kind) && measure_is_rounding(exact, published) ? DIFFERS_BY_ROUNDING
                                                                                     : DIFFERS;
}

enum agreement totals_compare(const struct total *totals, const struct metric *metric,
                              const struct decimal *published)
{
    enum agreement worst = AGREES_EXACTLY;
    for (size_t i = 0; i < metric->measure_count && worst != DIFFERS; i++) {
        enum agreement agreement = total_compare(&totals[i], &metric->measures[i], published[i]);
        worst = GREATER(worst, agreement);
    }
    return worst;
}
