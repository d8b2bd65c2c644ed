/* How a record names its writer's schema: a zero and a four-byte ID, or a one and a GUID. */
#ifndef SCHEMAS_SCHEMA_ID_H
#define SCHEMAS_SCHEMA_ID_H

#include "base/span.h"

enum {
    SCHEMA_ID_NUMBER_BYTES = 5,
    SCHEMA_ID_GUID_BYTES = 17,
    SCHEMA_ID_TEXT_SIZE = 37,
    /* No registry counts this far, so none is asked about it. */
    SCHEMA_ID_UNKNOWN = INT32_MAX
};

/* As it is on the wire. A zeroed ID is none. */
struct schema_id {
    size_t length;
    char bytes[SCHEMA_ID_GUID_BYTES];
};

struct schema_id schema_id_of_number(uint32_t id);

/* Requires an ID of that form. */
uint32_t schema_id_number(const struct schema_id *schema_id);

static inline bool schema_id_is_unknown(const struct schema_id *schema_id)
{
    return schema_id->length == SCHEMA_ID_NUMBER_BYTES && schema_id_number(schema_id) == SCHEMA_ID_UNKNOWN;
}

/* A decimal ID, or a GUID with dashes. */
void schema_id_write(const struct schema_id *schema_id, char text[SCHEMA_ID_TEXT_SIZE]);
bool schema_id_parse(struct span text, struct schema_id *schema_id);

static inline struct span schema_id_span(const struct schema_id *schema_id)
{
    return (struct span){schema_id->bytes, schema_id->length};
}

#endif
