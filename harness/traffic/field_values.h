/* The values that the generator may give one field, numbered from 0. They come from the field's hints or,
 * without any, from how the contract uses it. */
#ifndef TRAFFIC_FIELD_VALUES_H
#define TRAFFIC_FIELD_VALUES_H

#include "spec/contract.h"
#include "wire/value.h"

enum field_values_kind {
    FIELD_VALUES_CHOICES,
    FIELD_VALUES_NAMES,
    FIELD_VALUES_RANGE,
    FIELD_VALUES_TIME
};

struct field_values {
    enum field_values_kind kind;
    const struct field *field;
    uint64_t size;
    uint64_t spare; /* how many more values, numbered from `size`, would fit the hints as well */
    const struct value *choices;
    struct span prefix;        /* of names */
    int digits;                /* of names */
    struct decimal least;      /* of a range */
    int128 stride;             /* of a range, in units of `least` */
    bool is_bounded;           /* of a range: no value may be greater than its last */
    int64_t first_ms, last_ms; /* a time is the event's own, kept within these */
};

struct field_values_request {
    const struct contract *contract;
    const struct input *input;
    int field;
    const struct metric *target; /* leave out what this metric's filters refuse; NULL for every value */
    uint64_t least_size;         /* for a field with no hints */
};

/* Fails if the field is looked up in a table that is unreadable. */
MUST_USE bool field_values_build(struct field_values *values, const struct field_values_request *request,
                                 struct arena *arena, struct error *error);

/* The value may live in `text`. Requires index < values->size + values->spare. */
struct value field_values_value(const struct field_values *values, uint64_t index, int64_t time_ms,
                                struct buffer *text);

/* The index of a spare value that is seldom any key's, chosen by a random number. Requires some to spare. */
uint64_t field_values_unused_index(const struct field_values *values, uint64_t number);

bool field_values_has_hints(const struct field *field);

/* The field's earliest place in any metric's group_by, or -1. */
int field_values_group_position(const struct contract *contract, const struct input *input, int field);

#endif
