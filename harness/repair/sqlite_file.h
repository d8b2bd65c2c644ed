/* One transaction on a user's SQLite database. database_refuse fails it with a message about their data. */
#ifndef REPAIR_SQLITE_FILE_H
#define REPAIR_SQLITE_FILE_H

#include "base/database.h"
#include "base/error.h"
#include "base/resources.h"

/* Begins the transaction. If `writes`, other writers wait from here on. Close the database whether this
 * succeeds or not; that rolls back. */
MUST_USE bool sqlite_file_open(struct database *database, const char *path, bool writes,
                               struct resources resources, struct error *error);
MUST_USE bool sqlite_file_check(const struct database *database, struct error *error);
MUST_USE bool sqlite_file_commit(struct database *database, struct error *error);

#endif
