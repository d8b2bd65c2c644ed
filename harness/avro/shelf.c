#include "avro/shelf.h"

#include <pthread.h>

#include "avro/registry.h"
#include "base/interner.h"

enum {
    LOCAL_ID_FIRST = 0x60000000,
    LOCAL_ID_COUNT = 0x1fff0000,
    UNKNOWN_TAGS_MAX = 1000
};

static const char NO_SCHEMA[] = "unknown";
static const char *const foreign_formats[] = {"Protobuf", "JSON Schema", "an unknown format"};

struct entry {
    struct shelved shelved;
    struct avro_schema *owned;
    const struct entry *stands_for; /* the one tag for which it was assumed */
};

struct shelf {
    pthread_mutex_t lock;
    struct client *client;
    bool whole;
    struct interner tags;
    LIST(struct entry *) entries;
    struct interner subjects;
    LIST(const struct entry *) latest;
    size_t unknown_count;
    bool failed; /* then every thread hears the same, and none waits for the registry again */
    struct error failure;
    struct arena arena;
};

struct shelf *shelf_new(void)
{
    struct shelf *shelf = memory_new(1, sizeof *shelf);
    (void)pthread_mutex_init(&shelf->lock, NULL);
    return shelf;
}

void shelf_free(struct shelf *shelf)
{
    if (shelf == NULL) {
        return;
    }
    for (size_t i = 0; i < shelf->entries.count; i++) {
        avro_schema_free(shelf->entries.items[i]->owned);
    }
    client_free(shelf->client);
    interner_free(&shelf->tags);
    interner_free(&shelf->subjects);
    free(shelf->entries.items);
    free(shelf->latest.items);
    arena_free(&shelf->arena);
    (void)pthread_mutex_destroy(&shelf->lock);
    free(shelf);
}

void shelf_set_registry(struct shelf *shelf, const char *url)
{
    client_free(shelf->client);
    shelf->client = client_new(url);
}

const char *shelf_registry(const struct shelf *shelf)
{
    return shelf->client != NULL ? client_url(shelf->client) : NULL;
}

void shelf_declare_whole(struct shelf *shelf)
{
    shelf->whole = true;
}

static struct entry *peek(const struct shelf *shelf, const struct tag *tag)
{
    uint32_t number = interner_find(&shelf->tags, tag_span(tag));
    return number == INTERNER_ABSENT ? NULL : shelf->entries.items[number];
}

static struct entry *put(struct shelf *shelf, const struct tag *tag, struct avro_schema *schema,
                         const char *foreign)
{
    struct entry *entry = peek(shelf, tag);
    if (entry != NULL) {
        avro_schema_free(schema);
        return entry;
    }
    entry = arena_new(&shelf->arena, 1, sizeof *entry);
    bool is_local = tag->length == TAG_ID_BYTES && tag_id(tag) - LOCAL_ID_FIRST < LOCAL_ID_COUNT;
    *entry = (struct entry){{*tag, schema, foreign, is_local}, schema};
    (void)interner_add(&shelf->tags, tag_span(tag));
    LIST_PUSH(shelf->entries, entry);
    return entry;
}

static struct entry *put_local(struct shelf *shelf, struct avro_schema *schema)
{
    for (uint64_t hash = span_hash(schema->text);; hash++) {
        struct tag tag = tag_of_id((uint32_t)(LOCAL_ID_FIRST + hash % LOCAL_ID_COUNT));
        const struct entry *entry = peek(shelf, &tag);
        if (entry == NULL ||
            (entry->shelved.schema != NULL && span_equal(entry->shelved.schema->text, schema->text))) {
            return put(shelf, &tag, schema, NULL);
        }
    }
}

const struct shelved *shelf_put(struct shelf *shelf, const struct tag *tag, struct avro_schema *schema)
{
    (void)pthread_mutex_lock(&shelf->lock);
    const struct entry *entry = tag != NULL ? put(shelf, tag, schema, NULL) : put_local(shelf, schema);
    (void)pthread_mutex_unlock(&shelf->lock);
    return &entry->shelved;
}

const struct shelved *shelf_peek(struct shelf *shelf, const struct tag *tag)
{
    (void)pthread_mutex_lock(&shelf->lock);
    const struct entry *entry = peek(shelf, tag);
    (void)pthread_mutex_unlock(&shelf->lock);
    return entry != NULL ? &entry->shelved : NULL;
}

/* Bytes that are read by the wrong schema can look right, so one file never stands for two tags. */
static bool assume(struct shelf *shelf, const struct tag *tag, const struct shelved *assumed,
                   struct entry **out, struct error *error)
{
    struct entry *source = assumed != NULL ? peek(shelf, &assumed->tag) : NULL;
    char text[TAG_TEXT_SIZE];
    tag_write(tag, text);
    if (source == NULL) {
        return error_set(error,
                         "it is written with the schema %s, and there is nowhere to find that; give "
                         "`registry` or `avsc`, or set " REGISTRY_VARIABLE,
                         text);
    }
    if (source->stands_for != NULL) {
        char other[TAG_TEXT_SIZE];
        tag_write(&source->stands_for->shelved.tag, other);
        return error_set(error,
                         "records name the schemas %s and %s, and one `avsc` cannot be both; give "
                         "`registry`, or a file for each ID under `events.schemas`",
                         other, text);
    }
    source->stands_for = *out = put(shelf, tag, NULL, NULL);
    (*out)->shelved.schema = assumed->schema;
    return true;
}

static bool acquire(struct shelf *shelf, const struct tag *tag, const struct shelved *assumed,
                    struct entry **out, struct error *error)
{
    struct listing listing = {0};
    bool possible = tag->length != TAG_ID_BYTES || (tag_id(tag) > 0 && tag_id(tag) < TAG_ID_UNKNOWN);
    if (possible && shelf->client == NULL && !shelf->whole) {
        return assume(shelf, tag, assumed, out, error);
    }
    if (possible && shelf->client != NULL && !registry_fetch(shelf->client, tag, &listing, error)) {
        return false;
    }
    if (listing.schema == NULL && ++shelf->unknown_count > UNKNOWN_TAGS_MAX) {
        return error_set(error,
                         "records name more than the limit of %d unknown schemas; are they framed Avro, "
                         "and is this their registry?",
                         UNKNOWN_TAGS_MAX);
    }
    *out = put(shelf, tag, listing.schema, listing.foreign);
    return true;
}

bool shelf_find(struct shelf *shelf, const struct tag *tag, const struct shelved *assumed,
                const struct shelved **out, struct error *error)
{
    (void)pthread_mutex_lock(&shelf->lock);
    struct entry *entry = peek(shelf, tag);
    if (entry == NULL && !shelf->failed) {
        shelf->failed = !acquire(shelf, tag, assumed, &entry, &shelf->failure);
    }
    if (entry != NULL) {
        *out = &entry->shelved;
    } else {
        *error = shelf->failure;
    }
    (void)pthread_mutex_unlock(&shelf->lock);
    return entry != NULL;
}

static bool fetch_latest(struct shelf *shelf, const char *subject, struct error *error)
{
    struct listing listing;
    if (shelf->client == NULL) {
        return error_set(error, "the subject %s needs `registry`, or " REGISTRY_VARIABLE, subject);
    }
    if (!registry_fetch_version(shelf->client, subject, "latest", &listing, error)) {
        return false;
    }
    if (listing.foreign != NULL) {
        return error_set(error, "the subject %s is %s, which is not supported", subject, listing.foreign);
    }
    if (listing.schema == NULL) {
        return error_set(error, "the schema registry at %s has no subject %s", client_url(shelf->client),
                         subject);
    }
    (void)interner_add(&shelf->subjects, span_of(subject));
    LIST_PUSH(shelf->latest, put_local(shelf, listing.schema));
    return true;
}

bool shelf_find_latest(struct shelf *shelf, const char *subject, const struct shelved **out,
                       struct error *error)
{
    (void)pthread_mutex_lock(&shelf->lock);
    bool ok = interner_find(&shelf->subjects, span_of(subject)) != INTERNER_ABSENT ||
              fetch_latest(shelf, subject, error);
    if (ok) {
        *out = &shelf->latest.items[interner_find(&shelf->subjects, span_of(subject))]->shelved;
    }
    (void)pthread_mutex_unlock(&shelf->lock);
    return ok;
}

struct span shelf_entry_content(const struct shelved *shelved)
{
    return shelved->schema != NULL ? shelved->schema->text
                                   : span_of(shelved->foreign != NULL ? shelved->foreign : NO_SCHEMA);
}

bool shelf_restore(struct shelf *shelf, struct span tag_text, struct span content, struct error *error)
{
    struct tag tag;
    struct avro_schema *schema = NULL;
    const char *foreign = NULL;
    for (size_t i = 0; i < COUNT_OF(foreign_formats); i++) {
        foreign = span_is(content, foreign_formats[i]) ? foreign_formats[i] : foreign;
    }
    bool ok = (tag_parse(tag_text, &tag) || error_set(error, "it has no valid ID")) &&
              (foreign != NULL || span_is(content, NO_SCHEMA) ||
               avro_schema_parse(&schema, content, NULL, 0, error));
    if (!ok) {
        return error_prefix(error, "the recorded schema %.*s", SPAN_SHORT(tag_text));
    }
    (void)put(shelf, &tag, schema, foreign);
    return true;
}
