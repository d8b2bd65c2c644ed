#include "base/tournament.h"

#include "base/decimal.h"
#include "base/memory.h"

/* Node 1 is the root, and the slots begin at node `width`. */
struct tournament_node {
    uint128 rank; /* the key above the slot, so that one comparison orders both, with no branch */
};

static const uint128 EMPTY = ~(uint128)0;

static void widen(struct tournament *tournament, size_t slot)
{
    size_t width = GREATER(tournament->width, 1);
    while (width <= slot) {
        width *= 2;
    }
    struct tournament_node *nodes = memory_new(2 * width, sizeof *nodes);
    for (size_t i = 0; i < width; i++) {
        nodes[width + i].rank = i < tournament->width ? tournament->nodes[tournament->width + i].rank : EMPTY;
    }
    for (size_t i = width - 1; i > 0; i--) {
        nodes[i].rank = LESSER(nodes[2 * i].rank, nodes[2 * i + 1].rank);
    }
    free(tournament->nodes);
    *tournament = (struct tournament){nodes, width};
}

static void replay(struct tournament *tournament, size_t slot, uint128 rank)
{
    if (slot >= tournament->width) {
        widen(tournament, slot);
    }
    struct tournament_node *nodes = tournament->nodes;
    for (size_t at = tournament->width + slot; at > 1; at /= 2) {
        nodes[at].rank = rank;
        rank = LESSER(rank, nodes[at ^ 1].rank);
    }
    nodes[1].rank = rank;
}

void tournament_set(struct tournament *tournament, size_t slot, int64_t key)
{
    replay(tournament, slot, (uint128)((uint64_t)key - (uint64_t)INT64_MIN) << 64 | slot);
}

void tournament_remove(struct tournament *tournament, size_t slot)
{
    replay(tournament, slot, EMPTY);
}

bool tournament_first(const struct tournament *tournament, size_t *slot)
{
    uint128 rank = tournament->width > 0 ? tournament->nodes[1].rank : EMPTY;
    *slot = (size_t)rank;
    return rank != EMPTY;
}

void tournament_free(struct tournament *tournament)
{
    free(tournament->nodes);
    *tournament = (struct tournament){0};
}
