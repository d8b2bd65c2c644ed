/* The awkward values that a contract allows, or calls malformed: a list of cases, derived from each field's
 * type, its uses and its hints. */
#ifndef TRAFFIC_EDGES_VALUE_CASES_H
#define TRAFFIC_EDGES_VALUE_CASES_H

#include "traffic/edges/run.h"
#include "traffic/edges/value_spelling.h"

enum value_case_kind {
    VALUES_NUMBERS,
    VALUES_NULLS,
    VALUES_TEXT,
    VALUES_SPELLINGS,
    VALUES_MALFORMED,
    VALUES_RESTART
};

/* What one event of a case gets. A zeroed one stays ordinary. */
struct value_turn {
    bool sets_value;
    struct value value, second;
    enum value_spelling spelling;
    struct respelling respelling;
    const char *bytes; /* see struct edge_event */
};

struct value_case {
    struct input_plan *from;
    const char *label, *advice;
    int field, second; /* either may be FIELD_NONE */
    const struct value_turn *turns;
    size_t turn_count;
    bool is_alike; /* each turn is taken once, by events that are alike in all else */
    bool is_malformed;
    bool is_at_window_end;
    bool restarts; /* halfway, so that the values have to outlast a checkpoint */
};

struct value_cases {
    struct value_case *items;
    size_t count, capacity;
};

/* Adds those of the kinds that the run wants. What they point to lives as long as the plan. */
void value_cases_add(struct value_cases *cases, struct edge_run *run, struct input_plan *from);

#endif
