/* Changes to a valid body, for the faults of a drill. */
#include "wire/json/scan.h"
#include "wire/protobuf/format.h"
#include "wire/protobuf/path.h"
#include "wire/protobuf/write.h"

enum {
    NO_SUCH_WIRE_TYPE = 7
};

static const struct value ABSENT = {0};

static bool replace(struct value_writer *writer, struct buffer *out, struct span body,
                    const struct proto_path_step *step, size_t count, const struct value *replacement)
{
    const struct proto_field *field = step->field;
    struct buffer old = {0};
    struct proto_item item;
    for (struct proto_cursor in = proto_cursor_of(body); proto_step(&in, &item);) {
        if (item.number != field->number) {
            buffer_add(out, item.whole);
        } else if (item.wire_type == field->wire_type) {
            buffer_add(&old, item.bytes);
        }
    }
    bool ok = step->key.data == NULL;
    if (ok && count > 1) {
        size_t begun = proto_begin_message(out, field);
        ok = replace(writer, out, buffer_span(&old), step + 1, count - 1, replacement);
        proto_end_message(out, field, begun);
    } else if (ok && !value_is_null(replacement)) {
        struct span currency = proto_last(buffer_span(&old), 1).bytes;
        ok =
            proto_write_field(writer, out, field, replacement,
                              &(struct value){currency.data != NULL ? VALUE_STRING : VALUE_ABSENT, currency});
    }
    buffer_free(&old);
    return ok;
}

bool proto_replace_field(struct buffer *out, struct span bytes, const struct field_slot *slot,
                         const struct value *replacement)
{
    const struct proto_path *path = slot->type;
    if (path->count == 0 || slot->bytes.data + slot->bytes.length != bytes.data + bytes.length) {
        return false;
    }
    struct value_writer writer = {.time_format = slot->request.format};
    value_writer_begin(&writer, slot->path, replacement->text.length);
    buffer_add(out, span_between(bytes.data, slot->bytes.data));
    bool ok = replace(&writer, out, slot->bytes, path->steps, path->count, replacement);
    value_writer_free(&writer);
    return ok;
}

/* Gives the first byte of the first string that a parser must check; NULL if there is none. */
static const char *find_string(const struct proto_message *message, struct span body)
{
    const char *found = NULL;
    struct proto_item item;
    for (struct proto_cursor in = proto_cursor_of(body); found == NULL && proto_step(&in, &item);) {
        const struct proto_field *field = proto_field_numbered(message, item.number);
        if (field != NULL && field->wire_type == item.wire_type && item.bytes.length > 0) {
            found = field->message != NULL ? find_string(field->message, item.bytes)
                    : field->type == PROTO_STRING && field->is_proto3 ? item.bytes.data
                                                                      : NULL;
        }
    }
    return found;
}

bool proto_damage(struct buffer *out, const struct schema *schema, struct span body, enum body_damage damage)
{
    size_t start = out->length;
    buffer_add(out, body);
    if (damage == BODY_WITH_BAD_WIRE_TYPE) {
        /* Last, so that a reader which stops at the fields that it wants would count the record. */
        buffer_add_char(out, 1 << 3 | NO_SUCH_WIRE_TYPE);
        return true;
    }
    if (damage == BODY_WITH_BAD_UTF8) {
        const char *string = find_string(schema->root, body);
        if (string != NULL) {
            out->data[start + (size_t)(string - body.data)] = '\xff';
        }
        return string != NULL;
    }
    /* A body that is cut between two fields is valid. No field is as short as one byte. */
    struct span kept = {body.data, GREATER(body.length * 2 / 3, LESSER(body.length, 1))};
    out->length = start + kept.length - (kept.length > 0 && proto_scan(schema->root, kept, NULL) == NULL);
    return body.length > 0;
}

static bool carry_over(struct value_writer *writer, struct buffer *out, const struct proto_field *field,
                       const struct proto_field *old, struct proto_cell *cell)
{
    if (cell->count == 0) {
        return true;
    }
    if (field->type == old->type && field->is_repeated == old->is_repeated) {
        struct proto_item item;
        for (struct proto_cursor in = proto_cursor_of(cell->extent);
             proto_step_to(&in, old->number, &item);) {
            buffer_add(out, item.whole);
        }
        return true;
    }
    struct buffer text = {0};
    struct value value =
        proto_field_value(old, cell, &(struct proto_output){{FIELD_ANY}, &text, &writer->scratch});
    bool ok = proto_write_field(writer, out, field, &value, &ABSENT);
    buffer_free(&text);
    return ok;
}

bool proto_write_newer(struct value_writer *writer, struct buffer *out, const struct schema *newer,
                       const struct schema *older, struct span body, const struct value *additions)
{
    const struct proto_message *to = newer->root;
    const struct proto_message *from = older->root;
    value_writer_begin(writer, span_of(""), body.length + additions->text.length);
    struct proto_cell *cells = arena_new(&writer->scratch, from->field_count, sizeof *cells);
    bool ok = proto_scan(from, body, cells) == NULL;
    for (size_t i = to->field_count; ok && i-- > 0;) {
        const struct proto_field *field = &to->fields[i];
        const struct proto_field *old = proto_field_numbered(from, field->number);
        writer->path.length = 0;
        buffer_add(&writer->path, field->name);
        if (old != NULL) {
            ok = carry_over(writer, out, field, old, &cells[old - from->fields]);
        } else if (field->next_in_oneof == field) {
            struct value added = json_member(additions, field->name.data, &writer->scratch);
            ok = proto_write_field(writer, out, field, &added, &ABSENT);
        }
    }
    return ok;
}
