#include "wire/schema_frame.h"

static const char *const header_names[PART_COUNT] = {"__key_schema_id", "__value_schema_id"};

bool frame_find(const struct record *record, enum record_part part, struct frame *frame)
{
    struct span bytes = record_part(record, part);
    struct span header =
        record->headers.length > 0 ? record_header(record, span_of(header_names[part])) : (struct span){0};
    if (bytes.data != NULL && ((header.length == SCHEMA_ID_GUID_BYTES && header.data[0] == 1) ||
                               (header.length == SCHEMA_ID_NUMBER_BYTES && header.data[0] == 0))) {
        *frame = (struct frame){{header.length}, true, bytes};
        memcpy(frame->schema_id.bytes, header.data, header.length);
        return true;
    }
    if (bytes.data == NULL || bytes.length < SCHEMA_ID_NUMBER_BYTES || bytes.data[0] != 0) {
        return false;
    }
    *frame = (struct frame){{SCHEMA_ID_NUMBER_BYTES}, false, span_after(bytes, SCHEMA_ID_NUMBER_BYTES)};
    memcpy(frame->schema_id.bytes, bytes.data, SCHEMA_ID_NUMBER_BYTES);
    return true;
}

bool frame_resolve(struct schema_cache *cache, const struct wire *wire, enum record_part part,
                   const struct schema_id *schema_id, const struct cached_schema **out, struct error *error)
{
    const struct encoding *encoding = wire_part(wire, part);
    if (encoding->format != NULL && wire->framing != FRAMING_NONE) {
        return schema_cache_find(cache, schema_id, encoding->subject, encoding->schema, out, error);
    }
    *out = part == PART_VALUE ? schema_cache_peek(cache, schema_id) : NULL;
    if (*out != NULL && ((*out)->schema == NULL || !(*out)->is_local)) {
        *out = NULL;
    }
    return true;
}

const struct cached_schema *frame_prefix_schema(const struct wire *wire, const struct record *record)
{
    struct frame frame;
    const struct cached_schema *cached = frame_find(record, PART_VALUE, &frame) && !frame.in_header
                                             ? schema_cache_peek(wire->cache, &frame.schema_id)
                                             : NULL;
    return cached != NULL && cached->schema != NULL ? cached : NULL;
}

struct span frame_show(const struct wire *wire, const struct record *record, enum record_part part,
                       struct buffer *out)
{
    struct frame frame;
    struct span bytes = record_part(record, part);
    const struct cached_schema *cached =
        frame_find(record, part, &frame) ? schema_cache_peek(wire->cache, &frame.schema_id) : NULL;
    if (cached == NULL && wire->framing == FRAMING_NONE && bytes.data != NULL) {
        cached = wire_part(wire, part)->schema;
        frame.body = bytes;
    }
    out->length = 0;
    return cached != NULL && cached->schema != NULL &&
                   cached->schema->format->to_json(out, cached->schema, frame.body) == NULL
               ? buffer_span(out)
               : bytes;
}

void frame_replace(struct record *record, enum record_part part, const struct frame *frame,
                   struct buffer *bytes, struct buffer *headers)
{
    bytes->length = 0;
    buffer_add(bytes, frame->in_header ? span_of("") : schema_id_span(&frame->schema_id));
    buffer_add(bytes, frame->body);
    *(part == PART_KEY ? &record->key : &record->value) = buffer_span(bytes);
    if (!frame->in_header) {
        return;
    }
    headers->length = 0;
    for (struct unpacker in = unpacker_of(record->headers); unpacker_more(&in);) {
        struct span name = unpack_span(&in);
        struct span value = unpack_span(&in);
        if (!span_is(name, header_names[part])) {
            record_add_header(headers, name, value);
        }
    }
    record_add_header(headers, span_of(header_names[part]), schema_id_span(&frame->schema_id));
    record->headers = buffer_span(headers);
}
