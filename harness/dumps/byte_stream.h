/* The bytes of a file or of standard input, as a stream: gzip and zstd undone, and UTF-16 or UTF-32 made
 * UTF-8 if a byte order mark names it. The mark is dropped. */
#ifndef DUMPS_BYTE_STREAM_H
#define DUMPS_BYTE_STREAM_H

#include "base/spool.h"

struct byte_stream;

/* Reads `content` if it is not null; `path` then only names it. */
MUST_USE bool byte_stream_open(struct byte_stream **out, const char *path, struct span content,
                               struct error *error);
void byte_stream_close(struct byte_stream *source);

/* Gives the rest as UTF-8, and refuses bytes that are not text. A byte order mark outranks `encoding`, and
 * NULL is UTF-8. */
MUST_USE bool byte_stream_read_as_text(struct byte_stream *source, const char *encoding, struct error *error);

/* What lies ahead: at least `wanted` bytes, unless the stream ends first. Valid until the next call. */
MUST_USE bool byte_stream_peek(struct byte_stream *source, size_t wanted, struct span *ahead,
                               struct error *error);

/* Looks further than `ahead`, for a record that has not ended in it. READ_END if there is no more; refuses a
 * record past the size limit. */
enum read_result byte_stream_peek_more(struct byte_stream *source, struct span *ahead, struct error *error);
void byte_stream_skip(struct byte_stream *source, size_t length);

/* The same for a binary file, whose lines nobody counts. */
void byte_stream_skip_bytes(struct byte_stream *source, size_t length);

/* The next line, without its ending (LF, CRLF or CR). */
enum read_result byte_stream_read_line(struct byte_stream *source, struct span *line, struct error *error);

/* Takes the carriage returns off the end of a line. */
static inline struct span byte_stream_trim_line(struct span line)
{
    while (line.length > 0 && line.data[line.length - 1] == '\r') {
        line.length--;
    }
    return line;
}

/* Says that the record on this line is past the size limit, and returns false. */
bool byte_stream_refuse_length(const char *name, int64_t line, struct error *error);

/* What lies ahead, as a part of a file on disk. */
struct file_rest {
    const char *name;
    int file; /* a loan */
    int64_t position, end;
    int64_t line;
    char newline;
};

/* False for a pipe, for bytes that are decompressed or converted, and once the whole file has been read. */
bool byte_stream_find_rest(const struct byte_stream *source, struct file_rest *rest);

/* The number of the line that lies ahead, from 1. */
int64_t byte_stream_line(const struct byte_stream *source);
const char *byte_stream_name(const struct byte_stream *source);

/* How much of the file has been read, as it is stored, and its size; that is 0 for a pipe. */
int64_t byte_stream_bytes_read(const struct byte_stream *source);
int64_t byte_stream_size(const struct byte_stream *source);

#endif
