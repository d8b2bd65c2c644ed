/* The same number or time, written in another way that its field allows. */
#ifndef TRAFFIC_EDGES_VALUE_SPELLING_H
#define TRAFFIC_EDGES_VALUE_SPELLING_H

#include "spec/input.h"
#include "wire/value.h"

enum value_spelling {
    SPELLED_USUALLY,
    SPELLED_QUOTED,
    SPELLED_WITH_EXPONENT,
    SPELLED_WITH_ZEROS,
    SPELLED_WITHOUT_FRACTION, /* which cuts the time to a whole second */
    SPELLED_IN_MICROSECONDS,  /* these two add what is less than a millisecond */
    SPELLED_IN_NANOSECONDS,
    SPELLED_AHEAD_OF_UTC,
    SPELLED_BEHIND_UTC,
    SPELLED_WITH_ZERO_OFFSET,
    SPELLED_WITH_SPACE,
    SPELLED_WITHOUT_ZONE
};

/* `value` is as the generator writes it. VALUE_ABSENT if the field has no such spelling. */
struct value value_spell(const struct field *field, const struct value *value, enum value_spelling spelling,
                         struct arena *arena);

#endif
