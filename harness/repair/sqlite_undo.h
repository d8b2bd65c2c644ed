/* Undoing a repair of an SQLite table, from the rows that it saved there. It needs no packet. */
#ifndef REPAIR_SQLITE_UNDO_H
#define REPAIR_SQLITE_UNDO_H

#include "repair/sqlite_record.h"

struct sqlite_undo {
    struct database database;
    struct sqlite_table table;
    struct saved_repair repair;
    struct saved_rows saved;
    struct sqlite_edits edits;   /* one for each saved row */
    struct change_totals totals; /* of the undo itself */
    bool triggers_changed_rows;  /* once applied: other columns than the contract's are not as they were */
};

/* Plans the undo of this repair, or of the latest if `id` is 0. The plan is empty if it is undone already.
 * Fails if the rows of its windows have changed since. Close it whether this succeeds or not. */
MUST_USE bool sqlite_undo_open(struct sqlite_undo *undo, const char *path, int64_t id, bool writes,
                               struct resources resources, struct spill *spill, struct error *error);

/* Commits; or fails, and leaves the table as it was. */
MUST_USE bool sqlite_undo_apply(struct sqlite_undo *undo, const char *approver, int64_t at_ms,
                                bool allows_trigger_deletes, struct error *error);
void sqlite_undo_close(struct sqlite_undo *undo);

#endif
