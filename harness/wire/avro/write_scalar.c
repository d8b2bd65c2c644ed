#include <ctype.h>
#include <inttypes.h>
#include <math.h>

#include "base/pack.h"
#include "base/random.h"
#include "wire/avro/logical_text.h"
#include "wire/avro/write.h"
#include "wire/binary_number.h"

enum {
    INVENTED_VALUES = 1000,
    INVENTED_DIGITS = 5,
    UUID_TEXT_BYTES = 36
};

static bool units_of_time(const struct avro_type *type, int64_t time_ms, int64_t *units)
{
    *units = calendar_floor(time_ms, DAY_MS) / DAY_MS;
    return type->logical == AVRO_DATE || !__builtin_mul_overflow(time_ms, avro_units_per_ms(type), units);
}

static bool read_time(const struct value_writer *writer, const struct avro_type *type,
                      const struct value *value, int64_t *units)
{
    const struct time_format *format = value_writer_time_format(writer);
    int64_t time_ms = 0;
    if (format == NULL && value->kind == VALUE_NUMBER) {
        return span_to_integer(value->text, units);
    }
    if (!value_writer_read_time(writer, value->text, &time_ms)) {
        return false;
    }
    const struct zone *zone = format != NULL ? format->zone : NULL;
    time_ms += type->logical == AVRO_TIMESTAMP ? 0 : zone_period_at(zone, time_ms).offset_ms;
    return units_of_time(type, time_ms, units) &&
           !__builtin_add_overflow(*units, value_writer_past_ms(value, type->scale), units);
}

static bool write_integer(const struct value_writer *writer, struct buffer *out, const struct avro_type *type,
                          const struct value *value)
{
    int64_t number = 0;
    struct decimal exact;
    if (avro_type_is_time(type) && !writer->is_default) {
        if (!read_time(writer, type, value, &number)) {
            return false;
        }
    } else if (!span_to_integer(value->text, &number)) {
        if (decimal_parse(value->text, &exact) != DECIMAL_OK) {
            return false;
        }
        exact = decimal_trim(exact);
        number = (int64_t)exact.units;
        if (exact.scale != 0 || number != exact.units) {
            return false;
        }
    }
    if (type->kind == AVRO_INT && number != (int32_t)number) {
        if (!writer->invents) {
            return false;
        }
        number &= INT32_MAX;
    }
    pack_signed(out, number);
    return true;
}

static void add_real(struct buffer *out, const struct avro_type *type, double wide, float narrow)
{
    uint64_t bits = binary_number_real_bits(wide, narrow, type->kind == AVRO_FLOAT);
    for (size_t i = 0; i < (type->kind == AVRO_FLOAT ? sizeof narrow : sizeof wide); i++, bits >>= 8) {
        buffer_add_char(out, (char)bits);
    }
}

static bool write_real(struct value_writer *writer, struct buffer *out, const struct avro_type *type,
                       const struct value *value)
{
    char *end = NULL;
    writer->text.length = 0;
    buffer_add(&writer->text, value->text);
    const char *text = buffer_text(&writer->text);
    double wide = strtod(text, &end);
    if (end == text || *end != '\0') {
        return false;
    }
    add_real(out, type, wide, type->kind == AVRO_FLOAT ? strtof(text, NULL) : 0);
    return true;
}

static bool add_bytes(struct buffer *out, const struct avro_type *type, struct span bytes)
{
    if (type->kind != AVRO_FIXED) {
        pack_signed(out, (int64_t)bytes.length);
    } else if (bytes.length != type->size) {
        return false;
    }
    buffer_add(out, bytes);
    return true;
}

static bool add_units(struct buffer *out, const struct avro_type *type, int128 units)
{
    size_t length = binary_number_length(units);
    if (type->kind != AVRO_FIXED) {
        pack_signed(out, (int64_t)length);
    } else if (length > type->size) {
        return false;
    }
    binary_number_add_integer(out, units, type->kind == AVRO_FIXED ? type->size : length);
    return true;
}

static bool write_decimal(const struct value_writer *writer, struct buffer *out, const struct avro_type *type,
                          const struct value *value)
{
    struct decimal given;
    struct decimal scaled;
    int128 limit = 1;
    for (int i = 0; i < LESSER(type->precision, DECIMAL_DIGITS_MAX); i++) {
        limit *= 10;
    }
    return type->scale <= DECIMAL_DIGITS_MAX && decimal_parse(value->text, &given) == DECIMAL_OK &&
           decimal_divide(given, 1, type->scale, ROUND_HALF_AWAY, &scaled) &&
           (writer->invents || decimal_compare(given, scaled) == 0) && decimal_abs(scaled).units < limit &&
           add_units(out, type, scaled.units);
}

static bool add_big_decimal(struct buffer *out, const struct avro_type *type, struct decimal number)
{
    struct buffer inner = {0};
    bool ok = add_units(&inner, type, number.units);
    pack_signed(&inner, number.scale);
    ok = ok && add_bytes(out, type, buffer_span(&inner));
    buffer_free(&inner);
    return ok;
}

static bool unhex(struct buffer *out, struct span text, bool is_uuid)
{
    unsigned byte = 1;
    out->length = 0;
    for (size_t i = 0; i < text.length; i++) {
        int digit = tolower((unsigned char)text.data[i]);
        bool dash = is_uuid && i >= 8 && i <= 23 && i % 5 == 3;
        if (dash ? digit != '-' : !isxdigit(digit)) {
            return false;
        }
        byte = dash ? byte : byte << 4 | (unsigned)(digit <= '9' ? digit - '0' : digit - 'a' + 10);
        if (byte >= 0x100) {
            buffer_add_char(out, (char)byte);
            byte = 1;
        }
    }
    return byte == 1 && (!is_uuid || text.length == UUID_TEXT_BYTES);
}

/* A schema spells bytes as the characters U+0000 to U+00FF. */
static struct span from_latin1(struct buffer *out, struct span text)
{
    out->length = 0;
    for (size_t i = 0; i < text.length; i++) {
        unsigned byte = (unsigned char)text.data[i];
        if (byte >= 0xc0 && i + 1 < text.length) {
            byte = byte << 6 | (text.data[++i] & 0x3f);
        }
        buffer_add_char(out, (char)byte);
    }
    return buffer_span(out);
}

static bool write_bytes(struct value_writer *writer, struct buffer *out, const struct avro_type *type,
                        const struct value *value)
{
    if (writer->is_default) {
        return add_bytes(out, type,
                         type->kind == AVRO_STRING ? value->text : from_latin1(&writer->text, value->text));
    }
    if (type->logical == AVRO_DECIMAL) {
        return write_decimal(writer, out, type, value);
    }
    if (type->logical == AVRO_BIG_DECIMAL) {
        struct decimal number;
        return decimal_parse(value->text, &number) == DECIMAL_OK && add_big_decimal(out, type, number);
    }
    bool is_uuid = type->logical == AVRO_UUID;
    bool hex = (is_uuid || type->kind != AVRO_STRING) && unhex(&writer->text, value->text, is_uuid);
    return (hex || !is_uuid) &&
           add_bytes(out, type, hex && type->kind != AVRO_STRING ? buffer_span(&writer->text) : value->text);
}

bool avro_write_scalar(struct value_writer *writer, struct buffer *out, const struct avro_type *type,
                       const struct value *value)
{
    if (type->kind == AVRO_NULL || !value_is_scalar(value)) {
        return type->kind == AVRO_NULL && value_is_null(value);
    }
    switch (type->kind) {
    case AVRO_BOOLEAN:
        if (!span_is(value->text, "true") && !span_is(value->text, "false")) {
            return false;
        }
        buffer_add_char(out, (char)span_is(value->text, "true"));
        return true;
    case AVRO_INT:
    case AVRO_LONG:
        return write_integer(writer, out, type, value);
    case AVRO_FLOAT:
    case AVRO_DOUBLE:
        return write_real(writer, out, type, value);
    case AVRO_ENUM:
        for (size_t i = 0; i < type->count; i++) {
            if (span_equal(type->members[i].name, value->text)) {
                pack_signed(out, (int64_t)i);
                return true;
            }
        }
        return false;
    default:
        return write_bytes(writer, out, type, value);
    }
}

static void invent_bytes(struct value_writer *writer, struct buffer *out, const struct avro_type *type,
                         uint64_t noise)
{
    struct buffer *text = &writer->text;
    struct random random = {noise};
    text->length = 0;
    if (type->logical == AVRO_DECIMAL) {
        uint64_t limit = 1;
        for (int i = 0; i < LESSER(type->precision, INVENTED_DIGITS); i++) {
            limit *= 10;
        }
        (void)(add_units(out, type, noise % limit) || add_units(out, type, 1));
        return;
    }
    if (type->logical == AVRO_BIG_DECIMAL) {
        (void)add_big_decimal(out, type, (struct decimal){noise % INVENTED_VALUES + 1, 2});
        return;
    }
    if (type->kind == AVRO_FIXED) {
        while (text->length < type->size) {
            buffer_add_char(text, (char)random_next(&random));
        }
    } else if (type->logical == AVRO_UUID) {
        uint64_t more = random_next(&random);
        buffer_printf(text, "%08" PRIx64 "-%04" PRIx64 "-4%03" PRIx64 "-8%03" PRIx64 "-%012" PRIx64,
                      noise >> 32, noise >> 16 & 0xffff, noise >> 4 & 0xfff, more & 0xfff, more >> 16);
    } else {
        const char *path = buffer_text(&writer->path);
        buffer_add_text(text, strrchr(path, '.') != NULL ? strrchr(path, '.') + 1 : path);
        buffer_add_char(text, '-');
        buffer_add_integer(text, (int64_t)(noise % INVENTED_VALUES) + 1);
    }
    (void)add_bytes(out, type, buffer_span(text));
}

void avro_invent_scalar(struct value_writer *writer, struct buffer *out, const struct avro_type *type,
                        uint64_t noise)
{
    int64_t number = (int64_t)(noise % INVENTED_VALUES) + 1;
    switch (type->kind) {
    case AVRO_NULL:
        break;
    case AVRO_BOOLEAN:
        buffer_add_char(out, (char)(noise & 1));
        break;
    case AVRO_INT:
    case AVRO_LONG:
        pack_signed(out,
                    !avro_type_is_time(type) || units_of_time(type, writer->time_ms, &number) ? number : 0);
        break;
    case AVRO_FLOAT:
    case AVRO_DOUBLE:
        add_real(out, type, (double)number / 4, (float)number / 4);
        break;
    case AVRO_ENUM:
        pack_signed(out, (int64_t)(noise % type->count));
        break;
    default:
        invent_bytes(writer, out, type, noise);
    }
}
