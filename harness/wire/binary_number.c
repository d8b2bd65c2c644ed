#include "wire/binary_number.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "wire/field_slot.h"

enum {
    DECIMAL_BYTES_MAX = 128,
    PLAIN_SCALE_MAX = 1000, /* past this, a decimal is written with an exponent */
    EXACT_SCALE_MAX = 9
};

static double real_of(uint64_t bits, bool single)
{
    float narrow = 0;
    double value = 0;
    memcpy(&narrow, &(uint32_t){(uint32_t)bits}, sizeof narrow);
    memcpy(&value, &bits, sizeof value);
    return single ? narrow : value;
}

/* For so few digits a division is exact enough to prove them, far sooner than printf. */
static bool read_short_real(uint64_t bits, bool single, int64_t *units, int *scale)
{
    double value = real_of(bits, single);
    double power = 1;
    for (*scale = 0; *scale <= EXACT_SCALE_MAX && fabs(value) * power < (single ? 1e6 : 1e15); ++*scale) {
        *units = (int64_t)(value * power + copysign(0.5, value));
        double back = (double)*units / power;
        if (single ? (float)back == (float)value : back == value) {
            return true;
        }
        power *= 10;
    }
    return false;
}

bool binary_number_give_real(const struct field_request *request, uint64_t bits, bool single)
{
    int64_t units = 0;
    int scale = 0;
    return request->number != NULL && read_short_real(bits, single, &units, &scale) &&
           field_request_give_number(request, units, scale);
}

bool binary_number_read_short_integer(struct span bytes, int64_t *out)
{
    if (bytes.length == 0 || bytes.length > sizeof *out) {
        return false;
    }
    uint64_t bits = (bytes.data[0] & 0x80) != 0 ? UINT64_MAX : 0;
    for (size_t i = 0; i < bytes.length; i++) {
        bits = bits << 8 | (unsigned char)bytes.data[i];
    }
    *out = (int64_t)bits;
    return true;
}

enum value_kind binary_number_write_real(struct buffer *out, uint64_t bits, bool single)
{
    double value = real_of(bits, single);
    int64_t units = 0;
    int scale = 0;
    if (!isfinite(value)) {
        buffer_add_text(out, isnan(value) ? "NaN" : value > 0 ? "Infinity" : "-Infinity");
        return VALUE_STRING;
    }
    if (read_short_real(bits, single, &units, &scale)) {
        decimal_write(out, (struct decimal){units, scale});
    } else {
        char text[40];
        int digits = single ? 6 : 15;
        do {
            (void)snprintf(text, sizeof text, "%.*g", digits++, value);
        } while (single ? strtof(text, NULL) != (float)value : strtod(text, NULL) != value);
        buffer_add_text(out, text);
    }
    return VALUE_NUMBER;
}

/* Long division, since a schema may allow more digits than our decimals hold. */
static void write_long_decimal(struct buffer *out, struct span bytes, int scale)
{
    unsigned char magnitude[DECIMAL_BYTES_MAX];
    bool negative = (bytes.data[0] & 0x80) != 0;
    unsigned carry = negative;
    for (size_t i = bytes.length; i > 0; i--, carry >>= 8) {
        carry += (unsigned char)(negative ? ~bytes.data[i - 1] : bytes.data[i - 1]);
        magnitude[i - 1] = (unsigned char)carry;
    }
    buffer_add_text(out, negative ? "-" : "");
    size_t start = out->length;
    bool more = true;
    for (int place = 0; more || place <= scale; place++) {
        unsigned rest = 0;
        more = false;
        for (size_t i = 0; i < bytes.length; i++) {
            rest = rest << 8 | magnitude[i];
            magnitude[i] = (unsigned char)(rest / 10);
            rest %= 10;
            more |= magnitude[i] != 0;
        }
        buffer_add_text(out, place == scale && place > 0 ? "." : "");
        buffer_add_char(out, (char)('0' + rest));
    }
    for (size_t low = start, high = out->length - 1; low < high; low++, high--) {
        char digit = out->data[low];
        out->data[low] = out->data[high];
        out->data[high] = digit;
    }
}

bool binary_number_write_decimal(struct buffer *out, struct span bytes, int64_t scale)
{
    if (bytes.length == 0 || bytes.length > DECIMAL_BYTES_MAX || scale != (int32_t)scale) {
        return false;
    }
    int places = scale >= 0 && scale <= PLAIN_SCALE_MAX ? (int)scale : 0;
    int64_t units = 0;
    if (places <= DECIMAL_DIGITS_MAX && binary_number_read_short_integer(bytes, &units)) {
        decimal_write(out, (struct decimal){units, places});
    } else {
        write_long_decimal(out, bytes, places);
    }
    if (places != scale) {
        buffer_printf(out, "e%" PRId64, -scale);
    }
    return true;
}

uint64_t binary_number_real_bits(double wide, float narrow, bool single)
{
    uint64_t bits = 0;
    uint32_t narrow_bits = 0;
    memcpy(&bits, &wide, sizeof bits);
    memcpy(&narrow_bits, &narrow, sizeof narrow_bits);
    return single ? narrow_bits : bits;
}

size_t binary_number_length(int128 integer)
{
    size_t length = 1;
    while (length < sizeof integer && integer >> (8 * length - 1) != (integer < 0 ? -1 : 0)) {
        length++;
    }
    return length;
}

void binary_number_add_integer(struct buffer *out, int128 integer, size_t length)
{
    for (size_t i = length; i > 0; i--) {
        buffer_add_char(out, (char)(i > sizeof integer ? (integer < 0 ? -1 : 0) : integer >> (8 * (i - 1))));
    }
}
