#include "wire/schema_reader.h"

#include <assert.h>

#include "base/interner.h"
#include "wire/foreign_frame.h"
#include "wire/json/scan.h"
#include "wire/value_writer.h"

struct writer_schema {
    struct schema_id schema_id;
    const struct cached_schema *cached; /* NULL if the bytes are no ID */
    const char *problem;
};

struct reading_plan {
    const struct schema *writer;
    const void *plan;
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
    struct interner planned; /* the addresses of writers' schemas */
    LIST(const void *) plans;
    struct reading_plan latest_plan;
    struct schema_id row_schema_id; /* after which the latest plan can read a row; else none */
    struct input times;             /* the slots as fields, for the writer */
    struct value_writer writer;
    const struct wire_format *format; /* of the last body */
    struct buffer scratch;            /* holds a converted body, or a problem */
    struct arena arena, record_arena;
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
    interner_free(&reader->planned);
    free((void *)reader->plans.items);
    value_writer_free(&reader->writer);
    arena_free(&reader->record_arena);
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
    return cached->is_local || format == encoding->format ||
           error_set(error, "its schema, %s, is %s, and the format is %s", schema_id, format->title,
                     encoding->format->name);
}

static bool find_plan(struct schema_reader *reader, const struct schema *writer, struct error *error)
{
    const struct encoding *encoding = wire_part(&reader->wire, reader->part);
    const struct schema *own = encoding->schema != NULL ? encoding->schema->schema : NULL;
    uintptr_t address = (uintptr_t)writer;
    assert(writer != NULL);
    if (interner_find(&reader->planned, INTERNER_KEY(address)) == INTERNER_ABSENT) {
        const struct reading_request request = {frame_reading_schema(encoding, writer),
                                                own != NULL && own->format == writer->format ? own : NULL,
                                                reader->slots.items, reader->slots.count, reader->folds_case};
        const void *plan = writer->format->plan_reading(&request, &reader->arena, error);
        if (plan == NULL) {
            struct error reason = *error;
            return error_set(error, "its schema, %s, %s", writer->name, reason.message);
        }
        LIST_PUSH(reader->plans, plan);
    }
    reader->latest_plan = (struct reading_plan){
        writer, reader->plans.items[interner_add(&reader->planned, INTERNER_KEY(address))]};
    return true;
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

static enum body_outcome read_body(struct schema_reader *reader, const struct schema *schema,
                                   struct span body, const char **problem, struct error *error)
{
    if (schema != reader->latest_plan.writer && !find_plan(reader, schema, error)) {
        return BODY_FAILED;
    }
    reader->format = schema->format;
    reader->row_schema_id.length = 0;
    clear(reader);
    *problem = schema->format->read_fields(reader->latest_plan.plan, body, &reader->record_arena);
    return *problem == NULL ? BODY_READ : BODY_MALFORMED;
}

static enum body_outcome read_framed(struct schema_reader *reader, const struct writer_schema *writer,
                                     struct frame *frame, const char **problem, struct error *error)
{
    const struct schema *schema = writer->cached->schema;
    if (schema == NULL) {
        *problem = writer->problem;
        return BODY_MALFORMED;
    }
    enum message_choice choice = frame_choose_message(frame, wire_part(&reader->wire, reader->part), &schema);
    if (choice == MESSAGE_AMBIGUOUS) {
        error_write(
            error, ERROR_INPUT,
            "its message indexes name %s as Python's serializer counts, and another message as Java's does; "
            "say which it is with `message`",
            schema->name);
        return BODY_FAILED;
    }
    if (choice != MESSAGE_FOUND) {
        *problem = choice == MESSAGE_UNKNOWN ? "its message indexes name no message of its schema"
                                             : "its message indexes are cut short, or not valid";
        return BODY_MALFORMED;
    }
    bool converts = !writer->cached->is_local && schema->format->body_from_registry != NULL;
    struct span body =
        converts ? schema->format->body_from_registry(schema, frame->body, &reader->scratch) : frame->body;
    enum body_outcome outcome = read_body(reader, schema, body, problem, error);
    if (outcome == BODY_READ && schema->format->read_row != NULL && body.data == frame->body.data) {
        reader->row_schema_id = writer->schema_id;
    }
    return outcome;
}

bool schema_reader_read_row(struct schema_reader *reader, const struct record *record,
                            struct field_column *columns, size_t row)
{
    struct span schema_id = {reader->row_schema_id.bytes, reader->row_schema_id.length};
    return schema_id.length > 0 && record->value.length >= schema_id.length &&
           span_equal((struct span){record->value.data, schema_id.length}, schema_id) &&
           frame_header(record, PART_VALUE).data == NULL &&
           reader->latest_plan.writer->format->read_row(reader->latest_plan.plan,
                                                        span_after(record->value, schema_id.length),
                                                        reader->slots.items, columns, row);
}

/* A tool that prints such a format as JSON leaves out the defaults too, and may change the case of names.
 * Read as JSON, a zero would be null. So the event is first written as the body that it was. */
static enum body_outcome read_printed(struct schema_reader *reader, const struct record *record,
                                      const char **problem, struct error *error)
{
    const struct encoding *encoding = wire_part(&reader->wire, reader->part);
    struct value event;
    if (!reader->wire.holds_events || reader->part != PART_VALUE || encoding->format == NULL ||
        !encoding->format->has_tags || encoding->schema == NULL || (record->marks & MARK_MISALIGNED) != 0 ||
        json_parse(record->value, 0, &event, &reader->record_arena) != NULL || event.kind != VALUE_OBJECT) {
        return BODY_IS_JSON;
    }
    if (reader->writer.input == NULL) {
        reader->times.fields = arena_new(&reader->arena, reader->slots.count, sizeof *reader->times.fields);
        for (const struct field_slot *slot = reader->slots.items;
             slot < reader->slots.items + reader->slots.count; slot++) {
            if (slot->request.type == FIELD_TIMESTAMP && slot->path.data != NULL) {
                reader->times.fields[reader->times.field_count++] =
                    (struct field){slot->path.data, FIELD_TIMESTAMP, .format = *slot->request.format};
            }
        }
        reader->writer.input = &reader->times;
    }
    reader->scratch.length = 0;
    if (!encoding->format->write(&reader->writer, &reader->scratch, encoding->schema->schema, span_of(""),
                                 &event)) {
        *problem = reader->writer.problem;
        return BODY_MALFORMED;
    }
    return read_body(reader, encoding->schema->schema, buffer_span(&reader->scratch), problem, error);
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
    } else if (bytes.data[0] == 0 || bytes.data[0] == 1) {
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
    enum body_outcome outcome = BODY_MALFORMED;
    reader->format = encoding->format;
    arena_reset(&reader->record_arena);
    if (frame_find(record, reader->part, &frame) && !find_writer(reader, &frame.schema_id, &writer, error)) {
        outcome = BODY_FAILED;
    } else if (writer != NULL && writer->cached != NULL) {
        outcome = read_framed(reader, writer, &frame, problem, error);
    } else if (encoding->format == NULL || record->partition == PARTITION_NONE) {
        /* A plain file holds what a tool has already decoded. */
        outcome = read_printed(reader, record, problem, error);
    } else if (frame_is_bare(&reader->wire, reader->part, bytes)) {
        outcome = read_body(reader, encoding->schema->schema, bytes, problem, error);
    } else {
        *problem = describe_unframed(reader, bytes);
    }
    if (outcome == BODY_MALFORMED && !foreign_frame_check(record, reader->part, error)) {
        outcome = BODY_FAILED;
    }
    if (outcome == BODY_READ) {
        *root = (struct value){VALUE_OBJECT, span_of("{}")};
    } else if (outcome != BODY_IS_JSON) {
        *problem = outcome == BODY_FAILED ? error->message : *problem;
        *root = (struct value){0};
        clear(reader);
    }
    return outcome;
}
