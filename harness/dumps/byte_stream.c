#include "dumps/byte_stream.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

#include "base/clock.h"
#include "base/encoding.h"
#include "wire/record.h"

enum {
    STEP_BYTES = 256 * 1024
};

struct byte_stream {
    const char *name;
    int file;           /* -1 once the file is read to its end, or if there is none */
    struct buffer read; /* as read from the file */
    struct span packed; /* what is left of it */
    bool gzip;
    z_stream inflater;
    ZSTD_DStream *unzstd;
    bool inside_frame;
    bool ended;
    bool has_utf8_mark;
    struct text_converter *encoding; /* NULL while the bytes are given as they are */
    struct buffer encoded;           /* not converted yet */
    struct buffer text;
    size_t position;
    char newline;
    int64_t line;
    int64_t bytes_read, size;
};

static bool read_file(struct byte_stream *source, struct buffer *into, struct error *error)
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

static bool decompress(struct byte_stream *source, struct error *error)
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

static bool read_bytes(struct byte_stream *source, struct error *error)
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

/* Converts the text from `start` on. */
static bool convert(struct byte_stream *source, size_t start, struct error *error)
{
    buffer_add(&source->encoded, span_after(buffer_span(&source->text), start));
    source->text.length = start;
    struct span rest = buffer_span(&source->encoded);
    if (!encoding_convert(source->encoding, &source->text, &rest, source->ended, error)) {
        byte_stream_skip(source, source->text.length - source->position);
        return error_prefix(error, "%s:%lld", source->name, (long long)source->line);
    }
    if (rest.length > 0) {
        memmove(source->encoded.data, rest.data, rest.length);
    }
    source->encoded.length = rest.length;
    return true;
}

static bool fill(struct byte_stream *source, struct error *error)
{
    size_t start = source->text.length;
    return read_bytes(source, error) && (source->encoding == NULL || convert(source, start, error));
}

bool byte_stream_peek(struct byte_stream *source, size_t wanted, struct span *ahead, struct error *error)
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

static bool detect_compression(struct byte_stream *source, struct error *error)
{
    struct span start;
    if (!byte_stream_peek(source, 4, &start, error)) {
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

static void find_newline(struct byte_stream *source)
{
    struct span text = buffer_span(&source->text);
    source->newline = !span_contains(text, span_of("\n")) && span_contains(text, span_of("\r")) ? '\r' : '\n';
}

bool byte_stream_read_as_text(struct byte_stream *source, const char *encoding, struct error *error)
{
    if (source->encoding != NULL) {
        return true;
    }
    if (!encoding_open(&source->encoding, source->has_utf8_mark ? NULL : encoding, error) ||
        !convert(source, source->position, error)) {
        return false;
    }
    find_newline(source);
    return true;
}

static bool read_mark(struct byte_stream *source, struct error *error)
{
    struct span ahead;
    if (!byte_stream_peek(source, STEP_BYTES, &ahead, error)) {
        return false;
    }
    find_newline(source);
    const char *marked = encoding_of_mark(ahead);
    /* Payloads stay bytes under that mark, as they do with none. */
    source->has_utf8_mark = span_is(span_of(marked), "UTF-8");
    source->position = source->has_utf8_mark ? 3 : 0;
    return marked == NULL || source->has_utf8_mark || byte_stream_read_as_text(source, marked, error);
}

bool byte_stream_open(struct byte_stream **out, const char *path, struct span content, struct error *error)
{
    bool standard_input = strcmp(path, "-") == 0;
    int file = content.data != NULL ? -1
               : standard_input     ? dup(STDIN_FILENO)
                                    : open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0 && content.data == NULL) {
        return error_set(error, "cannot open %s: %s", path, strerror(errno));
    }
    struct byte_stream *source = memory_new(1, sizeof *source);
    *source = (struct byte_stream){.name = standard_input ? "standard input" : path, .file = file, .line = 1};
    struct stat status;
    source->size = file >= 0 && fstat(file, &status) == 0 && S_ISREG(status.st_mode) ? status.st_size : 0;
    buffer_add(&source->text, content);
    if (!detect_compression(source, error) || !read_mark(source, error)) {
        byte_stream_close(source);
        return false;
    }
    *out = source;
    return true;
}

void byte_stream_close(struct byte_stream *source)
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
    encoding_close(source->encoding);
    buffer_free(&source->encoded);
    buffer_free(&source->read);
    buffer_free(&source->text);
    free(source);
}

bool byte_stream_refuse_length(const char *name, int64_t line, struct error *error)
{
    return error_set(
        error, "%s:%lld: a record is longer than the limit of %d MiB; is a quote or a bracket left open?",
        name, (long long)line, RECORD_BYTES_MAX >> 20);
}

enum read_result byte_stream_peek_more(struct byte_stream *source, struct span *ahead, struct error *error)
{
    size_t had = ahead->length;
    if (had >= RECORD_BYTES_MAX) {
        (void)byte_stream_refuse_length(source->name, source->line, error);
        return READ_FAILED;
    }
    if (!byte_stream_peek(source, LESSER(had * 2 + 1, RECORD_BYTES_MAX), ahead, error)) {
        return READ_FAILED;
    }
    return ahead->length > had ? READ_OK : READ_END;
}

void byte_stream_skip(struct byte_stream *source, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        source->line += source->text.data[source->position++] == source->newline;
    }
}

void byte_stream_skip_bytes(struct byte_stream *source, size_t length)
{
    source->position += length;
}

enum read_result byte_stream_read_line(struct byte_stream *source, struct span *line, struct error *error)
{
    struct span ahead = span_after(buffer_span(&source->text), source->position);
    const char *end = NULL;
    while ((end = memchr(ahead.data, source->newline, ahead.length)) == NULL) {
        enum read_result more = byte_stream_peek_more(source, &ahead, error);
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
    *line = byte_stream_trim_line(*line);
    return READ_OK;
}

bool byte_stream_find_rest(const struct byte_stream *source, struct file_rest *rest)
{
    if (source->file < 0 || source->size == 0 || source->gzip || source->unzstd != NULL ||
        source->encoding != NULL) {
        return false;
    }
    /* Standard input may be a file that was not at its start. */
    int64_t position = lseek(source->file, 0, SEEK_CUR) - (int64_t)(source->text.length - source->position);
    *rest =
        (struct file_rest){source->name, source->file, position, source->size, source->line, source->newline};
    return position >= 0 && position < source->size;
}

int64_t byte_stream_line(const struct byte_stream *source)
{
    return source->line;
}

const char *byte_stream_name(const struct byte_stream *source)
{
    return source->name;
}

int64_t byte_stream_bytes_read(const struct byte_stream *source)
{
    return source->bytes_read;
}

int64_t byte_stream_size(const struct byte_stream *source)
{
    return source->size;
}
