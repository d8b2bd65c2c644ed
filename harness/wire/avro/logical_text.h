/* Avro's numbers and logical types as text. Each appends, and gives the kind of value that the text is. */
#ifndef WIRE_AVRO_LOGICAL_TEXT_H
#define WIRE_AVRO_LOGICAL_TEXT_H

#include "wire/avro/datum.h"
#include "wire/binary_number.h"

enum value_kind avro_text_of_integer(struct buffer *out, const struct avro_type *type, int64_t number,
                                     struct field_request request);
enum value_kind avro_text_of_bytes(struct buffer *out, const struct avro_type *type, struct span bytes);

/* How many of a timestamp's units make a millisecond. */
int64_t avro_units_per_ms(const struct avro_type *type);

/* Each gives the request its number, as field_request_give_number does, where that is what the text would
 * say. */
ALWAYS_INLINE bool avro_give_integer(const struct avro_type *type, const struct field_request *request,
                                     int64_t number)
{
    if (!avro_type_is_time(type) || request->type != FIELD_TIMESTAMP) {
        return field_request_give_number(request, number, 0);
    }
    int64_t per_ms = avro_units_per_ms(type);
    return type->logical == AVRO_TIMESTAMP && number >= 0 &&
           field_request_give_time(request, per_ms == 1 ? number : number / per_ms);
}

ALWAYS_INLINE bool avro_give_decimal(const struct avro_type *type, const struct field_request *request,
                                     struct span bytes)
{
    int64_t units = 0;
    return type->logical == AVRO_DECIMAL && type->scale >= 0 && type->scale <= DECIMAL_DIGITS_MAX &&
           binary_number_read_short_integer(bytes, &units) &&
           field_request_give_number(request, units, type->scale);
}

#endif
