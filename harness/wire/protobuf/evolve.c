/* A newer producer's schema, made by rewriting the descriptor of its message. A field keeps its number when
 * it is renamed, and the number of one that is removed is reserved. */
#include "wire/json/scan.h"
#include "wire/protobuf/descriptor.h"
#include "wire/protobuf/format.h"

enum {
    /* Protobuf keeps these numbers for itself. */
    OWN_NUMBERS_FIRST = 19000,
    OWN_NUMBERS_END = 20000
};

struct proto_evolver {
    const struct proto_message *message;
    const struct evolution *evolution;
    struct buffer out;
    struct arena arena;
};

static void add_fields(struct proto_evolver *evolver, const char *scope, const struct value *object,
                       uint64_t number);

static void add_field(struct proto_evolver *evolver, const char *scope, struct span name, struct value value,
                      uint64_t number)
{
    struct buffer *out = &evolver->out;
    bool is_list = value.kind == VALUE_ARRAY;
    struct json_items items = json_items_of(&value);
    struct span no_name;
    int64_t integer = 0;
    if (is_list && !json_items_next(&items, &no_name, &value, &evolver->arena)) {
        value = (struct value){0};
    }
    size_t begun = proto_begin_bytes(out, PROTO_MESSAGE_FIELD);
    proto_add_bytes(out, PROTO_NAME, name);
    proto_add_varint(out, PROTO_FIELD_NUMBER, number);
    proto_add_varint(out, PROTO_FIELD_LABEL, is_list ? PROTO_LABEL_REPEATED : PROTO_LABEL_OPTIONAL);
    proto_add_varint(out, PROTO_FIELD_TYPE,
                     value.kind == VALUE_OBJECT              ? PROTO_MESSAGE
                     : value.kind == VALUE_BOOLEAN           ? PROTO_BOOL
                     : value.kind != VALUE_NUMBER            ? PROTO_STRING
                     : span_to_integer(value.text, &integer) ? PROTO_INT64
                                                             : PROTO_DOUBLE);
    const char *type = arena_printf(&evolver->arena, "%s.Added%llu", scope, (unsigned long long)number);
    if (value.kind == VALUE_OBJECT) {
        proto_add_bytes(out, PROTO_FIELD_TYPE_NAME, span_of(type));
    }
    proto_end_bytes(out, begun);
    if (value.kind == VALUE_OBJECT) {
        begun = proto_begin_bytes(out, PROTO_MESSAGE_NESTED);
        proto_add_bytes(out, PROTO_NAME, span_of(strrchr(type, '.') + 1));
        add_fields(evolver, type, &value, 1);
        proto_end_bytes(out, begun);
    }
}

static void add_fields(struct proto_evolver *evolver, const char *scope, const struct value *object,
                       uint64_t number)
{
    struct json_items items = json_items_of(object);
    struct value value;
    for (struct span name; json_items_next(&items, &name, &value, &evolver->arena); number++) {
        number = number >= OWN_NUMBERS_FIRST && number < OWN_NUMBERS_END ? OWN_NUMBERS_END : number;
        add_field(evolver, scope, name, value, number);
    }
}

static struct span new_name(const struct proto_evolver *evolver, const struct proto_field *field)
{
    return evolver->evolution->rename(evolver->evolution->context, field->name);
}

/* A oneof that loses its last member goes too, and those after it move up. Gives each one's new index. */
static uint64_t *keep_oneofs(struct proto_evolver *evolver)
{
    const struct proto_message *message = evolver->message;
    uint64_t *indexes = arena_new(&evolver->arena, message->field_count, sizeof *indexes);
    uint64_t kept = 0;
    struct proto_cursor in = proto_cursor_of(message->descriptor);
    struct proto_item item;
    for (size_t old = 0; old < message->field_count && proto_step_to(&in, PROTO_MESSAGE_ONEOF, &item);
         old++) {
        bool stays = false;
        for (size_t i = 0; i < message->field_count; i++) {
            struct proto_item oneof = proto_last(message->fields[i].descriptor, PROTO_FIELD_ONEOF);
            stays |=
                oneof.number != 0 && oneof.bits == old && new_name(evolver, &message->fields[i]).data != NULL;
        }
        buffer_add(&evolver->out, stays ? item.whole : span_of(""));
        indexes[old] = kept;
        kept += stays;
    }
    return indexes;
}

static void keep_field(struct proto_evolver *evolver, const struct proto_field *field, const uint64_t *oneofs)
{
    struct buffer *out = &evolver->out;
    struct span name = new_name(evolver, field);
    size_t begun = proto_begin_bytes(out, name.data != NULL ? PROTO_MESSAGE_FIELD : PROTO_MESSAGE_RESERVED);
    struct proto_item item;
    if (name.data == NULL) {
        proto_add_varint(out, PROTO_RANGE_START, field->number);
        proto_add_varint(out, PROTO_RANGE_END, field->number + 1);
    }
    for (struct proto_cursor in = proto_cursor_of(field->descriptor);
         name.data != NULL && proto_step(&in, &item);) {
        if (item.number == PROTO_NAME) {
            proto_add_bytes(out, PROTO_NAME, name);
        } else if (item.number == PROTO_FIELD_ONEOF && item.bits < evolver->message->field_count) {
            proto_add_varint(out, PROTO_FIELD_ONEOF, oneofs[item.bits]);
        } else if (item.number != PROTO_FIELD_JSON_NAME || span_equal(name, field->name)) {
            buffer_add(out, item.whole);
        }
    }
    proto_end_bytes(out, begun);
}

static void evolve_message(struct proto_evolver *evolver, const struct value *additions)
{
    const struct proto_message *message = evolver->message;
    uint64_t free_number =
        message->field_count > 0 ? message->fields[message->field_count - 1].number + 1 : 1;
    const uint64_t *oneofs = keep_oneofs(evolver);
    struct proto_item item;
    for (struct proto_cursor in = proto_cursor_of(message->descriptor); proto_step(&in, &item);) {
        uint64_t end =
            item.number == PROTO_MESSAGE_RESERVED ? proto_last(item.bytes, PROTO_RANGE_END).bits : 0;
        free_number = end < PROTO_NUMBER_MAX ? GREATER(free_number, end) : free_number;
        if (item.number == PROTO_MESSAGE_FIELD) {
            uint64_t number = proto_last(item.bytes, PROTO_FIELD_NUMBER).bits;
            keep_field(evolver, proto_field_numbered(message, (uint32_t)number), oneofs);
        } else if (item.number != PROTO_MESSAGE_ONEOF) {
            buffer_add(&evolver->out, item.whole);
        }
    }
    add_fields(evolver, arena_printf(&evolver->arena, ".%s", message->schema.name), additions, free_number);
}

/* Copies the descriptors that lie around the message's. */
static void rewrite(struct proto_evolver *evolver, struct span bytes, const struct value *additions)
{
    const char *target = evolver->message->descriptor.data;
    struct proto_item item;
    if (bytes.data == target) {
        evolve_message(evolver, additions);
        return;
    }
    for (struct proto_cursor in = proto_cursor_of(bytes); proto_step(&in, &item);) {
        if (target < item.whole.data || target >= item.whole.data + item.whole.length) {
            buffer_add(&evolver->out, item.whole);
        } else {
            size_t begun = proto_begin_bytes(&evolver->out, item.number);
            rewrite(evolver, item.bytes, additions);
            proto_end_bytes(&evolver->out, begun);
        }
    }
}

bool proto_evolve(struct schema **out, const struct schema *old, const struct evolution *evolution,
                  struct error *error)
{
    struct proto_evolver evolver = {old->root, evolution};
    struct value additions;
    const char *problem = json_parse(evolution->additions, 0, &additions, &evolver.arena);
    if (problem == NULL) {
        rewrite(&evolver, old->text, &additions);
    }
    bool ok =
        problem == NULL
            ? proto_parse_schema(out, &(struct schema_source){buffer_span(&evolver.out), old->name}, error)
            : error_set(error, "%s", problem);
    buffer_free(&evolver.out);
    arena_free(&evolver.arena);
    return ok;
}
