/* Writers' schemas by their tags. What it lacks, it asks its registry for, once. Any thread may call it, and
 * what it gives lasts as long as it does.
 *
 * A schema from a file has no registry's ID, so it gets a local one, made from its text. Plans and container
 * files use those, and a drill exchanges them for its registry's as it sends. */
#ifndef AVRO_SHELF_H
#define AVRO_SHELF_H

#include "avro/schema.h"
#include "avro/tag.h"

/* How a packet's library names an entry: this, then the tag's text. */
#define SHELF_ENTRY_PREFIX "schema:"

struct shelved {
    struct tag tag;
    const struct avro_schema *schema; /* NULL if the tag names none, or a foreign one */
    const char *foreign;              /* the name of a format that we do not read, or NULL */
    bool is_local;
};

struct shelf;

struct shelf *shelf_new(void);
void shelf_free(struct shelf *shelf);

/* Before any thread asks. */
void shelf_set_registry(struct shelf *shelf, const char *url);

/* NULL if it has none. */
const char *shelf_registry(const struct shelf *shelf);

/* Says that with no registry, a tag that it does not hold names no schema. */
void shelf_declare_whole(struct shelf *shelf);

/* Takes the schema, under this tag or, with NULL, a local one. A tag keeps the schema that it got first. */
const struct shelved *shelf_put(struct shelf *shelf, const struct tag *tag, struct avro_schema *schema);

/* Asks no registry. NULL if it does not hold the tag. */
const struct shelved *shelf_peek(struct shelf *shelf, const struct tag *tag);

/* With no registry, `assumed` (which may be NULL) is taken for the first tag that comes with it. */
MUST_USE bool shelf_find(struct shelf *shelf, const struct tag *tag, const struct shelved *assumed,
                         const struct shelved **out, struct error *error);

/* The subject's latest schema, under a local tag. */
MUST_USE bool shelf_find_latest(struct shelf *shelf, const char *subject, const struct shelved **out,
                                struct error *error);

/* An entry as a packet keeps it, and back. */
struct span shelf_entry_content(const struct shelved *shelved);
MUST_USE bool shelf_restore(struct shelf *shelf, struct span tag_text, struct span content,
                            struct error *error);

#endif
