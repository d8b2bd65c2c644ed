/* Declares every type of a descriptor set by its full name, and then reads each message's fields. */
#include "wire/protobuf/descriptor.h"

#include "base/interner.h"
#include "wire/protobuf/files.h"

enum {
    TYPES_MAX = 50000
};

struct proto_declaration {
    struct proto_message *message; /* or else */
    struct proto_enum *symbols;
    bool is_proto3, is_own;
};

struct proto_parser {
    struct schema *schema;
    struct proto_message *file;
    struct interner names;
    LIST(struct proto_declaration) declarations;
    struct buffer name;
    bool is_proto3, is_own; /* of the file being read */
    struct error *error;
};

static size_t count_items(struct span body, uint32_t number)
{
    size_t count = 0;
    struct proto_item item;
    for (struct proto_cursor cursor = proto_cursor_of(body); proto_step_to(&cursor, number, &item);) {
        count++;
    }
    return count;
}

static bool declare(struct proto_parser *parser, const char *scope, struct span descriptor,
                    struct proto_declaration declaration, const char **full_name)
{
    struct span name = proto_last(descriptor, PROTO_NAME).bytes;
    if (!proto_is_sound(descriptor) || !proto_is_identifier(name)) {
        return error_set(parser->error, "a type in '%s' is damaged, or has no valid name", scope);
    }
    if (parser->declarations.count >= TYPES_MAX || strlen(scope) + name.length >= PROTO_NAME_BYTES_MAX) {
        return error_set(parser->error, "it is past the limit of %d types, or of %d bytes for a full name",
                         TYPES_MAX, PROTO_NAME_BYTES_MAX);
    }
    *full_name =
        arena_printf(&parser->schema->arena, "%s%s%.*s", scope, scope[0] != '\0' ? "." : "", SPAN_ARGS(name));
    if (interner_add(&parser->names, span_of(*full_name)) != parser->declarations.count) {
        return error_set(parser->error, "%s is declared twice", *full_name);
    }
    declaration.is_proto3 = parser->is_proto3;
    declaration.is_own = parser->is_own;
    LIST_PUSH(parser->declarations, declaration);
    return true;
}

static bool declare_enum(struct proto_parser *parser, const char *scope, struct span descriptor)
{
    struct arena *arena = &parser->schema->arena;
    struct proto_enum *symbols = arena_new(arena, 1, sizeof *symbols);
    const char *name = NULL;
    symbols->is_closed = !parser->is_proto3;
    symbols->symbols = arena_new(arena, count_items(descriptor, PROTO_ENUM_VALUE), sizeof *symbols->symbols);
    if (!declare(parser, scope, descriptor, (struct proto_declaration){NULL, symbols}, &name)) {
        return false;
    }
    struct proto_item item;
    for (struct proto_cursor in = proto_cursor_of(descriptor); proto_step_to(&in, PROTO_ENUM_VALUE, &item);) {
        struct proto_symbol symbol = {proto_last(item.bytes, PROTO_NAME).bytes,
                                      (int32_t)proto_last(item.bytes, PROTO_VALUE_NUMBER).bits};
        if (!proto_is_identifier(symbol.name)) {
            return error_set(parser->error, "a value of the enum %s has no valid name", name);
        }
        symbols->symbols[symbols->count++] = symbol;
    }
    return true;
}

static struct proto_message *new_message(struct proto_parser *parser, struct span descriptor)
{
    struct proto_message *message = arena_new(&parser->schema->arena, 1, sizeof *message);
    message->schema = (struct schema){parser->schema->format, message, "", true, parser->schema->text};
    message->file = parser->file != NULL ? parser->file : message;
    message->descriptor = descriptor;
    return message;
}

/* A count, then the position of each message on the way. The first of the file has a short form. */
static struct span write_indexes(struct proto_parser *parser, const struct proto_message *parent,
                                 size_t index)
{
    struct unpacker above = unpacker_of(parent->schema.message_indexes);
    int64_t count = unpack_signed(&above);
    struct buffer *out = &parser->name;
    out->length = 0;
    if (above.failed && index == 0) {
        pack_signed(out, 0);
    } else {
        pack_signed(out, above.failed ? 1 : GREATER(count, 1) + 1);
        buffer_add(out, count == 0 ? parent->schema.message_indexes : span_between(above.at, above.end));
        pack_signed(out, (int64_t)index);
    }
    return arena_span(&parser->schema->arena, buffer_span(out));
}

/* `parent` is a message, or stands for a file. */
static bool declare_nested(struct proto_parser *parser, struct proto_message *parent, const char *scope,
                           uint32_t message_number, uint32_t enum_number)
{
    parent->nested = arena_new(&parser->schema->arena, count_items(parent->descriptor, message_number),
                               sizeof(struct proto_message *));
    struct proto_item item;
    bool ok = true;
    for (struct proto_cursor in = proto_cursor_of(parent->descriptor); ok && proto_step(&in, &item);) {
        if (item.number == enum_number) {
            ok = declare_enum(parser, scope, item.bytes);
        } else if (item.number == message_number) {
            struct proto_message *message = new_message(parser, item.bytes);
            struct span options = proto_last(item.bytes, PROTO_MESSAGE_OPTIONS).bytes;
            message->meaning =
                proto_last(options, PROTO_OPTION_MAP_ENTRY).bits != 0 ? PROTO_MAP_ENTRY : PROTO_PLAIN;
            message->schema.message_indexes = write_indexes(parser, parent, parent->nested_count);
            parent->nested[parent->nested_count++] = message;
            ok = declare(parser, scope, item.bytes, (struct proto_declaration){message},
                         &message->schema.name) &&
                 declare_nested(parser, message, message->schema.name, PROTO_MESSAGE_NESTED,
                                PROTO_MESSAGE_ENUM);
        }
    }
    return ok;
}

static bool declare_file(struct proto_parser *parser, struct span descriptor)
{
    struct span syntax = proto_last(descriptor, PROTO_FILE_SYNTAX).bytes;
    struct span package = proto_last(descriptor, PROTO_FILE_PACKAGE).bytes;
    parser->is_proto3 = span_is(syntax, "proto3");
    if (!parser->is_proto3 && syntax.length > 0 && !span_is(syntax, "proto2")) {
        return error_set(parser->error, PROTO_EDITIONS_REFUSED);
    }
    for (struct span rest = package; rest.data != NULL && package.length > 0;) {
        if (!proto_is_identifier(span_split(&rest, '.'))) {
            return error_set(parser->error, "a file's package has no valid name");
        }
    }
    struct proto_message *file = parser->is_own ? parser->file : new_message(parser, descriptor);
    file->descriptor = descriptor;
    return declare_nested(parser, file, arena_text(&parser->schema->arena, package), PROTO_FILE_MESSAGE,
                          PROTO_FILE_ENUM);
}

/* protoc writes a full name after a dot. A registry may leave it as the text had it, to be looked for in each
 * scope around the field. */
static const struct proto_declaration *look_up(struct proto_parser *parser, struct span scope,
                                               struct span name)
{
    for (;;) {
        parser->name.length = 0;
        buffer_add(&parser->name, scope);
        buffer_separate(&parser->name, ".");
        buffer_add(&parser->name, name);
        uint32_t number = interner_find(&parser->names, buffer_span(&parser->name));
        if (number != INTERNER_ABSENT || scope.length == 0) {
            return number != INTERNER_ABSENT ? &parser->declarations.items[number] : NULL;
        }
        const char *dot = memrchr(scope.data, '.', scope.length);
        scope.length = dot != NULL ? (size_t)(dot - scope.data) : 0;
    }
}

static bool find_type(void *context, const struct proto_message *from, struct span name,
                      struct proto_field *field, struct error *error)
{
    static const struct proto_enum no_symbols = {0};
    struct proto_parser *parser = context;
    bool is_full = span_starts(name, ".");
    name = span_after(name, is_full);
    const struct proto_declaration *found =
        name.length < PROTO_NAME_BYTES_MAX ? look_up(parser, span_of(is_full ? "" : from->schema.name), name)
                                           : NULL;
    if (found != NULL) {
        field->message = found->message;
        field->symbols = found->symbols;
    } else if (!span_starts(name, "google.protobuf.") && !span_starts(name, "google.type.") &&
               !span_starts(name, "confluent.")) {
        return error_set(
            error,
            "its type, %.*s, is in a file that is missing; give protoc --include_imports when you "
            "make a descriptor set",
            SPAN_SHORT(name));
    } else if (field->type == PROTO_ENUM) {
        field->symbols = &no_symbols;
    } else {
        struct proto_message *message = new_message(parser, (struct span){0});
        message->meaning = PROTO_UNDECLARED;
        message->schema.name = arena_text(&parser->schema->arena, name);
        field->message = message;
    }
    return true;
}

static bool choose_root(struct proto_parser *parser)
{
    struct schema *schema = parser->schema;
    struct span name = proto_last(schema->text, PROTO_SET_MESSAGE_NAME).bytes;
    const struct proto_message *root =
        parser->file->nested_count > 0 ? parser->file->nested[0] : parser->file;
    if (name.data != NULL) {
        const struct proto_declaration *found = look_up(parser, span_of(""), name);
        if (found == NULL || found->message == NULL || !found->is_own ||
            found->message->meaning == PROTO_MAP_ENTRY) {
            return error_set(parser->error, "it has no message %.*s", SPAN_SHORT(name));
        }
        root = found->message;
    }
    schema->root = root;
    schema->name = root->schema.name;
    schema->is_record = root->schema.is_record;
    schema->message_indexes = root->schema.message_indexes;
    schema->names_message = name.data != NULL;
    return true;
}

bool proto_read_descriptors(struct schema *schema, struct error *error)
{
    struct proto_parser parser = {schema, .error = error};
    parser.file = new_message(&parser, (struct span){0});
    size_t files_left = count_items(schema->text, PROTO_SET_FILE);
    struct proto_item item;
    bool ok = true;
    for (struct proto_cursor in = proto_cursor_of(schema->text);
         ok && proto_step_to(&in, PROTO_SET_FILE, &item);) {
        parser.is_own = --files_left == 0;
        ok = declare_file(&parser, item.bytes);
    }
    for (size_t i = 0; ok && i < parser.declarations.count; i++) {
        const struct proto_declaration *declared = &parser.declarations.items[i];
        const struct proto_scope scope = {declared->is_proto3, find_type, &parser, &schema->arena};
        ok = declared->message == NULL || proto_read_fields(declared->message, &scope, error);
    }
    ok = ok && choose_root(&parser);
    interner_free(&parser.names);
    free(parser.declarations.items);
    buffer_free(&parser.name);
    return ok;
}
