#include "schemas/schema_cache.h"

#include <pthread.h>

#include "base/interner.h"
#include "schemas/registry_client.h"
#include "wire/format.h"

enum {
    LOCAL_ID_FIRST = 0x60000000,
    LOCAL_ID_COUNT = 0x1fff0000,
    UNKNOWN_SCHEMA_IDS_MAX = 1000
};

static const char NO_SCHEMA[] = "unknown";
/* Packets of format 1 may name the first. */
static const char *const foreign_formats[] = {"Protobuf", "JSON Schema", "an unknown format"};

struct cache_entry {
    struct cached_schema cached;
    struct schema *owned;
    const struct cache_entry *stands_for; /* the one ID for which it was assumed */
    bool is_fetched;
    struct interner subjects; /* for which the registry was asked about it */
};

struct schema_cache {
    pthread_mutex_t lock;
    struct registry_http *client;
    bool whole;
    struct interner schema_ids;
    LIST(struct cache_entry *) entries;
    struct interner subjects;
    LIST(const struct cache_entry *) latest;
    size_t unknown_count;
    bool failed; /* then every thread hears the same, and none waits for the registry again */
    struct error failure;
    struct arena arena;
};

struct schema_cache *schema_cache_new(void)
{
    struct schema_cache *cache = memory_new(1, sizeof *cache);
    (void)pthread_mutex_init(&cache->lock, NULL);
    return cache;
}

void schema_cache_free(struct schema_cache *cache)
{
    if (cache == NULL) {
        return;
    }
    for (size_t i = 0; i < cache->entries.count; i++) {
        schema_free(cache->entries.items[i]->owned);
        interner_free(&cache->entries.items[i]->subjects);
    }
    registry_http_free(cache->client);
    interner_free(&cache->schema_ids);
    interner_free(&cache->subjects);
    free(cache->entries.items);
    free(cache->latest.items);
    arena_free(&cache->arena);
    (void)pthread_mutex_destroy(&cache->lock);
    free(cache);
}

void schema_cache_set_registry(struct schema_cache *cache, const char *url)
{
    registry_http_free(cache->client);
    cache->client = registry_http_new(url);
}

const char *schema_cache_registry(const struct schema_cache *cache)
{
    return cache->client != NULL ? registry_http_url(cache->client) : NULL;
}

void schema_cache_declare_whole(struct schema_cache *cache)
{
    cache->whole = true;
}

static struct cache_entry *peek(const struct schema_cache *cache, const struct schema_id *schema_id)
{
    uint32_t number = interner_find(&cache->schema_ids, schema_id_span(schema_id));
    return number == INTERNER_ABSENT ? NULL : cache->entries.items[number];
}

static struct cache_entry *put(struct schema_cache *cache, const struct schema_id *schema_id,
                               struct schema *schema, const char *foreign)
{
    struct cache_entry *entry = peek(cache, schema_id);
    if (entry != NULL) {
        schema_free(schema);
        return entry;
    }
    entry = arena_new(&cache->arena, 1, sizeof *entry);
    bool is_local = schema_id->length == SCHEMA_ID_NUMBER_BYTES &&
                    schema_id_number(schema_id) - LOCAL_ID_FIRST < LOCAL_ID_COUNT;
    *entry = (struct cache_entry){{*schema_id, schema, foreign, is_local}, schema};
    (void)interner_add(&cache->schema_ids, schema_id_span(schema_id));
    LIST_PUSH(cache->entries, entry);
    return entry;
}

static struct cache_entry *put_local(struct schema_cache *cache, struct schema *schema)
{
    for (uint64_t hash = span_hash(schema->text);; hash++) {
        struct schema_id schema_id = schema_id_of_number((uint32_t)(LOCAL_ID_FIRST + hash % LOCAL_ID_COUNT));
        const struct cache_entry *entry = peek(cache, &schema_id);
        if (entry == NULL ||
            (entry->cached.schema != NULL && span_equal(entry->cached.schema->text, schema->text))) {
            return put(cache, &schema_id, schema, NULL);
        }
    }
}

const struct cached_schema *schema_cache_put(struct schema_cache *cache, const struct schema_id *schema_id,
                                             struct schema *schema)
{
    (void)pthread_mutex_lock(&cache->lock);
    const struct cache_entry *entry =
        schema_id != NULL ? put(cache, schema_id, schema, NULL) : put_local(cache, schema);
    (void)pthread_mutex_unlock(&cache->lock);
    return &entry->cached;
}

const struct cached_schema *schema_cache_peek(struct schema_cache *cache, const struct schema_id *schema_id)
{
    (void)pthread_mutex_lock(&cache->lock);
    const struct cache_entry *entry = peek(cache, schema_id);
    (void)pthread_mutex_unlock(&cache->lock);
    return entry != NULL ? &entry->cached : NULL;
}

/* Bytes that are read by the wrong schema can look right, so one file never stands for two IDs. */
static bool assume(struct schema_cache *cache, const struct schema_id *schema_id,
                   const struct cached_schema *assumed, struct cache_entry **out, struct error *error)
{
    struct cache_entry *source = assumed != NULL ? peek(cache, &assumed->schema_id) : NULL;
    char text[SCHEMA_ID_TEXT_SIZE];
    schema_id_write(schema_id, text);
    if (source == NULL) {
        return error_set(error,
                         "it is written with the schema %s, and there is nowhere to find that; give "
                         "`registry`, or its file as `avsc` or `proto`, or set " REGISTRY_VARIABLE,
                         text);
    }
    if (source->stands_for != NULL) {
        char other[SCHEMA_ID_TEXT_SIZE];
        schema_id_write(&source->stands_for->cached.schema_id, other);
        return error_set(error,
                         "records name the schemas %s and %s, and one `avsc` cannot be both; give "
                         "`registry`, or a file for each ID under `events.schemas`",
                         other, text);
    }
    source->stands_for = *out = put(cache, schema_id, NULL, NULL);
    (*out)->cached.schema = assumed->schema;
    return true;
}

static bool acquire(struct schema_cache *cache, const struct schema_id *schema_id, const char *subject,
                    const struct cached_schema *assumed, struct cache_entry **out, struct error *error)
{
    struct registered_schema registered = {0};
    bool possible = schema_id->length != SCHEMA_ID_NUMBER_BYTES ||
                    (schema_id_number(schema_id) > 0 && schema_id_number(schema_id) < SCHEMA_ID_UNKNOWN);
    if (possible && cache->client == NULL && !cache->whole) {
        return assume(cache, schema_id, assumed, out, error);
    }
    if (possible && cache->client != NULL &&
        !registry_fetch(cache->client, schema_id, subject, &registered, error)) {
        return false;
    }
    if (registered.schema == NULL && ++cache->unknown_count > UNKNOWN_SCHEMA_IDS_MAX) {
        return error_set(
            error,
            "records name more than the limit of %d unknown schemas; do they begin with a schema ID, "
            "and is this their registry?",
            UNKNOWN_SCHEMA_IDS_MAX);
    }
    *out = put(cache, schema_id, registered.schema, registered.foreign);
    (*out)->is_fetched = possible && cache->client != NULL;
    (void)interner_add(&(*out)->subjects, span_of(subject != NULL ? subject : ""));
    return true;
}

/* Each context counts its own IDs, while the cache and a packet hold one schema for an ID. */
static bool check_subject(struct schema_cache *cache, struct cache_entry *entry, const char *subject,
                          struct error *error)
{
    struct registered_schema registered;
    struct span name = span_of(subject != NULL ? subject : "");
    if (interner_find(&entry->subjects, name) != INTERNER_ABSENT) {
        return true;
    }
    if (!registry_fetch(cache->client, &entry->cached.schema_id, subject, &registered, error)) {
        return false;
    }
    struct cached_schema other = {.schema = registered.schema, .foreign = registered.foreign};
    bool same = span_equal(schema_cache_entry_content(&other), schema_cache_entry_content(&entry->cached));
    schema_free(registered.schema);
    if (same) {
        (void)interner_add(&entry->subjects, name);
        return true;
    }
    char text[SCHEMA_ID_TEXT_SIZE];
    schema_id_write(&entry->cached.schema_id, text);
    return error_set(
        error,
        "the schema ID %s is not the same schema for the subjects '%s' and '%s'; topics whose IDs "
        "come from different contexts of a registry cannot be read together",
        text, interner_key(&entry->subjects, 0).data, name.data);
}

bool schema_cache_find(struct schema_cache *cache, const struct schema_id *schema_id, const char *subject,
                       const struct cached_schema *assumed, const struct cached_schema **out,
                       struct error *error)
{
    (void)pthread_mutex_lock(&cache->lock);
    struct cache_entry *entry = peek(cache, schema_id);
    if (entry == NULL && assumed != NULL && assumed->schema->format->has_tags && cache->client == NULL &&
        !cache->whole && !schema_id_is_unknown(schema_id)) {
        entry = peek(cache, &assumed->schema_id);
    }
    if (entry == NULL && !cache->failed) {
        cache->failed = !acquire(cache, schema_id, subject, assumed, &entry, &cache->failure);
    } else if (entry != NULL && entry->is_fetched) {
        cache->failed = cache->failed || !check_subject(cache, entry, subject, &cache->failure);
        entry = cache->failed ? NULL : entry;
    }
    if (entry != NULL) {
        *out = &entry->cached;
    } else {
        *error = cache->failure;
    }
    (void)pthread_mutex_unlock(&cache->lock);
    return entry != NULL;
}

static bool fetch_latest(struct schema_cache *cache, const char *subject, struct error *error)
{
    struct registered_schema registered;
    if (cache->client == NULL) {
        return error_set(error, "the subject %s needs `registry`, or " REGISTRY_VARIABLE, subject);
    }
    if (!registry_fetch_version(cache->client, subject, "latest", &registered, error)) {
        return false;
    }
    if (registered.foreign != NULL) {
        return error_set(error, "the subject %s is %s, which is not supported", subject, registered.foreign);
    }
    if (registered.schema == NULL) {
        return error_set(error, "the schema registry at %s has no subject %s",
                         registry_http_url(cache->client), subject);
    }
    (void)interner_add(&cache->subjects, span_of(subject));
    LIST_PUSH(cache->latest, put_local(cache, registered.schema));
    return true;
}

bool schema_cache_find_latest(struct schema_cache *cache, const char *subject,
                              const struct cached_schema **out, struct error *error)
{
    (void)pthread_mutex_lock(&cache->lock);
    bool ok = interner_find(&cache->subjects, span_of(subject)) != INTERNER_ABSENT ||
              fetch_latest(cache, subject, error);
    if (ok) {
        *out = &cache->latest.items[interner_find(&cache->subjects, span_of(subject))]->cached;
    }
    (void)pthread_mutex_unlock(&cache->lock);
    return ok;
}

struct span schema_cache_entry_content(const struct cached_schema *cached)
{
    return cached->schema != NULL ? cached->schema->text
                                  : span_of(cached->foreign != NULL ? cached->foreign : NO_SCHEMA);
}

bool schema_cache_restore(struct schema_cache *cache, struct span schema_id_text, struct span content,
                          struct error *error)
{
    struct schema_id schema_id;
    struct schema *schema = NULL;
    const char *foreign = NULL;
    for (size_t i = 0; i < COUNT_OF(foreign_formats); i++) {
        foreign = span_is(content, foreign_formats[i]) ? foreign_formats[i] : foreign;
    }
    bool ok =
        (schema_id_parse(schema_id_text, &schema_id) || error_set(error, "it has no valid ID")) &&
        (foreign != NULL || span_is(content, NO_SCHEMA) || schema_parse_recorded(&schema, content, error));
    if (!ok) {
        return error_prefix(error, "the recorded schema %.*s", SPAN_SHORT(schema_id_text));
    }
    (void)put(cache, &schema_id, schema, foreign);
    return true;
}
