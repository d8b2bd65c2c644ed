#include "codec/frame.h"

#include "codec/avro_datum.h"

static const char *const header_names[PART_COUNT] = {"__key_schema_id", "__value_schema_id"};

bool frame_find(const struct record *record, enum record_part part, struct frame *frame)
{
    struct span bytes = record_part(record, part);
    struct span header =
        record->headers.length > 0 ? record_header(record, span_of(header_names[part])) : (struct span){0};
    if (bytes.data != NULL && ((header.length == TAG_GUID_BYTES && header.data[0] == 1) ||
                               (header.length == TAG_ID_BYTES && header.data[0] == 0))) {
        *frame = (struct frame){{header.length}, true, bytes};
        memcpy(frame->tag.bytes, header.data, header.length);
        return true;
    }
    if (bytes.data == NULL || bytes.length < TAG_ID_BYTES || bytes.data[0] != 0) {
        return false;
    }
    *frame = (struct frame){{TAG_ID_BYTES}, false, span_after(bytes, TAG_ID_BYTES)};
    memcpy(frame->tag.bytes, bytes.data, TAG_ID_BYTES);
    return true;
}

bool frame_resolve(struct shelf *shelf, const struct wire *wire, enum record_part part, const struct tag *tag,
                   const struct shelved **out, struct error *error)
{
    const struct encoding *encoding = wire_part(wire, part);
    if (encoding->format == WIRE_AVRO && wire->framing != FRAMING_NONE) {
        return shelf_find(shelf, tag, encoding->schema, out, error);
    }
    *out = part == PART_VALUE ? shelf_peek(shelf, tag) : NULL;
    if (*out != NULL && ((*out)->schema == NULL || !(*out)->is_local)) {
        *out = NULL;
    }
    return true;
}

struct span frame_show(const struct wire *wire, const struct record *record, enum record_part part,
                       struct buffer *out)
{
    struct frame frame;
    struct span bytes = record_part(record, part);
    const struct shelved *shelved =
        frame_find(record, part, &frame) ? shelf_peek(wire->shelf, &frame.tag) : NULL;
    if (shelved == NULL && wire->framing == FRAMING_NONE && bytes.data != NULL) {
        shelved = wire_part(wire, part)->schema;
        frame.body = bytes;
    }
    out->length = 0;
    return shelved != NULL && shelved->schema != NULL &&
                   avro_to_json(out, shelved->schema->root, frame.body) == NULL
               ? buffer_span(out)
               : bytes;
}

void frame_replace(struct record *record, enum record_part part, const struct frame *frame,
                   struct buffer *bytes, struct buffer *headers)
{
    bytes->length = 0;
    buffer_add(bytes, frame->in_header ? span_of("") : tag_span(&frame->tag));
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
    record_add_header(headers, span_of(header_names[part]), tag_span(&frame->tag));
    record->headers = buffer_span(headers);
}
