/* .proto text becomes a descriptor set by running protoc. */
#include "base/calendar.h"
#include "base/file.h"
#include "base/process.h"
#include "wire/protobuf/files.h"
#include "wire/protobuf/format.h"

enum {
    SET_BYTES_MAX = 64 << 20
};

/* Options that Confluent's converters put on fields. They change no bytes, so only protoc needs them. */
static const char CONFLUENT_OPTIONS[] =
    "syntax = 'proto3'; package confluent; import 'google/protobuf/descriptor.proto';\n"
    "message Meta { string doc = 1; map<string, string> params = 2; repeated string tags = 3; }\n"
    "extend google.protobuf.FileOptions { Meta file_meta = 1088; }\n"
    "extend google.protobuf.MessageOptions { Meta message_meta = 1088; }\n"
    "extend google.protobuf.FieldOptions { Meta field_meta = 1088; }\n"
    "extend google.protobuf.EnumOptions { Meta enum_meta = 1088; }\n"
    "extend google.protobuf.EnumValueOptions { Meta enum_value_meta = 1088; }\n";

struct protoc_run {
    const char *scratch;
    LIST(const char *) arguments;
    struct arena arena;
};

static bool place(struct protoc_run *run, const char *folder, const char *name, struct span content,
                  struct error *error)
{
    const char *path = arena_printf(&run->arena, "%s/%s/%s", run->scratch, folder, name);
    return file_make_folder(file_folder(&run->arena, path), error) && file_write(path, content, error);
}

static bool begin(struct protoc_run *run, struct error *error)
{
    LIST_PUSH(run->arguments, "protoc");
    LIST_PUSH(run->arguments, "--include_imports");
    LIST_PUSH(run->arguments, "-I.");
    return file_make_scratch(&run->scratch, &run->arena, error) &&
           place(run, "include", "confluent/meta.proto", span_of(CONFLUENT_OPTIONS), error);
}

static bool add_text(struct protoc_run *run, const char *name, struct span text, struct error *error)
{
    for (struct span rest = text; rest.data != NULL;) {
        struct span line = span_trim(span_split(&rest, '\n'));
        if (span_is(span_trim(span_split(&line, '=')), "edition") && span_contains(line, span_of("\"20"))) {
            return error_set(error, PROTO_EDITIONS_REFUSED);
        }
    }
    LIST_PUSH(run->arguments, arena_printf(&run->arena, "./%s", name));
    return true;
}

static bool compile(struct protoc_run *run, struct buffer *set, const char *folder, struct span known,
                    struct error *error)
{
    struct arena *arena = &run->arena;
    struct buffer printed = {0};
    int status = -1;
    const char *output = file_join(arena, run->scratch, "out.desc");
    LIST_PUSH(run->arguments, arena_printf(arena, "-I%s/include", run->scratch));
    LIST_PUSH(run->arguments, arena_printf(arena, "--descriptor_set_in=%s/include/known.desc", run->scratch));
    LIST_PUSH(run->arguments, arena_printf(arena, "--descriptor_set_out=%s", output));
    LIST_PUSH(run->arguments, NULL);
    if (!place(run, "include", "known.desc", known, error)) {
        return false;
    }
    const struct process_launch launch = {run->arguments.items, .folder = folder, .exit_status = &status};
    bool ok = process_run(&launch, MINUTE_MS, &printed, error);
    buffer_free(&printed);
    if (!ok && status < 0 && error->kind != ERROR_INTERRUPTED) {
        return error_prefix(
            error, ".proto text needs protoc. Install it (on Debian and Ubuntu: apt install "
                   "protobuf-compiler libprotobuf-dev), or give a descriptor set, made elsewhere with "
                   "protoc --include_imports -o FILE.desc FILE.proto");
    }
    return (ok || error_prefix(error, "protoc cannot compile it")) &&
           file_read(set, output, SET_BYTES_MAX, error);
}

static void end(struct protoc_run *run)
{
    if (run->scratch != NULL) {
        file_remove_tree(run->scratch);
    }
    free((void *)run->arguments.items);
    arena_free(&run->arena);
}

bool proto_compile_texts(struct buffer *set, const struct schema_file *texts, size_t count, struct span known,
                         struct error *error)
{
    struct protoc_run run = {0};
    bool ok = begin(&run, error);
    for (size_t i = 0; ok && i < count; i++) {
        const char *name = texts[i].name;
        ok = (strstr(name, "..") == NULL || error_set(error, "'%s' is no name for an import", name)) &&
             add_text(&run, name, texts[i].text, error) && place(&run, "texts", name, texts[i].text, error);
    }
    ok = ok && compile(&run, set, file_join(&run.arena, run.scratch, "texts"), known, error);
    end(&run);
    return ok;
}

static bool is_text(struct span bytes)
{
    for (size_t i = 0; i < bytes.length; i++) {
        unsigned char byte = (unsigned char)bytes.data[i];
        if (byte < '\t' || (byte > '\r' && byte < ' ')) {
            return false;
        }
    }
    return true;
}

/* Imports are often written from the root of a tree of packages, so the folders above are searched too. */
bool proto_compile_file(struct buffer *content, const char *path, struct error *error)
{
    static const char *const above[] = {"-I..", "-I../..", "-I../../..", "-I../../../..", "-I../../../../.."};
    if (!is_text(buffer_span(content))) {
        return true;
    }
    struct protoc_run run = {0};
    struct buffer known = {0};
    const char *slash = strrchr(path, '/');
    bool ok =
        begin(&run, error) && add_text(&run, slash != NULL ? slash + 1 : path, buffer_span(content), error);
    for (size_t i = 0; i < COUNT_OF(above); i++) {
        LIST_PUSH(run.arguments, above[i]);
    }
    proto_add_builtins(&known);
    content->length = 0;
    ok = ok && compile(&run, content, file_folder(&run.arena, path), buffer_span(&known), error);
    buffer_free(&known);
    end(&run);
    return ok;
}
