#include "events/event_batch.h"

#include "base/usual_time.h"
#include "events/filter.h"
#include "wire/field_reader.h"

enum {
    /* After this many records in a row that could not be read straight into the columns, few are tried. */
    MISSES_TRIED = 8,
    TRIED_AGAIN_EVERY = 64
};

struct batch_reading {
    struct event_decoder *decoder;
    bool is_typed[BATCH_ROWS]; /* by the decoder */
    size_t misses;
    struct usual_hour hour;
    struct arena texts;
    /* The rows that were asked for as events. */
    bool has_event[BATCH_ROWS];
    struct event events[BATCH_ROWS];
    struct value *values;
    struct decimal *numbers;
};

bool event_batch_new(struct event_batch **out, const struct input *input, struct error *error)
{
    struct event_decoder *decoder = NULL;
    if (!event_decoder_new(&decoder, input, error)) {
        return false;
    }
    event_decoder_skip_texts(decoder);
    struct event_batch *batch = memory_new(1, sizeof *batch);
    batch->input = input;
    batch->columns = field_reader_make_columns(event_decoder_field_reader(decoder));
    struct batch_reading *reading = batch->reading = memory_new(1, sizeof *reading);
    reading->decoder = decoder;
    reading->values = memory_new(BATCH_ROWS * input->field_count, sizeof *reading->values);
    reading->numbers = memory_new(BATCH_ROWS * input->field_count, sizeof *reading->numbers);
    *out = batch;
    return true;
}

void event_batch_free(struct event_batch *batch)
{
    if (batch == NULL) {
        return;
    }
    event_decoder_free(batch->reading->decoder);
    arena_free(&batch->reading->texts);
    free(batch->reading->values);
    free(batch->reading->numbers);
    free(batch->reading);
    free(batch);
}

static bool lies_in(struct span part, struct span whole)
{
    return (uintptr_t)part.data - (uintptr_t)whole.data < whole.length;
}

static bool decode_alone(struct event_batch *batch, size_t row)
{
    const struct record *record = &batch->records[row];
    struct event event;
    struct error ignored;
    if (!event_decode(batch->reading->decoder, record, &event, &ignored) || event.class != EVENT_ACCEPTED ||
        event.missed_lookups != 0) {
        return false;
    }
    for (size_t i = 0; i < batch->input->field_count; i++) {
        const struct value *value = &event.values[i];
        const struct decimal *number = &event.numbers[i];
        struct span text = number->scale >= 0 || value_is_null(value) ? (struct span){0} : value->text;
        if (value->kind >= VALUE_OBJECT || number->units != (int64_t)number->units) {
            return false;
        }
        /* The decoder's own texts last only until its next record. */
        bool is_lasting = text.data == NULL || lies_in(text, record->value);
        field_column_set(&batch->columns[i], row, value->kind,
                         is_lasting ? text : arena_span(&batch->reading->texts, text));
        field_column_set_number(&batch->columns[i], row, number);
    }
    return true;
}

/* As event_type_value, for a scalar. False if it has another type, or needs more than this. */
ALWAYS_INLINE bool type_cell(struct batch_reading *reading, const struct field *field, enum field_type type,
                             struct field_column *column, size_t row)
{
    struct span text = column->texts[row];
    struct decimal number;
    switch (type) {
    case FIELD_STRING:
        return column->kinds[row] == VALUE_STRING;
    case FIELD_BOOLEAN:
        return column->kinds[row] == VALUE_BOOLEAN;
    case FIELD_ANY:
        column->scales[row] = -1;
        column->units[row] = 0;
        return true;
    case FIELD_TIMESTAMP:
        column->scales[row] = 0;
        return text.data == NULL ||
               ((field->format.style == TIME_ISO8601 || field->format.style == TIME_AUTO) &&
                usual_time_parse(&reading->hour, text, &column->units[row])) ||
               timestamp_parse(&field->format, text, &column->units[row]);
    default:
        if (column->scales[row] < 0 && decimal_parse_short(text, &number)) {
            field_column_set_number(column, row, &number);
        }
        return type == FIELD_INTEGER ? column->scales[row] == 0 : column->scales[row] >= 0;
    }
}

ALWAYS_INLINE void type_column(struct event_batch *batch, int index, enum field_type type)
{
    const struct field *field = &batch->input->fields[index];
    struct field_column *column = &batch->columns[index];
    struct batch_reading *reading = batch->reading;
    bool may_be_null = index != batch->input->id && index != batch->input->time;
    for (size_t row = 0, count = batch->count; row < count; row++) {
        if (reading->is_typed[row]) {
            continue;
        }
        bool is_null = column->kinds[row] <= VALUE_NULL;
        if (is_null) {
            column->scales[row] = -1;
            column->units[row] = 0;
        }
        if (is_null ? !may_be_null : !type_cell(reading, field, type, column, row)) {
            batch->is_usual[row] = false;
        }
    }
}

/* Each type gets a loop of its own. */
static void type_columns(struct event_batch *batch)
{
    for (int i = 0; i < (int)batch->input->field_count; i++) {
        enum field_type type = batch->input->fields[i].type;
        if (type == FIELD_STRING) {
            type_column(batch, i, FIELD_STRING);
        } else if (type == FIELD_INTEGER) {
            type_column(batch, i, FIELD_INTEGER);
        } else if (type == FIELD_DECIMAL) {
            type_column(batch, i, FIELD_DECIMAL);
        } else if (type == FIELD_TIMESTAMP) {
            type_column(batch, i, FIELD_TIMESTAMP);
        } else {
            type_column(batch, i, type);
        }
    }
}

/* Whether the decoder does no more than give each field its type. */
static bool is_plain(const struct input *input)
{
    bool plain = input->lookup_count == 0;
    for (size_t i = 0; i < input->field_count; i++) {
        plain &= input->fields[i].list_path == NULL;
    }
    return plain;
}

void event_batch_decode(struct event_batch *batch, const char *readable_end)
{
    const struct input *input = batch->input;
    struct batch_reading *reading = batch->reading;
    struct field_reader *field_reader = event_decoder_field_reader(reading->decoder);
    bool plain = is_plain(input);
    field_reader_clear_columns(field_reader);
    arena_reset(&reading->texts);
    memset(reading->has_event, 0, sizeof reading->has_event);
    for (size_t row = 0; row < batch->count; row++) {
        const struct record *record = &batch->records[row];
        bool is_read = plain &&
                       (reading->misses < MISSES_TRIED || reading->misses % TRIED_AGAIN_EVERY == 0) &&
                       (!input->uses_kafka_time ||
                        (record->timestamp_ms >= TIME_FIRST_MS && record->timestamp_ms <= TIME_LAST_MS)) &&
                       field_reader_read_row(field_reader, record, readable_end, row);
        reading->misses = is_read ? 0 : reading->misses + 1;
        reading->is_typed[row] = !is_read;
        batch->is_usual[row] = is_read || decode_alone(batch, row);
    }
    type_columns(batch);
    if (input->schema != FIELD_NONE) {
        struct condition accepted = {input->schema, input->accepted_schemas};
        event_batch_filter(batch, &(struct filter){&accepted, 1}, 0, batch->count, batch->is_usual);
    }
}

const struct event *event_batch_event(struct event_batch *batch, size_t row)
{
    struct batch_reading *reading = batch->reading;
    const struct input *input = batch->input;
    if (reading->has_event[row]) {
        return &reading->events[row];
    }
    struct value *values = &reading->values[row * input->field_count];
    struct decimal *numbers = &reading->numbers[row * input->field_count];
    for (size_t i = 0; i < input->field_count; i++) {
        const struct field_column *column = &batch->columns[i];
        values[i].kind = (enum value_kind)column->kinds[row];
        values[i].text = column->texts[row];
        numbers[i].units = column->scales[row] >= 0 ? column->units[row] : 0;
        numbers[i].scale = column->scales[row];
    }
    struct event *event = &reading->events[row];
    event->time_ms = batch->columns[input->time].units[row];
    event->values = values;
    event->numbers = numbers;
    event->input = input;
    reading->has_event[row] = true;
    return event;
}

static bool is_matched_as_text(const struct field *field, const struct literal *literal)
{
    return field->type == FIELD_STRING ||
           (!field_is_numeric(field) && field->type != FIELD_TIMESTAMP && decimal_is_null(literal->number));
}

/* Whether the condition is just a list of texts, or of integers for an integer. */
static bool is_simple_list(const struct field *field, const struct condition *condition)
{
    bool is_simple = condition->any_of.count > 0 && condition->none_of.count == 0 &&
                     !condition->tests_existence && condition->least.text.data == NULL &&
                     condition->most.text.data == NULL;
    for (size_t i = 0; is_simple && i < condition->any_of.count; i++) {
        const struct literal *literal = &condition->any_of.items[i];
        is_simple =
            literal->text.data != NULL &&
            (field->type == FIELD_INTEGER
                 ? literal->number.scale == 0 && literal->number.units == (int64_t)literal->number.units
                 : is_matched_as_text(field, literal));
    }
    return is_simple;
}

static void match_integers(const struct field_column *column, const struct literal_list *literals,
                           size_t begin, size_t end, bool *passes)
{
    for (size_t row = begin; row < end; row++) {
        bool found = false;
        for (size_t i = 0; i < literals->count; i++) {
            found |= column->units[row] == (int64_t)literals->items[i].number.units;
        }
        passes[row] &= found & (column->scales[row] == 0);
    }
}

static void match_texts(const struct field_column *column, const struct literal_list *literals, size_t begin,
                        size_t end, bool *passes)
{
    const struct literal *past = literals->items + literals->count;
    for (size_t row = begin; row < end; row++) {
        const struct literal *literal =
            passes[row] && column->kinds[row] > VALUE_NULL ? literals->items : past;
        while (literal < past && !span_equal(column->texts[row], literal->text)) {
            literal++;
        }
        passes[row] = literal < past;
    }
}

void event_batch_filter(struct event_batch *batch, const struct filter *filter, size_t begin, size_t end,
                        bool *passes)
{
    for (size_t i = 0; i < filter->count; i++) {
        struct condition *condition = &filter->items[i];
        const struct field *field = &batch->input->fields[condition->field];
        if (is_simple_list(field, condition)) {
            (field->type == FIELD_INTEGER ? match_integers : match_texts)(
                &batch->columns[condition->field], &condition->any_of, begin, end, passes);
            continue;
        }
        for (size_t row = begin; row < end; row++) {
            passes[row] = passes[row] && filter_passes(batch->input, event_batch_event(batch, row),
                                                       &(struct filter){condition, 1});
        }
    }
}
