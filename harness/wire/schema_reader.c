#include "wire/schema_reader.h"

#include "base/interner.h"
#include "wire/foreign_frame.h"

struct writer_schema {
    struct schema_id schema_id;
    const struct cached_schema *cached; /* NULL if the bytes are no ID */
    const void *plan;
    const char *problem;
};

struct schema_reader {
    struct wire wire;
    enum record_part part;
    bool folds_case;
    struct value *values;
    LIST(struct field_slot) slots;
    /* This thread's own, so that only a new ID takes the schema cache's lock. */
    struct interner schema_ids;
    LIST(struct writer_schema) writers;
    size_t latest;
    struct writer_schema bare;
    const struct wire_format *format; /* of the last body */
    struct buffer scratch;            /* holds a converted body, or a problem */
    struct arena arena;
};

struct schema_reader *schema_reader_new(const struct wire *wire, enum record_part part, bool folds_case,
                                        struct value *values)
{
    struct schema_reader *reader = memory_new(1, sizeof *reader);
    *reader = (struct schema_reader){*wire, part, folds_case, values};
    return reader;
}

void schema_reader_free(struct schema_reader *reader)
{
    if (reader == NULL) {
        return;
    }
    for (size_t i = 0; i < reader->slots.count; i++) {
        buffer_free(&reader->slots.items[i].text);
    }
    buffer_free(&reader->scratch);
    free(reader->slots.items);
    free(reader->writers.items);
    interner_free(&reader->schema_ids);
    arena_free(&reader->arena);
    free(reader);
}

void schema_reader_add(struct schema_reader *reader, size_t index, struct span path,
                       struct field_request request)
{
    LIST_PUSH(reader->slots,
              (struct field_slot){arena_span(&reader->arena, path), request, &reader->values[index]});
}

const struct field_slot *schema_reader_slot(const struct schema_reader *reader, size_t index)
{
    for (size_t i = 0; i < reader->slots.count; i++) {
        if (reader->slots.items[i].value == &reader->values[index]) {
            return &reader->slots.items[i];
        }
    }
    return NULL;
}

static bool prepare(struct schema_reader *reader, struct writer_schema *writer, struct error *error)
{
    const struct encoding *encoding = wire_part(&reader->wire, reader->part);
    const struct cached_schema *cached = writer->cached;
    char schema_id[SCHEMA_ID_TEXT_SIZE];
    schema_id_write(&cached->schema_id, schema_id);
    if (cached->foreign != NULL) {
        return error_set(error, "its schema, %s, is %s, which is not supported as format: %s", schema_id,
                         cached->foreign, encoding->format->name);
    }
    if (cached->schema == NULL) {
        writer->problem = arena_printf(&reader->arena, "its schema ID, %s, is unknown", schema_id);
        return true;
    }
    const struct wire_format *format = cached->schema->format;
    if (!cached->is_local && format != encoding->format) {
        return error_set(error, "its schema, %s, is %s, and the format is %s", schema_id, format->title,
                         encoding->format->name);
    }
    const struct schema *own = encoding->schema != NULL ? encoding->schema->schema : NULL;
    writer->plan =
        format->plan_reading(cached->schema, own != NULL && own->format == format ? own : NULL,
                             reader->slots.items, reader->slots.count, reader->folds_case, &reader->arena);
    return writer->plan != NULL ||
           error_set(error, "its schema, %s, has too many ways to reach the fields", schema_id);
}

static bool find_writer(struct schema_reader *reader, const struct schema_id *schema_id,
                        const struct writer_schema **out, struct error *error)
{
    static const struct writer_schema nobody = {0};
    bool repeats = reader->writers.count > 0 && memcmp(reader->writers.items[reader->latest].schema_id.bytes,
                                                       schema_id->bytes, sizeof schema_id->bytes) == 0;
    size_t number = repeats ? reader->latest : interner_find(&reader->schema_ids, schema_id_span(schema_id));
    if (number == INTERNER_ABSENT) {
        struct writer_schema writer = {*schema_id};
        *out = &nobody;
        if (!frame_resolve(reader->wire.cache, &reader->wire, reader->part, schema_id, &writer.cached,
                           error)) {
            return false;
        }
        if (writer.cached == NULL) {
            return true;
        }
        if (!prepare(reader, &writer, error)) {
            return false;
        }
        number = interner_add(&reader->schema_ids, schema_id_span(schema_id));
        LIST_PUSH(reader->writers, writer);
    }
    reader->latest = number;
    *out = &reader->writers.items[number];
    return true;
}

static void clear(struct schema_reader *reader)
{
    for (size_t i = 0; i < reader->slots.count; i++) {
        *reader->slots.items[i].value = (struct value){0};
    }
}

static const char *run(struct schema_reader *reader, const struct writer_schema *writer, struct span body,
                       bool framed)
{
    const struct schema *schema = writer->cached->schema;
    reader->format = schema->format;
    if (framed && !writer->cached->is_local) {
        body = schema->format->body_from_registry(schema, body, &reader->scratch);
    }
    return schema->format->read_fields(writer->plan, body);
}

static const char *describe_unframed(struct schema_reader *reader, struct span bytes)
{
    if (bytes.data == NULL || bytes.length == 0) {
        return bytes.data == NULL ? "a tombstone (null value)" : "it is empty";
    }
    struct buffer *out = &reader->scratch;
    out->length = 0;
    if (bytes.data[0] == '{') {
        buffer_printf(out, "it is JSON, and the format is %s", reader->format->name);
    } else if (bytes.data[0] == 0) {
        buffer_printf(out, "the %s is cut short", reader->format->title);
    } else {
        buffer_printf(out, "it does not begin with the magic byte 0 of framed %s", reader->format->title);
    }
    return out->data;
}

const struct wire_format *schema_reader_format(const struct schema_reader *reader)
{
    return reader->format;
}

enum body_outcome schema_reader_read(struct schema_reader *reader, const struct record *record,
                                     struct value *root, const char **problem, struct error *error)
{
    const struct encoding *encoding = wire_part(&reader->wire, reader->part);
    struct span bytes = record_part(record, reader->part);
    const struct writer_schema *writer = NULL;
    struct frame frame;
    bool ok =
        !frame_find(record, reader->part, &frame) || find_writer(reader, &frame.schema_id, &writer, error);
    bool framed = writer != NULL && writer->cached != NULL;
    /* A plain file holds what a tool has already decoded. */
    if (ok && !framed && (encoding->format == NULL || record->partition == PARTITION_NONE)) {
        return BODY_IS_JSON;
    }
    if (ok && !framed && reader->wire.framing == FRAMING_NONE && bytes.data != NULL) {
        reader->bare.cached = encoding->schema;
        ok = reader->bare.plan != NULL || prepare(reader, &reader->bare, error);
        writer = &reader->bare;
    }
    reader->format = encoding->format;
    clear(reader);
    *root = (struct value){0};
    if (!ok) {
        *problem = error->message;
        return BODY_FAILED;
    }
    *problem = writer == NULL || writer->cached == NULL ? describe_unframed(reader, bytes)
               : writer->problem != NULL                ? writer->problem
                                         : run(reader, writer, framed ? frame.body : bytes, framed);
    if (*problem != NULL) {
        clear(reader);
        if (foreign_frame_check(record, reader->part, error)) {
            return BODY_MALFORMED;
        }
        *problem = error->message;
        return BODY_FAILED;
    }
    *root = (struct value){VALUE_OBJECT, span_of("{}")};
    return BODY_READ;
}
