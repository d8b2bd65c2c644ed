/* The fields of one message, from their descriptors. */
#include <ctype.h>

#include "wire/binary_number.h"
#include "wire/protobuf/descriptor.h"
#include "wire/protobuf/files.h"

enum {
    FIELD_COUNT_MAX = 10000,
    POSITIONS_FREE = 64,
    POSITIONS_PER_FIELD = 8
};

const struct proto_type_facts proto_type_facts[PROTO_TYPE_END] = {
    [PROTO_DOUBLE] = {"double", PROTO_WIRE_FIXED64},
    [PROTO_FLOAT] = {"float", PROTO_WIRE_FIXED32},
    [PROTO_INT64] = {"int64", PROTO_WIRE_VARINT, 64, true},
    [PROTO_UINT64] = {"uint64", PROTO_WIRE_VARINT, 64},
    [PROTO_INT32] = {"int32", PROTO_WIRE_VARINT, 32, true},
    [PROTO_FIXED64] = {"fixed64", PROTO_WIRE_FIXED64, 64},
    [PROTO_FIXED32] = {"fixed32", PROTO_WIRE_FIXED32, 32},
    [PROTO_BOOL] = {"bool", PROTO_WIRE_VARINT},
    [PROTO_STRING] = {"string", PROTO_WIRE_BYTES},
    [PROTO_GROUP] = {"group", PROTO_WIRE_GROUP},
    [PROTO_MESSAGE] = {"message", PROTO_WIRE_BYTES},
    [PROTO_BYTES] = {"bytes", PROTO_WIRE_BYTES},
    [PROTO_UINT32] = {"uint32", PROTO_WIRE_VARINT, 32},
    [PROTO_ENUM] = {"enum", PROTO_WIRE_VARINT, 32, true},
    [PROTO_SFIXED32] = {"sfixed32", PROTO_WIRE_FIXED32, 32, true},
    [PROTO_SFIXED64] = {"sfixed64", PROTO_WIRE_FIXED64, 64, true},
    [PROTO_SINT32] = {"sint32", PROTO_WIRE_VARINT, 32, true, true},
    [PROTO_SINT64] = {"sint64", PROTO_WIRE_VARINT, 64, true, true},
};

bool proto_is_identifier(struct span name)
{
    for (size_t i = 0; i < name.length; i++) {
        unsigned char letter = (unsigned char)name.data[i];
        if (letter != '_' && !(i == 0 ? isalpha(letter) : isalnum(letter))) {
            return false;
        }
    }
    return name.length > 0;
}

static int order_fields(const void *left, const void *right)
{
    return ORDER(((const struct proto_field *)left)->number, ((const struct proto_field *)right)->number);
}

const struct proto_field *proto_search_field(const struct proto_message *message, uint32_t number)
{
    return message->field_count == 0 ? NULL
                                     : bsearch(&(struct proto_field){number}, message->fields,
                                               message->field_count, sizeof *message->fields, order_fields);
}

const struct proto_field *proto_field_named(const struct proto_message *message, struct span name,
                                            bool folds_case)
{
    const struct proto_field *folded = NULL;
    for (size_t i = 0; i < message->field_count; i++) {
        const struct proto_field *field = &message->fields[i];
        if (span_equal(field->name, name)) {
            return field;
        }
        folded = folds_case && span_is_folded(name, field->name.data) ? field : folded;
    }
    return folded;
}

const struct proto_symbol *proto_symbol_numbered(const struct proto_enum *symbols, int32_t number)
{
    for (size_t i = 0; i < symbols->count; i++) {
        if (symbols->symbols[i].number == number) {
            return &symbols->symbols[i];
        }
    }
    return NULL;
}

const struct proto_symbol *proto_symbol_named(const struct proto_enum *symbols, struct span name)
{
    for (size_t i = 0; i < symbols->count; i++) {
        if (span_equal(symbols->symbols[i].name, name)) {
            return &symbols->symbols[i];
        }
    }
    return NULL;
}

/* A descriptor spells default bytes as C does, with three octal digits for one that does not print. */
static struct span unescape(const char *text, struct arena *arena)
{
    char *bytes = arena_new(arena, strlen(text) + 1, 1);
    size_t length = 0;
    while (*text != '\0') {
        char byte = *text++;
        if (byte == '\\' && strspn(text, "01234567") >= 3) {
            byte = (char)((text[0] - '0') << 6 | (text[1] - '0') << 3 | (text[2] - '0'));
            text += 3;
        } else if (byte == '\\' && *text != '\0') {
            byte = *text++;
            byte = (char)(byte == 'n' ? '\n' : byte == 'r' ? '\r' : byte == 't' ? '\t' : byte);
        }
        bytes[length++] = byte;
    }
    return (struct span){bytes, length};
}

static void read_default(struct proto_field *field, struct span given, struct arena *arena)
{
    const char *text = arena_text(arena, given);
    if (field->type == PROTO_STRING || field->type == PROTO_BYTES) {
        field->default_bytes = field->type == PROTO_STRING ? given : unescape(text, arena);
    } else if (field->symbols != NULL) {
        const struct proto_symbol *symbol = proto_symbol_named(field->symbols, given);
        field->default_bits = symbol != NULL ? (uint64_t)symbol->number : 0;
    } else if (field->type == PROTO_DOUBLE || field->type == PROTO_FLOAT) {
        field->default_bits =
            binary_number_real_bits(strtod(text, NULL), strtof(text, NULL), field->type == PROTO_FLOAT);
    } else {
        uint64_t bits = field->type == PROTO_BOOL ? span_is(given, "true") : strtoull(text, NULL, 10);
        field->default_bits = proto_type_facts[field->type].is_zigzag ? bits << 1 ^ (0 - (bits >> 63)) : bits;
    }
}

static bool read_type(struct proto_field *field, const struct proto_message *message,
                      const struct proto_scope *scope, struct error *error)
{
    uint64_t type = proto_last(field->descriptor, PROTO_FIELD_TYPE).bits;
    struct span name = proto_last(field->descriptor, PROTO_FIELD_TYPE_NAME).bytes;
    bool is_named = type == 0 || type == PROTO_GROUP || type == PROTO_MESSAGE || type == PROTO_ENUM;
    if (type >= PROTO_TYPE_END || (is_named && name.length == 0)) {
        return error_set(error, "it has no valid type");
    }
    field->type = (enum proto_type)type;
    if (is_named && !scope->find_type(scope->context, message, name, field, error)) {
        return false;
    }
    field->type = field->symbols != NULL                          ? PROTO_ENUM
                  : field->message != NULL && type != PROTO_GROUP ? PROTO_MESSAGE
                                                                  : field->type;
    field->wire_type = proto_type_facts[field->type].wire_type;
    return true;
}

static bool read_field(struct proto_field *field, const struct proto_message *message,
                       const struct proto_scope *scope, struct error *error)
{
    struct span descriptor = field->descriptor;
    uint64_t number = proto_last(descriptor, PROTO_FIELD_NUMBER).bits;
    uint64_t label = proto_last(descriptor, PROTO_FIELD_LABEL).bits;
    struct span given_default = proto_last(descriptor, PROTO_FIELD_DEFAULT).bytes;
    field->name = arena_span(scope->arena, proto_last(descriptor, PROTO_NAME).bytes);
    if (!proto_is_sound(descriptor) || !proto_is_identifier(field->name) || number < 1 ||
        number > PROTO_NUMBER_MAX) {
        return error_set(error, "a field of %s is damaged, or has no valid name or number",
                         message->schema.name);
    }
    if (!read_type(field, message, scope, error)) {
        return error_prefix(error, "the field %.*s of %s", SPAN_SHORT(field->name), message->schema.name);
    }
    field->number = (uint32_t)number;
    field->json_name = proto_last(descriptor, PROTO_FIELD_JSON_NAME).bytes;
    field->is_repeated = label == PROTO_LABEL_REPEATED;
    field->is_required = label == PROTO_LABEL_REQUIRED;
    field->is_proto3 = scope->is_proto3;
    field->has_presence =
        !field->is_repeated && (!scope->is_proto3 || field->message != NULL ||
                                proto_last(descriptor, PROTO_FIELD_ONEOF).number != 0 ||
                                proto_last(descriptor, PROTO_FIELD_PROTO3_OPTIONAL).bits != 0);
    field->is_nullable = field->has_presence && message->meaning != PROTO_MAP_ENTRY;
    field->default_bytes = span_of("");
    if (given_default.data != NULL && field->message == NULL) {
        read_default(field, given_default, scope->arena);
        /* A member of a oneof is still unset, since another may have been chosen. */
        field->is_nullable &= proto_last(descriptor, PROTO_FIELD_ONEOF).number != 0;
    }
    return true;
}

static void link_oneofs(struct proto_message *message)
{
    struct proto_field **rings = memory_new(message->field_count + 1, sizeof(struct proto_field *));
    for (size_t i = 0; i < message->field_count; i++) {
        struct proto_field *field = &message->fields[i];
        struct proto_item oneof = proto_last(field->descriptor, PROTO_FIELD_ONEOF);
        field->next_in_oneof = field;
        if (oneof.number != 0 && oneof.bits < message->field_count && !field->is_repeated) {
            struct proto_field *last = rings[oneof.bits] != NULL ? rings[oneof.bits] : field;
            field->next_in_oneof = last->next_in_oneof;
            last->next_in_oneof = field;
            rings[oneof.bits] = field;
        }
    }
    free((void *)rings);
}

static bool index_fields(struct proto_message *message, struct arena *arena, struct error *error)
{
    size_t count = message->field_count;
    memory_sort(message->fields, count, sizeof *message->fields, order_fields);
    message->position_count = count == 0 ? 0
                                         : LESSER((size_t)message->fields[count - 1].number + 1,
                                                  POSITIONS_FREE + POSITIONS_PER_FIELD * count);
    message->positions = arena_new(arena, message->position_count, sizeof *message->positions);
    for (size_t i = 0; i < count; i++) {
        uint32_t number = message->fields[i].number;
        if (i > 0 && number == message->fields[i - 1].number) {
            return error_set(error, "two fields of %s have the number %u", message->schema.name, number);
        }
        if (number < message->position_count) {
            message->positions[number] = (uint16_t)(i + 1);
        }
    }
    return true;
}

static bool is_map_entry(const struct proto_message *message)
{
    const struct proto_field *fields = message->fields;
    return message->field_count == 2 && fields[1].number == 2 && !fields[0].is_repeated &&
           !fields[1].is_repeated && fields[0].message == NULL && fields[0].next_in_oneof == &fields[0];
}

bool proto_read_fields(struct proto_message *message, const struct proto_scope *scope, struct error *error)
{
    LIST(struct proto_field) fields = {0};
    struct proto_item item;
    bool ok = true;
    for (struct proto_cursor in = proto_cursor_of(message->descriptor);
         ok && proto_step_to(&in, PROTO_MESSAGE_FIELD, &item);) {
        LIST_PUSH(fields, (struct proto_field){.descriptor = item.bytes});
        ok = (fields.count <= FIELD_COUNT_MAX ||
              error_set(error, "%s is past the limit of %d fields", message->schema.name, FIELD_COUNT_MAX)) &&
             read_field(&fields.items[fields.count - 1], message, scope, error);
    }
    message->fields = arena_copy(scope->arena, fields.items, fields.count, sizeof *fields.items);
    message->field_count = fields.count;
    free(fields.items);
    if (!ok || !index_fields(message, scope->arena, error)) {
        return false;
    }
    link_oneofs(message);
    if (message->meaning == PROTO_MAP_ENTRY) {
        return is_map_entry(message) ||
               error_set(error, "%s is a map's entry, and has no key and value", message->schema.name);
    }
    message->meaning = proto_builtin_meaning(message);
    message->schema.is_record = message->meaning == PROTO_PLAIN;
    return true;
}
