#include "base/decimal.h"

#include <math.h>

static const int128 TEN_TO_19 = (int128)10000000000000000000U;

static int128 magnitude(int128 units)
{
    return units < 0 ? -units : units;
}

static bool fits(int128 units)
{
    return units < TEN_TO_19 * TEN_TO_19 && units > -TEN_TO_19 * TEN_TO_19;
}

static bool shift_left(int128 *units, int64_t digits)
{
    for (; digits > 0 && *units != 0; digits--) {
        if (__builtin_mul_overflow(*units, 10, units) || !fits(*units)) {
            return false;
        }
    }
    return true;
}

/* The digits of a number as written: the first 38 that matter, and the power of ten that scales them. */
struct digits {
    int128 units;
    int64_t scale;
    bool lost;
};

static bool read_exponent(struct span text, int64_t *exponent)
{
    *exponent = 0;
    if (text.length == 0) {
        return true;
    }
    if ((text.data[0] != 'e' && text.data[0] != 'E') || !span_to_integer(span_after(text, 1), exponent)) {
        return false;
    }
    *exponent = LESSER(GREATER(*exponent, -100000000), 100000000);
    return true;
}

static bool read_digits(struct span text, struct digits *digits)
{
    bool negative = text.length > 0 && text.data[0] == '-';
    size_t at = negative || (text.length > 0 && text.data[0] == '+') ? 1 : 0;
    bool fraction = false;
    bool any = false;
    *digits = (struct digits){0};
    for (; at < text.length; at++) {
        int digit = text.data[at] - '0';
        if (text.data[at] == '.' && !fraction) {
            fraction = true;
        } else if (digit < 0 || digit > 9) {
            break;
        } else if (digits->units < TEN_TO_19 * (TEN_TO_19 / 10)) {
            digits->units = digits->units * 10 + digit;
            digits->scale += fraction;
            any = true;
        } else {
            digits->scale -= !fraction;
            digits->lost |= digit != 0;
        }
    }
    int64_t exponent = 0;
    if (!any || !read_exponent(span_after(text, at), &exponent)) {
        return false;
    }
    digits->scale -= exponent;
    digits->units = negative ? -digits->units : digits->units;
    return true;
}

__attribute__((noinline)) static enum decimal_parse parse(struct span text, bool may_cut, struct decimal *out)
{
    struct digits digits;
    if (!read_digits(text, &digits)) {
        return DECIMAL_INVALID;
    }
    for (; digits.scale > DECIMAL_DIGITS_MAX && digits.units != 0; digits.scale--) {
        digits.lost |= digits.units % 10 != 0;
        digits.units /= 10;
    }
    if ((digits.lost && !may_cut) || !shift_left(&digits.units, -digits.scale)) {
        return DECIMAL_TOO_LONG;
    }
    *out = (struct decimal){digits.units, (int)LESSER(GREATER(digits.scale, 0), DECIMAL_DIGITS_MAX)};
    return DECIMAL_OK;
}

enum decimal_parse decimal_parse(struct span text, struct decimal *out)
{
    return decimal_parse_short(text, out) ? DECIMAL_OK : parse(text, false, out);
}

bool decimal_parse_nearest(struct span text, struct decimal *out)
{
    return parse(text, true, out) == DECIMAL_OK;
}

bool decimal_add_scaled(struct decimal a, struct decimal b, struct decimal *out)
{
    int scale = GREATER(a.scale, b.scale);
    int128 sum = 0;
    if (!shift_left(&a.units, scale - a.scale) || !shift_left(&b.units, scale - b.scale) ||
        __builtin_add_overflow(a.units, b.units, &sum) || !fits(sum)) {
        return false;
    }
    *out = (struct decimal){sum, scale};
    return true;
}

bool decimal_subtract(struct decimal a, struct decimal b, struct decimal *out)
{
    return decimal_add(a, (struct decimal){-b.units, b.scale}, out);
}

static bool multiply(struct decimal a, struct decimal b, struct decimal *out)
{
    int128 product = 0;
    if (a.scale + b.scale > DECIMAL_DIGITS_MAX || __builtin_mul_overflow(a.units, b.units, &product) ||
        !fits(product)) {
        return false;
    }
    *out = (struct decimal){product, a.scale + b.scale};
    return true;
}

bool decimal_multiply(struct decimal a, struct decimal b, struct decimal *out)
{
    return multiply(a, b, out) || multiply(decimal_trim(a), decimal_trim(b), out);
}

bool decimal_divide(struct decimal value, int64_t divisor, int scale, enum decimal_rounding rounding,
                    struct decimal *out)
{
    int128 numerator = value.units;
    int128 denominator = divisor;
    if (scale > DECIMAL_DIGITS_MAX || !shift_left(&numerator, scale - value.scale) ||
        !shift_left(&denominator, value.scale - scale)) {
        return false;
    }
    int128 quotient = numerator / denominator;
    int128 remainder = magnitude(numerator % denominator);
    if (rounding == ROUND_HALF_AWAY && remainder >= denominator - remainder) {
        quotient += numerator < 0 ? -1 : 1;
    } else if (rounding == ROUND_DOWN && numerator < 0 && remainder != 0) {
        quotient--;
    }
    *out = (struct decimal){quotient, scale};
    return true;
}

bool decimal_rescale(struct decimal value, int scale, struct decimal *out)
{
    return decimal_divide(value, 1, scale, ROUND_HALF_AWAY, out);
}

bool decimal_add_rounding(struct decimal a, struct decimal b, struct decimal *out)
{
    struct decimal left = a;
    struct decimal right = b;
    for (int scale = GREATER(a.scale, b.scale) - 1; !decimal_add_scaled(left, right, out); scale--) {
        if (scale < DECIMAL_PLACES_KEPT || !decimal_rescale(a, LESSER(a.scale, scale), &left) ||
            !decimal_rescale(b, LESSER(b.scale, scale), &right)) {
            return false;
        }
    }
    return true;
}

/* The factor with more digits gives one up at a time, so each keeps more than a double has. Where it is the
 * places that are too many, the product is rounded. */
bool decimal_multiply_rounding(struct decimal a, struct decimal b, struct decimal *out)
{
    if (decimal_multiply(a, b, out)) {
        return true;
    }
    int128 product = 0;
    while (__builtin_mul_overflow(a.units, b.units, &product) || !fits(product)) {
        struct decimal *longer = magnitude(a.units) > magnitude(b.units) ? &a : &b;
        if (longer->scale == 0 || a.scale + b.scale <= DECIMAL_PLACES_KEPT ||
            !decimal_rescale(*longer, longer->scale - 1, longer)) {
            return false;
        }
    }
    struct decimal exact = {product, a.scale + b.scale};
    int scale = LESSER(exact.scale, DECIMAL_DIGITS_MAX);
    if (!decimal_rescale(exact, scale, out)) {
        *out = (struct decimal){0, scale};
    }
    return true;
}

int decimal_compare_scaled(struct decimal a, struct decimal b)
{
    /* A value that cannot be brought to the other's scale is the larger in magnitude. */
    int sign_a = ORDER(a.units, 0);
    int sign_b = ORDER(b.units, 0);
    if (!shift_left(&a.units, b.scale - a.scale)) {
        return sign_a;
    }
    if (!shift_left(&b.units, a.scale - b.scale)) {
        return -sign_b;
    }
    return ORDER(a.units, b.units);
}

struct decimal decimal_abs(struct decimal value)
{
    return (struct decimal){magnitude(value.units), value.scale};
}

struct decimal decimal_trim(struct decimal value)
{
    for (; value.scale > 0 && value.units % 10 == 0; value.scale--) {
        value.units /= 10;
    }
    return value;
}

long double decimal_approximate(struct decimal value)
{
    /* powl is slow, and this runs many times for each wrong cell. */
    static const long double usual[] = {1, 1e1L, 1e2L, 1e3L, 1e4L, 1e5L, 1e6L};
    bool is_usual = value.scale >= 0 && value.scale < (int)COUNT_OF(usual);
    return (long double)value.units / (is_usual ? usual[value.scale] : powl(10, value.scale));
}

void decimal_write(struct buffer *out, struct decimal value)
{
    if (decimal_is_null(value)) {
        buffer_add_text(out, "null");
        return;
    }
    char text[DECIMAL_DIGITS_MAX + 8];
    size_t at = sizeof text;
    uint128 rest = (uint128)magnitude(value.units);
    for (int place = 0; rest > 0 || place <= value.scale; place++) {
        if (place == value.scale && place > 0) {
            text[--at] = '.';
        }
        uint128 next = rest <= UINT64_MAX ? (uint64_t)rest / 10 : rest / 10;
        text[--at] = (char)('0' + (int)(rest - next * 10));
        rest = next;
    }
    if (value.units < 0) {
        text[--at] = '-';
    }
    buffer_add(out, span_between(text + at, text + sizeof text));
}
