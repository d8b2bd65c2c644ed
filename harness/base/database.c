#include "base/database.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/error.h"

/* Takes the result of a call to SQLite, and returns whether all is well. */
static bool succeeded(struct database *database, int result)
{
    if (database_ok(database) && result != SQLITE_OK && result != SQLITE_ROW && result != SQLITE_DONE) {
        database->failure = arena_text(&database->arena, span_of(sqlite3_errmsg(database->handle)));
        database->failure_code = result;
        database->extended_code = sqlite3_extended_errcode(database->handle);
    }
    return database_ok(database);
}

void database_open(struct database *database, const char *path, int flags, int lock_wait_ms)
{
    *database = (struct database){0};
    database->path = arena_text(&database->arena, span_of(path));
    /* SQLite gives some relative names a meaning of its own. */
    const char *name =
        path == NULL || path[0] == '/' ? database->path : arena_printf(&database->arena, "./%s", path);
    if (succeeded(database, sqlite3_open_v2(name, &database->handle, flags, NULL))) {
        (void)sqlite3_busy_timeout(database->handle, lock_wait_ms);
    }
}

void database_close(struct database *database)
{
    for (size_t i = 0; i < database->statements.count; i++) {
        (void)sqlite3_finalize(database->statements.items[i].statement);
    }
    (void)sqlite3_close(database->handle);
    free(database->statements.items);
    arena_free(&database->arena);
    *database = (struct database){0};
}

void database_refuse(struct database *database, const char *format, ...)
{
    char message[sizeof((struct error){0}.message)];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    if (database_ok(database)) {
        database->failure = arena_text(&database->arena, span_of(message));
        database->failure_code = DATABASE_REFUSED;
    }
}

const char *database_format(struct database *database, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = sqlite3_vmprintf(format, arguments);
    va_end(arguments);
    if (text == NULL) {
        memory_exhausted();
    }
    const char *copy = arena_text(&database->arena, span_of(text));
    sqlite3_free(text);
    return copy;
}

void database_script(struct database *database, const char *sql)
{
    if (database_ok(database)) {
        (void)succeeded(database, sqlite3_exec(database->handle, sql, NULL, NULL, NULL));
    }
}

void database_execute(struct database *database, const char *sql, const struct sql_value *parameters)
{
    struct rows rows = database_query(database, sql, parameters);
    (void)rows_next(&rows);
    rows_close(&rows);
}

int64_t database_integer(struct database *database, const char *sql, const struct sql_value *parameters,
                         int64_t otherwise)
{
    struct rows rows = database_query(database, sql, parameters);
    int64_t answer = rows_next(&rows) ? rows_integer(&rows) : TIME_NONE;
    rows_close(&rows);
    return answer != TIME_NONE ? answer : otherwise;
}

static int bind_value(sqlite3_stmt *statement, int place, const struct sql_value *value)
{
    switch (value->type) {
    case SQLITE_INTEGER:
        return sqlite3_bind_int64(statement, place, value->integer);
    case SQLITE_FLOAT:
        return sqlite3_bind_double(statement, place, value->real);
    case SQLITE_TEXT:
        return sqlite3_bind_text64(statement, place, value->bytes.data, value->bytes.length, SQLITE_STATIC,
                                   SQLITE_UTF8);
    case SQLITE_BLOB:
        return sqlite3_bind_blob64(statement, place, value->bytes.data, value->bytes.length, SQLITE_STATIC);
    default:
        return sqlite3_bind_null(statement, place);
    }
}

struct rows database_query(struct database *database, const char *sql, const struct sql_value *parameters)
{
    struct rows rows = {database};
    for (; rows.index < database->statements.count; rows.index++) {
        const struct prepared_statement *prepared = &database->statements.items[rows.index];
        if (!prepared->in_use && strcmp(sqlite3_sql(prepared->statement), sql) == 0) {
            rows.statement = prepared->statement;
            break;
        }
    }
    if (rows.statement == NULL && database_ok(database)) {
        (void)succeeded(database, sqlite3_prepare_v2(database->handle, sql, -1, &rows.statement, NULL));
        if (rows.statement != NULL) {
            LIST_PUSH(database->statements, (struct prepared_statement){rows.statement});
        }
    }
    if (rows.statement != NULL) {
        database->statements.items[rows.index].in_use = true;
        for (int i = 0; parameters != NULL && parameters[i].type != 0; i++) {
            (void)succeeded(database, bind_value(rows.statement, i + 1, &parameters[i]));
        }
    }
    return rows;
}

bool rows_next(struct rows *rows)
{
    int result =
        rows->statement != NULL && database_ok(rows->database) ? sqlite3_step(rows->statement) : SQLITE_DONE;
    bool has_row = succeeded(rows->database, result) && result == SQLITE_ROW;
    rows->column = 0;
    if (!has_row) {
        rows_close(rows);
    }
    return has_row;
}

void rows_close(struct rows *rows)
{
    if (rows->statement != NULL) {
        (void)sqlite3_reset(rows->statement);
        (void)sqlite3_clear_bindings(rows->statement);
        rows->database->statements.items[rows->index].in_use = false;
        rows->statement = NULL;
    }
}

struct span rows_bytes(struct rows *rows)
{
    int column = rows->column++;
    int type = sqlite3_column_type(rows->statement, column);
    /* A user's database may keep its texts in UTF-16. */
    const void *data = type == SQLITE_BLOB ? sqlite3_column_blob(rows->statement, column)
                                           : sqlite3_column_text(rows->statement, column);
    return (struct span){data != NULL || type == SQLITE_NULL ? data : "",
                         (size_t)sqlite3_column_bytes(rows->statement, column)};
}

const char *rows_text(struct rows *rows)
{
    return arena_span(&rows->database->arena, rows_bytes(rows)).data;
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

struct sql_value rows_value(struct rows *rows)
{
    struct sql_value value = {sqlite3_column_type(rows->statement, rows->column)};
    if (value.type == SQLITE_INTEGER) {
        value.integer = rows_integer(rows);
    } else if (value.type == SQLITE_FLOAT) {
        value.real = rows_real(rows);
    } else {
        value.bytes = rows_bytes(rows);
    }
    return value;
}
