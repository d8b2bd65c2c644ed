#include "wire/avro/logical_text.h"

#include <inttypes.h>

#include "wire/binary_number.h"

int64_t avro_units_per_ms(const struct avro_type *type)
{
    return type->scale == 3 ? 1 : type->scale == 6 ? 1000 : 1000000;
}

static void write_iso8601(struct buffer *out, const struct avro_type *type, int64_t time_ms, int64_t rest)
{
    calendar_write(out, time_ms, rest != 0);
    out->length -= type->logical == AVRO_DATE ? strlen("T00:00:00Z") : strlen("Z");
    if (rest != 0) {
        buffer_printf(out, "%0*" PRId64, type->scale - 3, rest);
    }
    if (type->logical == AVRO_TIMESTAMP) {
        buffer_add_char(out, 'Z');
    }
}

enum value_kind avro_text_of_integer(struct buffer *out, const struct avro_type *type, int64_t number,
                                     struct field_request request)
{
    if (!avro_type_is_time(type) || request.type == FIELD_INTEGER || request.type == FIELD_DECIMAL) {
        buffer_add_integer(out, number);
        return VALUE_NUMBER;
    }
    int64_t time_ms = type->logical == AVRO_DATE ? number * DAY_MS : number;
    int64_t rest = 0;
    if (type->scale > 3) {
        int64_t per_ms = avro_units_per_ms(type);
        rest = (number % per_ms + per_ms) % per_ms;
        time_ms = number / per_ms - (number % per_ms < 0);
    }
    if (time_ms < TIME_FIRST_MS || time_ms > TIME_LAST_MS) {
        buffer_printf(out, "%" PRId64 " (outside the years 1 to 9999)", number);
        return VALUE_STRING;
    }
    if (request.type != FIELD_TIMESTAMP) {
        write_iso8601(out, type, time_ms, rest);
        return VALUE_STRING;
    }
    timestamp_write(out, request.format,
                    type->logical == AVRO_TIMESTAMP ? time_ms : zone_to_utc(request.format->zone, time_ms));
    return timestamp_is_number(request.format) ? VALUE_NUMBER : VALUE_STRING;
}

/* The bytes are themselves Avro: the unscaled value as bytes, then the scale as an int. */
static bool write_big_decimal(struct buffer *out, struct span bytes)
{
    struct avro_cursor in = avro_cursor_of(bytes);
    struct span units = {0};
    int64_t scale = 0;
    return avro_read_bytes(&in, &units) && avro_read_long(&in, &scale) && avro_cursor_finish(&in) == NULL &&
           binary_number_write_decimal(out, units, scale);
}

enum value_kind avro_text_of_bytes(struct buffer *out, const struct avro_type *type, struct span bytes)
{
    if ((type->logical == AVRO_DECIMAL && binary_number_write_decimal(out, bytes, type->scale)) ||
        (type->logical == AVRO_BIG_DECIMAL && write_big_decimal(out, bytes))) {
        return VALUE_NUMBER;
    }
    /* Hexadecimal digits alone could pass for a number. */
    buffer_add_text(out, avro_type_is_decimal(type) ? "0x" : "");
    for (size_t i = 0; i < bytes.length; i++) {
        if (type->logical == AVRO_UUID && i >= 4 && i <= 10 && i % 2 == 0) {
            buffer_add_char(out, '-');
        }
        buffer_add_char(out, "0123456789abcdef"[(unsigned char)bytes.data[i] >> 4]);
        buffer_add_char(out, "0123456789abcdef"[bytes.data[i] & 0xf]);
    }
    return VALUE_STRING;
}
