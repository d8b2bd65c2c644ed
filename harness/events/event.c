#include "events/event.h"

#include "base/random.h"
#include "events/change_reader.h"
#include "events/field_tree.h"
#include "events/filter.h"
#include "events/lookup.h"
#include "wire/field_reader.h"

struct event_decoder {
    const struct input *input;
    struct field_reader *field_reader;
    struct decimal *numbers;
    struct lookup_table **lookups;
    bool needs_kafka_time;
    struct change_reader *change_reader; /* NULL unless the input is a change stream */
    struct change_envelope envelope;
    struct buffer scratch;
    struct event blank; /* to copy it is quicker than to fill one in */
};

bool event_decoder_new(struct event_decoder **out, const struct input *input, struct error *error)
{
    struct event_decoder *decoder = memory_new(1, sizeof *decoder);
    *decoder = (struct event_decoder){
        input, field_reader_new(0), memory_new(input->field_count, sizeof *decoder->numbers),
        memory_new(input->lookup_count, sizeof *decoder->lookups), input->uses_kafka_time};
    decoder->blank =
        (struct event){EVENT_ACCEPTED,        TIME_NONE,     NULL, decoder->numbers, NULL, FIELD_NONE,
                       decoder->field_reader, .input = input};
    struct arena arena = {0};
    for (size_t i = 0; i < input->field_count; i++) {
        const struct field *field = &input->fields[i];
        bool is_list = field->list_path != NULL;
        const char *path = change_field_path(input, is_list ? field->list_path : field->path, &arena);
        field_reader_expect(decoder->field_reader, field_reader_add(decoder->field_reader, path),
                            (struct field_request){is_list ? FIELD_ANY : field->type, &field->format});
    }
    arena_free(&arena);
    decoder->change_reader = input->changes != CHANGES_NONE ? change_reader_new(input) : NULL;
    field_reader_set_wire(decoder->field_reader, &input->wire);
    for (size_t i = 0; i < input->lookup_count; i++) {
        if (!lookup_table_load(&decoder->lookups[i], input, &input->lookups[i], error)) {
            event_decoder_free(decoder);
            return false;
        }
    }
    *out = decoder;
    return true;
}

void event_decoder_skip_texts(struct event_decoder *decoder)
{
    /* A change is known again by the text of its fields. */
    for (size_t i = 0; decoder->change_reader == NULL && i < decoder->input->field_count; i++) {
        const struct field *field = &decoder->input->fields[i];
        /* Other formats write less of a time than the record has. */
        bool is_time = field->type == FIELD_TIMESTAMP && field->format.style != TIME_PATTERN &&
                       field->format.style != TIME_EPOCH_S;
        if (field->list_path == NULL && (is_time || field_is_numeric(field))) {
            field_reader_expect(decoder->field_reader, i,
                                (struct field_request){field->type, &field->format, &decoder->numbers[i]});
        }
    }
}

struct field_reader *event_decoder_field_reader(struct event_decoder *decoder)
{
    return decoder->field_reader;
}

void event_decoder_free(struct event_decoder *decoder)
{
    if (decoder == NULL) {
        return;
    }
    for (size_t i = 0; i < decoder->input->lookup_count; i++) {
        lookup_table_free(decoder->lookups[i]);
    }
    field_reader_free(decoder->field_reader);
    change_reader_free(decoder->change_reader);
    buffer_free(&decoder->scratch);
    free(decoder->lookups);
    free(decoder->numbers);
    free(decoder);
}

enum decimal_parse event_type_value(const struct field *field, const struct value *value,
                                    struct decimal *number)
{
    *number = DECIMAL_NULL;
    if (value_is_null(value) || field->type == FIELD_ANY) {
        return DECIMAL_OK;
    }
    bool fits = value->kind == VALUE_STRING;
    if (field->type == FIELD_BOOLEAN) {
        fits = span_is(value->text, "true") || span_is(value->text, "false");
    } else if (field->type == FIELD_TIMESTAMP) {
        int64_t time_ms = 0;
        fits = value_is_scalar(value) && timestamp_parse(&field->format, value->text, &time_ms);
        *number = fits ? decimal_of(time_ms) : DECIMAL_NULL;
    } else if (field->type != FIELD_STRING) {
        /* Money often travels as "12.50", to keep it from being rounded. */
        enum decimal_parse parsed = decimal_parse(value->text, number);
        /* A tiny double, such as 1.2345678901234567e-25, has digits past the last place that we keep. */
        if (parsed == DECIMAL_TOO_LONG && decimal_parse_nearest(value->text, number) &&
            number->scale == DECIMAL_DIGITS_MAX && field->type == FIELD_DECIMAL) {
            return DECIMAL_OK;
        }
        if (parsed != DECIMAL_OK) {
            *number = DECIMAL_NULL;
            return parsed;
        }
        if (field->type == FIELD_INTEGER) {
            *number = decimal_trim(*number);
        }
        fits = field->type == FIELD_DECIMAL || number->scale == 0;
        *number = fits ? *number : DECIMAL_NULL;
    }
    return fits ? DECIMAL_OK : DECIMAL_INVALID;
}

static void blame(struct event *event, int field, const char *problem)
{
    if (event->class != EVENT_MALFORMED) {
        event->class = EVENT_MALFORMED;
        event->bad_field = field;
        event->problem = problem;
    }
}

static bool refuse(const struct input *input, const struct record *record, struct error *error)
{
    struct buffer place = {0};
    event_write_place(&place, input, record);
    error_add_prefix(error, "the record at %s", buffer_text(&place));
    buffer_free(&place);
    return false;
}

static bool type_field(struct event_decoder *decoder, struct event *event, int index, struct error *error)
{
    const struct input *input = decoder->input;
    const struct field *field = &input->fields[index];
    const struct value *value = &event->values[index];
    if (field->lookup >= 0) {
        return true;
    }
    enum decimal_parse typed = event_type_value(field, value, &decoder->numbers[index]);
    if (field->list_path != NULL) {
        typed = field_tree_list_fits(field, value, field_reader_scratch(decoder->field_reader))
                    ? DECIMAL_OK
                    : DECIMAL_INVALID;
    }
    if (typed == DECIMAL_TOO_LONG) {
        return error_set(error, "overflow: %s is %.*s, which is past the limit of %d exact digits",
                         field->path, SPAN_SHORT(value->text), DECIMAL_DIGITS_MAX);
    }
    if ((index == input->id || index == input->time) && value_is_null(value)) {
        blame(event, index, "is missing");
    } else if (typed != DECIMAL_OK || (index == input->id && !value_is_scalar(value))) {
        blame(event, index, "has the wrong type");
    }
    return true;
}

/* As type_field, for a scalar that plainly has its field's type. False for any other value. */
ALWAYS_INLINE bool type_usual_field(const struct field *field, const struct value *value,
                                    struct decimal *number)
{
    if (!value_is_scalar(value) || field->lookup >= 0 || field->list_path != NULL) {
        return false;
    }
    if (field->type == FIELD_STRING || field->type == FIELD_ANY) {
        *number = DECIMAL_NULL;
        return value->kind == VALUE_STRING || field->type == FIELD_ANY;
    }
    if (value_is_without_text(value)) {
        return true;
    }
    if (field->type == FIELD_TIMESTAMP) {
        int64_t time_ms = 0;
        bool fits = timestamp_parse(&field->format, value->text, &time_ms);
        number->units = time_ms;
        number->scale = 0;
        return fits;
    }
    return field_is_numeric(field) && decimal_parse_short(value->text, number) &&
           (field->type == FIELD_DECIMAL || number->scale == 0);
}

ALWAYS_INLINE bool type_fields(struct event_decoder *decoder, struct event *event, struct error *error)
{
    const struct field *fields = decoder->input->fields;
    const struct value *values = event->values;
    struct decimal *numbers = decoder->numbers;
    for (int i = 0, count = (int)decoder->input->field_count; i < count; i++) {
        if (!type_usual_field(&fields[i], &values[i], &numbers[i]) && !type_field(decoder, event, i, error)) {
            return false;
        }
    }
    return true;
}

/* MySQL has no booleans, and its tools write 1 and 0. */
static void read_mysql_booleans(const struct input *input, struct value *values)
{
    for (size_t i = 0; i < input->field_count; i++) {
        if (input->fields[i].type == FIELD_BOOLEAN &&
            (span_is(values[i].text, "1") || span_is(values[i].text, "0"))) {
            values[i] =
                (struct value){VALUE_BOOLEAN, span_of(values[i].text.data[0] == '1' ? "true" : "false")};
        }
    }
}

ALWAYS_INLINE bool decode_row(struct event_decoder *decoder, const struct record *record, struct event *event,
                              struct error *error)
{
    const struct input *input = decoder->input;
    struct value *values = NULL;
    const char *problem = NULL;
    enum field_read selection = field_reader_read(decoder->field_reader, record, &values, &problem);
    if (decoder->change_reader != NULL) {
        read_mysql_booleans(input, values);
    }
    *event = decoder->blank;
    event->values = values;
    if (selection == FIELDS_FAILED) {
        error_write(error, field_reader_failure_kind(decoder->field_reader), "%s", problem);
        return refuse(input, record, error);
    }
    if (decoder->needs_kafka_time &&
        (record->timestamp_ms < TIME_FIRST_MS || record->timestamp_ms > TIME_LAST_MS)) {
        error_write(
            error, ERROR_INPUT,
            "the contract cuts windows by the Kafka timestamp, and it has none; dump the topic with kcat -J");
        return refuse(input, record, error);
    }
    if (selection == FIELDS_MALFORMED) {
        blame(event, FIELD_NONE, problem);
    } else if (field_reader_root(decoder->field_reader)->kind != VALUE_OBJECT &&
               values[input->time].kind == VALUE_ABSENT) {
        blame(event, FIELD_NONE, "not a JSON object");
    }
    if (!type_fields(decoder, event, error)) {
        return refuse(input, record, error);
    }
    for (size_t i = 0; i < input->lookup_count; i++) {
        bool found = lookup_table_apply(decoder->lookups[i], values, decoder->numbers);
        event->missed_lookups |= (uint64_t)(!found && i < 64) << i % 64;
    }
    if (!decimal_is_null(decoder->numbers[input->time])) {
        event->time_ms = (int64_t)decoder->numbers[input->time].units;
    }
    if (event->class == EVENT_ACCEPTED && input->schema != FIELD_NONE &&
        !filter_is_listed(input, event, input->schema, &input->accepted_schemas)) {
        event->class = EVENT_REJECTED_SCHEMA;
        event->bad_field = input->schema;
        event->problem = "is not an accepted version";
    }
    return true;
}

/* Of a row that goes away only the key is read, since the rest may be null or zeros. */
static void decode_removal(struct event_decoder *decoder, const struct record *record, struct event *event)
{
    const struct input *input = decoder->input;
    struct change_envelope *envelope = &decoder->envelope;
    struct value *values = NULL;
    const char *problem = NULL;
    (void)field_reader_read(decoder->field_reader, record, &values, &problem);
    *event = decoder->blank;
    event->class = EVENT_FILTERED;
    event->values = values;
    for (size_t i = 0; i < input->field_count; i++) {
        decoder->numbers[i] = DECIMAL_NULL;
    }
    for (size_t i = 0; envelope->operation < OPERATION_TRUNCATE && i < input->dedup.by.count; i++) {
        int field = input->dedup.by.items[i];
        values[field] = envelope->old_key[i].kind != VALUE_ABSENT ? envelope->old_key[i]
                        : !value_is_null(&values[field])          ? values[field]
                                                                  : envelope->kafka_key[i];
        if (value_is_scalar(&values[field]) &&
            event_type_value(&input->fields[field], &values[field], &decoder->numbers[field]) == DECIMAL_OK) {
            continue;
        }
        if (envelope->operation == OPERATION_TOMBSTONE) {
            envelope->operation = OPERATION_CONTROL;
        } else if (input->changes == CHANGES_UPSERT && record->key.data != NULL) {
            envelope->change.key_differs = true;
        } else {
            blame(event, field, value_is_null(&values[field]) ? "is missing" : "has the wrong type");
        }
    }
}

static bool key_spells_id(struct event_decoder *decoder, const struct event *event)
{
    const struct input *input = decoder->input;
    bool spells = true;
    for (size_t i = 0; i < input->dedup.by.count; i++) {
        int field = input->dedup.by.items[i];
        spells &= span_starts(span_of(input->fields[field].path), "@key") ||
                  span_equal(decoder->envelope.kafka_key[i].text, event->values[field].text);
    }
    return spells;
}

/* PostgreSQL does not log a large value that an update leaves as it was. */
static bool check_available(const struct input *input, const struct event *event, struct error *error)
{
    for (size_t i = 0; i < input->field_count; i++) {
        if (span_is(event->values[i].text, "__debezium_unavailable_value")) {
            return error_set(
                error, "Debezium could not give %s in this change; set the table to REPLICA IDENTITY FULL",
                input->fields[i].path);
        }
    }
    return true;
}

static bool decode_change(struct event_decoder *decoder, const struct record *record, struct event *event,
                          struct error *error)
{
    const struct input *input = decoder->input;
    struct change_envelope *envelope = &decoder->envelope;
    if (!change_reader_read(decoder->change_reader, record, envelope, error)) {
        return refuse(input, record, error);
    }
    struct record row = *record;
    row.value = envelope->value;
    bool has_row = !operation_has_no_row(envelope->operation);
    if (!has_row) {
        decode_removal(decoder, &row, event);
    } else if (!decode_row(decoder, &row, event, error)) {
        return false;
    } else if (!check_available(input, event, error)) {
        return refuse(input, record, error);
    }
    if (envelope->problem != NULL) {
        event->class = EVENT_MALFORMED;
        event->bad_field = FIELD_NONE;
        event->problem = envelope->problem;
    }
    event->change = &envelope->change;
    if (event->class >= EVENT_MALFORMED) {
        return true;
    }
    event->operation = envelope->operation;
    envelope->change.key_differs |=
        input->changes == CHANGES_UPSERT && record->key.data != NULL && !key_spells_id(decoder, event);
    decoder->scratch.length = 0;
    for (size_t i = 0; has_row && i < input->field_count; i++) {
        /* A change that is sent again has another Kafka timestamp. */
        bool is_in_row = input->fields[i].path[0] != '@' ||
                         span_starts(span_of(input->fields[i].path), "@value") ||
                         input->changes == CHANGES_UPSERT;
        pack_span(&decoder->scratch,
                  is_in_row && !value_is_null(&event->values[i]) ? event->values[i].text : (struct span){0});
    }
    uint64_t *identity = &envelope->change.stamp.identity;
    *identity = random_mix(*identity + event->operation) + span_hash(buffer_span(&decoder->scratch));
    return true;
}

bool event_decode(struct event_decoder *decoder, const struct record *record, struct event *event,
                  struct error *error)
{
    return decoder->change_reader != NULL ? decode_change(decoder, record, event, error)
                                          : decode_row(decoder, record, event, error);
}

void event_write_place(struct buffer *out, const struct input *input, const struct record *record)
{
    buffer_add_text(out, input->prefix);
    record_write_place(out, record);
}

void event_write_name(struct buffer *out, const struct input *input, const struct event *event,
                      const struct record *record)
{
    if (input->id != FIELD_NONE && value_is_scalar(&event->values[input->id])) {
        buffer_add(out, event->values[input->id].text);
    } else {
        event_write_place(out, input, record);
    }
}

void event_write_problem(struct buffer *out, const struct input *input, const struct event *event)
{
    if (event->bad_field == FIELD_NONE) {
        buffer_add_text(out, event->problem);
        return;
    }
    const struct field *field = &input->fields[event->bad_field];
    const struct value *value = &event->values[event->bad_field];
    if (value_is_null(value) || event->class == EVENT_REJECTED_SCHEMA || field->type == FIELD_ANY) {
        buffer_printf(out, "%s %s", field->path, event->problem);
    } else if (field->type == FIELD_TIMESTAMP) {
        buffer_printf(out, "%s is not a time in the format %s", field->path,
                      timestamp_format_name(&field->format));
    } else {
        buffer_printf(out, "%s is not of the type %s", field->path, field_type_names[field->type]);
    }
    if (!value_is_null(value)) {
        buffer_printf(out, ": %.*s", SPAN_SHORT(value->raw.data != NULL ? value->raw : value->text));
    }
}

void event_pack_value(struct buffer *out, const struct field *field, const struct value *value,
                      struct decimal number)
{
    if (decimal_is_null(number) && value->kind == VALUE_NUMBER && field->type == FIELD_ANY) {
        (void)decimal_parse(value->text, &number);
    }
    if (decimal_is_null(number)) {
        pack_span(out, value_is_null(value) ? (struct span){0} : value->text);
        return;
    }
    /* Either text is short enough for a length of one byte. */
    size_t length_at = out->length;
    buffer_add_char(out, 0);
    if (field->type == FIELD_TIMESTAMP) {
        calendar_write(out, (int64_t)number.units, false);
    } else {
        decimal_write(out, decimal_trim(number));
    }
    out->data[length_at] = (char)(out->length - length_at);
}

void event_pack_fields(struct buffer *out, const struct input *input, const struct event *event,
                       const struct field_list *fields)
{
    for (size_t i = 0; i < fields->count; i++) {
        int field = fields->items[i];
        event_pack_value(out, &input->fields[field], &event->values[field], event->numbers[field]);
    }
}
