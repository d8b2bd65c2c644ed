#include "repair/sqlite_table.h"

#include <sqlite3.h>
#include <stdarg.h>

#include "base/clock.h"
#include "base/file.h"
#include "poll/query.h"
#include "repair/census.h"

enum {
    LOCK_WAIT_MS = 10000,
    STEPS_BETWEEN_LOOKS = 10000,
    DOUBLE_DIGITS = 15
};

struct sqlite_table {
    const char *path;
    const char *name;
    sqlite3 *database;
    struct buffer first_row;
    const struct swap *swap;
    const char *scope; /* FROM and WHERE, for the rows to swap */
    const char *unreadable_time;
    struct arena arena;
};

/* SQLite's printf, in which %w doubles the quotes of a name and %Q quotes a text. */
static const char *sql(struct sqlite_table *table, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = sqlite3_vmprintf(format, arguments);
    va_end(arguments);
    if (text == NULL) {
        memory_exhausted();
    }
    const char *copy = arena_text(&table->arena, span_of(text));
    sqlite3_free(text);
    return copy;
}

static bool fail(const struct sqlite_table *table, struct error *error)
{
    int code = sqlite3_errcode(table->database);
    bool is_input =
        code == SQLITE_ERROR || code == SQLITE_NOTADB || code == SQLITE_CONSTRAINT || code == SQLITE_MISMATCH;
    if (clock_check(error)) {
        error_write(error, is_input ? ERROR_INPUT : ERROR_ENVIRONMENT, "%s: %s; nothing was changed",
                    table->path, sqlite3_errmsg(table->database));
    }
    return false;
}

static bool execute(struct sqlite_table *table, const char *text, struct error *error)
{
    return sqlite3_exec(table->database, text, NULL, NULL, NULL) == SQLITE_OK || fail(table, error);
}

static bool prepare(struct sqlite_table *table, const char *text, sqlite3_stmt **statement,
                    struct error *error)
{
    return sqlite3_prepare_v2(table->database, text, -1, statement, NULL) == SQLITE_OK || fail(table, error);
}

static int is_interrupted(void *context)
{
    (void)context;
    return clock_signal() != 0;
}

static bool read_first_row(struct sqlite_table *table, struct error *error)
{
    sqlite3_stmt *statement = NULL;
    /* The outer join gives a row of nulls for an empty table. */
    const char *query =
        sql(table, "SELECT t.* FROM (SELECT 1) LEFT JOIN (SELECT * FROM \"%w\" LIMIT 1) AS t", table->name);
    bool ok = prepare(table, query, &statement, error) &&
              (sqlite3_step(statement) == SQLITE_ROW || fail(table, error));
    if (ok) {
        query_write_row(&table->first_row, statement);
    } else if (span_starts(span_of(sqlite3_errmsg(table->database)), "no such table")) {
        error_write(error, ERROR_INPUT, "%s has no table %s; name the one to repair with --table",
                    table->path, table->name);
    }
    (void)sqlite3_finalize(statement);
    return ok;
}

bool sqlite_table_open(struct sqlite_table **out, const char *path, const char *name, bool writes,
                       struct error *error)
{
    struct sqlite_table *table = memory_new(1, sizeof *table);
    *table = (struct sqlite_table){path, name};
    /* Even a plan needs write access, to roll back the journal of a repair that was killed. */
    bool ok = sqlite3_open_v2(file_absolute(&table->arena, path), &table->database, SQLITE_OPEN_READWRITE,
                              NULL) == SQLITE_OK ||
              error_set(error, "cannot open %s: %s", path,
                        file_exists(path) ? sqlite3_errmsg(table->database) : "there is no such file");
    if (ok) {
        (void)sqlite3_busy_timeout(table->database, LOCK_WAIT_MS);
        sqlite3_progress_handler(table->database, STEPS_BETWEEN_LOOKS, is_interrupted, NULL);
    }
    /* Pages stay in memory until the commit, so that readers are held up only then. */
    ok = ok && execute(table, "PRAGMA cache_spill = OFF", error) &&
         execute(table, writes ? "BEGIN IMMEDIATE" : "BEGIN", error) && read_first_row(table, error);
    if (!ok) {
        sqlite_table_close(table);
        return false;
    }
    *out = table;
    return true;
}

void sqlite_table_close(struct sqlite_table *table)
{
    if (table != NULL) {
        (void)sqlite3_close(table->database);
        buffer_free(&table->first_row);
        arena_free(&table->arena);
        free(table);
    }
}

struct span sqlite_table_row(const struct sqlite_table *table)
{
    return buffer_span(&table->first_row);
}

/* Rows are picked by the time that they stand for, since one time has many spellings. */
static void test_window(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    (void)count;
    struct sqlite_table *table = sqlite3_user_data(context);
    const struct rebuild *rebuild = table->swap->rebuild;
    const struct shaped_column *column = &table->swap->shape->columns.items[0];
    struct span text = span_of((const char *)sqlite3_value_text(arguments[0]));
    int64_t time_ms = 0;
    bool readable = timestamp_parse(&column->habit.format, text, &time_ms);
    if (!readable && text.data != NULL && table->unreadable_time == NULL) {
        table->unreadable_time = arena_text(&table->arena, text);
    }
    if (readable && column->role == ROLE_END) {
        time_ms = grid_start_for_end(&rebuild->comparison->metric->grid, time_ms);
    }
    sqlite3_result_int(context, readable && rebuild_swaps(rebuild, time_ms));
}

static bool take_census(struct sqlite_table *table, struct census *census, struct error *error)
{
    const struct shape *shape = table->swap->shape;
    struct buffer text = {0};
    for (size_t i = 0; i < shape->columns.count; i++) {
        buffer_separate(&text, ", ");
        buffer_add_text(&text, sql(table, "\"%w\" AS c%d", shape->columns.items[i].name, (int)i));
    }
    census_begin(census, table->swap);
    sqlite3_stmt *statement = NULL;
    int code = SQLITE_OK;
    bool ok = prepare(table, sql(table, "SELECT %s %s", buffer_text(&text), table->scope), &statement, error);
    while (ok && (code = sqlite3_step(statement)) == SQLITE_ROW) {
        text.length = 0;
        query_write_row(&text, statement);
        ok = census_add(census, buffer_span(&text), error);
    }
    ok = ok && (code == SQLITE_DONE || fail(table, error));
    (void)sqlite3_finalize(statement);
    buffer_free(&text);
    return ok;
}

bool sqlite_table_compare(struct sqlite_table *table, const struct swap *swap, bool *repaired,
                          struct error *error)
{
    const struct shaped_column *time = &swap->shape->columns.items[0];
    const struct shaped_column *metric = shape_column(swap->shape, ROLE_METRIC);
    table->swap = swap;
    table->scope = sql(
        table, "FROM \"%w\" WHERE %sparitydrill_swaps(\"%w\")", table->name,
        metric != NULL ? sql(table, "\"%w\" = %Q AND ", metric->name, swap->rebuild->comparison->metric->name)
                       : "",
        time->name);
    if (sqlite3_create_function(table->database, "paritydrill_swaps", 1, SQLITE_UTF8 | SQLITE_DIRECTONLY,
                                table, test_window, NULL, NULL) != SQLITE_OK) {
        return fail(table, error);
    }
    struct census census;
    bool ok = take_census(table, &census, error);
    if (ok && table->unreadable_time != NULL) {
        ok = error_set(error,
                       "%s: %s.%s holds '%.80s', which is not a time in the format %s; mend that row, or "
                       "give --time-format",
                       table->path, table->name, time->name, table->unreadable_time,
                       timestamp_format_name(&time->habit.format));
    }
    if (ok && !swap->forced && census.stranger != NULL) {
        ok = error_set(error,
                       "%s: %s holds a row that the packet never saw: %s\nIt may count events that the "
                       "snapshot lacks. Reconcile again, or pass --force to replace it.",
                       table->path, table->name, census.stranger);
    }
    ok = ok &&
         (swap->forced || census.rows > 0 || swap->rebuild->rows_before == 0 || swap->rebuild->rows == 0 ||
          error_set(error,
                    "%s: %s has no rows in these windows, though the packet saw some. Check --table and "
                    "--time-format, or pass --force to fill them.",
                    table->path, table->name));
    *repaired = census_is_repaired(&census);
    census_release(&census);
    return ok;
}

/* A number that a double cannot hold goes as text, which a column with no numeric type keeps exactly. */
static int bind_value(sqlite3_stmt *statement, int parameter, const struct value *value)
{
    int64_t whole = 0;
    if (value_is_null(value)) {
        return sqlite3_bind_null(statement, parameter);
    }
    if (value->kind == VALUE_NUMBER && span_to_integer(value->text, &whole)) {
        return sqlite3_bind_int64(statement, parameter, whole);
    }
    size_t digits = 0;
    for (size_t i = 0; value->kind == VALUE_NUMBER && i < value->text.length; i++) {
        digits += value->text.data[i] > '0' || (value->text.data[i] == '0' && digits > 0);
    }
    char number[2 * DECIMAL_DIGITS_MAX] = "";
    if (value->kind == VALUE_NUMBER && digits <= DOUBLE_DIGITS && value->text.length < sizeof number) {
        memcpy(number, value->text.data, value->text.length);
        return sqlite3_bind_double(statement, parameter, strtod(number, NULL));
    }
    return sqlite3_bind_text64(statement, parameter, value->text.data, value->text.length, SQLITE_TRANSIENT,
                               SQLITE_UTF8);
}

static bool insert_rows(struct sqlite_table *table, struct error *error)
{
    const struct rebuild *rebuild = table->swap->rebuild;
    const struct shape *shape = table->swap->shape;
    struct buffer names = {0};
    struct buffer scratch = {0};
    for (size_t i = 0; i < shape->columns.count; i++) {
        buffer_separate(&names, ", ");
        buffer_add_text(&names, sql(table, "\"%w\"", shape->columns.items[i].name));
        buffer_add_text(&scratch, i > 0 ? ", ?" : "?");
    }
    sqlite3_stmt *statement = NULL;
    /* A table that says ON CONFLICT REPLACE would otherwise lose rows of other windows in silence. */
    bool ok = prepare(table,
                      sql(table, "INSERT OR ABORT INTO \"%w\" (%s) VALUES (%s)", table->name,
                          buffer_text(&names), buffer_text(&scratch)),
                      &statement, error);
    struct decimal figures[MEASURES_MAX];
    for (size_t i = 0; ok && i < rebuild->cells.count; i++) {
        struct shaped_row row = {rebuild->cells.items[i], figures, rebuild->version};
        if (!rebuild_figures(rebuild, row.cell, figures)) {
            continue;
        }
        for (size_t j = 0; ok && j < shape->columns.count; j++) {
            struct value value;
            ok = shape_value(shape, &shape->columns.items[j], &row, &scratch, &value, error) &&
                 (bind_value(statement, (int)j + 1, &value) == SQLITE_OK || fail(table, error));
        }
        ok = ok && (sqlite3_step(statement) == SQLITE_DONE || fail(table, error));
        (void)sqlite3_reset(statement);
    }
    (void)sqlite3_finalize(statement);
    buffer_free(&names);
    buffer_free(&scratch);
    return ok;
}

static bool read_back(struct sqlite_table *table, struct error *error)
{
    struct census census;
    bool ok =
        take_census(table, &census, error) &&
        (census_is_repaired(&census) ||
         error_set(error,
                   "%s: %s does not keep the rebuilt rows as they were written%s%s; nothing was changed",
                   table->path, table->name, census.misfit != NULL ? ", and gave back " : "",
                   census.misfit != NULL ? census.misfit : ""));
    census_release(&census);
    return ok;
}

static bool record(struct sqlite_table *table, int rows_removed, struct error *error)
{
    const struct swap *swap = table->swap;
    struct swap_field fields[SWAP_FIELDS];
    swap_describe(swap, &table->arena, fields);
    const char *columns = "restated_at TEXT";
    const char *names = "restated_at";
    const char *values = sql(table, "%Q", calendar_text(&table->arena, swap->at_ms));
    for (size_t i = 0; i < SWAP_FIELDS; i++) {
        columns = sql(table, "%s, %s TEXT", columns, fields[i].name);
        names = sql(table, "%s, %s", names, fields[i].name);
        values = sql(table, "%s, %Q", values, fields[i].text);
    }
    return execute(table,
                   sql(table,
                       "CREATE TABLE IF NOT EXISTS " RESTATEMENTS_TABLE
                       " (%s, rows_removed INTEGER, rows_written INTEGER);"
                       "INSERT INTO " RESTATEMENTS_TABLE
                       " (%s, rows_removed, rows_written) VALUES (%s, %d, %lld)",
                       columns, names, values, rows_removed, (long long)swap->rebuild->rows),
                   error);
}

bool sqlite_table_swap(struct sqlite_table *table, struct error *error)
{
    if (!execute(table, sql(table, "DELETE %s", table->scope), error)) {
        return false;
    }
    int rows_removed = sqlite3_changes(table->database);
    return insert_rows(table, error) && read_back(table, error) && record(table, rows_removed, error) &&
           clock_check(error) && execute(table, "COMMIT", error);
}
