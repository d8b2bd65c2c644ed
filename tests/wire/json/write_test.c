#include "wire/json/write.h"

#include "support/rows.h"

static const struct row {
    const char *name;
    struct span text;
    const char *written;
} rows[] = {
    {"the least plain byte", BYTES(" "), " "},
    {"the greatest", BYTES("\x7f"), "\x7f"},
    {"a quote", BYTES("\""), "\\\""},
    {"a backslash", BYTES("\\"), "\\\\"},
    {"a NUL", BYTES("\0"), "\\u0000"},
    {"the last control", BYTES("\x1f"), "\\u001f"},
    {"a letter of two bytes", BYTES("\xc3\xa9"), "\xc3\xa9"},
    {"a byte that is not UTF-8", BYTES("\xa2"), "\\ufffd"},
};

/* Plain text is skipped a word at a time, so each is tried at every place in a word. */
static void check_row(void **state)
{
    const struct row *row = *state;
    const char *plain = "abcdefghijklmnopq";
    for (size_t before = 0; before <= strlen(plain); before++) {
        struct buffer text = {0};
        struct buffer written = {0};
        struct buffer expected = {0};
        buffer_add(&text, (struct span){plain, before});
        buffer_add(&text, row->text);
        buffer_add_text(&text, plain + before);
        json_write_string(&written, buffer_span(&text));
        buffer_printf(&expected, "\"%.*s%s%s\"", (int)before, plain, row->written, plain + before);
        assert_string_equal(buffer_text(&written), buffer_text(&expected));
        buffer_free(&text);
        buffer_free(&written);
        buffer_free(&expected);
    }
}

int main(void)
{
    return RUN_ROWS(rows, check_row);
}
