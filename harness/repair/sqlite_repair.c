#include "repair/sqlite_repair.h"

#include "compare/cell_view.h"
#include "poll/query.h"
#include "recompute/figures.h"
#include "repair/sqlite_file.h"
#include "repair/sqlite_record.h"
#include "repair/table_check.h"
#include "results/row_window.h"

/* The rows of the windows, in the order of the changes that were decided from them. */
struct window_rows {
    LIST(const struct sql_value *) rows;
    size_t first_unseen;
};

struct sqlite_repair {
    struct database database;
    struct sqlite_table table;
    struct buffer first_row;
    const struct restatement_plan *restatement;
    size_t *places;    /* for each of the repair's columns, the table's */
    const char *where; /* picks the rows of the windows */
    const char *unreadable_time;
    struct window_rows before;
    struct table_check check; /* while rows are read */
};

bool sqlite_repair_open(struct sqlite_repair **out, const char *path, const char *table, bool writes,
                        struct error *error)
{
    struct sqlite_repair *repair = memory_new(1, sizeof *repair);
    struct database *database = &repair->database;
    bool ok = sqlite_file_open(database, path, writes, error);
    if (ok) {
        sqlite_table_open(&repair->table, database, table);
        /* The outer join gives a row of nulls for an empty table. */
        const char *sql = database_format(
            database, "SELECT t.* FROM (SELECT 1) LEFT JOIN (SELECT * FROM \"%w\" LIMIT 1) AS t", table);
        for (struct rows rows = database_query(database, sql, NULL); rows_next(&rows);) {
            query_write_row(&repair->first_row, rows.statement);
        }
    }
    if (!ok || !sqlite_file_check(database, error)) {
        sqlite_repair_close(repair);
        return false;
    }
    *out = repair;
    return true;
}

void sqlite_repair_close(struct sqlite_repair *repair)
{
    if (repair != NULL) {
        database_close(&repair->database);
        buffer_free(&repair->first_row);
        free(repair->before.rows.items);
        free(repair);
    }
}

struct span sqlite_repair_first_row(const struct sqlite_repair *repair)
{
    return buffer_span(&repair->first_row);
}

/* Rows are picked by the time that they stand for, since one time has many spellings. */
static void test_window(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    (void)count;
    struct sqlite_repair *repair = sqlite3_user_data(context);
    const struct rebuild *rebuild = repair->restatement->rebuild;
    const struct repair_column *column = &repair->restatement->columns->list.items[0];
    struct span text = span_of((const char *)sqlite3_value_text(arguments[0]));
    if (!grid_has_windows(&rebuild->comparison->metric->grid)) {
        sqlite3_result_int(context,
                           !rebuild_is_by_key(rebuild) || table_check_includes(&repair->check, text));
        return;
    }
    int64_t time_ms = 0;
    bool readable = timestamp_parse(&column->spelling.format, text, &time_ms);
    if (!readable && text.data != NULL && repair->unreadable_time == NULL) {
        repair->unreadable_time = arena_text(&repair->database.arena, text);
    }
    if (readable && column->role == ROLE_END) {
        time_ms = row_window_start(&rebuild->comparison->metric->grid,
                                   &(struct row_end){time_ms, text, &column->spelling.format});
    }
    sqlite3_result_int(context, readable && rebuild_includes(rebuild, time_ms));
}

/* What tells whether a row is rebuilt: its window, or its key as table_check takes it. */
static const char *write_place(struct sqlite_repair *repair)
{
    struct database *database = &repair->database;
    const struct repair_columns *columns = repair->restatement->columns;
    if (!rebuild_is_by_key(repair->restatement->rebuild)) {
        return database_format(database, "\"%w\"", columns->list.items[0].name);
    }
    const char *members = "";
    for (size_t i = 0; i < columns->comparison->metric->group_by.count; i++) {
        members = database_format(database, "%s%s'c%d', \"%w\"", members, i > 0 ? ", " : "", (int)i,
                                  columns->list.items[i].name);
    }
    return database_format(database, "json_object(%s)", members);
}

static void choose_rows(struct sqlite_repair *repair)
{
    struct database *database = &repair->database;
    const struct repair_columns *columns = repair->restatement->columns;
    const struct repair_column *metric = repair_columns_with_role(columns, ROLE_METRIC);
    repair->places = arena_new(&database->arena, columns->list.count, sizeof *repair->places);
    for (size_t i = 0; i < columns->list.count; i++) {
        repair->places[i] = sqlite_table_column(&repair->table, columns->list.items[i].name);
    }
    repair->where =
        database_format(database, "%sparitydrill_rebuilds(%s)",
                        metric != NULL ? database_format(database, "\"%w\" = %Q AND ", metric->name,
                                                         columns->comparison->metric->name)
                                       : "",
                        write_place(repair));
    if (sqlite3_create_function(database->handle, "paritydrill_rebuilds", 1, SQLITE_UTF8 | SQLITE_DIRECTONLY,
                                repair, test_window, NULL, NULL) != SQLITE_OK) {
        memory_exhausted();
    }
}

static bool read_rows(struct sqlite_repair *repair, struct window_rows *reading, struct changes *changes,
                      struct error *error)
{
    struct database *database = &repair->database;
    size_t count = repair->restatement->columns->list.count;
    struct buffer text = {0};
    for (size_t i = 0; i < count; i++) {
        buffer_printf(&text, "%s? AS c%zu", i > 0 ? ", " : "", i);
    }
    const char *numbering = database_format(database, "SELECT %s", buffer_text(&text));
    struct sql_value *values = arena_new(&database->arena, count + 1, sizeof *values);
    table_check_begin(&repair->check, repair->restatement, changes);
    struct rows select = sqlite_table_select(&repair->table, repair->where);
    bool ok = true;
    for (const struct sql_value *row; ok && (row = sqlite_table_next(&repair->table, &select)) != NULL;) {
        LIST_PUSH(reading->rows, row);
        for (size_t i = 0; i < count; i++) {
            values[i] = row[repair->places[i]];
        }
        for (struct rows numbered = database_query(database, numbering, values); rows_next(&numbered);) {
            text.length = 0;
            query_write_row(&text, numbered.statement);
            ok = table_check_add(&repair->check, buffer_span(&text), error);
        }
    }
    rows_close(&select);
    changes_decide(changes, repair->restatement);
    reading->first_unseen = repair->check.first_unseen;
    table_check_release(&repair->check);
    buffer_free(&text);
    return ok && sqlite_file_check(database, error);
}

bool sqlite_repair_plan(struct sqlite_repair *repair, const struct restatement_plan *restatement,
                        struct changes *changes, struct error *error)
{
    struct database *database = &repair->database;
    const struct repair_column *time = &restatement->columns->list.items[0];
    const struct window_rows *before = &repair->before;
    const char *name = repair->table.name;
    repair->restatement = restatement;
    choose_rows(repair);
    if (!read_rows(repair, &repair->before, changes, error)) {
        return false;
    }
    if (repair->unreadable_time != NULL) {
        database_refuse(
            database,
            "%s.%s holds '%.80s', which is not a time in the format %s; fix that row, or give --time-format",
            name, time->name, repair->unreadable_time, timestamp_format_name(&time->spelling.format));
    }
    if (!restatement->forced && before->first_unseen < before->rows.count) {
        database_refuse(
            database,
            "%s holds a row that the packet never saw: %s\nIt may count events that the "
            "snapshot lacks. Reconcile again, or pass --force to replace it.",
            name, sqlite_table_describe(&repair->table, before->rows.items[before->first_unseen], NULL));
    }
    if (!restatement->forced && before->rows.count == 0 && restatement->rebuild->rows_before > 0 &&
        restatement->rebuild->rows > 0) {
        database_refuse(database,
                        "%s has no rows %s, though the packet saw some. Check --table and "
                        "--time-format, or pass --force to fill them.",
                        name,
                        rebuild_is_by_key(restatement->rebuild) ? "with these keys" : "in these windows");
    }
    return sqlite_file_check(database, error);
}

static bool is_written(const struct metric *metric, const struct row_change *change,
                       const struct repair_column *column)
{
    switch (column->role) {
    case ROLE_END:
        return change->kind == CHANGE_ADD || change->row.has_wrong_end;
    case ROLE_MEASURE:
        return change->kind == CHANGE_ADD ||
               !figures_are_same(metric, change->row.figures, change->after, column->index);
    case ROLE_STATUS:
        return change->row.status != STATUS_FINAL;
    case ROLE_VERSION:
        return true;
    default:
        return change->kind == CHANGE_ADD;
    }
}

/* The rowid of the last row, or of one that an undo may bring back, so that added rows take neither. It is 0
 * where SQLite should choose: it never reuses one under AUTOINCREMENT, and the repair may write the key. */
static int64_t find_last_rowid(struct sqlite_repair *repair)
{
    const struct sqlite_table *table = &repair->table;
    struct database *database = table->database;
    bool may_choose =
        table->rowid != NULL && database_integer(database,
                                                 "SELECT sql LIKE '%autoincrement%' FROM sqlite_master WHERE "
                                                 "type = 'table' AND name = ? COLLATE NOCASE",
                                                 WITH(TEXT(table->name)), 0) == 0;
    for (size_t i = 0; i < repair->restatement->columns->list.count; i++) {
        may_choose &= !table->columns[repair->places[i]].in_primary_key;
    }
    if (!may_choose) {
        return 0;
    }
    const char *sql =
        database_format(database, "SELECT max(?, ifnull(max(%s), 0)) FROM \"%w\"", table->rowid, table->name);
    int64_t last = database_integer(database, sql, WITH(INTEGER(sqlite_record_greatest_rowid(table))), 0);
    return last < INT64_MAX / 2 ? last : 0;
}

/* A number that a double cannot hold goes as text, which a column with no numeric type keeps exactly. */
static struct sql_value sql_value_of(struct arena *arena, const struct value *value)
{
    enum {
        DOUBLE_DIGITS = 15
    };
    int64_t whole = 0;
    if (value_is_null(value)) {
        return TEXT(NULL);
    }
    if (value->kind == VALUE_NUMBER && span_to_integer(value->text, &whole)) {
        return (struct sql_value){SQLITE_INTEGER, .integer = whole};
    }
    struct span text = {arena_text(arena, value->text), value->text.length};
    size_t digits = 0;
    for (size_t i = 0; i < text.length; i++) {
        digits += text.data[i] > '0' || (text.data[i] == '0' && digits > 0);
    }
    return value->kind == VALUE_NUMBER && digits <= DOUBLE_DIGITS
               ? REAL(strtod(text.data, NULL))
               : (struct sql_value){SQLITE_TEXT, .bytes = text};
}

static bool plan_edits(struct sqlite_repair *repair, const struct changes *changes, struct sqlite_edit *edits,
                       struct error *error)
{
    const struct repair_columns *columns = repair->restatement->columns;
    int64_t rowid = find_last_rowid(repair);
    struct buffer scratch = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < changes->list.count; i++) {
        const struct row_change *change = &changes->list.items[i];
        struct sql_value *after = change->kind != CHANGE_REMOVE ? sqlite_table_new_row(&repair->table) : NULL;
        edits[i] =
            (struct sqlite_edit){i < repair->before.rows.count ? repair->before.rows.items[i] : NULL, after};
        if (after == NULL || change->kind == CHANGE_NONE) {
            continue;
        }
        struct rebuilt_row row = {change->row.cell, change->after, repair->restatement->rebuild->version,
                                  STATUS_FINAL};
        for (size_t j = 0; ok && j < columns->list.count; j++) {
            struct value value = {0};
            if (is_written(columns->comparison->metric, change, &columns->list.items[j])) {
                ok = repair_columns_value(columns, &columns->list.items[j], &row, &scratch, &value, error);
                after[repair->places[j]] = sql_value_of(&repair->database.arena, &value);
            }
        }
        if (change->kind == CHANGE_ADD && rowid > 0) {
            after[repair->table.column_count] = INTEGER(++rowid);
        }
    }
    buffer_free(&scratch);
    return ok;
}

/* Requires that nothing is left to repair. Puts in each edit the whole row that the table made of it. */
static void take_stored_rows(struct sqlite_repair *repair, const struct changes *changes,
                             struct sqlite_edit *edits, const struct changes *remaining,
                             const struct window_rows *after)
{
    /* For each cell, a chain of its rows in the table's order, as indexes plus one. */
    size_t *first = memory_new(cell_count(repair->restatement->rebuild->comparison), sizeof *first);
    size_t *next = memory_new(after->rows.count, sizeof *next);
    for (size_t i = after->rows.count; i-- > 0;) {
        if (!remaining->list.items[i].is_superseded) {
            next[i] = first[remaining->list.items[i].row.cell];
            first[remaining->list.items[i].row.cell] = i + 1;
        }
    }
    for (size_t i = 0; i < changes->list.count; i++) {
        const struct row_change *change = &changes->list.items[i];
        size_t *link =
            change->kind == CHANGE_REMOVE || change->is_superseded ? NULL : &first[change->row.cell];
        edits[i].after = change->is_superseded ? edits[i].before : NULL;
        if (link != NULL && *link > 0 && *link <= after->rows.count) {
            edits[i].after = after->rows.items[*link - 1];
            *link = next[*link - 1];
        }
    }
    free(first);
    free(next);
}

static bool read_back(struct sqlite_repair *repair, const struct changes *changes, struct sqlite_edit *edits,
                      struct error *error)
{
    struct changes remaining = {0};
    struct window_rows after = {0};
    bool ok = read_rows(repair, &after, &remaining, error);
    size_t wrong = 0;
    while (wrong < after.rows.count && remaining.list.items[wrong].kind == CHANGE_NONE) {
        wrong++;
    }
    if (ok && (changes_any(&remaining) ||
               after.rows.count != changes->list.count - (size_t)changes->totals.rows[CHANGE_REMOVE])) {
        bool shown = wrong < after.rows.count;
        database_refuse(&repair->database,
                        "%s does not keep the rebuilt rows as they were written%s%s; nothing was changed",
                        repair->table.name, shown ? ", and gave back " : "",
                        shown ? sqlite_table_describe(&repair->table, after.rows.items[wrong], NULL) : "");
    } else if (ok) {
        take_stored_rows(repair, changes, edits, &remaining, &after);
    }
    free(after.rows.items);
    changes_release(&remaining);
    return ok && sqlite_file_check(&repair->database, error);
}

bool sqlite_repair_apply(struct sqlite_repair *repair, const struct changes *changes, int64_t *id,
                         struct error *error)
{
    struct sqlite_edit *edits = arena_new(&repair->database.arena, changes->list.count, sizeof *edits);
    if (!plan_edits(repair, changes, edits, error)) {
        return false;
    }
    repair->table.allows_trigger_deletes = repair->restatement->allows_trigger_deletes;
    sqlite_table_edit(&repair->table, edits, changes->list.count);
    if (!read_back(repair, changes, edits, error)) {
        return false;
    }
    *id = sqlite_record_repair(&repair->table, repair->restatement, changes, edits);
    return sqlite_file_commit(&repair->database, error);
}
