#include "base/spool.h"

#include <errno.h>
#include <unistd.h>

#include "base/file.h"

enum {
    BLOCK_BYTES = 64 * 1024,
    BLOCK_BYTES_LEAST = 2 * 1024,
    DIVIDED_BYTES = 4 << 20
};

struct spool_block {
    char *data; /* NULL if the block is in the file */
    int64_t position;
    size_t length;
};

static bool open_file(struct spool_pool *pool)
{
    pool->file = file_open_temporary();
    pool->has_file = pool->file >= 0;
    return pool->has_file;
}

static bool spill(struct spool_pool *pool, struct span bytes, struct error *error)
{
    bool ok = pool->has_file || open_file(pool);
    while (ok && bytes.length > 0) {
        ssize_t written = pwrite(pool->file, bytes.data, bytes.length, pool->file_bytes);
        ok = written > 0;
        if (ok) {
            pool->file_bytes += written;
            bytes = span_after(bytes, (size_t)written);
        }
    }
    return ok || file_refuse_temporary(errno, error);
}

bool spool_end_row(struct spool *spool, struct error *error)
{
    struct spool_pool *pool = spool->pool;
    if (spool->open.length < (pool->block_bytes != 0 ? pool->block_bytes : BLOCK_BYTES)) {
        return true;
    }
    struct spool_block block = {.position = pool->file_bytes, .length = spool->open.length};
    if (pool->used_bytes + block.length <= pool->budget_bytes) {
        block.data = malloc(block.length);
    }
    if (block.data != NULL) {
        memcpy(block.data, spool->open.data, block.length);
        pool->used_bytes += block.length;
    } else if (!spill(pool, buffer_span(&spool->open), error)) {
        return false;
    }
    LIST_PUSH(spool->blocks, block);
    spool->open.length = 0;
    return true;
}

void spool_clear(struct spool *spool)
{
    for (size_t i = 0; i < spool->blocks.count; i++) {
        if (spool->blocks.items[i].data != NULL) {
            spool->pool->used_bytes -= spool->blocks.items[i].length;
            free(spool->blocks.items[i].data);
        }
    }
    free(spool->blocks.items);
    buffer_free(&spool->open);
    *spool = (struct spool){.pool = spool->pool};
}

void spool_pool_close(struct spool_pool *pool)
{
    if (pool->has_file) {
        (void)close(pool->file);
        pool->has_file = false;
    }
}

void spool_pool_divide(struct spool_pool *pool, size_t spool_count)
{
    pool->block_bytes = LESSER(GREATER(DIVIDED_BYTES / spool_count, BLOCK_BYTES_LEAST), BLOCK_BYTES);
}

enum read_result spool_next_row(struct spool_reader *reader, struct error *error)
{
    const struct spool *spool = reader->spool;
    while (reader->in.at == reader->in.end) {
        size_t index = reader->next_block++;
        if (index > spool->blocks.count) {
            return READ_END;
        }
        if (index == spool->blocks.count) {
            reader->in = unpacker_of(buffer_span(&spool->open));
            continue;
        }
        struct spool_block block = spool->blocks.items[index];
        if (block.data == NULL) {
            block.data = buffer_reserve(&reader->scratch, block.length);
            if (pread(spool->pool->file, block.data, block.length, block.position) != (ssize_t)block.length) {
                error_write(error, ERROR_ENVIRONMENT, "cannot read a temporary file back: %s",
                            strerror(errno));
                return READ_FAILED;
            }
        }
        reader->in = unpacker_of((struct span){block.data, block.length});
    }
    return READ_OK;
}

enum read_result spool_take_row(struct spool *spool, struct spool_reader *reader, struct error *error)
{
    if (reader->in.at != reader->in.end) {
        return READ_OK;
    }
    if (reader->next_block == spool->blocks.count) {
        struct buffer spare = reader->scratch;
        reader->scratch = spool->open;
        spool->open = (struct buffer){spare.data, 0, spare.capacity};
        reader->next_block = spool->blocks.count = 0;
    } else if (spool->blocks.items[reader->next_block].data != NULL) {
        struct spool_block *block = &spool->blocks.items[reader->next_block++];
        buffer_free(&reader->scratch);
        reader->scratch = (struct buffer){block->data, block->length, block->length};
        spool->pool->used_bytes -= block->length;
        block->data = NULL;
    } else {
        reader->spool = spool;
        reader->scratch.length = 0;
        return spool_next_row(reader, error);
    }
    reader->in = unpacker_of(buffer_span(&reader->scratch));
    return reader->scratch.length > 0 ? READ_OK : READ_END;
}

void spool_reader_close(struct spool_reader *reader)
{
    buffer_free(&reader->scratch);
}
