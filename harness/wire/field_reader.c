#include "wire/field_reader.h"

#include "wire/connect.h"
#include "wire/envelope.h"
#include "wire/foreign_frame.h"
#include "wire/json/layout_row.h"
#include "wire/schema_reader.h"

enum origin {
    FROM_VALUE,
    FROM_VALUE_BYTES,
    FROM_KEY,
    FROM_KEY_BYTES,
    FROM_TIMESTAMP,
    FROM_HEADER
};

struct wanted_field {
    enum origin origin;
    size_t slot;
    struct span header;
    struct span path; /* within the key or the value */
    struct field_request request;
    int connect_scale; /* by its part's `known_schema` */
};

/* The key or the value. */
struct json_part {
    struct json_query query;
    LIST(struct value) slots;
    struct value schema;
    struct buffer known_schema;          /* the last one that came with a record */
    struct schema_reader *schema_reader; /* made for the first record that may need it */
};

enum {
    ROOT_SLOT,
    SCHEMA_SLOT,
    PAYLOAD_SLOT,
    FIXED_SLOTS,
    FRAME_BYTES = 5
};

struct field_reader {
    struct json_part value, key;
    LIST(struct wanted_field) wanted;
    LIST(struct value) values;
    struct field_column *columns; /* a spare one, those of the fixed slots, and those of the values */
    bool reads_key;
    bool needs_picking; /* else the values of JSON are just the slots after the fixed ones */
    struct wire wire;
    bool has_schemas;
    const struct wire_format *format; /* of the last value */
    struct error failure;
    struct arena scratch;
};

static size_t add_slot(struct json_part *part, struct span path)
{
    size_t slot = json_query_add(&part->query, path);
    if (slot == part->slots.count) {
        LIST_PUSH(part->slots, (struct value){0});
    }
    return slot;
}

struct field_reader *field_reader_new(unsigned json_options)
{
    static const char *const fixed[FIXED_SLOTS] = {"", "schema", "payload"};
    struct field_reader *field_reader = memory_new(1, sizeof *field_reader);
    field_reader->value.query.options = field_reader->key.query.options = json_options;
    for (size_t i = 0; i < FIXED_SLOTS; i++) {
        (void)add_slot(&field_reader->value, span_of(fixed[i]));
        (void)add_slot(&field_reader->key, span_of(fixed[i]));
    }
    return field_reader;
}

void field_reader_free(struct field_reader *field_reader)
{
    if (field_reader == NULL) {
        return;
    }
    json_query_free(&field_reader->value.query);
    json_query_free(&field_reader->key.query);
    schema_reader_free(field_reader->value.schema_reader);
    schema_reader_free(field_reader->key.schema_reader);
    buffer_free(&field_reader->value.known_schema);
    buffer_free(&field_reader->key.known_schema);
    free(field_reader->value.slots.items);
    free(field_reader->key.slots.items);
    free(field_reader->wanted.items);
    free(field_reader->values.items);
    free(field_reader->columns);
    arena_free(&field_reader->scratch);
    free(field_reader);
}

size_t field_reader_add(struct field_reader *field_reader, const char *path)
{
    struct span text = span_of(path);
    struct wanted_field wanted = {0};
    if (span_is(text, "@key") || span_is(text, "@value") || span_is(text, "@timestamp")) {
        wanted.origin = path[1] == 'k' ? FROM_KEY_BYTES : path[1] == 'v' ? FROM_VALUE_BYTES : FROM_TIMESTAMP;
    } else if (span_starts(text, "@header.")) {
        wanted.origin = FROM_HEADER;
        wanted.header = arena_span(&field_reader->value.query.arena, span_after(text, strlen("@header.")));
    } else if (span_starts(text, "@key.")) {
        wanted =
            (struct wanted_field){FROM_KEY, add_slot(&field_reader->key, span_after(text, strlen("@key.")))};
        field_reader->reads_key = true;
    } else {
        wanted.slot = add_slot(&field_reader->value,
                               span_after(text, span_starts(text, "@value.") ? strlen("@value.") : 0));
    }
    bool prefixed = wanted.origin == FROM_KEY || span_starts(text, "@value.");
    if (wanted.origin == FROM_KEY || wanted.origin == FROM_VALUE) {
        wanted.path =
            arena_span(&field_reader->value.query.arena, prefixed ? span_of(strchr(path, '.') + 1) : text);
    }
    wanted.request.type = FIELD_ANY;
    field_reader->needs_picking |=
        wanted.origin != FROM_VALUE || wanted.slot != FIXED_SLOTS + field_reader->wanted.count;
    LIST_PUSH(field_reader->wanted, wanted);
    LIST_PUSH(field_reader->values, (struct value){0});
    return field_reader->values.count - 1;
}

void field_reader_set_wire(struct field_reader *field_reader, const struct wire *wire)
{
    field_reader->wire = *wire;
    field_reader->has_schemas = wire_has_schemas(wire);
}

void field_reader_expect(struct field_reader *field_reader, size_t index, struct field_request request)
{
    field_reader->wanted.items[index].request = request;
}

/* A zero byte and a schema ID. IDs are small and never 0, which tells a frame from most binary junk. */
static bool is_framed(struct span bytes)
{
    return bytes.length > FRAME_BYTES && bytes.data[0] == 0 && bytes.data[1] == 0 &&
           (bytes.data[2] | bytes.data[3] | bytes.data[4]) != 0;
}

static bool is_connect_envelope(const struct value *slots, struct arena *scratch)
{
    if (slots[PAYLOAD_SLOT].kind == VALUE_ABSENT) {
        return false;
    }
    return slots[SCHEMA_SLOT].kind == VALUE_NULL ||
           json_member(&slots[SCHEMA_SLOT], "type", scratch).kind == VALUE_STRING;
}

ALWAYS_INLINE const char *scan_part(struct json_part *part, struct span bytes, struct arena *scratch)
{
    struct value *slots = part->slots.items;
    const char *problem =
        json_scan(&part->query, is_framed(bytes) ? span_after(bytes, FRAME_BYTES) : bytes, slots, scratch);
    part->schema.kind = VALUE_ABSENT;
    if (problem == NULL && is_connect_envelope(slots, scratch)) {
        part->schema = slots[SCHEMA_SLOT];
        problem = json_scan(&part->query, slots[PAYLOAD_SLOT].raw, slots, scratch);
    }
    if (problem != NULL) {
        memset(slots, 0, part->slots.count * sizeof *slots);
    }
    return bytes.data == NULL ? "a tombstone (null value)" : problem;
}

static struct value as_string(struct span bytes)
{
    return (struct value){bytes.data == NULL ? VALUE_ABSENT : VALUE_STRING, bytes, bytes};
}

static struct value pick(struct field_reader *field_reader, const struct wanted_field *wanted,
                         const struct record *record)
{
    struct value value = {0};
    switch (wanted->origin) {
    case FROM_VALUE:
        return field_reader->value.slots.items[wanted->slot];
    case FROM_KEY:
        return field_reader->key.slots.items[wanted->slot];
    case FROM_VALUE_BYTES:
        value = *field_reader_root(field_reader);
        return value.kind != VALUE_ABSENT ? value : as_string(record->value);
    case FROM_KEY_BYTES:
        /* A JSON serialiser puts quotes around a string key. */
        if (span_starts(record->key, "\"") &&
            json_parse(record->key, 0, &value, &field_reader->scratch) == NULL) {
            return value;
        }
        return as_string(record->key);
    case FROM_HEADER:
        return as_string(record_header(record, wanted->header));
    case FROM_TIMESTAMP:
        if (record->timestamp_ms != TIME_NONE) {
            value = (struct value){VALUE_NUMBER, span_of(arena_printf(&field_reader->scratch, "%lld",
                                                                      (long long)record->timestamp_ms))};
        }
        break;
    }
    return value;
}

/* Bytes alone cannot prove which it is, but a Protobuf frame goes on with a zero and a low field's tag. */
static const char *name_foreign_format(struct span bytes)
{
    bool protobuf = bytes.length > FRAME_BYTES + 1 && bytes.data[FRAME_BYTES] == 0 &&
                    (bytes.data[FRAME_BYTES + 1] & 0xf8) == 0x08;
    return protobuf ? "it looks like schema-registry Protobuf, and the format is not declared as protobuf"
                    : "it looks like schema-registry Avro, and the format is not declared as avro";
}

static bool is_in_value(const struct wanted_field *wanted)
{
    return wanted->origin == FROM_VALUE || wanted->origin == FROM_VALUE_BYTES;
}

/* Every record repeats its schema, so the paths are looked up only when that changes. */
static void read_connect_decimals(struct field_reader *field_reader, struct json_part *part,
                                  struct value *values)
{
    bool is_known = span_equal(part->schema.text, buffer_span(&part->known_schema));
    if (!is_known) {
        part->known_schema.length = 0;
        buffer_add(&part->known_schema, part->schema.text);
    }
    for (size_t i = 0; i < field_reader->wanted.count; i++) {
        struct wanted_field *wanted = &field_reader->wanted.items[i];
        if ((part == &field_reader->value ? !is_in_value(wanted) : wanted->origin != FROM_KEY) ||
            wanted->request.type == FIELD_STRING) {
            continue;
        }
        if (!is_known) {
            wanted->connect_scale =
                connect_decimal_scale(&part->schema, wanted->path, &field_reader->scratch);
        }
        if (wanted->connect_scale != CONNECT_NO_DECIMAL) {
            connect_read_decimal(&values[i], wanted->connect_scale, &field_reader->scratch);
        }
    }
}

ALWAYS_INLINE enum field_read read_json(struct field_reader *field_reader, const struct record *record,
                                        struct value *values, const char **problem)
{
    *problem = scan_part(&field_reader->value, record->value, &field_reader->scratch);
    if (field_reader->reads_key) {
        (void)scan_part(&field_reader->key, record->key, &field_reader->scratch);
    }
    size_t count = field_reader->wanted.count;
    for (size_t i = 0; values == field_reader->values.items && i < count; i++) {
        values[i] = pick(field_reader, &field_reader->wanted.items[i], record);
    }
    for (size_t i = 0; i < count; i++) {
        if (values[i].kind == VALUE_OBJECT) {
            (void)envelope_avro_union(&values[i], &field_reader->scratch);
        }
    }
    if (field_reader->value.schema.kind == VALUE_OBJECT) {
        read_connect_decimals(field_reader, &field_reader->value, values);
    }
    if (field_reader->key.schema.kind == VALUE_OBJECT) {
        read_connect_decimals(field_reader, &field_reader->key, values);
    }
    if ((record->marks & MARK_MISALIGNED) != 0) {
        *problem = "its cells do not line up with the header";
    }
    if (*problem == NULL) {
        return FIELDS_READ;
    }
    if (!foreign_frame_check(record, PART_VALUE, &field_reader->failure)) {
        *problem = field_reader->failure.message;
        return FIELDS_FAILED;
    }
    bool framed_binary = is_framed(record->value) && record->value.data[FRAME_BYTES] != '{';
    if (framed_binary || frame_header(record, PART_VALUE).data != NULL) {
        *problem = name_foreign_format(record->value);
        field_reader->failure.kind = ERROR_INPUT;
        return FIELDS_FAILED;
    }
    return FIELDS_MALFORMED;
}

static void make_schema_readers(struct field_reader *field_reader)
{
    bool folds_case = (field_reader->value.query.options & JSON_FOLD_CASE) != 0;
    field_reader->value.schema_reader =
        schema_reader_new(&field_reader->wire, PART_VALUE, folds_case, field_reader->values.items);
    field_reader->key.schema_reader =
        schema_reader_new(&field_reader->wire, PART_KEY, folds_case, field_reader->values.items);
    for (size_t i = 0; i < field_reader->wanted.count; i++) {
        const struct wanted_field *wanted = &field_reader->wanted.items[i];
        if (wanted->origin < FROM_TIMESTAMP) {
            schema_reader_add(is_in_value(wanted) ? field_reader->value.schema_reader
                                                  : field_reader->key.schema_reader,
                              i, wanted->path, wanted->request);
        }
    }
}

static enum field_read read_by_schema(struct field_reader *field_reader, const struct record *record,
                                      const char **problem)
{
    if (field_reader->value.schema_reader == NULL) {
        make_schema_readers(field_reader);
    }
    enum body_outcome outcome =
        schema_reader_read(field_reader->value.schema_reader, record,
                           &field_reader->value.slots.items[ROOT_SLOT], problem, &field_reader->failure);
    enum field_read result = outcome == BODY_READ        ? FIELDS_READ
                             : outcome == BODY_MALFORMED ? FIELDS_MALFORMED
                             : outcome == BODY_FAILED
                                 ? FIELDS_FAILED
                                 : read_json(field_reader, record, field_reader->values.items, problem);
    if (outcome != BODY_IS_JSON) {
        field_reader->format = schema_reader_format(field_reader->value.schema_reader);
        field_reader->value.schema.kind = VALUE_ABSENT;
        if (field_reader->reads_key) {
            (void)scan_part(&field_reader->key, record->key, &field_reader->scratch);
        }
        for (size_t i = 0; i < field_reader->wanted.count; i++) {
            if (!is_in_value(&field_reader->wanted.items[i])) {
                field_reader->values.items[i] = pick(field_reader, &field_reader->wanted.items[i], record);
            }
        }
    }
    /* As in JSON, an unreadable key only leaves its fields absent. */
    const char *key_problem = NULL;
    if (result != FIELDS_FAILED && field_reader->wire.key.format != NULL &&
        schema_reader_read(field_reader->key.schema_reader, record, &field_reader->key.slots.items[ROOT_SLOT],
                           &key_problem, &field_reader->failure) == BODY_FAILED) {
        *problem = key_problem;
        return FIELDS_FAILED;
    }
    return result;
}

enum field_read field_reader_read(struct field_reader *field_reader, const struct record *record,
                                  struct value **values, const char **problem)
{
    arena_reset(&field_reader->scratch);
    *values = field_reader->values.items;
    field_reader->format = NULL;
    /* A container file's records have a schema ID, whatever the wire declares. */
    bool may_have_schema =
        field_reader->has_schemas ||
        (record->value.length > 0 && record->value.data[0] == 0 && field_reader->wire.cache != NULL);
    if (may_have_schema) {
        return read_by_schema(field_reader, record, problem);
    }
    *values = field_reader->needs_picking ? *values : field_reader->value.slots.items + FIXED_SLOTS;
    return read_json(field_reader, record, *values, problem);
}

struct field_column *field_reader_make_columns(struct field_reader *field_reader)
{
    field_reader->columns =
        memory_new(1 + FIXED_SLOTS + field_reader->values.count, sizeof *field_reader->columns);
    return field_reader->columns + 1 + FIXED_SLOTS;
}

void field_reader_clear_columns(struct field_reader *field_reader)
{
    for (size_t i = 1 + PAYLOAD_SLOT; i < 1 + FIXED_SLOTS + field_reader->values.count; i++) {
        memset(field_reader->columns[i].kinds, 0, sizeof field_reader->columns[i].kinds);
    }
}

bool field_reader_read_row(struct field_reader *field_reader, const struct record *record,
                           const char *readable_end, size_t row)
{
    struct field_column *columns = field_reader->columns;
    if (field_reader->needs_picking || record->value.length == 0 || (record->marks & MARK_MISALIGNED) != 0) {
        return false;
    }
    if (field_reader->has_schemas || record->value.data[0] == 0) {
        return field_reader->value.schema_reader != NULL && field_reader->wire.key.format == NULL &&
               schema_reader_read_row(field_reader->value.schema_reader, record, columns + 1 + FIXED_SLOTS,
                                      row);
    }
    return json_read_row(&field_reader->value.query, record->value, readable_end, columns, row) &&
           columns[1 + PAYLOAD_SLOT].kinds[row] == VALUE_ABSENT;
}

enum error_kind field_reader_failure_kind(const struct field_reader *field_reader)
{
    return field_reader->failure.kind;
}

const struct wire_format *field_reader_format(const struct field_reader *field_reader)
{
    return field_reader->format;
}

const struct field_slot *field_reader_slot(const struct field_reader *field_reader, size_t index)
{
    return field_reader->format != NULL ? schema_reader_slot(field_reader->value.schema_reader, index) : NULL;
}

const struct value *field_reader_root(const struct field_reader *field_reader)
{
    return &field_reader->value.slots.items[ROOT_SLOT];
}

const struct value *field_reader_schema(const struct field_reader *field_reader)
{
    return &field_reader->value.schema;
}

struct arena *field_reader_scratch(struct field_reader *field_reader)
{
    return &field_reader->scratch;
}
