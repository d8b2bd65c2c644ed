/* Every loop runs over a whole column, since only those of a known length are vectorised at -O2. */
#include "base/int_column.h"

#include <assert.h>

union narrow_rows {
    int8_t of_1[INT_COLUMN_ROWS];
    int16_t of_2[INT_COLUMN_ROWS];
    int32_t of_4[INT_COLUMN_ROWS];
    int64_t of_8[INT_COLUMN_ROWS];
};

#define NARROW(member, type)                                                                                 \
    for (size_t i = 0; i < INT_COLUMN_ROWS; i++) {                                                           \
        narrow.member[i] = (type)((uint64_t)column->rows[i] - first);                                        \
    }

#define WIDEN(member)                                                                                        \
    for (size_t i = 0; i < INT_COLUMN_ROWS; i++) {                                                           \
        column->rows[i] = (int64_t)(first + (uint64_t)narrow.member[i]);                                     \
    }

static size_t find_width(const struct int_column *column)
{
    /* The highest bit in which a difference and its double differ is the last that is not its sign. */
    uint64_t bits = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < INT_COLUMN_ROWS; i++) {
        uint64_t difference = (uint64_t)column->rows[i] - (uint64_t)column->rows[0];
        bits |= difference ^ (difference << 1);
    }
    return bits == 0 ? 0 : bits <= UINT8_MAX ? 1 : bits <= UINT16_MAX ? 2 : bits <= UINT32_MAX ? 4 : 8;
}

void int_column_pack(struct buffer *out, struct int_column *column, size_t count)
{
    for (size_t i = count; i < INT_COLUMN_ROWS; i++) {
        column->rows[i] = column->rows[0];
    }
    uint64_t first = (uint64_t)column->rows[0];
    size_t width = find_width(column);
    union narrow_rows narrow;
    pack_signed(out, column->rows[0]);
    pack_unsigned(out, width);
    if (width == 1) {
        NARROW(of_1, int8_t)
    } else if (width == 2) {
        NARROW(of_2, int16_t)
    } else if (width == 4) {
        NARROW(of_4, int32_t)
    } else if (width == 8) {
        NARROW(of_8, int64_t)
    } else {
        return;
    }
    buffer_add(out, (struct span){(const char *)&narrow, count * width});
}

void int_column_unpack(struct unpacker *in, struct int_column *column, size_t count)
{
    uint64_t first = (uint64_t)unpack_signed(in);
    size_t width = unpack_unsigned(in);
    struct span bytes = unpack_raw(in, count * width);
    union narrow_rows narrow;
    assert(bytes.data != NULL && bytes.length <= sizeof narrow);
    memcpy(&narrow, bytes.data, bytes.length);
    memset((char *)&narrow + bytes.length, 0, (INT_COLUMN_ROWS - count) * width);
    if (width == 1) {
        WIDEN(of_1)
    } else if (width == 2) {
        WIDEN(of_2)
    } else if (width == 4) {
        WIDEN(of_4)
    } else if (width == 8) {
        WIDEN(of_8)
    } else {
#pragma GCC unroll 4
        for (size_t i = 0; i < INT_COLUMN_ROWS; i++) {
            column->rows[i] = (int64_t)first;
        }
    }
}
