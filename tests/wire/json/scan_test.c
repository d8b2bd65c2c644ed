#include <ctype.h>
#include <json.h>

#include "base/random.h"
#include "support/rows.h"
#include "wire/json/scan.h"
#include "wire/json/scan_simd.h"
#include "wire/json/write.h"

static const struct field_row {
    const char *name, *json, *path;
    enum value_kind kind;
    const char *text;
    unsigned options;
} fields[] = {
    {"a number stays text", "{\"a\":12.50e0}", "a", VALUE_NUMBER, "12.50e0"},
    {"a nested field", "{\"b\":1,\"a\":{\"b\":true}}", "a.b", VALUE_BOOLEAN, "true"},
    {"a key with a dot", "{\"a.b\":2}", "a.b", VALUE_NUMBER, "2"},
    {"a namesake deeper down", "{\"x\":{\"a\":1},\"y\":[{\"a\":2}]}", "a", VALUE_ABSENT},
    {"a path into an array", "{\"a\":[{\"b\":1}]}", "a.b", VALUE_ABSENT},
    {"null is not absent", "{\"a\":null}", "a", VALUE_NULL, "null"},
    {"the last of two keys", "{\"a\":1,\"a\":2}", "a", VALUE_NUMBER, "2"},
    {"the last of two objects", "{\"a\":{\"b\":1},\"a\":{}}", "a.b", VALUE_ABSENT},
    {"a key with a dot, then its first word", "{\"a.b\":1,\"a\":2}", "a.b", VALUE_NUMBER, "1"},
    {"escapes", "{\"\\u0061\":\"\\\"\\n\\u00e9\\ud83d\\ude00\"}", "a", VALUE_STRING, "\"\né😀"},
    {"a lone surrogate", "{\"a\":\"\\ud800x\"}", "a", VALUE_STRING, "\xef\xbf\xbdx"},
    {"case matters", "{\"A\":1}", "a", VALUE_ABSENT},
    {"unless folded", "{\"A\":1}", "a", VALUE_NUMBER, "1", JSON_FOLD_CASE},
    {"kcat's raw bytes", "{\"a\":\"\x8d\xf9\"}", "a", VALUE_STRING, "\x8d\xf9", JSON_RAW_BYTES},
};

static void check_field(void **state)
{
    const struct field_row *row = *state;
    struct json_query query = {.options = row->options};
    struct arena scratch = {0};
    struct value value;
    assert_int_equal(json_query_add(&query, span_of(row->path)), 0);
    assert_null(json_scan(&query, span_of(row->json), &value, &scratch));
    assert_int_equal(value.kind, row->kind);
    assert_span_is(value.text, row->text);
    json_query_free(&query);
    arena_free(&scratch);
}

#define TWELVE(text) text text text text text text text text text text text text

/* json-c lets many of these through even when strict, so they are listed from RFC 8259. */
static const struct invalid_row {
    const char *name;
    struct span json;
    const char *problem;
} invalid[] = {
    {"nothing", BYTES(""), "empty"},
    {"an open object", BYTES("{\"a\":1"), "cut short"},
    {"an open string", BYTES("\"abcdefghijk"), "cut short"},
    {"a trailing comma", BYTES("{\"a\":1,}"), "not JSON"},
    {"a trailing comma in an array", BYTES("[1,]"), "not JSON"},
    {"single quotes", BYTES("{'a':1}"), "not JSON"},
    {"a leading zero", BYTES("[01]"), "not JSON"},
    {"a bare point", BYTES("[1.]"), "not JSON"},
    {"a bare exponent", BYTES("[1e+]"), "not JSON"},
    {"NaN", BYTES("[NaN]"), "not JSON"},
    {"a capital", BYTES("[True]"), "not JSON"},
    {"a tab in a string", BYTES("\"a\tb\""), "control character"},
    {"a bad escape", BYTES("\"\\x41\""), "bad escape"},
    {"a short escape", BYTES("\"\\u12\""), "bad escape"},
    {"an overlong character", BYTES("\"abcdefgh\xc0\xaf\""), "invalid UTF-8"},
    {"two values", BYTES("{} {}"), "text follows"},
    {"a NUL after the value", BYTES("{}\0"), "text follows"},
    {"deep nesting", BYTES(TWELVE(TWELVE("[")) TWELVE(TWELVE("]"))), "limit of 128 levels"},
};

static void check_invalid(void **state)
{
    const struct invalid_row *row = *state;
    struct arena scratch = {0};
    struct value value;
    assert_contains(json_parse(row->json, 0, &value, &scratch), row->problem);
    arena_free(&scratch);
}

#define PICK(random, choices) (choices)[random_below(random, COUNT_OF(choices))]

static void generate(struct buffer *out, struct random *random, int depth)
{
    static const char *const scalars[] = {"0",     "-1",   "12.50",           "1E+2", "-3.5e-7", "true",
                                          "false", "null", "9007199254740993"};
    static const char *const letters[] = {"a",       "some text", " ", "\\\"", "\\\\",           "\\/", "\\t",
                                          "\\u00e9", "é",         "€", "😀",    "\\ud83d\\ude00", "{",   ","};
    static const char *const names[] = {"\"a\":", "\"b\" : ", "\"\\u0061\":", "\"a long name\":", "\"\":"};
    static const char *const spaces[] = {"", "", "", " ", "\r\n\t"};
    uint64_t kind = depth == 0 ? 3 : random_below(random, depth < 4 ? 4 : 2);
    uint64_t count = random_below(random, 5);
    buffer_add_text(out, PICK(random, spaces));
    if (kind == 0) {
        buffer_add_text(out, PICK(random, scalars));
        return;
    }
    buffer_add_char(out, " \"[{"[kind]);
    for (uint64_t i = 0; i < count; i++) {
        if (kind == 1) {
            buffer_add_text(out, PICK(random, letters));
            continue;
        }
        buffer_printf(out, "%s%s", i > 0 ? "," : "", kind == 3 ? PICK(random, names) : "");
        generate(out, random, depth + 1);
        buffer_add_text(out, PICK(random, spaces));
    }
    buffer_add_char(out, " \"]}"[kind]);
}

static void mutate(struct buffer *text, struct random *random)
{
    static const char marks[] = {'{', '}', '[', ']', ',', ':', '"', '\\', '\xff', '#'};
    size_t at = 1 + random_below(random, text->length - 1);
    if (random_chance(random, 0.2)) {
        text->length = at;
    } else {
        text->data[at] = PICK(random, marks);
    }
}

static struct json_object *parse_by_json_c(struct span text)
{
    struct json_tokener *tokener = json_tokener_new();
    json_tokener_set_flags(tokener, JSON_TOKENER_STRICT | JSON_TOKENER_VALIDATE_UTF8);
    struct json_object *root = json_tokener_parse_ex(tokener, text.data, (int)text.length);
    if (json_tokener_get_parse_end(tokener) != text.length) {
        json_object_put(root);
        root = NULL;
    }
    json_tokener_free(tokener);
    return root;
}

static void expect_same(const struct value *value, struct json_object *parent, const char *name,
                        struct arena *scratch)
{
    static const enum value_kind kinds[] = {
        [json_type_null] = VALUE_NULL,     [json_type_boolean] = VALUE_BOOLEAN,
        [json_type_double] = VALUE_NUMBER, [json_type_int] = VALUE_NUMBER,
        [json_type_object] = VALUE_OBJECT, [json_type_array] = VALUE_ARRAY,
        [json_type_string] = VALUE_STRING};
    struct json_object *expected = NULL;
    bool present = json_object_object_get_ex(parent, name, &expected);
    assert_int_equal(value->kind, present ? kinds[json_object_get_type(expected)] : VALUE_ABSENT);
    if (value_is_scalar(value)) {
        assert_span_is(value->text, json_object_get_string(expected));
    }
    if (value->kind == VALUE_OBJECT) {
        struct value member = json_member(value, "a", scratch);
        expect_same(&member, expected, "a", scratch);
    }
}

/* json-c accepts raw line breaks and some ill-formed UTF-8 in a string, and numbers such as 12. and 1E+. */
static bool json_c_is_lax_about(const char *text, const char *problem)
{
    for (const char *at = strpbrk(text, "0123456789"); at != NULL; at = strpbrk(at + 1, "0123456789")) {
        size_t marks = strspn(at + 1, ".eE+-");
        if (marks > 0 && !isdigit((unsigned char)at[1 + marks])) {
            return true;
        }
    }
    return strstr(problem, "control character") != NULL || strstr(problem, "UTF-8") != NULL;
}

static void the_scanner_agrees_with_json_c(void **state)
{
    (void)state;
    struct random random = random_seeded(1, 0);
    struct json_query query = {0};
    struct arena scratch = {0};
    struct buffer text = {0};
    size_t plain = json_query_add(&query, span_of("a"));
    size_t nested = json_query_add(&query, span_of("b.a"));
    int counts[2] = {0};
    for (int i = 0; i < 60000; i++) {
        text.length = 0;
        generate(&text, &random, 0);
        if (i % 2 == 1) {
            mutate(&text, &random);
        }
        /* An exact copy, so that the sanitizer sees a read past the end. */
        struct span copy = {memcpy(memory_new(text.length, 1), text.data, text.length), text.length};
        struct value slots[2];
        const char *problem = json_scan(&query, copy, slots, &scratch);
        struct json_object *root = parse_by_json_c(copy);
        if (problem == NULL && json_object_is_type(root, json_type_object)) {
            expect_same(&slots[plain], root, "a", &scratch);
            expect_same(&slots[nested], json_object_object_get(root, "b"), "a", &scratch);
        } else if ((problem == NULL) != (root != NULL) &&
                   (problem == NULL || i % 2 == 0 || !json_c_is_lax_about(buffer_text(&text), problem))) {
            FAIL("json-c disagrees (%s): %s", problem != NULL ? problem : "valid", buffer_text(&text));
        }
        counts[problem == NULL]++;
        json_object_put(root);
        free((void *)copy.data);
        arena_reset(&scratch);
    }
    assert_true(counts[0] > 20000 && counts[1] > 30000);
    json_query_free(&query);
    arena_free(&scratch);
    buffer_free(&text);
}

static bool same_span(struct span a, struct span b)
{
    return a.data == b.data && a.length == b.length;
}

/* The scanner guesses that a text has the names of the last one. Here it nearly does. */
static void what_was_scanned_before_changes_nothing(void **state)
{
    (void)state;
    struct random random = random_seeded(2, 0);
    struct arena scratch = {0};
    struct buffer text = {0};
    for (int i = 0; i < 30000; i++) {
        struct json_query queries[2] = {0};
        struct value slots[2][3];
        const char *problems[2];
        for (size_t j = 0; j < 2; j++) {
            (void)json_query_add(&queries[j], span_of("a"));
            (void)json_query_add(&queries[j], span_of("b.a"));
            (void)json_query_add(&queries[j], span_of("c"));
        }
        text.length = 0;
        if (i % 2 == 0) {
            generate(&text, &random, 0);
        } else {
            buffer_add_text(&text, "{\"a\":\"seventeen letters\",\"x\": 10.25, \"b\":{\"a\":7},\"c\":0}");
        }
        (void)json_scan(&queries[1], buffer_span(&text), slots[1], &scratch);
        if (i % 8 > 1) {
            mutate(&text, &random);
        }
        struct span copy = {memcpy(memory_new(text.length, 1), text.data, text.length), text.length};
        for (size_t j = 0; j < 2; j++) {
            problems[j] = json_scan(&queries[j], copy, slots[j], &scratch);
            json_query_free(&queries[j]);
        }
        assert_ptr_equal(problems[0], problems[1]);
        for (size_t j = 0; problems[0] == NULL && j < 3; j++) {
            assert_int_equal(slots[0][j].kind, slots[1][j].kind);
            assert_true(span_equal(slots[0][j].text, slots[1][j].text));
            assert_true(same_span(slots[0][j].raw, slots[1][j].raw));
        }
        free((void *)copy.data);
        arena_reset(&scratch);
    }
    arena_free(&scratch);
    buffer_free(&text);
}

static void wide_and_portable_skipping_stop_at_the_first_special_byte(void **state)
{
    (void)state;
    for (size_t length = 1; length < 40; length++) {
        char *text = memory_new(length, 1);
        for (size_t at = 0; at < length; at++) {
            for (int byte = 0; byte < 256; byte++) {
                memset(text, 'x', length);
                text[at] = (char)byte;
                bool special = byte < ' ' || byte > 127 || byte == '"' || byte == '\\';
                const char *expected = text + (special ? at : length);
                assert_ptr_equal(json_skip_plain(text, text + at / 2, text + length), expected);
                assert_ptr_equal(json_skip_plain_portably(text + at / 2, text + length), expected);
            }
        }
        free(text);
    }
}

static void written_text_is_escaped(void **state)
{
    (void)state;
    struct buffer out = {0};
    json_open(&out, NULL, '{');
    json_put_span(&out, "a\"", (struct span)BYTES("\0\\\né\xff"));
    json_put_decimal(&out, "b", (struct decimal){-5, 2});
    json_put_text(&out, "c", NULL);
    assert_string_equal(buffer_text(&out),
                        "{\"a\\\"\":\"\\u0000\\\\\\né\\ufffd\",\"b\":\"-0.05\",\"c\":null");
    buffer_free(&out);
}

/* Short strings take a way of their own under JSON_RAW_BYTES. */
static void raw_bytes_change_nothing_for_text(void **state)
{
    static const char *const pieces[] = {
        "a",       "0123456789abcdef", "é",       "\\n",     "\\\"",    "\\\\", "\\/", "\\u0000", "\\u001F",
        "\\u007a", "\\u0080",          "\\u0141", "\\u00g0", "\\u000:", "\\x",  "\\",  "\t",      "\""};
    const size_t plain_pieces = 10;
    struct random random = {1};
    struct buffer text = {0};
    struct arena arena = {0};
    (void)state;
    for (size_t i = 0; i < 4000; i++) {
        struct value raw;
        struct value strict;
        text.length = 0;
        buffer_add_char(&text, '"');
        while (text.length < (i % 8 == 0 ? JSON_SHORT_BYTES - 20 : 0) + i % 41) {
            buffer_add_text(&text,
                            pieces[random_next(&random) % (i % 3 == 0 ? COUNT_OF(pieces) : plain_pieces)]);
        }
        buffer_add_char(&text, '"');
        bool is_valid = json_parse(buffer_span(&text), 0, &strict, &arena) == NULL;
        assert_int_equal(json_parse(buffer_span(&text), JSON_RAW_BYTES, &raw, &arena) == NULL, is_valid);
        assert_true(!is_valid || (span_equal(raw.text, strict.text) && span_equal(raw.raw, strict.raw)));
        arena_reset(&arena);
    }
    buffer_free(&text);
    arena_free(&arena);
}

int main(void)
{
    return RUN_ROWS(fields, check_field) + RUN_ROWS(invalid, check_invalid) +
           RUN_TESTS(cmocka_unit_test(the_scanner_agrees_with_json_c),
                     cmocka_unit_test(what_was_scanned_before_changes_nothing),
                     cmocka_unit_test(wide_and_portable_skipping_stop_at_the_first_special_byte),
                     cmocka_unit_test(raw_bytes_change_nothing_for_text),
                     cmocka_unit_test(written_text_is_escaped));
}
