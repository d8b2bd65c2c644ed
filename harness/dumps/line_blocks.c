#include "dumps/line_blocks.h"

#include <errno.h>
#include <pthread.h>
#include <unistd.h>

#include "base/clock.h"
#include "wire/record_block.h"

enum {
    /* Read past a block at once, since its last line most likely ends there. */
    SLACK_BYTES = 4096
};

struct line_blocks {
    const struct line_blocks_request *request;
    int64_t next_position;
    /* A block's first line number is known once the blocks before it have counted their lines. */
    pthread_mutex_t lock;
    pthread_cond_t has_counted;
    int64_t counted_to, next_line;
};

static enum read_result next_block(void *context, struct record_block *block, struct error *error)
{
    struct line_blocks *blocks = context;
    const struct line_blocks_request *request = blocks->request;
    if (blocks->next_position >= request->rest.end) {
        return READ_END;
    }
    resources_show(request->resources, "reading", "bytes", blocks->next_position, request->rest.end);
    block->position = blocks->next_position;
    blocks->next_position += (int64_t)request->block_bytes;
    return clock_check(error) ? READ_OK : READ_FAILED;
}

/* Adds as many of the bytes that follow as are wanted, or none at the end of the file. */
static bool read_more(const struct file_rest *rest, int64_t origin, struct buffer *bytes, size_t wanted,
                      struct error *error)
{
    for (ssize_t got = 1; wanted > 0 && got > 0; wanted -= (size_t)got) {
        got = pread(rest->file, buffer_reserve(bytes, wanted), wanted, origin + (int64_t)bytes->length);
        if (got < 0) {
            return error_set(error, "cannot read %s: %s", rest->name, strerror(errno));
        }
        bytes->length += (size_t)got;
    }
    return true;
}

/* Where the line that begins at `start` ends: at a newline, the end of the file, or the limit. */
static bool find_far_end(const struct file_rest *rest, int64_t origin, struct buffer *bytes, size_t start,
                         size_t *end, struct error *error)
{
    const char *newline = NULL;
    for (size_t had = 0;
         newline == NULL && had < bytes->length && bytes->length - start < RECORD_BYTES_MAX;) {
        had = bytes->length;
        if (!read_more(rest, origin, bytes, had - start + SLACK_BYTES, error)) {
            return false;
        }
        newline = memchr(bytes->data + had, rest->newline, bytes->length - had);
    }
    *end = newline != NULL ? (size_t)(newline - bytes->data) : bytes->length;
    return true;
}

/* Stops before a line that is too long, and then sets `is_too_long`. */
static bool find_lines(const struct line_blocks_request *request, struct record_block *block, uint32_t *lines,
                       bool *is_too_long, struct error *error)
{
    const struct file_rest *rest = &request->rest;
    struct buffer *bytes = &block->bytes;
    /* The byte before the block shows whether a line begins with it. */
    size_t before = block->position > rest->position;
    int64_t origin = block->position - (int64_t)before;
    size_t limit = before + (size_t)LESSER((int64_t)request->block_bytes, rest->end - block->position);
    bytes->length = block->values.count = 0;
    if (!read_more(rest, origin, bytes, limit + SLACK_BYTES, error)) {
        return false;
    }
    if (bytes->length < limit) {
        return error_set(error, "%s became shorter while it was read", rest->name);
    }
    const char *newline = before > 0 ? memchr(bytes->data, rest->newline, limit) : NULL;
    size_t start = before == 0 ? 0 : newline != NULL ? (size_t)(newline - bytes->data) + 1 : limit;
    for (size_t end = 0; start < limit; start = end + 1, ++*lines) {
        newline = memchr(bytes->data + start, rest->newline, bytes->length - start);
        if (newline != NULL) {
            end = (size_t)(newline - bytes->data);
        } else if (!find_far_end(rest, origin, bytes, start, &end, error)) {
            return false;
        }
        if (end - start >= RECORD_BYTES_MAX) {
            *is_too_long = true;
            return true;
        }
        struct span line = byte_stream_trim_line((struct span){bytes->data + start, end - start});
        if (request->keeps(&line)) {
            LIST_PUSH(block->values, (struct block_value){(uint32_t)(line.data - bytes->data),
                                                          (uint32_t)line.length, *lines});
        }
    }
    return true;
}

static bool read_block(void *context, struct record_block *block, struct error *error)
{
    struct line_blocks *blocks = context;
    uint32_t lines = 0;
    bool is_too_long = false;
    bool ok = find_lines(blocks->request, block, &lines, &is_too_long, error);
    (void)pthread_mutex_lock(&blocks->lock);
    while (blocks->counted_to < block->position) {
        (void)pthread_cond_wait(&blocks->has_counted, &blocks->lock);
    }
    block->first_offset = blocks->next_line;
    blocks->next_line += lines;
    blocks->counted_to += (int64_t)blocks->request->block_bytes;
    (void)pthread_cond_broadcast(&blocks->has_counted);
    (void)pthread_mutex_unlock(&blocks->lock);
    return ok && (!is_too_long ||
                  byte_stream_refuse_length(blocks->request->rest.name, block->first_offset + lines, error));
}

bool line_blocks_read(const struct line_blocks_request *request, struct record_sink sink, struct error *error)
{
    const struct file_rest *rest = &request->rest;
    struct line_blocks blocks = {request, rest->position, .counted_to = rest->position,
                                 .next_line = rest->line};
    (void)pthread_mutex_init(&blocks.lock, NULL);
    (void)pthread_cond_init(&blocks.has_counted, NULL);
    bool ok = record_blocks_give(&(struct block_source){next_block, read_block, &blocks}, sink, error);
    (void)pthread_cond_destroy(&blocks.has_counted);
    (void)pthread_mutex_destroy(&blocks.lock);
    return ok;
}
