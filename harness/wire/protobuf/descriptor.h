/* Protobuf's types, as descriptors declare them.
 *
 * A schema's `text` is a descriptor set, as protoc writes one, with its own file last. If it names its
 * message, one more field of the set holds that name. A schema's `root` is a struct proto_message. */
#ifndef WIRE_PROTOBUF_DESCRIPTOR_H
#define WIRE_PROTOBUF_DESCRIPTOR_H

#include "wire/format.h"
#include "wire/protobuf/encoding.h"

/* Field numbers and values of google/protobuf/descriptor.proto. */
enum {
    PROTO_NAME = 1, /* of a file, a message, a field, an enum and its values */
    PROTO_SET_FILE = 1,
    PROTO_SET_MESSAGE_NAME = 1000, /* our own */
    PROTO_FILE_PACKAGE = 2,
    PROTO_FILE_IMPORT = 3,
    PROTO_FILE_MESSAGE = 4,
    PROTO_FILE_ENUM = 5,
    PROTO_FILE_SOURCE_INFO = 9,
    PROTO_FILE_SYNTAX = 12,
    PROTO_MESSAGE_FIELD = 2,
    PROTO_MESSAGE_NESTED = 3,
    PROTO_MESSAGE_ENUM = 4,
    PROTO_MESSAGE_OPTIONS = 7,
    PROTO_MESSAGE_ONEOF = 8,
    PROTO_MESSAGE_RESERVED = 9,
    PROTO_RANGE_START = 1,
    PROTO_RANGE_END = 2,
    PROTO_OPTION_MAP_ENTRY = 7,
    PROTO_FIELD_NUMBER = 3,
    PROTO_FIELD_LABEL = 4,
    PROTO_FIELD_TYPE = 5,
    PROTO_FIELD_TYPE_NAME = 6,
    PROTO_FIELD_DEFAULT = 7,
    PROTO_FIELD_ONEOF = 9,
    PROTO_FIELD_JSON_NAME = 10,
    PROTO_FIELD_PROTO3_OPTIONAL = 17,
    PROTO_ENUM_VALUE = 2,
    PROTO_VALUE_NUMBER = 2,
    PROTO_LABEL_OPTIONAL = 1,
    PROTO_LABEL_REQUIRED = 2,
    PROTO_LABEL_REPEATED = 3,
};

/* Numbered as in a descriptor. */
enum proto_type {
    PROTO_DOUBLE = 1,
    PROTO_FLOAT,
    PROTO_INT64,
    PROTO_UINT64,
    PROTO_INT32,
    PROTO_FIXED64,
    PROTO_FIXED32,
    PROTO_BOOL,
    PROTO_STRING,
    PROTO_GROUP,
    PROTO_MESSAGE,
    PROTO_BYTES,
    PROTO_UINT32,
    PROTO_ENUM,
    PROTO_SFIXED32,
    PROTO_SFIXED64,
    PROTO_SINT32,
    PROTO_SINT64,
    PROTO_TYPE_END
};

struct proto_type_facts {
    const char *name;
    enum proto_wire_type wire_type;
    int integer_bits; /* 0 if it is no integer */
    bool is_signed, is_zigzag;
};

extern const struct proto_type_facts proto_type_facts[PROTO_TYPE_END];

/* What a message stands for. From PROTO_WRAPPER on it reads as one value, and has the fields listed. */
enum proto_meaning {
    PROTO_PLAIN,
    PROTO_MAP_ENTRY,      /* key, value */
    PROTO_UNDECLARED,     /* a type of Google's or Confluent's that neither the schema nor we declare */
    PROTO_WRAPPER,        /* value */
    PROTO_TIMESTAMP,      /* seconds, nanos */
    PROTO_BINARY_DECIMAL, /* value, precision, scale */
    PROTO_TEXT_DECIMAL,   /* value */
    PROTO_MONEY,          /* currency_code, units, nanos */
};

struct proto_symbol {
    struct span name;
    int32_t number;
};

struct proto_enum {
    struct proto_symbol *symbols;
    size_t count;
    bool is_closed; /* as in proto2: a number with no name leaves the field unset */
};

struct proto_field {
    uint32_t number;
    enum proto_type type;
    enum proto_wire_type wire_type;
    bool is_repeated, is_required;
    bool has_presence; /* it is written whenever it is set, even to zero */
    bool is_nullable;  /* it has presence, and no default of its own */
    bool is_proto3;
    const struct proto_message *message;     /* of a message or a group, else NULL */
    const struct proto_enum *symbols;        /* of an enum, else NULL */
    const struct proto_field *next_in_oneof; /* a ring, of itself alone outside a oneof */
    uint64_t default_bits;
    struct span default_bytes;
    struct span name, json_name;
    struct span descriptor;
};

struct proto_message {
    struct proto_field *fields; /* in the order of their numbers */
    size_t field_count;
    uint16_t *positions; /* by number, below `position_count`: one more than the field's index, or 0 */
    size_t position_count;
    enum proto_meaning meaning;
    struct schema schema; /* the same schema, with this message as its root */
    struct proto_message **nested;
    size_t nested_count;
    const struct proto_message *file; /* has the schema's top-level messages as its `nested` */
    struct span descriptor;
};

/* Fills a schema from its `text`, whose last file is its own. */
MUST_USE bool proto_read_descriptors(struct schema *schema, struct error *error);

/* Gives the fields their details. `find_type` is for proto_read_descriptors's own use. */
struct proto_scope {
    bool is_proto3;
    bool (*find_type)(void *context, const struct proto_message *from, struct span name,
                      struct proto_field *field, struct error *error);
    void *context;
    struct arena *arena;
};

MUST_USE bool proto_read_fields(struct proto_message *message, const struct proto_scope *scope,
                                struct error *error);

bool proto_is_identifier(struct span name);
const struct proto_field *proto_search_field(const struct proto_message *message, uint32_t number);

/* NULL if there is none. */
ALWAYS_INLINE const struct proto_field *proto_field_numbered(const struct proto_message *message,
                                                             uint32_t number)
{
    if (number >= message->position_count) {
        return proto_search_field(message, number);
    }
    return message->positions[number] != 0 ? &message->fields[message->positions[number] - 1] : NULL;
}

const struct proto_field *proto_field_named(const struct proto_message *message, struct span name,
                                            bool folds_case);
const struct proto_symbol *proto_symbol_numbered(const struct proto_enum *symbols, int32_t number);
const struct proto_symbol *proto_symbol_named(const struct proto_enum *symbols, struct span name);

static inline bool proto_is_map(const struct proto_field *field)
{
    return field->is_repeated && field->message != NULL && field->message->meaning == PROTO_MAP_ENTRY;
}

static inline bool proto_is_number(const struct proto_field *field)
{
    return field->wire_type != PROTO_WIRE_BYTES && field->wire_type != PROTO_WIRE_GROUP;
}

/* For messages to people. */
static inline const char *proto_type_name(const struct proto_field *field)
{
    return field->message != NULL ? field->message->schema.name : proto_type_facts[field->type].name;
}

#endif
