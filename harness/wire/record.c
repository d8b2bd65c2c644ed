#include "wire/record.h"

/* The input is stored above the marks, so that a record of the first input takes no byte for it. */
enum {
    INPUT_SHIFT = 16
};

void record_pack(struct buffer *out, const struct record *record, struct record_trail *trail)
{
    size_t room =
        9 * (size_t)PUT_INTEGER_MAX + record->key.length + record->headers.length + record->value.length;
    char *at = put_signed(buffer_reserve(out, room), record->partition);
    at = put_delta(at, record->offset, &trail->offset);
    at = put_delta(at, record->timestamp_ms, &trail->timestamp_ms);
    at = put_delta(at, record->seen_ms, &trail->seen_ms);
    at = put_unsigned(put_unsigned(at, record->marks | record->input << INPUT_SHIFT), record->faults);
    pack_end(out, put_span(put_span(put_span(at, record->key), record->headers), record->value));
}

void record_unpack(struct unpacker *in, struct record *record, struct record_trail *trail)
{
    struct unpacker rest = *in; /* A copy stays in registers. */
    int64_t partition = unpack_signed(&rest);
    record->partition = (int32_t)partition;
    record->offset = unpack_delta(&rest, &trail->offset);
    record->timestamp_ms = unpack_delta(&rest, &trail->timestamp_ms);
    record->seen_ms = unpack_delta(&rest, &trail->seen_ms);
    uint32_t marks = (uint32_t)unpack_unsigned(&rest);
    record->marks = marks & ((1U << INPUT_SHIFT) - 1);
    record->input = marks >> INPUT_SHIFT;
    record->faults = unpack_unsigned(&rest);
    record->key = unpack_span(&rest);
    record->headers = unpack_span(&rest);
    record->value = unpack_span(&rest);
    in->at = rest.at;
    in->failed = rest.failed || partition < PARTITION_NONE || partition > PARTITION_NUMBER_MAX ||
                 record->offset < 0 || record->offset == INT64_MAX;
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
