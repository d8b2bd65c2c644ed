/* The columns of the rows that a repair writes: their names, and how each spells its values. */
#ifndef REPAIR_SHAPE_H
#define REPAIR_SHAPE_H

#include "codec/value.h"
#include "repair/rebuild.h"
#include "repair/time_habit.h"

enum column_role {
    ROLE_START,
    ROLE_END,
    ROLE_METRIC,
    ROLE_GROUP,
    ROLE_MEASURE,
    ROLE_STATUS,
    ROLE_VERSION
};

struct shaped_column {
    const char *name;
    enum column_role role;
    size_t index; /* among the groups or the measures */
    struct value sample;
    bool is_time;
    struct time_habit habit;
};

struct shape_request {
    struct text_list renames;              /* NAME=COLUMN; an empty COLUMN leaves it out */
    const struct time_format *time_format; /* in place of the layout's; may be NULL */
    /* The table's columns, as a JSON object that holds one of its rows, or nulls. If it is null, the first
     * row that the packet recorded is all there is to go by. */
    struct span table_row;
};

struct shape {
    const struct comparison *comparison;
    LIST(struct shaped_column) columns; /* the first is the window's start, or its end */
    LIST(const char *) others;          /* columns of the table that a repair knows no value for */
    struct arena arena;
};

/* Release it whether this succeeds or not. */
MUST_USE bool shape_find(struct shape *shape, const struct comparison *comparison,
                         const struct shape_request *request, struct error *error);
void shape_release(struct shape *shape);

/* NULL if there is none. */
const struct shaped_column *shape_column(const struct shape *shape, enum column_role role);

struct shaped_row {
    uint32_t cell;
    const struct decimal *figures;
    struct decimal version;
};

/* The row's value for one column. Its text may lie in `scratch`, which is emptied first. */
MUST_USE bool shape_value(const struct shape *shape, const struct shaped_column *column,
                          const struct shaped_row *row, struct buffer *scratch, struct value *value,
                          struct error *error);

#endif
