#include "base/tournament.h"

#include "base/random.h"
#include "support/rows.h"

enum {
    SLOTS = 70,
    CHANGES = 20000
};

static void it_agrees_with_a_scan(void **state)
{
    (void)state;
    static const int64_t choices[] = {INT64_MIN, -1, 0, 1, 2, INT64_MAX};
    struct random random = random_seeded(1, 0);
    struct tournament tournament = {0};
    const int64_t *keys[SLOTS] = {0};
    size_t first = 0;
    assert_false(tournament_first(&tournament, &first));
    for (uint64_t change = 0; change < CHANGES; change++) {
        /* The slots come into use one by one, and every so often nearly all are emptied. */
        size_t slot = random_below(&random, LESSER(1 + change / 100, SLOTS));
        bool removes = random_chance(&random, change / 1000 % 2 == 0 ? 0.3 : 0.98);
        keys[slot] = removes ? NULL : &choices[random_below(&random, COUNT_OF(choices))];
        if (removes) {
            tournament_remove(&tournament, slot);
        } else {
            tournament_set(&tournament, slot, *keys[slot]);
        }
        size_t expected = SLOTS;
        for (size_t i = 0; i < SLOTS; i++) {
            expected = keys[i] != NULL && (expected == SLOTS || *keys[i] < *keys[expected]) ? i : expected;
        }
        assert_int_equal(tournament_first(&tournament, &first) ? first : SLOTS, expected);
    }
    tournament_free(&tournament);
}

int main(void)
{
    return RUN_TESTS(cmocka_unit_test(it_agrees_with_a_scan));
}
