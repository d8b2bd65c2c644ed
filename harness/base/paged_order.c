#include "base/paged_order.h"

#include <string.h>

struct merge_sort {
    size_t size;
    int (*compare)(const void *, const void *);
    char *scratch; /* for half of the items */
};

static void sort_range(const struct merge_sort *sort, char *items, size_t count)
{
    if (count < 2) {
        return;
    }
    size_t size = sort->size;
    char *right = items + count / 2 * size;
    sort_range(sort, items, count / 2);
    sort_range(sort, right, count - count / 2);
    if (sort->compare(right - size, right) <= 0) {
        return;
    }
    const char *left = memcpy(sort->scratch, items, (size_t)(right - items));
    const char *left_end = left + (right - items);
    const char *right_end = items + count * size;
    for (; left < left_end && right < right_end; items += size) {
        if (sort->compare(left, right) <= 0) {
            memcpy(items, left, size);
            left += size;
        } else {
            memcpy(items, right, size);
            right += size;
        }
    }
    memcpy(items, left, (size_t)(left_end - left));
}

void paged_sort(struct pager *pager, void *items, size_t count, size_t size,
                int (*compare)(const void *, const void *))
{
    struct merge_sort sort = {size, compare, pager_new(pager, count / 2, size)};
    sort_range(&sort, items, count);
    pager_free(pager, sort.scratch);
}

void *paged_reorder(struct pager *pager, void *items, const uint32_t *order, size_t count, size_t size)
{
    char *ordered = pager_new(pager, count, size);
    for (size_t i = 0; size > 0 && i < count; i++) {
        memcpy(ordered + i * size, (const char *)items + order[i] * size, size);
    }
    pager_free(pager, items);
    return ordered;
}
