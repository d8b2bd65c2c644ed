/* Writers' schemas by their IDs. What it lacks, it asks its registry for, once. Any thread may call it, and
 * what it gives lasts as long as it does.
 *
 * A schema from a file has no registry's ID, so it gets a local one, made from its text. Plans and container
 * files use those, and a drill exchanges them for its registry's as it sends. */
#ifndef SCHEMAS_SCHEMA_CACHE_H
#define SCHEMAS_SCHEMA_CACHE_H

#include "schemas/schema.h"
#include "schemas/schema_id.h"

/* How a packet's attachments name an entry: this, then the ID's text. */
#define SCHEMA_CACHE_ENTRY_PREFIX "schema:"

struct cached_schema {
    struct schema_id schema_id;
    const struct schema *schema; /* NULL if the ID names none, or a foreign one */
    const char *foreign;         /* the name of a format that we do not read, or NULL */
    bool is_local;
};

struct schema_cache;

struct schema_cache *schema_cache_new(void);
void schema_cache_free(struct schema_cache *cache);

/* Before any thread asks. */
void schema_cache_set_registry(struct schema_cache *cache, const char *url);

/* NULL if it has none. */
const char *schema_cache_registry(const struct schema_cache *cache);

/* Says that with no registry, an ID that it does not hold names no schema. */
void schema_cache_declare_whole(struct schema_cache *cache);

/* Takes the schema, under this ID or, with NULL, a local one. An ID keeps the schema that it got first. */
const struct cached_schema *schema_cache_put(struct schema_cache *cache, const struct schema_id *schema_id,
                                             struct schema *schema);

/* Asks no registry. NULL if it does not hold the ID. */
const struct cached_schema *schema_cache_peek(struct schema_cache *cache, const struct schema_id *schema_id);

/* The subject, which may be NULL, tells the registry in which context to look. An ID that is one schema for
 * one subject and another for another is refused. With no registry, `assumed` (which may be NULL) is taken
 * for the first ID that comes with it. If its format has
 * tags, it is itself the answer for every ID. */
MUST_USE bool schema_cache_find(struct schema_cache *cache, const struct schema_id *schema_id,
                                const char *subject, const struct cached_schema *assumed,
                                const struct cached_schema **out, struct error *error);

/* The subject's latest schema, under a local ID. */
MUST_USE bool schema_cache_find_latest(struct schema_cache *cache, const char *subject,
                                       const struct cached_schema **out, struct error *error);

/* An entry as a packet keeps it, and back. */
struct span schema_cache_entry_content(const struct cached_schema *cached);
MUST_USE bool schema_cache_restore(struct schema_cache *cache, struct span schema_id_text,
                                   struct span content, struct error *error);

#endif
