#include "avro/registry.h"

#include <inttypes.h>

#include "base/interner.h"

enum {
    REFERENCES_MAX = 256
};

/* The references of a schema, and theirs in turn, each once. */
struct closure {
    struct interner wanted; /* "VERSION SUBJECT" */
    LIST(struct span) texts;
    struct arena arena;
};

static void want_references(struct closure *closure, json_object *reply)
{
    json_object *list = document_member(reply, "references");
    for (size_t i = 0; i < document_count(list); i++) {
        json_object *item = json_object_array_get_idx(list, i);
        const char *subject = document_text(item, "subject");
        (void)interner_add(&closure->wanted, span_of(arena_printf(&closure->arena, "%" PRId64 " %s",
                                                                  document_integer(item, "version", -1),
                                                                  subject != NULL ? subject : "")));
    }
}

static bool take_text(struct client *client, struct closure *closure, json_object *reply, struct error *error)
{
    const char *text = document_text(reply, "schema");
    if (text == NULL) {
        return error_environment(error, "the schema registry at %s gave a reply with no schema in it",
                                 client_url(client));
    }
    LIST_PUSH(closure->texts, arena_span(&closure->arena, span_of(text)));
    want_references(closure, reply);
    return interner_count(&closure->wanted) <= REFERENCES_MAX ||
           error_set(error, "a schema has more than the limit of %d references", REFERENCES_MAX);
}

static void read_tags(json_object *reply, struct listing *listing)
{
    int64_t id = document_integer(reply, "id", -1);
    if (id >= 0 && id < TAG_ID_UNKNOWN) {
        listing->id = tag_of_id((uint32_t)id);
    }
    if (!tag_parse(span_of(document_text(reply, "guid")), &listing->guid) ||
        listing->guid.length != TAG_GUID_BYTES) {
        listing->guid = (struct tag){0};
    }
}

static bool fetch(struct client *client, const char *subject, const char *path, struct listing *listing,
                  struct error *error)
{
    json_object *reply = NULL;
    *listing = (struct listing){0};
    if (!client_call(client, (struct client_call){"GET", subject, path, .may_be_absent = true}, &reply,
                     error)) {
        return false;
    }
    struct span type = span_of(document_text(reply, "schemaType"));
    if (type.data != NULL && !span_is(type, "AVRO")) {
        listing->foreign = span_is(type, "PROTOBUF") ? "Protobuf"
                           : span_is(type, "JSON")   ? "JSON Schema"
                                                     : "an unknown format";
    }
    if (reply == NULL || listing->foreign != NULL) {
        return true;
    }
    read_tags(reply, listing);
    struct closure closure = {0};
    bool ok = take_text(client, &closure, reply, error);
    for (uint32_t i = 0; ok && i < interner_count(&closure.wanted); i++) {
        struct span name = interner_key(&closure.wanted, i);
        struct span version = span_split(&name, ' ');
        const char *tail = arena_printf(&closure.arena, "/versions/%.*s?deleted=true", SPAN_ARGS(version));
        ok = client_call(client, (struct client_call){"GET", name.data, tail}, &reply, error) &&
             take_text(client, &closure, reply, error);
    }
    ok = ok && (avro_schema_parse(&listing->schema, closure.texts.items[0], closure.texts.items + 1,
                                  closure.texts.count - 1, error) ||
                error_prefix(error, "the registry's schema at %s%s", subject != NULL ? subject : "", path));
    interner_free(&closure.wanted);
    free(closure.texts.items);
    arena_free(&closure.arena);
    return ok;
}

bool registry_fetch(struct client *client, const struct tag *tag, struct listing *listing,
                    struct error *error)
{
    struct arena arena = {0};
    char text[TAG_TEXT_SIZE];
    tag_write(tag, text);
    bool ok =
        fetch(client, NULL,
              arena_printf(&arena, "/schemas/%s/%s", tag->length == TAG_ID_BYTES ? "ids" : "guids", text),
              listing, error);
    arena_free(&arena);
    return ok;
}

bool registry_fetch_version(struct client *client, const char *subject, const char *version,
                            struct listing *listing, struct error *error)
{
    struct arena arena = {0};
    bool ok = fetch(client, subject, arena_printf(&arena, "/versions/%s", version), listing, error);
    arena_free(&arena);
    return ok;
}

static bool list_versions(struct client *client, const char *subject, json_object **reply,
                          struct error *error)
{
    return client_call(client, (struct client_call){"GET", subject, "/versions", .may_be_absent = true},
                       reply, error);
}

/* The registry's own look-up compares texts, and would miss a version that has references or other comments.
 */
bool registry_look_up(struct client *client, const char *subject, const struct avro_schema *schema,
                      struct listing *listing, struct error *error)
{
    json_object *versions = NULL;
    if (!list_versions(client, subject, &versions, error)) {
        return false;
    }
    (void)json_object_get(versions);
    bool ok = true;
    bool found = false;
    for (size_t i = document_count(versions); ok && !found && i > 0; i--) {
        json_object *version = json_object_array_get_idx(versions, i - 1);
        if (document_integer(version, NULL, 0) > 0) {
            ok = registry_fetch_version(client, subject, document_write(version).data, listing, error);
            found = listing->schema != NULL && avro_schema_same(listing->schema, schema);
            avro_schema_free(listing->schema);
            listing->schema = NULL;
        }
    }
    if (!found) {
        *listing = (struct listing){0};
    }
    (void)json_object_put(versions);
    return ok;
}

bool registry_register(struct client *client, const char *subject, const struct avro_schema *schema,
                       struct listing *listing, struct error *error)
{
    json_object *request = json_object_new_object();
    json_object *reply = NULL;
    (void)json_object_object_add(request, "schema", json_object_new_string(schema->text.data));
    bool ok =
        client_call(client, (struct client_call){"POST", subject, "/versions", document_write(request).data},
                    &reply, error);
    (void)json_object_put(request);
    *listing = (struct listing){0};
    if (ok) {
        read_tags(reply, listing);
    }
    return ok &&
           (listing->id.length > 0 || error_environment(error, "the schema registry at %s gave no ID for %s",
                                                        client_url(client), subject));
}

bool registry_has_subject(struct client *client, const char *subject, bool *has, struct error *error)
{
    json_object *versions = NULL;
    bool ok = list_versions(client, subject, &versions, error);
    *has = ok && document_count(versions) > 0;
    return ok;
}

bool registry_delete(struct client *client, const char *subject, struct error *error)
{
    json_object *reply = NULL;
    return client_call(client, (struct client_call){"DELETE", subject, "", .may_be_absent = true}, &reply,
                       error);
}
