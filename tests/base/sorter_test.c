#include "base/sorter.h"
#include "support/rows.h"

enum {
    ROWS = 20000,
    KEYS = 1000,
    STRIDE = 337 /* shares no factor with KEYS, so each key comes once in every KEYS rows */
};

static const struct row {
    const char *name;
    size_t budget_bytes;
} budgets[] = {
    {"one run", 64 << 20},
    {"a few runs", 100000},
    {"runs that are merged twice", 1000},
};

static void add_number(struct sorter *sorter, uint64_t key, uint64_t value)
{
    struct buffer packed = {0};
    sorter_key_add_unsigned(&packed, key);
    sorter_key_add_unsigned(&packed, value);
    sorter_add(sorter, (struct span){packed.data, 8}, span_after(buffer_span(&packed), 8));
    buffer_free(&packed);
}

static void rows_come_by_key_and_then_as_added(void **state)
{
    const struct row *row = *state;
    struct spill spill = {{.budget_bytes = row->budget_bytes}};
    struct sorter *sorter = sorter_new(&spill);
    for (uint64_t i = 0; i < ROWS; i++) {
        add_number(sorter, i * STRIDE % KEYS, i / KEYS);
    }
    struct sorted_row sorted;
    for (uint64_t i = 0; i < ROWS; i++) {
        assert_true(sorter_next(sorter, &sorted));
        assert_int_equal(sorter_key_take_unsigned(&sorted.key), i / (ROWS / KEYS));
        assert_int_equal(sorter_key_take_unsigned(&sorted.value), i % (ROWS / KEYS));
    }
    assert_false(sorter_next(sorter, &sorted));
    assert_false(spill.has_failed);
    sorter_free(sorter);
    spill_close(&spill);
}

static void write_pair(void *context, const struct sorted_row *left, const struct sorted_row *right)
{
    buffer_add(context, left != NULL ? left->value : span_of("-"));
    buffer_add(context, right != NULL ? right->value : span_of("-"));
    buffer_add_char(context, ' ');
}

static void equal_keys_are_paired_in_order(void **state)
{
    (void)state;
    struct spill spill = {{.budget_bytes = 1 << 20}};
    struct sorter *sides[] = {sorter_new(&spill), sorter_new(&spill)};
    const char *const rows[] = {"c1a2c3b4", "d5c6a7a8"}; /* a key and a value each */
    for (size_t i = 0; i < 8; i++) {
        const char *row = rows[i / 4] + i % 4 * 2;
        sorter_add(sides[i / 4], (struct span){row, 1}, (struct span){row + 1, 1});
    }
    struct buffer pairs = {0};
    sorter_pair(sides[0], sides[1], write_pair, &pairs);
    assert_string_equal(buffer_text(&pairs), "27 -8 4- 16 3- -5 ");
    buffer_free(&pairs);
    sorter_free(sides[0]);
    sorter_free(sides[1]);
}

static int compare_decimal_keys(const char *a, const char *b)
{
    struct buffer keys[2] = {0};
    for (size_t i = 0; i < 2; i++) {
        struct decimal number = DECIMAL_NULL;
        const char *text = i == 0 ? a : b;
        assert_true(text == NULL || decimal_parse(span_of(text), &number) == DECIMAL_OK);
        sorter_key_add_decimal_descending(&keys[i], number);
    }
    int order = span_compare(buffer_span(&keys[0]), buffer_span(&keys[1]));
    buffer_free(&keys[0]);
    buffer_free(&keys[1]);
    return order;
}

static void decimals_sort_by_value(void **state)
{
    (void)state;
    static const char *const falling[] = {"9e37",   "10",    "9.99", "2",  "1.5", "1e-38", "0",
                                          "-1e-38", "-0.25", "-1",   "-9", "-10", "-9e37", NULL};
    for (size_t i = 0; i + 1 < COUNT_OF(falling); i++) {
        assert_true(compare_decimal_keys(falling[i], falling[i + 1]) < 0);
    }
    assert_int_equal(compare_decimal_keys("1.50", "1.5"), 0);
    assert_int_equal(compare_decimal_keys("0.00", "0"), 0);
}

static void a_failed_spill_gives_no_rows_and_keeps_its_error(void **state)
{
    (void)state;
    struct spill spill = {{.budget_bytes = 1000}};
    struct sorter *sorter = sorter_new(&spill);
    assert_int_equal(setenv("TMPDIR", "/no/such/folder", 1), 0);
    for (uint64_t i = 0; i < ROWS; i++) {
        add_number(sorter, i, i);
    }
    struct sorted_row sorted;
    struct error error;
    assert_false(sorter_next(sorter, &sorted));
    assert_false(spill_check(&spill, &error));
    assert_contains(error.message, "set TMPDIR");
    sorter_free(sorter);
}

int main(void)
{
    int failed = RUN_ROWS(budgets, rows_come_by_key_and_then_as_added);
    return failed + RUN_TESTS(cmocka_unit_test(equal_keys_are_paired_in_order),
                              cmocka_unit_test(decimals_sort_by_value),
                              cmocka_unit_test(a_failed_spill_gives_no_rows_and_keeps_its_error));
}
