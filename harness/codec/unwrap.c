#include "codec/unwrap.h"

#include <math.h>
#include <stdio.h>

#include "base/text.h"
#include "codec/json_write.h"

static uint128 big_endian(struct span bytes)
{
    uint128 value = bytes.length > 0 && (bytes.data[0] & 0x80) != 0 ? ~(uint128)0 : 0;
    for (size_t i = 0; i < bytes.length; i++) {
        value = value << 8 | (unsigned char)bytes.data[i];
    }
    return value;
}

bool unwrap_windowed_key(struct span *key, int64_t *start_ms)
{
    const char *sign = span_starts(*key, "[") && key->data[key->length - 1] == ']'
                           ? memrchr(key->data, '@', key->length)
                           : NULL;
    if (sign != NULL) {
        struct span bounds = span_between(sign + 1, key->data + key->length);
        if (span_to_integer(span_split(&bounds, '/'), start_ms) && *start_ms >= 0 &&
            *start_ms <= TIME_LAST_MS) {
            *key = span_between(key->data + 1, sign);
            return true;
        }
    }
    if (key->length < sizeof(int64_t)) {
        return false;
    }
    *start_ms = (int64_t)big_endian(span_after(*key, key->length - sizeof(int64_t)));
    if (*start_ms < 0 || *start_ms > TIME_LAST_MS) {
        return false;
    }
    key->length -= sizeof(int64_t);
    return true;
}

/* The shortest digits that give the double back, as Java and Python print it. */
static void write_double(struct buffer *json, double value)
{
    char text[40] = "";
    for (int digits = 15; digits <= 17 && (digits == 15 || strtod(text, NULL) != value); digits++) {
        (void)snprintf(text, sizeof text, "%.*g", digits, value);
    }
    buffer_printf(json, isfinite(value) ? "%s" : "\"%s\"", text);
}

bool unwrap_binary_value(struct buffer *json, struct span bytes, enum value_format format)
{
    if (format == VALUE_FORMAT_TEXT) {
        json_write_string(json, span_trim(bytes));
        return true;
    }
    if (bytes.length != sizeof(int64_t)) {
        return false;
    }
    int64_t bits = (int64_t)big_endian(bytes);
    if (format == VALUE_FORMAT_INT64) {
        buffer_add_integer(json, bits);
    } else {
        double value = 0;
        memcpy(&value, &bits, sizeof value);
        write_double(json, value);
    }
    return true;
}

static void add_change(struct change_list *changes, struct value row, bool deletes)
{
    if (row.kind == VALUE_OBJECT) {
        LIST_PUSH(*changes, (struct change){row.raw, deletes});
    }
}

bool unwrap_changelog(struct change_list *changes, const struct value *envelope, struct arena *scratch)
{
    changes->count = 0;
    struct value operation = json_member(envelope, "op", scratch);
    if (operation.kind == VALUE_STRING) {
        add_change(changes, json_member(envelope, "before", scratch), true);
        if (!span_is(operation.text, "d")) {
            add_change(changes, json_member(envelope, "after", scratch), false);
        }
        return changes->count > 0;
    }
    bool deletes = span_is_folded(json_member(envelope, "type", scratch).text, "delete");
    struct value data = json_member(envelope, "data", scratch);
    add_change(changes, data, deletes);
    struct json_items items = json_items_of(&data);
    struct value item;
    for (struct span name; data.kind == VALUE_ARRAY && json_items_next(&items, &name, &item, scratch);) {
        add_change(changes, item, deletes);
    }
    return changes->count > 0;
}

static struct value find_decimal_schema(const struct value *schema, const char *name, struct arena *scratch)
{
    struct value field = json_member(schema, "field", scratch);
    if ((field.kind == VALUE_ABSENT || span_is_folded(field.text, name)) &&
        span_is(json_member(schema, "name", scratch).text, "org.apache.kafka.connect.data.Decimal")) {
        return *schema;
    }
    struct value fields = json_member(schema, "fields", scratch);
    struct json_items items = json_items_of(&fields);
    struct value found = {0};
    struct value item;
    for (struct span ignored;
         found.kind == VALUE_ABSENT && json_items_next(&items, &ignored, &item, scratch);) {
        found = find_decimal_schema(&item, name, scratch);
    }
    return found;
}

bool unwrap_connect_decimal(const struct value *schema, const char *name, struct span text,
                            struct decimal *out, struct arena *scratch)
{
    struct value field = find_decimal_schema(schema, name, scratch);
    struct value parameters = json_member(&field, "parameters", scratch);
    struct buffer bytes = {0};
    int64_t scale = 0;
    bool ok = span_to_integer(json_member(&parameters, "scale", scratch).text, &scale) && scale >= 0 &&
              scale <= DECIMAL_DIGITS_MAX && text_add_unbase64(&bytes, text) &&
              bytes.length <= sizeof(int128) &&
              decimal_add((struct decimal){(int128)big_endian(buffer_span(&bytes)), (int)scale},
                          (struct decimal){0, (int)scale}, out);
    buffer_free(&bytes);
    return ok;
}
