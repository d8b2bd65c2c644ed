/* How a record names its writer's schema: a zero and a four-byte ID, or a one and a GUID. */
#ifndef AVRO_TAG_H
#define AVRO_TAG_H

#include "base/span.h"

enum {
    TAG_ID_BYTES = 5,
    TAG_GUID_BYTES = 17,
    TAG_TEXT_SIZE = 37,
    /* No registry counts this far, so none is asked about it. */
    TAG_ID_UNKNOWN = INT32_MAX
};

/* As it is on the wire. A zeroed tag is none. */
struct tag {
    size_t length;
    char bytes[TAG_GUID_BYTES];
};

struct tag tag_of_id(uint32_t id);

/* Requires a tag of that form. */
uint32_t tag_id(const struct tag *tag);

/* A decimal ID, or a GUID with dashes. */
void tag_write(const struct tag *tag, char text[TAG_TEXT_SIZE]);
bool tag_parse(struct span text, struct tag *tag);

static inline struct span tag_span(const struct tag *tag)
{
    return (struct span){tag->bytes, tag->length};
}

#endif
