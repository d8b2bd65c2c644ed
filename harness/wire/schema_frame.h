/* Where a record says which schema wrote it: in a header, or else in its first bytes. In Protobuf, indexes
 * follow the schema's ID, and name one of its messages. */
#ifndef WIRE_SCHEMA_FRAME_H
#define WIRE_SCHEMA_FRAME_H

#include "schemas/schema_cache.h"
#include "spec/wire.h"
#include "wire/record.h"

enum record_part {
    PART_KEY,
    PART_VALUE,
    PART_COUNT
};

struct frame {
    struct schema_id schema_id;
    bool in_header;
    struct span body;
    struct span indexes; /* in a prefix, they are part of the body until the message is chosen */
};

static inline struct span record_part(const struct record *record, enum record_part part)
{
    return part == PART_KEY ? record->key : record->value;
}

static inline const struct encoding *wire_part(const struct wire *wire, enum record_part part)
{
    return part == PART_KEY ? &wire->key : &wire->value;
}

/* The header that holds the part's schema ID; null if there is none. */
struct span frame_header(const struct record *record, enum record_part part);

/* False if the part is null or has no ID. */
bool frame_find(const struct record *record, enum record_part part, struct frame *frame);

/* Whether a header holds a schema ID, and nothing else but message indexes. */
bool frame_is_header(struct span name, struct span value);

/* What the ID stands for on this wire, or NULL. Where the wire declares no framed format, the bytes may be
 * no ID at all, so only what the schema cache already holds counts: a container file's own schema, say. */
MUST_USE bool frame_resolve(struct schema_cache *cache, const struct wire *wire, enum record_part part,
                            const struct schema_id *schema_id, const struct cached_schema **out,
                            struct error *error);

/* Takes the indexes off the body, and changes the schema to that of the message that they name. */
enum message_choice frame_choose_message(struct frame *frame, const struct encoding *encoding,
                                         const struct schema **schema);

/* Whether these bytes, which name no schema, are a body of the wire's own schema. */
bool frame_is_bare(const struct wire *wire, enum record_part part, struct span bytes);

/* The schema of a part's body, framed or bare, if it is at hand; else NULL. Asks no registry. */
const struct schema *frame_open(const struct wire *wire, const struct record *record, enum record_part part,
                                struct frame *frame);

/* Where fields have tags, a pipeline reads every version of its message with its own schema, and its names.
 */
const struct schema *frame_reading_schema(const struct encoding *encoding, const struct schema *writer);

/* For people: the part as JSON, in `out`, if its schema is at hand; else its own bytes. */
struct span frame_show(const struct wire *wire, const struct record *record, enum record_part part,
                       struct buffer *out);

/* Gives the part this frame, in place of the one that it has. The record then points into the buffers. */
void frame_replace(struct record *record, enum record_part part, const struct frame *frame,
                   struct buffer *bytes, struct buffer *headers);

#endif
