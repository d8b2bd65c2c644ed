/* Values that no two generated events share: IDs, and the field that makes a dedup key unique. */
#ifndef TRAFFIC_UNIQUE_VALUE_H
#define TRAFFIC_UNIQUE_VALUE_H

#include "spec/contract.h"
#include "wire/value.h"

/* The field that must be unique because the ID is no part of the dedup key; FIELD_NONE if none must. */
int unique_value_choose_field(const struct contract *contract, const struct input *input, int key_field);

/* Whether the input's example has a UUID for its ID. */
bool unique_value_ids_are_uuids(const struct input *input, struct arena *arena);

/* Another value for each serial number. It lives in `text`. */
struct value unique_value_make(const struct field *field, uint64_t serial, bool uuid, struct buffer *text);

#endif
