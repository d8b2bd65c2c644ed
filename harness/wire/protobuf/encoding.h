/* Protobuf's encoding, which needs no schema: a message is a run of items, each a tag and a payload. */
#ifndef WIRE_PROTOBUF_ENCODING_H
#define WIRE_PROTOBUF_ENCODING_H

#include "base/pack.h"

enum {
    PROTO_DEPTH_MAX = 100,
    PROTO_TAG_BYTES_MAX = 5, /* and of a length */
    PROTO_NUMBER_MAX = (1 << 29) - 1
};

#define PROTO_CUT "the Protobuf ends inside a field"
#define PROTO_TOO_DEEP "the Protobuf is nested past the limit of 100"

enum proto_wire_type {
    PROTO_WIRE_VARINT,
    PROTO_WIRE_FIXED64,
    PROTO_WIRE_BYTES,
    PROTO_WIRE_GROUP,
    PROTO_WIRE_GROUP_END,
    PROTO_WIRE_FIXED32,
};

struct proto_cursor {
    struct unpacker in;
    int depth;
    const char *problem;
};

struct proto_item {
    uint32_t number;
    enum proto_wire_type wire_type;
    uint64_t bits;     /* of a varint or a fixed number */
    struct span bytes; /* what follows a length, or lies inside a group */
    struct span whole; /* with its tag */
};

static inline struct proto_cursor proto_cursor_of(struct span body)
{
    return (struct proto_cursor){unpacker_of(body)};
}

static inline bool proto_fail(struct proto_cursor *cursor, const char *problem)
{
    cursor->problem = problem;
    return false;
}

/* A varint or a fixed number, with no tag. Bad bytes set in->failed. */
ALWAYS_INLINE uint64_t proto_read_bits(struct unpacker *in, enum proto_wire_type wire_type)
{
    if (wire_type == PROTO_WIRE_VARINT) {
        return unpack_unsigned(in);
    }
    uint64_t wide = 0;
    uint32_t narrow = 0;
    struct span bytes = unpack_raw(in, wire_type == PROTO_WIRE_FIXED32 ? sizeof narrow : sizeof wide);
    if (bytes.length == sizeof wide) {
        memcpy(&wide, bytes.data, sizeof wide);
    } else if (bytes.length == sizeof narrow) {
        memcpy(&narrow, bytes.data, sizeof narrow);
    }
    return le64toh(wide) | le32toh(narrow);
}

/* The payload of an item that is neither a number nor bytes: a group, or a mistake. */
bool proto_read_group(struct proto_cursor *cursor, struct proto_item *item);

/* False at the end, and if there is a problem. */
ALWAYS_INLINE bool proto_next(struct proto_cursor *cursor, struct proto_item *item)
{
    struct unpacker *in = &cursor->in;
    const char *begin = in->at;
    if (begin == in->end) {
        return false;
    }
    uint64_t tag = unpack_unsigned(in);
    if (in->failed || tag < 8 || tag > UINT32_MAX || in->at - begin > PROTO_TAG_BYTES_MAX) {
        return proto_fail(cursor, in->failed && in->at == in->end ? PROTO_CUT
                                                                  : "a Protobuf field has no valid number");
    }
    *item = (struct proto_item){(uint32_t)(tag >> 3), (enum proto_wire_type)(tag & 7)};
    if (item->wire_type == PROTO_WIRE_BYTES) {
        const char *length_at = in->at;
        uint64_t length = unpack_unsigned(in);
        in->failed |= in->at - length_at > PROTO_TAG_BYTES_MAX;
        item->bytes = unpack_raw(in, length);
    } else if (item->wire_type < PROTO_WIRE_BYTES || item->wire_type == PROTO_WIRE_FIXED32) {
        item->bits = proto_read_bits(in, item->wire_type);
    } else {
        /* Through copies, so that the caller's can stay in registers. */
        struct proto_cursor outer = *cursor;
        struct proto_item group = *item;
        bool ok = proto_read_group(&outer, &group);
        *cursor = outer;
        item->bytes = group.bytes;
        if (!ok) {
            return false;
        }
    }
    item->whole = span_between(begin, in->at);
    return !in->failed || proto_fail(cursor, PROTO_CUT ", or has a number that is too long");
}

/* proto_next for code off the per-record path, where its size matters more. */
bool proto_step(struct proto_cursor *cursor, struct proto_item *item);

/* The next item with this number. */
bool proto_step_to(struct proto_cursor *cursor, uint32_t number, struct proto_item *item);

/* The last item with this number; a zeroed one if there is none. */
struct proto_item proto_last(struct span body, uint32_t number);

void proto_add_tag(struct buffer *out, uint32_t number, enum proto_wire_type wire_type);
void proto_add_bits(struct buffer *out, enum proto_wire_type wire_type, uint64_t bits);
void proto_add_varint(struct buffer *out, uint32_t number, uint64_t value);
void proto_add_bytes(struct buffer *out, uint32_t number, struct span bytes);

/* What is added between these two becomes the bytes of one item. */
size_t proto_begin_bytes(struct buffer *out, uint32_t number);
void proto_end_bytes(struct buffer *out, size_t begun);

#endif
