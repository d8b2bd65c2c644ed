/* A hash table that numbers distinct byte strings 0, 1, 2... Callers keep their values in a parallel list.
 * A zeroed interner is empty. */
#ifndef BASE_INTERNER_H
#define BASE_INTERNER_H

#include "base/arena.h"
#include "base/pager.h"

#define INTERNER_ABSENT UINT32_MAX

struct interner {
    PAGED_LIST(struct span) keys;
    struct interner_slot *slots;
    size_t slot_count;
    struct arena arena; /* its pager holds the rest too */
};

/* An empty one that may grow large. */
static inline struct interner interner_paged(struct pager *pager)
{
    return (struct interner){.arena.pager = pager};
}

/* Moves one that has no pager to this one. Its keys move too. */
void interner_move_to_pager(struct interner *interner, struct pager *pager);

/* The key's number. A new key is copied, and gets the count of keys before it. */
uint32_t interner_add(struct interner *interner, struct span key);
uint32_t interner_find(const struct interner *interner, struct span key);

/* Forgets every key, but keeps the table for the next ones. */
void interner_empty(struct interner *interner);
void interner_free(struct interner *interner);

static inline size_t interner_count(const struct interner *interner)
{
    return interner->keys.count;
}

/* NUL-terminated, and valid as long as the interner. */
static inline struct span interner_key(const struct interner *interner, uint32_t number)
{
    return interner->keys.items[number];
}

/* The bytes of a value with no padding, as a key. */
#define INTERNER_KEY(value) ((struct span){(const char *)&(value), sizeof(value)})

#endif
