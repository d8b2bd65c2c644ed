/* cmocka, and tables of named rows. Each row runs, and is reported, under its own name:
 *
 *     static const struct row { const char *name; ... } rows[] = {...};
 *     static void check_row(void **state) { const struct row *row = *state; ... }
 *     int main(void) { return RUN_ROWS(rows, check_row) + RUN_TESTS(cmocka_unit_test(another)); } */
#ifndef SUPPORT_ROWS_H
#define SUPPORT_ROWS_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/span.h"

/* A row's first member must be its name. Returns 1 if any row failed, else 0. */
int rows_run(const char *group, const void *rows, size_t count, size_t row_size, CMUnitTestFunction check);

#define RUN_ROWS(rows, check) rows_run(#rows, rows, COUNT_OF(rows), sizeof *(rows), check)
#define RUN_TESTS(...)                                                                                       \
    (cmocka_run_group_tests_name(__FILE__, ((const struct CMUnitTest[]){__VA_ARGS__}), NULL, NULL) != 0)

/* Fails the test with this message. Unlike cmocka's fail_msg, analysers know that it does not return. */
_Noreturn void rows_fail(const char *file, int line, const char *format, ...) PRINTF_LIKE(3, 4);

#define FAIL(...) rows_fail(__FILE__, __LINE__, __VA_ARGS__)

/* For a call that fills `error`: fails the test with its message. */
#define assert_ok(call, error) ((call) ? (void)0 : FAIL("%s", (error)->message))

#define assert_contains(text, part) rows_expect_contains(__FILE__, __LINE__, text, part)
#define assert_span_is(span, text) rows_expect_span(__FILE__, __LINE__, span, text)

void rows_expect_contains(const char *file, int line, const char *text, const char *part);

/* A NULL `expected` stands for the null span. */
void rows_expect_span(const char *file, int line, struct span actual, const char *expected);

/* A string literal as a span, NUL bytes included. For initialisers. */
#define BYTES(literal)                                                                                       \
    {                                                                                                        \
        literal, sizeof(literal) - 1                                                                         \
    }

#endif
