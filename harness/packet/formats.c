#include "packet/formats.h"

#include "base/pack.h"

/* What a format changes from the one before. A released row is never edited: files are compared with the
 * text of its SQL, and their seals cover the text of its queries. */
struct packet_format {
    const char *tables;        /* CREATE and ALTER statements */
    const char *const *sealed; /* queries, ending with NULL */
    void (*migrate)(struct packet_contents *contents);
};

void packet_migrate_to_2(struct packet_contents *contents);

static const char TABLES_1[] =
    "CREATE TABLE documents (name TEXT PRIMARY KEY, text TEXT);"
    "CREATE TABLE library (name TEXT PRIMARY KEY, content BLOB);"
    "CREATE TABLE chunks (id INTEGER PRIMARY KEY, stream TEXT, records INTEGER, bytes INTEGER, sha256 TEXT, "
    "zstd BLOB);"
    "CREATE TABLE seal (sha256 TEXT);"
    "CREATE TABLE cells (side TEXT, metric TEXT, window_start TEXT, window_end TEXT, group_values TEXT, "
    "state TEXT, expected TEXT, observed TEXT);"
    "CREATE TABLE findings (check_name TEXT, metric TEXT, window_start TEXT, group_values TEXT, "
    "severity TEXT, cause TEXT, evidence TEXT, expected TEXT, observed TEXT, event_ids TEXT, detail TEXT);"
    "CREATE TABLE meta (id INTEGER PRIMARY KEY, \"name\" TEXT UNIQUE, \"value\" TEXT);"
    "CREATE TABLE streams (id INTEGER PRIMARY KEY, \"name\" TEXT UNIQUE, \"source\" TEXT);"
    "CREATE TABLE faults (id INTEGER PRIMARY KEY, \"kind\" TEXT, \"partition\" INTEGER, \"hits\" INTEGER, "
    "\"note\" TEXT, \"began_ms\" INTEGER, \"ended_ms\" INTEGER, \"pauses\" INTEGER);"
    "CREATE TABLE steps (id INTEGER PRIMARY KEY, \"position\" INTEGER, \"kind\" TEXT, \"argument\" INTEGER, "
    "\"at_ms\" INTEGER);"
    "CREATE TABLE partitions (id INTEGER PRIMARY KEY, \"partition\" INTEGER UNIQUE, "
    "\"start_offset\" INTEGER, \"end_offset\" INTEGER, \"committed\" INTEGER, \"whole\" INTEGER);"
    "CREATE TABLE checkpoints (id INTEGER PRIMARY KEY, \"at_ms\" INTEGER, \"reason\" TEXT, \"offsets\" TEXT, "
    "\"checkpoint\" TEXT);"
    "CREATE TABLE lags (id INTEGER PRIMARY KEY, \"at_ms\" INTEGER, \"signal\" TEXT, \"partition\" INTEGER, "
    "\"value\" INTEGER);"
    "CREATE TABLE logs (id INTEGER PRIMARY KEY, \"at_ms\" INTEGER, \"source\" TEXT, \"line\" TEXT);";

static const char *const SEALED_1[] = {"SELECT * FROM documents ORDER BY name",
                                       "SELECT * FROM library ORDER BY name",
                                       "SELECT id, stream, records, bytes, sha256 FROM chunks ORDER BY id",
                                       "SELECT * FROM meta ORDER BY id",
                                       "SELECT * FROM streams ORDER BY id",
                                       "SELECT * FROM faults ORDER BY id",
                                       "SELECT * FROM steps ORDER BY id",
                                       "SELECT * FROM partitions ORDER BY id",
                                       "SELECT * FROM checkpoints ORDER BY id",
                                       "SELECT * FROM lags ORDER BY id",
                                       "SELECT * FROM logs ORDER BY id",
                                       NULL};

static const char *const SEALED_2[] = {"PRAGMA user_version", NULL};

static const char TABLES_3[] =
    "DROP TABLE partitions;"
    "CREATE TABLE partitions (id INTEGER PRIMARY KEY, \"partition\" INTEGER, \"start_offset\" INTEGER, "
    "\"end_offset\" INTEGER, \"committed\" INTEGER, \"whole\" INTEGER, \"input\" INTEGER);"
    "ALTER TABLE faults ADD COLUMN \"input\" INTEGER;"
    "ALTER TABLE lags ADD COLUMN \"input\" INTEGER;";

static const char *const SEALED_3[] = {NULL};

static const struct packet_format formats[PACKET_FORMAT + 1] = {
    [1] = {TABLES_1, SEALED_1},
    [2] = {"", SEALED_2, packet_migrate_to_2},
    [3] = {TABLES_3, SEALED_3},
};

void packet_format_create(struct database *database, int format)
{
    database_script(database,
                    database_format(database, "PRAGMA application_id = %d; PRAGMA user_version = %d",
                                    PACKET_APPLICATION_ID, format));
    for (int i = 1; i <= format; i++) {
        database_script(database, formats[i].tables);
    }
}

static void digest_query(struct database *database, const char *sql, struct digest *digest)
{
    struct buffer row = {0};
    digest_add(digest, span_of(sql));
    for (struct rows rows = database_query(database, sql, NULL); rows_next(&rows);) {
        row.length = 0;
        while (rows.column < sqlite3_column_count(rows.statement)) {
            pack_span(&row, rows_bytes(&rows));
        }
        digest_add(digest, buffer_span(&row));
    }
    buffer_free(&row);
}

static void digest_schema(struct database *database, char text[DIGEST_TEXT_SIZE])
{
    struct digest *digest = digest_new();
    digest_query(database, "SELECT type, name, sql FROM sqlite_master ORDER BY name", digest);
    digest_finish(digest, text);
}

bool packet_format_matches(struct database *database, int format)
{
    struct database model;
    char ours[DIGEST_TEXT_SIZE];
    char theirs[DIGEST_TEXT_SIZE];
    database_open(&model, NULL, SQLITE_OPEN_READWRITE, 0);
    packet_format_create(&model, format);
    digest_schema(&model, ours);
    digest_schema(database, theirs);
    bool same = database_ok(&model) && strcmp(ours, theirs) == 0;
    database_close(&model);
    return same;
}

void packet_format_seal(struct database *database, int format, char seal[DIGEST_TEXT_SIZE])
{
    struct digest *digest = digest_new();
    for (int i = 1; i <= format; i++) {
        for (const char *const *query = formats[i].sealed; *query != NULL; query++) {
            digest_query(database, *query, digest);
        }
    }
    digest_finish(digest, seal);
}

void packet_format_migrate(struct packet_contents *contents, int format)
{
    for (int i = format + 1; i <= PACKET_FORMAT; i++) {
        if (formats[i].migrate != NULL) {
            formats[i].migrate(contents);
        }
    }
}
