#include "wire/value_writer.h"

#include <ctype.h>

#include "base/random.h"

enum {
    VALUES_FREE = 1 << 18,
    VALUES_PER_BYTE = 16
};

void value_writer_free(struct value_writer *writer)
{
    buffer_free(&writer->path);
    buffer_free(&writer->text);
    arena_free(&writer->scratch);
}

void value_writer_begin(struct value_writer *writer, struct span path, size_t length)
{
    arena_reset(&writer->scratch);
    writer->path.length = 0;
    buffer_add(&writer->path, path);
    writer->budget = VALUES_FREE + VALUES_PER_BYTE * (int64_t)length;
    writer->invented = 0;
}

bool value_writer_refuse(struct value_writer *writer, const char *title, const char *type,
                         const struct value *value)
{
    struct span path = writer->path.length > 0 ? buffer_span(&writer->path) : span_of("the record");
    writer->problem =
        value->kind == VALUE_ABSENT
            ? arena_printf(&writer->scratch, "%.*s is missing", SPAN_SHORT(path))
            : arena_printf(&writer->scratch, "%.*s is %.*s, which does not fit the %s type %.160s",
                           SPAN_SHORT(path), SPAN_SHORT(value->text), title, type);
    return false;
}

uint64_t value_writer_draw(const struct value_writer *writer, const struct value *value)
{
    return value_is_null(value)
               ? random_mix(writer->noise + span_hash(buffer_span(&writer->path)) + (uint64_t)writer->budget)
               : span_hash(value->text);
}

const struct time_format *value_writer_time_format(const struct value_writer *writer)
{
    /* Debezium's rows are under `before` and `after`. */
    struct span written = buffer_span(&writer->path);
    if (writer->input != NULL && writer->input->changes == CHANGES_DEBEZIUM &&
        (span_starts(written, "before.") || span_starts(written, "after."))) {
        (void)span_split(&written, '.');
    }
    for (size_t i = 0; writer->input != NULL && i < writer->input->field_count; i++) {
        const struct field *field = &writer->input->fields[i];
        struct span path = span_of(field->path);
        path = span_after(path, span_starts(path, "@value.") ? strlen("@value.") : 0);
        if (field->type == FIELD_TIMESTAMP && path.data != NULL && span_equal(path, written)) {
            return &field->format;
        }
    }
    return writer->time_format;
}

bool value_writer_read_time(const struct value_writer *writer, struct span text, int64_t *time_ms)
{
    const struct time_format *format = value_writer_time_format(writer);
    return (format != NULL && timestamp_parse(format, text, time_ms)) ||
           timestamp_parse(&(struct time_format){.zone = format != NULL ? format->zone : NULL}, text,
                           time_ms);
}

int64_t value_writer_past_ms(const struct value *value, int digits)
{
    struct span text = value->text;
    int64_t rest = 0;
    (void)span_split(&text, '.');
    size_t given = 0;
    while (value->kind == VALUE_STRING && given < text.length && isdigit((unsigned char)text.data[given])) {
        given++;
    }
    for (size_t i = 3; i < (size_t)digits; i++) {
        rest = rest * 10 + (i < given ? text.data[i] - '0' : 0);
    }
    return rest;
}
