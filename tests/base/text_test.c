#include "base/text.h"
#include "support/rows.h"

static const struct row {
    const char *name, *text;
    bool utf8;
    const char *printed;
} texts[] = {
    {"one to four bytes", "aé€😀", true, "aé€😀"},
    {"an escape sequence", "\x1b[2J\n", true, "\\x1b[2J\\x0a"},
    {"a C1 control", "\xc2\x9b", true, "\\xc2\\x9b"},
    {"an overlong slash", "\xc0\xaf", false, "\\xc0\\xaf"},
    {"an overlong of three bytes", "\xe0\x9f\xbf", false, "\\xe0\\x9f\\xbf"},
    {"a surrogate", "\xed\xa0\x80", false, "\\xed\\xa0\\x80"},
    {"past U+10FFFF", "\xf4\x90\x80\x80", false, "\\xf4\\x90\\x80\\x80"},
    {"cut short", "\xe2\x82", false, "\\xe2\\x82"},
};

static void check_text(void **state)
{
    const struct row *row = *state;
    struct buffer out = {0};
    assert_int_equal(text_is_utf8(span_of(row->text)), row->utf8);
    text_add_printable(&out, span_of(row->text));
    assert_string_equal(buffer_text(&out), row->printed);
    buffer_free(&out);
}

static const struct base64_row {
    const char *name, *text, *bytes;
} base64[] = {
    {"no padding", "Zm9v", "foo"}, {"one pad", "Zm8=", "fo"},      {"two pads", "Zg==", "f"},
    {"a bad length", "Zm9", NULL}, {"a bad letter", "1.50", NULL},
};

static void check_base64(void **state)
{
    const struct base64_row *row = *state;
    struct buffer out = {0};
    assert_span_is(text_add_unbase64(&out, span_of(row->text)) ? buffer_span(&out) : span_of(NULL),
                   row->bytes);
    buffer_free(&out);
}

static const struct nearest_row {
    const char *name, *word, *best;
} misses[] = {
    {"swapped letters", "wnidow", "window"},
    {"another case", "WHERE", "where"},
    {"a part of the name", "group", "group_by"},
    {"a singular", "measure", "measures"},
};

static void check_miss(void **state)
{
    const struct nearest_row *row = *state;
    static const char *const names[] = {"name", "window", "group_by", "where", "measures", "sla"};
    struct nearest nearest = {.word = row->word};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        nearest_offer(&nearest, names[i]);
    }
    assert_string_equal(nearest.best, row->best);
}

int main(void)
{
    return RUN_ROWS(texts, check_text) + RUN_ROWS(base64, check_base64) + RUN_ROWS(misses, check_miss);
}
