#include "wire/protobuf/write.h"

#include <ctype.h>

#include "wire/json/scan.h"
#include "wire/protobuf/format.h"
#include "wire/redaction_hooks.h"

enum {
    INVENTED_DEPTH = 4, /* deeper than this, only what is required is made up */
    INVENTED_MAX = 512, /* and so after this many fields of one record */
    INVENTED_CENTS = 100000
};

static const struct value ABSENT = {0};

static bool write_message(struct value_writer *writer, struct buffer *out,
                          const struct proto_message *message, const struct value *value,
                          const struct value *currency);

size_t proto_begin_message(struct buffer *out, const struct proto_field *field)
{
    proto_add_tag(out, field->number, field->wire_type);
    return out->length;
}

void proto_end_message(struct buffer *out, const struct proto_field *field, size_t begun)
{
    if (field->type == PROTO_GROUP) {
        proto_add_tag(out, field->number, PROTO_WIRE_GROUP_END);
    } else {
        proto_end_bytes(out, begun);
    }
}

static bool make_cell(struct value_writer *writer, const struct proto_field *field, const struct value *value,
                      struct proto_cell *cell)
{
    if (proto_scalar_cell(writer, field, value, cell)) {
        return true;
    }
    if (!writer->invents) {
        return value_writer_refuse(writer, "Protobuf", proto_type_name(field), value);
    }
    *cell = proto_invent_cell(writer, field, value_writer_draw(writer, value));
    return true;
}

static bool write_single(struct value_writer *writer, struct buffer *out, const struct proto_field *field,
                         const struct value *value, const struct value *currency)
{
    if (field->message != NULL) {
        size_t begun = proto_begin_message(out, field);
        writer->depth++;
        bool ok = write_message(writer, out, field->message, value, currency);
        writer->depth--;
        proto_end_message(out, field, begun);
        return ok;
    }
    struct proto_cell cell;
    if (!make_cell(writer, field, value, &cell)) {
        return false;
    }
    proto_add_cell(out, field, &cell);
    return true;
}

static bool write_entry(struct value_writer *writer, struct buffer *out, const struct proto_field *field,
                        struct span key, const struct value *value)
{
    const struct proto_field *parts = field->message->fields;
    size_t above = redaction_path_add(&writer->path, key);
    size_t begun = proto_begin_message(out, field);
    writer->depth++;
    bool ok = write_single(writer, out, &parts[0], &(struct value){VALUE_STRING, key}, &ABSENT) &&
              write_single(writer, out, &parts[1], value, &ABSENT);
    writer->depth--;
    proto_end_message(out, field, begun);
    writer->path.length = above;
    return ok;
}

static bool write_element(struct value_writer *writer, struct buffer *out, const struct proto_field *field,
                          struct span key, const struct value *value)
{
    struct proto_cell cell;
    if (proto_is_map(field)) {
        return write_entry(writer, out, field, key, value);
    }
    if (!field->is_proto3 || !proto_is_number(field)) {
        return write_single(writer, out, field, value, &ABSENT);
    }
    if (!make_cell(writer, field, value, &cell)) {
        return false;
    }
    proto_add_bits(out, field->wire_type, cell.bits);
    return true;
}

static bool write_repeated(struct value_writer *writer, struct buffer *out, const struct proto_field *field,
                           const struct value *value)
{
    bool fits = value->kind == (proto_is_map(field) ? VALUE_OBJECT : VALUE_ARRAY);
    if (!fits && !writer->invents) {
        return value_writer_refuse(writer, "Protobuf", proto_is_map(field) ? "map" : "repeated", value);
    }
    bool is_packed = field->is_proto3 && proto_is_number(field);
    size_t start = out->length;
    size_t begun = is_packed ? proto_begin_bytes(out, field->number) : start;
    struct json_items items = json_items_of(fits ? value : &ABSENT);
    struct span key = span_of("key");
    struct value item;
    bool ok = fits || write_element(writer, out, field, key, &ABSENT);
    while (ok && json_items_next(&items, &key, &item, &writer->scratch)) {
        ok = write_element(writer, out, field, key, &item);
    }
    if (out->length == begun) {
        out->length = start;
    } else if (is_packed) {
        proto_end_bytes(out, begun);
    }
    return ok;
}

/* Made-up fields of Google's other types, such as Any or Date, would not be valid values of them. */
static bool may_invent(const struct value_writer *writer, const struct proto_field *field)
{
    const struct proto_message *message = field->message;
    return writer->invents && writer->depth < INVENTED_DEPTH && writer->invented < INVENTED_MAX &&
           (message == NULL || message->meaning >= PROTO_WRAPPER ||
            (message->meaning != PROTO_UNDECLARED && !span_starts(span_of(message->schema.name), "google.")));
}

bool proto_write_field(struct value_writer *writer, struct buffer *out, const struct proto_field *field,
                       const struct value *value, const struct value *currency)
{
    /* Protobuf's own JSON has special forms for Duration and a few more, which we do not take apart. */
    bool is_special = field->message != NULL && field->message->meaning < PROTO_WRAPPER &&
                      value_is_scalar(value) &&
                      span_starts(span_of(field->message->schema.name), "google.protobuf.");
    if (!field->is_required && (value->kind == VALUE_NULL || is_special ||
                                (value->kind == VALUE_ABSENT && !may_invent(writer, field)))) {
        return true;
    }
    writer->invented += value->kind == VALUE_ABSENT;
    return field->is_repeated ? write_repeated(writer, out, field, value)
                              : write_single(writer, out, field, value, currency);
}

/* Protobuf's own JSON has a name in lower camel case, unless the field gives another. */
static bool has_json_name(const struct proto_field *field, struct span name)
{
    if (field->json_name.data != NULL) {
        return span_equal(field->json_name, name);
    }
    size_t at = 0;
    for (const char *letter = field->name.data; *letter != '\0'; letter++) {
        bool is_capital = letter > field->name.data && letter[-1] == '_';
        if (*letter != '_' && (at == name.length ||
                               name.data[at++] != (is_capital ? toupper((unsigned char)*letter) : *letter))) {
            return false;
        }
    }
    return at == name.length;
}

static size_t find_member(const struct proto_message *message, struct span name)
{
    const struct proto_field *field = proto_field_named(message, name, false);
    for (size_t i = 0; field == NULL && i < message->field_count; i++) {
        field = has_json_name(&message->fields[i], name) ? &message->fields[i] : NULL;
    }
    return field != NULL ? (size_t)(field - message->fields) : message->field_count;
}

/* Of a oneof, only the first member with a value is written, or else the first that is not null. */
static bool gives_way(const struct proto_message *message, const struct value *values, size_t index)
{
    const struct proto_field *field = &message->fields[index];
    for (const struct proto_field *other = field->next_in_oneof; other != field;
         other = other->next_in_oneof) {
        const struct value *rival = &values[other - message->fields];
        if (value_is_null(rival)
                ? other < field && rival->kind == VALUE_ABSENT && value_is_null(&values[index])
                : other < field || value_is_null(&values[index])) {
            return true;
        }
    }
    return false;
}

static bool write_members(struct value_writer *writer, struct buffer *out,
                          const struct proto_message *message, const struct value *object)
{
    size_t count = message->field_count;
    struct value *values = arena_new(&writer->scratch, 2 * (count + 1), sizeof *values);
    struct value *currencies = values + count + 1;
    struct json_items items = json_items_of(object);
    struct value item;
    for (struct span name; json_items_next(&items, &name, &item, &writer->scratch);) {
        size_t index = find_member(message, span_split(&name, '.'));
        if (name.data == NULL || span_is(name, PROTO_CURRENCY)) {
            (name.data == NULL ? values : currencies)[index] = item;
        }
    }
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        size_t above = redaction_path_add(&writer->path, message->fields[i].name);
        ok = gives_way(message, values, i) ||
             proto_write_field(writer, out, &message->fields[i], &values[i], &currencies[i]);
        writer->path.length = above;
    }
    return ok;
}

static bool write_meaning(struct value_writer *writer, struct buffer *out,
                          const struct proto_message *message, const struct value *value,
                          const struct value *currency)
{
    if (message->meaning == PROTO_WRAPPER) {
        return write_single(writer, out, &message->fields[0], value, &ABSENT);
    }
    if (message->meaning == PROTO_MONEY && (writer->invents || !value_is_null(currency)) &&
        !write_single(writer, out, &message->fields[0],
                      value_is_null(currency) ? &(struct value){VALUE_STRING, span_of("USD")} : currency,
                      &ABSENT)) {
        return false;
    }
    if (proto_write_meaning(writer, out, message, value)) {
        return true;
    }
    struct buffer *text = &writer->text;
    text->length = 0;
    if (message->meaning == PROTO_TIMESTAMP) {
        calendar_write(text, writer->time_ms, true);
    } else {
        decimal_write(text, (struct decimal){value_writer_draw(writer, value) % INVENTED_CENTS, 2});
    }
    return (writer->invents &&
            proto_write_meaning(writer, out, message, &(struct value){VALUE_STRING, buffer_span(text)})) ||
           value_writer_refuse(writer, "Protobuf", message->schema.name, value);
}

static bool write_message(struct value_writer *writer, struct buffer *out,
                          const struct proto_message *message, const struct value *value,
                          const struct value *currency)
{
    writer->budget -= (int64_t)message->field_count + 1;
    if (writer->budget < 0 || writer->depth >= PROTO_DEPTH_MAX) {
        writer->problem = VALUE_WRITER_PAST_LIMITS;
        return false;
    }
    if (value->kind == VALUE_OBJECT) {
        return write_members(writer, out, message, value);
    }
    if (message->meaning >= PROTO_WRAPPER) {
        return write_meaning(writer, out, message, value, currency);
    }
    return writer->invents ? write_members(writer, out, message, &ABSENT)
                           : value_writer_refuse(writer, "Protobuf", message->schema.name, value);
}

bool proto_write(struct value_writer *writer, struct buffer *out, const struct schema *schema,
                 struct span path, const struct value *value)
{
    size_t start = out->length;
    value_writer_begin(writer, path, value->text.length);
    bool ok = write_message(writer, out, schema->root, value, &ABSENT);
    out->length = ok ? out->length : start;
    return ok;
}
