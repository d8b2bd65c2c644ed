/* The file keeps SQLite's rollback journal, so that it is one file whenever no command runs, and a CI cache
 * can carry it. A writer takes its lock first, and so never has to give up in the middle. */
#include "history/store.h"

#include "base/clock.h"
#include "base/file.h"
#include "history/connection.h"

enum {
    APPLICATION_ID = 0x50446869,
    LOCK_WAIT_MS = 60000,
    RETRY_MS = 5
};

static const char TABLES_1[] =
    "CREATE TABLE runs (id INTEGER PRIMARY KEY, at_ms INTEGER NOT NULL, source TEXT NOT NULL, contract TEXT "
    "NOT NULL,"
    " verdict TEXT NOT NULL, summary TEXT, packet TEXT, pipeline_version TEXT, contract_sha256 TEXT);"
    "CREATE TABLE metrics (contract TEXT NOT NULL, metric TEXT NOT NULL, version TEXT, definition TEXT,"
    " computation TEXT, owner TEXT, contact TEXT, class TEXT, sla TEXT, PRIMARY KEY (contract, metric));"
    "CREATE TABLE lineage (contract TEXT NOT NULL, metric TEXT NOT NULL, direction TEXT NOT NULL, name TEXT "
    "NOT NULL);"
    "CREATE TABLE verdicts (contract TEXT NOT NULL, metric TEXT NOT NULL, run INTEGER NOT NULL REFERENCES "
    "runs,"
    " verdict TEXT NOT NULL, compared INTEGER, mismatched INTEGER, PRIMARY KEY (contract, metric, run));"
    "CREATE TABLE restatements (id INTEGER PRIMARY KEY, contract TEXT NOT NULL, metric TEXT NOT NULL,"
    " at_ms INTEGER NOT NULL, version TEXT, since_ms INTEGER, until_ms INTEGER, windows INTEGER, cause TEXT,"
    " approver TEXT, target TEXT, packet TEXT);"
    "CREATE TABLE series (id INTEGER PRIMARY KEY, contract TEXT NOT NULL, metric TEXT NOT NULL, source TEXT "
    "NOT NULL,"
    " grid TEXT NOT NULL, signal TEXT NOT NULL, UNIQUE (contract, metric, source, grid, signal));"
    "CREATE TABLE points (series INTEGER NOT NULL REFERENCES series, position INTEGER NOT NULL,"
    " since_ms INTEGER NOT NULL, until_ms INTEGER NOT NULL, value REAL NOT NULL, PRIMARY KEY (series, "
    "position))"
    " WITHOUT ROWID;"
    "CREATE TABLE queue (id INTEGER PRIMARY KEY, kind TEXT NOT NULL, contract TEXT NOT NULL, metric TEXT,"
    " source TEXT NOT NULL, cause TEXT NOT NULL, subject TEXT NOT NULL, since_ms INTEGER, until_ms INTEGER,"
    " detail TEXT, owner TEXT, first_run INTEGER NOT NULL REFERENCES runs, last_run INTEGER NOT NULL "
    "REFERENCES runs,"
    " times INTEGER NOT NULL, state TEXT NOT NULL);"
    "CREATE INDEX queue_by_cause ON queue (source, cause, until_ms);"
    "CREATE TABLE resolutions (id INTEGER PRIMARY KEY, item INTEGER NOT NULL REFERENCES queue,"
    " at_ms INTEGER NOT NULL, state TEXT NOT NULL, note TEXT NOT NULL, person TEXT);";

/* The state of continuous reconciliation, and each run's totals. An alert's id is never used again, since
 * users see it. */
static const char TABLES_2[] =
    "CREATE TABLE positions (source TEXT NOT NULL, contract TEXT NOT NULL, metric TEXT NOT NULL,"
    " run INTEGER NOT NULL REFERENCES runs, since_ms INTEGER, judged_until_ms INTEGER, read_from_ms INTEGER,"
    " stuck_until_ms INTEGER, stuck_at_ms INTEGER, PRIMARY KEY (source, contract, metric));"
    "CREATE TABLE reported (source TEXT NOT NULL, hash INTEGER NOT NULL, subject TEXT NOT NULL,"
    " first_run INTEGER NOT NULL, last_run INTEGER NOT NULL, PRIMARY KEY (source, hash, subject))"
    " WITHOUT ROWID;"
    "CREATE TABLE offsets (source TEXT NOT NULL, stream TEXT NOT NULL, topic TEXT NOT NULL,"
    " partition INTEGER NOT NULL, first_offset INTEGER NOT NULL, from_ms INTEGER NOT NULL, at_ms INTEGER NOT "
    "NULL,"
    " PRIMARY KEY (source, stream, topic, partition));"
    "CREATE TABLE watches (source TEXT PRIMARY KEY, folder TEXT, verdict TEXT);"
    "CREATE TABLE passes (run INTEGER PRIMARY KEY REFERENCES runs, source TEXT NOT NULL,"
    " verdict TEXT NOT NULL, is_empty INTEGER NOT NULL);"
    "CREATE TABLE alerts (id INTEGER PRIMARY KEY AUTOINCREMENT, source TEXT NOT NULL, event TEXT NOT NULL,"
    " summary TEXT NOT NULL, run INTEGER REFERENCES runs, tries INTEGER NOT NULL);"
    "CREATE TABLE totals (contract TEXT NOT NULL, metric TEXT NOT NULL, run INTEGER NOT NULL REFERENCES runs,"
    " measure TEXT NOT NULL, kind TEXT NOT NULL, expected TEXT, published TEXT, too_high TEXT, too_low TEXT,"
    " PRIMARY KEY (contract, metric, run, measure));"
    "CREATE INDEX queue_by_run ON queue (last_run);";

/* Row N makes a history of format N into one of format N + 1. Format 0 is an empty file. */
static const char *const migrations[] = {TABLES_1, TABLES_2};

enum {
    FORMAT = COUNT_OF(migrations)
};

static int wait_for_lock(void *context, int tries)
{
    struct history *history = context;
    if (tries == 0) {
        history->waiting_since_ms = clock_steady_ms();
    }
    clock_sleep(RETRY_MS);
    return clock_signal() == 0 && clock_steady_ms() - history->waiting_since_ms < LOCK_WAIT_MS;
}

/* A reader may not change the file, so it migrates a temporary copy. */
static void switch_to_copy(struct database *database)
{
    struct database file = *database;
    database_open(database, NULL, SQLITE_OPEN_READWRITE, 0);
    sqlite3_backup *backup = sqlite3_backup_init(database->handle, "main", file.handle, "main");
    int result = backup != NULL ? sqlite3_backup_step(backup, -1) : SQLITE_NOMEM;
    (void)sqlite3_backup_finish(backup);
    if (result != SQLITE_DONE) {
        database_refuse(database, "%s", sqlite3_errstr(result));
    }
    database->path = arena_text(&database->arena, span_of(file.path));
    database_close(&file);
    database_script(database, "BEGIN");
}

static void write_format(struct database *database)
{
    database_script(database,
                    database_format(database, "PRAGMA application_id = %d; PRAGMA user_version = %d",
                                    APPLICATION_ID, FORMAT));
}

static bool check_database(const struct database *database, struct error *error)
{
    int code = database->failure_code;
    bool is_bad_file = code == SQLITE_NOTADB || code == SQLITE_CORRUPT || code == SQLITE_ERROR;
    if (!database_ok(database)) {
        error_write(error, is_bad_file ? ERROR_INPUT : ERROR_ENVIRONMENT, "cannot use the history %s: %s",
                    database->path,
                    code == SQLITE_BUSY ? "another program keeps it locked" : database->failure);
    }
    return database_ok(database);
}

static bool migrate(struct database *database, enum history_access access, struct error *error)
{
    int64_t application = database_integer(database, "PRAGMA application_id", NULL, 0);
    int64_t format = database_integer(database, "PRAGMA user_version", NULL, 0);
    int64_t tables = database_integer(database, "SELECT count(*) FROM sqlite_master", NULL, 0);
    bool is_empty = application == 0 && format == 0 && tables == 0;
    if (!check_database(database, error)) {
        return false;
    }
    if (!is_empty && (application != APPLICATION_ID || format < 1)) {
        return error_set(error, "%s is an SQLite file, but no history; give --history a file of its own",
                         database->path);
    }
    if (format > FORMAT) {
        return error_set(
            error,
            "%s is a newer history (format %lld) than this release reads (format %d); upgrade paritydrill",
            database->path, (long long)format, FORMAT);
    }
    if (format < FORMAT) {
        if (access == HISTORY_READ) {
            switch_to_copy(database);
        }
        for (; format < FORMAT; format++) {
            database_script(database, migrations[format]);
        }
        write_format(database);
    }
    return check_database(database, error);
}

static bool find_file(const char *path, enum history_access access, struct error *error)
{
    if (path[0] == '\0' || strcmp(path, "-") == 0) {
        return error_set(error, "--history needs the name of a file");
    }
    if (access != HISTORY_CREATE) {
        return file_exists(path) ||
               error_set(error, "there is no history at %s; `run` and `reconcile` make one with --history",
                         path);
    }
    struct arena arena = {0};
    bool ok = file_make_folder(file_folder(&arena, path), error) && file_make_private(path, error);
    arena_free(&arena);
    return ok;
}

bool history_open(struct history **out, const char *path, enum history_access access, struct error *error)
{
    if (!find_file(path, access, error)) {
        return false;
    }
    struct history *history = memory_new(1, sizeof *history);
    struct database *database = &history->database;
    database_open(database, path, SQLITE_OPEN_READWRITE, 0);
    if (database_ok(database)) {
        (void)sqlite3_busy_handler(database->handle, wait_for_lock, history);
    }
    database_script(database, "PRAGMA trusted_schema = OFF");
    database_script(database, access == HISTORY_READ ? "BEGIN" : "BEGIN IMMEDIATE");
    if (!migrate(database, access, error)) {
        database_close(database);
        free(history);
        return false;
    }
    *out = history;
    return true;
}

bool history_close(struct history *history, bool ok, struct error *error)
{
    if (history == NULL) {
        return ok;
    }
    if (ok) {
        database_script(&history->database, "COMMIT");
    }
    ok = check_database(&history->database, error) && ok;
    database_close(&history->database);
    free(history);
    return ok;
}

bool history_check(const char *path, struct error *error)
{
    struct history *history = NULL;
    if (!history_open(&history, path, HISTORY_CREATE, error)) {
        return false;
    }
    /* Taking the lock does not show that the file, or its journal, can be written. */
    write_format(&history->database);
    return history_close(history, true, error);
}
