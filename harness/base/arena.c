#include "base/arena.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/pager.h"

/* Blocks double in size, since many arenas are made for one cell and hold next to nothing. */
enum {
    FIRST_BLOCK_BYTES = 512,
    BLOCK_BYTES = 64 * 1024,
    PAGED_BLOCK_BYTES = 8 << 20 /* each may be a file */
};

struct arena_block {
    struct arena_block *next;
    size_t capacity;
    alignas(max_align_t) char bytes[];
};

static char *take(struct arena *arena, size_t size, size_t alignment)
{
    size_t start = (arena->used + alignment - 1) & ~(alignment - 1);
    if (arena->blocks == NULL || start + size > arena->blocks->capacity) {
        size_t most = arena->pager != NULL ? PAGED_BLOCK_BYTES : BLOCK_BYTES;
        size_t usual = arena->blocks == NULL ? FIRST_BLOCK_BYTES : LESSER(2 * arena->blocks->capacity, most);
        size_t capacity = GREATER(size, usual);
        struct arena_block *block = pager_new(arena->pager, 1, sizeof *block + capacity);
        block->capacity = capacity;
        block->next = arena->blocks;
        arena->blocks = block;
        start = 0;
    }
    arena->used = start + size;
    return arena->blocks->bytes + start;
}

void *arena_new(struct arena *arena, size_t count, size_t size)
{
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes)) {
        memory_exhausted();
    }
    return memset(take(arena, bytes, alignof(max_align_t)), 0, bytes);
}

void *arena_copy(struct arena *arena, const void *items, size_t count, size_t size)
{
    void *copy = arena_new(arena, count, size);
    return count == 0 ? copy : memcpy(copy, items, count * size);
}

const char *arena_text(struct arena *arena, struct span span)
{
    char *copy = take(arena, span.length + 1, 1);
    if (span.length > 0) {
        memcpy(copy, span.data, span.length);
    }
    copy[span.length] = '\0';
    return copy;
}

struct span arena_span(struct arena *arena, struct span span)
{
    return span.data == NULL ? span : (struct span){arena_text(arena, span), span.length};
}

const char *arena_printf(struct arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = NULL;
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0) {
        memory_exhausted();
    }
    const char *copy = arena_text(arena, (struct span){text, (size_t)length});
    free(text);
    return copy;
}

static void free_blocks(struct pager *pager, struct arena_block *block)
{
    while (block != NULL) {
        struct arena_block *next = block->next;
        pager_free(pager, block);
        block = next;
    }
}

void arena_reset(struct arena *arena)
{
    if (arena->blocks != NULL && arena->blocks->next != NULL) {
        free_blocks(arena->pager, arena->blocks->next);
        arena->blocks->next = NULL;
    }
    arena->used = 0;
}

void arena_free(struct arena *arena)
{
    free_blocks(arena->pager, arena->blocks);
    *arena = (struct arena){.pager = arena->pager};
}
