/* A shorter way through the usual datum: a record of scalars and of unions of scalars, whose strings are
 * ASCII. Each function gives up on any other datum, and on a wrong one, which wire/avro/datum.h then takes.
 */
#ifndef WIRE_AVRO_FLAT_H
#define WIRE_AVRO_FLAT_H

#include "wire/avro/datum.h"
#include "wire/field_column.h"

/* As avro_skip. If it gives up, the cursor has not moved. */
bool avro_flat_skip(struct avro_cursor *in, const struct avro_type *record);

/* `slots` has one for each field of the record, or NULL. The columns are numbered as they are from
 * `first_slot`. */
bool avro_flat_read(struct span datum, const struct avro_type *record, const struct field_slot *const *slots,
                    const struct field_slot *first_slot, struct field_column *columns, size_t row);

#endif
