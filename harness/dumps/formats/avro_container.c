/* Avro's object container files. Each datum becomes a record framed with a local ID of the file's schema or,
 * for a caller with no schema cache, a record of JSON. */
#include <snappy-c.h>
#include <zlib.h>
#include <zstd.h>

#include "dumps/dump.h"
#include "schemas/schema_cache.h"
#include "wire/avro/flat.h"
#include "wire/record_block.h"

enum {
    MAGIC_BYTES = 4,
    SYNC_BYTES = 16,
    BLOCK_HEAD_BYTES_MAX = 20,
    CHECKSUM_BYTES = 4,
    HEADER_BYTES_MAX = SCHEMA_BYTES_MAX + (1 << 20),
    BLOCK_BYTES_MAX = 256 << 20,
    STEP_BYTES = 256 << 10
};

static const char DAMAGED[] = "its compressed data is damaged";
static const char TOO_LONG[] = "it is longer than the limit of 256 MiB";

typedef const char *expander(struct buffer *out, struct span packed);

static const char *expand_deflate(struct buffer *out, struct span packed)
{
    z_stream stream = {.next_in = (Bytef *)packed.data, .avail_in = (uInt)packed.length};
    int status = inflateInit2(&stream, -MAX_WBITS);
    while (status == Z_OK && out->length <= BLOCK_BYTES_MAX) {
        stream.next_out = (Bytef *)buffer_reserve(out, STEP_BYTES);
        stream.avail_out = STEP_BYTES;
        status = inflate(&stream, Z_NO_FLUSH);
        out->length += STEP_BYTES - stream.avail_out;
    }
    (void)inflateEnd(&stream);
    return status == Z_STREAM_END ? NULL : status == Z_OK ? TOO_LONG : DAMAGED;
}

static const char *expand_snappy(struct buffer *out, struct span packed)
{
    size_t length = 0;
    if (packed.length < CHECKSUM_BYTES ||
        snappy_uncompressed_length(packed.data, packed.length - CHECKSUM_BYTES, &length) != SNAPPY_OK) {
        return DAMAGED;
    }
    if (length > BLOCK_BYTES_MAX) {
        return TOO_LONG;
    }
    packed.length -= CHECKSUM_BYTES;
    uLong checksum = 0;
    for (size_t i = 0; i < CHECKSUM_BYTES; i++) {
        checksum = checksum << 8 | (unsigned char)packed.data[packed.length + i];
    }
    if (snappy_validate_compressed_buffer(packed.data, packed.length) != SNAPPY_OK ||
        snappy_uncompress(packed.data, packed.length, buffer_reserve(out, length), &length) != SNAPPY_OK) {
        return DAMAGED;
    }
    out->length = length;
    return crc32(0, (const Bytef *)out->data, (uInt)length) == checksum ? NULL : "its checksum is wrong";
}

static const char *expand_zstd(struct buffer *out, struct span packed)
{
    ZSTD_DStream *stream = ZSTD_createDStream();
    if (stream == NULL) {
        memory_exhausted();
    }
    ZSTD_inBuffer in = {packed.data, packed.length, 0};
    const char *problem = NULL;
    for (size_t pending = 1; problem == NULL && (pending > 0 || in.pos < in.size);) {
        size_t before = in.pos;
        ZSTD_outBuffer step = {buffer_reserve(out, STEP_BYTES), STEP_BYTES, 0};
        pending = ZSTD_decompressStream(stream, &step, &in);
        out->length += step.pos;
        problem = ZSTD_isError(pending) || (step.pos == 0 && in.pos == before) ? DAMAGED
                  : out->length > BLOCK_BYTES_MAX                              ? TOO_LONG
                                                                               : NULL;
    }
    (void)ZSTD_freeDStream(stream);
    return problem;
}

static const struct {
    const char *name;
    expander *expand;
} codecs[] = {
    {"null", NULL}, {"deflate", expand_deflate}, {"snappy", expand_snappy}, {"zstandard", expand_zstd}};

struct container {
    struct byte_stream *source;
    struct schema *owned;
    const struct avro_type *type;
    struct schema_id schema_id; /* none if records are to be JSON */
    expander *expand;
    char sync[SYNC_BYTES];
    int64_t records;
    /* The file's block at hand. */
    struct buffer expanded;
    struct avro_cursor in;
    int64_t records_left;
    size_t stored_bytes;
};

static bool recognises(struct span sample)
{
    return span_starts(sample, "Obj\x01");
}

static bool choose_codec(struct container *container, struct span name, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(codecs); i++) {
        if (span_is(name, codecs[i].name)) {
            container->expand = codecs[i].expand;
            return true;
        }
    }
    return error_set(error,
                     "its Avro codec is %.*s; those that can be read are null, deflate, snappy and zstandard",
                     SPAN_SHORT(name));
}

static bool read_header(struct container *container, struct dump_request *request, struct error *error)
{
    struct span ahead;
    if (!byte_stream_peek(container->source, HEADER_BYTES_MAX, &ahead, error)) {
        return false;
    }
    struct avro_cursor in = avro_cursor_of(span_after(ahead, MAGIC_BYTES));
    struct span schema = {0};
    struct span codec = span_of("null");
    bool ok = true;
    for (int64_t count = 1; ok && count > 0;) {
        ok = avro_read_block(&in, &count);
        for (int64_t i = 0; ok && i < count; i++) {
            struct span name = {0};
            struct span value = {0};
            ok = avro_read_bytes(&in, &name) && avro_read_bytes(&in, &value);
            schema = span_is(name, "avro.schema") ? value : schema;
            codec = span_is(name, "avro.codec") ? value : codec;
        }
    }
    if (!ok || in.end - in.at < SYNC_BYTES || schema.data == NULL) {
        return error_set(
            error, "the header of the Avro file is damaged or cut short, or longer than the limit of %d MiB",
            HEADER_BYTES_MAX >> 20);
    }
    memcpy(container->sync, in.at, SYNC_BYTES);
    if (!choose_codec(container, codec, error) ||
        !(avro_schema_parse(&container->owned, schema, NULL, 0, error) ||
          error_prefix(error, "its Avro schema"))) {
        return false;
    }
    byte_stream_skip_bytes(container->source, (size_t)((const char *)in.at - ahead.data) + SYNC_BYTES);
    container->type = container->owned->root;
    if (request->cache != NULL) {
        const struct cached_schema *cached = schema_cache_put(request->cache, NULL, container->owned);
        container->owned = NULL;
        container->type = cached->schema->root;
        container->schema_id = cached->schema_id;
    }
    return true;
}

/* A datum does not say where it ends, so after a bad one the rest of the block is lost: that is an error. */
static bool add_record(struct container *container, struct record_block *out, struct error *error)
{
    struct avro_cursor *in = &container->in;
    const char *start = (const char *)in->at;
    if (!avro_flat_skip(in, container->type) && !avro_skip(in, container->type)) {
        return error_set(error, "%s", in->problem);
    }
    struct span datum = span_between(start, (const char *)in->at);
    if (datum.length > RECORD_BYTES_MAX) {
        return error_set(error, "it is longer than the limit of %d MiB", RECORD_BYTES_MAX >> 20);
    }
    size_t before = out->bytes.length;
    if (container->schema_id.length > 0) {
        buffer_add(&out->bytes, (struct span){container->schema_id.bytes, SCHEMA_ID_NUMBER_BYTES});
        buffer_add(&out->bytes, datum);
    } else if ((in->problem = avro_to_json(&out->bytes, container->type, datum)) != NULL) {
        return error_set(error, "%s", in->problem);
    }
    LIST_PUSH(out->values, (struct block_value){(uint32_t)before, (uint32_t)(out->bytes.length - before),
                                                (uint32_t)out->values.count});
    container->records++;
    container->records_left--;
    return true;
}

static enum read_result open_block(struct container *container, struct error *error)
{
    if (container->in.at != container->in.end) {
        error_write(error, ERROR_INPUT, "its block is longer than its count of records says");
        return READ_FAILED;
    }
    byte_stream_skip_bytes(container->source, container->stored_bytes);
    container->stored_bytes = 0;
    struct span ahead;
    if (!byte_stream_peek(container->source, BLOCK_HEAD_BYTES_MAX, &ahead, error)) {
        return READ_FAILED;
    }
    if (ahead.length == 0) {
        return READ_END;
    }
    struct avro_cursor in = avro_cursor_of(ahead);
    int64_t count = 0;
    int64_t size = 0;
    if (!avro_read_long(&in, &count) || !avro_read_long(&in, &size) || count < 0 || size < 0 ||
        size > BLOCK_BYTES_MAX) {
        error_write(error, ERROR_INPUT, "its block is damaged, or longer than the limit of 256 MiB");
        return READ_FAILED;
    }
    size_t head = (size_t)((const char *)in.at - ahead.data);
    size_t whole = head + (size_t)size + SYNC_BYTES;
    if (!byte_stream_peek(container->source, whole, &ahead, error)) {
        return READ_FAILED;
    }
    struct span block = {ahead.data + head, (size_t)size};
    container->expanded.length = 0;
    const char *problem = ahead.length < whole ? "the file is cut short"
                          : memcmp(block.data + size, container->sync, SYNC_BYTES) != 0
                              ? "its block does not end with the file's sync marker"
                          : container->expand != NULL ? container->expand(&container->expanded, block)
                                                      : NULL;
    container->in = avro_cursor_of(container->expand != NULL ? buffer_span(&container->expanded) : block);
    container->records_left = count;
    container->stored_bytes = whole;
    if (problem != NULL || count > container->in.budget) {
        error_write(error, ERROR_INPUT, "%s",
                    problem != NULL ? problem : "it claims more records than its bytes can hold");
        return READ_FAILED;
    }
    return READ_OK;
}

static enum read_result next_records(void *context, struct record_block *out, struct error *error)
{
    struct container *container = context;
    enum read_result result = READ_OK;
    out->bytes.length = out->values.count = 0;
    out->first_offset = container->records + 1;
    while (result == READ_OK && out->bytes.length < RECORD_BLOCK_BYTES) {
        result = container->records_left == 0        ? open_block(container, error)
                 : add_record(container, out, error) ? READ_OK
                                                     : READ_FAILED;
    }
    if (result == READ_FAILED) {
        error_add_prefix(error, "%s, Avro record %lld", byte_stream_name(container->source),
                         (long long)container->records + 1);
    }
    return result == READ_END && out->values.count > 0 ? READ_OK : result;
}

/* Only a walk through them all shows where the records are, so next_records has done it. */
static bool keep_records(void *context, struct record_block *block, struct error *error)
{
    (void)context, (void)block, (void)error;
    return true;
}

static bool read_container(struct dump_request *request, struct byte_stream *source, struct record_sink sink,
                           struct error *error)
{
    struct container container = {source};
    bool ok =
        (read_header(&container, request, error) || error_prefix(error, "%s", byte_stream_name(source))) &&
        record_blocks_give(&(struct block_source){next_records, keep_records, &container}, sink, error);
    schema_free(container.owned);
    buffer_free(&container.expanded);
    return ok;
}

const struct dump_format dump_avro = {recognises, read_container};
