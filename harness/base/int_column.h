/* A column of integers, packed as differences from the first, all in 0, 1, 2, 4 or 8 bytes. Unlike
 * base/pack.h it has no branch for each value, and the compiler does several values at once. It is for
 * temporary data only: the bytes are in the machine's order, and are trusted. */
#ifndef BASE_INT_COLUMN_H
#define BASE_INT_COLUMN_H

#include "base/pack.h"

enum {
    /* Not a power of two, or the columns of one row would all share a place in the cache. */
    INT_COLUMN_ROWS = 240
};

struct int_column {
    int64_t rows[INT_COLUMN_ROWS];
};

/* Packs the first `count` rows, at least one, and overwrites the others. */
void int_column_pack(struct buffer *out, struct int_column *column, size_t count);

/* The rows past `count` are not to be read. */
void int_column_unpack(struct unpacker *in, struct int_column *column, size_t count);

#endif
