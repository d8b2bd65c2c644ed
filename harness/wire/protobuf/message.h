/* Reading a message by its type. One pass over the bytes validates them, and leaves a cell for each field:
 *
 *     0a 01 41   10 07   22 02 08 05   10 09        id: "A"    amount: 9    note: unset    at -> seconds: 5
 *
 * The last scalar wins, and a oneof's member clears the others. What needs more than its last item (a list,
 * a map, a message that came in pieces) is put together only if it is asked for, from the cell's extent. */
#ifndef WIRE_PROTOBUF_MESSAGE_H
#define WIRE_PROTOBUF_MESSAGE_H

#include "wire/field_slot.h"
#include "wire/protobuf/descriptor.h"

enum {
    PROTO_JSON_BYTES_MAX = 64 << 20
};

#define PROTO_TOO_BIG "the Protobuf is past the limit of 64 MiB as JSON"
#define PROTO_CURRENCY "currency_code"
#define PROTO_NULL ((struct value){VALUE_NULL, span_of("null")})

struct proto_cell {
    size_t count;             /* of items; 0 if the field is unset, and then nothing else is valid */
    uint64_t bits;            /* of the last item */
    struct span bytes;        /* the same */
    struct span extent;       /* from its first item to its last */
    struct proto_cell *inner; /* may be NULL; else the same pass fills these for a message */
};

/* `cells` has one for each field, or is NULL. Returns NULL, or what is wrong with the body. */
const char *proto_scan(const struct proto_message *message, struct span body, struct proto_cell *cells);

/* What follows needs a body that proto_scan has accepted. */

void proto_rescan(const struct proto_message *message, struct span body, struct proto_cell *cells);

/* The cells of the message in this cell, with its pieces merged. An unset one is empty. */
struct proto_cell *proto_open(const struct proto_message *message, struct proto_cell *cell,
                              struct arena *scratch);

/* Walks a repeated field, whether it is packed or not. */
struct proto_elements {
    const struct proto_field *field;
    struct proto_cursor items;
    struct unpacker packed;
};

struct proto_elements proto_elements_of(const struct proto_field *field, const struct proto_cell *cell);
bool proto_elements_next(struct proto_elements *elements, struct proto_cell *element);

struct proto_entry {
    struct span key; /* as text */
    struct proto_cell *value;
    struct span bytes;
};

/* A map's entries in the order of their keys, with the last of each key. */
size_t proto_entries(struct proto_entry **out, const struct proto_field *field, const struct proto_cell *cell,
                     struct buffer *text, struct arena *scratch);

/* Where values are made. Text that is not in the record or the schema is appended to `text`, so a value lasts
 * until that changes or the arena is emptied. */
struct proto_output {
    struct field_request request;
    struct buffer *text;
    struct arena *scratch;
};

/* A field's value: null only if it may be, and a list, a map or a plain message as JSON. */
struct value proto_field_value(const struct proto_field *field, struct proto_cell *cell,
                               const struct proto_output *output);

/* The same for a field that is known not to be null, without the copy that a returned value costs each
 * record. */
void proto_set_value(struct value *out, const struct proto_field *field, struct proto_cell *cell,
                     const struct proto_output *output);

/* One element of a repeated field, or a field that is known not to be null. */
struct value proto_single_value(const struct proto_field *field, struct proto_cell *cell,
                                const struct proto_output *output);
struct value proto_message_value(const struct proto_message *message, struct proto_cell *cells,
                                 const struct proto_output *output);

/* An integer's bits as a number of its type. An unsigned one of 64 bits may come out negative. */
static inline int64_t proto_integer(enum proto_type type, uint64_t bits)
{
    const struct proto_type_facts *facts = &proto_type_facts[type];
    bits = facts->integer_bits == 32 ? (uint32_t)bits : bits;
    bits = facts->is_zigzag ? bits >> 1 ^ (0 - (bits & 1)) : bits;
    return facts->integer_bits == 32 && facts->is_signed ? (int32_t)bits : (int64_t)bits;
}

#endif
