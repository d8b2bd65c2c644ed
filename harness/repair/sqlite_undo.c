/* Rows are found again by their values, since a VACUUM may give them other rowids. */
#include "repair/sqlite_undo.h"

#include "base/interner.h"
#include "base/pack.h"
#include "repair/sqlite_file.h"

static uint32_t number_row(struct interner *numbers, const struct sqlite_table *table,
                           const struct sql_value *row, const bool *marks)
{
    struct buffer key = {0};
    for (size_t i = 0; i < table->column_count; i++) {
        if (marks == NULL || marks[i]) {
            pack_signed(&key, row[i].type);
            pack_signed(&key, row[i].integer);
            pack_span(&key, row[i].bytes);
        }
    }
    uint32_t number = interner_add(numbers, buffer_span(&key));
    buffer_free(&key);
    return number;
}

/* The first row that only one side has. Both are NULL if they agree. */
struct unmatched_rows {
    const struct sql_value *present, *saved;
};

/* Compares the table's rows in the windows with the saved ones, as they were before or after the repair, by
 * the marked columns or by all. If `found` is not NULL, it gets the present row for each saved one. */
static struct unmatched_rows match_rows(struct sqlite_undo *undo, bool before, const bool *marks,
                                        const struct sql_value **found)
{
    const struct sqlite_table *table = &undo->table;
    const struct sqlite_edit *rows = undo->saved.rows.items;
    size_t count = undo->saved.rows.count;
    struct unmatched_rows difference = {0};
    struct interner numbers = {0};
    /* For each distinct row, a chain of the saved rows that are still unmatched, as indexes plus one. */
    size_t *first = memory_new(count, sizeof *first);
    size_t *next = memory_new(count, sizeof *next);
    for (size_t i = 0; i < count; i++) {
        const struct sql_value *row = before ? rows[i].before : rows[i].after;
        if (row != NULL) {
            uint32_t number = number_row(&numbers, table, row, marks);
            next[i] = first[number];
            first[number] = i + 1;
        }
    }
    struct interner keys = {0};
    const bool *key_columns = undo->saved.key_columns;
    for (size_t i = 0; key_columns != NULL && i < count; i++) {
        const struct sql_value *row = rows[i].before != NULL ? rows[i].before : rows[i].after;
        if (row != NULL) {
            (void)number_row(&keys, table, row, key_columns);
        }
    }
    size_t key_count = interner_count(&keys);
    struct rows select = sqlite_table_select(table, undo->saved.where);
    for (const struct sql_value *row; (row = sqlite_table_next(table, &select)) != NULL;) {
        if (key_columns != NULL && number_row(&keys, table, row, key_columns) >= key_count) {
            continue;
        }
        uint32_t number = number_row(&numbers, table, row, marks);
        if (number >= count || first[number] == 0) {
            difference.present = difference.present != NULL ? difference.present : row;
            continue;
        }
        if (found != NULL) {
            found[first[number] - 1] = row;
        }
        first[number] = next[first[number] - 1];
    }
    for (size_t i = 0; difference.saved == NULL && i < count; i++) {
        difference.saved = first[i] == 0 ? NULL
                           : before      ? rows[first[i] - 1].before
                                         : rows[first[i] - 1].after;
    }
    free(first);
    free(next);
    interner_free(&numbers);
    interner_free(&keys);
    return difference;
}

static const char *describe_difference(struct sqlite_undo *undo, struct unmatched_rows difference)
{
    return difference.present == NULL && difference.saved == NULL
               ? NULL
               : arena_printf(
                     &undo->database.arena, "%s the row %s", difference.present != NULL ? "has" : "lacks",
                     sqlite_table_describe(&undo->table,
                                           difference.present != NULL ? difference.present : difference.saved,
                                           NULL));
}

static const char *describe_row(const struct sqlite_undo *undo, const struct sql_value *row)
{
    return row != NULL ? sqlite_table_describe(&undo->table, row, undo->saved.repair_columns) : NULL;
}

static void plan_edits(struct sqlite_undo *undo)
{
    size_t count = undo->saved.rows.count;
    const struct sql_value **found = arena_new(&undo->database.arena, count, sizeof(struct sql_value *));
    const char *difference = describe_difference(undo, match_rows(undo, false, NULL, found));
    if (difference != NULL) {
        database_refuse(&undo->database,
                        "the rows have changed since repair %lld, and an undo would lose that: %s %s\nIf a "
                        "later repair changed them, undo it first. The old values are in "
                        "paritydrill_saved_rows.",
                        (long long)undo->repair.id, undo->table.name, difference);
        return;
    }
    undo->edits = arena_new(&undo->database.arena, count, sizeof *undo->edits);
    for (size_t i = 0; i < count; i++) {
        enum row_change_kind kind = undo->saved.kinds.items[i];
        kind = kind == CHANGE_ADD ? CHANGE_REMOVE : kind == CHANGE_REMOVE ? CHANGE_ADD : kind;
        undo->edits[i] = (struct sqlite_edit){found[i], undo->saved.rows.items[i].before};
        undo->totals.rows[kind]++;
        if (kind <= CHANGE_REMOVE) {
            LIST_PUSH(undo->rows, (struct undone_row){kind, describe_row(undo, undo->edits[i].before),
                                                      describe_row(undo, undo->edits[i].after)});
        }
    }
    for (size_t i = 0; i < undo->repair.totals.sum_count; i++) {
        const struct sum_change *sum = &undo->repair.totals.sums[i];
        undo->totals.sums[undo->totals.sum_count++] =
            (struct sum_change){sum->measure, sum->after, sum->before};
    }
}

bool sqlite_undo_open(struct sqlite_undo *undo, const char *path, int64_t id, bool writes,
                      struct error *error)
{
    *undo = (struct sqlite_undo){0};
    if (!sqlite_file_open(&undo->database, path, writes, error)) {
        return false;
    }
    undo->repair = sqlite_record_find(&undo->database, id);
    if (database_ok(&undo->database) && undo->repair.undone_ms == TIME_NONE) {
        sqlite_table_open(&undo->table, &undo->database, undo->repair.table);
        sqlite_record_read_rows(&undo->table, &undo->repair, &undo->saved);
        if (database_ok(&undo->database)) {
            plan_edits(undo);
        }
    }
    return sqlite_file_check(&undo->database, error);
}

bool sqlite_undo_apply(struct sqlite_undo *undo, const char *approver, int64_t at_ms,
                       bool allows_trigger_deletes, struct error *error)
{
    undo->table.allows_trigger_deletes = allows_trigger_deletes;
    sqlite_table_edit(&undo->table, undo->edits, undo->saved.rows.count);
    const char *difference =
        describe_difference(undo, match_rows(undo, true, undo->saved.repair_columns, NULL));
    if (difference != NULL) {
        database_refuse(&undo->database,
                        "%s does not keep the old rows as they were written: it %s; nothing was changed",
                        undo->table.name, difference);
    }
    undo->triggers_changed_rows = match_rows(undo, true, NULL, NULL).present != NULL;
    sqlite_record_undo(&undo->database, &undo->repair, &undo->totals, approver, at_ms);
    return sqlite_file_commit(&undo->database, error);
}

void sqlite_undo_close(struct sqlite_undo *undo)
{
    free(undo->saved.rows.items);
    free(undo->saved.kinds.items);
    free(undo->rows.items);
    database_close(&undo->database);
}
