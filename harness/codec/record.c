#include "codec/record.h"

void record_pack(struct buffer *out, const struct record *record, struct record_trail *trail)
{
    pack_signed(out, record->partition);
    pack_delta(out, record->offset, &trail->offset);
    pack_delta(out, record->timestamp_ms, &trail->timestamp_ms);
    pack_delta(out, record->seen_ms, &trail->seen_ms);
    pack_unsigned(out, record->marks);
    pack_unsigned(out, record->faults);
    pack_span(out, record->key);
    pack_span(out, record->headers);
    pack_span(out, record->value);
}

void record_unpack(struct unpacker *in, struct record *record, struct record_trail *trail)
{
    int64_t partition = unpack_signed(in);
    record->partition = (int32_t)partition;
    record->offset = unpack_delta(in, &trail->offset);
    record->timestamp_ms = unpack_delta(in, &trail->timestamp_ms);
    record->seen_ms = unpack_delta(in, &trail->seen_ms);
    record->marks = (uint32_t)unpack_unsigned(in);
    record->faults = unpack_unsigned(in);
    record->key = unpack_span(in);
    record->headers = unpack_span(in);
    record->value = unpack_span(in);
    in->failed |= partition < PARTITION_NONE || partition > PARTITION_NUMBER_MAX || record->offset < 0 ||
                  record->offset == INT64_MAX;
}

void record_add_header(struct buffer *headers, struct span name, struct span value)
{
    pack_span(headers, name);
    pack_span(headers, value);
}

struct span record_header(const struct record *record, struct span name)
{
    struct span found = {0};
    for (struct unpacker in = unpacker_of(record->headers); unpacker_more(&in);) {
        bool wanted = span_equal(unpack_span(&in), name);
        struct span value = unpack_span(&in);
        found = wanted ? value : found;
    }
    return found;
}

void record_write_place(struct buffer *out, const struct record *record)
{
    if (record->partition == PARTITION_NONE) {
        buffer_add_text(out, "line");
    } else {
        buffer_add_integer(out, record->partition);
    }
    buffer_add_char(out, ':');
    buffer_add_integer(out, record->offset);
}
