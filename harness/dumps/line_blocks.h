/* The lines of a file on disk, as blocks of records. A block is the lines that begin in one range of bytes.
 */
#ifndef DUMPS_LINE_BLOCKS_H
#define DUMPS_LINE_BLOCKS_H

#include "base/resources.h"
#include "dumps/byte_stream.h"
#include "wire/record.h"

struct line_blocks_request {
    struct file_rest rest; /* which begins with a line */
    size_t block_bytes;
    /* On any thread: whether the line is a record. It may trim the line. */
    bool (*keeps)(struct span *line);
    struct resources resources;
};

/* Gives the records that byte_stream_read_line would. */
MUST_USE bool line_blocks_read(const struct line_blocks_request *request, struct record_sink sink,
                               struct error *error);

#endif
