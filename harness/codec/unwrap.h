/* The wrappings that engines put around a result row: binary window keys and values, changelog envelopes, and
 * Kafka Connect's base64 decimals. */
#ifndef CODEC_UNWRAP_H
#define CODEC_UNWRAP_H

#include "codec/json.h"
#include "spec/pipeline.h"

/* Splits a Kafka Streams or ksqlDB key, binary or printed, into the inner key and the window's start. */
bool unwrap_windowed_key(struct span *key, int64_t *start_ms);

/* Writes a value that is not JSON as JSON. False if it has the wrong size. */
bool unwrap_binary_value(struct buffer *json, struct span bytes, enum value_format format);

/* One change of a changelog record: the row to take away or to put in, as JSON. */
struct change {
    struct span row;
    bool deletes;
};

struct change_list {
    struct change *items;
    size_t count;
    size_t capacity;
};

/* Reads a Debezium, Canal or Maxwell record. False if it is none of these. */
bool unwrap_changelog(struct change_list *changes, const struct value *envelope, struct arena *scratch);

/* Reads `text` as the Connect schema says that the field of this name is written. False if it is no decimal.
 */
bool unwrap_connect_decimal(const struct value *schema, const char *name, struct span text,
                            struct decimal *out, struct arena *scratch);

#endif
