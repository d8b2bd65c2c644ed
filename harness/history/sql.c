#include "history/sql.h"

void history_fail(struct history *history)
{
    if (history->failed) {
        return;
    }
    int code = sqlite3_errcode(history->database);
    bool is_bad_file = code == SQLITE_NOTADB || code == SQLITE_CORRUPT || code == SQLITE_ERROR;
    history->failed = true;
    error_write(&history->failure, is_bad_file ? ERROR_INPUT : ERROR_ENVIRONMENT,
                "cannot use the history %s: %s", history->path,
                code == SQLITE_BUSY ? "another program keeps it locked" : sqlite3_errmsg(history->database));
}

static int bind_one(sqlite3_stmt *statement, int place, const struct parameter *parameter)
{
    if (parameter->type == SQLITE_TEXT) {
        return sqlite3_bind_text(statement, place, parameter->text, -1, SQLITE_STATIC);
    }
    if (parameter->type == SQLITE_FLOAT) {
        return sqlite3_bind_double(statement, place, parameter->real);
    }
    return parameter->integer == TIME_NONE ? sqlite3_bind_null(statement, place)
                                           : sqlite3_bind_int64(statement, place, parameter->integer);
}

/* Prepares the statement if it is NULL. */
static bool make_ready(struct history *history, sqlite3_stmt **statement, const char *sql,
                       const struct parameter *parameters)
{
    bool ok = !history->failed && (*statement != NULL || sqlite3_prepare_v2(history->database, sql, -1,
                                                                            statement, NULL) == SQLITE_OK);
    for (int i = 0; ok && parameters != NULL && parameters[i].type != 0; i++) {
        ok = bind_one(*statement, i + 1, &parameters[i]) == SQLITE_OK;
    }
    if (!ok) {
        history_fail(history);
    }
    return ok;
}

int history_execute(struct history *history, const char *sql, const struct parameter *parameters)
{
    if (sql != history->latest_sql) {
        (void)sqlite3_finalize(history->latest);
        history->latest = NULL;
        history->latest_sql = sql;
    }
    if (make_ready(history, &history->latest, sql, parameters) &&
        sqlite3_step(history->latest) != SQLITE_DONE) {
        history_fail(history);
    }
    (void)sqlite3_reset(history->latest);
    return history->failed ? 0 : sqlite3_changes(history->database);
}

int64_t history_ask(struct history *history, const char *sql, const struct parameter *parameters)
{
    struct rows rows = history_query(history, sql, parameters);
    int64_t answer = rows_next(&rows) ? rows_integer(&rows) : TIME_NONE;
    rows_close(&rows);
    return answer;
}

struct rows history_query(struct history *history, const char *sql, const struct parameter *parameters)
{
    struct rows rows = {history};
    if (!make_ready(history, &rows.statement, sql, parameters)) {
        rows_close(&rows);
    }
    return rows;
}

bool rows_next(struct rows *rows)
{
    int status = rows->statement != NULL ? sqlite3_step(rows->statement) : SQLITE_DONE;
    rows->column = 0;
    if (status == SQLITE_ROW) {
        return true;
    }
    if (status != SQLITE_DONE) {
        history_fail(rows->history);
    }
    rows_close(rows);
    return false;
}

void rows_close(struct rows *rows)
{
    (void)sqlite3_finalize(rows->statement);
    rows->statement = NULL;
}

const char *rows_text(struct rows *rows)
{
    const char *text = (const char *)sqlite3_column_text(rows->statement, rows->column++);
    return text != NULL ? arena_text(&rows->history->arena, span_of(text)) : NULL;
}

int64_t rows_integer(struct rows *rows)
{
    int column = rows->column++;
    return sqlite3_column_type(rows->statement, column) == SQLITE_NULL
               ? TIME_NONE
               : sqlite3_column_int64(rows->statement, column);
}

double rows_real(struct rows *rows)
{
    return sqlite3_column_double(rows->statement, rows->column++);
}
