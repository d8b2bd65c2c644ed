/* What a contract does with a field, and which values its hints allow: together they decide which edge cases
 * are worth sending, and fair to send. */
#ifndef TRAFFIC_EDGES_FIELD_USE_H
#define TRAFFIC_EDGES_FIELD_USE_H

#include "traffic/plan_state.h"

enum field_use {
    USE_TIME = 1 << 0,
    USE_ID = 1 << 1,
    USE_UNIQUE = 1 << 2, /* no two generated events share its value */
    USE_DEDUP = 1 << 3,
    USE_RANK = 1 << 4,
    USE_VERSION = 1 << 5,
    USE_KEY = 1 << 6,
    USE_GROUP = 1 << 7, /* itself, or what a lookup gives for it */
    USE_LOOKUP = 1 << 8,
    USE_FILTER = 1 << 9,
    USE_COUNT = 1 << 10, /* count or count_distinct */
    USE_AMOUNT = 1 << 11,
    USE_AVERAGE = 1 << 12,
    USE_PRODUCT = 1 << 13,
    USE_TOLERANCE = 1 << 14, /* a measure of it has one, and so may be computed in floats */
    USE_QUERY = 1 << 15,     /* a query reads its input, and may do anything with it */
    USE_REFERS = 1 << 16,
    USE_DISTINCT = 1 << 17
};

/* A bit for each use. 0 for a field that nothing reads, and for one that events do not hold as one value:
 * that of a lookup, an item of a list, the Kafka timestamp. */
unsigned field_use_of(const struct plan_state *plan, const struct input_plan *from, int field);

struct condition_list {
    const struct condition **items;
    size_t count, capacity;
};

/* Those of every filter on the field. The caller frees the items. */
struct condition_list field_use_conditions(const struct contract *contract, const struct input *input,
                                           int field);

/* Whether the field's type and its hints, but for `plain`, allow the value. */
bool field_allows(const struct field *field, const struct value *value);

#endif
