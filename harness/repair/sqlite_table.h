/* Reading the rows of a user's SQLite table, with every value exact. */
#ifndef REPAIR_SQLITE_TABLE_H
#define REPAIR_SQLITE_TABLE_H

#include "base/buffer.h"
#include "base/database.h"

struct sqlite_column {
    const char *name;
    bool is_generated;
    bool in_primary_key;
};

/* A row is a value for each column, and then one for its rowid. */
struct sqlite_table {
    struct database *database;
    const char *name;
    struct sqlite_column *columns;
    size_t column_count;
    const char *rowid;       /* a name for it that no column has; NULL in a table WITHOUT ROWID */
    const char *on_conflict; /* for INSERT and UPDATE */
    const char *rowid_test;  /* SQL that tells whether a rowid is taken */
    bool allows_trigger_deletes;
};

/* Fails the transaction if there is no such table. */
void sqlite_table_open(struct sqlite_table *table, struct database *database, const char *name);

/* The column count if there is none. Ignores case. */
size_t sqlite_table_column(const struct sqlite_table *table, const char *name);

/* A row of zeroed values, which an edit does not write. */
struct sql_value *sqlite_table_new_row(const struct sqlite_table *table);

/* The rows for which `where` holds. sqlite_table_next reads each into `row`, whose bytes last until the next.
 */
struct rows sqlite_table_select(const struct sqlite_table *table, const char *where);
bool sqlite_table_next(const struct sqlite_table *table, struct rows *select, struct sql_value *row);

/* Replaces `out` by the row's bytes, and gives them; or null for a NULL row. */
struct span sqlite_table_pack(const struct sqlite_table *table, struct buffer *out,
                              const struct sql_value *row);

/* Fills `row`, which borrows the bytes, and gives it; or NULL for null bytes. */
const struct sql_value *sqlite_table_unpack(const struct sqlite_table *table, struct span bytes,
                                            struct sql_value *row);

/* "name=value ...", for the columns that are marked, or for all if `marks` is NULL. */
const char *sqlite_table_describe(const struct sqlite_table *table, const struct sql_value *row,
                                  const bool *marks, struct arena *arena);

/* Whether they are the same in type and in every bit. */
bool sqlite_value_same(const struct sql_value *a, const struct sql_value *b);

/* Appends bytes that are equal just if the values are the same. */
void sqlite_value_pack(struct buffer *out, const struct sql_value *value);

#endif
