#include "base/hash_buckets.h"

struct hash_buckets *hash_buckets_new(struct spool_pool *pool)
{
    struct hash_buckets *buckets = memory_new(1, sizeof *buckets);
    for (size_t i = 0; i < HASH_BUCKET_COUNT; i++) {
        buckets->buckets[i].pool = pool;
    }
    return buckets;
}

void hash_buckets_free(struct hash_buckets *buckets)
{
    for (size_t i = 0; buckets != NULL && i < HASH_BUCKET_COUNT; i++) {
        spool_clear(&buckets->buckets[i]);
    }
    free(buckets);
}
