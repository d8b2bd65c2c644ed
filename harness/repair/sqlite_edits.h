/* A list of edits to a user's SQLite table, and making them. An edit that would lose data elsewhere, through
 * a foreign key or a trigger, fails the transaction. */
#ifndef REPAIR_SQLITE_EDITS_H
#define REPAIR_SQLITE_EDITS_H

#include "repair/changes.h"
#include "repair/sqlite_table.h"

/* With no `before` it is an insert, and with no `after` a delete. An update writes the values that differ. */
struct sqlite_edit {
    enum row_change_kind kind;
    const struct sql_value *before, *after;
};

struct sqlite_edits {
    const struct sqlite_table *table;
    struct spill *spill;
    struct spool spool;
};

struct sqlite_edits sqlite_edits_begin(const struct sqlite_table *table, struct spill *spill);
void sqlite_edits_release(struct sqlite_edits *edits);

/* The rows are packed, by sqlite_table_pack. */
void sqlite_edits_add(struct sqlite_edits *edits, enum row_change_kind kind, struct span before,
                      struct span after);

/* Zero it and set the edits. Read it to its end. */
struct sqlite_edit_cursor {
    const struct sqlite_edits *edits;
    struct sqlite_edit edit;   /* it lasts until the next one */
    struct span before, after; /* its rows, packed */
    size_t count;              /* of those given so far */
    struct spool_reader reader;
    struct sql_value *rows[2];
};

bool sqlite_edits_next(struct sqlite_edit_cursor *cursor);

void sqlite_edits_make(const struct sqlite_edits *edits);

#endif
