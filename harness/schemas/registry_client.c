#include "schemas/registry_client.h"

#include <inttypes.h>

#include "base/http.h"
#include "base/interner.h"
#include "wire/format.h"

enum {
    REFERENCES_MAX = 256
};

/* The references of a schema, and theirs in turn, each once. */
struct schema_references {
    struct interner wanted;         /* "VERSION SUBJECT" */
    LIST(struct schema_file) files; /* the schema's own, then one for each that is wanted */
    const char *context;            /* the schema's own, which holds for a reference that names none */
    struct arena arena;
};

/* The ":.NAME:" that a qualified subject begins with. Empty for any other, and for NULL. */
static struct span context_of(const char *subject)
{
    const char *end =
        subject != NULL && span_starts(span_of(subject), ":.") ? strchr(subject + 1, ':') : NULL;
    return end != NULL ? span_between(subject, end + 1) : span_of("");
}

static void want_references(struct schema_references *references, json_object *reply)
{
    json_object *list = json_tree_member(reply, "references");
    for (size_t i = 0; i < json_tree_count(list); i++) {
        json_object *item = json_object_array_get_idx(list, i);
        const char *subject = json_tree_text(item, "subject");
        const char *name = arena_printf(
            &references->arena, "%" PRId64 " %s%s", json_tree_integer(item, "version", -1),
            context_of(subject).length > 0 ? "" : references->context, subject != NULL ? subject : "");
        if (interner_add(&references->wanted, span_of(name)) + 1 == references->files.count) {
            LIST_PUSH(references->files, (struct schema_file){arena_text(
                                             &references->arena, span_of(json_tree_text(item, "name")))});
        }
    }
}

static bool take_text(struct registry_http *client, struct schema_references *references, size_t index,
                      json_object *reply, struct error *error)
{
    const char *text = json_tree_text(reply, "schema");
    if (text == NULL) {
        return error_environment(error, "the schema registry at %s gave a reply with no schema in it",
                                 registry_http_url(client));
    }
    references->files.items[index].text = arena_span(&references->arena, span_of(text));
    want_references(references, reply);
    return interner_count(&references->wanted) <= REFERENCES_MAX ||
           error_set(error, "a schema has more than the limit of %d references", REFERENCES_MAX);
}

static void read_schema_ids(json_object *reply, struct registered_schema *registered)
{
    int64_t id = json_tree_integer(reply, "id", -1);
    if (id >= 0 && id < SCHEMA_ID_UNKNOWN) {
        registered->id = schema_id_of_number((uint32_t)id);
    }
    if (!schema_id_parse(span_of(json_tree_text(reply, "guid")), &registered->guid) ||
        registered->guid.length != SCHEMA_ID_GUID_BYTES) {
        registered->guid = (struct schema_id){0};
    }
}

static const char *with_query(struct arena *arena, const char *path, const char *query)
{
    return query != NULL ? arena_printf(arena, "%s%c%s", path, strchr(path, '?') != NULL ? '&' : '?', query)
                         : path;
}

/* `owner` is the subject that the schema is expected under, or NULL. */
static bool fetch(struct registry_http *client, const char *subject, const char *path, const char *owner,
                  struct registered_schema *registered, struct error *error)
{
    json_object *reply = NULL;
    *registered = (struct registered_schema){0};
    if (!registry_http_call(client, (struct registry_http_call){"GET", subject, path, .may_be_absent = true},
                            &reply, error)) {
        return false;
    }
    const char *type = json_tree_text(reply, "schemaType");
    const struct wire_format *format = wire_format_of_registry_type(type);
    if (format == NULL) {
        registered->foreign = span_is(span_of(type), "JSON") ? "JSON Schema" : "an unknown format";
    }
    if (reply == NULL || format == NULL) {
        return true;
    }
    read_schema_ids(reply, registered);
    struct schema_references references = {0};
    owner = json_tree_text(reply, "subject") != NULL ? json_tree_text(reply, "subject") : owner;
    references.context = arena_text(&references.arena, context_of(owner));
    LIST_PUSH(references.files, (struct schema_file){0});
    const char *query = format->registry_query;
    bool ok =
        (query == NULL ||
         registry_http_call(
             client, (struct registry_http_call){"GET", subject, with_query(&references.arena, path, query)},
             &reply, error)) &&
        take_text(client, &references, 0, reply, error);
    for (uint32_t i = 0; ok && i < interner_count(&references.wanted); i++) {
        struct span name = interner_key(&references.wanted, i);
        struct span version = span_split(&name, ' ');
        const char *tail = arena_printf(&references.arena, "/versions/%.*s?deleted=true", SPAN_ARGS(version));
        ok = registry_http_call(
                 client,
                 (struct registry_http_call){"GET", name.data, with_query(&references.arena, tail, query)},
                 &reply, error) &&
             take_text(client, &references, i + 1, reply, error);
    }
    const struct schema_file *files = references.files.items;
    const struct schema_source source = {files[0].text, NULL, files + 1, references.files.count - 1, true};
    ok = ok && (format->parse_schema(&registered->schema, &source, error) ||
                error_prefix(error, "the registry's schema at %s%s", subject != NULL ? subject : "", path));
    interner_free(&references.wanted);
    free(references.files.items);
    arena_free(&references.arena);
    return ok;
}

bool registry_fetch(struct registry_http *client, const struct schema_id *schema_id, const char *subject,
                    struct registered_schema *registered, struct error *error)
{
    struct arena arena = {0};
    char text[SCHEMA_ID_TEXT_SIZE];
    schema_id_write(schema_id, text);
    bool is_number = schema_id->length == SCHEMA_ID_NUMBER_BYTES;
    const char *path = arena_printf(&arena, "/schemas/%s/%s", is_number ? "ids" : "guids", text);
    /* A GUID is the same in every context. For an ID, some registries search only the subject that is named,
     * and a topic's schemas may be under others, so its whole context is tried next. */
    const char *scopes[] = {is_number && subject != NULL ? subject : "",
                            arena_text(&arena, context_of(is_number ? subject : NULL))};
    bool ok = true;
    *registered = (struct registered_schema){0};
    for (size_t i = strcmp(scopes[0], scopes[1]) == 0;
         ok && i < COUNT_OF(scopes) && registered->schema == NULL && registered->foreign == NULL; i++) {
        const char *query =
            scopes[i][0] != '\0' ? arena_printf(&arena, "?subject=%s", http_escape(&arena, scopes[i])) : "";
        ok = fetch(client, NULL, arena_printf(&arena, "%s%s", path, query), subject, registered, error);
    }
    arena_free(&arena);
    return ok;
}

bool registry_fetch_version(struct registry_http *client, const char *subject, const char *version,
                            struct registered_schema *registered, struct error *error)
{
    struct arena arena = {0};
    bool ok =
        fetch(client, subject, arena_printf(&arena, "/versions/%s", version), subject, registered, error);
    arena_free(&arena);
    return ok;
}

static bool list_versions(struct registry_http *client, const char *subject, bool with_deleted,
                          json_object **reply, struct error *error)
{
    return registry_http_call(
        client,
        (struct registry_http_call){"GET", subject, with_deleted ? "/versions?deleted=true" : "/versions",
                                    .may_be_absent = true},
        reply, error);
}

/* The registry's own look-up compares texts, and would miss a version that has references or other comments.
 */
bool registry_look_up(struct registry_http *client, const char *subject, const struct schema *schema,
                      struct registered_schema *registered, struct error *error)
{
    json_object *versions = NULL;
    if (!list_versions(client, subject, false, &versions, error)) {
        return false;
    }
    (void)json_object_get(versions);
    bool ok = true;
    bool found = false;
    for (size_t i = json_tree_count(versions); ok && !found && i > 0; i--) {
        json_object *version = json_object_array_get_idx(versions, i - 1);
        if (json_tree_integer(version, NULL, 0) > 0) {
            ok = registry_fetch_version(client, subject, json_tree_write(version).data, registered, error);
            found = registered->schema != NULL && registered->schema->format == schema->format &&
                    schema->format->same_schema(registered->schema, schema);
            schema_free(registered->schema);
            registered->schema = NULL;
        }
    }
    if (!found) {
        *registered = (struct registered_schema){0};
    }
    (void)json_object_put(versions);
    return ok;
}

const char *registry_import_subject(struct arena *arena, const char *subject, const struct schema_file *file)
{
    return arena_printf(arena, "%s-%s", subject, file->name);
}

/* `registered` has the reference to each file that has been registered, by its name. */
static json_object *describe_file(const struct wire_format *format, const struct schema_file *file,
                                  json_object *registered)
{
    json_object *request = json_object_new_object();
    json_object *references = json_object_new_array();
    (void)json_object_object_add(request, "schema", json_object_new_string(file->text.data));
    if (format != wire_format_of_registry_type(NULL)) {
        (void)json_object_object_add(request, "schemaType", json_object_new_string(format->registry_type));
    }
    for (size_t i = 0; i < file->import_count; i++) {
        if (json_tree_member(registered, file->imports[i]) != NULL) {
            (void)json_object_array_add(references,
                                        json_object_get(json_tree_member(registered, file->imports[i])));
        }
    }
    if (json_tree_count(references) > 0) {
        (void)json_object_object_add(request, "references", json_object_get(references));
    }
    (void)json_object_put(references);
    return request;
}

static bool post(struct registry_http *client, const char *subject, const char *path, json_object *request,
                 json_object **reply, struct error *error)
{
    return registry_http_call(
        client, (struct registry_http_call){"POST", subject, path, json_tree_write(request).data}, reply,
        error);
}

/* A reference needs the version, which only a look-up gives. */
static bool register_import(struct registry_http *client, const char *subject,
                            const struct wire_format *format, const struct schema_file *file,
                            json_object *registered, struct error *error)
{
    json_object *request = describe_file(format, file, registered);
    json_object *reply = NULL;
    bool ok = post(client, subject, "/versions", request, &reply, error) &&
              post(client, subject, "", request, &reply, error);
    json_object *reference = json_object_new_object();
    (void)json_object_object_add(reference, "name", json_object_new_string(file->name));
    (void)json_object_object_add(reference, "subject", json_object_new_string(subject));
    (void)json_object_object_add(reference, "version",
                                 json_object_new_int64(ok ? json_tree_integer(reply, "version", -1) : -1));
    (void)json_object_object_add(registered, file->name, reference);
    (void)json_object_put(request);
    return ok;
}

bool registry_register(struct registry_http *client, const char *subject, const struct schema *schema,
                       struct registered_schema *registered, struct error *error)
{
    struct arena arena = {0};
    json_object *imports = json_object_new_object();
    json_object *reply = NULL;
    bool ok = true;
    for (size_t i = 0; ok && i + 1 < schema->file_count; i++) {
        ok = register_import(client, registry_import_subject(&arena, subject, &schema->files[i]),
                             schema->format, &schema->files[i], imports, error);
    }
    json_object *request = describe_file(schema->format,
                                         schema->file_count > 0 ? &schema->files[schema->file_count - 1]
                                                                : &(struct schema_file){NULL, schema->text},
                                         imports);
    ok = ok && post(client, subject, "/versions", request, &reply, error);
    (void)json_object_put(request);
    (void)json_object_put(imports);
    arena_free(&arena);
    *registered = (struct registered_schema){0};
    if (ok) {
        read_schema_ids(reply, registered);
    }
    return ok && (registered->id.length > 0 ||
                  error_environment(error, "the schema registry at %s gave no ID for %s",
                                    registry_http_url(client), subject));
}

bool registry_find_subject(struct registry_http *client, const char *subject, enum subject_state *state,
                           struct error *error)
{
    json_object *versions = NULL;
    if (!list_versions(client, subject, false, &versions, error)) {
        return false;
    }
    if (json_tree_count(versions) > 0) {
        *state = SUBJECT_PRESENT;
        return true;
    }
    bool ok = list_versions(client, subject, true, &versions, error);
    *state = ok && json_tree_count(versions) > 0 ? SUBJECT_SOFT_DELETED : SUBJECT_ABSENT;
    return ok;
}

bool registry_delete(struct registry_http *client, const char *subject, bool permanently, struct error *error)
{
    json_object *reply = NULL;
    struct registry_http_call soft = {"DELETE", subject, "", .may_be_absent = true};
    struct registry_http_call permanent = {"DELETE", subject, "?permanent=true", .may_be_absent = true};
    return registry_http_call(client, soft, &reply, error) &&
           (!permanently || registry_http_call(client, permanent, &reply, error));
}
