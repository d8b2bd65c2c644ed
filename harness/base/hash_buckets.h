/* Rows spread over buckets by a hash, so that equal keys meet in a bucket small enough to be settled alone
 * while the rest wait on disk. */
#ifndef BASE_HASH_BUCKETS_H
#define BASE_HASH_BUCKETS_H

#include "base/hash.h"
#include "base/spool.h"

enum {
    HASH_BUCKET_COUNT = 256
};

struct hash_buckets {
    struct spool buckets[HASH_BUCKET_COUNT];
    size_t counts[HASH_BUCKET_COUNT]; /* of rows */
};

static inline size_t hash_bucket_of(struct hash hash)
{
    return hash.high % HASH_BUCKET_COUNT;
}

struct hash_buckets *hash_buckets_new(struct spool_pool *pool);
void hash_buckets_free(struct hash_buckets *buckets);

#endif
