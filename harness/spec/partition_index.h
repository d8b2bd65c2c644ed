/* The partitions of all a contract's inputs in one row, by input and then by number. With one input, a
 * partition's index is its number. */
#ifndef SPEC_PARTITION_INDEX_H
#define SPEC_PARTITION_INDEX_H

#include "spec/input.h"

struct partition_index {
    size_t firsts[INPUTS_MAX + 1]; /* the index of each input's partition 0, and at last the count of all */
    const struct input *inputs;    /* for their names; may be NULL if there is only one */
};

struct partition_name {
    uint32_t input;
    int32_t number;
};

/* From INPUTS_MAX counts, of which those past the last input are 0. */
static inline struct partition_index partition_index_of(const int32_t *counts)
{
    struct partition_index index = {0};
    for (size_t i = 0; i < INPUTS_MAX; i++) {
        index.firsts[i + 1] = index.firsts[i] + (size_t)counts[i];
    }
    return index;
}

static inline size_t partition_index_count(const struct partition_index *index)
{
    return index->firsts[INPUTS_MAX];
}

static inline bool partition_index_has(const struct partition_index *index, uint32_t input, int32_t number)
{
    return number >= 0 && index->firsts[input] + (size_t)number < index->firsts[input + 1];
}

static inline size_t partition_index_find(const struct partition_index *index, uint32_t input, int32_t number)
{
    return index->firsts[input] + (size_t)number;
}

/* An index past the last is taken to be of the first input. */
static inline struct partition_name partition_index_name(const struct partition_index *index, size_t at)
{
    uint32_t input = 0;
    while (at < partition_index_count(index) && at >= index->firsts[input + 1]) {
        input++;
    }
    return (struct partition_name){input, (int32_t)(at - index->firsts[input])};
}

/* "2", or among several inputs "orders/2". */
static inline const char *partition_index_text(const struct partition_index *index, size_t at,
                                               struct arena *arena)
{
    struct partition_name name = partition_index_name(index, at);
    return arena_printf(arena, "%s%d", index->inputs != NULL ? index->inputs[name.input].prefix : "",
                        (int)name.number);
}

#endif
