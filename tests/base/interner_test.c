#include "base/interner.h"
#include "support/rows.h"

static void keys_keep_their_numbers_as_the_table_grows(void **state)
{
    (void)state;
    struct interner interner = {0};
    assert_int_equal(interner_find(&interner, span_of("")), INTERNER_ABSENT);
    for (int round = 0; round < 2; round++) {
        for (uint64_t key = 0; key < 100000; key++) {
            assert_int_equal(interner_add(&interner, INTERNER_KEY(key)), key);
        }
    }
    assert_int_equal(interner_find(&interner, span_of("")), INTERNER_ABSENT);
    assert_int_equal(interner_add(&interner, span_of("")), 100000);
    assert_int_equal(interner_add(&interner, span_of("name")), 100001);
    assert_span_is(interner_key(&interner, 100001), "name");
    interner_free(&interner);
}

int main(void)
{
    return RUN_TESTS(cmocka_unit_test(keys_keep_their_numbers_as_the_table_grows));
}
