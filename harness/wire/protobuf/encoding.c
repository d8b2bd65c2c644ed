#include "wire/protobuf/encoding.h"

/* The end of a group is found by reading all that lies in it. */
bool proto_read_group(struct proto_cursor *cursor, struct proto_item *item)
{
    if (item->wire_type != PROTO_WIRE_GROUP) {
        return proto_fail(cursor, item->wire_type == PROTO_WIRE_GROUP_END
                                      ? "a Protobuf group ends that did not begin"
                                      : "a Protobuf field has a wire type that does not exist");
    }
    if (++cursor->depth > PROTO_DEPTH_MAX) {
        return proto_fail(cursor, PROTO_TOO_DEEP);
    }
    const char *begin = cursor->in.at;
    struct proto_item inner;
    do {
        struct unpacker ahead = cursor->in;
        if (unpack_unsigned(&ahead) == ((uint64_t)item->number << 3 | PROTO_WIRE_GROUP_END) &&
            ahead.at - cursor->in.at <= PROTO_TAG_BYTES_MAX) {
            item->bytes = span_between(begin, cursor->in.at);
            cursor->in = ahead;
            cursor->depth--;
            return true;
        }
    } while (proto_step(cursor, &inner));
    return proto_fail(cursor, cursor->problem != NULL ? cursor->problem : PROTO_CUT);
}

bool proto_step(struct proto_cursor *cursor, struct proto_item *item)
{
    return proto_next(cursor, item);
}

bool proto_step_to(struct proto_cursor *cursor, uint32_t number, struct proto_item *item)
{
    while (proto_step(cursor, item)) {
        if (item->number == number) {
            return true;
        }
    }
    return false;
}

struct proto_item proto_last(struct span body, uint32_t number)
{
    struct proto_item last = {0};
    struct proto_item item;
    for (struct proto_cursor cursor = proto_cursor_of(body); proto_step_to(&cursor, number, &item);) {
        last = item;
    }
    return last;
}

void proto_add_tag(struct buffer *out, uint32_t number, enum proto_wire_type wire_type)
{
    pack_unsigned(out, (uint64_t)number << 3 | wire_type);
}

void proto_add_bits(struct buffer *out, enum proto_wire_type wire_type, uint64_t bits)
{
    if (wire_type == PROTO_WIRE_VARINT) {
        pack_unsigned(out, bits);
        return;
    }
    bits = htole64(bits);
    buffer_add(out, (struct span){(const char *)&bits,
                                  wire_type == PROTO_WIRE_FIXED32 ? sizeof(uint32_t) : sizeof bits});
}

void proto_add_varint(struct buffer *out, uint32_t number, uint64_t value)
{
    proto_add_tag(out, number, PROTO_WIRE_VARINT);
    pack_unsigned(out, value);
}

void proto_add_bytes(struct buffer *out, uint32_t number, struct span bytes)
{
    proto_add_tag(out, number, PROTO_WIRE_BYTES);
    pack_unsigned(out, bytes.length);
    buffer_add(out, bytes);
}

size_t proto_begin_bytes(struct buffer *out, uint32_t number)
{
    proto_add_tag(out, number, PROTO_WIRE_BYTES);
    return out->length;
}

void proto_end_bytes(struct buffer *out, size_t begun)
{
    char length[PUT_INTEGER_MAX];
    size_t size = (size_t)(put_unsigned(length, out->length - begun) - length);
    (void)buffer_reserve(out, size);
    memmove(out->data + begun + size, out->data + begun, out->length - begun);
    memcpy(out->data + begun, length, size);
    out->length += size;
}
