#include "packet/writer.h"

#include <errno.h>
#include <stdio.h>

#include "base/file.h"
#include "base/ordered_pool.h"
#include "base/version.h"
#include "events/change_splitter.h"
#include "packet/formats.h"
#include "packet/schema_collector.h"

enum {
    UNCOMMITTED_CHUNKS_MAX = 64
};

struct open_stream {
    struct packet_writer *writer;
    const char *name;
    struct chunk chunk;
    struct schema_collector collector;
    struct change_splitter splitter;
};

/* A chunk on its way through the compressing threads. */
struct closed_chunk {
    struct chunk chunk;
    struct open_stream *stream;
    bool may_name_schemas; /* in records of a block, which the collector has yet to see */
    bool is_for_reader;
    bool is_read; /* by it, with success */
    void *reader_state;
    void (*release_state)(void *state);
};

struct packet_writer {
    const char *path;
    const struct setup *setup;
    const struct commands *commands; /* of the first setup */
    struct buffer masked;
    struct database database;
    LIST(struct open_stream *) streams;
    struct ordered_pool *thread_pool;
    struct chunk_reader input_reader;
    bool has_input_reader; /* that has not failed */
    int uncommitted_chunks;
    bool is_reopened; /* so nothing is committed without the seal */
    struct arena arena;
};

static bool check(const struct packet_writer *writer, struct error *error)
{
    return database_ok(&writer->database) ||
           error_environment(error, "cannot write %s: %s", writer->path, writer->database.failure);
}

static void put_fact(struct packet_writer *writer, enum fact_table_id table, int64_t id, const void *fact)
{
    packet_contents_write_fact(&writer->database, table, id, fact);
}

static void add_attachment(void *context, const char *name, struct span content)
{
    struct packet_writer *writer = context;
    database_execute(&writer->database, "INSERT OR IGNORE INTO library VALUES (?, ?)",
                     WITH(TEXT(name), BLOB(content)));
}

static void add_setup(struct packet_writer *writer, const struct setup *setup)
{
    for (size_t i = 0; i < DOCUMENT_COUNT; i++) {
        if (setup->texts[i] != NULL) {
            database_execute(&writer->database, "INSERT INTO documents VALUES (?, ?)",
                             WITH(TEXT(document_names[i]), TEXT(setup->texts[i])));
        }
    }
    for (uint32_t i = 0; i < setup->attachments.contents.count; i++) {
        add_attachment(writer, interner_key(&setup->attachments.names, i).data,
                       setup->attachments.contents.items[i]);
    }
    for (size_t i = 0; i < setup->command_files.count; i++) {
        packet_set_text(writer, arena_printf(&writer->arena, META_COMMANDS_FROM "%zu", i + 1),
                        setup->command_files.items[i]);
    }
    if (setup->contract->input_count > 1) {
        packet_set_text(writer, META_INPUTS, contract_input_names(setup->contract, &writer->arena));
    }
    char hash[DIGEST_TEXT_SIZE];
    digest_of(span_of(setup->texts[DOCUMENT_CONTRACT]), hash);
    packet_set_text(writer, META_VERSION "harness", version_text);
    packet_set_text(writer, META_VERSION "contract", setup->contract->version);
    packet_set_text(writer, META_VERSION "contract_sha256", hash);
    packet_set_text(writer, META_VERSION "tzdata", zone_system_version(&writer->arena));
}

static void open_database(struct packet_writer *writer, const char *path)
{
    database_open(&writer->database, path, SQLITE_OPEN_READWRITE, PACKET_LOCK_WAIT_MS);
    /* The journal alone survives a killed process. Pages stay in memory until a commit, so that the file is
     * whole by itself at nearly every moment. */
    database_script(&writer->database,
                    "PRAGMA synchronous = OFF; PRAGMA cache_spill = OFF; PRAGMA page_size = 8192; BEGIN");
}

static void commit(struct packet_writer *writer)
{
    writer->uncommitted_chunks = 0;
    if (!writer->is_reopened) {
        database_script(&writer->database, "COMMIT; BEGIN");
    }
}

static bool compress_chunk(void *context, size_t worker, void *item, struct error *error)
{
    const struct chunk_reader *reader = &((const struct packet_writer *)context)->input_reader;
    struct closed_chunk *closed = item;
    struct error ignored;
    if (!chunk_read_block(&closed->chunk, error)) {
        return false;
    }
    struct record record = RECORD_OF_PLAIN_FILE;
    closed->may_name_schemas = false;
    for (size_t i = 0; closed->chunk.source != NULL && i < closed->chunk.block.values.count; i++) {
        record_block_fill(&closed->chunk.block, i, &record);
        closed->may_name_schemas |= schema_collector_may_want(&closed->stream->collector, &record);
    }
    closed->is_read = closed->is_for_reader &&
                      reader->read(reader->context, worker, closed->reader_state, &closed->chunk, &ignored);
    chunk_compress(&closed->chunk);
    return true;
}

static bool collect_schemas(struct open_stream *stream, const struct record *record, struct error *error)
{
    return !schema_collector_may_want(&stream->collector, record) ||
           schema_collector_inspect(&stream->collector, record,
                                    (struct schema_collector_sink){add_attachment, stream->writer}, error);
}

/* A failure to write is remembered, like every other. */
static bool store_chunk(void *context, void *item, struct error *error)
{
    struct packet_writer *writer = context;
    const struct closed_chunk *closed = item;
    const struct chunk *chunk = &closed->chunk;
    struct record record = RECORD_OF_PLAIN_FILE;
    for (size_t i = 0; closed->may_name_schemas && i < chunk->block.values.count; i++) {
        record_block_fill(&chunk->block, i, &record);
        if (!collect_schemas(closed->stream, &record, error)) {
            return false;
        }
    }
    if (closed->is_for_reader && writer->has_input_reader) {
        struct error ignored;
        writer->has_input_reader =
            closed->is_read &&
            writer->input_reader.finish(writer->input_reader.context, closed->reader_state, &ignored);
    }
    if (chunk->records == 0) {
        return true;
    }
    database_execute(&writer->database, "INSERT INTO chunks VALUES (NULL, ?, ?, ?, ?, ?)",
                     WITH(TEXT(closed->stream->name), INTEGER(chunk->records), INTEGER(chunk->packed_length),
                          TEXT(chunk->sha256), BLOB(buffer_span(&chunk->compressed))));
    if (++writer->uncommitted_chunks == UNCOMMITTED_CHUNKS_MAX) {
        commit(writer);
    }
    return chunk->source == NULL || check(writer, error);
}

static void release_chunk(void *item)
{
    struct closed_chunk *closed = item;
    chunk_release(&closed->chunk);
    if (closed->reader_state != NULL) {
        closed->release_state(closed->reader_state);
        free(closed->reader_state);
    }
}

static struct packet_writer *make_writer(const char *path, const struct setup *setup)
{
    struct packet_writer *writer = memory_new(1, sizeof *writer);
    writer->path = arena_text(&writer->arena, span_of(path));
    writer->setup = setup;
    writer->commands = &setup->commands;
    writer->thread_pool = ordered_pool_new(
        &(struct ordered_pool_plan){resources_threads(setup->resources), sizeof(struct closed_chunk), writer,
                                    compress_chunk, store_chunk, release_chunk});
    return writer;
}

struct packet_writer *packet_writer_reopen(const char *path, const struct setup *setup)
{
    struct packet_writer *writer = make_writer(path, setup);
    writer->is_reopened = true;
    open_database(writer, path);
    database_script(&writer->database, "DELETE FROM seal");
    return writer;
}

bool packet_writer_new(struct packet_writer **out, const char *path, const char *kind, const char *name,
                       const struct setup *setup, struct error *error)
{
    struct packet_writer *writer = make_writer(path, setup);
    /* The file gets its real name only once it can be opened. */
    const char *draft = arena_printf(&writer->arena, "%s.new", path);
    (void)remove(draft);
    if (!file_make_private(draft, error)) {
        packet_writer_free(writer);
        return false;
    }
    open_database(writer, draft);
    packet_format_create(&writer->database, PACKET_FORMAT);
    packet_set_text(writer, META_KIND, kind);
    packet_set_text(writer, META_NAME, name);
    add_setup(writer, setup);
    database_script(&writer->database, "COMMIT");
    if (database_ok(&writer->database) && rename(draft, path) != 0) {
        database_refuse(&writer->database, "%s", strerror(errno));
    }
    if (database_ok(&writer->database)) {
        database_close(&writer->database);
        open_database(writer, path);
    }
    if (!check(writer, error)) {
        (void)remove(draft);
        packet_writer_free(writer);
        return false;
    }
    *out = writer;
    return true;
}

void packet_writer_free(struct packet_writer *writer)
{
    if (writer == NULL) {
        return;
    }
    ordered_pool_free(writer->thread_pool);
    database_close(&writer->database);
    for (size_t i = 0; i < writer->streams.count; i++) {
        chunk_release(&writer->streams.items[i]->chunk);
        schema_collector_free(&writer->streams.items[i]->collector);
        change_splitter_release(&writer->streams.items[i]->splitter);
    }
    free(writer->streams.items);
    buffer_free(&writer->masked);
    arena_free(&writer->arena);
    free(writer);
}

static void prepare_chunk(void *context, void *item)
{
    struct closed_chunk *closed = item;
    closed->stream = context;
    const struct packet_writer *writer = closed->stream->writer;
    closed->is_for_reader = writer->has_input_reader && strcmp(closed->stream->name, STREAM_INPUT) == 0;
    if (closed->is_for_reader && closed->reader_state == NULL) {
        closed->reader_state = memory_new(1, writer->input_reader.state_size);
        closed->release_state = writer->input_reader.release;
    }
}

static bool close_chunk(struct open_stream *stream, struct error *error)
{
    if (stream->chunk.records == 0) {
        return true;
    }
    struct closed_chunk *closed = ordered_pool_item(stream->writer->thread_pool);
    struct buffer spare = closed->chunk.packed;
    chunk_empty(&closed->chunk);
    prepare_chunk(stream, closed);
    closed->chunk.records = stream->chunk.records;
    closed->chunk.packed = stream->chunk.packed;
    stream->chunk.packed = spare;
    chunk_empty(&stream->chunk);
    return ordered_pool_pass(stream->writer->thread_pool, error);
}

static bool take_record(void *context, const struct record *record, struct error *error)
{
    struct open_stream *stream = context;
    return collect_schemas(stream, record, error) &&
           (!chunk_add(&stream->chunk, record) || close_chunk(stream, error)) && check(stream->writer, error);
}

static bool take_blocks(void *context, const struct block_source *source, struct error *error)
{
    struct open_stream *stream = context;
    return close_chunk(stream, error) &&
           chunk_pass_blocks(stream->writer->thread_pool, source, prepare_chunk, stream, error);
}

void packet_set_input_reader(struct packet_writer *writer, struct chunk_reader reader)
{
    writer->input_reader = reader;
    writer->has_input_reader = true;
}

bool packet_input_was_read(const struct packet_writer *writer)
{
    return writer->has_input_reader;
}

struct record_sink packet_add_stream(struct packet_writer *writer, const char *name, const char *source)
{
    struct open_stream *stream = arena_new(&writer->arena, 1, sizeof *stream);
    *stream = (struct open_stream){writer, arena_text(&writer->arena, span_of(name))};
    schema_collector_begin(&stream->collector, writer->setup, name);
    LIST_PUSH(writer->streams, stream);
    put_fact(writer, TABLE_STREAMS, -1, &(struct stream_fact){name, source});
    stream->splitter = (struct change_splitter){writer->setup->contract, {take_record, stream, take_blocks}};
    return strcmp(name, STREAM_INPUT) == 0 ? change_splitter_input(&stream->splitter) : stream->splitter.sink;
}

struct record_sink packet_add_inputs(struct packet_writer *writer, const char *const *sources)
{
    const struct contract *contract = writer->setup->contract;
    const char *all = sources[0];
    for (size_t i = 0; contract->input_count > 1 && i < contract->input_count; i++) {
        const char *name = arena_printf(&writer->arena, STREAM_OF_INPUT "%s", contract->inputs[i].name);
        put_fact(writer, TABLE_STREAMS, -1, &(struct stream_fact){name, sources[i]});
        all = i > 0 ? arena_printf(&writer->arena, "%s, %s", all, sources[i]) : all;
    }
    return packet_add_stream(writer, STREAM_INPUT, all);
}

void packet_use_setup(struct packet_writer *writer, const struct setup *setup)
{
    writer->setup = setup;
}

/* It lasts until the next call. */
static const char *mask(struct packet_writer *writer, const char *text)
{
    writer->masked.length = 0;
    commands_mask(&writer->masked, writer->commands, span_of(text));
    return text != NULL ? buffer_text(&writer->masked) : NULL;
}

void packet_set_text(struct packet_writer *writer, const char *name, const char *value)
{
    put_fact(writer, TABLE_META, -1,
             &(struct meta_fact){name, facts_is_sentence(name) ? mask(writer, value) : value});
}

void packet_set_integer(struct packet_writer *writer, const char *name, int64_t value)
{
    char text[24];
    (void)snprintf(text, sizeof text, "%lld", (long long)value);
    packet_set_text(writer, name, text);
}

void packet_set_fault(struct packet_writer *writer, size_t index, const struct fault_fact *fault)
{
    struct fault_fact safe = *fault;
    safe.note = mask(writer, fault->note);
    put_fact(writer, TABLE_FAULTS, (int64_t)index, &safe);
}

void packet_set_partition(struct packet_writer *writer, const struct partition_fact *partition)
{
    uint64_t id = (uint64_t)partition->input * (PARTITION_NUMBER_MAX + 1) + (uint64_t)partition->partition;
    put_fact(writer, TABLE_PARTITIONS, (int64_t)id, partition);
}

void packet_add_step(struct packet_writer *writer, const struct step_fact *step)
{
    put_fact(writer, TABLE_STEPS, -1, step);
}

void packet_add_checkpoint(struct packet_writer *writer, const struct checkpoint_fact *checkpoint)
{
    put_fact(writer, TABLE_CHECKPOINTS, -1, checkpoint);
}

void packet_add_lag(struct packet_writer *writer, const struct lag_fact *lag)
{
    put_fact(writer, TABLE_LAGS, -1, lag);
}

void packet_add_log(struct packet_writer *writer, const struct log_fact *log)
{
    put_fact(writer, TABLE_LOGS, -1, &(struct log_fact){log->at_ms, log->source, mask(writer, log->line)});
}

void packet_add_notes(struct packet_writer *writer, int64_t at_ms, struct span lines)
{
    while (lines.length > 0) {
        packet_add_log(writer, &(struct log_fact){at_ms, "harness",
                                                  arena_text(&writer->arena, span_split(&lines, '\n'))});
    }
}

bool packet_writer_flush(struct packet_writer *writer, struct error *error)
{
    for (size_t i = 0; i < writer->streams.count; i++) {
        if (!close_chunk(writer->streams.items[i], error)) {
            return false;
        }
    }
    if (!ordered_pool_drain(writer->thread_pool, error)) {
        return false;
    }
    commit(writer);
    return check(writer, error);
}

bool packet_writer_finish(struct packet_writer *writer, struct error *error)
{
    char seal[DIGEST_TEXT_SIZE];
    if (!packet_writer_flush(writer, error)) {
        return false;
    }
    packet_format_seal(&writer->database, PACKET_FORMAT, seal);
    database_execute(&writer->database, "INSERT INTO seal VALUES (?)", WITH(TEXT(seal)));
    database_script(&writer->database, "COMMIT");
    return check(writer, error);
}
