#include "codec/source.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

#include "base/clock.h"
#include "base/text.h"
#include "codec/record.h"

enum {
    STEP_BYTES = 256 * 1024,
    WIDE_BYTES_MAX = 1 << 30
};

struct source {
    const char *name;
    int file;           /* -1 once the file is read to its end, or if there is none */
    struct buffer read; /* as read from the file */
    struct span packed; /* what is left of it */
    bool gzip;
    z_stream inflater;
    ZSTD_DStream *unzstd;
    bool inside_frame;
    bool ended;
    struct buffer text;
    size_t position;
    char newline;
    int64_t line;
    int64_t bytes_read, size;
};

static bool read_file(struct source *source, struct buffer *into, struct error *error)
{
    char *to = buffer_reserve(into, STEP_BYTES);
    ssize_t got = source->file < 0 ? 0 : read(source->file, to, STEP_BYTES);
    if (!clock_check(error)) {
        return false;
    }
    if (got < 0) {
        return error_set(error, "cannot read %s: %s", source->name, strerror(errno));
    }
    if (got == 0 && source->file >= 0) {
        (void)close(source->file);
        source->file = -1;
    }
    into->length += (size_t)got;
    source->bytes_read += got;
    return true;
}

static bool decompress(struct source *source, struct error *error)
{
    char *to = buffer_reserve(&source->text, STEP_BYTES);
    ZSTD_inBuffer in = {source->packed.data, source->packed.length, 0};
    ZSTD_outBuffer out = {to, STEP_BYTES, 0};
    bool damaged = false;
    if (source->gzip) {
        z_stream *stream = &source->inflater;
        stream->next_in = (Bytef *)in.src;
        stream->avail_in = (uInt)in.size;
        stream->next_out = (Bytef *)to;
        stream->avail_out = STEP_BYTES;
        int status = inflate(stream, Z_NO_FLUSH);
        in.pos = in.size - stream->avail_in;
        out.pos = STEP_BYTES - stream->avail_out;
        source->inside_frame = status != Z_STREAM_END;
        damaged = status == Z_STREAM_END ? inflateReset(stream) != Z_OK : status != Z_OK;
    } else {
        size_t status = ZSTD_decompressStream(source->unzstd, &out, &in);
        source->inside_frame = status != 0;
        damaged = ZSTD_isError(status);
    }
    source->packed = span_after(source->packed, in.pos);
    source->text.length += out.pos;
    return (!damaged && in.pos + out.pos > 0) || error_set(error, "%s: the %s data is damaged or cut short",
                                                           source->name, source->gzip ? "gzip" : "zstd");
}

static bool fill(struct source *source, struct error *error)
{
    if (!source->gzip && source->unzstd == NULL) {
        bool ok = read_file(source, &source->text, error);
        source->ended = source->file < 0;
        return ok;
    }
    if (source->packed.length == 0) {
        source->read.length = 0;
        if (!read_file(source, &source->read, error)) {
            return false;
        }
        source->packed = buffer_span(&source->read);
    }
    source->ended = source->packed.length == 0 && !source->inside_frame;
    return source->ended || decompress(source, error);
}

bool source_peek(struct source *source, size_t wanted, struct span *ahead, struct error *error)
{
    struct buffer *text = &source->text;
    while (text->length - source->position < wanted && !source->ended) {
        if (source->position > 0 && text->data != NULL) {
            memmove(text->data, text->data + source->position, text->length - source->position);
            text->length -= source->position;
            source->position = 0;
        }
        if (!fill(source, error)) {
            return false;
        }
    }
    *ahead = span_after(buffer_span(text), source->position);
    return true;
}

static bool detect_compression(struct source *source, struct error *error)
{
    struct span start;
    if (!source_peek(source, 4, &start, error)) {
        return false;
    }
    source->gzip = span_starts(start, "\x1f\x8b");
    if (!source->gzip && !span_starts(start, "\x28\xb5\x2f\xfd")) {
        return true;
    }
    if (source->gzip ? inflateInit2(&source->inflater, 16 + MAX_WBITS) != Z_OK
                     : (source->unzstd = ZSTD_createDStream()) == NULL) {
        memory_exhausted();
    }
    source->read = source->text;
    source->packed = buffer_span(&source->read);
    source->text = (struct buffer){0};
    source->ended = false;
    return true;
}

static const char *wide_encoding(struct span start)
{
    if (span_starts(start, "\xff\xfe") || span_starts(start, "\xfe\xff")) {
        return "UTF-16";
    }
    const char *bytes = start.data;
    if (start.length < 4 || (bytes[0] == 0) == (bytes[1] == 0) || (bytes[0] == 0) != (bytes[2] == 0) ||
        (bytes[1] == 0) != (bytes[3] == 0)) {
        return NULL;
    }
    return bytes[0] == 0 ? "UTF-16BE" : "UTF-16LE";
}

static bool detect_encoding(struct source *source, struct error *error)
{
    struct span ahead;
    if (!source_peek(source, STEP_BYTES, &ahead, error)) {
        return false;
    }
    const char *encoding = wide_encoding(ahead);
    if (encoding != NULL) {
        struct buffer converted = {0};
        if (!source_peek(source, WIDE_BYTES_MAX, &ahead, error)) {
            return false;
        }
        bool ok = source->ended && text_add_converted(&converted, ahead, encoding);
        buffer_free(&source->text);
        source->text = converted;
        ahead = buffer_span(&source->text);
        if (!ok) {
            return error_set(
                error,
                "%s is UTF-16, and is damaged or past the limit of 1 GiB for that encoding; save it as UTF-8",
                source->name);
        }
    }
    source->position = span_starts(ahead, "\xef\xbb\xbf") ? 3 : 0;
    source->newline =
        !span_contains(ahead, span_of("\n")) && span_contains(ahead, span_of("\r")) ? '\r' : '\n';
    return true;
}

bool source_open(struct source **out, const char *path, struct span content, struct error *error)
{
    bool standard_input = strcmp(path, "-") == 0;
    int file = content.data != NULL ? -1
               : standard_input     ? dup(STDIN_FILENO)
                                    : open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0 && content.data == NULL) {
        return error_set(error, "cannot open %s: %s", path, strerror(errno));
    }
    struct source *source = memory_new(1, sizeof *source);
    *source = (struct source){.name = standard_input ? "standard input" : path, .file = file, .line = 1};
    struct stat status;
    source->size = file >= 0 && fstat(file, &status) == 0 && S_ISREG(status.st_mode) ? status.st_size : 0;
    buffer_add(&source->text, content);
    if (!detect_compression(source, error) || !detect_encoding(source, error)) {
        source_close(source);
        return false;
    }
    *out = source;
    return true;
}

void source_close(struct source *source)
{
    if (source == NULL) {
        return;
    }
    if (source->file >= 0) {
        (void)close(source->file);
    }
    if (source->gzip) {
        (void)inflateEnd(&source->inflater);
    }
    (void)ZSTD_freeDStream(source->unzstd);
    buffer_free(&source->read);
    buffer_free(&source->text);
    free(source);
}

enum read_result source_peek_more(struct source *source, struct span *ahead, struct error *error)
{
    size_t had = ahead->length;
    if (had >= RECORD_BYTES_MAX) {
        error_write(
            error, ERROR_INPUT,
            "%s:%lld: a record is longer than the limit of %d MiB; is a quote or a bracket left open?",
            source->name, (long long)source->line, RECORD_BYTES_MAX >> 20);
        return READ_FAILED;
    }
    if (!source_peek(source, LESSER(had * 2 + 1, RECORD_BYTES_MAX), ahead, error)) {
        return READ_FAILED;
    }
    return ahead->length > had ? READ_OK : READ_END;
}

void source_skip(struct source *source, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        source->line += source->text.data[source->position++] == source->newline;
    }
}

void source_skip_bytes(struct source *source, size_t length)
{
    source->position += length;
}

enum read_result source_read_line(struct source *source, struct span *line, struct error *error)
{
    struct span ahead = span_after(buffer_span(&source->text), source->position);
    const char *end = NULL;
    while ((end = memchr(ahead.data, source->newline, ahead.length)) == NULL) {
        enum read_result more = source_peek_more(source, &ahead, error);
        if (more == READ_FAILED || ahead.length == 0) {
            return more;
        }
        if (more == READ_END) {
            break;
        }
    }
    *line = end != NULL ? span_between(ahead.data, end) : ahead;
    source->position += line->length + (end != NULL);
    source->line++;
    while (line->length > 0 && line->data[line->length - 1] == '\r') {
        line->length--;
    }
    return READ_OK;
}

int64_t source_line(const struct source *source)
{
    return source->line;
}

const char *source_name(const struct source *source)
{
    return source->name;
}

int64_t source_bytes_read(const struct source *source)
{
    return source->bytes_read;
}

int64_t source_size(const struct source *source)
{
    return source->size;
}
