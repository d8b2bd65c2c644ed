#include "wire/schema_frame.h"

static const char *const header_names[PART_COUNT] = {"__key_schema_id", "__value_schema_id"};

struct span frame_header(const struct record *record, enum record_part part)
{
    return record->headers.length > 0 ? record_header(record, span_of(header_names[part])) : (struct span){0};
}

/* Takes a schema ID, of either form, off the bytes. */
static bool take_schema_id(struct span *bytes, struct schema_id *schema_id)
{
    if (bytes->data == NULL) {
        return false;
    }
    size_t length = bytes->length > 0 && bytes->data[0] == 1 ? SCHEMA_ID_GUID_BYTES : SCHEMA_ID_NUMBER_BYTES;
    if (bytes->length < length || (unsigned char)bytes->data[0] > 1) {
        return false;
    }
    *schema_id = (struct schema_id){length};
    memcpy(schema_id->bytes, bytes->data, length);
    *bytes = span_after(*bytes, length);
    return true;
}

bool frame_find(const struct record *record, enum record_part part, struct frame *frame)
{
    struct span header = frame_header(record, part);
    frame->body = record_part(record, part);
    frame->in_header = frame->body.data != NULL && take_schema_id(&header, &frame->schema_id);
    frame->indexes = frame->in_header ? header : (struct span){0};
    return frame->in_header || take_schema_id(&frame->body, &frame->schema_id);
}

bool frame_is_header(struct span name, struct span value)
{
    struct schema_id schema_id;
    if ((!span_is(name, header_names[PART_KEY]) && !span_is(name, header_names[PART_VALUE])) ||
        !take_schema_id(&value, &schema_id)) {
        return false;
    }
    struct unpacker in = unpacker_of(value);
    for (int64_t count = unpack_signed(&in); count > 0 && !in.failed; count--) {
        (void)unpack_signed(&in);
    }
    return in.at == in.end && (value.length == 0 || !in.failed);
}

static bool has_own_tags(const struct encoding *encoding)
{
    return encoding->format != NULL && encoding->format->has_tags && encoding->schema != NULL;
}

/* With no registry, a packet keeps a file's message for each ID that was read as that. Events and results may
 * share a file, and so an ID, and each must be read as its own message again. */
static const struct cached_schema *prefer_own(const struct encoding *encoding,
                                              const struct cached_schema *cached)
{
    return has_own_tags(encoding) && cached->schema != NULL && cached->schema->names_message &&
                   !cached->is_local
               ? encoding->schema
               : cached;
}

static const struct cached_schema *peek_local(struct schema_cache *cache, const struct schema_id *schema_id)
{
    const struct cached_schema *cached = schema_cache_peek(cache, schema_id);
    return cached != NULL && cached->schema != NULL && cached->is_local ? cached : NULL;
}

bool frame_resolve(struct schema_cache *cache, const struct wire *wire, enum record_part part,
                   const struct schema_id *schema_id, const struct cached_schema **out, struct error *error)
{
    const struct encoding *encoding = wire_part(wire, part);
    if (encoding->format == NULL || wire->framing == FRAMING_NONE) {
        *out = part == PART_VALUE ? peek_local(cache, schema_id) : NULL;
        return true;
    }
    if (!schema_cache_find(cache, schema_id, encoding->subject, encoding->schema, out, error)) {
        return false;
    }
    *out = prefer_own(encoding, *out);
    return true;
}

enum message_choice frame_choose_message(struct frame *frame, const struct encoding *encoding,
                                         const struct schema **schema)
{
    if ((*schema)->format->choose_message == NULL) {
        return MESSAGE_FOUND;
    }
    struct span before = frame->in_header ? frame->indexes : frame->body;
    struct span rest = before;
    enum message_choice choice = (*schema)->format->choose_message(
        schema, encoding->schema != NULL ? encoding->schema->schema->name : encoding->message, &rest);
    if (choice == MESSAGE_FOUND && !frame->in_header) {
        frame->indexes = span_between(before.data, rest.data);
        frame->body = rest;
    }
    return choice;
}

bool frame_is_bare(const struct wire *wire, enum record_part part, struct span bytes)
{
    const struct encoding *encoding = wire_part(wire, part);
    return bytes.data != NULL && encoding->format != NULL &&
           (wire->framing == FRAMING_NONE || (has_own_tags(encoding) && !wire->states_framing &&
                                              (bytes.length == 0 || (unsigned char)bytes.data[0] > 1)));
}

const struct schema *frame_open(const struct wire *wire, const struct record *record, enum record_part part,
                                struct frame *frame)
{
    const struct encoding *encoding = wire_part(wire, part);
    const struct cached_schema *cached = NULL;
    bool is_framed = frame_find(record, part, frame);
    if (is_framed && wire->framing == FRAMING_NONE) {
        cached = peek_local(wire->cache, &frame->schema_id);
        is_framed = cached != NULL;
    } else if (is_framed) {
        cached = schema_cache_peek(wire->cache, &frame->schema_id);
        cached = cached != NULL ? prefer_own(encoding, cached)
                 : has_own_tags(encoding) && !schema_id_is_unknown(&frame->schema_id) ? encoding->schema
                                                                                      : NULL;
    }
    if (!is_framed) {
        *frame = (struct frame){.body = record_part(record, part)};
        return frame_is_bare(wire, part, frame->body) ? encoding->schema->schema : NULL;
    }
    const struct schema *schema = cached != NULL ? cached->schema : NULL;
    return schema != NULL && frame_choose_message(frame, encoding, &schema) == MESSAGE_FOUND ? schema : NULL;
}

const struct schema *frame_reading_schema(const struct encoding *encoding, const struct schema *writer)
{
    return has_own_tags(encoding) && writer->format == encoding->format &&
                   strcmp(writer->name, encoding->schema->schema->name) == 0
               ? encoding->schema->schema
               : writer;
}

struct span frame_show(const struct wire *wire, const struct record *record, enum record_part part,
                       struct buffer *out)
{
    struct frame frame;
    const struct schema *schema = frame_open(wire, record, part, &frame);
    out->length = 0;
    return schema != NULL && schema->format->to_json(out, schema, frame.body) == NULL
               ? buffer_span(out)
               : record_part(record, part);
}

static void replace_header(struct record *record, const char *header, struct span content,
                           struct buffer *headers)
{
    headers->length = 0;
    for (struct unpacker in = unpacker_of(record->headers); unpacker_more(&in);) {
        struct span name = unpack_span(&in);
        struct span value = unpack_span(&in);
        if (!span_is(name, header)) {
            record_add_header(headers, name, value);
        }
    }
    record_add_header(headers, span_of(header), content);
    record->headers = buffer_span(headers);
}

void frame_replace(struct record *record, enum record_part part, const struct frame *frame,
                   struct buffer *bytes, struct buffer *headers)
{
    bytes->length = 0;
    buffer_add(bytes, schema_id_span(&frame->schema_id));
    buffer_add(bytes, frame->indexes);
    if (frame->in_header) {
        replace_header(record, header_names[part], buffer_span(bytes), headers);
        bytes->length = 0;
    }
    buffer_add(bytes, frame->body);
    *(part == PART_KEY ? &record->key : &record->value) = buffer_span(bytes);
}
