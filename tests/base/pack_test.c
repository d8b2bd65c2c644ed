#include "base/pack.h"
#include "support/rows.h"

static void integers_are_zigzag_leb128(void **state)
{
    (void)state;
    struct buffer out = {0};
    pack_unsigned(&out, 300);
    pack_signed(&out, -1);
    pack_signed(&out, 64);
    assert_span_is(buffer_span(&out), "\xac\x02\x01\x80\x01");
    buffer_free(&out);
}

static void every_length_is_written_and_read_as_by_the_byte(void **state)
{
    (void)state;
    for (unsigned step = 0; step < 64 * 3; step++) {
        uint64_t value = (UINT64_C(1) << step / 3) + step % 3 - 1;
        char expected[PUT_INTEGER_MAX];
        size_t length = 0;
        for (uint64_t rest = value; length == 0 || rest > 0; rest /= 128) {
            expected[length++] = (char)(rest % 128 + (rest >= 128 ? 128 : 0));
        }
        struct buffer out = {0};
        pack_unsigned(&out, value);
        assert_int_equal(out.length, length);
        assert_memory_equal(out.data, expected, length);
        for (int following = 0; following < 4; following++) {
            struct unpacker in = unpacker_of(buffer_span(&out));
            assert_int_equal(unpack_unsigned(&in), value);
            assert_ptr_equal(in.at, out.data + length);
            buffer_add_char(&out, following % 2 == 0 ? '\xff' : 1);
        }
        buffer_free(&out);
    }
}

static void extremes_come_back(void **state)
{
    (void)state;
    const int64_t integers[] = {INT64_MIN, INT64_MAX, 0, -1, INT64_MIN};
    const struct decimal decimals[] = {
        DECIMAL_NULL, {-1250, 2}, {(int128)1 << 63, 0}, {-((int128)3 << 100) - 1, 38}};
    struct buffer out = {0};
    int64_t previous = 0;
    for (size_t i = 0; i < COUNT_OF(integers); i++) {
        pack_delta(&out, integers[i], &previous);
    }
    for (size_t i = 0; i < COUNT_OF(decimals); i++) {
        pack_decimal(&out, decimals[i]);
    }
    pack_span(&out, span_of(NULL));
    pack_span(&out, span_of(""));

    struct unpacker in = unpacker_of(buffer_span(&out));
    previous = 0;
    for (size_t i = 0; i < COUNT_OF(integers); i++) {
        assert_int_equal(unpack_delta(&in, &previous), integers[i]);
    }
    for (size_t i = 0; i < COUNT_OF(decimals); i++) {
        struct decimal value = unpack_decimal(&in);
        assert_true(value.units == decimals[i].units && value.scale == decimals[i].scale);
    }
    assert_span_is(unpack_span(&in), NULL);
    assert_span_is(unpack_span(&in), "");
    assert_false(in.failed || unpacker_more(&in));
    buffer_free(&out);
}

static const struct row {
    const char *name;
    struct span bytes;
} damaged[] = {
    {"nothing", BYTES("")},
    {"an unfinished length", BYTES("\x80")},
    {"a length past the end", BYTES("\x05xyz")},
    {"a length of eleven bytes", BYTES("\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01")},
};

static void check_damaged(void **state)
{
    const struct row *row = *state;
    struct unpacker in = unpacker_of(row->bytes);
    assert_span_is(unpack_span(&in), NULL);
    assert_true(in.failed);
}

int main(void)
{
    return RUN_TESTS(cmocka_unit_test(integers_are_zigzag_leb128),
                     cmocka_unit_test(every_length_is_written_and_read_as_by_the_byte),
                     cmocka_unit_test(extremes_come_back)) +
           RUN_ROWS(damaged, check_damaged);
}
