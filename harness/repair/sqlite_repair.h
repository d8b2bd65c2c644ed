/* Repairing an SQLite table. One transaction reads the rows of the windows, edits them in place, reads them
 * back as `reconcile` would, and saves what an undo needs. */
#ifndef REPAIR_SQLITE_REPAIR_H
#define REPAIR_SQLITE_REPAIR_H

#include "repair/changes.h"

struct sqlite_repair;

/* Begins the transaction. If `writes`, other writers wait from here on. Closing rolls it back. */
MUST_USE bool sqlite_repair_open(struct sqlite_repair **out, const char *path, const char *table, bool writes,
                                 struct resources resources, struct error *error);
void sqlite_repair_close(struct sqlite_repair *repair);

/* For column_request.table_row. */
struct span sqlite_repair_first_row(const struct sqlite_repair *repair);

/* Decides the changes, which have been begun. Unless forced, fails if the windows hold a row that the packet
 * never saw, which may be a later and better one. */
MUST_USE bool sqlite_repair_plan(struct sqlite_repair *repair, struct changes *changes, struct error *error);

/* Makes the planned changes, commits, and gives the ID to undo; or fails, and leaves the table as it was. */
MUST_USE bool sqlite_repair_apply(struct sqlite_repair *repair, const struct changes *changes, int64_t *id,
                                  struct error *error);

#endif
