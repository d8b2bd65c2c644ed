#include "base/interner.h"

struct interner_slot {
    uint32_t hash;
    uint32_t number_plus_one;
};

static struct interner_slot *probe(const struct interner *interner, struct span key, uint32_t hash)
{
    size_t mask = interner->slot_count - 1;
    for (size_t at = hash & mask;; at = (at + 1) & mask) {
        struct interner_slot *slot = &interner->slots[at];
        if (slot->number_plus_one == 0 ||
            (slot->hash == hash && span_equal(interner->keys.items[slot->number_plus_one - 1], key))) {
            return slot;
        }
    }
}

static void grow(struct interner *interner)
{
    size_t count = GREATER(interner->slot_count * 2, 16);
    struct interner_slot *slots = pager_new(interner->arena.pager, count, sizeof *slots);
    for (size_t i = 0; i < interner->slot_count; i++) {
        if (interner->slots[i].number_plus_one != 0) {
            size_t at = interner->slots[i].hash & (count - 1);
            while (slots[at].number_plus_one != 0) {
                at = (at + 1) & (count - 1);
            }
            slots[at] = interner->slots[i];
        }
    }
    pager_free(interner->arena.pager, interner->slots);
    interner->slots = slots;
    interner->slot_count = count;
}

uint32_t interner_add(struct interner *interner, struct span key)
{
    if (interner->keys.count * 2 >= interner->slot_count) {
        grow(interner);
    }
    uint32_t hash = (uint32_t)span_hash(key);
    struct interner_slot *slot = probe(interner, key, hash);
    if (slot->number_plus_one == 0) {
        if (interner->keys.count >= INTERNER_ABSENT / 2) {
            memory_exhausted();
        }
        PAGED_PUSH(interner->arena.pager, interner->keys,
                   (struct span){arena_text(&interner->arena, key), key.length});
        *slot = (struct interner_slot){hash, (uint32_t)interner->keys.count};
    }
    return slot->number_plus_one - 1;
}

uint32_t interner_find(const struct interner *interner, struct span key)
{
    if (interner->keys.count == 0) {
        return INTERNER_ABSENT;
    }
    return probe(interner, key, (uint32_t)span_hash(key))->number_plus_one - 1;
}

void interner_move_to_pager(struct interner *interner, struct pager *pager)
{
    struct arena arena = {.pager = pager};
    for (size_t i = 0; i < interner->keys.count; i++) {
        interner->keys.items[i].data = arena_text(&arena, interner->keys.items[i]);
    }
    arena_free(&interner->arena);
    interner->arena = arena;
    interner->keys.room = interner->keys.count;
    interner->keys.items =
        pager_adopt(pager, interner->keys.items, interner->keys.count, sizeof(struct span));
    interner->slots = pager_adopt(pager, interner->slots, interner->slot_count, sizeof *interner->slots);
}

void interner_empty(struct interner *interner)
{
    if (interner->keys.count > 0) {
        memset(interner->slots, 0, interner->slot_count * sizeof *interner->slots);
        interner->keys.count = 0;
        arena_reset(&interner->arena);
    }
}

void interner_free(struct interner *interner)
{
    pager_free(interner->arena.pager, interner->keys.items);
    pager_free(interner->arena.pager, interner->slots);
    arena_free(&interner->arena);
    *interner = interner_paged(interner->arena.pager);
}
