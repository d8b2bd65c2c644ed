/* Accumulating a measure, and comparing it with a published figure. */
#ifndef RECOMPUTE_MEASURE_H
#define RECOMPUTE_MEASURE_H

#include "spec/contract.h"

/* A zeroed total has taken no value. */
struct total {
    struct decimal value; /* the sum, least or greatest so far */
    int64_t count;
};

/* As total_add, but adds all the values that another total has taken. Not for a distinct count. */
MUST_USE bool total_merge(struct total *total, enum measure_kind kind, const struct total *other);

/* Skips a null. For a distinct count, the caller adds each value once. False on overflow. */
MUST_USE ALWAYS_INLINE bool total_add(struct total *total, enum measure_kind kind, struct decimal value)
{
    if (decimal_is_null(value)) {
        return true;
    }
    if (total->count > 0 && (kind == MEASURE_COUNT || kind == MEASURE_COUNT_DISTINCT)) {
        total->count++;
        return true;
    }
    if (total->count == 0 || value.scale != total->value.scale || value.units != (int64_t)value.units ||
        total->value.units != (int64_t)total->value.units) {
        return total_merge(total, kind, &(struct total){{value.units, value.scale}, 1});
    }
    total->count++;
    int64_t held = (int64_t)total->value.units;
    int64_t given = (int64_t)value.units;
    if (kind == MEASURE_SUM || kind == MEASURE_AVG) {
        total->value.units = (int128)held + given;
    } else if (kind == MEASURE_MIN ? given < held : given > held) {
        total->value.units = given;
    }
    return true;
}

/* Says that the measure needs too many digits. Always false. */
bool measure_refuse_overflow(const struct metric *metric, const struct measure *measure, struct error *error);

/* The measure's figure, as in SQL: over no values a count is 0 and the rest are null. */
struct decimal total_figure(const struct total *total, enum measure_kind kind);

/* The same, or 0 for a null if the measure says `empty: 0`. */
struct decimal measure_figure(const struct measure *measure, const struct total *total);

static inline long double figure_or_zero(struct decimal figure)
{
    return decimal_is_null(figure) ? 0 : decimal_approximate(figure);
}

/* A published count, kept within 0 and 10^15. */
int64_t figure_as_count(struct decimal figure);

static inline bool measure_is_count(enum measure_kind kind)
{
    return kind == MEASURE_COUNT || kind == MEASURE_COUNT_DISTINCT;
}

static inline bool measure_counts_all_events(const struct measure *measure)
{
    return measure->kind == MEASURE_COUNT && measure->field == FIELD_NONE && measure->where.count == 0;
}

enum agreement {
    AGREES_EXACTLY, /* for an average, at the precision that was published */
    AGREES_WITHIN_TOLERANCE,
    DIFFERS_BY_ROUNDING, /* outside the tolerance, but by no more than binary floating point would */
    DIFFERS,
};

enum agreement total_compare(const struct total *total, const struct measure *measure,
                             struct decimal published);

/* The worst agreement among a metric's measures. */
enum agreement totals_compare(const struct total *totals, const struct metric *metric,
                              const struct decimal *published);

/* A published average, at the precision at which to compare it. Its trailing zeros may be a column's padding,
 * and a double prints none, so the other rows decide: `column_places` is the most decimals that any of them
 * needs. Rows may differ in precision (after a repair, say), so that adds at most two places, except to a
 * zero. */
struct decimal measure_unpad_average(struct decimal published, int column_places);

/* Whether two figures are as close as sums of the same numbers in doubles would be. */
bool measure_is_rounding(struct decimal exact, struct decimal published);

#endif
