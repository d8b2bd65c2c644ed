#include "explain/alternative_measures.h"

/* Brings a sum that is outside the type's range into it. Digits past the type's unit stay as they are. */
static void overflow(const struct alternative_measure *self, enum measure_kind kind, struct total *total,
                     bool wraps)
{
    int128 range = (int128)1 << self->bits;
    int128 least = self->is_unsigned ? 0 : -range / 2;
    struct decimal whole;
    struct decimal rest;
    if ((kind != MEASURE_SUM && kind != MEASURE_AVG) ||
        !decimal_divide(total->value, 1, self->places, ROUND_DOWN, &whole) ||
        !decimal_subtract(total->value, whole, &rest) ||
        (whole.units >= least && whole.units < least + range)) {
        return;
    }
    if (!wraps) {
        total->value = (struct decimal){whole.units < least ? least : least + range - 1, self->places};
        return;
    }
    whole.units = least + ((whole.units - least) % range + range) % range;
    total->value = decimal_add(whole, rest, &whole) ? whole : total->value;
}

static void wrap(const struct alternative_measure *self, enum measure_kind kind, struct total *total)
{
    overflow(self, kind, total, true);
}

static void saturate(const struct alternative_measure *self, enum measure_kind kind, struct total *total)
{
    overflow(self, kind, total, false);
}

static bool explain_together(struct explainer *explainer, struct error *error)
{
    (void)error;
    static const struct alternative_measure types[] = {
        {"a signed 32-bit integer", .bits = 32},
        {"an unsigned 32-bit integer", .bits = 32, .is_unsigned = true},
        {"a signed 64-bit integer", .bits = 64},
        {"an unsigned 64-bit integer", .bits = 64, .is_unsigned = true},
    };
    static const struct {
        int places;
        const char *name;
    } units[] = {{0, ""}, {2, " of hundredths"}, {3, " of thousandths"}, {6, " of millionths"}};
    struct arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(types) * COUNT_OF(units) * 2; i++) {
        bool wraps = i % 2 == 0;
        size_t unit = i / 2 % COUNT_OF(units);
        struct alternative_measure alternative = types[i / 2 / COUNT_OF(units)];
        alternative.places = units[unit].places;
        alternative.change_total = wraps ? wrap : saturate;
        alternative.detail = arena_printf(&arena, "the sum is kept in %s%s, which %s", alternative.detail,
                                          units[unit].name, wraps ? "wraps around" : "stops at its limit");
        alternative_measure_try(explainer, &cause_integer_overflow, &alternative);
    }
    arena_free(&arena);
    return true;
}

const struct cause cause_integer_overflow = {
    .name = "integer_overflow",
    .title = "totals grew too large for the type that holds them",
    .summary = "a sum overflowed an integer type",
    .remedy = "Keep sums in a wider type, such as BIGINT or DECIMAL, in the state and in the sink.",
    .explain_together = explain_together,
};
