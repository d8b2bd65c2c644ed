/* What a repair leaves in the user's SQLite database: its restatement, and all that an undo needs. The tables
 * are described in docs/repair.md. */
#ifndef REPAIR_SQLITE_RECORD_H
#define REPAIR_SQLITE_RECORD_H

#include "repair/sqlite_edits.h"

/* `rows` has the whole row before and after each change. Returns the repair's ID. */
int64_t sqlite_record_repair(const struct changes *changes, const struct sqlite_edits *rows);

/* The greatest rowid that an undo may want back; 0 if there is none. */
int64_t sqlite_record_greatest_rowid(const struct sqlite_table *table);

/* It lives as long as the database. */
struct saved_repair {
    int64_t id;
    const char *restated_at, *metric, *table, *version, *approver, *packet;
    int64_t since_ms;
    int64_t undone_ms;           /* TIME_NONE unless it was undone */
    struct change_totals totals; /* only its sums */
};

/* The latest if `id` is 0. If there is no such repair, it fails the transaction and lists the others. */
struct saved_repair sqlite_record_find(struct database *database, int64_t id);

struct saved_rows {
    struct sqlite_edits rows; /* as the repair made them */
    bool *repair_columns;     /* marks those that the contract has */
    bool *key_columns; /* of a repair by key: `where` picks too much, and these must match too; or NULL */
    const char *where; /* picks the table's rows in the repair's windows */
};

/* Fails the transaction if the table's columns are not those that were saved. Begin `rows` first. */
void sqlite_record_read_rows(const struct sqlite_table *table, const struct saved_repair *repair,
                             struct saved_rows *saved);

void sqlite_record_undo(struct database *database, const struct saved_repair *repair,
                        const struct change_totals *totals, const char *approver, int64_t at_ms);

#endif
