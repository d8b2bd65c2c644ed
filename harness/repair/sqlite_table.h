/* Swapping windows in an SQLite table. One transaction reads the old rows, replaces them, reads the new ones
 * back as `reconcile` would, and records the restatement. */
#ifndef REPAIR_SQLITE_TABLE_H
#define REPAIR_SQLITE_TABLE_H

#include "repair/swap.h"

struct sqlite_table;

/* Begins the transaction. If `writes`, other writers wait from here on. Closing rolls it back. */
MUST_USE bool sqlite_table_open(struct sqlite_table **out, const char *path, const char *name, bool writes,
                                struct error *error);
void sqlite_table_close(struct sqlite_table *table);

/* For shape_request.table_row. */
struct span sqlite_table_row(const struct sqlite_table *table);

/* Sets whether the windows hold their rebuilt rows already. Unless forced, fails if they hold a row that the
 * packet never saw, which may be a later and better one. */
MUST_USE bool sqlite_table_compare(struct sqlite_table *table, const struct swap *swap, bool *repaired,
                                   struct error *error);

/* Requires sqlite_table_compare first. Commits; or fails, and leaves the table as it was. */
MUST_USE bool sqlite_table_swap(struct sqlite_table *table, struct error *error);

#endif
