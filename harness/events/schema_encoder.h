/* For formats with a schema: events, which are built as JSON, become records under the contract's schema.
 * They carry its local schema ID, which a drill exchanges for its registry's. */
#ifndef EVENTS_SCHEMA_ENCODER_H
#define EVENTS_SCHEMA_ENCODER_H

#include "events/event_encoder.h"
#include "wire/schema_frame.h"
#include "wire/value_writer.h"

/* Zero it. The records that it makes last until its next call. */
struct schema_encoder {
    struct value_writer writer;
    struct buffer key, value, json;
    struct arena scratch;
};

void schema_encoder_free(struct schema_encoder *encoder);

/* Turns the parts that have a schema from JSON (or, for a key, plain text) into their format. With
 * `invents`, what is missing or does not fit is made up. Returns NULL, or why not, with the record unchanged.
 */
const char *schema_encoder_write(struct schema_encoder *encoder, const struct input *input, bool invents,
                                 int64_t time_ms, struct record *record);

/* Makes a plain file's record, be it JSON or from a container file, what the contract's topic would hold.
 * Returns NULL, or why not, with the record unchanged. */
const char *schema_encoder_convert(struct schema_encoder *encoder, const struct input *input,
                                   struct record *record);

/* Writes the value of a record again, under another schema. Fields keep their values: by number where they
 * have tags, else by name or alias. A new one gets its default or its member of `additions`, a JSON object,
 * or is made up. False if the record is unreadable. */
MUST_USE bool schema_encoder_rewrite(struct schema_encoder *encoder, const struct input *input,
                                     const struct cached_schema *schema, struct span additions,
                                     int64_t time_ms, struct record *record);

#endif
