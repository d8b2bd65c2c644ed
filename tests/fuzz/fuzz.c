#include "fuzz.h"

#include <stdio.h>

#include "base/asset.h"

static LIST(char *) parts;
static LIST(struct buffer *) buffers;
static struct arena arena;

struct span fuzz_part(struct span *rest, const char *separator)
{
    const char *end = memmem(rest->data, rest->length, separator, strlen(separator));
    size_t length = end != NULL ? (size_t)(end - rest->data) : rest->length;
    char *copy = memcpy(memory_new(GREATER(length, 1), 1), rest->data, length);
    LIST_PUSH(parts, copy);
    *rest = span_after(*rest, end != NULL ? length + strlen(separator) : length);
    return (struct span){length > 0 ? copy : copy + 1, length};
}

struct buffer *fuzz_buffer(void)
{
    struct buffer *buffer = arena_new(&arena, 1, sizeof *buffer);
    LIST_PUSH(buffers, buffer);
    return buffer;
}

void fuzz_fail(const char *property, const char *file, int line)
{
    fprintf(stderr, "%s:%d: this does not hold: %s\n", file, line, property);
    abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_one((struct span){(const char *)data, size}, &arena);
    while (parts.count > 0) {
        free(parts.items[--parts.count]);
    }
    while (buffers.count > 0) {
        buffer_free(buffers.items[--buffers.count]);
    }
    arena_reset(&arena);
    return 0;
}

/* No target reads a built-in file. */
const struct asset assets[] = {{0}};
