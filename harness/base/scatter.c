#include "base/scatter.h"

struct scatter *scatter_new(struct spool_pool *pool)
{
    struct scatter *scatter = memory_new(1, sizeof *scatter);
    for (size_t i = 0; i < SCATTER_BUCKETS; i++) {
        scatter->buckets[i].pool = pool;
    }
    return scatter;
}

void scatter_free(struct scatter *scatter)
{
    for (size_t i = 0; scatter != NULL && i < SCATTER_BUCKETS; i++) {
        spool_clear(&scatter->buckets[i]);
    }
    free(scatter);
}

void scatter_run_release(struct scatter_run *run)
{
    for (size_t i = 0; i < SCATTER_BUCKETS; i++) {
        buffer_free(&run->buckets[i]);
    }
}
