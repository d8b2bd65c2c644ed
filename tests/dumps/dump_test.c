#include "base/text.h"
#include "dumps/dump.h"
#include "support/rows.h"

/* Texts here use ` for JSON's double quote, and ^ for a backslash. */
static struct span unquote(struct arena *arena, const char *text)
{
    char *copy = arena_copy(arena, text, strlen(text) + 1, 1);
    for (char *at = copy; *at != '\0'; at++) {
        *at = (char)(*at == '`' ? '"' : *at == '^' ? '\\' : *at);
    }
    return span_of(copy);
}

/* "PLACE @TIME key=KEY src=HEADER VALUE|", without the parts that the record lacks. */
static bool describe(void *context, const struct record *record, struct error *error)
{
    (void)error;
    struct buffer *out = context;
    struct span header = record_header(record, span_of("src"));
    record_write_place(out, record);
    if (record->timestamp_ms != TIME_NONE) {
        buffer_printf(out, " @%lld", (long long)record->timestamp_ms);
    }
    if (record->key.data != NULL) {
        buffer_add_text(out, " key=");
        text_add_printable(out, record->key);
    }
    if (header.data != NULL) {
        buffer_printf(out, " src=%.*s", SPAN_ARGS(header));
    }
    buffer_printf(out, " %.*s|", SPAN_ARGS(record->value.data != NULL ? record->value : span_of("(null)")));
    return true;
}

#define KCAT(partition, offset, time, more)                                                                  \
    "{`topic`:`t`,`partition`:" #partition ",`offset`:" #offset ",`ts`:" #time "," more "}\n"
#define EMPTY "`payload`:``"
#define MARCH "`at`:`2026-03-01T00:00:00.000Z`"

struct row {
    const char *name, *file, *records, *problem, *note, *encoding;
};

static const struct row json_files[] = {
    {"lines", "{`a`:1}\n\n{`a`:2}", "line:1 {`a`:1}|line:3 {`a`:2}|"},
    {"an empty file", "", ""},
    {"a bad first line", "oops\n{`a`:1}\n", "line:1 oops|line:2 {`a`:1}|"},
    {"a first line cut short", "{`a`:\n{`a`:1}\n", "line:1 {`a`:|line:2 {`a`:1}|"},
    {"files joined with their marks", "\ufeff{}\n\ufeff{}\n", "line:1 {}|line:2 {}|"},
    {"an array on one line", "[{`a`:`]`},{`a`:2}]", "line:1 {`a`:`]`}|line:2 {`a`:2}|"},
    {"an indented array", "[\n {\n  `a`: 1\n },\n {}\n]\n", "line:2 {\n  `a`: 1\n }|line:5 {}|"},
    {"a comment at the top", "// exported\n[\n{}\n]", "line:3 {}|", NULL,
     "skipped the comment before line 2"},
    {"a comment among the records", "{}\n# oops\n", "line:1 {}|line:2 # oops|"},
    {"a client's log line", "%4|1772.3|CONFWARN|rdkafka\n" KCAT(0, 0, 5, EMPTY), "0:0 @5 |"},
    {"a dump whose numbers were rewritten", KCAT("1", 7.0, 5e1, EMPTY), "1:7 @50 |"},
    {"rows in a wrapper", "{`meta`:[{`s`:1}],`n`:2,\n`data`:[{`at`:1,`s`:2},\n{`at`:3}],`more`:[4]}",
     "line:2 {`at`:1,`s`:2}|line:3 {`at`:3}|", NULL, "read the rows under 'data'"},
    {"one event with a list in it", "{`at`:1,`lines`:[{`s`:1,`n`:2}]}",
     "line:1 {`at`:1,`lines`:[{`s`:1,`n`:2}]}|"},
    {"a payload is not converted", "{`s`:`\xe9`}", "line:1 {`s`:`\xe9`}|", .encoding = "windows-1252"},
    {"an empty array", "[]\n", ""},
    {"an array cut short", "[{`a`:1},\n{`a`:", NULL, "f:2: the file ends inside a JSON value"},
    {"an event with a partition of its own", "{`partition`:1,`offset`:2,`a`:3}",
     "line:1 {`partition`:1,`offset`:2,`a`:3}|"},
    {"an event with a payload of its own", "{`partition`:1,`offset`:2,`payload`:`x`}",
     "line:1 {`partition`:1,`offset`:2,`payload`:`x`}|"},
    {"kcat",
     KCAT(1, 7, 50, "`headers`:[`src`,`web`],`key`:`k`,`payload`:`{^`a^`:1}`") "% Reached end of topic t [1] "
                                                                               "at offset 8\n",
     "1:7 @50 key=k src=web {`a`:1}|"},
    {"kcat's tombstone", KCAT(0, 0, -1, "`key`:null,`payload`:null"), "0:0 (null)|"},
    {"kcat's binary key", KCAT(0, 0, 5, "`key`:`k^u0000^u0001\x8d\xf9`," EMPTY),
     "0:0 @5 key=k\\x00\\x01\\x8d\\xf9 |"},
    {"a damaged kcat line", KCAT(0, 0, 5, EMPTY) "{`topic`:", NULL, "f:2: the dump is damaged"},
    {"two topics", KCAT(0, 0, 5, EMPTY) "{`topic`:`u`,`partition`:0,`offset`:1," EMPTY "}", NULL,
     "f:2: a second topic is not supported"},
    {"rpk",
     "{\n `topic`: `t`,\n `value`: `v`,\n `headers`: [{`key`: `src`, `value`: `web`}],\n `timestamp`: 5,\n "
     "`partition`: 0,\n `offset`: 7\n}\n"
     "{\n `topic`: `t`,\n `timestamp`: 6,\n `partition`: 0,\n `offset`: 8\n}\n",
     "0:7 @5 src=web v|0:8 @6 (null)|"},
};

static const struct row arrivals[] = {
    {"partitions merge by timestamp", KCAT(0, 0, 1, EMPTY) KCAT(0, 1, 3, EMPTY) KCAT(1, 0, 2, EMPTY),
     "0:0 @1 |1:0 @2 |0:1 @3 |"},
    {"offsets outrank timestamps", KCAT(0, 0, 9, EMPTY) KCAT(0, 1, 1, EMPTY) KCAT(1, 0, 5, EMPTY),
     "1:0 @5 |0:0 @9 |0:1 @1 |"},
    {"a record stamped weeks ahead holds no partition back",
     KCAT(0, 0, 1, EMPTY) KCAT(0, 1, 2000000000, EMPTY) KCAT(0, 2, 3, EMPTY) KCAT(1, 0, 2, EMPTY)
         KCAT(1, 1, 4, EMPTY),
     "0:0 @1 |1:0 @2 |0:1 @2000000000 |0:2 @3 |1:1 @4 |"},
    {"a record stamped weeks behind moves no other",
     KCAT(0, 0, 2000000001, EMPTY) KCAT(0, 1, 2000000003, EMPTY) KCAT(0, 2, 1, EMPTY)
         KCAT(1, 0, 2000000002, EMPTY),
     "0:0 @2000000001 |1:0 @2000000002 |0:1 @2000000003 |0:2 @1 |"},
    {"ties keep the file's order", KCAT(1, 0, 5, EMPTY) KCAT(0, 0, 5, EMPTY), "1:0 @5 |0:0 @5 |"},
    {"offsets are sorted", KCAT(0, 1, 5, EMPTY) KCAT(0, 0, 5, EMPTY), "0:0 @5 |0:1 @5 |"},
    {"dumps that overlap", KCAT(0, 0, 5, EMPTY) KCAT(0, 0, 5, EMPTY), "0:0 @5 |", NULL, "in the dump twice"},
    {"two records at one offset", KCAT(0, 0, 5, EMPTY) KCAT(0, 0, 5, "`payload`:`x`"), NULL,
     "two different records have partition 0, offset 0"},
};

static const struct row console_files[] = {
    {"every option",
     "CreateTime:5\tPartition:1\tOffset:7\tsrc:web,a:b\tk\t{}\nProcessed a total of 1 messages\n",
     "1:7 @5 key=k src=web {}|"},
    {"placeholders", "NO_TIMESTAMP\tPartition:0\tOffset:7\tNO_HEADERS\tnull\tnull\n", "0:7 (null)|"},
    {"a key alone", "k\t{`a`:1}\nnull\t{}\n", "line:1 key=k {`a`:1}|line:2 {}|"},
    {"headers with no key", "Partition:0\tOffset:1\tNO_HEADERS\t{}\n", "0:1 {}|"},
    {"a tab in a value", "Partition:0\tOffset:1\tsrc:web\tk\t{\t}\nPartition:0\tOffset:2\tsrc:app\tk\t{}\n",
     "0:1 key=k src=web {\t}|0:2 key=k src=app {}|"},
    {"an offset with none after it", "Partition:0\tOffset:9223372036854775807\t{}\n", NULL,
     "f:1: no record can have that offset"},
    {"a line break in a value", "Partition:0\tOffset:1\t{\n}\n", NULL,
     "f:2: the line does not begin as the others do"},
};

static const struct row tables[] = {
    {"types", "at,n,d,b,s\n2026-03-01,7,1.50,TRUE,007\n",
     "line:2 {`at`:`2026-03-01`,`n`:7,`d`:1.50,`b`:true,`s`:`007`}|"},
    {"quotes", "s,at\n`a,``b``\nc`,x\nd,y", "line:2 {`s`:`a,^`b^`^nc`,`at`:`x`}|line:4 {`s`:`d`,`at`:`y`}|"},
    {"nulls", "at\tn\ts\nx\t^N\t\n", "line:2 {`at`:`x`,`n`:null,`s`:null}|"},
    {"a title, a blank row and another case", "Sales, March\r\n\r\n AT ;D\r\nx;1,5\r\n;\r\n",
     "line:4 {`at`:`x`,`d`:1.5}|"},
    {"Excel's separator line", "sep=;\nat;n\nx;1.000\n", "line:3 {`at`:`x`,`n`:1000}|"},
    {"a later cell settles the mark", "at;d\nx;1.234\ny;2,5\n",
     "line:2 {`at`:`x`,`d`:1234}|line:3 {`at`:`y`,`d`:2.5}|"},
    {"nothing settles the mark", "at;d\nx;1,234\n", NULL, "f:2: d is '1,234', which is ambiguous"},
    {"a later cell settles the date", "at\n01/03/2026\n13/03/2026\n",
     "line:2 {" MARCH "}|line:3 {`at`:`2026-03-13T00:00:00.000Z`}|"},
    {"nothing settles the date", "at\n01/03/2026\n", NULL, "--dates day-first"},
    {"a total", "at,n\n1.3.2026,1\nTotal,1\n", "line:2 {" MARCH ",`n`:1}|", NULL,
     "f:3: skipped a row that is not data: Total,1"},
    {"a row of units", "at,d\n,(EUR)\nx,1\n", "line:3 {`at`:`x`,`d`:1}|", NULL, "f:2: skipped"},
    {"a spreadsheet's day number", "at;n\n46082,5;1\n", NULL,
     "f:2: at is '46082,5', which looks like a spreadsheet's day number"},
    {"a total that adds up the epochs", "s,at\na,1772323200000\nTotal,1772323200001\nTotal,3.54465E+12\n",
     "line:2 {`s`:`a`,`at`:`1772323200000`}|line:3 {`s`:`Total`,`at`:`1772323200001`}|", NULL,
     "f:4: skipped"},
    {"a shop named Total", "s,at\nTotal,1.3.2026\n", "line:2 {`s`:`Total`," MARCH "}|"},
    {"a row with a cell too many is passed on", "at,n\nx,1,5\n", "line:2 x,1,5|"},
    {"a byte that is not UTF-8", "at,s\nx,a\ny,caf\xe9\n", NULL, "f:3: the byte 0xe9 is not UTF-8 text"},
    {"such a byte in the title", "M\xe4rz\nat,s\nx,a\n", NULL, "f:1: the byte 0xe4 is not UTF-8 text"},
    {"a named encoding", "at,s\nx,caf\xe9\n", "line:2 {`at`:`x`,`s`:`café`}|", .encoding = "windows-1252"},
    {"a mark outranks it",
     "\ufeff"
     "at,s\nx,café\n",
     "line:2 {`at`:`x`,`s`:`café`}|", .encoding = "windows-1252"},
    {"an unknown encoding", "at\nx\n", NULL, "there is no encoding 'klingon'", .encoding = "klingon"},
    {"quotes keep a text", "at,s\nx,``\nx,`NULL`\nx,` a`\nx,\n",
     "line:2 {`at`:`x`,`s`:``}|line:3 {`at`:`x`,`s`:`NULL`}|line:4 {`at`:`x`,`s`:` a`}|line:5 "
     "{`at`:`x`,`s`:null}|"},
    {"quotes on every cell say nothing", "`at`,`n`,`s`\n`x`,`1`,``\n", "line:2 {`at`:`x`,`n`:1,`s`:null}|"},
    {"unless nulls have none", "at,s,n\n`x`,``,`1`\n`x`,,`2`\n",
     "line:2 {`at`:`x`,`s`:``,`n`:1}|line:3 {`at`:`x`,`s`:null,`n`:2}|"},
    {"a quoted empty number is null", "at,n\nx,``\n", "line:2 {`at`:`x`,`n`:null}|"},
    {"a ruler", "s|at\n---+---\na|x\n", "line:3 {`s`:`a`,`at`:`x`}|", NULL, "f:2: skipped"},
    {"a row that begins like one", "s,at\n----,x\n", "line:2 {`s`:`----`,`at`:`x`}|"},
    {"a null proves escapes", "at\ts\nx\ta^tb^^\nx\t`q\nx\t^N\n",
     "line:2 {`at`:`x`,`s`:`a^u0009b^^`}|line:3 {`at`:`x`,`s`:`^`q`}|line:4 {`at`:`x`,`s`:null}|"},
    {"a path proves that there are none", "at\ts\nx\tC:^temp\nx\tC:^Users\n",
     "line:2 {`at`:`x`,`s`:`C:^^temp`}|line:3 {`at`:`x`,`s`:`C:^^Users`}|"},
    {"nothing settles a backslash", "at\ts\nx\tC:^temp\n", NULL, "--backslash literal"},
    {"between commas it is no escape", "at,s\nx,a^tb\nx,^N\n",
     "line:2 {`at`:`x`,`s`:`a^^tb`}|line:3 {`at`:`x`,`s`:null}|"},
    {"one currency in two spellings", "at,d\nx,€5\nx,6 EUR\nx,7\n",
     "line:2 {`at`:`x`,`d`:5}|line:3 {`at`:`x`,`d`:6}|line:4 {`at`:`x`,`d`:7}|"},
    {"two currencies", "at,d\nx,£5\nx,6 EUR\n", NULL, "f:3: d is '6 EUR', and an earlier row is in GBP"},
    {"joined files with their marks",
     "\ufeff"
     "at,n\nx,1\n\ufeff"
     "at,n\ny,2\n",
     "line:2 {`at`:`x`,`n`:1}|line:4 {`at`:`y`,`n`:2}|", NULL, "f:3: skipped"},
    {"joined files with columns in another order", "at,n,d\nx,1,2\nat,d,n\ny,3,4\n",
     "line:2 {`at`:`x`,`n`:1,`d`:2}|line:4 {`at`:`y`,`d`:3,`n`:4}|"},
    {"a value that is a column's name", "s,at\nat,x\n", "line:2 {`s`:`at`,`at`:`x`}|"},
    {"MySQL's count of rows", "| at | n |\n| x | 1 |\n1 row in set (0.00 sec)\n", "line:2 {`at`:`x`,`n`:1}|",
     NULL, "f:3: skipped"},
    {"a row of types", "at\td\nDateTime\tDecimal(18, 2)\nx\t1\n", "line:3 {`at`:`x`,`d`:1}|", NULL,
     "f:2: skipped"},
    {"quotes escaped as Spark does", "at,s\nx,`5^` disk, a^^b`\n", "line:2 {`at`:`x`,`s`:`5^` disk, a^^b`}|"},
    {"a quoted path that ends in a backslash", "at,s\nx,`C:^`\n", "line:2 {`at`:`x`,`s`:`C:^^`}|"},
    {"an open quote", "at,s\nx,`a\ny,b\n", NULL, "f:2: a quote is never closed"},
    {"a missing column", "att,n\nx,1\n", NULL, "f:1: the header has no column at; the nearest is 'att'"},
    {"a column twice", "at,At\nx,y\n", NULL, "two columns could be at"},
    {"no header", "1,2,3\n", NULL, "neither JSON, a Kafka dump, nor a table"},
    {"Avro", "Obj\x01", NULL, "f: the header of the Avro file is damaged or cut short"},
    {"a workbook", "PK\x03\x04", NULL, "save the sheet as CSV"},
};

static void check_file(void **state)
{
    const struct row *row = *state;
    const struct time_format format = {TIME_ISO8601};
    const struct column columns[] = {{"at", FIELD_TIMESTAMP, &format, true},
                                     {"n", FIELD_INTEGER},
                                     {"d", FIELD_DECIMAL, .is_added_up = true},
                                     {"b", FIELD_BOOLEAN},
                                     {"s", FIELD_STRING}};
    struct arena arena = {0};
    struct dump_request request = {
        .path = "f", .content = unquote(&arena, row->file), .encoding = row->encoding};
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        LIST_PUSH(request.columns, columns[i]);
    }
    struct buffer records = {0};
    struct error error;
    bool ok = dump_read(&request, (struct record_sink){describe, &records}, &error);
    if (row->problem != NULL) {
        assert_false(ok);
        assert_contains(error.message, row->problem);
    } else {
        assert_ok(ok, &error);
        assert_string_equal(buffer_text(&records), unquote(&arena, row->records).data);
    }
    if (row->note != NULL) {
        assert_contains(buffer_text(&request.notes), row->note);
    }
    dump_request_free(&request);
    buffer_free(&records);
    arena_free(&arena);
}

int main(void)
{
    return RUN_ROWS(json_files, check_file) + RUN_ROWS(arrivals, check_file) +
           RUN_ROWS(console_files, check_file) + RUN_ROWS(tables, check_file);
}
