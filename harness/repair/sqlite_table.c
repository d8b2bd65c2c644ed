#include "repair/sqlite_table.h"

#include "base/pack.h"

static void read_columns(struct sqlite_table *table)
{
    struct database *database = table->database;
    LIST(struct sqlite_column) columns = {0};
    struct rows rows = database_query(
        database, "SELECT name, hidden > 1, pk > 0 FROM pragma_table_xinfo(?) WHERE hidden <> 1",
        WITH(TEXT(table->name)));
    while (rows_next(&rows)) {
        struct sqlite_column column = {rows_text(&rows)};
        column.is_generated = rows_integer(&rows) != 0;
        column.in_primary_key = rows_integer(&rows) != 0;
        LIST_PUSH(columns, column);
    }
    table->columns = arena_copy(&database->arena, columns.items, columns.count, sizeof *columns.items);
    table->column_count = columns.count;
    free(columns.items);
}

static bool table_is(const struct sqlite_table *table, const char *condition)
{
    const char *sql = database_format(
        table->database, "SELECT %s FROM pragma_table_list(?) AS l JOIN sqlite_master USING (name)",
        condition);
    return database_integer(table->database, sql, WITH(TEXT(table->name)), 0) != 0;
}

void sqlite_table_open(struct sqlite_table *table, struct database *database, const char *name)
{
    static const char *const rowid_names[] = {"rowid", "_rowid_", "oid"};
    *table = (struct sqlite_table){database, name};
    read_columns(table);
    if (table->column_count == 0) {
        database_refuse(database, "the database has no table %s; name the one to repair with --table", name);
    } else if (table_is(table, "l.type = 'view'")) {
        database_refuse(database, "%s is a view, and may hide columns; name its table with --table", name);
    }
    bool has_rowid = !table_is(table, "wr");
    for (size_t i = 0; has_rowid && table->rowid == NULL && i < COUNT_OF(rowid_names); i++) {
        table->rowid =
            sqlite_table_column(table, rowid_names[i]) == table->column_count ? rowid_names[i] : NULL;
    }
    if (has_rowid && table->rowid == NULL) {
        database_refuse(database, "%s has the columns rowid, _rowid_ and oid, which hide its rowid", name);
    }
    table->rowid_test = database_format(database, "SELECT 1 FROM \"%w\" WHERE %s = ?", name, table->rowid);
    /* A table that says ON CONFLICT REPLACE would lose other rows silently. OR ABORT also overrides the
     * statements of triggers, so other tables go without it. */
    table->on_conflict = table_is(table, "max(sql LIKE 'CREATE TABLE%conflict%')") ? "OR ABORT" : "";
}

size_t sqlite_table_column(const struct sqlite_table *table, const char *name)
{
    size_t i = 0;
    while (i < table->column_count && !span_is_folded(span_of(name), table->columns[i].name)) {
        i++;
    }
    return i;
}

struct sql_value *sqlite_table_new_row(const struct sqlite_table *table)
{
    return arena_new(&table->database->arena, table->column_count + 1, sizeof(struct sql_value));
}

struct rows sqlite_table_select(const struct sqlite_table *table, const char *where)
{
    const char *sql = database_format(table->database, "SELECT *, %s FROM \"%w\" WHERE %s",
                                      table->rowid != NULL ? table->rowid : "NULL", table->name, where);
    return database_query(table->database, sql, NULL);
}

bool sqlite_table_next(const struct sqlite_table *table, struct rows *select, struct sql_value *row)
{
    bool has_row = rows_next(select);
    for (size_t i = 0; has_row && i <= table->column_count; i++) {
        row[i] = rows_value(select);
    }
    return has_row;
}

bool sqlite_value_same(const struct sql_value *a, const struct sql_value *b)
{
    return a->type == b->type && a->integer == b->integer && span_equal(a->bytes, b->bytes);
}

const char *sqlite_table_describe(const struct sqlite_table *table, const struct sql_value *row,
                                  const bool *marks, struct arena *arena)
{
    struct buffer text = {0};
    for (size_t i = 0; i < table->column_count; i++) {
        struct rows shown = database_query(
            table->database, "SELECT iif(typeof(?1) IN ('blob', 'null'), quote(?1), ?1)", WITH(row[i]));
        if ((marks == NULL || marks[i]) && rows_next(&shown)) {
            buffer_separate(&text, " ");
            buffer_printf(&text, "%s=%.160s", table->columns[i].name, rows_bytes(&shown).data);
        }
        rows_close(&shown);
    }
    return buffer_move_text(&text, arena);
}

void sqlite_value_pack(struct buffer *out, const struct sql_value *value)
{
    pack_signed(out, value->type);
    pack_signed(out, value->integer);
    pack_span(out, value->bytes);
}

struct span sqlite_table_pack(const struct sqlite_table *table, struct buffer *out,
                              const struct sql_value *row)
{
    out->length = 0;
    for (size_t i = 0; row != NULL && i <= table->column_count; i++) {
        sqlite_value_pack(out, &row[i]);
    }
    return row != NULL ? buffer_span(out) : (struct span){0};
}

const struct sql_value *sqlite_table_unpack(const struct sqlite_table *table, struct span bytes,
                                            struct sql_value *row)
{
    struct unpacker in = unpacker_of(bytes);
    for (size_t i = 0; i <= table->column_count; i++) {
        row[i].type = (int)unpack_signed(&in);
        row[i].integer = unpack_signed(&in);
        row[i].bytes = unpack_span(&in);
    }
    return bytes.data != NULL ? row : NULL;
}
