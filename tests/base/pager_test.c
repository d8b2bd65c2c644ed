#include <signal.h>
#include <sys/resource.h>

#include "base/interner.h"
#include "base/paged_order.h"
#include "support/rows.h"

enum {
    ITEMS = 200000
};

static const struct resources TINY = {.memory_bytes = 1};

static const struct row {
    const char *name;
    int64_t memory_bytes; /* 0 for no pager */
    bool spills;
} budgets[] = {
    {"with no pager", 0, false},
    {"all in the heap", INT64_C(1) << 40, false},
    {"in files", 1, true},
};

static struct pager *open_pager(const struct row *row)
{
    return row->memory_bytes > 0 ? pager_open((struct resources){.memory_bytes = row->memory_bytes}) : NULL;
}

static void close_pager(struct pager *pager, const struct row *row)
{
    struct error error;
    assert_ok(pager_check(pager, &error), &error);
    assert_int_equal(pager_has_spilled(pager), row->spills);
    pager_close(pager);
}

static void expect_a_list_to_keep_its_items(struct pager *pager)
{
    PAGED_LIST(int64_t) list = {0};
    for (int64_t i = 0; i < ITEMS; i++) {
        PAGED_PUSH(pager, list, 3 * i);
    }
    for (int64_t i = 0; i < ITEMS; i++) {
        assert_int_equal(list.items[i], 3 * i);
    }
    pager_free(pager, list.items);
}

static void a_list_keeps_its_items(void **state)
{
    struct pager *pager = open_pager(*state);
    expect_a_list_to_keep_its_items(pager);
    close_pager(pager, *state);
}

static void a_block_is_zeroed_and_can_grow(void **state)
{
    struct pager *pager = open_pager(*state);
    size_t room = ITEMS;
    int64_t *items = pager_new(pager, room, sizeof *items);
    items[ITEMS - 1] = 7;
    items = pager_enlarge(pager, items, &room, ITEMS + 1, sizeof *items);
    items[room - 1] = 8;
    for (size_t i = 0; i < ITEMS; i++) {
        assert_int_equal(items[i], i == ITEMS - 1 ? 7 : 0);
    }
    pager_free(pager, items);
    close_pager(pager, *state);
}

static void an_interner_keeps_its_numbers_when_it_moves(void **state)
{
    struct pager *pager = open_pager(*state);
    struct interner interner = {0};
    for (uint32_t i = 0; i < ITEMS / 10; i++) {
        if (i == ITEMS / 40) {
            interner_move_to_pager(&interner, pager);
        }
        assert_int_equal(interner_add(&interner, INTERNER_KEY(i)), i);
    }
    for (uint32_t i = 0; i < ITEMS / 10; i++) {
        assert_int_equal(interner_find(&interner, INTERNER_KEY(i)), i);
    }
    interner_free(&interner);
    close_pager(pager, *state);
}

struct keyed {
    int64_t key, place;
};

static void a_sort_is_stable(void **state)
{
    enum {
        KEYS = 100,
        COPIES = 101
    };
    struct pager *pager = open_pager(*state);
    PAGED_LIST(struct keyed) list = {0};
    PAGED_SORT(pager, list, memory_order_int64);
    for (int64_t i = 0; i < (int64_t)KEYS * COPIES; i++) {
        PAGED_PUSH(pager, list, (struct keyed){i * 37 % KEYS, i});
    }
    PAGED_SORT(pager, list, memory_order_int64);
    for (int64_t i = 0; i < (int64_t)KEYS * COPIES; i++) {
        assert_int_equal(list.items[i].key, i / COPIES);
        /* 37 times 73 leaves 1. */
        assert_int_equal(list.items[i].place, i / COPIES * 73 % KEYS + i % COPIES * KEYS);
    }
    pager_free(pager, list.items);
    close_pager(pager, *state);
}

static void items_are_put_in_a_given_order(void **state)
{
    (void)state;
    struct pager *pager = pager_open(TINY);
    char *letters = memcpy(pager_new(pager, 4, 2), "aAbBcCdD", 8);
    letters = paged_reorder(pager, letters, (const uint32_t[]){2, 0, 3, 1}, 4, 2);
    assert_memory_equal(letters, "cCaAdDbB", 8);
    pager_free(pager, letters);
    pager_close(pager);
}

static void expect_an_environment_error(const char *reason)
{
    struct pager *pager = pager_open(TINY);
    struct error error;
    expect_a_list_to_keep_its_items(pager);
    assert_false(pager_check(pager, &error));
    pager_close(pager);
    assert_int_equal(error.kind, ERROR_ENVIRONMENT);
    assert_contains(error.message, reason);
}

static void a_missing_folder_is_an_error(void **state)
{
    (void)state;
    assert_int_equal(setenv("TMPDIR", "/nonexistent", 1), 0);
    expect_an_environment_error("/nonexistent: No such file or directory; set TMPDIR");
    assert_int_equal(unsetenv("TMPDIR"), 0);
}

static void a_file_that_cannot_grow_is_an_error(void **state)
{
    (void)state;
    struct rlimit before;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &before), 0);
    (void)signal(SIGXFSZ, SIG_IGN);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){ITEMS, before.rlim_max}), 0);
    expect_an_environment_error("File too large; set TMPDIR");
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &before), 0);
}

int main(void)
{
    int failed = RUN_ROWS(budgets, a_list_keeps_its_items);
    failed += RUN_ROWS(budgets, a_block_is_zeroed_and_can_grow);
    failed += RUN_ROWS(budgets, an_interner_keeps_its_numbers_when_it_moves);
    failed += RUN_ROWS(budgets, a_sort_is_stable);
    return failed + RUN_TESTS(cmocka_unit_test(items_are_put_in_a_given_order),
                              cmocka_unit_test(a_missing_folder_is_an_error),
                              cmocka_unit_test(a_file_that_cannot_grow_is_an_error));
}
