#include <math.h>

#include "explain/alternative_measures.h"

static bool is_amount(enum measure_kind kind, struct decimal value)
{
    return !measure_is_count(kind) && !decimal_is_null(value);
}

static struct decimal drop_sign(const struct alternative_measure *self, enum measure_kind kind,
                                struct decimal value)
{
    (void)self;
    return is_amount(kind, value) ? decimal_abs(value) : value;
}

static struct decimal to_places(struct decimal value, int places, enum decimal_rounding rounding)
{
    struct decimal rounded;
    return value.scale > places && decimal_divide(value, 1, places, rounding, &rounded) ? rounded : value;
}

static struct decimal cut(const struct alternative_measure *self, enum measure_kind kind,
                          struct decimal value)
{
    return is_amount(kind, value) ? to_places(value, self->places, ROUND_TOWARD_ZERO) : value;
}

static struct decimal round_half_away(const struct alternative_measure *self, enum measure_kind kind,
                                      struct decimal value)
{
    return is_amount(kind, value) ? to_places(value, self->places, ROUND_HALF_AWAY) : value;
}

static struct decimal round_half_even(const struct alternative_measure *self, enum measure_kind kind,
                                      struct decimal value)
{
    struct decimal trimmed = is_amount(kind, value) ? decimal_trim(value) : value;
    bool is_half = trimmed.scale == self->places + 1 && trimmed.units % 5 == 0;
    return is_half && trimmed.units / 10 % 2 == 0 ? cut(self, kind, value)
                                                  : round_half_away(self, kind, value);
}

static struct decimal cut_through_double(const struct alternative_measure *self, enum measure_kind kind,
                                         struct decimal value)
{
    (void)self;
    double cents = is_amount(kind, value) ? trunc((double)decimal_approximate(value) * 100) : INFINITY;
    return fabs(cents) < 1e30 ? (struct decimal){(int128)cents, 2} : value;
}

static void divide_as_integers(const struct alternative_measure *self, enum measure_kind kind,
                               struct total *total)
{
    (void)self;
    struct decimal whole;
    if (kind == MEASURE_AVG && total->count > 0 &&
        decimal_divide(total->value, total->count, 0, ROUND_TOWARD_ZERO, &whole)) {
        *total = (struct total){whole, 1};
    }
}

static bool explain_together(struct explainer *explainer, struct error *error)
{
    (void)error;
    static const struct alternative_measure alternatives[] = {
        {"each value loses its sign", drop_sign},
        {"each value is rounded to two decimals", round_half_away, .places = 2, .is_subtle = true},
        {"each value is rounded to two decimals", round_half_even, .places = 2, .is_subtle = true},
        {"each value is cut to two decimals", cut, .places = 2, .is_subtle = true},
        {"each value is multiplied by 100 as a binary float, and cut to whole cents", cut_through_double,
         .is_subtle = true},
        {"the division drops its remainder", .change_total = divide_as_integers, .is_subtle = true},
        {"each value is rounded to a whole number", round_half_away, .is_subtle = true},
        {"each value is cut to a whole number", cut, .is_subtle = true},
    };
    for (size_t i = 0; i < COUNT_OF(alternatives); i++) {
        alternative_measure_try(explainer, &cause_value_altered, &alternatives[i]);
    }
    return true;
}

const struct cause cause_value_altered = {
    .name = "value_altered",
    .title = "the right events were used, but values were changed",
    .summary = "a value is not the one that the events give",
    .remedy = "Follow the value through the pipeline, and look for a cast, a rounding or a formula that the "
              "contract does not have.",
    .explain_together = explain_together,
};
