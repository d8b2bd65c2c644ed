/* Which of many numbered slots holds the least key: a tree in which each node repeats the lesser of its two
 * children, so that a change costs one step for each level. Of equal keys, the lowest slot's is the least. */
#ifndef BASE_TOURNAMENT_H
#define BASE_TOURNAMENT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A zeroed one is empty, and grows to hold any slot. */
struct tournament {
    struct tournament_node *nodes;
    size_t width;
};

void tournament_set(struct tournament *tournament, size_t slot, int64_t key);
void tournament_remove(struct tournament *tournament, size_t slot);

/* False if no slot holds a key. */
bool tournament_first(const struct tournament *tournament, size_t *slot);

void tournament_free(struct tournament *tournament);

#endif
