#include "spec/wire.h"

#include "base/file.h"
#include "schemas/registry_http.h"
#include "schemas/schema_cache.h"

enum {
    UNCOMPILED_BYTES_MAX = 64 << 20
};

const char *const wire_format_names[] = {"json", WIRE_FORMATS(WIRE_FORMAT_NAME) NULL};
const char *const framing_names[] = {"prefix", "header", "none", NULL};

bool read_format(struct reader *reader, const struct node *node, const struct key *key, void *target)
{
    int index = 0;
    if (read_choice(reader, node, key, &index)) {
        const char *underscore = strchr(key->choices[index], '_'); /* as in windowed_avro */
        *(const struct wire_format **)target =
            wire_format_find(underscore != NULL ? span_of(underscore + 1) : node->text);
        return true;
    }
    return false;
}

bool wire_attach_file(struct attachments *attachments, const struct wire_format *format, const char *entry,
                      const char *path, struct span *content, struct error *error)
{
    if (format->compile_file != NULL && !attachments->sealed &&
        attachments_get(attachments, entry).data == NULL) {
        struct buffer compiled = {0};
        bool ok = file_read(&compiled, path, UNCOMPILED_BYTES_MAX, error) &&
                  (format->compile_file(&compiled, path, error) || error_prefix(error, "%s", path));
        if (ok) {
            attachments_put(attachments, entry, buffer_span(&compiled));
        }
        buffer_free(&compiled);
        if (!ok) {
            return false;
        }
    }
    return attachments_file(attachments, entry, path, content, error);
}

static bool load_schema(struct reader *reader, const struct node *node, const struct key *key,
                        const struct wire_format *format, const char *message, struct schema **out)
{
    struct schema_file *files = arena_new(reader->arena, node->count + 1, sizeof *files);
    const char *first = NULL;
    size_t count = 0;
    for (const struct node *item = keys_first(node); item != NULL; item = keys_next(node, item)) {
        const char *file = NULL;
        if (!read_text(reader, item, key, &file)) {
            return false;
        }
        const char *path =
            file_join(reader->arena, item->line == 0 ? "." : file_folder(reader->arena, item->file), file);
        if (!wire_attach_file(reader->attachments, format,
                              arena_printf(reader->arena, WIRE_FILE_PREFIX "%s", file), path,
                              &files[count++].text, reader->error)) {
            return node_error(item, reader->error, "%s", reader->error->message);
        }
        first = first != NULL ? first : path;
    }
    if (count == 0) {
        return node_error(node, reader->error, "the list is empty");
    }
    return format->parse_schema(out, &(struct schema_source){files[0].text, message, files + 1, count - 1},
                                reader->error) ||
           node_error(node, reader->error, "%s is not a valid %s schema: %s", first, format->title,
                      reader->error->message);
}

bool read_schema_file(struct reader *reader, const struct node *node, const struct key *key, void *target)
{
    struct schema *schema = NULL;
    struct span name = span_of(key->name);
    const struct wire_format *format =
        wire_format_find(span_after(name, span_starts(name, "key_") ? strlen("key_") : 0));
    const char *message = ((const struct encoding *)target)->message;
    if (!load_schema(reader, node, key, format, message != NULL ? message : "", &schema)) {
        return false;
    }
    const struct cached_schema *cached = schema_cache_put(reader->attachments->cache, NULL, schema);
    *(struct encoding *)target = (struct encoding){format, cached, cached, .message = message};
    return true;
}

bool read_registry(struct reader *reader, const struct node *node, const struct key *key, void *target)
{
    return read_text(reader, node, key, target) &&
           (registry_http_check_url(node->text.data, reader->error) ||
            node_error(node, reader->error, "%s", reader->error->message));
}

bool read_schemas_by_id(struct reader *reader, const struct node *node, const struct key *key, void *target)
{
    const struct wire_format *declared = ((const struct encoding *)target)->format;
    if (!keys_expect(reader, node, NODE_MAP)) {
        return false;
    }
    for (const struct node *value = node->first; value != NULL; value = value->next) {
        struct schema_id schema_id;
        struct schema *schema = NULL;
        if (!schema_id_parse(value->name->text, &schema_id)) {
            return node_error(value->name, reader->error, "'%.*s' is neither a schema's ID nor its GUID",
                              SPAN_SHORT(value->name->text));
        }
        if (!load_schema(reader, value, key, declared != NULL ? declared : wire_formats[0], NULL, &schema)) {
            return false;
        }
        (void)schema_cache_put(reader->attachments->cache, &schema_id, schema);
    }
    schema_cache_declare_whole(reader->attachments->cache);
    return true;
}

static bool check_message(const struct encoding *encoding, const char *prefix, const struct node *node,
                          struct error *error)
{
    return encoding->message == NULL ||
           (encoding->format != NULL && encoding->format->choose_message != NULL) ||
           node_error(node, error,
                      "`%smessage` is for Protobuf; give `%sproto` with it, or declare that format", prefix,
                      prefix);
}

bool wire_check(struct wire *wire, const struct node *node, struct error *error)
{
    wire->states_framing = node_find(node, "framing") != NULL;
    if (!check_message(&wire->value, "", node, error) || !check_message(&wire->key, "key_", node, error)) {
        return false;
    }
    const struct encoding *lacking =
        wire->key.format != NULL && wire->key.schema == NULL ? &wire->key : &wire->value;
    const struct wire_format *format = lacking->format;
    if (wire->framing == FRAMING_NONE && format != NULL && lacking->schema == NULL) {
        return node_error(
            node, error,
            "with framing: none a record does not name its schema, so `%s` (and for a key, `key_%s`) must",
            format->schema_key, format->schema_key);
    }
    return wire_has_schemas(wire) || !wire->states_framing ||
           node_error(node, error, "framing is for a format with a schema, such as Avro or Protobuf");
}

const char *wire_subject(const char *named, const char *topic, const char *part, struct arena *arena)
{
    const char *dash = named != NULL ? strrchr(named, '-') : NULL;
    if (named != NULL && strcmp(part, "value") == 0) {
        return named;
    }
    if (dash != NULL && strcmp(dash, "-value") == 0) {
        topic = arena_text(arena, span_between(named, dash));
    }
    return topic != NULL ? arena_printf(arena, "%s-%s", topic, part) : NULL;
}

void wire_set_subjects(struct wire *wire, const char *named, const char *topic, struct arena *arena)
{
    wire->key.subject = wire_subject(named, topic, "key", arena);
    wire->value.subject = wire_subject(named, topic, "value", arena);
}

static bool find_model(struct encoding *encoding, struct attachments *attachments, const char *entry,
                       const char *subject, struct error *error)
{
    struct schema *schema = NULL;
    if (encoding->format == NULL || encoding->model != NULL) {
        return true;
    }
    if (attachments_get(attachments, entry).data != NULL) {
        if (!encoding->format->parse_schema(
                &schema, &(struct schema_source){attachments_get(attachments, entry)}, error)) {
            return error_prefix(error, "the recorded schema %s", entry);
        }
        encoding->model = schema_cache_put(attachments->cache, NULL, schema);
    } else if (subject != NULL && schema_cache_registry(attachments->cache) != NULL) {
        const struct cached_schema *latest = NULL;
        if (!schema_cache_find_latest(attachments->cache, subject, &latest, error)) {
            return false;
        }
        if (latest->schema->format != encoding->format) {
            return error_set(error, "the subject %s is %s, and the format is %s", subject,
                             latest->schema->format->title, encoding->format->name);
        }
        if (!schema_for_message(&schema, latest->schema, encoding->message != NULL ? encoding->message : "",
                                error)) {
            return error_prefix(error, "the subject %s", subject);
        }
        encoding->model = schema_cache_put(attachments->cache, NULL, schema);
        attachments_put(attachments, entry, encoding->model->schema->text);
    }
    return true;
}

bool wire_find_models(struct wire *wire, struct attachments *attachments, const char *prefix,
                      const char *subject, const char *topic, struct error *error)
{
    struct arena *arena = &attachments->arena;
    if (!wire->states_framing &&
        attachments_get(attachments, arena_printf(arena, "%s" WIRE_BARE_MODEL, prefix)).data != NULL) {
        wire->framing = FRAMING_NONE;
    }
    return find_model(&wire->value, attachments, arena_printf(arena, "%s" WIRE_VALUE_MODEL, prefix),
                      wire_subject(subject, topic, "value", arena), error) &&
           find_model(&wire->key, attachments, arena_printf(arena, "%s" WIRE_KEY_MODEL, prefix),
                      wire_subject(subject, topic, "key", arena), error);
}
