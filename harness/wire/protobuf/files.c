/* Gathers a schema's files by their names, and writes those that it needs as one descriptor set. */
#include "wire/protobuf/files.h"

#include "base/interner.h"
#include "base/text.h"
#include "wire/protobuf/format.h"

enum {
    FILES_MAX = 2000,
    NAMES_LISTED = 8
};

/* What Confluent's registry calls a schema's own file. */
static const char REGISTERED_NAME[] = "default";

struct proto_file {
    struct span descriptor;
    bool is_written;
};

struct proto_files {
    struct interner names; /* the first file of a name is the one that counts */
    LIST(struct proto_file) files;
    LIST(struct schema_file) texts; /* for protoc */
    LIST(struct schema_file) registered;
    uint32_t own;
    struct buffer set, bytes;
    struct arena arena;
};

bool proto_is_sound(struct span bytes)
{
    struct proto_cursor in = proto_cursor_of(bytes);
    for (struct proto_item item; proto_step(&in, &item);) {
    }
    return in.problem == NULL;
}

static bool is_file(struct span bytes)
{
    return bytes.length > 0 && proto_is_sound(bytes);
}

static bool is_descriptor_set(struct span bytes)
{
    struct proto_item item;
    for (struct proto_cursor in = proto_cursor_of(bytes); proto_step_to(&in, PROTO_SET_FILE, &item);) {
        if (!is_file(item.bytes)) {
            return false;
        }
    }
    return proto_is_sound(bytes) && proto_last(bytes, PROTO_SET_FILE).number != 0;
}

static uint32_t add_file(struct proto_files *files, struct span name, struct span descriptor)
{
    uint32_t number = interner_add(&files->names, name.data != NULL ? name : span_of(""));
    if (number == files->files.count) {
        LIST_PUSH(files->files, (struct proto_file){arena_span(&files->arena, descriptor)});
    }
    return number;
}

/* Gives the last file, which takes `name` unless that is NULL. */
static uint32_t add_set(struct proto_files *files, struct span set, const char *name)
{
    const char *last = proto_last(set, PROTO_SET_FILE).bytes.data;
    uint32_t number = 0;
    struct proto_item item;
    for (struct proto_cursor in = proto_cursor_of(set); proto_step_to(&in, PROTO_SET_FILE, &item);) {
        bool renames = name != NULL && item.bytes.data == last;
        number =
            add_file(files, renames ? span_of(name) : proto_last(item.bytes, PROTO_NAME).bytes, item.bytes);
    }
    return number;
}

/* Only a registry's file has a name, and only it may be base64 or text. */
static bool add_source(struct proto_files *files, struct schema_file source, uint32_t *number,
                       struct error *error)
{
    files->bytes.length = 0;
    if (is_descriptor_set(source.text)) {
        *number = add_set(files, source.text, source.name);
    } else if (source.name == NULL) {
        return error_set(error, "it is neither .proto text in UTF-8 nor a whole descriptor set");
    } else if (text_add_unbase64(&files->bytes, source.text) && is_file(buffer_span(&files->bytes))) {
        *number = add_file(files, span_of(source.name), buffer_span(&files->bytes));
    } else {
        LIST_PUSH(files->texts, source);
    }
    return true;
}

/* Under the name by which it is imported, and without its comments. */
static void write_descriptor(struct buffer *out, const struct proto_files *files, uint32_t number)
{
    struct proto_item item;
    proto_add_bytes(out, PROTO_NAME, interner_key(&files->names, number));
    for (struct proto_cursor in = proto_cursor_of(files->files.items[number].descriptor);
         proto_step(&in, &item);) {
        if (item.number != PROTO_NAME && item.number != PROTO_FILE_SOURCE_INFO) {
            buffer_add(out, item.whole);
        }
    }
}

static bool compile_texts(struct proto_files *files, struct error *error)
{
    struct buffer known = {0};
    for (uint32_t i = 0; i < files->files.count; i++) {
        size_t begun = proto_begin_bytes(&known, PROTO_SET_FILE);
        write_descriptor(&known, files, i);
        proto_end_bytes(&known, begun);
    }
    files->bytes.length = 0;
    bool ok = proto_compile_texts(&files->bytes, files->texts.items, files->texts.count, buffer_span(&known),
                                  error);
    (void)add_set(files, buffer_span(&files->bytes), NULL);
    buffer_free(&known);
    return ok;
}

static bool gather(struct proto_files *files, const struct schema_source *source, struct error *error)
{
    uint32_t ignored = 0;
    bool ok =
        add_source(files, (struct schema_file){source->is_registered ? REGISTERED_NAME : NULL, source->text},
                   &files->own, error);
    for (size_t i = 0; ok && i < source->reference_count; i++) {
        ok = add_source(files, source->references[i], &ignored, error);
    }
    files->bytes.length = 0;
    proto_add_builtins(&files->bytes);
    (void)add_set(files, buffer_span(&files->bytes), NULL);
    ok = ok && (files->texts.count == 0 || compile_texts(files, error));
    files->own = source->is_registered ? interner_find(&files->names, span_of(REGISTERED_NAME)) : files->own;
    return ok && ((files->files.count <= FILES_MAX && files->own != INTERNER_ABSENT) ||
                  error_set(error, "it is past the limit of %d files", FILES_MAX));
}

struct proto_search {
    struct span wanted;
    struct buffer name; /* of the scope, and in the end of the message */
    struct buffer listed;
    size_t count; /* of the messages that are at the top of a file */
};

static bool search_scope(struct proto_search *search, struct span descriptor, uint32_t number)
{
    struct buffer *name = &search->name;
    size_t scope = name->length;
    struct proto_item item;
    for (struct proto_cursor in = proto_cursor_of(descriptor); proto_step_to(&in, number, &item);) {
        buffer_separate(name, ".");
        buffer_add(name, proto_last(item.bytes, PROTO_NAME).bytes);
        if (number == PROTO_FILE_MESSAGE && search->count++ < NAMES_LISTED) {
            buffer_separate(&search->listed, ", ");
            text_add_printable(&search->listed, buffer_span(name));
        }
        if (name->length > scope && name->length <= search->wanted.length &&
            memcmp(name->data, search->wanted.data, name->length) == 0 &&
            (name->length == search->wanted.length ||
             search_scope(search, item.bytes, PROTO_MESSAGE_NESTED))) {
            return true;
        }
        name->length = scope;
    }
    return false;
}

static bool search_file(struct proto_search *search, struct span descriptor)
{
    search->name.length = 0;
    buffer_add(&search->name, proto_last(descriptor, PROTO_FILE_PACKAGE).bytes);
    return search_scope(search, descriptor, PROTO_FILE_MESSAGE);
}

/* Makes the message's file the schema's own. An empty name stands for the only message of the own file. */
static bool find_message(struct proto_files *files, struct span *name, struct error *error)
{
    struct proto_search own = {*name};
    struct proto_search others = {*name};
    bool found = search_file(&own, files->files.items[files->own].descriptor);
    if (name->length == 0 && own.count == 1) {
        *name = arena_span(&files->arena, buffer_span(&own.listed));
        found = true;
    }
    for (uint32_t i = 0; !found && i < files->files.count; i++) {
        found = search_file(&others, files->files.items[i].descriptor);
        files->own = found ? i : files->own;
    }
    const char *more = own.count > NAMES_LISTED ? " and more" : "";
    if (!found && name->length == 0) {
        error_write(error, ERROR_INPUT, "it has %zu messages, so say which with `message`: %s%s", own.count,
                    buffer_text(&own.listed), more);
    } else if (!found) {
        error_write(error, ERROR_INPUT, "it has no message with the full name %.*s; it has %s%s",
                    SPAN_SHORT(*name), own.count > 0 ? buffer_text(&own.listed) : "none", more);
    }
    buffer_free(&own.name);
    buffer_free(&own.listed);
    buffer_free(&others.name);
    buffer_free(&others.listed);
    return found;
}

/* Every registry and serializer has these. */
static bool is_well_known(struct span name)
{
    return span_starts(name, "google/protobuf/") || span_starts(name, "google/type/") ||
           span_starts(name, "confluent/");
}

/* After its imports. A missing one matters only if a field needs it, which the descriptors show. */
static void write_file(struct proto_files *files, uint32_t number, struct arena *arena)
{
    struct span name = interner_key(&files->names, number);
    LIST(const char *) imports = {0};
    struct proto_item item;
    files->files.items[number].is_written = true;
    for (struct proto_cursor in = proto_cursor_of(files->files.items[number].descriptor);
         proto_step_to(&in, PROTO_FILE_IMPORT, &item);) {
        uint32_t imported =
            item.bytes.length > 0 ? interner_find(&files->names, item.bytes) : INTERNER_ABSENT;
        if (imported == INTERNER_ABSENT || imported == files->own) {
            continue;
        }
        if (!files->files.items[imported].is_written) {
            write_file(files, imported, arena);
        }
        LIST_PUSH(imports, arena_text(arena, item.bytes));
    }
    size_t begun = proto_begin_bytes(&files->set, PROTO_SET_FILE);
    write_descriptor(&files->set, files, number);
    if (number == files->own || !is_well_known(name)) {
        files->bytes.length = 0;
        text_add_base64(&files->bytes, span_after(buffer_span(&files->set), begun));
        LIST_PUSH(files->registered,
                  (struct schema_file){arena_text(arena, name), arena_span(arena, buffer_span(&files->bytes)),
                                       arena_copy(arena, imports.items, imports.count, sizeof(const char *)),
                                       imports.count});
    }
    proto_end_bytes(&files->set, begun);
    free((void *)imports.items);
}

static bool write_schema(struct schema *schema, struct proto_files *files, const struct schema_source *source,
                         struct error *error)
{
    struct span named =
        source->is_registered ? (struct span){0} : proto_last(source->text, PROTO_SET_MESSAGE_NAME).bytes;
    struct span message = span_of(source->message);
    message = message.length == 0 && named.data != NULL ? named : message;
    message = span_starts(message, ".") ? span_after(message, 1) : message;
    message.length = LESSER(message.length, PROTO_NAME_BYTES_MAX);
    if (message.data != NULL && !find_message(files, &message, error)) {
        return false;
    }
    write_file(files, files->own, &schema->arena);
    if (message.data != NULL) {
        proto_add_bytes(&files->set, PROTO_SET_MESSAGE_NAME, message);
    }
    schema->text = arena_span(&schema->arena, buffer_span(&files->set));
    schema->files = arena_copy(&schema->arena, files->registered.items, files->registered.count,
                               sizeof *files->registered.items);
    schema->file_count = files->registered.count;
    return schema->text.length <= SCHEMA_BYTES_MAX ||
           error_set(error, "with its imports, it is past the limit of %d MiB", SCHEMA_BYTES_MAX >> 20);
}

bool proto_parse_schema(struct schema **out, const struct schema_source *source, struct error *error)
{
    struct proto_files files = {0};
    struct schema *schema = memory_new(1, sizeof *schema);
    schema->format = &wire_format_protobuf;
    bool ok = gather(&files, source, error) && write_schema(schema, &files, source, error) &&
              proto_read_descriptors(schema, error);
    if (ok) {
        *out = schema;
    } else {
        schema_free(schema);
    }
    interner_free(&files.names);
    free(files.files.items);
    free(files.texts.items);
    free(files.registered.items);
    buffer_free(&files.set);
    buffer_free(&files.bytes);
    arena_free(&files.arena);
    return ok;
}
