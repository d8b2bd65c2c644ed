/* A plain file's records in blocks, each of which any thread can read for itself. No record is then copied,
 * or handed from one core's cache to another's. */
#ifndef WIRE_RECORD_BLOCK_H
#define WIRE_RECORD_BLOCK_H

#include "base/spool.h"
#include "wire/record.h"

enum {
    RECORD_BLOCK_BYTES = 1 << 20 /* about how much of the file a block is */
};

struct block_value {
    uint32_t start, length; /* in the block's bytes */
    uint32_t offset;        /* after the block's first */
};

/* Zeroed, it is empty. It keeps its buffers from one use to the next. */
struct record_block {
    int64_t position; /* for the source's own use */
    int64_t first_offset;
    struct buffer bytes;
    LIST(struct block_value) values;
};

struct block_source {
    /* On the caller's thread: says which part of the file the next block is. */
    enum read_result (*next)(void *context, struct record_block *block, struct error *error);
    /* On any thread: sets the first offset, the bytes and the values. It may wait for the calls for earlier
     * blocks, so those must have begun. */
    bool (*read)(void *context, struct record_block *block, struct error *error);
    void *context;
};

/* Sets the members in which the records of a plain file differ. */
static inline void record_block_fill(const struct record_block *block, size_t index, struct record *record)
{
    struct block_value value = block->values.items[index];
    record->offset = block->first_offset + value.offset;
    record->value = (struct span){block->bytes.data + value.start, value.length};
}

void record_block_release(struct record_block *block);

/* Gives the sink all the source's records: as blocks if it takes those, else one at a time. */
MUST_USE bool record_blocks_give(const struct block_source *source, struct record_sink sink,
                                 struct error *error);

#endif
