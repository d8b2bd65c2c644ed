#include "events/event_encoder.h"

#include <ctype.h>

#include "events/filter.h"
#include "wire/field_reader.h"
#include "wire/json/write.h"

const char *const damage_names[] = {"truncated",   "not_json",          "invalid_utf8",  "empty",
                                    "tombstone",   "missing_field",     "wrong_type",    "unknown_schema",
                                    "wrong_magic", "unknown_schema_id", "bad_wire_type", "bad_message_index",
                                    NULL};

/* A JSON object with holes: each piece is fixed text, then a field's value. */
struct piece {
    struct span text;
    int field;
    bool quoted; /* a number is written as a string */
};

struct template
{
    LIST(struct piece) pieces;
    bool quotes_all;
    struct buffer out;
};

struct placed_field {
    struct span path;
    int field;
    bool is_in_number; /* as a currency is in an amount of money */
};

struct event_encoder {
    const struct input *input;
    struct template value, key;
    struct buffer headers;
    LIST(int) header_fields;
    int key_field;
    struct arena arena;
};

struct field_paths {
    struct placed_field *fields;
    size_t count;
};

/* A number has no members, so what is in one is written beside it, with a dot in its name. */
static bool is_flat(const struct placed_field *placed)
{
    return placed->is_in_number && memchr(placed->path.data, '.', placed->path.length) ==
                                       memrchr(placed->path.data, '.', placed->path.length);
}

static bool is_in_number(const struct input *input, const char *path)
{
    const char *dot = strrchr(path, '.');
    for (size_t i = 0; dot != NULL && input->wire.value.format != NULL && i < input->field_count; i++) {
        if (field_is_numeric(&input->fields[i]) && span_is(span_between(path, dot), input->fields[i].path)) {
            return true;
        }
    }
    return false;
}

/* Uses up the paths that begin with this member. Gives what is left of those that go further; `own` is the
 * field that the member itself holds, or FIELD_NONE. */
static struct field_paths take_member(struct field_paths placement, struct span name, int *own,
                                      struct arena *arena)
{
    struct field_paths nested = {arena_new(arena, placement.count, sizeof *nested.fields)};
    *own = FIELD_NONE;
    for (size_t i = 0; i < placement.count; i++) {
        struct placed_field *placed = &placement.fields[i];
        if (placed->path.data == NULL || placed->path.length < name.length ||
            !span_equal((struct span){placed->path.data, name.length}, name)) {
            continue;
        }
        if (placed->path.length == name.length) {
            *own = placed->field;
            placed->path.data = NULL;
        } else if (placed->path.data[name.length] == '.' && !is_flat(placed)) {
            nested.fields[nested.count++] = (struct placed_field){span_after(placed->path, name.length + 1),
                                                                  placed->field, placed->is_in_number};
            placed->path.data = NULL;
        }
    }
    return nested;
}

static void lay_out(struct template *template, struct arena *arena, struct field_paths placement,
                    const struct node *example);

/* `example` is the member's value in the contract's example, or NULL. */
static void lay_out_member(struct template *template, struct arena *arena, struct field_paths placement,
                           struct span name, const struct node *example)
{
    int own = FIELD_NONE;
    struct field_paths nested = take_member(placement, name, &own, arena);
    json_write_string(&template->out, name);
    buffer_add_char(&template->out, ':');
    if (nested.count > 0) {
        lay_out(template, arena, nested, example != NULL && example->kind == NODE_MAP ? example : NULL);
    } else if (own != FIELD_NONE) {
        LIST_PUSH(template->pieces,
                  (struct piece){arena_span(arena, buffer_span(&template->out)), own,
                                 template->quotes_all || (example != NULL && example->quoted)});
        template->out.length = 0;
    } else if (example != NULL) {
        json_write_node(&template->out, example);
    }
}

/* Writes the example's members in their order, then those of the other paths, each nested object once. */
static void lay_out(struct template *template, struct arena *arena, struct field_paths placement,
                    const struct node *example)
{
    const char *comma = "";
    buffer_add_char(&template->out, '{');
    for (const struct node *member = example != NULL ? example->first : NULL; member != NULL;
         member = member->next) {
        buffer_add_text(&template->out, comma);
        comma = ",";
        lay_out_member(template, arena, placement, member->name->text, member);
    }
    for (size_t i = 0; i < placement.count; i++) {
        struct span path = placement.fields[i].path;
        if (path.data != NULL) {
            buffer_add_text(&template->out, comma);
            comma = ",";
            lay_out_member(template, arena, placement,
                           is_flat(&placement.fields[i]) ? path : span_split(&path, '.'), NULL);
        }
    }
    buffer_add_char(&template->out, '}');
}

static void build_template(struct event_encoder *encoder, struct template *template, const char *prefix,
                           bool takes_bare_paths)
{
    const struct input *input = encoder->input;
    struct placed_field *fields = arena_new(&encoder->arena, input->field_count, sizeof *fields);
    size_t count = 0;
    for (size_t i = 0; i < input->field_count; i++) {
        const struct field *field = &input->fields[i];
        struct span path = span_of(field->list_path != NULL ? field->list_path : field->path);
        if (span_starts(path, prefix)) {
            fields[count++] = (struct placed_field){span_after(path, strlen(prefix)), (int)i};
        } else if (takes_bare_paths && path.data[0] != '@' && input->fields[i].lookup < 0) {
            fields[count++] = (struct placed_field){path, (int)i, is_in_number(input, path.data)};
        }
    }
    if (count > 0 || takes_bare_paths) {
        lay_out(template, &encoder->arena, (struct field_paths){fields, count},
                takes_bare_paths ? input->example : NULL);
        LIST_PUSH(template->pieces,
                  (struct piece){arena_span(&encoder->arena, buffer_span(&template->out)), FIELD_NONE});
    }
}

struct event_encoder *event_encoder_new(const struct input *input)
{
    struct event_encoder *encoder = memory_new(1, sizeof *encoder);
    encoder->input = input;
    encoder->key_field = input->key;
    encoder->value.quotes_all = input->changes == CHANGES_CANAL;
    build_template(encoder, &encoder->value, "@value.", true);
    build_template(encoder, &encoder->key, "@key.", false);
    for (int i = 0; i < (int)input->field_count; i++) {
        if (span_starts(span_of(input->fields[i].path), "@header.")) {
            LIST_PUSH(encoder->header_fields, i);
        } else if (strcmp(input->fields[i].path, "@key") == 0) {
            encoder->key_field = i;
        }
    }
    return encoder;
}

void event_encoder_free(struct event_encoder *encoder)
{
    if (encoder != NULL) {
        free(encoder->value.pieces.items);
        free(encoder->key.pieces.items);
        free(encoder->header_fields.items);
        buffer_free(&encoder->value.out);
        buffer_free(&encoder->key.out);
        buffer_free(&encoder->headers);
        arena_free(&encoder->arena);
        free(encoder);
    }
}

static struct span fill(struct template *template, const struct value *values)
{
    template->out.length = 0;
    for (size_t i = 0; i < template->pieces.count; i++) {
        const struct piece *piece = &template->pieces.items[i];
        buffer_add(&template->out, piece->text);
        if (piece->quoted && values[piece->field].kind == VALUE_NUMBER) {
            json_write_string(&template->out, values[piece->field].text);
        } else if (template->quotes_all && piece->quoted && values[piece->field].kind == VALUE_BOOLEAN) {
            json_write_string(&template->out,
                              span_of(span_is(values[piece->field].text, "true") ? "1" : "0"));
        } else if (piece->field != FIELD_NONE) {
            json_write_value(&template->out, &values[piece->field]);
        }
    }
    return buffer_span(&template->out);
}

void event_encode(struct event_encoder *encoder, const struct value *values, struct record *record)
{
    record->value = fill(&encoder->value, values);
    record->key = (struct span){0};
    if (encoder->key.pieces.count > 0) {
        record->key = fill(&encoder->key, values);
    } else if (encoder->key_field != FIELD_NONE && !value_is_null(&values[encoder->key_field])) {
        record->key = values[encoder->key_field].text;
    }
    encoder->headers.length = 0;
    for (size_t i = 0; i < encoder->header_fields.count; i++) {
        int field = encoder->header_fields.items[i];
        if (!value_is_null(&values[field])) {
            record_add_header(&encoder->headers,
                              span_of(encoder->input->fields[field].path + strlen("@header.")),
                              values[field].text);
        }
    }
    record->headers = (struct span){encoder->headers.data, encoder->headers.length};
}

/* Widens a member's value to the whole member and one of the commas beside it. */
static struct span whole_member(struct span json, struct span value)
{
    const char *begin = value.data;
    const char *end = value.data + value.length;
    for (int quotes = 0; begin > json.data + 1 && quotes < 2;) {
        begin--;
        quotes += *begin == '"' && begin[-1] != '\\';
    }
    while (isspace((unsigned char)*end)) {
        end++;
    }
    if (*end == ',') {
        return span_between(begin, end + 1);
    }
    while (isspace((unsigned char)begin[-1])) {
        begin--;
    }
    return span_between(begin - (begin[-1] == ','), end);
}

bool event_replace(const struct event *event, int field, const struct value *replacement,
                   struct record *record, struct buffer *out)
{
    const struct wire_format *format = field_reader_format(event->field_reader);
    if (format != NULL) {
        const struct field_slot *slot =
            field != FIELD_NONE ? field_reader_slot(event->field_reader, (size_t)field) : NULL;
        out->length = 0;
        bool ok = slot != NULL && slot->value->kind != VALUE_ABSENT &&
                  format->replace_field(out, record->value, slot, replacement);
        record->value = ok ? buffer_span(out) : record->value;
        return ok;
    }
    struct span json = record->value;
    struct span old = field == FIELD_NONE ? (struct span){0} : event->values[field].raw;
    if ((uintptr_t)old.data <= (uintptr_t)json.data ||
        (uintptr_t)old.data >= (uintptr_t)json.data + json.length) {
        return false;
    }
    old = replacement->kind == VALUE_ABSENT ? whole_member(json, old) : old;
    out->length = 0;
    buffer_add(out, span_between(json.data, old.data));
    if (replacement->kind != VALUE_ABSENT) {
        json_write_value(out, replacement);
    }
    buffer_add(out, span_between(old.data + old.length, json.data + json.length));
    record->value = buffer_span(out);
    return true;
}

struct value event_time_value(const struct field *field, int64_t time_ms, struct buffer *text)
{
    text->length = 0;
    timestamp_write(text, &field->format, time_ms);
    return (struct value){.kind = timestamp_is_number(&field->format) ? VALUE_NUMBER : VALUE_STRING,
                          .text = buffer_span(text)};
}

static bool give_wrong_type(const struct input *input, const struct event *event, struct record *record,
                            struct buffer *out)
{
    const struct value word = {VALUE_STRING, span_of("n/a")};
    for (int i = 0; i < (int)input->field_count; i++) {
        if (field_is_numeric(&input->fields[i]) && i != input->id &&
            event_replace(event, i, &word, record, out)) {
            return true;
        }
    }
    return event_replace(event, input->time, &word, record, out);
}

static bool give_unknown_schema(const struct input *input, const struct event *event, struct record *record,
                                struct buffer *out)
{
    if (input->schema == FIELD_NONE) {
        return false;
    }
    bool is_number = event->values[input->schema].kind == VALUE_NUMBER;
    struct value version = {is_number ? VALUE_NUMBER : VALUE_STRING, span_of("999999")};
    return event_replace(event, input->schema, &version, record, out);
}

static bool damage_frame(const struct input *input, enum damage damage, struct record *record,
                         struct buffer *out)
{
    const char wrong_magic = 0x7f;
    struct frame frame;
    if (input->wire.framing == FRAMING_NONE || !frame_find(record, PART_VALUE, &frame) || frame.in_header) {
        return false;
    }
    /* A wrong magic byte keeps no local ID behind it, which would mean nothing outside this process. */
    frame.schema_id = schema_id_of_number(damage == DAMAGE_WRONG_MAGIC ? 1 : SCHEMA_ID_UNKNOWN);
    frame.schema_id.bytes[0] = damage == DAMAGE_WRONG_MAGIC ? wrong_magic : 0;
    frame_replace(record, PART_VALUE, &frame, out, NULL);
    return true;
}

/* The kinds that a format with tags has its own way of. */
static bool damage_tagged(const struct input *input, enum damage damage, struct record *record,
                          struct buffer *out)
{
    struct frame frame;
    const struct schema *schema = frame_open(&input->wire, record, PART_VALUE, &frame);
    if (schema == NULL || schema->format->damage == NULL) {
        return false;
    }
    if (damage == DAMAGE_BAD_MESSAGE_INDEX) {
        if (frame.schema_id.length == 0 || frame.in_header) {
            return false;
        }
        frame.indexes = span_of("\x02\x01"); /* one index, of -1 */
        frame_replace(record, PART_VALUE, &frame, out, NULL);
        return true;
    }
    buffer_add(out, span_between(record->value.data, frame.body.data));
    bool ok = schema->format->damage(out, schema, frame.body,
                                     damage == DAMAGE_TRUNCATED      ? BODY_CUT_IN_A_FIELD
                                     : damage == DAMAGE_INVALID_UTF8 ? BODY_WITH_BAD_UTF8
                                                                     : BODY_WITH_BAD_WIRE_TYPE);
    record->value = ok ? buffer_span(out) : record->value;
    return ok;
}

bool event_damage(const struct input *input, const struct event *event, enum damage damage,
                  struct record *record, struct buffer *out)
{
    const struct value absent = {0};
    bool has_schema = field_reader_format(event->field_reader) != NULL;
    /* Avro's readers fix a string that is not UTF-8, and so would disagree with us for no fault of theirs.
     */
    const char *quote = has_schema ? NULL : memchr(record->value.data, '"', record->value.length);
    size_t kept = has_schema ? LESSER(record->value.length, SCHEMA_ID_NUMBER_BYTES) : 0;
    out->length = 0;
    if (damage >= DAMAGE_BAD_WIRE_TYPE || (has_schema && field_reader_format(event->field_reader)->has_tags &&
                                           (damage == DAMAGE_TRUNCATED || damage == DAMAGE_INVALID_UTF8))) {
        return damage_tagged(input, damage, record, out);
    }
    switch (damage) {
    case DAMAGE_TRUNCATED:
        buffer_add(out, (struct span){record->value.data, GREATER(record->value.length * 2 / 3, kept)});
        break;
    case DAMAGE_NOT_JSON:
        buffer_add_text(out, "502 Bad Gateway at ");
        calendar_write(out, event->time_ms, true);
        break;
    case DAMAGE_INVALID_UTF8:
        if (quote == NULL) {
            return false;
        }
        buffer_add(out, span_between(record->value.data, quote + 1));
        buffer_add_text(out, "\xc3\x28\xff");
        buffer_add(out, span_between(quote + 1, record->value.data + record->value.length));
        break;
    case DAMAGE_MISSING_FIELD:
        return event_replace(event, input->time, &absent, record, out) ||
               event_replace(event, input->id, &absent, record, out);
    case DAMAGE_WRONG_TYPE:
        return give_wrong_type(input, event, record, out);
    case DAMAGE_UNKNOWN_SCHEMA:
        return give_unknown_schema(input, event, record, out);
    case DAMAGE_WRONG_MAGIC:
    case DAMAGE_UNKNOWN_SCHEMA_ID:
        return has_schema && damage_frame(input, damage, record, out);
    default:
        break;
    }
    record->value = damage == DAMAGE_TOMBSTONE ? (struct span){0} : buffer_span(out);
    return true;
}
