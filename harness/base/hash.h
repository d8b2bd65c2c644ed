/* 128-bit hashes, which stand for keys and values where keeping them would take too much memory. Among a
 * million million different keys, the odds that any two share one are below one in 10^14. */
#ifndef BASE_HASH_H
#define BASE_HASH_H

#include "base/span.h"

struct hash {
    uint64_t low, high;
};

struct hash hash_of(struct span bytes);

static inline bool hash_equal(struct hash a, struct hash b)
{
    return a.low == b.low && a.high == b.high;
}

#endif
