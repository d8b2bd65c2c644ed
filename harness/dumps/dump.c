#include "dumps/dump.h"

#include <ctype.h>

#include "dumps/partition_merge.h"
#include "wire/record_block.h"

extern const struct dump_format dump_avro, dump_parquet, dump_console, dump_json, dump_table;

/* The first that recognises a file reads it. */
static const struct dump_format *const formats[] = {&dump_avro, &dump_parquet, &dump_console, &dump_json,
                                                    &dump_table};

static const struct {
    const char *magic;
    const char *advice;
} foreign_files[] = {
    {"PK\x03\x04", "a zip archive or an Excel workbook; unpack it, or save the sheet as CSV"},
    {"\xd0\xcf\x11\xe0", "an Excel workbook; save the sheet as CSV"},
    {"SQLite format 3", "an SQLite database; export its rows as CSV"},
};

void dump_request_free(struct dump_request *request)
{
    free(request->columns.items);
    buffer_free(&request->notes);
}

void dump_request_events(struct dump_request *request, const struct input *input)
{
    request->cache = input->wire.cache;
    for (int i = 0; i < (int)input->field_count; i++) {
        const struct field *field = &input->fields[i];
        if (field->list_path != NULL) {
            LIST_PUSH(request->columns, (struct column){field->list_path, FIELD_ANY});
        } else if (field->lookup < 0) {
            LIST_PUSH(request->columns, (struct column){field->path, field->type, &field->format,
                                                        i == input->time || i == input->id, true});
        }
    }
}

static bool same_letters(struct span heading, const char *name)
{
    size_t at = 0;
    for (;; at++, name++) {
        while (at < heading.length && strchr(" _-.\"", heading.data[at]) != NULL) {
            at++;
        }
        name += strspn(name, " _-.");
        if (at == heading.length || *name == '\0' ||
            tolower((unsigned char)heading.data[at]) != tolower((unsigned char)*name)) {
            return at == heading.length && *name == '\0';
        }
    }
}

const struct column *dump_find_column(const struct dump_request *request, struct span name)
{
    const struct column *similar = NULL;
    for (size_t i = 0; i < request->columns.count; i++) {
        const struct column *column = &request->columns.items[i];
        if (span_is(name, column->name)) {
            return column;
        }
        similar = similar == NULL && same_letters(name, column->name) ? column : similar;
    }
    return similar;
}

bool dump_is_tool_noise(struct span line)
{
    if (line.length > 0 && line.data[0] == '{') {
        return false;
    }
    line = span_trim(line);
    bool client_log = line.length > 2 && line.data[0] == '%' && line.data[2] == '|';
    return line.length == 0 || client_log || span_is(line, "\x1a") || span_starts(line, "```") ||
           span_starts(line, "% Reached end of topic") || span_starts(line, "% Auto-selecting") ||
           span_starts(line, "Processed a total of ");
}

struct span dump_next_line(struct span *sample)
{
    struct span line = {0};
    char newline = span_contains(*sample, span_of("\n")) ? '\n' : '\r';
    while (sample->data != NULL && dump_is_tool_noise(line)) {
        line = span_split(sample, newline);
    }
    return dump_is_tool_noise(line) ? span_of("") : line;
}

struct ordering {
    struct record_sink sink;
    struct partition_merge *merge;
    const struct resources *resources;
    const struct byte_stream *source;
    int64_t count;
};

static bool take_record(void *context, const struct record *record, struct error *error)
{
    enum {
        SHOW_EVERY_RECORDS = 4096
    };
    struct ordering *ordering = context;
    if (ordering->count++ % SHOW_EVERY_RECORDS == 0) {
        resources_show(*ordering->resources, "reading", "bytes", byte_stream_bytes_read(ordering->source),
                       byte_stream_size(ordering->source));
    }
    return record->partition == PARTITION_NONE ? ordering->sink.take(ordering->sink.context, record, error)
                                               : partition_merge_add(ordering->merge, record, error);
}

static bool take_blocks(void *context, const struct block_source *source, struct error *error)
{
    return record_blocks_give(source, ((struct ordering *)context)->sink, error);
}

static bool find_format(const struct dump_format **out, struct byte_stream *source, struct error *error)
{
    struct span sample;
    if (!byte_stream_peek(source, DUMP_SAMPLE_BYTES, &sample, error)) {
        return false;
    }
    for (size_t i = 0; i < COUNT_OF(foreign_files); i++) {
        if (span_starts(sample, foreign_files[i].magic)) {
            return error_set(error, "%s is %s", byte_stream_name(source), foreign_files[i].advice);
        }
    }
    size_t format = 0;
    while (format + 1 < COUNT_OF(formats) && !formats[format]->recognises(span_trim(sample))) {
        format++;
    }
    *out = formats[format];
    return true;
}

bool dump_open(struct byte_stream **out, const struct dump_request *request, struct error *error)
{
    struct byte_stream *source = NULL;
    const struct dump_format *format = NULL;
    if (!byte_stream_open(&source, request->path, request->content, error) ||
        !find_format(&format, source, error) ||
        (format == &dump_table && !byte_stream_read_as_text(source, request->encoding, error))) {
        byte_stream_close(source);
        return false;
    }
    *out = source;
    return true;
}

bool dump_read(struct dump_request *request, struct record_sink sink, struct error *error)
{
    struct byte_stream *source = NULL;
    const struct dump_format *format = NULL;
    if (!dump_open(&source, request, error) || !find_format(&format, source, error)) {
        byte_stream_close(source);
        return false;
    }
    struct ordering ordering = {sink, partition_merge_new(request->resources), &request->resources, source};
    int64_t repeated = 0;
    request->is_table = format == &dump_table;
    bool ok =
        format->read(request, source, (struct record_sink){take_record, &ordering, take_blocks}, error) &&
        (partition_merge_drain(ordering.merge, sink, &repeated, error) ||
         error_prefix(error, "%s", byte_stream_name(source)));
    if (repeated > 0) {
        buffer_printf(&request->notes,
                      "%s: %lld records are in the dump twice, at the same offset; each was read once\n",
                      byte_stream_name(source), (long long)repeated);
    }
    partition_merge_free(ordering.merge);
    byte_stream_close(source);
    return ok;
}

bool dump_read_lines(const char *path, struct record_sink sink, struct error *error)
{
    struct byte_stream *source = NULL;
    struct record record = {PARTITION_NONE, .timestamp_ms = TIME_NONE};
    enum read_result result =
        byte_stream_open(&source, path, (struct span){0}, error) ? READ_OK : READ_FAILED;
    while (result == READ_OK && (result = byte_stream_read_line(source, &record.value, error)) == READ_OK) {
        record.offset++;
        result = sink.take(sink.context, &record, error) ? READ_OK : READ_FAILED;
    }
    byte_stream_close(source);
    return result == READ_END;
}
