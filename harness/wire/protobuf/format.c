#include "wire/protobuf/format.h"

#include "wire/protobuf/descriptor.h"

static bool field_at(const void *type, size_t index, struct schema_field *out)
{
    const struct proto_message *message = type;
    if (message->meaning != PROTO_PLAIN || index >= message->field_count) {
        return false;
    }
    const struct proto_field *field = &message->fields[index];
    bool is_record = field->message != NULL && field->message->meaning == PROTO_PLAIN;
    *out = (struct schema_field){field->name.data, field->message,
                                 field->is_repeated                                 ? SCHEMA_FIELD_OTHER
                                 : is_record                                        ? SCHEMA_FIELD_RECORD
                                 : field->type == PROTO_STRING                      ? SCHEMA_FIELD_STRING
                                 : proto_type_facts[field->type].integer_bits == 64 ? SCHEMA_FIELD_LONG
                                                                                    : SCHEMA_FIELD_OTHER};
    return true;
}

/* A file and a message give other numbers to the messages and the enums inside them. */
static void visit_enums(struct span descriptor, uint32_t inner_number, uint32_t enum_number, int depth,
                        void (*visit)(void *context, struct span symbol), void *context)
{
    struct proto_item item;
    for (struct proto_cursor in = proto_cursor_of(descriptor);
         depth < PROTO_DEPTH_MAX && proto_step(&in, &item);) {
        if (item.number == inner_number) {
            visit_enums(item.bytes, PROTO_MESSAGE_NESTED, PROTO_MESSAGE_ENUM, depth + 1, visit, context);
        } else if (item.number == enum_number) {
            for (struct proto_cursor values = proto_cursor_of(item.bytes);
                 proto_step_to(&values, PROTO_ENUM_VALUE, &item);) {
                struct span symbol = proto_last(item.bytes, PROTO_NAME).bytes;
                visit(context, proto_is_identifier(symbol) ? symbol : span_of(""));
            }
        }
    }
}

static void visit_symbols(struct span text, void (*visit)(void *context, struct span symbol), void *context)
{
    struct proto_item file;
    for (struct proto_cursor in = proto_cursor_of(text); proto_step_to(&in, PROTO_SET_FILE, &file);) {
        visit_enums(file.bytes, PROTO_FILE_MESSAGE, PROTO_FILE_ENUM, 0, visit, context);
    }
}

static const struct proto_message *nested_at(const struct proto_message *parent, int64_t index,
                                             bool counts_map_entries)
{
    for (size_t i = 0; parent != NULL && index >= 0 && i < parent->nested_count; i++) {
        bool is_entry = parent->nested[i]->meaning == PROTO_MAP_ENTRY;
        if ((counts_map_entries || !is_entry) && index-- == 0) {
            return is_entry ? NULL : parent->nested[i];
        }
    }
    return NULL;
}

/* Among the messages inside another, Confluent's Python serializer counts the hidden type of each map's
 * entries, and its Java one does not. Where the two lead to different messages, only `wanted` can tell. */
static enum message_choice choose_message(const struct schema **schema, const char *wanted, struct span *rest)
{
    const struct proto_message *file = ((const struct proto_message *)(*schema)->root)->file;
    const struct proto_message *by_python = file;
    const struct proto_message *by_java = file;
    struct unpacker in = unpacker_of(*rest);
    int64_t count = unpack_signed(&in);
    for (int64_t i = 0; i < GREATER(count, 1) && !in.failed; i++) {
        int64_t index = count > 0 ? unpack_signed(&in) : count;
        in.failed |= index < 0;
        if (!(*schema)->names_message) {
            by_python = nested_at(by_python, index, true);
            by_java = nested_at(by_java, index, false);
        }
    }
    if (in.failed) {
        return MESSAGE_INDEXES_DAMAGED;
    }
    *rest = span_between(in.at, in.end);
    if ((*schema)->names_message) {
        return MESSAGE_FOUND;
    }
    const struct proto_message *found =
        by_python == NULL || (by_java != NULL && span_is(span_of(wanted), by_java->schema.name)) ? by_java
                                                                                                 : by_python;
    if (found == NULL) {
        return MESSAGE_UNKNOWN;
    }
    *schema = &found->schema;
    return by_java == NULL || found == by_java || span_is(span_of(wanted), found->schema.name)
               ? MESSAGE_FOUND
               : MESSAGE_AMBIGUOUS;
}

static bool same_fields(const struct proto_message *a, const struct proto_message *b)
{
    bool same = a->field_count == b->field_count && strcmp(a->schema.name, b->schema.name) == 0;
    for (size_t i = 0; same && i < a->field_count; i++) {
        const struct proto_field *x = &a->fields[i];
        const struct proto_field *y = &b->fields[i];
        same = x->number == y->number && span_equal(x->name, y->name) && x->is_repeated == y->is_repeated &&
               x->has_presence == y->has_presence && strcmp(proto_type_name(x), proto_type_name(y)) == 0;
    }
    return same;
}

static bool same_messages(const struct proto_message *a, const struct proto_message *b)
{
    for (int64_t i = 0;; i++) {
        const struct proto_message *x = nested_at(a, i, false);
        const struct proto_message *y = nested_at(b, i, false);
        if (x == NULL || y == NULL || !same_fields(x, y) || !same_messages(x, y)) {
            return x == NULL && y == NULL;
        }
    }
}

/* The own files must have the same messages in the same order, since records name one by its position. */
static bool same_schema(const struct schema *a, const struct schema *b)
{
    return same_messages(((const struct proto_message *)a->root)->file,
                         ((const struct proto_message *)b->root)->file);
}

const struct wire_format wire_format_protobuf = {
    .name = "protobuf",
    .title = "Protobuf",
    .schema_key = "proto",
    .file_ending = "desc",
    .registry_type = "PROTOBUF",
    .registry_query = "format=serialized",
    /* No wire type is 7. */
    .unreadable_prefix = "\x7f",
    .has_tags = true,
    .compile_file = proto_compile_file,
    .parse_schema = proto_parse_schema,
    .visit_symbols = visit_symbols,
    .same_schema = same_schema,
    .evolve_schema = proto_evolve,
    .choose_message = choose_message,
    .field_at = field_at,
    .hint_field = proto_hint_field,
    .plan_reading = proto_plan_reading,
    .read_fields = proto_read_wanted,
    .to_json = proto_to_json,
    .write = proto_write,
    .write_newer = proto_write_newer,
    .replace_field = proto_replace_field,
    .damage = proto_damage,
    .redact = proto_redact,
};
