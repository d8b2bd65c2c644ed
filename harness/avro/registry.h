/* What we ask of a schema registry, in Confluent's REST API. */
#ifndef AVRO_REGISTRY_H
#define AVRO_REGISTRY_H

#include "avro/client.h"
#include "avro/schema.h"
#include "avro/tag.h"

/* A schema as a registry holds it. Both are NULL if it holds none. */
struct listing {
    struct avro_schema *schema; /* the caller's to free */
    const char *foreign;        /* "Protobuf", "JSON Schema" or "an unknown format", in static memory */
    struct tag id, guid;        /* each is none unless the registry gave it */
};

MUST_USE bool registry_fetch(struct client *client, const struct tag *tag, struct listing *listing,
                             struct error *error);

/* `version` is a number or "latest". */
MUST_USE bool registry_fetch_version(struct client *client, const char *subject, const char *version,
                                     struct listing *listing, struct error *error);

/* Sets the tags of the subject's newest version that is the same schema, if it has one. Changes nothing. */
MUST_USE bool registry_look_up(struct client *client, const char *subject, const struct avro_schema *schema,
                               struct listing *listing, struct error *error);

/* Sets the tags. */
MUST_USE bool registry_register(struct client *client, const char *subject, const struct avro_schema *schema,
                                struct listing *listing, struct error *error);
MUST_USE bool registry_has_subject(struct client *client, const char *subject, bool *has,
                                   struct error *error);

/* A soft delete, so that the IDs stay readable. */
MUST_USE bool registry_delete(struct client *client, const char *subject, struct error *error);

#endif
