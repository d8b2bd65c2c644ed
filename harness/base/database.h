/* A connection to an SQLite file. The first failure is kept, and every later call does nothing, so a caller
 * checks once. */
#ifndef BASE_DATABASE_H
#define BASE_DATABASE_H

#include <sqlite3.h>

#include "base/arena.h"
#include "base/calendar.h"
#include "base/memory.h"

enum {
    DATABASE_REFUSED = -1 /* the failure code of database_refuse */
};

struct prepared_statement {
    sqlite3_stmt *statement;
    bool in_use;
};

struct database {
    const char *path;
    sqlite3 *handle;
    const char *failure; /* its message; NULL if nothing has failed */
    int failure_code;    /* SQLite's, such as SQLITE_BUSY */
    int extended_code;
    LIST(struct prepared_statement) statements;
    struct arena arena;
};

/* `flags` are those of sqlite3_open_v2. With no path, the database is private and temporary. Close it whether
 * this succeeds or not; that rolls back. A zeroed one may be closed too. */
void database_open(struct database *database, const char *path, int flags, int lock_wait_ms);
void database_close(struct database *database);

static inline bool database_ok(const struct database *database)
{
    return database->failure == NULL;
}

/* Fails with the caller's own message. */
void database_refuse(struct database *database, const char *format, ...) PRINTF_LIKE(2, 3);

struct sql_value {
    int type; /* SQLite's, such as SQLITE_TEXT; 0 ends a list of parameters */
    union {
        int64_t integer;
        double real;
    };
    struct span bytes;
};

/* A null text or span, and TIME_NONE, are SQL's NULL, both here and when read. */
#define TEXT(value) ((struct sql_value){SQLITE_TEXT, .bytes = span_of(value)})
#define BLOB(value) ((struct sql_value){SQLITE_BLOB, .bytes = (value)})
#define INTEGER(value) sql_value_integer(value)
#define REAL(value) ((struct sql_value){SQLITE_FLOAT, .real = (value)})
#define WITH(...) ((const struct sql_value[]){__VA_ARGS__, {0}})

static inline struct sql_value sql_value_integer(int64_t value)
{
    return (struct sql_value){value == TIME_NONE ? SQLITE_NULL : SQLITE_INTEGER, .integer = value};
}

/* SQLite's printf, in which %w doubles the quotes of a name. The text lives as long as the database. */
const char *database_format(struct database *database, const char *format, ...);

/* Runs any number of statements that have no parameters. */
void database_script(struct database *database, const char *sql);

/* These take one statement, which is prepared once for each text. `parameters` may be NULL. */
void database_execute(struct database *database, const char *sql, const struct sql_value *parameters);

/* The first column of the first row; `otherwise` if there is none, or it is NULL. */
int64_t database_integer(struct database *database, const char *sql, const struct sql_value *parameters,
                         int64_t otherwise);

struct rows {
    struct database *database;
    sqlite3_stmt *statement; /* NULL once closed */
    size_t index;            /* among the database's statements */
    int column;              /* the next to be read */
};

/* The parameters' bytes must last as long as the rows. */
struct rows database_query(struct database *database, const char *sql, const struct sql_value *parameters);

/* Closes the rows at their end, and after a failure. */
bool rows_next(struct rows *rows);
void rows_close(struct rows *rows);

/* Each reads the next column. Bytes and values last until the next row, and texts as long as the database. */
struct span rows_bytes(struct rows *rows);
const char *rows_text(struct rows *rows);
int64_t rows_integer(struct rows *rows);
double rows_real(struct rows *rows);
struct sql_value rows_value(struct rows *rows);

#endif
