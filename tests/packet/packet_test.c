#include "packet/packet.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "packet/formats.h"
#include "packet/writer.h"
#include "support/rows.h"
#include "support/scratch.h"
#include "support/setup.h"

enum {
    RECORDS = 3000, /* which fill three chunks */
    VALUE_BYTES = 1000
};

static const char CONTRACT[] = "events: {id: id, time: at}\n"
                               "metrics: [{name: takings, window: 1h, measures: {n: count}}]";

static struct record record_number(int64_t number, char value[VALUE_BYTES])
{
    memset(value, 'a' + (int)(number % 26), VALUE_BYTES);
    return (struct record){.partition = (int32_t)(number % 3),
                           .marks = number % 2 == 0 ? MARK_CLOSING : 0,
                           .offset = number,
                           .timestamp_ms = 5000 - number,
                           .key = span_of(number % 2 == 0 ? "" : NULL),
                           .value = {value, VALUE_BYTES}};
}

static const char *write_packet(bool finished)
{
    const char *path = scratch_path();
    struct setup *setup = setup_from_texts(NULL, "pipeline: tills", CONTRACT);
    struct packet_writer *writer = NULL;
    struct error error;
    assert_ok(packet_writer_new(&writer, path, "run", "trial", setup, &error), &error);
    struct record_sink input = packet_add_stream(writer, STREAM_INPUT, "sales");
    for (int64_t i = 0; i < RECORDS; i++) {
        char value[VALUE_BYTES];
        struct record record = record_number(i, value);
        assert_ok(input.take(input.context, &record, &error), &error);
    }
    packet_set_integer(writer, META_SEED, 1);
    packet_set_integer(writer, META_SEED, 2);
    packet_set_fault(writer, 0, &(struct fault_fact){"reorder", -1, 0, "it touched none"});
    packet_set_fault(writer, 0, &(struct fault_fact){"reorder", -1, 7, NULL, 10, 20, 1});
    packet_set_partition(writer, &(struct partition_fact){2, 3, 4, -1, 1});
    packet_add_step(writer, &(struct step_fact){5, "wait", INT64_MAX, TIME_NONE});
    packet_add_checkpoint(writer, &(struct checkpoint_fact){6, "end", "{}", "c1"});
    packet_add_lag(writer, &(struct lag_fact){7, "end_offset", 0, 8});
    packet_add_notes(writer, 9, span_of("first\nsecond"));
    assert_ok((finished ? packet_writer_finish : packet_writer_flush)(writer, &error), &error);
    packet_writer_free(writer);
    setup_free(setup);
    return path;
}

static bool expect_record(void *context, const struct record *record, struct error *error)
{
    (void)error;
    char value[VALUE_BYTES];
    struct record expected = record_number((*(int64_t *)context)++, value);
    assert_int_equal(record->partition, expected.partition);
    assert_int_equal(record->marks, expected.marks);
    assert_int_equal(record->offset, expected.offset);
    assert_int_equal(record->timestamp_ms, expected.timestamp_ms);
    assert_span_is(record->key, expected.key.data);
    assert_true(span_equal(record->value, expected.value));
    return true;
}

/* Opens it and reads every record. */
static bool read_whole(const char *path, bool *finished, struct error *error)
{
    struct packet *packet = NULL;
    int64_t count = 0;
    bool ok = packet_open(&packet, path, error) &&
              packet_read(packet, STREAM_INPUT, (struct record_sink){expect_record, &count}, error);
    *finished = ok && packet_is_finished(packet);
    packet_close(packet);
    assert_true(!ok || count == RECORDS);
    return ok;
}

static void facts_come_back_as_written(void **state)
{
    (void)state;
    struct packet *packet = NULL;
    struct error error;
    assert_ok(packet_open(&packet, write_packet(true), &error), &error);
    const struct facts *facts = packet_facts(packet);
    assert_string_equal(facts_text(facts, META_NAME), "trial");
    assert_int_equal(facts_integer(facts, META_SEED, 0), 2);
    assert_string_equal(facts_stream(facts, STREAM_INPUT)->source, "sales");
    assert_int_equal(facts->faults.count, 1);
    assert_int_equal(facts->faults.items[0].hits, 7);
    assert_null(facts->faults.items[0].note);
    assert_int_equal(facts->faults.items[0].pauses, 1);
    assert_memory_equal(facts->partitions.items, (&(struct partition_fact){2, 3, 4, -1, 1}),
                        sizeof(struct partition_fact));
    assert_true(facts->steps.items[0].argument == INT64_MAX && facts->steps.items[0].at_ms == TIME_NONE);
    assert_string_equal(facts->checkpoints.items[0].id, "c1");
    assert_int_equal(facts->lags.items[0].value, 8);
    assert_int_equal(facts->logs.count, 2);
    assert_string_equal(facts->logs.items[1].line, "second");
    assert_contains(packet_document(packet, DOCUMENT_CONTRACT), "takings");
    assert_null(packet_document(packet, DOCUMENT_SCENARIO));
    assert_int_equal(packet_count_records(packet, STREAM_INPUT), RECORDS);
    packet_close(packet);
}

static void two_cursors_move_apart(void **state)
{
    (void)state;
    struct packet *packet = NULL;
    struct record record;
    struct error error;
    assert_ok(packet_open(&packet, write_packet(true), &error), &error);
    struct packet_cursor *ahead = packet_cursor_new(packet, STREAM_INPUT);
    struct packet_cursor *behind = packet_cursor_new(packet, STREAM_INPUT);
    assert_int_equal(packet_cursor_seek(ahead, RECORDS - 1, &record, &error), READ_OK);
    assert_int_equal(record.offset, RECORDS - 1);
    assert_int_equal(packet_cursor_seek(behind, 1, &record, &error), READ_OK);
    assert_int_equal(record.offset, 1);
    assert_int_equal(packet_cursor_seek(ahead, RECORDS, &record, &error), READ_END);
    packet_cursor_free(ahead);
    packet_cursor_free(behind);
    packet_close(packet);
}

static void an_unfinished_packet_opens_and_says_so(void **state)
{
    (void)state;
    bool finished = true;
    struct error error;
    assert_ok(read_whole(write_packet(false), &finished, &error), &error);
    assert_false(finished);
}

/* The files are copied in the middle of a commit, as a kill would leave them. */
static void a_journal_is_rolled_back_in_a_copy(void **state)
{
    (void)state;
    const char *path = write_packet(true);
    struct database writer;
    struct error error;
    database_open(&writer, path, SQLITE_OPEN_READWRITE, 0);
    database_script(&writer, "BEGIN; DELETE FROM chunks");
    assert_int_equal(sqlite3_db_cacheflush(writer.handle), SQLITE_OK);
    const char *killed = scratch_copy(path);
    const char *journal = database_format(&writer, "%s-journal", killed);
    assert_ok(file_copy(database_format(&writer, "%s-journal", path), journal, &error), &error);
    char before[DIGEST_TEXT_SIZE];
    char after[DIGEST_TEXT_SIZE];
    bool finished = false;
    scratch_digest(killed, before);
    assert_ok(read_whole(killed, &finished, &error), &error);
    scratch_digest(killed, after);
    assert_true(finished);
    assert_string_equal(after, before);
    assert_int_equal(unlink(journal), 0);
    assert_false(read_whole(killed, &finished, &error));
    database_close(&writer);
}

static void missing_tables_and_last_columns_are_left_zero(void **state)
{
    (void)state;
    struct database database;
    struct packet_contents contents = {0};
    database_open(&database, write_packet(true), SQLITE_OPEN_READWRITE, 0);
    database_script(&database, "DROP TABLE lags; ALTER TABLE faults DROP COLUMN pauses");
    packet_contents_read(&contents, &database);
    assert_true(database_ok(&database));
    assert_int_equal(contents.facts.lags.count, 0);
    assert_int_equal(contents.facts.faults.items[0].ended_ms, 20);
    assert_int_equal(contents.facts.faults.items[0].pauses, 0);
    packet_contents_free(&contents);
    database_close(&database);
}

#define FOREIGN "its tables are not those of a packet"
#define UNSEALED "its contents do not match its seal"

static const struct change {
    const char *name;
    const char *sql;
    const char *message; /* NULL if it still opens */
} changes[] = {
    {"no change", "", NULL},
    {"the judge's tables are outside the seal", "INSERT INTO cells (side) VALUES ('results')", NULL},
    {"another program's file", "PRAGMA application_id = 7", "is not a paritydrill packet"},
    {"a newer format", "PRAGMA user_version = 99; CREATE TABLE more (x)",
     "is a newer packet (format 99) than this release reads"},
    {"no format", "PRAGMA user_version = 0", FOREIGN},
    {"a negative format", "PRAGMA user_version = -1", FOREIGN},
    {"an earlier format than was written", "PRAGMA user_version = 1", FOREIGN},
    {"a table more", "CREATE TABLE extra (x)", FOREIGN},
    {"a table less", "DROP TABLE lags", FOREIGN},
    {"a column more", "ALTER TABLE steps ADD COLUMN extra", FOREIGN},
    {"a view", "CREATE VIEW extra AS SELECT 1", FOREIGN},
    {"a trigger", "CREATE TRIGGER wipe AFTER DELETE ON cells BEGIN DELETE FROM chunks; END", FOREIGN},
    {"an endless view in place of the seal",
     "DROP TABLE seal; CREATE VIEW seal AS WITH RECURSIVE endless(sha256) AS "
     "(SELECT 1 UNION ALL SELECT sha256 FROM endless) SELECT * FROM endless",
     FOREIGN},
    {"an empty seal", "UPDATE seal SET sha256 = NULL", UNSEALED},
    {"a document", "UPDATE documents SET text = text || ' '", UNSEALED},
    {"an attachment", "INSERT INTO library VALUES ('lookup:a', 'b')", UNSEALED},
    {"a chunk less", "DELETE FROM chunks WHERE id = 2", UNSEALED},
    {"a named value", "UPDATE meta SET value = 3 WHERE name = 'seed'", UNSEALED},
    {"a stream", "UPDATE streams SET source = 'other'", UNSEALED},
    {"a fault", "UPDATE faults SET note = ''", UNSEALED},
    {"a step", "DELETE FROM steps", UNSEALED},
    {"a partition", "UPDATE partitions SET whole = 0", UNSEALED},
    {"a checkpoint", "DELETE FROM checkpoints", UNSEALED},
    {"a lag", "DELETE FROM lags", UNSEALED},
    {"a log", "DELETE FROM logs WHERE id = 2", UNSEALED},
    {"a chunk's bytes", "UPDATE chunks SET zstd = substr(zstd, 2)", "does not match its digest"},
    {"a chunk's count, with no seal", "DELETE FROM seal; UPDATE chunks SET records = 0",
     "a chunk of records is unreadable"},
    {"no contract, with no seal", "DELETE FROM seal; DELETE FROM documents WHERE name = 'contract'",
     "it lacks its YAML files"},
};

static void check_change(void **state)
{
    const struct change *change = *state;
    const char *path = write_packet(true);
    bool finished = false;
    struct error error;
    scratch_run_sql(path, change->sql);
    if (change->message == NULL) {
        assert_ok(read_whole(path, &finished, &error), &error);
        assert_true(finished);
    } else {
        assert_false(read_whole(path, &finished, &error));
        assert_contains(error.message, change->message);
        assert_int_equal(error.kind, ERROR_INPUT);
    }
}

static const struct cut {
    const char *name;
    int kept_percent;
    const char *message;
} cuts[] = {
    {"an empty file", 0, "is not a paritydrill packet"},
    {"the first page alone", 5, "truncated"},
    {"half", 50, "truncated"},
    {"all but the end", 94, "truncated"},
};

static void check_cut(void **state)
{
    const struct cut *cut = *state;
    const char *path = write_packet(true);
    struct stat status;
    bool finished = false;
    struct error error;
    assert_int_equal(stat(path, &status), 0);
    assert_int_equal(truncate(path, status.st_size * cut->kept_percent / 100), 0);
    assert_false(read_whole(path, &finished, &error));
    assert_contains(error.message, cut->message);
}

int main(void)
{
    return RUN_ROWS(changes, check_change) + RUN_ROWS(cuts, check_cut) +
           RUN_TESTS(cmocka_unit_test(facts_come_back_as_written), cmocka_unit_test(two_cursors_move_apart),
                     cmocka_unit_test(an_unfinished_packet_opens_and_says_so),
                     cmocka_unit_test(a_journal_is_rolled_back_in_a_copy),
                     cmocka_unit_test(missing_tables_and_last_columns_are_left_zero));
}
