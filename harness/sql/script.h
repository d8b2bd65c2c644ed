/* A script being written. A view is a chain of steps, each of which selects from the one before. */
#ifndef SQL_SCRIPT_H
#define SQL_SCRIPT_H

#include "spec/contract.h"
#include "sql/dialect.h"

#define SQL_NUMBER "'^[+-]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][+-]?[0-9]+)?$'"
/* The years for which clock changes are written out. Beyond them the nearest offset holds. */
#define SQL_FIRST_MS INT64_C(0)
#define SQL_LAST_MS INT64_C(4102444800000)

struct sql_script {
    const struct dialect *dialect;
    const struct contract *contract;
    struct buffer *out;
    int places;                /* after the point, in every decimal field */
    int steps;                 /* of the open view */
    const struct input *input; /* whose views are being written */
    bool has_own_view;         /* the user gives its `records`, which may then hold tombstones */
    struct arena arena;
};

/* Formats into the script's arena. */
#define SQL(script, ...) arena_printf(&(script)->arena, __VA_ARGS__)

/* The name of the input's own view of this kind: "records", or among several inputs "records_orders". */
const char *script_view(struct sql_script *script, const char *kind);

void script_open_view(struct sql_script *script, const char *name, const char *source);

/* SELECT columns FROM the last step, and then `rest`. */
void script_step(struct sql_script *script, const char *columns, const char *rest);
void script_close_view(struct sql_script *script, const char *columns, const char *rest);

/* One of a field's columns: "text", "kind", "number" (milliseconds for a time), or "name", which is what a
 * group is known by. */
const char *script_column(struct sql_script *script, int field, const char *part);
const char *script_fill(struct sql_script *script, const char *template, const char *first,
                        const char *second);
const char *script_text(struct sql_script *script, struct span text);
const char *script_number(struct sql_script *script, struct decimal number);

/* A decimal with this many places as text, without zeros at the end of its fraction. */
const char *script_trim(struct sql_script *script, const char *number, int places);

/* Joins two terms with AND or a comma; the first may be NULL. */
const char *script_and(struct sql_script *script, const char *terms, const char *term);
const char *script_list(struct sql_script *script, const char *items, const char *item);

/* Times in [from_ms, to_ms), and what holds for them. */
struct stretch {
    int64_t from_ms, to_ms;
    int64_t values[3];
};

/* Adds a step that joins each row to the stretches that hold its time. Their values become the columns
 * NAME_0 to NAME_2; they are null where the time is. */
void script_join_stretches(struct sql_script *script, const char *name, const char *time,
                           const struct stretch *stretches, size_t count);

#endif
