#include "schemas/mock_store.h"

#include "base/hash.h"
#include "base/interner.h"
#include "schemas/schema_id.h"
#include "wire/format.h"

enum {
    /* Clear of the IDs that real registries give out, and within three bytes, as theirs are. */
    FIRST_ID = 0x200000,
    ID_COUNT = 0xd00000,
    KEPT_BYTES_MAX = 256 << 20
};

/* The value of `format` that asks for Protobuf as a descriptor, and where a request keeps that form. */
static const char SERIALIZED[] = "serialized";

enum refusal {
    NO_SUCH_PATH = 40400,
    NO_SUBJECT = 40401,
    NO_VERSION = 40402,
    NO_SCHEMA = 40403,
    BAD_SCHEMA = 42201,
    FULL = 50001
};

struct stored {
    struct schema_id id, guid;
    struct span whole; /* in a format that we read, the text with its references written in */
    json_object *given;
};

struct subject {
    LIST(size_t) versions; /* indexes of the stored; none once it is deleted */
};

struct mock_store {
    struct interner texts;
    LIST(struct stored) stored;
    struct interner names;
    LIST(struct subject) subjects;
    size_t kept_bytes;
};

struct mock_store *mock_store_new(void)
{
    return memory_new(1, sizeof(struct mock_store));
}

void mock_store_free(struct mock_store *store)
{
    for (size_t i = 0; i < store->stored.count; i++) {
        (void)json_object_put(store->stored.items[i].given);
    }
    for (size_t i = 0; i < store->subjects.count; i++) {
        free(store->subjects.items[i].versions.items);
    }
    free(store->stored.items);
    free(store->subjects.items);
    interner_free(&store->texts);
    interner_free(&store->names);
    free(store);
}

static struct mock_store_reply give(json_object *body)
{
    return (struct mock_store_reply){200, body};
}

static struct mock_store_reply refuse(enum refusal refusal, const char *message)
{
    json_object *body = json_object_new_object();
    (void)json_object_object_add(body, "error_code",
                                 json_object_new_int(refusal == NO_SUCH_PATH ? 404 : (int)refusal));
    (void)json_object_object_add(body, "message", json_object_new_string(message));
    return (struct mock_store_reply){refusal / 100, body};
}

/* NULL if it has no version. */
static struct subject *find_subject(const struct mock_store *store, const char *name)
{
    uint32_t number = name != NULL ? interner_find(&store->names, span_of(name)) : INTERNER_ABSENT;
    struct subject *subject = number != INTERNER_ABSENT ? &store->subjects.items[number] : NULL;
    return subject != NULL && subject->versions.count > 0 ? subject : NULL;
}

/* Versions count from 1, and -1 is the latest. 0 if there is none such. */
static size_t find_version(const struct subject *subject, int64_t version)
{
    size_t count = subject != NULL ? subject->versions.count : 0;
    return version == -1 ? count : version > 0 && (uint64_t)version <= count ? (size_t)version : 0;
}

static const struct stored *find_schema_id(const struct mock_store *store, const struct schema_id *schema_id)
{
    for (size_t i = 0; i < store->stored.count; i++) {
        const struct stored *stored = &store->stored.items[i];
        if (span_equal(schema_id_span(&stored->id), schema_id_span(schema_id)) ||
            span_equal(schema_id_span(&stored->guid), schema_id_span(schema_id))) {
            return stored;
        }
    }
    return NULL;
}

static json_object *describe(const struct stored *stored, const char *format)
{
    static const char *const echoed[] = {"schema", "schemaType", "references"};
    json_object *body = json_object_new_object();
    char guid[SCHEMA_ID_TEXT_SIZE];
    schema_id_write(&stored->guid, guid);
    (void)json_object_object_add(body, "id", json_object_new_int64(schema_id_number(&stored->id)));
    (void)json_object_object_add(body, "guid", json_object_new_string(guid));
    for (size_t i = 0; i < COUNT_OF(echoed); i++) {
        if (json_tree_member(stored->given, echoed[i]) != NULL) {
            (void)json_object_object_add(body, echoed[i],
                                         json_object_get(json_tree_member(stored->given, echoed[i])));
        }
    }
    if (span_is(span_of(format), SERIALIZED) && json_tree_member(stored->given, SERIALIZED) != NULL) {
        (void)json_object_object_add(body, "schema",
                                     json_object_get(json_tree_member(stored->given, SERIALIZED)));
    }
    return body;
}

static struct mock_store_reply give_version(const struct mock_store *store,
                                            const struct mock_store_request *request, size_t version)
{
    const char *name = request->segments[1];
    json_object *body = describe(&store->stored.items[find_subject(store, name)->versions.items[version - 1]],
                                 request->format);
    (void)json_object_object_add(body, "subject", json_object_new_string(name));
    (void)json_object_object_add(body, "version", json_object_new_int64((int64_t)version));
    return give(body);
}

/* The text by which two registrations are the same. Another format is kept unread, to be refused by name. */
static bool identify(const struct mock_store *store, json_object *given, struct span *whole,
                     struct arena *arena, struct error *error)
{
    const char *text = json_tree_text(given, "schema");
    const char *type = json_tree_text(given, "schemaType");
    json_object *references = json_tree_member(given, "references");
    if (text == NULL) {
        return error_set(error, "the request has no schema");
    }
    const struct wire_format *format = wire_format_of_registry_type(type);
    if (format == NULL) {
        *whole = span_of(arena_printf(arena, "%s %s", type, text));
        return true;
    }
    size_t count = json_tree_count(references);
    struct schema_file *files = arena_new(arena, count + 1, sizeof *files);
    for (size_t i = 0; i < count; i++) {
        json_object *item = json_object_array_get_idx(references, i);
        const struct subject *subject = find_subject(store, json_tree_text(item, "subject"));
        size_t version = find_version(subject, json_tree_integer(item, "version", 0));
        if (subject == NULL || version == 0) {
            return error_set(error, "reference %zu is not registered", i + 1);
        }
        files[i] = (struct schema_file){json_tree_text(item, "name"),
                                        store->stored.items[subject->versions.items[version - 1]].whole};
    }
    struct schema *schema = NULL;
    if (!format->parse_schema(&schema, &(struct schema_source){span_of(text), NULL, files, count, true},
                              error)) {
        return false;
    }
    *whole = arena_span(arena, schema->text);
    if (schema->file_count > 0) {
        (void)json_object_object_add(given, SERIALIZED,
                                     json_object_new_string(schema->files[schema->file_count - 1].text.data));
    }
    schema_free(schema);
    return true;
}

static size_t store_schema(struct mock_store *store, struct span whole, json_object *given)
{
    uint32_t number = interner_add(&store->texts, whole);
    if (number == store->stored.count) {
        struct hash hash = hash_of(whole);
        struct stored stored = {.guid = {SCHEMA_ID_GUID_BYTES, {1}},
                                .whole = interner_key(&store->texts, number),
                                .given = json_object_get(given)};
        memcpy(stored.guid.bytes + 1, &hash, sizeof hash);
        do {
            stored.id = schema_id_of_number((uint32_t)(FIRST_ID + hash.low++ % ID_COUNT));
        } while (find_schema_id(store, &stored.id) != NULL);
        LIST_PUSH(store->stored, stored);
    }
    return number;
}

static size_t find_version_of(const struct mock_store *store, const char *name, struct span whole)
{
    const struct subject *subject = find_subject(store, name);
    uint32_t number = interner_find(&store->texts, whole);
    for (size_t i = 0; subject != NULL && i < subject->versions.count; i++) {
        if (subject->versions.items[i] == number) {
            return i + 1;
        }
    }
    return 0;
}

static size_t add_version(struct mock_store *store, const char *name, struct span whole, json_object *given)
{
    uint32_t number = interner_add(&store->names, span_of(name));
    if (number == store->subjects.count) {
        LIST_PUSH(store->subjects, (struct subject){0});
    }
    struct subject *subject = &store->subjects.items[number];
    size_t index = store_schema(store, whole, given);
    LIST_PUSH(subject->versions, index);
    store->kept_bytes += whole.length + strlen(name);
    return subject->versions.count;
}

/* POST /subjects/S looks a schema up, and POST /subjects/S/versions registers it. */
static struct mock_store_reply post_schema(struct mock_store *store, const struct mock_store_request *request)
{
    const char *name = request->segments[1];
    struct arena arena = {0};
    struct error error;
    struct span whole = {0};
    json_object *given = NULL;
    struct mock_store_reply reply;
    if (!json_tree_parse(&given, request->body, &error) || !identify(store, given, &whole, &arena, &error)) {
        reply = refuse(BAD_SCHEMA, error.message);
    } else if (find_version_of(store, name, whole) > 0) {
        reply = give_version(store, request, find_version_of(store, name, whole));
    } else if (request->count == 2) {
        reply = find_subject(store, name) != NULL ? refuse(NO_SCHEMA, "Schema not found")
                                                  : refuse(NO_SUBJECT, "Subject not found");
    } else if (store->kept_bytes > KEPT_BYTES_MAX) {
        reply = refuse(FULL, "The registry holds its limit of 256 MiB");
    } else {
        reply = give_version(store, request, add_version(store, name, whole, given));
    }
    (void)json_object_put(given);
    arena_free(&arena);
    return reply;
}

static struct mock_store_reply get_schema(struct mock_store *store, const struct mock_store_request *request)
{
    struct schema_id schema_id;
    const struct stored *stored =
        schema_id_parse(span_of(request->segments[2]), &schema_id) ? find_schema_id(store, &schema_id) : NULL;
    return stored != NULL ? give(describe(stored, request->format)) : refuse(NO_SCHEMA, "Schema not found");
}

static struct mock_store_reply list_subjects(struct mock_store *store,
                                             const struct mock_store_request *request)
{
    (void)request;
    json_object *list = json_object_new_array();
    for (uint32_t i = 0; i < store->subjects.count; i++) {
        if (store->subjects.items[i].versions.count > 0) {
            (void)json_object_array_add(list, json_object_new_string(interner_key(&store->names, i).data));
        }
    }
    return give(list);
}

/* A delete answers with the versions too. Their IDs stay readable. */
static struct mock_store_reply list_versions(struct mock_store *store,
                                             const struct mock_store_request *request)
{
    struct subject *subject = find_subject(store, request->segments[1]);
    if (subject == NULL) {
        return refuse(NO_SUBJECT, "Subject not found");
    }
    json_object *list = json_object_new_array();
    for (size_t i = 1; i <= subject->versions.count; i++) {
        (void)json_object_array_add(list, json_object_new_int64((int64_t)i));
    }
    subject->versions.count = strcmp(request->method, "DELETE") == 0 ? 0 : subject->versions.count;
    return give(list);
}

static struct mock_store_reply get_version(struct mock_store *store, const struct mock_store_request *request)
{
    const struct subject *subject = find_subject(store, request->segments[1]);
    struct span text = span_of(request->segments[3]);
    int64_t number = -1;
    size_t version =
        span_is(text, "latest") || span_to_integer(text, &number) ? find_version(subject, number) : 0;
    return subject == NULL ? refuse(NO_SUBJECT, "Subject not found")
           : version == 0  ? refuse(NO_VERSION, "Version not found")
                           : give_version(store, request, version);
}

static struct mock_store_reply get_config(struct mock_store *store, const struct mock_store_request *request)
{
    (void)store, (void)request;
    return give(json_tokener_parse("{\"compatibilityLevel\":\"NONE\"}"));
}

static const struct route {
    const char *method;
    const char *path; /* with a ? for any one segment */
    struct mock_store_reply (*answer)(struct mock_store *store, const struct mock_store_request *request);
} routes[] = {
    {"GET", "schemas/ids/?", get_schema},
    {"GET", "schemas/guids/?", get_schema},
    {"GET", "subjects", list_subjects},
    {"POST", "subjects/?", post_schema},
    {"DELETE", "subjects/?", list_versions},
    {"GET", "subjects/?/versions", list_versions},
    {"POST", "subjects/?/versions", post_schema},
    {"GET", "subjects/?/versions/?", get_version},
    {"GET", "config", get_config},
    {"GET", "config/?", get_config},
};

static bool matches(const struct route *route, const struct mock_store_request *request)
{
    struct span rest = span_of(route->path);
    for (size_t i = 0; i < request->count; i++) {
        struct span segment = rest.data != NULL ? span_split(&rest, '/') : rest;
        if (segment.data == NULL || !(span_is(segment, "?") || span_is(segment, request->segments[i]))) {
            return false;
        }
    }
    return rest.data == NULL && strcmp(route->method, request->method) == 0;
}

struct mock_store_reply mock_store_answer(struct mock_store *store, const struct mock_store_request *request)
{
    for (size_t i = 0; i < COUNT_OF(routes); i++) {
        if (matches(&routes[i], request)) {
            return routes[i].answer(store, request);
        }
    }
    return refuse(NO_SUCH_PATH, "The registry of paritydrill does not serve this path");
}
