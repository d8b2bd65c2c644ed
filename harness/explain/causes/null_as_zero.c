#include "explain/alternative_measures.h"

static struct decimal take_as_zero(const struct alternative_measure *self, enum measure_kind kind,
                                   struct decimal value)
{
    (void)self;
    (void)kind;
    return decimal_is_null(value) ? decimal_of(0) : value;
}

static struct decimal take_as_zero_in_extreme(const struct alternative_measure *self, enum measure_kind kind,
                                              struct decimal value)
{
    return kind == MEASURE_MIN || kind == MEASURE_MAX ? take_as_zero(self, kind, value) : value;
}

static void start_at_zero(const struct alternative_measure *self, enum measure_kind kind, struct total *total)
{
    (void)self;
    if ((kind == MEASURE_MIN || kind == MEASURE_MAX) && !total_add(total, kind, decimal_of(0))) {
        *total = (struct total){0};
    }
}

static bool explain_together(struct explainer *explainer, struct error *error)
{
    (void)error;
    static const struct alternative_measure alternatives[] = {
        /* In a cell with a null, a least or greatest cannot tell the next two apart. */
        {"it starts from 0, or takes a null or absent value for 0", take_as_zero_in_extreme},
        {"a null or absent value is taken for 0, and not skipped", take_as_zero},
        {"it starts from 0, and not from the first value", .change_total = start_at_zero},
    };
    for (size_t i = 0; i < COUNT_OF(alternatives); i++) {
        alternative_measure_try(explainer, &cause_null_as_zero, &alternatives[i]);
    }
    return true;
}

const struct cause cause_null_as_zero = {
    .name = "null_as_zero",
    .title = "zero was used where there was no value yet, or none at all",
    .summary = "a null was taken for 0, or a least or greatest began from 0",
    .remedy =
        "Skip nulls as SQL does: divide an average by the count of values, and start a least or greatest "
        "from null. If a sum over no values is meant to be 0, give the measure `empty: 0`.",
    .explain_together = explain_together,
};
