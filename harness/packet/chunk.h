/* A run of packed records, as a packet stores it: one zstd frame and its SHA-256. Chunks stand alone, so
 * several threads can each work on one. */
#ifndef PACKET_CHUNK_H
#define PACKET_CHUNK_H

#include "base/digest.h"
#include "base/ordered_pool.h"
#include "wire/record_block.h"

enum {
    CHUNK_BYTES = 1 << 20, /* a chunk is closed once it has this many */
    CHUNK_BYTES_MAX = 128 << 20
};

/* Zeroed, it is empty. */
struct chunk {
    int64_t records;
    struct buffer packed;
    struct record_trail trail;
    /* With a source, its records are those of this block, and are packed only to be stored. */
    const struct block_source *source;
    struct record_block block;
    /* Its stored form: */
    int64_t packed_length;
    struct buffer compressed;
    char sha256[DIGEST_TEXT_SIZE];
    struct ZSTD_CCtx_s *compressor;
};

/* What reads each chunk of a stream. For each chunk in hand it gets a zeroed state, which is used again. */
struct chunk_reader {
    size_t state_size;
    void *context;
    /* On any thread. */
    bool (*read)(void *context, size_t worker, void *state, const struct chunk *chunk, struct error *error);
    /* In order, on the caller's thread. The chunk is still as it was read. */
    bool (*finish)(void *context, void *state, struct error *error);
    void (*release)(void *state);
};

struct chunk_cursor {
    const struct chunk *chunk;
    size_t next;
    struct unpacker in;
    struct record_trail trail;
    struct record record;
};

static inline struct chunk_cursor chunk_cursor_of(const struct chunk *chunk)
{
    return (struct chunk_cursor){chunk, .in = unpacker_of(buffer_span(&chunk->packed)),
                                 .record = RECORD_OF_PLAIN_FILE};
}

/* Requires that a record is left. False if its bytes are bad. */
static inline bool chunk_cursor_advance(struct chunk_cursor *cursor)
{
    if (cursor->chunk->source != NULL) {
        record_block_fill(&cursor->chunk->block, cursor->next++, &cursor->record);
    } else {
        record_unpack(&cursor->in, &cursor->record, &cursor->trail);
    }
    return !cursor->in.failed;
}

/* Returns whether it is now full. */
static inline bool chunk_add(struct chunk *chunk, const struct record *record)
{
    record_pack(&chunk->packed, record, &chunk->trail);
    chunk->records++;
    return chunk->packed.length >= CHUNK_BYTES;
}

/* Passes each block of the source to the threads, in items that begin with a chunk, and finishes them all.
 * `prepare` is called for each item first. */
MUST_USE bool chunk_pass_blocks(struct ordered_pool *thread_pool, const struct block_source *source,
                                void (*prepare)(void *context, void *item), void *context,
                                struct error *error);

/* On the thread that got the chunk: reads its block, if it has a source. */
MUST_USE bool chunk_read_block(struct chunk *chunk, struct error *error);

void chunk_compress(struct chunk *chunk);

/* Gives back the packed records. False if the stored form does not match its digest or length. */
MUST_USE bool chunk_expand(struct chunk *chunk);

/* Keeps the buffers. */
void chunk_empty(struct chunk *chunk);
void chunk_release(struct chunk *chunk);

#endif
