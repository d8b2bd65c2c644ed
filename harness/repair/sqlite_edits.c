#include "repair/sqlite_edits.h"

struct sqlite_edits sqlite_edits_begin(const struct sqlite_table *table, struct spill *spill)
{
    return (struct sqlite_edits){table, spill, {&spill->pool}};
}

void sqlite_edits_release(struct sqlite_edits *edits)
{
    spool_clear(&edits->spool);
}

void sqlite_edits_add(struct sqlite_edits *edits, enum row_change_kind kind, struct span before,
                      struct span after)
{
    pack_unsigned(&edits->spool.open, kind);
    pack_span(&edits->spool.open, before);
    pack_span(&edits->spool.open, after);
    spill_end_row(edits->spill, &edits->spool);
}

bool sqlite_edits_next(struct sqlite_edit_cursor *cursor)
{
    const struct sqlite_table *table = cursor->edits->table;
    cursor->reader.spool = &cursor->edits->spool;
    if (!spill_next_row(cursor->edits->spill, &cursor->reader)) {
        return false;
    }
    if (cursor->count++ == 0) {
        cursor->rows[0] = sqlite_table_new_row(table);
        cursor->rows[1] = sqlite_table_new_row(table);
    }
    cursor->edit.kind = (enum row_change_kind)unpack_unsigned(&cursor->reader.in);
    cursor->before = unpack_span(&cursor->reader.in);
    cursor->after = unpack_span(&cursor->reader.in);
    cursor->edit.before = sqlite_table_unpack(table, cursor->before, cursor->rows[0]);
    cursor->edit.after = sqlite_table_unpack(table, cursor->after, cursor->rows[1]);
    return true;
}

/* Whether the edit writes the column; the one past the last is the rowid, which is kept if it is free. */
static bool writes(const struct sqlite_table *table, const struct sqlite_edit *edit, size_t column)
{
    if (edit->after == NULL || edit->after[column].type == 0) {
        return false;
    }
    if (column < table->column_count) {
        return !table->columns[column].is_generated &&
               (edit->before == NULL || !sqlite_value_same(&edit->before[column], &edit->after[column]));
    }
    if (edit->before != NULL || table->rowid == NULL) {
        return false;
    }
    return database_integer(table->database, table->rowid_test, WITH(edit->after[column]), 0) == 0;
}

static bool is_key(const struct sqlite_table *table, size_t column)
{
    return column < table->column_count ? table->rowid == NULL && table->columns[column].in_primary_key
                                        : table->rowid != NULL;
}

static void add_name(struct buffer *out, const struct sqlite_table *table, size_t column,
                     const char *separator)
{
    buffer_separate(out, separator);
    buffer_add_char(out, '"');
    for (const char *at = column < table->column_count ? table->columns[column].name : table->rowid;
         *at != '\0'; at++) {
        buffer_add(out, *at == '"' ? span_of("\"\"") : (struct span){at, 1});
    }
    buffer_add_char(out, '"');
}

/* Frees the SQL. */
static void execute(const struct sqlite_table *table, char *sql, const struct sql_value *values)
{
    if (sql == NULL) {
        memory_exhausted();
    }
    database_execute(table->database, sql, values);
    sqlite3_free(sql);
}

static void run_edit(const struct sqlite_table *table, const struct sqlite_edit *edit)
{
    struct buffer names = {0};
    struct buffer places = {0};
    struct buffer key = {0};
    LIST(struct sql_value) values = {0};
    for (size_t i = 0; i <= table->column_count; i++) {
        if (writes(table, edit, i)) {
            add_name(&names, table, i, ", ");
            buffer_add_text(&places, values.count > 0 ? ", ?" : "?");
            LIST_PUSH(values, edit->after[i]);
        }
    }
    for (size_t i = 0; edit->before != NULL && i <= table->column_count; i++) {
        if (is_key(table, i)) {
            add_name(&key, table, i, " AND ");
            buffer_add_text(&key, " = ?");
            LIST_PUSH(values, edit->before[i]);
        }
    }
    LIST_PUSH(values, (struct sql_value){0});
    if (edit->after == NULL) {
        execute(table, sqlite3_mprintf("DELETE FROM \"%w\" WHERE %s", table->name, buffer_text(&key)),
                values.items);
    } else if (edit->before == NULL) {
        execute(table,
                sqlite3_mprintf("INSERT %s INTO \"%w\" (%s) VALUES (%s)", table->on_conflict, table->name,
                                buffer_text(&names), buffer_text(&places)),
                values.items);
    } else if (names.length > 0) {
        execute(table,
                sqlite3_mprintf("UPDATE %s \"%w\" SET (%s) = (%s) WHERE %s", table->on_conflict, table->name,
                                buffer_text(&names), buffer_text(&places), buffer_text(&key)),
                values.items);
    }
    buffer_free(&names);
    buffer_free(&places);
    buffer_free(&key);
    free(values.items);
}

static int refuse_trigger_delete(void *context, int action, const char *target, const char *column,
                                 const char *schema, const char *trigger)
{
    (void)column;
    (void)schema;
    const struct sqlite_table *table = context;
    if (action == SQLITE_DELETE && trigger != NULL && !table->allows_trigger_deletes) {
        database_refuse(table->database,
                        "the trigger %s deletes rows of %s, and an undo could not bring them back. If it "
                        "only keeps a copy or a total up to date, pass --allow-trigger-deletes.",
                        trigger, target);
    }
    return SQLITE_OK;
}

/* A table on either end of a foreign key of ours, and how many of its rows have no parent. */
struct related_table {
    const char *name;
    int64_t orphans;
};

static int64_t count_orphans(const struct sqlite_table *table, const char *child)
{
    return database_integer(table->database, "SELECT count(*) FROM pragma_foreign_key_check(?)",
                            WITH(TEXT(child)), 0);
}

/* Foreign keys are checked after each kind of edit, since an added row may take the ID of a removed one. */
void sqlite_edits_make(const struct sqlite_edits *edits)
{
    enum {
        DELETES,
        UPDATES,
        INSERTS
    };
    const struct sqlite_table *table = edits->table;
    struct database *database = table->database;
    LIST(struct related_table) related = {0};
    struct rows rows =
        database_query(database,
                       "SELECT DISTINCT m.name FROM sqlite_master AS m, pragma_foreign_key_list(m.name) AS k "
                       "WHERE m.type = 'table' AND ? COLLATE NOCASE IN (m.name, k.\"table\")",
                       WITH(TEXT(table->name)));
    while (rows_next(&rows)) {
        const char *name = rows_text(&rows);
        LIST_PUSH(related, (struct related_table){name, count_orphans(table, name)});
    }
    (void)sqlite3_set_authorizer(database->handle, refuse_trigger_delete, (void *)table);
    for (int step = DELETES; step <= INSERTS; step++) {
        for (struct sqlite_edit_cursor cursor = {edits}; sqlite_edits_next(&cursor);) {
            const struct sqlite_edit *edit = &cursor.edit;
            if (database_ok(database) && step == (edit->after == NULL    ? DELETES
                                                  : edit->before != NULL ? UPDATES
                                                                         : INSERTS)) {
                run_edit(table, edit);
            }
        }
        for (size_t i = 0; i < related.count; i++) {
            int64_t before = related.items[i].orphans;
            related.items[i].orphans = count_orphans(table, related.items[i].name);
            if (related.items[i].orphans > before) {
                database_refuse(database,
                                "rows of %s would refer, by a foreign key, to a row that is not there. "
                                "Move or delete them, or add that row; nothing was changed",
                                related.items[i].name);
            }
        }
    }
    (void)sqlite3_set_authorizer(database->handle, NULL, NULL);
    free(related.items);
}
