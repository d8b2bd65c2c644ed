#include "events/event.h"
#include "events/filter.h"
#include "support/rows.h"
#include "support/setup.h"

#define METRICS "metrics: [{name: m, window: 1h, measures: {n: count}}]\n"
#define EVENT(more) "{\"id\":\"e1\",\"at\":1000,\"v\":1" more "}"

static const char CONTRACT[] =
    METRICS "events:\n"
            "  id: id\n"
            "  time: {field: at, format: epoch_ms}\n"
            "  fields: {s: string, n: integer, d: decimal, b: boolean, t: timestamp}\n"
            "  schema: {field: v, accept: [1, 2]}\n";

struct decoding {
    struct setup *setup;
    struct event_decoder *decoder;
    struct event event;
    struct buffer text;
    struct error error;
};

static bool decode(struct decoding *decoding, const char *contract, const struct record *record)
{
    *decoding = (struct decoding){.setup = setup_from_texts(NULL, NULL, contract)};
    assert_ok(event_decoder_new(&decoding->decoder, decoding->setup->contract->inputs, &decoding->error),
              &decoding->error);
    return event_decode(decoding->decoder, record, &decoding->event, &decoding->error);
}

static void finish(struct decoding *decoding)
{
    buffer_free(&decoding->text);
    event_decoder_free(decoding->decoder);
    setup_free(decoding->setup);
}

#define REFUSED EVENT_CLASS_COUNT

static const struct class_row {
    const char *name;
    struct span value;
    enum event_class class;
    const char *problem;
} classes[] = {
    {"every type", BYTES(EVENT(",\"s\":\"x\",\"n\":-3,\"d\":1e-2,\"b\":false,\"t\":\"2026-03-01\"")),
     EVENT_ACCEPTED},
    {"nulls fit any type", BYTES(EVENT(",\"s\":null,\"n\":null")), EVENT_ACCEPTED},
    {"money as a string", BYTES(EVENT(",\"d\":\"12.50\"")), EVENT_ACCEPTED},
    {"a whole number with a point", BYTES(EVENT(",\"n\":2.0")), EVENT_ACCEPTED},
    {"a registry's frame", BYTES("\0\0\0\0\x2a" EVENT("")), EVENT_ACCEPTED},
    {"Connect's envelope", BYTES("{\"schema\":{\"type\":\"struct\"},\"payload\":" EVENT("") "}"),
     EVENT_ACCEPTED},
    {"fields that only look like the envelope", BYTES(EVENT(",\"schema\":\"v2\",\"payload\":{}")),
     EVENT_ACCEPTED},
    {"a tombstone", {0}, EVENT_MALFORMED, "a tombstone"},
    {"empty", BYTES(""), EVENT_MALFORMED, "empty"},
    {"an array", BYTES("[1]"), EVENT_MALFORMED, "not a JSON object"},
    {"a framed record cut short", BYTES("\0\0\0\0\x2a{\"id\""), EVENT_MALFORMED, "cut short"},
    {"no ID", BYTES("{\"at\":1,\"v\":1}"), EVENT_MALFORMED, "id is missing"},
    {"an object for an ID", BYTES("{\"id\":{},\"at\":1,\"v\":1}"), EVENT_MALFORMED, "id has the wrong type"},
    {"a null time", BYTES("{\"id\":1,\"at\":null,\"v\":1}"), EVENT_MALFORMED, "at is missing"},
    {"a time in another format", BYTES("{\"id\":1,\"at\":\"2026-03-01\"}"), EVENT_MALFORMED,
     "at is not a time in the format epoch_ms: \"2026-03-01\""},
    {"a number for a string", BYTES(EVENT(",\"s\":7")), EVENT_MALFORMED, "s is not of the type string: 7"},
    {"a fraction for an integer", BYTES(EVENT(",\"n\":2.5")), EVENT_MALFORMED,
     "n is not of the type integer"},
    {"a list for a decimal", BYTES(EVENT(",\"d\":[1]")), EVENT_MALFORMED,
     "d is not of the type decimal: [1]"},
    {"a number for a boolean", BYTES(EVENT(",\"b\":1")), EVENT_MALFORMED, "b is not of the type boolean"},
    {"another version", BYTES("{\"id\":1,\"at\":1,\"v\":3}"), EVENT_REJECTED_SCHEMA,
     "v is not an accepted version: 3"},
    {"no version", BYTES("{\"id\":1,\"at\":1}"), EVENT_REJECTED_SCHEMA, "v is not an accepted version"},
    {"an overflow", BYTES(EVENT(",\"d\":1e40")), REFUSED, "the record at 2:7: overflow: d is 1e40"},
    {"Avro", BYTES("\0\0\0\0\x2a\x04\x65\x31\xd0\x0f"), REFUSED, "schema-registry Avro"},
    {"Protobuf", BYTES("\0\0\0\0\x2a\0\x0a\x02\x65\x31"), REFUSED, "schema-registry Protobuf"},
};

static void check_class(void **state)
{
    const struct class_row *row = *state;
    struct decoding decoding;
    bool ok = decode(&decoding, CONTRACT, &(struct record){.partition = 2, .offset = 7, .value = row->value});
    assert_int_equal(ok ? decoding.event.class : REFUSED, row->class);
    if (!ok) {
        assert_contains(decoding.error.message, row->problem);
    } else if (row->problem != NULL) {
        event_write_problem(&decoding.text, decoding.setup->contract->inputs, &decoding.event);
        assert_contains(buffer_text(&decoding.text), row->problem);
    } else {
        assert_int_equal(decoding.event.time_ms, 1000);
    }
    finish(&decoding);
}

static const struct name_row {
    const char *name, *id, *key, *expected;
} names[] = {
    {"a field", "id: shop.id", "k", "7"},
    {"the key", "id: '@key'", "k", "k"},
    {"a key in JSON's quotes", "id: '@key'", "\"k\"", "k"},
    {"a field of the key", "id: '@key.a'", "{\"a\":\"x\"}", "x"},
    {"the last header of that name", "id: '@header.trace'", "k", "second"},
    {"the place, with no ID", "", "k", "2:7"},
};

static void check_name(void **state)
{
    const struct name_row *row = *state;
    struct buffer contract = {0};
    struct buffer headers = {0};
    buffer_printf(&contract, METRICS "events: {time: '@timestamp', %s}", row->id);
    record_add_header(&headers, span_of("trace"), span_of("first"));
    record_add_header(&headers, span_of("trace"), span_of("second"));
    struct record record = {.partition = 2,
                            .offset = 7,
                            .timestamp_ms = 5000,
                            .key = span_of(row->key),
                            .value = span_of("{\"shop\":{\"id\":7}}"),
                            .headers = buffer_span(&headers)};
    struct decoding decoding;
    assert_ok(decode(&decoding, buffer_text(&contract), &record), &decoding.error);
    assert_int_equal(decoding.event.time_ms, 5000);
    event_write_name(&decoding.text, decoding.setup->contract->inputs, &decoding.event, &record);
    assert_string_equal(buffer_text(&decoding.text), row->expected);
    finish(&decoding);
    buffer_free(&contract);
    buffer_free(&headers);
}

static const struct filter_row {
    const char *name, *where, *fields;
    bool passes;
} filters[] = {
    {"a value", "s: sale", "\"s\":\"sale\"", true},
    {"case matters", "s: sale", "\"s\":\"Sale\"", false},
    {"a list", "s: [a, b]", "\"s\":\"b\"", true},
    {"all must hold", "s: a, d: 1", "\"s\":\"a\",\"d\":2", false},
    {"numbers compare as numbers", "d: 1.5", "\"d\":1.50", true},
    {"strings compare as text", "s: 7", "\"s\":\"007\"", false},
    {"an undeclared number", "x: {min: 9}", "\"x\":10", true},
    {"a boolean", "b: True", "\"b\":true", true},
    {"bounds are inclusive", "d: {min: 2, max: 2}", "\"d\":2.0", true},
    {"above the bound", "d: {max: 2}", "\"d\":2.01", false},
    {"times compare as times", "at: {min: 1970-01-01T00:00:02Z}", "\"d\":0", false},
    {"not", "s: {not: [a, b]}", "\"s\":\"c\"", true},
    {"null does not pass not", "s: {not: a}", "\"s\":null", false},
    {"null does not pass a bound", "d: {max: 2}", "\"s\":null", false},
    {"null can be listed", "s: [a, null]", "\"d\":0", true},
    {"not null", "s: {not: null}", "\"s\":null", false},
    {"empty text exists", "s: {exists: true}", "\"s\":\"\"", true},
    {"absent", "s: {exists: false}", "\"d\":0", true},
};

static void check_filter(void **state)
{
    const struct filter_row *row = *state;
    struct arena arena = {0};
    const char *contract = arena_printf(&arena,
                                        METRICS "events: {time: {field: at, format: epoch_ms}, fields: {s: "
                                                "string, d: decimal, b: boolean}, where: {%s}}",
                                        row->where);
    struct record record = {.value = span_of(arena_printf(&arena, "{\"at\":1000,%s}", row->fields))};
    struct decoding decoding;
    assert_ok(decode(&decoding, contract, &record), &decoding.error);
    assert_int_equal(decoding.event.class, EVENT_ACCEPTED);
    assert_int_equal(filter_counts(decoding.setup->contract, &decoding.event), row->passes);
    finish(&decoding);
    arena_free(&arena);
}

int main(void)
{
    return RUN_ROWS(classes, check_class) + RUN_ROWS(names, check_name) + RUN_ROWS(filters, check_filter);
}
