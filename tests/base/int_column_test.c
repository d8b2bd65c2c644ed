#include "base/int_column.h"
#include "support/rows.h"

static const struct row {
    const char *name;
    int64_t first, other;
    size_t bytes_for_each;
} rows[] = {
    {"equal values take no bytes", 5, 5, 0},     {"127 above the first", 5, 132, 1},
    {"128 above the first", 5, 133, 2},          {"128 below the first", 5, -123, 1},
    {"129 below the first", 5, -124, 2},         {"past 16 bits", 0, 32768, 4},
    {"past 32 bits", 0, INT64_C(2147483648), 8}, {"a difference that wraps", INT64_MAX, INT64_MIN, 1},
    {"the least difference", 0, INT64_MIN, 8},
};

static void check_row(void **state)
{
    const struct row *row = *state;
    const size_t counts[] = {2, INT_COLUMN_ROWS};
    size_t lengths[COUNT_OF(counts)];
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        struct int_column column;
        struct buffer out = {0};
        for (size_t j = 0; j < INT_COLUMN_ROWS; j++) {
            column.rows[j] = j >= counts[i]       ? INT64_C(0x123456789abcdef)
                             : j + 1 == counts[i] ? row->other
                                                  : row->first;
        }
        int_column_pack(&out, &column, counts[i]);
        lengths[i] = out.length;
        struct unpacker in = unpacker_of(buffer_span(&out));
        memset(&column, 1, sizeof column);
        int_column_unpack(&in, &column, counts[i]);
        bool is_all_read = in.at == in.end;
        buffer_free(&out);
        assert_true(is_all_read);
        for (size_t j = 0; j < counts[i]; j++) {
            assert_int_equal(column.rows[j], j + 1 == counts[i] ? row->other : row->first);
        }
    }
    assert_int_equal(lengths[1] - lengths[0], (counts[1] - counts[0]) * row->bytes_for_each);
}

int main(void)
{
    return RUN_ROWS(rows, check_row);
}
