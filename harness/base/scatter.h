/* Rows spread over buckets by a hash, so that equal keys meet in a bucket small enough to be settled alone
 * while the rest wait on disk. */
#ifndef BASE_SCATTER_H
#define BASE_SCATTER_H

#include "base/hash.h"
#include "base/spool.h"

enum {
    SCATTER_BUCKETS = 256
};

struct scatter {
    struct spool buckets[SCATTER_BUCKETS];
    size_t counts[SCATTER_BUCKETS]; /* of rows */
};

/* Rows that one thread gathers, to be added together. Zeroed, it is empty. */
struct scatter_run {
    struct buffer buckets[SCATTER_BUCKETS];
    size_t counts[SCATTER_BUCKETS];
};

static inline size_t scatter_bucket_of(struct hash hash)
{
    return hash.high % SCATTER_BUCKETS;
}

struct scatter *scatter_new(struct spool_pool *pool);
void scatter_free(struct scatter *scatter);
void scatter_run_release(struct scatter_run *run);

#endif
