#include "packet/packet.h"

#include "base/clock.h"
#include "base/file.h"
#include "packet/formats.h"

struct packet {
    const char *path;
    struct database database;
    struct packet_contents contents;
    bool finished;
    struct arena arena;
};

static bool damaged(const struct packet *packet, const char *why, struct error *error)
{
    return error_set(error, "%s is damaged, truncated or altered: %s", packet->path, why);
}

static bool check_readable(const struct packet *packet, struct error *error)
{
    return database_ok(&packet->database) ||
           damaged(packet, sqlite3_errstr(packet->database.failure_code), error);
}

/* Returns the file's application ID. */
static int64_t open_database(struct database *database, const char *path, int flags)
{
    database_open(database, path, flags, PACKET_LOCK_WAIT_MS);
    if (database_ok(database)) {
        (void)sqlite3_db_config(database->handle, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    }
    database_script(database, "PRAGMA trusted_schema = OFF; PRAGMA cell_size_check = ON");
    return database_integer(database, "PRAGMA application_id", NULL, 0);
}

/* A writer that was killed during a commit left a journal. Rolling it back writes to the packet, so that is
 * done to a copy, which lasts as long as it is open. */
static bool open_rolled_back(struct packet *packet, int64_t *application, struct error *error)
{
    struct arena *arena = &packet->arena;
    const char *folder = NULL;
    if (!file_make_scratch(&folder, arena, error)) {
        return false;
    }
    const char *path = arena_text(arena, span_of(sqlite3_db_filename(packet->database.handle, "main")));
    const char *copy = file_join(arena, folder, "packet.db");
    bool ok =
        file_copy(arena_printf(arena, "%s-journal", path), arena_printf(arena, "%s-journal", copy), error) &&
        file_copy(path, copy, error);
    if (ok) {
        database_close(&packet->database);
        *application = open_database(&packet->database, copy, SQLITE_OPEN_READWRITE);
    }
    file_remove_tree(folder);
    return ok;
}

static bool open_file(struct packet *packet, struct error *error)
{
    struct database *database = &packet->database;
    int64_t application = open_database(database, packet->path, SQLITE_OPEN_READONLY);
    if (database->failure_code == SQLITE_CANTOPEN) {
        return error_set(error, "cannot open %s: %s", packet->path,
                         strerror(sqlite3_system_errno(database->handle)));
    }
    if (database->extended_code == SQLITE_READONLY_ROLLBACK &&
        !open_rolled_back(packet, &application, error)) {
        return false;
    }
    return (database->failure_code == SQLITE_NOTADB || check_readable(packet, error)) &&
           (application == PACKET_APPLICATION_ID ||
            error_set(error, "%s is not a paritydrill packet", packet->path));
}

static bool check_format(struct packet *packet, int format, struct error *error)
{
    if (format > PACKET_FORMAT) {
        return error_set(
            error,
            "%s is a newer packet (format %d) than this release reads (format %d); upgrade paritydrill",
            packet->path, format, PACKET_FORMAT);
    }
    bool matches = format >= 1 && packet_format_matches(&packet->database, format);
    return check_readable(packet, error) &&
           (matches || damaged(packet, "its tables are not those of a packet", error));
}

static bool check_seal(struct packet *packet, int format, struct error *error)
{
    struct rows rows = database_query(&packet->database, "SELECT sha256 FROM seal", NULL);
    const char *recorded = NULL;
    char seal[DIGEST_TEXT_SIZE] = "";
    while (rows_next(&rows)) {
        packet->finished = true;
        recorded = rows_text(&rows);
    }
    if (packet->finished) {
        packet_format_seal(&packet->database, format, seal);
    }
    return check_readable(packet, error) && (!packet->finished || span_is(span_of(recorded), seal) ||
                                             damaged(packet, "its contents do not match its seal", error));
}

static bool load(struct packet *packet, struct error *error)
{
    struct packet_contents *contents = &packet->contents;
    if (!open_file(packet, error)) {
        return false;
    }
    int format = (int)database_integer(&packet->database, "PRAGMA user_version", NULL, 0);
    if (!check_format(packet, format, error) || !check_seal(packet, format, error)) {
        return false;
    }
    packet_contents_read(contents, &packet->database);
    if (!check_readable(packet, error)) {
        return false;
    }
    if (contents->documents[DOCUMENT_PIPELINE] == NULL || contents->documents[DOCUMENT_CONTRACT] == NULL) {
        return damaged(packet, "it lacks its YAML files", error);
    }
    packet_format_migrate(contents, format);
    return true;
}

bool packet_open(struct packet **out, const char *path, struct error *error)
{
    struct packet *packet = memory_new(1, sizeof *packet);
    const char *inside = file_join(&packet->arena, path, "packet.db");
    packet->path = file_exists(inside) ? inside : arena_text(&packet->arena, span_of(path));
    if (!load(packet, error)) {
        packet_close(packet);
        return false;
    }
    *out = packet;
    return true;
}

void packet_close(struct packet *packet)
{
    if (packet != NULL) {
        packet_contents_free(&packet->contents);
        database_close(&packet->database);
        arena_free(&packet->arena);
        free(packet);
    }
}

const char *packet_path(const struct packet *packet)
{
    return packet->path;
}

const struct facts *packet_facts(const struct packet *packet)
{
    return &packet->contents.facts;
}

bool packet_is_finished(const struct packet *packet)
{
    return packet->finished;
}

struct setup_request packet_setup_request(const struct packet *packet)
{
    return packet_contents_request(&packet->contents);
}

const char *packet_document(const struct packet *packet, enum document document)
{
    return packet->contents.documents[document];
}

bool packet_check_inputs(const struct packet *packet, const struct contract *contract, struct error *error)
{
    struct arena arena = {0};
    const char *recorded = facts_text(&packet->contents.facts, META_INPUTS);
    const char *names = contract_input_names(contract, &arena);
    bool ok =
        (recorded != NULL ? strcmp(recorded, names) == 0 : contract->input_count == 1) ||
        error_set(error,
                  "%s holds the events of %s, and the contract has the inputs %s; it must list the same "
                  "inputs, in the same order",
                  packet->path, recorded != NULL ? recorded : "one input", names);
    arena_free(&arena);
    return ok;
}

int64_t packet_count_records(struct packet *packet, const char *stream)
{
    /* Unlike sum(), total() cannot fail on the counts of a damaged packet. */
    return database_integer(&packet->database, "SELECT total(records) FROM chunks WHERE stream = ?",
                            WITH(TEXT(stream)), 0);
}

struct packet_cursor {
    struct packet *packet;
    size_t input_count;
    struct buffer stream;
    struct rows chunks;
    int64_t chunk_end; /* the number of the first record after the current chunk */
    int64_t next;      /* the number of the record that `in` stands at */
    struct chunk chunk;
    struct unpacker in;
    struct record record;
};

struct packet_cursor *packet_cursor_new(struct packet *packet, const char *stream)
{
    struct packet_cursor *cursor = memory_new(1, sizeof *cursor);
    cursor->packet = packet;
    cursor->input_count = facts_input_count(&packet->contents.facts);
    buffer_add_text(&cursor->stream, stream);
    cursor->chunks = database_query(
        &packet->database, "SELECT records, bytes, sha256, zstd FROM chunks WHERE stream = ? ORDER BY id",
        WITH(TEXT(buffer_text(&cursor->stream))));
    return cursor;
}

void packet_cursor_free(struct packet_cursor *cursor)
{
    if (cursor != NULL) {
        rows_close(&cursor->chunks);
        buffer_free(&cursor->stream);
        chunk_release(&cursor->chunk);
        free(cursor);
    }
}

static enum read_result step_to_chunk(struct packet_cursor *cursor, struct error *error)
{
    bool found = rows_next(&cursor->chunks);
    if (!found && database_ok(&cursor->packet->database)) {
        return READ_END;
    }
    int64_t records = found ? rows_integer(&cursor->chunks) : 0;
    if (records <= 0 || records > CHUNK_BYTES_MAX) {
        (void)damaged(cursor->packet, "a chunk of records is unreadable", error);
        return READ_FAILED;
    }
    cursor->next = cursor->chunk_end;
    cursor->chunk_end += records;
    return READ_OK;
}

static void copy_chunk(struct packet_cursor *cursor, struct chunk *chunk)
{
    chunk_empty(chunk);
    chunk->records = cursor->chunk_end - cursor->next;
    chunk->packed_length = rows_integer(&cursor->chunks);
    struct span sha256 = rows_bytes(&cursor->chunks);
    memset(chunk->sha256, 0, sizeof chunk->sha256);
    if (sha256.length == sizeof chunk->sha256 - 1) {
        memcpy(chunk->sha256, sha256.data, sha256.length);
    }
    buffer_add(&chunk->compressed, rows_bytes(&cursor->chunks));
}

enum read_result packet_cursor_next_chunk(struct packet_cursor *cursor, struct chunk *chunk,
                                          struct error *error)
{
    enum read_result result = step_to_chunk(cursor, error);
    if (result == READ_OK) {
        copy_chunk(cursor, chunk);
    }
    return result;
}

bool packet_expand_chunk(const struct packet *packet, struct chunk *chunk, struct error *error)
{
    return (chunk_expand(chunk) || damaged(packet, "a chunk of records does not match its digest", error)) &&
           clock_check(error);
}

bool packet_refuse_record(const struct packet *packet, struct error *error)
{
    return damaged(packet, "a record is unreadable", error);
}

enum read_result packet_cursor_seek(struct packet_cursor *cursor, int64_t number, struct record *record,
                                    struct error *error)
{
    while (number >= cursor->chunk_end) {
        enum read_result result = step_to_chunk(cursor, error);
        if (result != READ_OK) {
            return result;
        }
        if (number < cursor->chunk_end) {
            copy_chunk(cursor, &cursor->chunk);
            if (!packet_expand_chunk(cursor->packet, &cursor->chunk, error)) {
                return READ_FAILED;
            }
            cursor->in = unpacker_of(buffer_span(&cursor->chunk.packed));
        }
    }
    for (; cursor->next <= number && !cursor->in.failed; cursor->next++) {
        record_unpack(&cursor->in, &cursor->record, &cursor->chunk.trail);
    }
    if (cursor->in.failed || cursor->record.input >= cursor->input_count) {
        (void)packet_refuse_record(cursor->packet, error);
        return READ_FAILED;
    }
    *record = cursor->record;
    return READ_OK;
}

bool packet_read(struct packet *packet, const char *stream, struct record_sink sink, struct error *error)
{
    struct packet_cursor *cursor = packet_cursor_new(packet, stream);
    struct record record;
    enum read_result result = READ_OK;
    for (int64_t number = 0;
         result == READ_OK && (result = packet_cursor_seek(cursor, number, &record, error)) == READ_OK;
         number++) {
        result = sink.take(sink.context, &record, error) ? READ_OK : READ_FAILED;
    }
    packet_cursor_free(cursor);
    return result == READ_END;
}
