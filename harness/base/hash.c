#include "base/hash.h"

/* Keys are short, so a call into the shared library would cost as much as the hashing. */
#ifndef __clang_analyzer__
#define XXH_INLINE_ALL
#endif
#include <xxhash.h>

struct hash hash_of(struct span bytes)
{
    XXH128_hash_t hash = XXH3_128bits(bytes.data, bytes.length);
    return (struct hash){hash.low64, hash.high64};
}

uint64_t span_hash(struct span span)
{
    return XXH3_64bits(span.data, span.length);
}
