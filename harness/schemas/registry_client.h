/* What we ask of a schema registry, in Confluent's REST API. */
#ifndef SCHEMAS_REGISTRY_CLIENT_H
#define SCHEMAS_REGISTRY_CLIENT_H

#include "schemas/registry_http.h"
#include "schemas/schema.h"
#include "schemas/schema_id.h"

/* A schema as a registry holds it. Both are NULL if it holds none. */
struct registered_schema {
    struct schema *schema;     /* the caller's to free */
    const char *foreign;       /* "JSON Schema" or "an unknown format", in static memory */
    struct schema_id id, guid; /* each is none unless the registry gave it */
};

/* The subject, which may be NULL, leads the registry to the context that the ID belongs to. */
MUST_USE bool registry_fetch(struct registry_http *client, const struct schema_id *schema_id,
                             const char *subject, struct registered_schema *registered, struct error *error);

/* `version` is a number or "latest". */
MUST_USE bool registry_fetch_version(struct registry_http *client, const char *subject, const char *version,
                                     struct registered_schema *registered, struct error *error);

/* Sets the tags of the subject's newest version that is the same schema, if it has one. Changes nothing. */
MUST_USE bool registry_look_up(struct registry_http *client, const char *subject, const struct schema *schema,
                               struct registered_schema *registered, struct error *error);

/* Where a file that a schema imports is registered. It is named after the schema's subject, so that it is as
 * much ours as that is. */
const char *registry_import_subject(struct arena *arena, const char *subject, const struct schema_file *file);

/* Registers the schema, after its imports, and sets its ID and GUID. */
MUST_USE bool registry_register(struct registry_http *client, const char *subject,
                                const struct schema *schema, struct registered_schema *registered,
                                struct error *error);

enum subject_state {
    SUBJECT_ABSENT,
    SUBJECT_SOFT_DELETED,
    SUBJECT_PRESENT
};

MUST_USE bool registry_find_subject(struct registry_http *client, const char *subject,
                                    enum subject_state *state, struct error *error);

/* After a soft delete a subject's IDs stay readable, and its versions still count against a registry's
 * limits. A permanent one also takes any version that was soft-deleted before. */
MUST_USE bool registry_delete(struct registry_http *client, const char *subject, bool permanently,
                              struct error *error);

#endif
