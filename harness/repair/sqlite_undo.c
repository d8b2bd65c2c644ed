/* Rows are found again by their values, since a VACUUM may give them other rowids. */
#include "repair/sqlite_undo.h"

#include "repair/sqlite_file.h"

/* The first row that only one side has. */
struct unmatched_row {
    uint64_t number; /* from 1; 0 if there is none */
    struct buffer packed;
};

/* Both sides are sorted by the key columns, if the repair has any, and then by the compared ones. A row's
 * value is its number and its bytes. Each saved key also has a row of its own, with no value, which comes
 * before the others of that key. */
struct row_matching {
    const struct sqlite_undo *undo;
    const bool *marks;
    struct sorter *found; /* may be NULL */
    struct buffer key, value;
    struct buffer saved_key; /* the latest that was met */
    struct unmatched_row present, saved;
};

static void add_columns(struct buffer *key, const struct sqlite_table *table, const struct sql_value *row,
                        const bool *marks)
{
    for (size_t i = 0; i < table->column_count; i++) {
        if (marks == NULL || marks[i]) {
            sqlite_value_pack(key, &row[i]);
        }
    }
}

static void begin_key(struct row_matching *matching, const struct sql_value *row)
{
    const struct sqlite_undo *undo = matching->undo;
    matching->key.length = 0;
    if (undo->saved.key_columns != NULL) {
        add_columns(&matching->key, &undo->table, row, undo->saved.key_columns);
    }
}

static void add_row(struct row_matching *matching, struct sorter *side, const struct sql_value *row,
                    size_t number)
{
    const struct sqlite_table *table = &matching->undo->table;
    begin_key(matching, row);
    add_columns(&matching->key, table, row, matching->marks);
    matching->value.length = 0;
    sorter_key_add_unsigned(&matching->value, number);
    for (size_t i = 0; i <= table->column_count; i++) {
        sqlite_value_pack(&matching->value, &row[i]);
    }
    sorter_add(side, buffer_span(&matching->key), buffer_span(&matching->value));
}

static void note_unmatched(struct unmatched_row *first, struct span value)
{
    uint64_t number = sorter_key_take_unsigned(&value);
    if (first->number == 0 || number < first->number) {
        first->number = number;
        first->packed.length = 0;
        buffer_add(&first->packed, value);
    }
}

static bool has_saved_key(const struct row_matching *matching, struct span key)
{
    struct span saved = buffer_span(&matching->saved_key);
    return matching->undo->saved.key_columns == NULL ||
           (saved.length > 0 && key.length >= saved.length &&
            span_equal((struct span){key.data, saved.length}, saved));
}

static void match_pair(void *context, const struct sorted_row *saved, const struct sorted_row *present)
{
    struct row_matching *matching = context;
    if (saved != NULL && saved->value.data == NULL) {
        matching->saved_key.length = 0;
        buffer_add(&matching->saved_key, saved->key);
    } else if (saved != NULL && present == NULL) {
        note_unmatched(&matching->saved, saved->value);
    } else if (saved == NULL && present != NULL && has_saved_key(matching, present->key)) {
        note_unmatched(&matching->present, present->value);
    } else if (saved != NULL && matching->found != NULL) {
        sorter_add(matching->found, (struct span){saved->value.data, sizeof(uint64_t)},
                   span_after(present->value, sizeof(uint64_t)));
    }
}

/* Compares the table's rows in the windows with the saved ones, as they were before or after the repair, by
 * the marked columns or by all. If `found` is not NULL, it gets the present row for each saved one, in their
 * order. Returns what the table has or lacks; NULL if they agree. */
static const char *match_rows(struct sqlite_undo *undo, bool before, const bool *marks, struct sorter *found)
{
    const struct sqlite_table *table = &undo->table;
    struct arena *arena = &undo->database.arena;
    struct row_matching matching = {undo, marks, found};
    struct sorter *saved = sorter_new(undo->edits.spill);
    struct sorter *present = sorter_new(undo->edits.spill);
    for (struct sqlite_edit_cursor cursor = {&undo->saved.rows}; sqlite_edits_next(&cursor);) {
        const struct sqlite_edit *edit = &cursor.edit;
        if ((before ? edit->before : edit->after) != NULL) {
            add_row(&matching, saved, before ? edit->before : edit->after, cursor.count);
        }
        if (undo->saved.key_columns != NULL) {
            begin_key(&matching, edit->before != NULL ? edit->before : edit->after);
            sorter_add(saved, buffer_span(&matching.key), (struct span){0});
        }
    }
    struct rows select = sqlite_table_select(table, undo->saved.where);
    struct sql_value *row = sqlite_table_new_row(table);
    for (size_t number = 1; sqlite_table_next(table, &select, row); number++) {
        add_row(&matching, present, row, number);
    }
    sorter_pair(saved, present, match_pair, &matching);
    const struct unmatched_row *first = matching.present.number > 0 ? &matching.present : &matching.saved;
    const char *difference =
        first->number == 0
            ? NULL
            : arena_printf(arena, "%s the row %s", first == &matching.present ? "has" : "lacks",
                           sqlite_table_describe(table,
                                                 sqlite_table_unpack(table, buffer_span(&first->packed), row),
                                                 NULL, arena));
    sorter_free(saved);
    sorter_free(present);
    buffer_free(&matching.key);
    buffer_free(&matching.value);
    buffer_free(&matching.saved_key);
    buffer_free(&matching.present.packed);
    buffer_free(&matching.saved.packed);
    return difference;
}

static void plan_edits(struct sqlite_undo *undo)
{
    struct sorter *found = sorter_new(undo->edits.spill);
    const char *difference = match_rows(undo, false, NULL, found);
    if (difference != NULL) {
        database_refuse(&undo->database,
                        "the rows have changed since repair %lld, and an undo would lose that: %s %s\nIf a "
                        "later repair changed them, undo it first. The old values are in "
                        "paritydrill_saved_rows.",
                        (long long)undo->repair.id, undo->table.name, difference);
    }
    for (struct sqlite_edit_cursor cursor = {&undo->saved.rows};
         difference == NULL && sqlite_edits_next(&cursor);) {
        enum row_change_kind kind = cursor.edit.kind;
        struct sorted_row present = {0};
        if (cursor.edit.after != NULL) {
            (void)sorter_next(found, &present);
        }
        kind = kind == CHANGE_ADD ? CHANGE_REMOVE : kind == CHANGE_REMOVE ? CHANGE_ADD : kind;
        sqlite_edits_add(&undo->edits, kind, present.value, cursor.before);
        undo->totals.rows[kind]++;
    }
    sorter_free(found);
    for (size_t i = 0; i < undo->repair.totals.sum_count; i++) {
        const struct sum_change *sum = &undo->repair.totals.sums[i];
        undo->totals.sums[undo->totals.sum_count++] =
            (struct sum_change){sum->measure, sum->after, sum->before};
    }
}

bool sqlite_undo_open(struct sqlite_undo *undo, const char *path, int64_t id, bool writes,
                      struct resources resources, struct spill *spill, struct error *error)
{
    *undo = (struct sqlite_undo){0};
    undo->saved.rows = undo->edits = sqlite_edits_begin(&undo->table, spill);
    if (!sqlite_file_open(&undo->database, path, writes, resources, error)) {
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
    return spill_check(spill, error) && sqlite_file_check(&undo->database, error);
}

bool sqlite_undo_apply(struct sqlite_undo *undo, const char *approver, int64_t at_ms,
                       bool allows_trigger_deletes, struct error *error)
{
    undo->table.allows_trigger_deletes = allows_trigger_deletes;
    sqlite_edits_make(&undo->edits);
    const char *difference = match_rows(undo, true, undo->saved.repair_columns, NULL);
    if (difference != NULL) {
        database_refuse(&undo->database,
                        "%s does not keep the old rows as they were written: it %s; nothing was changed",
                        undo->table.name, difference);
    }
    undo->triggers_changed_rows = match_rows(undo, true, NULL, NULL) != NULL;
    sqlite_record_undo(&undo->database, &undo->repair, &undo->totals, approver, at_ms);
    return spill_check(undo->edits.spill, error) && sqlite_file_commit(&undo->database, error);
}

void sqlite_undo_close(struct sqlite_undo *undo)
{
    sqlite_edits_release(&undo->saved.rows);
    sqlite_edits_release(&undo->edits);
    database_close(&undo->database);
}
