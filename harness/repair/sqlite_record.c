#include "repair/sqlite_record.h"

#include "wire/json/write.h"

/* The saved values have no type, so that each keeps its own. */
static const char TABLES[] =
    "CREATE TABLE IF NOT EXISTS paritydrill_restatements (restated_at TEXT, metric TEXT, table_name TEXT, "
    "version TEXT, windows TEXT, cause TEXT, approver TEXT, snapshot_sha256 TEXT, rows_removed INTEGER, "
    "rows_written INTEGER);"
    "CREATE TABLE IF NOT EXISTS paritydrill_repairs (id INTEGER PRIMARY KEY, restated_at TEXT, metric TEXT, "
    "table_name TEXT, version TEXT, windows TEXT, cause TEXT, approver TEXT, snapshot_sha256 TEXT, "
    "packet TEXT, columns TEXT, metric_column TEXT, sums TEXT, undone_at TEXT);"
    "CREATE TABLE IF NOT EXISTS paritydrill_saved_rows (repair INTEGER, row INTEGER, change TEXT, "
    "column_name TEXT, old_value, new_value)";

static bool has_repairs(struct database *database)
{
    return database_integer(database, "SELECT 1 FROM sqlite_master WHERE name = 'paritydrill_repairs'", NULL,
                            0) != 0;
}

/* Of the repair, or of its undo once it is undone. */
static void add_restatement(struct database *database, int64_t id, const struct change_totals *totals,
                            const char *undo_approver)
{
    const int64_t *rows = totals->rows;
    database_execute(
        database,
        "INSERT INTO paritydrill_restatements (restated_at, metric, table_name, version, windows, cause, "
        "approver, snapshot_sha256, rows_removed, rows_written) SELECT ifnull(undone_at, restated_at), "
        "metric, table_name, version, windows, iif(undone_at IS NULL, cause, 'undo'), "
        "iif(undone_at IS NULL, approver, ?), snapshot_sha256, ?, ? FROM paritydrill_repairs WHERE id = ?",
        WITH(TEXT(undo_approver), INTEGER(rows[CHANGE_REMOVE]),
             INTEGER(rows[CHANGE_FIGURES] + rows[CHANGE_ADD] + rows[CHANGE_VERSION]), INTEGER(id)));
}

static void save_rows(int64_t id, const struct sqlite_edits *rows)
{
    const struct sqlite_table *table = rows->table;
    /* Rows that were saved under this ID are left from a repair whose own row someone has deleted. */
    database_execute(table->database, "DELETE FROM paritydrill_saved_rows WHERE repair = ?",
                     WITH(INTEGER(id)));
    for (struct sqlite_edit_cursor cursor = {rows}; sqlite_edits_next(&cursor);) {
        const struct sqlite_edit *row = &cursor.edit;
        for (size_t j = 0; database_ok(table->database) && j <= table->column_count; j++) {
            database_execute(table->database, "INSERT INTO paritydrill_saved_rows VALUES (?, ?, ?, ?, ?, ?)",
                             WITH(INTEGER(id), INTEGER((int64_t)cursor.count),
                                  TEXT(change_kind_names[row->kind]),
                                  TEXT(j < table->column_count ? table->columns[j].name : NULL),
                                  row->before != NULL ? row->before[j] : TEXT(NULL),
                                  row->after != NULL ? row->after[j] : TEXT(NULL)));
        }
    }
}

static void gather_windows(struct buffer *out, const struct restatement_plan *restatement)
{
    struct spill *spill = restatement->rebuild->spill;
    struct spool json = {&spill->pool};
    struct spool_reader reader = {&json};
    restatement_write_windows(restatement, &json);
    for (struct span piece; spill_next_text(spill, &reader, &piece);) {
        buffer_add(out, piece);
    }
    spool_clear(&json);
}

int64_t sqlite_record_repair(const struct changes *changes, const struct sqlite_edits *rows)
{
    const struct restatement_plan *restatement = changes->restatement;
    struct database *database = rows->table->database;
    const struct change_totals *totals = &changes->totals;
    const struct repair_column *metric = repair_columns_with_role(restatement->columns, ROLE_METRIC);
    struct restatement_field fields[RESTATEMENT_FIELDS];
    restatement_describe(restatement, &database->arena, fields);
    const char *values = database_format(database, "%Q", calendar_text(&database->arena, restatement->at_ms));
    for (size_t i = 0; i < RESTATEMENT_FIELDS; i++) {
        values = database_format(database, fields[i].is_windows ? "%s, ?" : "%s, %Q", values, fields[i].text);
    }
    struct buffer windows = {0};
    struct buffer columns = {0};
    struct buffer sums = {0};
    gather_windows(&windows, restatement);
    buffer_add_char(&columns, '[');
    buffer_add_char(&sums, '[');
    for (size_t i = 0; i < restatement->columns->list.count; i++) {
        json_put_text(&columns, NULL, restatement->columns->list.items[i].name);
    }
    for (size_t i = 0; i < totals->sum_count; i++) {
        json_open(&sums, NULL, '{');
        json_put_text(&sums, "measure", totals->sums[i].measure);
        json_put_decimal(&sums, "before", totals->sums[i].before);
        json_put_decimal(&sums, "after", totals->sums[i].after);
        buffer_add_char(&sums, '}');
    }
    database_script(database, TABLES);
    database_execute(
        database,
        database_format(database,
                        "INSERT INTO paritydrill_repairs VALUES (NULL, %s, ?, ? || ']', ?, ? || ']', NULL)",
                        values),
        WITH(TEXT(buffer_text(&windows)), TEXT(restatement->packet), TEXT(buffer_text(&columns)),
             TEXT(metric != NULL ? metric->name : NULL), TEXT(buffer_text(&sums))));
    buffer_free(&windows);
    buffer_free(&columns);
    buffer_free(&sums);
    int64_t id = sqlite3_last_insert_rowid(database->handle);
    add_restatement(database, id, totals, NULL);
    save_rows(id, rows);
    return id;
}

int64_t sqlite_record_greatest_rowid(const struct sqlite_table *table)
{
    static const char SQL[] =
        "SELECT max(old_value) FROM paritydrill_saved_rows JOIN paritydrill_repairs ON id = repair "
        "WHERE column_name IS NULL AND undone_at IS NULL AND table_name = ? COLLATE NOCASE";
    return has_repairs(table->database) ? database_integer(table->database, SQL, WITH(TEXT(table->name)), 0)
                                        : 0;
}

static void refuse_unknown(struct database *database)
{
    struct buffer list = {0};
    struct rows rows = database_query(
        database,
        "SELECT printf('%d: %s, at %s by %s%s', id, table_name, restated_at, approver, "
        "iif(undone_at IS NULL, '', ', undone')) FROM paritydrill_repairs ORDER BY id DESC LIMIT 10",
        NULL);
    while (rows_next(&rows)) {
        buffer_printf(&list, "\n  %s", rows_text(&rows));
    }
    database_refuse(database, "there is no such repair. The latest are:%s", buffer_text(&list));
    buffer_free(&list);
}

static struct decimal read_decimal_column(struct rows *rows)
{
    struct decimal value;
    return decimal_parse(rows_bytes(rows), &value) == DECIMAL_OK ? value : DECIMAL_NULL;
}

static void read_sums(struct database *database, struct saved_repair *repair)
{
    struct rows rows = database_query(
        database,
        "SELECT json_extract(value, '$.measure'), json_extract(value, '$.before'), json_extract(value, "
        "'$.after') FROM paritydrill_repairs AS r, json_each(sums) WHERE r.id = ? LIMIT ?",
        WITH(INTEGER(repair->id), INTEGER(MEASURES_MAX)));
    while (rows_next(&rows)) {
        struct sum_change *sum = &repair->totals.sums[repair->totals.sum_count++];
        sum->measure = rows_text(&rows);
        sum->before = read_decimal_column(&rows);
        sum->after = read_decimal_column(&rows);
    }
}

struct saved_repair sqlite_record_find(struct database *database, int64_t id)
{
    struct saved_repair repair = {.since_ms = TIME_NONE, .undone_ms = TIME_NONE};
    const struct time_format iso8601 = {TIME_ISO8601};
    const char *undone_at = NULL;
    const char *since = NULL;
    const char **const texts[] = {&repair.restated_at, &repair.metric, &repair.table, &repair.version,
                                  &repair.approver,    &repair.packet, &undone_at,    &since};
    if (!has_repairs(database) ||
        database_integer(database, "SELECT 1 FROM paritydrill_repairs", NULL, 0) == 0) {
        database_refuse(database, "no repair has saved rows here, so there is none to undo");
    }
    struct rows rows = database_query(
        database,
        "SELECT id, restated_at, metric, table_name, version, approver, packet, undone_at, "
        "json_extract(windows, '$[0]') FROM paritydrill_repairs WHERE ? IN (id, 0) ORDER BY id DESC LIMIT 1",
        WITH(INTEGER(id)));
    while (rows_next(&rows)) {
        repair.id = rows_integer(&rows);
        for (size_t i = 0; i < COUNT_OF(texts); i++) {
            *texts[i] = rows_text(&rows);
        }
    }
    if (repair.id == 0 || (since != NULL && !timestamp_parse(&iso8601, span_of(since), &repair.since_ms)) ||
        (undone_at != NULL && !timestamp_parse(&iso8601, span_of(undone_at), &repair.undone_ms))) {
        refuse_unknown(database);
    }
    read_sums(database, &repair);
    return repair;
}

static void read_scope(const struct sqlite_table *table, const struct saved_repair *repair,
                       struct saved_rows *saved)
{
    struct database *database = table->database;
    saved->repair_columns = arena_new(&database->arena, table->column_count + 1, sizeof(bool));
    struct rows rows = database_query(database,
                                      "SELECT value, metric_column, json_array_length(windows, '$.key'), "
                                      "json_extract(windows, '$[0]') IS NULL "
                                      "FROM paritydrill_repairs AS r, json_each(columns) WHERE r.id = ?",
                                      WITH(INTEGER(repair->id)));
    for (int64_t i = 0; rows_next(&rows); i++) {
        const char *name = rows_text(&rows);
        const char *metric = rows_text(&rows);
        struct sql_value key_count = rows_value(&rows);
        bool has_no_windows = rows_integer(&rows) != 0;
        size_t column = sqlite_table_column(table, name);
        saved->repair_columns[column] = true;
        if (key_count.type == SQLITE_INTEGER) {
            saved->key_columns = i > 0 ? saved->key_columns
                                       : arena_new(&database->arena, table->column_count + 1, sizeof(bool));
            saved->key_columns[column] = i < key_count.integer;
        }
        if (i == 0) {
            const char *in_saved = database_format(
                database,
                "\"%w\" IN (SELECT iif(is_new, new_value, old_value) FROM paritydrill_saved_rows, "
                "(SELECT 0 AS is_new UNION SELECT 1) WHERE repair = %lld AND column_name = %Q COLLATE "
                "NOCASE)",
                name, (long long)repair->id, name);
            saved->where = database_format(
                database, "%s(%s)",
                metric != NULL ? database_format(database, "\"%w\" = %Q AND ", metric, repair->metric) : "",
                has_no_windows ? database_format(database, "\"%w\" IS NULL OR %s", name, in_saved)
                               : in_saved);
        }
    }
}

static enum row_change_kind find_kind(struct span name)
{
    enum row_change_kind kind = CHANGE_FIGURES;
    while (kind < CHANGE_NONE && !span_is(name, change_kind_names[kind])) {
        kind++;
    }
    return kind;
}

static struct sql_value keep_value(struct sql_value value, struct arena *arena)
{
    value.bytes = arena_span(arena, value.bytes);
    return value;
}

static void add_saved_row(struct sqlite_edits *rows, enum row_change_kind kind,
                          const struct sql_value *before, const struct sql_value *after)
{
    struct buffer packed[2] = {0};
    sqlite_edits_add(rows, kind,
                     sqlite_table_pack(rows->table, &packed[0], kind != CHANGE_ADD ? before : NULL),
                     sqlite_table_pack(rows->table, &packed[1], kind != CHANGE_REMOVE ? after : NULL));
    buffer_free(&packed[0]);
    buffer_free(&packed[1]);
}

void sqlite_record_read_rows(const struct sqlite_table *table, const struct saved_repair *repair,
                             struct saved_rows *saved)
{
    struct database *database = table->database;
    size_t width = table->column_count + 1;
    size_t count = 0;
    bool fits = true;
    struct arena arena = {0}; /* of the row in hand */
    struct sql_value *before = NULL;
    struct sql_value *after = NULL;
    struct rows rows = database_query(database,
                                      "SELECT change, column_name, old_value, new_value FROM "
                                      "paritydrill_saved_rows WHERE repair = ? ORDER BY rowid",
                                      WITH(INTEGER(repair->id)));
    for (; rows_next(&rows); count++) {
        enum row_change_kind kind = find_kind(rows_bytes(&rows));
        if (count % width == 0) {
            arena_reset(&arena);
            before = arena_new(&arena, width, sizeof *before);
            after = arena_new(&arena, width, sizeof *after);
        }
        const char *name = rows_bytes(&rows).data;
        size_t column = name != NULL ? sqlite_table_column(table, name) : table->column_count;
        fits &= (name == NULL) == (count % width == table->column_count) &&
                (name == NULL || column < table->column_count);
        before[column] = keep_value(rows_value(&rows), &arena);
        after[column] = keep_value(rows_value(&rows), &arena);
        if (count % width == table->column_count) {
            add_saved_row(&saved->rows, kind, before, after);
        }
    }
    arena_free(&arena);
    if (count == 0) {
        database_refuse(database, "the saved rows of repair %lld have been deleted", (long long)repair->id);
    } else if (!fits || count % width != 0) {
        database_refuse(database, "the columns of %s have changed since repair %lld; nothing was changed",
                        table->name, (long long)repair->id);
    }
    read_scope(table, repair, saved);
}

void sqlite_record_undo(struct database *database, const struct saved_repair *repair,
                        const struct change_totals *totals, const char *approver, int64_t at_ms)
{
    database_script(database, TABLES);
    database_execute(database, "UPDATE paritydrill_repairs SET undone_at = ? WHERE id = ?",
                     WITH(TEXT(calendar_text(&database->arena, at_ms)), INTEGER(repair->id)));
    add_restatement(database, repair->id, totals, approver);
}
