#include "events/schema_encoder.h"

#include "wire/field_reader.h"

void schema_encoder_free(struct schema_encoder *encoder)
{
    value_writer_free(&encoder->writer);
    buffer_free(&encoder->key);
    buffer_free(&encoder->value);
    buffer_free(&encoder->json);
    arena_free(&encoder->scratch);
}

static void begin_part(const struct schema_encoder *encoder, const struct cached_schema *schema,
                       struct buffer *out)
{
    out->length = 0;
    if (encoder->writer.input->wire.framing != FRAMING_NONE) {
        buffer_add(out, schema_id_span(&schema->schema_id));
        buffer_add(out, schema->schema->message_indexes);
    }
}

static bool write_part(struct schema_encoder *encoder, const struct cached_schema *schema, const char *path,
                       const struct value *value, struct buffer *out)
{
    begin_part(encoder, schema, out);
    return schema->schema->format->write(&encoder->writer, out, schema->schema, span_of(path), value);
}

/* A key that is a record, where the contract names no field of it, takes the event's fields of those names.
 */
static bool write_key(struct schema_encoder *encoder, const struct cached_schema *schema, struct span bytes,
                      const struct value *event)
{
    struct value key = {bytes.data != NULL ? VALUE_STRING : VALUE_NULL, bytes};
    const char *path = "@key";
    if (schema->schema->is_record &&
        (!span_starts(bytes, "{") || json_parse(bytes, 0, &key, &encoder->scratch) != NULL)) {
        key = *event;
        path = "";
    } else if (bytes.data == NULL) {
        return true;
    }
    return write_part(encoder, schema, path, &key, &encoder->key);
}

const char *schema_encoder_write(struct schema_encoder *encoder, const struct input *input, bool invents,
                                 int64_t time_ms, struct record *record)
{
    const struct wire *wire = &input->wire;
    struct value_writer *writer = &encoder->writer;
    struct value event = {0};
    arena_reset(&encoder->scratch);
    if ((wire->key.format != NULL && wire->key.model == NULL) ||
        (wire->value.format != NULL && wire->value.model == NULL)) {
        return arena_printf(&encoder->scratch, "the contract gives no %s schema to write it with",
                            wire_title(wire));
    }
    const char *problem = json_parse(record->value, 0, &event, &encoder->scratch);
    if (problem != NULL) {
        return problem;
    }
    writer->input = input;
    writer->invents = invents;
    writer->noise = span_hash(record->value);
    writer->time_ms = time_ms;
    encoder->key.length = 0;
    if ((wire->key.format != NULL && !write_key(encoder, wire->key.model, record->key, &event)) ||
        (wire->value.format != NULL &&
         !write_part(encoder, wire->value.model, "", &event, &encoder->value))) {
        return writer->problem;
    }
    record->key = encoder->key.length > 0 ? buffer_span(&encoder->key) : record->key;
    record->value = wire->value.format != NULL ? buffer_span(&encoder->value) : record->value;
    return NULL;
}

static bool read_as_json(struct schema_encoder *encoder, const struct schema *writer, struct span body)
{
    encoder->json.length = 0;
    return writer->format->to_json(&encoder->json, writer, body) == NULL;
}

/* JSON gives a logical time as ISO 8601, and the contract may want it otherwise. */
static void reformat_times(struct schema_encoder *encoder, const struct input *input, struct record *record)
{
    struct field_reader *field_reader = field_reader_new(0);
    for (size_t i = 0; i < input->field_count; i++) {
        (void)field_reader_add(field_reader, input->fields[i].path);
    }
    for (int i = 0; i < (int)input->field_count; i++) {
        const struct field *field = &input->fields[i];
        struct value *values = NULL;
        const char *problem = NULL;
        int64_t time_ms = 0;
        if (field->type != FIELD_TIMESTAMP ||
            field_reader_read(field_reader, record, &values, &problem) != FIELDS_READ ||
            timestamp_parse(&field->format, values[i].text, &time_ms) ||
            !timestamp_parse(&(struct time_format){.zone = field->format.zone}, values[i].text, &time_ms)) {
            continue;
        }
        struct value time = event_time_value(field, time_ms, &encoder->key);
        if (event_replace(&(struct event){.values = values, .field_reader = field_reader}, i, &time, record,
                          &encoder->value)) {
            encoder->json.length = 0;
            buffer_add(&encoder->json, record->value);
            record->value = buffer_span(&encoder->json);
        }
    }
    field_reader_free(field_reader);
}

const char *schema_encoder_convert(struct schema_encoder *encoder, const struct input *input,
                                   struct record *record)
{
    const struct wire *wire = &input->wire;
    struct frame frame;
    const struct cached_schema *writer = frame_find(record, PART_VALUE, &frame) && !frame.in_header
                                             ? schema_cache_peek(wire->cache, &frame.schema_id)
                                             : NULL;
    bool is_from_container = writer != NULL && writer->schema != NULL && writer->is_local;
    bool stays =
        is_from_container && wire->value.format == writer->schema->format && wire->framing != FRAMING_NONE;
    if ((!is_from_container && !wire_has_schemas(wire)) || (stays && wire->key.format == NULL)) {
        return NULL;
    }
    struct record plain = *record;
    if (is_from_container && read_as_json(encoder, writer->schema, frame.body)) {
        plain.value = buffer_span(&encoder->json);
        if (wire->value.format == NULL) {
            reformat_times(encoder, input, &plain);
        }
    }
    struct input target = *input;
    target.wire.value.format = stays ? NULL : wire->value.format;
    const char *problem = schema_encoder_write(encoder, &target, false, 0, &plain);
    if (problem == NULL) {
        record->key = plain.key;
        record->value = stays ? record->value : plain.value;
    }
    return problem;
}

bool schema_encoder_rewrite(struct schema_encoder *encoder, const struct input *input,
                            const struct cached_schema *schema, struct span additions, int64_t time_ms,
                            struct record *record)
{
    const struct wire_format *format = schema->schema->format;
    struct frame frame;
    const struct schema *older = frame_open(&input->wire, record, PART_VALUE, &frame);
    encoder->writer.input = input;
    encoder->writer.invents = true;
    encoder->writer.noise = span_hash(record->value);
    encoder->writer.time_ms = time_ms;
    bool ok = older != NULL && older->format == format;
    if (ok && format->write_newer != NULL) {
        begin_part(encoder, schema, &encoder->value);
        ok = format->write_newer(&encoder->writer, &encoder->value, schema->schema, older, frame.body,
                                 &(struct value){VALUE_OBJECT, additions});
    } else if (ok) {
        ok = read_as_json(encoder, older, frame.body) && encoder->json.data[0] == '{' &&
             write_part(encoder, schema, "", &(struct value){VALUE_OBJECT, buffer_span(&encoder->json)},
                        &encoder->value);
    }
    record->value = ok ? buffer_span(&encoder->value) : record->value;
    return ok;
}
