#include "support/rows.h"

#include <stdlib.h>

int rows_run(const char *group, const void *rows, size_t count, size_t row_size, CMUnitTestFunction check)
{
    struct CMUnitTest *tests = calloc(count, sizeof *tests);
    if (tests == NULL) {
        return 1;
    }
    for (size_t i = 0; i < count; i++) {
        void *row = (char *)rows + i * row_size;
        tests[i] = (struct CMUnitTest){.name = *(const char **)row, .test_func = check, .initial_state = row};
    }
    int failed = _cmocka_run_group_tests(group, tests, count, NULL, NULL);
    free(tests);
    return failed != 0;
}

void rows_fail(const char *file, int line, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vprint_error(format, arguments);
    va_end(arguments);
    print_error("\n");
    _fail(file, line);
    abort();
}

void rows_expect_contains(const char *file, int line, const char *text, const char *part)
{
    if (text == NULL || strstr(text, part) == NULL) {
        rows_fail(file, line, "\"%s\" does not contain \"%s\"", text != NULL ? text : "(null)", part);
    }
}

void rows_expect_span(const char *file, int line, struct span actual, const char *expected)
{
    if ((actual.data == NULL) != (expected == NULL) || !span_is(actual, expected)) {
        rows_fail(file, line, "got %s\"%.*s\", expected \"%s\"", actual.data == NULL ? "null " : "",
                  SPAN_ARGS(actual), expected != NULL ? expected : "(null)");
    }
}
