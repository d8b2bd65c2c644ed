/* Avro's binary encoding, read strictly and in place. No length or count is believed: a datum takes time and
 * memory in proportion to its own bytes. Values come out as JSON would give them:
 *
 *     union            the branch's value          decimal, float, double   an exact or shortest number
 *     enum, uuid       a string                    timestamp, date          ISO 8601, or as requested
 *     bytes, fixed     hexadecimal                 record, map, array       JSON text */
#ifndef WIRE_AVRO_DATUM_H
#define WIRE_AVRO_DATUM_H

#include "wire/avro/schema.h"
#include "wire/field_slot.h"

struct avro_cursor {
    const unsigned char *at, *end;
    int64_t budget; /* of values, since some take no bytes */
    int depth;
    const char *problem; /* set by whatever returns false */
};

struct avro_cursor avro_cursor_of(struct span bytes);

/* Always false. */
bool avro_fail(struct avro_cursor *in, const char *problem);
bool avro_read_long_slowly(struct avro_cursor *in, int64_t *out);

static inline bool avro_read_long(struct avro_cursor *in, int64_t *out)
{
    if (in->at < in->end && *in->at < 0x80) {
        unsigned byte = *in->at++;
        *out = (int64_t)(byte >> 1) ^ -(int64_t)(byte & 1);
        return true;
    }
    return avro_read_long_slowly(in, out);
}

ALWAYS_INLINE bool avro_is_ascii(struct span text)
{
    uint64_t words[2];
    (void)span_to_words(text, words);
    uint64_t seen = words[0] | words[1];
    for (size_t at = sizeof seen; at + sizeof seen < text.length; at += sizeof seen) {
        memcpy(words, text.data + at, sizeof seen);
        seen |= words[0];
    }
    return (seen & 0x8080808080808080U) == 0;
}

/* A length, then that many bytes. */
bool avro_read_bytes(struct avro_cursor *in, struct span *out);
bool avro_read_string(struct avro_cursor *in, struct span *out);

/* Which branch of a union, or which symbol of an enum. */
bool avro_read_index(struct avro_cursor *in, const struct avro_type *type, size_t *index);

/* How many items the next block of an array or a map has; 0 at the end. */
bool avro_read_block(struct avro_cursor *in, int64_t *count);

/* Validates one datum and steps over it. */
bool avro_skip(struct avro_cursor *in, const struct avro_type *type);

/* The value points into the datum, the schema or `text`, which is emptied first. */
bool avro_read_value(struct avro_cursor *in, const struct avro_type *type,
                     const struct field_request *request, struct value *out, struct buffer *text);

/* Appends a whole datum as JSON. Returns NULL, or what is wrong with it. */
const char *avro_to_json(struct buffer *out, const struct avro_type *type, struct span bytes);

/* NULL if the cursor has read its bytes, and all of them; else what is wrong. */
const char *avro_cursor_finish(const struct avro_cursor *in);

#endif
