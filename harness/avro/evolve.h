/* A record's schema as a newer producer would have it. */
#ifndef AVRO_EVOLVE_H
#define AVRO_EVOLVE_H

#include "avro/schema.h"

struct evolution {
    /* A JSON object of fields to add. Each value gives its field's type, and is its default. */
    struct span additions;
    /* A field's new name; null to leave it out. */
    struct span (*rename)(void *context, struct span name);
    void *context;
};

/* The added fields come first, then the old ones, in reverse order if their types allow. A renamed field
 * keeps its old name as an alias. */
MUST_USE bool avro_evolve(struct avro_schema **out, const struct avro_schema *old,
                          const struct evolution *evolution, struct error *error);

#endif
