#include "packet/chunk.h"

#include <zstd.h>

void chunk_compress(struct chunk *chunk)
{
    if (chunk->compressor == NULL && (chunk->compressor = ZSTD_createCCtx()) == NULL) {
        memory_exhausted();
    }
    size_t room = ZSTD_compressBound(chunk->packed.length);
    chunk->compressed.length = 0;
    chunk->compressed.length = ZSTD_compressCCtx(chunk->compressor, buffer_reserve(&chunk->compressed, room),
                                                 room, chunk->packed.data, chunk->packed.length, 1);
    if (ZSTD_isError(chunk->compressed.length)) {
        memory_exhausted();
    }
    chunk->packed_length = (int64_t)chunk->packed.length;
    digest_of(buffer_span(&chunk->compressed), chunk->sha256);
}

bool chunk_expand(struct chunk *chunk)
{
    char sha256[DIGEST_TEXT_SIZE];
    struct span compressed = buffer_span(&chunk->compressed);
    size_t length = (size_t)chunk->packed_length;
    digest_of(compressed, sha256);
    chunk->packed.length = 0;
    if (strcmp(sha256, chunk->sha256) != 0 || length > CHUNK_BYTES_MAX ||
        ZSTD_decompress(buffer_reserve(&chunk->packed, length), length, compressed.data, compressed.length) !=
            length) {
        return false;
    }
    chunk->packed.length = length;
    return true;
}

void chunk_empty(struct chunk *chunk)
{
    chunk->records = chunk->packed_length = 0;
    chunk->packed.length = chunk->compressed.length = 0;
    chunk->trail = (struct record_trail){0};
}

void chunk_release(struct chunk *chunk)
{
    buffer_free(&chunk->packed);
    buffer_free(&chunk->compressed);
    (void)ZSTD_freeCCtx(chunk->compressor);
}
