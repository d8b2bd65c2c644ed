#include "base/spool.h"
#include "support/rows.h"

enum {
    ROWS = 60000
};

static const struct row {
    const char *name;
    size_t budget_bytes;
    bool spills;
} budgets[] = {
    {"all in memory", 64 << 20, false},
    {"some in the file", 200000, true},
    {"all in the file", 0, true},
};

static void expect_rows(const struct spool *spool, int64_t sign)
{
    struct spool_reader reader = {.spool = spool};
    struct error error;
    for (int64_t i = 0; i < ROWS; i++) {
        assert_int_equal(spool_next_row(&reader, &error), READ_OK);
        assert_int_equal(unpack_signed(&reader.in), sign * i);
        assert_span_is(unpack_span(&reader.in), "some text");
    }
    assert_int_equal(spool_next_row(&reader, &error), READ_END);
    spool_reader_close(&reader);
}

static void two_spools_share_a_pool(void **state)
{
    const struct row *row = *state;
    struct spool_pool pool = {.budget_bytes = row->budget_bytes};
    struct spool spools[] = {{.pool = &pool}, {.pool = &pool}};
    struct error error;
    for (int64_t i = 0; i < 2 * ROWS; i++) {
        pack_signed(&spools[i % 2].open, i % 2 == 0 ? i / 2 : -(i / 2));
        pack_span(&spools[i % 2].open, span_of("some text"));
        assert_ok(spool_end_row(&spools[i % 2], &error), &error);
    }
    assert_int_equal(pool.has_file, row->spills);
    assert_true(pool.used_bytes <= row->budget_bytes);
    expect_rows(&spools[0], 1);
    spool_clear(&spools[0]);
    expect_rows(&spools[1], -1);
    spool_clear(&spools[1]);
    assert_int_equal(pool.used_bytes, 0);
    spool_pool_close(&pool);
}

static void no_room_for_the_file_is_an_environment_error(void **state)
{
    (void)state;
    struct spool_pool pool = {0};
    struct spool spool = {.pool = &pool};
    struct error error;
    assert_int_equal(setenv("TMPDIR", "/nonexistent", 1), 0);
    buffer_printf(&spool.open, "%*s", 100000, "");
    assert_false(spool_end_row(&spool, &error));
    assert_int_equal(error.kind, ERROR_ENVIRONMENT);
    assert_contains(error.message, "set TMPDIR");
    assert_int_equal(unsetenv("TMPDIR"), 0);
    spool_clear(&spool);
}

int main(void)
{
    int failed = RUN_ROWS(budgets, two_spools_share_a_pool);
    return failed + RUN_TESTS(cmocka_unit_test(no_room_for_the_file_is_an_environment_error));
}
