/* A writer's schema, compiled for the fields that are wanted of it. One pass over a datum validates all of
 * it, and makes values of those fields alone:
 *
 *     wanted: id, shop.name       record -> id: read    items: skip    shop: union -> null: skip
 *                                                                                  -> record -> name: read
 *
 * Where the reader has a schema of its own, its aliases and defaults apply, as they do for the pipeline. */
#ifndef WIRE_AVRO_PROJECTION_H
#define WIRE_AVRO_PROJECTION_H

#include "wire/avro/flat.h"

/* `reader` may be NULL. The plan lives in the arena, and points at the slots. NULL if it would be huge. */
const void *avro_plan_compile(const struct schema *writer, const struct schema *reader,
                              struct field_slot *slots, size_t slot_count, bool folds_case,
                              struct arena *arena);

/* Returns NULL, or what is wrong with the datum. */
const char *avro_plan_run(const void *plan, struct span datum);

/* As a wire format's read_row. */
bool avro_plan_read_row(const void *plan, struct span datum, const struct field_slot *slots,
                        struct field_column *columns, size_t row);

#endif
