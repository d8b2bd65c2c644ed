/* Append-only rows that stay in memory up to a budget and go to a temporary file past it.
 *
 * Rows are gathered into blocks, and none straddles two, so a reader unpacks a block at a time. Spools that
 * share a pool share its budget and its file. */
#ifndef BASE_SPOOL_H
#define BASE_SPOOL_H

#include "base/pack.h"

/* Zero it and set the budget. */
struct spool_pool {
    size_t budget_bytes;
    size_t used_bytes;
    size_t block_bytes; /* 0 for the usual size; see spool_pool_divide */
    bool has_file;
    int file;
    int64_t file_bytes;
};

/* Zero it and set the pool. */
struct spool {
    struct spool_pool *pool;
    struct buffer open; /* append a row here, then call spool_end_row */
    LIST(struct spool_block) blocks;
};

/* Zero it and set the spool, which must not grow while spool_next_row reads it. */
struct spool_reader {
    const struct spool *spool;
    size_t next_block;
    struct buffer scratch;
    struct unpacker in;
};

enum read_result {
    READ_OK,
    READ_END,
    READ_FAILED
};

MUST_USE bool spool_end_row(struct spool *spool, struct error *error);

/* Empties the spool, which can be used again. */
void spool_clear(struct spool *spool);
void spool_pool_close(struct spool_pool *pool);

/* Each spool and each reader holds a block beside the budget. This makes blocks small enough for so many. */
void spool_pool_divide(struct spool_pool *pool, size_t spool_count);

/* On READ_OK, reader->in stands at a row, which the caller unpacks whole. */
enum read_result spool_next_row(struct spool_reader *reader, struct error *error);

/* The same for a spool that is a queue: it may grow between calls, and its one reader uses it up. The row
 * lasts until the next call. */
enum read_result spool_take_row(struct spool *spool, struct spool_reader *reader, struct error *error);
void spool_reader_close(struct spool_reader *reader);

#endif
