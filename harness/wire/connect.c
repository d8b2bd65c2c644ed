#include "wire/connect.h"

#include "base/text.h"
#include "wire/binary_number.h"

struct value connect_field_schema(const struct value *schema, struct span name, struct arena *scratch)
{
    struct value fields = json_member(schema, "fields", scratch);
    struct json_items items = json_items_of(&fields);
    const char *wanted = arena_text(scratch, name);
    struct value item;
    for (struct span ignored; json_items_next(&items, &ignored, &item, scratch);) {
        if (span_is_folded(json_member(&item, "field", scratch).text, wanted)) {
            return item;
        }
    }
    return (struct value){0};
}

int connect_decimal_scale(const struct value *schema, struct span path, struct arena *scratch)
{
    struct value field = path.length > 0 ? connect_field_schema(schema, path, scratch) : *schema;
    if (field.kind == VALUE_ABSENT) {
        field = *schema;
        while (path.data != NULL && field.kind != VALUE_ABSENT) {
            field = connect_field_schema(&field, span_split(&path, '.'), scratch);
        }
    }
    struct value parameters = json_member(&field, "parameters", scratch);
    int64_t scale = 0;
    bool found =
        span_is(json_member(&field, "name", scratch).text, "org.apache.kafka.connect.data.Decimal") &&
        span_to_integer(json_member(&parameters, "scale", scratch).text, &scale) && scale == (int)scale;
    return found ? (int)scale : CONNECT_NO_DECIMAL;
}

void connect_read_decimal(struct value *value, int scale, struct arena *scratch)
{
    struct buffer bytes = {0};
    struct buffer text = {0};
    if (value->kind == VALUE_STRING && text_add_unbase64(&bytes, value->text) &&
        binary_number_write_decimal(&text, buffer_span(&bytes), scale)) {
        value->kind = VALUE_NUMBER;
        value->text = arena_span(scratch, buffer_span(&text));
    }
    buffer_free(&bytes);
    buffer_free(&text);
}
