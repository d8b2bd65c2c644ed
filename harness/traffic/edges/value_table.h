/* Awkward values that suit any contract, by the type and the uses of a field. */
#ifndef TRAFFIC_EDGES_VALUE_TABLE_H
#define TRAFFIC_EDGES_VALUE_TABLE_H

#include "traffic/edges/value_cases.h"

enum {
    ROW_VALUES_MAX = 24
};

enum value_class {
    CLASS_INTEGER = 1 << 0,
    CLASS_DECIMAL = 1 << 1,
    CLASS_STRING = 1 << 2,  /* declared so */
    CLASS_UNTYPED = 1 << 3, /* generated as text */
    CLASS_UUID = 1 << 4,
    CLASS_BOOLEAN = 1 << 5,
    CLASS_TIME = 1 << 6,
    CLASS_OTHER = 1 << 7, /* untyped, and generated as a number */
    CLASS_NUMBER = CLASS_INTEGER | CLASS_DECIMAL,
    CLASS_TEXT = CLASS_STRING | CLASS_UNTYPED,
    CLASS_ANY = (1 << 8) - 1
};

/* Among a row's values: an event that keeps its ordinary value, and one that lacks the field. */
#define ORDINARY "="
#define ABSENT "-"

struct value_row {
    enum value_case_kind kind;
    const char *label; /* the field's name follows it */
    const char *hint;  /* that rules it out; may be NULL */
    unsigned classes;
    unsigned needs;                     /* any one of these uses; 0 for any use at all */
    unsigned unless;                    /* none of these */
    const char *values[ROW_VALUES_MAX]; /* as JSON, where a string may have ' for its quotes */
    enum value_spelling spellings[3];   /* in place of values */
    bool is_at_window_end;
};

/* Ends with a zeroed row. */
extern const struct value_row value_rows[];

#define HINT_PLAIN "`plain: true`"

#endif
