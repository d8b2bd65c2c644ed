/* The columns of a query's rows, and the metric that they make of it for reports:
 *
 *     | the key's columns | the other columns | the time, if it is an expression |
 *     |  a cell's group   |  a row's values   |           not compared           |
 *
 * With no `key`, every column that must be equal is in the key. A struct is a column for each member. */
#ifndef TRUTH_COLUMNS_H
#define TRUTH_COLUMNS_H

#include "events/field_tree.h"
#include "spec/contract.h"

/* The column that holds the value of a `time` that is an expression. */
#define COLUMN_OF_TIME "_row_time"

enum time_part {
    TIME_PART_NONE,
    TIME_PART_DATE,
    TIME_PART_CLOCK /* a time of day */
};

/* One value in a row, by a path such as lines[].qty. */
struct leaf {
    const char *path;
    enum field_type type;
    int float_digits; /* that can be trusted, if it is binary floating point; else 0 */
    enum time_part time_part;
};

struct leaves {
    struct leaf *items;
    size_t count, capacity;
};

struct column_rule {
    const struct field_node *list; /* NULL unless the column is one */
    struct amount tolerance;
    bool is_float;
    enum time_part time_part;
};

struct columns {
    struct metric metric; /* its input and query are the next two */
    struct input input;
    struct query query;
    struct input leaf_input; /* that the lists' nodes refer to */
    struct column_rule *rules;
    int time;      /* a column, or FIELD_NONE */
    bool is_keyed; /* by the contract */
    bool has_lists;
    struct interner keys; /* packed; numbered alike in every table of this metric */
    struct row_values values;
};

/* Fails, at the contract's line, if `key`, `time` or `tolerance` names no column. The struct must not move.
 */
MUST_USE bool columns_resolve(struct columns *columns, const struct metric *metric,
                              const struct leaves *leaves, struct arena *arena, struct error *error);
void columns_release(struct columns *columns);

/* The figure that stands for these values in reports. They must last as long as the columns. */
struct decimal columns_add_values(struct columns *columns, struct span values);

/* The numbers of the keys, in their order. The caller frees them. */
uint32_t *columns_order_keys(const struct columns *columns);

/* Whether one column's published value is the expected one, or within its tolerance. */
bool columns_agree_in(const struct columns *columns, size_t column, struct span expected,
                      struct span published);

/* Whether a row with these values, packed, is right where one with `expected` is expected. */
bool columns_agree(const struct columns *columns, struct span expected, struct span published);

/* A row as one line of JSON, with each column's path as its name. */
void columns_write_row(struct buffer *out, const struct columns *columns, struct span key,
                       struct span values);

#endif
