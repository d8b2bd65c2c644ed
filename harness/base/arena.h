/* Memory for values that share a lifetime. A zeroed arena is ready to use. */
#ifndef BASE_ARENA_H
#define BASE_ARENA_H

#include "base/error.h"
#include "base/span.h"

struct arena {
    struct arena_block *blocks;
    size_t used;
    struct pager *pager; /* optional, for one that may grow large: gives its blocks */
};

/* Zeroed and aligned for any type. */
void *arena_new(struct arena *arena, size_t count, size_t size) __attribute__((returns_nonnull));
void *arena_copy(struct arena *arena, const void *items, size_t count, size_t size)
    __attribute__((returns_nonnull));

/* A NUL-terminated copy. */
const char *arena_text(struct arena *arena, struct span span) __attribute__((returns_nonnull));

/* A NUL-terminated copy; null stays null. */
struct span arena_span(struct arena *arena, struct span span);
const char *arena_printf(struct arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);

/* Forgets every value, but keeps the newest block for the next ones. */
void arena_reset(struct arena *arena);
void arena_free(struct arena *arena);

#endif
