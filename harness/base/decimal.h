/* Exact decimals of up to 38 digits. Arithmetic that would not fit returns false; nothing wraps. */
#ifndef BASE_DECIMAL_H
#define BASE_DECIMAL_H

#include "base/buffer.h"

__extension__ typedef __int128 int128;
__extension__ typedef unsigned __int128 uint128;

enum {
    DECIMAL_DIGITS_MAX = 38,
    DECIMAL_PLACES_KEPT = 18
};

/* units / 10^scale. A negative scale is SQL's NULL, which only the functions that say so accept. */
struct decimal {
    int128 units;
    int scale;
};

#define DECIMAL_NULL ((struct decimal){0, -1})

enum decimal_parse {
    DECIMAL_OK,
    DECIMAL_INVALID,
    DECIMAL_TOO_LONG
};

static inline bool decimal_is_null(struct decimal value)
{
    return value.scale < 0;
}

static inline struct decimal decimal_of(int64_t value)
{
    return (struct decimal){value, 0};
}

/* Takes a sign, a point and an exponent. "12.50" keeps its scale of 2. */
enum decimal_parse decimal_parse(struct span text, struct decimal *out);

ALWAYS_INLINE const char *decimal_add_digits(const char *at, const char *end, int64_t *units)
{
    for (unsigned digit = 0; at < end && (digit = (unsigned)(*at - '0')) < 10; at++) {
        *units = *units * 10 + digit;
    }
    return at;
}

/* The same for a few digits, with a minus or a point at most, as nearly every number is. False for others. */
ALWAYS_INLINE bool decimal_parse_short(struct span text, struct decimal *out)
{
    enum {
        LENGTH_MAX = 18
    };
    if (text.length == 0 || text.length > LENGTH_MAX) {
        return false;
    }
    const char *end = text.data + text.length;
    const char *first = text.data + (text.data[0] == '-');
    int64_t units = 0;
    const char *point = decimal_add_digits(first, end, &units);
    if (point == first ||
        (point != end && (*point != '.' || decimal_add_digits(point + 1, end, &units) != end))) {
        return false;
    }
    out->units = first != text.data ? -units : units;
    out->scale = point == end ? 0 : (int)(end - point - 1);
    return true;
}

/* As decimal_parse, but digits after the point that do not fit are cut off. */
bool decimal_parse_nearest(struct span text, struct decimal *out);

MUST_USE bool decimal_add_scaled(struct decimal a, struct decimal b, struct decimal *out);

MUST_USE static inline bool decimal_add(struct decimal a, struct decimal b, struct decimal *out)
{
    if (a.scale != b.scale || a.units != (int64_t)a.units || b.units != (int64_t)b.units) {
        return decimal_add_scaled(a, b, out);
    }
    out->units = a.units + b.units;
    out->scale = a.scale;
    return true;
}

MUST_USE bool decimal_subtract(struct decimal a, struct decimal b, struct decimal *out);
MUST_USE bool decimal_multiply(struct decimal a, struct decimal b, struct decimal *out);

/* For measures. Doubles print with 17 digits, so their products and sums soon need more than 38. A result
 * that does not fit is rounded, as long as that leaves it DECIMAL_PLACES_KEPT places. */
MUST_USE bool decimal_add_rounding(struct decimal a, struct decimal b, struct decimal *out);
MUST_USE bool decimal_multiply_rounding(struct decimal a, struct decimal b, struct decimal *out);

enum decimal_rounding {
    ROUND_HALF_AWAY,
    ROUND_TOWARD_ZERO,
    ROUND_DOWN
};

/* value / divisor at this scale. Requires divisor > 0. */
MUST_USE bool decimal_divide(struct decimal value, int64_t divisor, int scale, enum decimal_rounding rounding,
                             struct decimal *out);
MUST_USE bool decimal_rescale(struct decimal value, int scale, struct decimal *out);

int decimal_compare_scaled(struct decimal a, struct decimal b);

static inline int decimal_compare(struct decimal a, struct decimal b)
{
    return a.scale == b.scale ? ORDER(a.units, b.units) : decimal_compare_scaled(a, b);
}

/* Either may be null, which is the same as null alone. */
static inline bool decimal_same(struct decimal a, struct decimal b)
{
    return decimal_is_null(a) || decimal_is_null(b) ? decimal_is_null(a) == decimal_is_null(b)
                                                    : decimal_compare(a, b) == 0;
}

struct decimal decimal_abs(struct decimal value);

/* Without zeros at the end of its fraction, so that equal values are written alike. */
struct decimal decimal_trim(struct decimal value);
long double decimal_approximate(struct decimal value);

/* Plain notation, never an exponent; "null" for null. */
void decimal_write(struct buffer *out, struct decimal value);

#endif
