#include "repair/sqlite_file.h"

#include "base/clock.h"
#include "base/file.h"

enum {
    LOCK_WAIT_MS = 10000,
    STEPS_BETWEEN_CHECKS = 10000
};

bool sqlite_file_check(const struct database *database, struct error *error)
{
    int code = database->failure_code;
    bool is_input =
        code == SQLITE_ERROR || code == SQLITE_NOTADB || code == SQLITE_CONSTRAINT || code == SQLITE_MISMATCH;
    if (code == DATABASE_REFUSED) {
        return error_set(error, "%s: %s", database->path, database->failure);
    }
    if (!database_ok(database) && clock_check(error)) {
        error_write(error, is_input ? ERROR_INPUT : ERROR_ENVIRONMENT, "%s: %s; nothing was changed",
                    database->path, database->failure);
    }
    return database_ok(database);
}

static int is_interrupted(void *context)
{
    (void)context;
    return clock_signal() != 0;
}

bool sqlite_file_open(struct database *database, const char *path, bool writes, struct resources resources,
                      struct error *error)
{
    /* Even a plan needs write access, to roll back the journal of a repair that was killed. */
    database_open(database, path, SQLITE_OPEN_READWRITE, LOCK_WAIT_MS);
    if (!database_ok(database)) {
        return error_set(error, "cannot open %s: %s", path,
                         file_exists(path) ? database->failure : "there is no such file");
    }
    sqlite3_progress_handler(database->handle, STEPS_BETWEEN_CHECKS, is_interrupted, NULL);
    /* Changed pages stay in memory while they fit, so that readers wait only at the commit. Foreign keys are
     * checked by sqlite_edits_make, and must not cascade. */
    database_script(database,
                    database_format(database, "PRAGMA cache_size = -%lld; PRAGMA foreign_keys = OFF",
                                    (long long)(resources_share(resources, SHARE_ARRIVAL) / 1024)));
    database_script(database, writes ? "BEGIN IMMEDIATE" : "BEGIN");
    return sqlite_file_check(database, error);
}

bool sqlite_file_commit(struct database *database, struct error *error)
{
    if (!clock_check(error)) {
        return false;
    }
    database_script(database, "COMMIT");
    return sqlite_file_check(database, error);
}
