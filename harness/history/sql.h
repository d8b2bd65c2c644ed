/* Statements on the store, for the files of history/ alone. */
#ifndef HISTORY_SQL_H
#define HISTORY_SQL_H

#include <sqlite3.h>

#include "base/calendar.h"
#include "history/store.h"

struct history {
    sqlite3 *database;
    const char *path;
    bool failed;
    struct error failure;
    int64_t waiting_since_ms;
    const char *latest_sql; /* of history_execute, which keeps its statement for the next call */
    sqlite3_stmt *latest;
    struct arena arena;
};

struct parameter {
    int type; /* SQLite's; 0 ends a list */
    const char *text;
    int64_t integer;
    double real;
};

/* NULL and TIME_NONE are SQL's NULL, both here and when read. */
#define TEXT(value) ((struct parameter){SQLITE_TEXT, .text = (value)})
#define INTEGER(value) ((struct parameter){SQLITE_INTEGER, .integer = (value)})
#define REAL(value) ((struct parameter){SQLITE_FLOAT, .real = (value)})
#define WITH(...) ((const struct parameter[]){__VA_ARGS__, {0}})

/* `sql` must be a literal. `parameters` may be NULL. Returns how many rows it changed. */
int history_execute(struct history *history, const char *sql, const struct parameter *parameters);

/* The first column of the first row; TIME_NONE if there is none. */
int64_t history_ask(struct history *history, const char *sql, const struct parameter *parameters);

struct rows {
    struct history *history;
    sqlite3_stmt *statement;
    int column; /* the next to be read */
};

struct rows history_query(struct history *history, const char *sql, const struct parameter *parameters);

/* Closes the rows at their end. */
bool rows_next(struct rows *rows);
void rows_close(struct rows *rows);

/* Each reads the next column. A text lives as long as the history. */
const char *rows_text(struct rows *rows);
int64_t rows_integer(struct rows *rows);
double rows_real(struct rows *rows);

/* Keeps SQLite's latest error, unless there was one before. */
void history_fail(struct history *history);

#endif
