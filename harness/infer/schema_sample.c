#include "infer/schema_sample.h"

#include "wire/json/write.h"
#include "wire/value_writer.h"

enum {
    EVENTS = 96,
    NAMES = 12, /* of a string that is not the ID */
    DEPTH_MAX = 3
};

/* The writer makes up whatever this leaves out. Here is only what the fields' names suggest: that the first
 * to be called an ID is unique, and that a long called a time is one. */
static void suggest(struct buffer *out, const struct wire_format *format, const void *record, int64_t number,
                    int64_t time_ms, int depth, bool *has_id)
{
    buffer_add_char(out, '{');
    struct schema_field field;
    for (size_t i = 0; format->field_at(record, i, &field); i++) {
        const char *name = field.name;
        const struct sample_column column = {.leaf = name};
        bool is_code = sample_column_says(&column, "id uuid guid") && field.kind != SCHEMA_FIELD_RECORD;
        bool is_time = !is_code && sample_column_says(&column, "time timestamp ts at");
        int64_t value = is_code && !*has_id ? number : number % NAMES;
        *has_id |= is_code;
        if (field.kind == SCHEMA_FIELD_RECORD && depth < DEPTH_MAX) {
            json_put(out, name);
            suggest(out, format, field.type, number, time_ms, depth + 1, has_id);
        } else if (field.kind == SCHEMA_FIELD_STRING && is_time) {
            json_put_time(out, name, time_ms);
        } else if (field.kind == SCHEMA_FIELD_STRING) {
            struct buffer text = {0};
            buffer_printf(&text, "%s-%lld", name, (long long)value + 1);
            json_put_span(out, name, buffer_span(&text));
            buffer_free(&text);
        } else if ((field.kind == SCHEMA_FIELD_LONG && is_time) || is_code) {
            json_put_integer(out, name, is_code ? value + 1 : time_ms);
        }
    }
    buffer_add_char(out, '}');
}

bool schema_sample_fill(struct event_sample *sample, const struct cached_schema *cached, struct error *error)
{
    const struct schema *schema = cached->schema;
    struct record_sink sink = event_sample_sink(sample);
    struct value_writer writer = {.invents = true, .ignores_defaults = true};
    struct buffer json = {0};
    struct buffer bytes = {0};
    bool ok = schema->is_record || error_set(error, "the schema is not a record's");
    sample->is_invented = true;
    for (int64_t i = 0; ok && i < EVENTS; i++) {
        bool has_id = false;
        writer.noise = (uint64_t)i << 32;
        writer.time_ms = calendar_days(2026, 3, 1) * DAY_MS + i * MINUTE_MS + i;
        json.length = bytes.length = 0;
        suggest(&json, schema->format, schema->root, i, writer.time_ms, 1, &has_id);
        buffer_add(&bytes, schema_id_span(&cached->schema_id));
        buffer_add(&bytes, schema->message_indexes);
        ok = (schema->format->write(&writer, &bytes, schema, span_of(""),
                                    &(struct value){VALUE_OBJECT, buffer_span(&json)}) ||
              error_set(error, "%s", writer.problem)) &&
             sink.take(sink.context, &(struct record){PARTITION_NONE, .value = buffer_span(&bytes)}, error);
    }
    value_writer_free(&writer);
    buffer_free(&json);
    buffer_free(&bytes);
    return ok;
}
