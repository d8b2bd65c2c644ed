/* Avro's numbers and logical types as text. Each appends, and gives the kind of value that the text is. */
#ifndef WIRE_AVRO_LOGICAL_TEXT_H
#define WIRE_AVRO_LOGICAL_TEXT_H

#include "wire/avro/datum.h"

enum value_kind avro_text_of_integer(struct buffer *out, const struct avro_type *type, int64_t number,
                                     struct field_request request);
enum value_kind avro_text_of_bytes(struct buffer *out, const struct avro_type *type, struct span bytes);

/* How many of a timestamp's units make a millisecond. */
int64_t avro_units_per_ms(const struct avro_type *type);

#endif
