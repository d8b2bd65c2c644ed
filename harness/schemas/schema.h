/* A parsed schema of any wire format. Immutable, so threads may share one. */
#ifndef SCHEMAS_SCHEMA_H
#define SCHEMAS_SCHEMA_H

#include "base/arena.h"

enum {
    SCHEMA_BYTES_MAX = 4 << 20
};

/* A schema's text as a file or a registry has it. */
struct schema_file {
    const char *name; /* by which others refer to it in a registry; else NULL */
    struct span text;
    const char *const *imports; /* the names of those that it refers to */
    size_t import_count;
};

struct schema_source {
    struct span text;
    /* Of a format whose schemas declare several messages: the full name of the one that is meant, "" for the
     * only one, or NULL to leave the choice to each record. Other formats ignore it. */
    const char *message;
    const struct schema_file *references; /* other schemas, whose types this one may use */
    size_t reference_count;
    bool is_registered; /* the texts are a registry's */
};

struct schema {
    const struct wire_format *format;
    const void *root;            /* the type of a whole key or value; only the format looks inside a type */
    const char *name;            /* of that type */
    bool is_record;              /* that type has named fields */
    struct span text;            /* compact and complete: the types that it refers to are written into it */
    bool names_message;          /* the root was chosen by name, and a record's indexes do not change it */
    struct span message_indexes; /* what follows the schema ID in a record of the root type; may be empty */
    /* For a registry, if that does not take `text`: each file after its imports, and the schema's own last.
     */
    const struct schema_file *files;
    size_t file_count;
    struct arena arena;
};

/* Parses a `text` that a packet recorded, by the first format that accepts it. */
MUST_USE bool schema_parse_recorded(struct schema **out, struct span text, struct error *error);

/* The same schema, for this message (as in a struct schema_source). */
MUST_USE bool schema_for_message(struct schema **out, const struct schema *schema, const char *message,
                                 struct error *error);
void schema_free(struct schema *schema);

#endif
