/* Input: a digit for the layout and the key, then a line for each record of a query's rows: its value, a form
 * feed, and its key. */
#include "base/text.h"
#include "fuzz.h"
#include "truth/row_table.h"
#include "wire/json/scan.h"

#define CONTRACT(key) "{events: {id: id, time: at}, metrics: [{name: q, sql: select 1, time: at" key "}]}"

#define KEYED CONTRACT(", key: [id]")

static const struct {
    const char *pipeline, *contract;
} modes[] = {
    {"results: {q: {mode: append}}", KEYED},        {"results: {q: {mode: upsert}}", KEYED},
    {"results: {q: {mode: changelog}}", KEYED},     {"results: {q: {mode: upsert, version: v}}", KEYED},
    {"results: {q: {mode: append}}", CONTRACT("")}, {"results: {q: {mode: changelog}}", CONTRACT("")},
};

static struct leaf leaves[] = {
    {"id", FIELD_INTEGER},
    {"at", FIELD_TIMESTAMP},
    {"day", FIELD_TIMESTAMP, .time_part = TIME_PART_DATE},
    {"opens", FIELD_STRING, .time_part = TIME_PART_CLOCK},
    {"item.price", FIELD_DECIMAL, .float_digits = 9},
    {"item.paid", FIELD_BOOLEAN},
    {"lines[].sku", FIELD_STRING},
    {"lines[].due", FIELD_TIMESTAMP},
    {"lines[].sizes[]", FIELD_DECIMAL},
};

static void check_unreadable(void *context, const struct row *row, const struct record *record)
{
    (void)context;
    (void)record;
    REQUIRE(row->problem[0] != '\0');
}

static void check_rows(const struct row_table *table, bool is_text, struct arena *arena)
{
    struct buffer *text = fuzz_buffer();
    for (uint32_t key = 0; key < interner_count(&table->columns->keys); key++) {
        REQUIRE(row_table_agrees(table, table, key, false));
        for (const struct table_row *row = row_table_first(table, key); row != NULL;
             row = row_table_next(table, row)) {
            struct value parsed;
            text->length = 0;
            columns_write_row(text, table->columns, interner_key(&table->columns->keys, key), row->values);
            REQUIRE(row->copies > 0);
            REQUIRE(!is_text || json_parse(buffer_span(text), 0, &parsed, arena) == NULL);
        }
    }
}

void fuzz_one(struct span input, struct arena *arena)
{
    if (input.length == 0) {
        return;
    }
    size_t choice = (unsigned char)input.data[0] % COUNT_OF(modes);
    input = span_after(input, 1);
    bool is_text = text_is_utf8(input);
    const struct setup *setup = fuzz_setup(modes[choice].pipeline, modes[choice].contract);
    struct columns columns;
    struct error error = {0};
    REQUIRE(columns_resolve(&columns, setup->contract->metrics, &(struct leaves){leaves, COUNT_OF(leaves)},
                            arena, &error));
    struct row_table table = {&columns};
    struct row_fold *fold =
        row_fold_new(&table, &(struct row_fold_request){setup->contract, setup->pipeline->results,
                                                        setup->pipeline->engine, check_unreadable});
    struct record_sink sink = row_fold_sink(fold);
    bool ok = true;
    for (int64_t offset = 0; ok && input.length > 0; offset++) {
        struct span line = fuzz_part(&input, "\n");
        struct record record = {.offset = offset, .timestamp_ms = TIME_NONE, .value = fuzz_part(&line, "\f")};
        record.value = record.value.length > 0 ? record.value : (struct span){0};
        record.key = line.length > 0 ? line : (struct span){0};
        ok = sink.take(sink.context, &record, &error);
    }
    REQUIRE(row_fold_finish(fold, ok, &error) || error.message[0] != '\0');
    check_rows(&table, is_text, arena);
    row_table_release(&table);
    columns_release(&columns);
}
