#include "reference/journal.h"

#include <sqlite3.h>
#include <zstd.h>

#include "base/file.h"

enum entry_kind {
    ENTRY_RECORD,
    ENTRY_IDLE,
    ENTRY_OFFSET
};

enum {
    COMPRESSION_LEVEL = 1,
    BUSY_TIMEOUT_MS = 5000
};

static const char SCHEMA[] = "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
                             "CREATE TABLE IF NOT EXISTS checkpoints (id INTEGER PRIMARY KEY, offsets TEXT "
                             "NOT NULL, segment BLOB NOT NULL);"
                             "CREATE TABLE IF NOT EXISTS published (id INTEGER PRIMARY KEY);";

struct journal {
    sqlite3 *database;
    ZSTD_CCtx *compressor;
    int32_t partition_count;
    int64_t *offsets;
    int64_t checkpoint;
    struct buffer segment;
    struct record_trail trail;
    struct buffer scratch;
};

static bool refuse(const struct journal *journal, struct error *error)
{
    return error_environment(error, "cannot use the pipeline's state: %s", sqlite3_errmsg(journal->database));
}

bool journal_open(struct journal **out, const char *folder, int32_t partition_count, struct error *error)
{
    if (folder != NULL && !file_make_folder(folder, error)) {
        return false;
    }
    struct journal *journal = memory_new(1, sizeof *journal);
    *journal = (struct journal){.compressor = ZSTD_createCCtx(),
                                .partition_count = partition_count,
                                .offsets = memory_new((size_t)partition_count, sizeof *journal->offsets)};
    if (journal->compressor == NULL) {
        memory_exhausted();
    }
    if (folder != NULL) {
        buffer_printf(&journal->scratch, "%s/reference.db", folder);
    }
    if (sqlite3_open(buffer_text(&journal->scratch), &journal->database) != SQLITE_OK ||
        sqlite3_busy_timeout(journal->database, BUSY_TIMEOUT_MS) != SQLITE_OK ||
        sqlite3_exec(journal->database, SCHEMA, NULL, NULL, NULL) != SQLITE_OK) {
        (void)refuse(journal, error);
        journal_close(journal);
        return false;
    }
    *out = journal;
    return true;
}

void journal_close(struct journal *journal)
{
    if (journal != NULL) {
        (void)sqlite3_close(journal->database);
        (void)ZSTD_freeCCtx(journal->compressor);
        buffer_free(&journal->segment);
        buffer_free(&journal->scratch);
        free(journal->offsets);
        free(journal);
    }
}

static bool damaged(const struct journal *journal, struct error *error)
{
    return error_environment(
        error, "checkpoint %lld is damaged, or belongs to another topic; empty the state folder",
        (long long)journal->checkpoint);
}

static bool replay_segment(struct journal *journal, struct span segment, struct processor *processor,
                           struct error *error)
{
    struct record_trail trail = {0};
    for (struct unpacker in = unpacker_of(segment); unpacker_more(&in);) {
        struct record record;
        uint64_t kind = unpack_unsigned(&in);
        record_unpack(&in, &record, &trail);
        if (in.failed || record.partition < 0 || record.partition >= journal->partition_count) {
            return damaged(journal, error);
        }
        if (kind == ENTRY_IDLE) {
            processor_set_idle(processor, record.partition);
        } else if (kind == ENTRY_RECORD && !processor_take(processor, &record, error)) {
            return false;
        } else {
            journal->offsets[record.partition] =
                GREATER(journal->offsets[record.partition], record.offset + (kind == ENTRY_RECORD));
        }
    }
    return true;
}

static bool replay_row(struct journal *journal, sqlite3_stmt *row, struct processor *processor,
                       struct error *error)
{
    const void *packed = sqlite3_column_blob(row, 1);
    size_t packed_size = (size_t)sqlite3_column_bytes(row, 1);
    unsigned long long size = ZSTD_getFrameContentSize(packed, packed_size);
    journal->checkpoint = sqlite3_column_int64(row, 0);
    journal->scratch.length = 0;
    if (size > INT32_MAX ||
        ZSTD_decompress(buffer_reserve(&journal->scratch, size), size, packed, packed_size) != size) {
        return damaged(journal, error);
    }
    return replay_segment(journal, (struct span){journal->scratch.data, size}, processor, error);
}

bool journal_resume(struct journal *journal, struct processor *processor, struct outlet outlet,
                    struct error *error)
{
    static const char QUERY[] =
        "SELECT id, segment, id <= (SELECT max(id) FROM published) FROM checkpoints ORDER BY id";
    sqlite3_stmt *rows = NULL;
    int status = sqlite3_prepare_v2(journal->database, QUERY, -1, &rows, NULL);
    bool ok = status == SQLITE_OK || refuse(journal, error);
    while (ok && (status = sqlite3_step(rows)) == SQLITE_ROW) {
        ok = replay_row(journal, rows, processor, error) &&
             processor_publish(processor, sqlite3_column_int(rows, 2) != 0 ? (struct outlet){0} : outlet,
                               error);
    }
    ok = ok && (status == SQLITE_DONE || refuse(journal, error));
    (void)sqlite3_finalize(rows);
    return ok;
}

static void add_entry(struct journal *journal, enum entry_kind kind, const struct record *record)
{
    pack_unsigned(&journal->segment, kind);
    record_pack(&journal->segment, record, &journal->trail);
}

void journal_add_record(struct journal *journal, const struct record *record)
{
    add_entry(journal, ENTRY_RECORD, record);
    journal->offsets[record->partition] = GREATER(journal->offsets[record->partition], record->offset + 1);
}

void journal_add_idle(struct journal *journal, int32_t partition)
{
    add_entry(journal, ENTRY_IDLE, &(struct record){partition});
}

void journal_add_offset(struct journal *journal, int32_t partition, int64_t offset)
{
    if (offset > journal->offsets[partition]) {
        add_entry(journal, ENTRY_OFFSET, &(struct record){partition, .offset = offset});
        journal->offsets[partition] = offset;
    }
}

bool journal_has_news(const struct journal *journal)
{
    return journal->segment.length > 0;
}

bool journal_commit(struct journal *journal, struct error *error)
{
    struct buffer offsets = {0};
    size_t room = ZSTD_compressBound(journal->segment.length);
    journal->scratch.length = 0;
    size_t size = ZSTD_compressCCtx(journal->compressor, buffer_reserve(&journal->scratch, room), room,
                                    journal->segment.data, journal->segment.length, COMPRESSION_LEVEL);
    if (ZSTD_isError(size)) {
        return error_environment(error, "cannot compress a checkpoint: %s", ZSTD_getErrorName(size));
    }
    journal_write_offsets(journal, &offsets);
    sqlite3_stmt *insert = NULL;
    bool ok = (sqlite3_prepare_v2(journal->database, "INSERT INTO checkpoints VALUES (?, ?, ?)", -1, &insert,
                                  NULL) == SQLITE_OK &&
               sqlite3_bind_int64(insert, 1, journal->checkpoint + 1) == SQLITE_OK &&
               sqlite3_bind_text(insert, 2, buffer_text(&offsets), -1, SQLITE_STATIC) == SQLITE_OK &&
               sqlite3_bind_blob64(insert, 3, journal->scratch.data, size, SQLITE_STATIC) == SQLITE_OK &&
               sqlite3_step(insert) == SQLITE_DONE) ||
              refuse(journal, error);
    (void)sqlite3_finalize(insert);
    buffer_free(&offsets);
    if (ok) {
        journal->checkpoint++;
        journal->segment.length = 0;
        journal->trail = (struct record_trail){0};
    }
    return ok;
}

bool journal_mark_published(struct journal *journal, struct error *error)
{
    static const char STATEMENT[] =
        "INSERT OR IGNORE INTO published SELECT id FROM checkpoints ORDER BY id DESC LIMIT 1";
    return sqlite3_exec(journal->database, STATEMENT, NULL, NULL, NULL) == SQLITE_OK ||
           refuse(journal, error);
}

int64_t journal_checkpoint(const struct journal *journal)
{
    return journal->checkpoint;
}

int64_t journal_offset(const struct journal *journal, int32_t partition)
{
    return journal->offsets[partition];
}

void journal_write_offsets(const struct journal *journal, struct buffer *out)
{
    const char *separator = "";
    buffer_add_char(out, '{');
    for (int32_t i = 0; i < journal->partition_count; i++) {
        if (journal->offsets[i] > 0) {
            buffer_printf(out, "%s\"%d\":%lld", separator, i, (long long)journal->offsets[i]);
            separator = ",";
        }
    }
    buffer_add_char(out, '}');
}
