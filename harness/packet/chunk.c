#include "packet/chunk.h"

#include <zstd.h>

bool chunk_pass_blocks(struct ordered_pool *thread_pool, const struct block_source *source,
                       void (*prepare)(void *context, void *item), void *context, struct error *error)
{
    for (;;) {
        struct chunk *chunk = ordered_pool_item(thread_pool);
        chunk_empty(chunk);
        enum read_result result = source->next(source->context, &chunk->block, error);
        if (result != READ_OK) {
            /* The failure of an earlier block takes the place of this one. */
            return ordered_pool_drain(thread_pool, error) && result == READ_END;
        }
        chunk->source = source;
        prepare(context, chunk);
        if (!ordered_pool_pass(thread_pool, error)) {
            return false;
        }
    }
}

bool chunk_read_block(struct chunk *chunk, struct error *error)
{
    if (chunk->source == NULL) {
        return true;
    }
    bool ok = chunk->source->read(chunk->source->context, &chunk->block, error);
    chunk->records = (int64_t)chunk->block.values.count;
    return ok;
}

/* A record is most like the few before it. A table of matches for just those stays in the nearest cache,
 * which is a quarter faster than zstd's own choice and no larger. */
static int choose_hash_bits(const struct chunk *chunk)
{
    enum {
        RECORDS_MATCHED = 8,
        BITS_MIN = 11,
        BITS_MAX = 15
    };
    size_t bytes = chunk->packed.length * RECORDS_MATCHED / (size_t)GREATER(chunk->records, 1);
    int bits = BITS_MIN;
    while (bits < BITS_MAX && (size_t)1 << bits < bytes) {
        bits++;
    }
    return bits;
}

void chunk_compress(struct chunk *chunk)
{
    struct record record = RECORD_OF_PLAIN_FILE;
    for (size_t i = 0; chunk->source != NULL && i < chunk->block.values.count; i++) {
        record_block_fill(&chunk->block, i, &record);
        record_pack(&chunk->packed, &record, &chunk->trail);
    }
    if (chunk->compressor == NULL && (chunk->compressor = ZSTD_createCCtx()) == NULL) {
        memory_exhausted();
    }
    size_t room = ZSTD_compressBound(chunk->packed.length);
    chunk->compressed.length = 0;
    (void)ZSTD_CCtx_setParameter(chunk->compressor, ZSTD_c_compressionLevel, 1);
    (void)ZSTD_CCtx_setParameter(chunk->compressor, ZSTD_c_hashLog, choose_hash_bits(chunk));
    chunk->compressed.length = ZSTD_compress2(chunk->compressor, buffer_reserve(&chunk->compressed, room),
                                              room, chunk->packed.data, chunk->packed.length);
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
    chunk->source = NULL;
}

void chunk_release(struct chunk *chunk)
{
    buffer_free(&chunk->packed);
    record_block_release(&chunk->block);
    buffer_free(&chunk->compressed);
    (void)ZSTD_freeCCtx(chunk->compressor);
}
