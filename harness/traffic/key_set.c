#include "traffic/key_set.h"

#include "wire/record.h"

/* So many keys miss a partition with a chance of e^-32. */
enum {
    KEYS_TRIED_PER_PARTITION = 32
};

/* The keys of a partition that should give one up to a key that lands on `partition`; NULL if none should. */
static struct key_list *find_surplus(struct key_set *keys, const struct key_placement *placement,
                                     int32_t partition)
{
    if (keys->by_partition[partition].count > 0 && keys->partition_count <= placement->wanted_count) {
        return NULL;
    }
    struct key_list *fullest = keys->by_partition;
    for (int32_t i = keys->partition_count - 1; i >= 0; i--) {
        struct key_list *list = &keys->by_partition[i];
        if (i >= placement->wanted_count && list->count > 0) {
            return list;
        }
        fullest = list->count > fullest->count ? list : fullest;
    }
    return keys->by_partition[partition].count == 0 && fullest->count > 1 ? fullest : NULL;
}

bool key_set_choose(struct key_set *keys, const struct field_values *values,
                    const struct key_placement *placement, key_locator *locate, void *context,
                    struct error *error)
{
    int32_t count = placement->partition_count;
    uint64_t most = KEYS_TRIED_PER_PARTITION * (uint64_t)count;
    bool are_many = values->size > most;
    uint64_t tried = are_many ? most : values->size + LESSER(values->spare, 2 * most);
    *keys = (struct key_set){values->size, .partition_count = count,
                             .by_partition = memory_new((size_t)count, sizeof(struct key_list))};
    for (uint64_t key = 0; key < tried; key++) {
        int32_t partition = PARTITION_NONE;
        if (!locate(context, key, &partition, error)) {
            return false;
        }
        bool is_wanted = partition != PARTITION_NONE && partition < placement->wanted_count;
        struct key_list *source = NULL;
        if (key < values->size) {
            LIST_PUSH(keys->first, key);
        } else if (is_wanted && (source = find_surplus(keys, placement, partition)) != NULL) {
            uint64_t replaced = source->items[--source->count];
            for (size_t i = 0; i < keys->first.count; i++) {
                keys->first.items[i] = keys->first.items[i] == replaced ? key : keys->first.items[i];
            }
        } else {
            continue;
        }
        if (is_wanted || (partition != PARTITION_NONE && !are_many)) {
            LIST_PUSH(keys->by_partition[partition], key);
        }
    }
    return true;
}

void key_set_free(struct key_set *keys)
{
    for (int32_t i = 0; i < keys->partition_count; i++) {
        free(keys->by_partition[i].items);
    }
    free(keys->by_partition);
    free(keys->first.items);
    *keys = (struct key_set){0};
}
