/* Putting a pager's arrays in order. */
#ifndef BASE_PAGED_ORDER_H
#define BASE_PAGED_ORDER_H

#include "base/pager.h"

/* A stable sort that reads and writes in sequence, and only reads what is in order already. */
void paged_sort(struct pager *pager, void *items, size_t count, size_t size,
                int (*compare)(const void *, const void *));

#define PAGED_SORT(pager, list, compare)                                                                     \
    paged_sort(pager, (list).items, (list).count, sizeof *(list).items, compare)

/* Frees the items, and gives a block of `count` in which the one at i is the one that was at order[i]. */
void *paged_reorder(struct pager *pager, void *items, const uint32_t *order, size_t count, size_t size);

#endif
