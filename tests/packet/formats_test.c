#include "packet/formats.h"

#include <sys/stat.h>

#include "events/lookup.h"
#include "packet/packet.h"
#include "support/rows.h"
#include "support/scratch.h"

static struct setup *open_setup(struct packet **packet, const char *path)
{
    struct setup *setup = NULL;
    struct error error;
    assert_ok(packet_open(packet, path, &error), &error);
    struct setup_request request = packet_setup_request(*packet);
    assert_ok(setup_load(&setup, &request, &error), &error);
    return setup;
}

/* Each row of each lookup, as "[key][value]...;". */
static void describe_lookups(struct buffer *out, const struct input *input)
{
    for (const struct lookup *lookup = input->lookups; lookup < input->lookups + input->lookup_count;
         lookup++) {
        struct lookup_table *table = NULL;
        struct error error;
        assert_ok(lookup_table_load(&table, input, lookup, &error), &error);
        for (size_t row = 0; row < lookup_table_count(table); row++) {
            buffer_printf(out, "[%.*s]", SPAN_ARGS(lookup_table_key(table, row)));
            for (size_t i = 0; i < lookup->fields.count; i++) {
                const struct value *value = lookup_table_value(table, row, i);
                buffer_printf(out, "[%.*s]", SPAN_ARGS(value_is_null(value) ? span_of("null") : value->text));
            }
            buffer_add_char(out, ';');
        }
        lookup_table_free(table);
    }
}

static bool count_record(void *context, const struct record *record, struct error *error)
{
    (void)record;
    (void)error;
    ++*(int64_t *)context;
    return true;
}

/* The counts are sqlite3's. */
static const struct fixture {
    const char *name;
    int format;
    int64_t records;
    size_t steps, logs;
    const char *lookups;
} fixtures[] = {
    {"fixtures/packets/format-1.db", 1, 839, 30, 49, ""},
    {"fixtures/packets/format-1-lookups.db", 1, 14, 0, 0,
     "[a][Zürich];[b][Łódź];[a][étage];[b][cave];[a][C:\\new];[b][C:\\temp];[a][north][2];[b][null][3];"
     "[a][Öko];[b][Eco];"},
    {"fixtures/packets/format-2.db", 2, 1049, 13, 217, ""},
    {"fixtures/packets/format-3.db", 3, 256, 0, 0, ""},
};

static void check_fixture(void **state)
{
    const struct fixture *fixture = *state;
    const char *path = scratch_copy(fixture->name);
    char before[DIGEST_TEXT_SIZE];
    char after[DIGEST_TEXT_SIZE];
    scratch_digest(path, before);
    assert_int_equal(chmod(path, 0400), 0);
    struct packet *packet = NULL;
    struct setup *setup = open_setup(&packet, path);
    const struct facts *facts = packet_facts(packet);
    int64_t records = 0;
    struct buffer lookups = {0};
    struct error error;
    for (size_t i = 0; i < facts->streams.count; i++) {
        assert_ok(packet_read(packet, facts->streams.items[i].name,
                              (struct record_sink){count_record, &records}, &error),
                  &error);
    }
    describe_lookups(&lookups, setup->contract->inputs);
    assert_true(packet_is_finished(packet));
    assert_int_equal(records, fixture->records);
    assert_int_equal(facts->steps.count, fixture->steps);
    assert_int_equal(facts->logs.count, fixture->logs);
    assert_string_equal(buffer_text(&lookups), fixture->lookups);
    buffer_free(&lookups);
    setup_free(setup);
    packet_close(packet);
    scratch_digest(path, after);
    assert_string_equal(after, before);
}

static void every_format_has_a_fixture(void **state)
{
    (void)state;
    int latest = 0;
    for (size_t i = 0; i < COUNT_OF(fixtures); i++) {
        struct database file;
        database_open(&file, fixtures[i].name, SQLITE_OPEN_READONLY, 0);
        assert_int_equal(database_integer(&file, "PRAGMA user_version", NULL, 0), fixtures[i].format);
        database_close(&file);
        assert_in_range(fixtures[i].format, latest, latest + 1);
        latest = fixtures[i].format;
    }
    assert_int_equal(latest, PACKET_FORMAT);
}

static void the_seal_tells_apart_formats_with_the_same_tables(void **state)
{
    (void)state;
    const char *path = scratch_copy("fixtures/packets/format-2.db");
    scratch_run_sql(path, "PRAGMA user_version = 1");
    struct packet *packet = NULL;
    struct error error;
    assert_false(packet_open(&packet, path, &error));
    assert_non_null(strstr(error.message, "do not match its seal"));
}

static void format_1_hides_its_commands_and_still_gives_them_to_a_replay(void **state)
{
    (void)state;
    const char *path = scratch_copy("fixtures/packets/format-1-lookups.db");
    scratch_run_sql(path, "DELETE FROM seal; INSERT INTO logs VALUES (1, 0, 'pipeline', 'bad s3cr3tMark');"
                          "INSERT INTO faults (id, note) VALUES (0, 'bad s3cr3tMark');"
                          "INSERT INTO meta VALUES (NULL, 'died', 'bad s3cr3tMark')");
    struct packet *packet = NULL;
    struct setup *setup = open_setup(&packet, path);
    const struct facts *facts = packet_facts(packet);
    assert_null(strstr(packet_document(packet, DOCUMENT_PIPELINE), "s3cr3tMark"));
    assert_string_equal(facts->logs.items[0].line, "bad [hidden]");
    assert_string_equal(facts->faults.items[0].note, "bad [hidden]");
    assert_string_equal(facts_text(facts, META_DIED), "bad [hidden]");
    assert_string_equal(setup->commands.known.items[0].text, "echo v1 --password=s3cr3tMark");
    setup_free(setup);
    packet_close(packet);
}

static const struct lookup_row {
    const char *name;
    int format;
    struct span file;
    const char *expected;
} lookup_rows[] = {
    {"plain", 1, BYTES("till,city,fee\na,Oslo,1\n"), "[a][Oslo][1];"},
    {"Windows-1252 beside UTF-8", 1, BYTES("till,city,fee\n\xe9,\xc3\xa9,1\nb,\x80,2"),
     "[é][é][1];[b][€][2];"},
    {"an unused column in neither", 1, BYTES("till,city,fee,note\na,Oslo,1,\x81\x8d\n"), "[a][Oslo][1];"},
    {"a byte order mark, then Windows-1252", 1, BYTES("\xef\xbb\xbftill,city,fee\na,\xe9,1\n"), "[a][é][1];"},
    {"UTF-16 with no mark", 1, BYTES("t\0i\0l\0l\0,\0c\0i\0t\0y\0,\0f\0e\0e\0\n\0a\0,\0\xe9\0,\0\x31\0"),
     "[a][é][1];"},
    {"quotes mean nothing", 1, BYTES("till,city,fee\n\" a \",\"\",1\nb,\"NULL\",\n"),
     "[a][null][1];[b][null][null];"},
    {"quotes tell in format 2", 2, BYTES("till,city,fee\n\" a \",\"\",1\n"), "[ a ][][1];"},
    {"quotes and line ends in a cell", 1, BYTES("till,city,fee\ra,\"x\"\"\ry\",1\r"), "[a][x\"\ry][1];"},
    {"a backslash stands for itself", 1, BYTES("till\tcity\tfee\na\tx\\ty, z\t\\N\n"),
     "[a][x\\ty, z][null];"},
    {"a backslash escapes in format 2", 2, BYTES("till\tcity\tfee\na\tx\\ty\t\\N\n"), "[a][x\ty][null];"},
    {"two currencies", 1, BYTES("till,city,fee\na,$5,-$1.50\nb,Oslo,2 \x80\n"),
     "[a][$5][-1.50];[b][Oslo][2];"},
    {"a decimal comma", 1, BYTES("till;city;fee\na;Oslo;1,5\n"), "[a][Oslo][1.5];"},
    {"rows that are no data", 1, BYTES("Tills\n```\ntill|city|fee\n--- old|x|1\n\na|Oslo|1\n```\n(1 row)\n"),
     "[a][Oslo][1];"},
    {"JSON stays as it is", 1, BYTES("{\"till\":\" a\",\"city\":\"\",\"fee\":1}\n"), "[ a][][1];"},
};

static void check_lookup(void **state)
{
    static const char CONTRACT[] =
        "events: {id: id, time: at, fields: {till: string, city: string, fee: decimal},\n"
        "  lookup: {file: tills, on: till, fields: [city, fee]}}\n"
        "metrics: [{name: takings, window: 1h, measures: {n: count}}]";
    const struct lookup_row *row = *state;
    const char *path = scratch_path();
    struct database file;
    database_open(&file, path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, 0);
    database_script(&file, "PRAGMA synchronous = OFF");
    packet_format_create(&file, row->format);
    database_execute(&file, "INSERT INTO documents VALUES ('pipeline', 'pipeline: tills'), ('contract', ?)",
                     WITH(TEXT(CONTRACT)));
    database_execute(&file, "INSERT INTO library VALUES ('lookup:tills', ?)", WITH(BLOB(row->file)));
    database_close(&file);
    struct packet *packet = NULL;
    struct setup *setup = open_setup(&packet, path);
    struct buffer lookups = {0};
    describe_lookups(&lookups, setup->contract->inputs);
    assert_string_equal(buffer_text(&lookups), row->expected);
    buffer_free(&lookups);
    setup_free(setup);
    packet_close(packet);
}

int main(void)
{
    return RUN_ROWS(fixtures, check_fixture) + RUN_ROWS(lookup_rows, check_lookup) +
           RUN_TESTS(cmocka_unit_test(every_format_has_a_fixture),
                     cmocka_unit_test(the_seal_tells_apart_formats_with_the_same_tables),
                     cmocka_unit_test(format_1_hides_its_commands_and_still_gives_them_to_a_replay));
}
