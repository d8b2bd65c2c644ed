/* The columns of the rows that a repair writes: their names, and how each spells its values. */
#ifndef REPAIR_COLUMNS_H
#define REPAIR_COLUMNS_H

#include "repair/rebuild.h"
#include "repair/time_spelling.h"
#include "wire/value.h"

enum column_role {
    ROLE_START,
    ROLE_END,
    ROLE_METRIC,
    ROLE_GROUP,
    ROLE_MEASURE,
    ROLE_STATUS,
    ROLE_VERSION
};

struct repair_column {
    const char *name;
    enum column_role role;
    size_t index;              /* among the groups or the measures */
    const struct field *field; /* of a group, or of a query's column; else NULL */
    struct value sample;
    bool is_time;
    struct time_spelling spelling;
    int64_t end_short_ms; /* of an end that is written as the last moment inside its window */
};

struct column_request {
    struct text_list renames;              /* NAME=COLUMN; an empty COLUMN leaves it out */
    const struct time_format *time_format; /* in place of the layout's; may be NULL */
    /* The table's columns, as a JSON object that holds one of its rows, or nulls. If it is null, the first
     * row that the packet recorded is used instead. */
    struct span table_row;
};

struct repair_columns {
    const struct comparison *comparison;
    LIST(struct repair_column) list; /* first the window's start or else its end, if any; then the groups */
    LIST(const char *) others;       /* columns of the table that a repair knows no value for */
    struct arena arena;
};

/* Release it whether this succeeds or not. */
MUST_USE bool repair_columns_find(struct repair_columns *columns, const struct comparison *comparison,
                                  const struct column_request *request, struct error *error);
void repair_columns_release(struct repair_columns *columns);

/* NULL if there is none. */
const struct repair_column *repair_columns_with_role(const struct repair_columns *columns,
                                                     enum column_role role);

struct rebuilt_row {
    uint32_t cell;
    const struct decimal *figures;
    struct decimal version;
    enum row_status status;
};

/* The row's value for one column. Its text may lie in `scratch`, which is emptied first. */
MUST_USE bool repair_columns_value(const struct repair_columns *columns, const struct repair_column *column,
                                   const struct rebuilt_row *row, struct buffer *scratch, struct value *value,
                                   struct error *error);

#endif
