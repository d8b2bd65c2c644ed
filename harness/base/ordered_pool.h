/* Work on several threads whose results are taken up in order, so that nothing depends on how many there are.
 *
 *     the caller fills items:    1 2 3 4 5 ...
 *     any thread works on them:  2 1 4 3 5        the caller too, whenever it would otherwise wait
 *     the caller finishes them:  1 2 3 4 5
 *
 * Items go round a small ring and keep their buffers, so a long run allocates nothing. No thread is started
 * for a single item. */
#ifndef BASE_ORDERED_POOL_H
#define BASE_ORDERED_POOL_H

#include <stddef.h>

#include "base/error.h"

struct ordered_pool_plan {
    size_t threads; /* the caller's included */
    size_t item_size;
    void *context;
    /* On any thread. `worker` is below `threads`, and no two calls at once share one. */
    bool (*work)(void *context, size_t worker, void *item, struct error *error);
    /* On the caller's thread. */
    bool (*finish)(void *context, void *item, struct error *error);
    /* Frees what an item holds. Items begin zeroed. */
    void (*release)(void *item);
};

struct ordered_pool;

struct ordered_pool *ordered_pool_new(const struct ordered_pool_plan *plan);

/* Drops the items that were not finished. */
void ordered_pool_free(struct ordered_pool *thread_pool);

/* The item to fill next, as its last use left it. */
void *ordered_pool_item(struct ordered_pool *thread_pool);

/* Passes that item on; work on items begins in this order. Gives the failure of the earliest item that
 * failed. No thread is then at work, and the ordered pool can only be freed. */
MUST_USE bool ordered_pool_pass(struct ordered_pool *thread_pool, struct error *error);

/* Finishes all that was passed. */
MUST_USE bool ordered_pool_drain(struct ordered_pool *thread_pool, struct error *error);

#endif
