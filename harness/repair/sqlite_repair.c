#include "repair/sqlite_repair.h"

#include "compare/cell_view.h"
#include "poll/query.h"
#include "recompute/figures.h"
#include "repair/sqlite_file.h"
#include "repair/sqlite_record.h"
#include "repair/table_check.h"
#include "results/row_window.h"

struct sqlite_repair {
    struct database database;
    struct sqlite_table table;
    struct buffer first_row;
    const struct restatement_plan *restatement;
    size_t *places;    /* for each of the repair's columns, the table's */
    const char *where; /* picks the rows of the windows */
    const char *unreadable_time;
    const char *first_unseen; /* describes the first row that is neither the packet's nor the repair's */
    struct table_check check; /* while rows are read */
};

bool sqlite_repair_open(struct sqlite_repair **out, const char *path, const char *table, bool writes,
                        struct resources resources, struct error *error)
{
    struct sqlite_repair *repair = memory_new(1, sizeof *repair);
    struct database *database = &repair->database;
    bool ok = sqlite_file_open(database, path, writes, resources, error);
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

static const char *describe_stored(struct sqlite_repair *repair, struct span stored)
{
    const struct sqlite_table *table = &repair->table;
    const struct sql_value *row = sqlite_table_unpack(table, stored, sqlite_table_new_row(table));
    return row != NULL ? sqlite_table_describe(table, row, NULL, &repair->database.arena) : NULL;
}

static bool read_rows(struct sqlite_repair *repair, struct changes *changes, struct error *error)
{
    struct database *database = &repair->database;
    size_t count = repair->restatement->columns->list.count;
    struct buffer text = {0};
    for (size_t i = 0; i < count; i++) {
        buffer_printf(&text, "%s? AS c%zu", i > 0 ? ", " : "", i);
    }
    const char *numbering = database_format(database, "SELECT %s", buffer_text(&text));
    struct sql_value *values = arena_new(&database->arena, count + 1, sizeof *values);
    table_check_begin(&repair->check, changes);
    struct rows select = sqlite_table_select(&repair->table, repair->where);
    bool ok = true;
    struct buffer stored = {0};
    for (struct sql_value *row = sqlite_table_new_row(&repair->table);
         ok && sqlite_table_next(&repair->table, &select, row);) {
        for (size_t i = 0; i < count; i++) {
            values[i] = row[repair->places[i]];
        }
        for (struct rows numbered = database_query(database, numbering, values); rows_next(&numbered);) {
            text.length = 0;
            query_write_row(&text, numbered.statement);
            ok = table_check_add(&repair->check, buffer_span(&text),
                                 sqlite_table_pack(&repair->table, &stored, row), error);
        }
    }
    rows_close(&select);
    changes_decide(changes);
    repair->first_unseen = describe_stored(repair, repair->check.first_unseen);
    table_check_release(&repair->check);
    buffer_free(&text);
    buffer_free(&stored);
    return ok && spill_check(repair->restatement->rebuild->spill, error) &&
           sqlite_file_check(database, error);
}

bool sqlite_repair_plan(struct sqlite_repair *repair, struct changes *changes, struct error *error)
{
    const struct restatement_plan *restatement = changes->restatement;
    struct database *database = &repair->database;
    const struct repair_column *time = &restatement->columns->list.items[0];
    const char *name = repair->table.name;
    repair->restatement = restatement;
    choose_rows(repair);
    if (!read_rows(repair, changes, error)) {
        return false;
    }
    if (repair->unreadable_time != NULL) {
        database_refuse(
            database,
            "%s.%s holds '%.80s', which is not a time in the format %s; fix that row, or give --time-format",
            name, time->name, repair->unreadable_time, timestamp_format_name(&time->spelling.format));
    }
    if (!restatement->forced && repair->first_unseen != NULL) {
        database_refuse(database,
                        "%s holds a row that the packet never saw: %s\nIt may count events that the "
                        "snapshot lacks. Reconcile again, or pass --force to replace it.",
                        name, repair->first_unseen);
    }
    if (!restatement->forced && changes->present_count == 0 && restatement->rebuild->rows_before > 0 &&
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

/* The values that the change writes, and zeroed ones for the other columns. */
static bool fill_row(struct sqlite_repair *repair, const struct row_change *change, struct sql_value *after,
                     struct arena *arena, struct error *error)
{
    const struct repair_columns *columns = repair->restatement->columns;
    struct rebuilt_row row = {change->row.cell, change->after, repair->restatement->rebuild->version,
                              STATUS_FINAL};
    struct buffer scratch = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < columns->list.count; i++) {
        struct value value = {0};
        if (is_written(columns->comparison->metric, change, &columns->list.items[i])) {
            ok = repair_columns_value(columns, &columns->list.items[i], &row, &scratch, &value, error);
            after[repair->places[i]] = sql_value_of(arena, &value);
        }
    }
    buffer_free(&scratch);
    return ok;
}

static bool edit_table(struct sqlite_repair *repair, const struct changes *changes, struct error *error)
{
    const struct sqlite_table *table = &repair->table;
    struct sqlite_edits edits = sqlite_edits_begin(table, repair->restatement->rebuild->spill);
    int64_t rowid = find_last_rowid(repair);
    struct change_cursor cursor = {changes};
    struct arena arena = {0};
    struct buffer packed = {0};
    bool ok = true;
    while (ok && change_cursor_next(&cursor)) {
        const struct row_change *change = &cursor.change;
        struct sql_value *after = NULL;
        if (change->kind == CHANGE_NONE) {
            continue;
        }
        if (change->kind != CHANGE_REMOVE) {
            arena_reset(&arena);
            after = arena_new(&arena, table->column_count + 1, sizeof *after);
            ok = fill_row(repair, change, after, &arena, error);
        }
        if (change->kind == CHANGE_ADD && rowid > 0) {
            after[table->column_count] = INTEGER(++rowid);
        }
        sqlite_edits_add(&edits, change->kind, change->row.stored, sqlite_table_pack(table, &packed, after));
    }
    if (ok) {
        sqlite_edits_make(&edits);
    }
    sqlite_edits_release(&edits);
    change_cursor_close(&cursor);
    arena_free(&arena);
    buffer_free(&packed);
    return ok;
}

/* The rows that stand after these changes, by cell: each as the table stores it, or as its change's number.
 */
static struct sorter *sort_standing_rows(const struct changes *changes, bool as_stored)
{
    struct sorter *sorter = sorter_new(changes->restatement->rebuild->spill);
    struct buffer cell = {0};
    struct buffer number = {0};
    for (struct change_cursor cursor = {changes}; change_cursor_next(&cursor);) {
        if (cursor.change.kind != CHANGE_REMOVE && !cursor.change.is_superseded) {
            cell.length = number.length = 0;
            sorter_key_add_unsigned(&cell, cursor.change.row.cell);
            sorter_key_add_unsigned(&number, cursor.count);
            sorter_add(sorter, buffer_span(&cell),
                       as_stored ? cursor.change.row.stored : buffer_span(&number));
        }
    }
    buffer_free(&cell);
    buffer_free(&number);
    return sorter;
}

static void give_stored_row(void *context, const struct sorted_row *change, const struct sorted_row *stored)
{
    if (change != NULL) {
        sorter_add(context, change->value, stored != NULL ? stored->value : (struct span){0});
    }
}

/* Requires that nothing is left to repair. Lists each change with the whole row that the table made of it. */
static void take_stored_rows(struct sqlite_edits *made, const struct changes *changes,
                             const struct changes *remaining)
{
    struct sorter *numbers = sort_standing_rows(changes, false);
    struct sorter *stored = sort_standing_rows(remaining, true);
    struct sorter *by_change = sorter_new(made->spill);
    sorter_pair(numbers, stored, give_stored_row, by_change);
    sorter_free(numbers);
    sorter_free(stored);
    for (struct change_cursor cursor = {changes}; change_cursor_next(&cursor);) {
        const struct row_change *change = &cursor.change;
        struct sorted_row after = {0};
        if (change->is_superseded) {
            after.value = change->row.stored;
        } else if (change->kind != CHANGE_REMOVE) {
            (void)sorter_next(by_change, &after);
        }
        sqlite_edits_add(made, change->kind, change->row.stored, after.value);
    }
    sorter_free(by_change);
}

static void refuse_what_was_read_back(struct sqlite_repair *repair, const struct changes *remaining)
{
    struct change_cursor cursor = {remaining};
    const char *wrong = NULL;
    while (wrong == NULL && change_cursor_next(&cursor) && cursor.change.kind != CHANGE_ADD) {
        wrong = cursor.change.kind != CHANGE_NONE ? describe_stored(repair, cursor.change.row.stored) : NULL;
    }
    change_cursor_close(&cursor);
    database_refuse(&repair->database,
                    "%s does not keep the rebuilt rows as they were written%s%s; nothing was changed",
                    repair->table.name, wrong != NULL ? ", and gave back " : "", wrong != NULL ? wrong : "");
}

static bool read_back(struct sqlite_repair *repair, const struct changes *changes, struct sqlite_edits *made,
                      struct error *error)
{
    const int64_t *rows = changes->totals.rows;
    struct changes remaining;
    changes_begin(&remaining, repair->restatement);
    bool ok = read_rows(repair, &remaining, error);
    if (ok && (changes_any(&remaining) || remaining.present_count != changes->present_count +
                                                                         (size_t)rows[CHANGE_ADD] -
                                                                         (size_t)rows[CHANGE_REMOVE])) {
        refuse_what_was_read_back(repair, &remaining);
    } else if (ok) {
        take_stored_rows(made, changes, &remaining);
    }
    changes_release(&remaining);
    return ok && sqlite_file_check(&repair->database, error);
}

bool sqlite_repair_apply(struct sqlite_repair *repair, const struct changes *changes, int64_t *id,
                         struct error *error)
{
    struct sqlite_edits made = sqlite_edits_begin(&repair->table, repair->restatement->rebuild->spill);
    repair->table.allows_trigger_deletes = repair->restatement->allows_trigger_deletes;
    bool ok = edit_table(repair, changes, error) && read_back(repair, changes, &made, error);
    if (ok) {
        *id = sqlite_record_repair(changes, &made);
    }
    sqlite_edits_release(&made);
    return ok && spill_check(made.spill, error) && sqlite_file_commit(&repair->database, error);
}
