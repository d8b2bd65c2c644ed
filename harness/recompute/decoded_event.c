/* The entry of any one event. */
#include "events/filter.h"
#include "recompute/chunk_decoder.h"
#include "recompute/measure.h"

static struct span key_of(struct chunk_decoder *decoder, const struct event *event,
                          const struct field_list *fields)
{
    decoder->scratch.length = 0;
    event_pack_fields(&decoder->scratch, event->input, event, fields);
    return buffer_span(&decoder->scratch);
}

/* The value, if the fields are just one and it is packed as its text; else NULL. */
ALWAYS_INLINE const struct value *lone_string(const struct event *event, const struct field_list *fields)
{
    if (fields->count != 1) {
        return NULL;
    }
    int field = fields->items[0];
    return event->values[field].kind == VALUE_STRING && decimal_is_null(event->numbers[field])
               ? &event->values[field]
               : NULL;
}

/* A lone field goes by its text alone, so a string is hashed where it lies. */
struct hash chunk_decoder_hash_key(struct chunk_decoder *decoder, const struct event *event,
                                   const struct field_list *fields)
{
    const struct value *string = lone_string(event, fields);
    struct span key = string != NULL ? string->text : key_of(decoder, event, fields);
    if (string == NULL && fields->count == 1) {
        struct unpacker packed = unpacker_of(key);
        key = unpack_span(&packed);
    }
    return hash_of(key);
}

static uint32_t add_group(struct chunk_decoder *decoder, const struct metric_plan *plan,
                          const struct event *event)
{
    return interner_add(&decoder->decoded->groups[plan->index],
                        key_of(decoder, event, &plan->metric->group_by));
}

uint32_t chunk_decoder_number_group(struct chunk_decoder *decoder, const struct metric_plan *plan,
                                    const struct event *event)
{
    const struct value *string = lone_string(event, &plan->metric->group_by);
    uint64_t words[2];
    if (string == NULL || !span_to_words(string->text, words)) {
        return add_group(decoder, plan, event);
    }
    struct short_groups *known = plan->short_groups;
    uint16_t *slot = short_groups_probe(known, words, string->text.length);
    if (*slot != 0) {
        return known->items[*slot - 1].group;
    }
    uint32_t group = add_group(decoder, plan, event);
    if (known->count < SHORT_GROUPS_MAX) {
        known->items[known->count] =
            (struct short_group){{words[0], words[1]}, (uint32_t)string->text.length, group};
        *slot = ++known->count;
    }
    return group;
}

/* A distinct count needs only to tell values apart, and 126 bits of a hash fit a decimal. */
static struct decimal identify(struct chunk_decoder *decoder, const struct event *event, int field)
{
    struct hash hash = hash_of(key_of(decoder, event, &(struct field_list){&field, 1}));
    return (struct decimal){(int128)((uint128)(hash.high >> 2) << 64 | hash.low), 0};
}

/* What the event adds to the measure; NULL if that does not fit. It may be written in `room`. */
ALWAYS_INLINE const struct decimal *value_of(struct chunk_decoder *decoder, const struct measure *measure,
                                             const struct event *event, struct decimal *room)
{
    static const struct decimal null = {0, -1};
    static const struct decimal one = {1, 0};
    const struct expression *expression = &measure->expression;
    int field = measure->field;
    if ((measure->where.count > 0 && !filter_passes(event->input, event, &measure->where)) ||
        (field != FIELD_NONE && value_is_null(&event->values[field]))) {
        return &null;
    }
    if (measure->kind == MEASURE_COUNT) {
        return &one;
    }
    if (measure->kind == MEASURE_COUNT_DISTINCT) {
        *room = identify(decoder, event, field);
        return room;
    }
    if (expression->count == 1 && expression->terms[0].operation == 'n') {
        return &event->numbers[expression->terms[0].name];
    }
    *room = DECIMAL_NULL;
    return expression_evaluate(expression, event->numbers, room) ? room : NULL;
}

bool chunk_decoder_set_value(struct chunk_decoder *decoder, const struct metric_plan *plan, size_t measure,
                             size_t row, const struct event *event, bool counts, struct error *error)
{
    struct decimal room;
    const struct decimal *value = value_of(decoder, &plan->metric->measures[measure], event, &room);
    value_columns_set(&plan->columns[COLUMN_VALUES + measure * VALUE_COLUMN_COUNT], row,
                      value != NULL ? value : &DECIMAL_NULL);
    return value != NULL || !counts ||
           measure_refuse_overflow(plan->metric, &plan->metric->measures[measure], error);
}

bool chunk_decoder_refuse(struct chunk_decoder *decoder, const struct input *input,
                          const struct record *record, struct error *error)
{
    decoder->scratch.length = 0;
    event_write_place(&decoder->scratch, input, record);
    return error_prefix(error, "the record at %s", buffer_text(&decoder->scratch));
}

ALWAYS_INLINE bool add_to_metric(struct chunk_decoder *decoder, struct metric_plan *plan,
                                 const struct event *event, bool passes, struct error *error)
{
    const struct metric *metric = plan->metric;
    size_t row = decoder->row;
    if (metric->input != event->input || event->time_ms == TIME_NONE) {
        for (size_t i = 0; i < metric_column_count(metric); i++) {
            plan->columns[i].rows[row] = 0;
        }
        return true;
    }
    if (metric->where.count > 0) {
        passes = passes && filter_passes(metric->input, event, &metric->where);
    }
    plan->group = plan->group_owner == plan ? chunk_decoder_number_group(decoder, plan, event)
                                            : plan->group_owner->group;
    plan->columns[COLUMN_GROUP].rows[row] = 2 * (int64_t)plan->group + 2 + passes;
    bool ok = true;
    for (size_t i = 0; ok && i < metric->measure_count; i++) {
        ok = chunk_decoder_set_value(decoder, plan, i, row, event, passes && event->class == EVENT_ACCEPTED,
                                     error);
    }
    return ok;
}

static void note_change(struct chunk_decoder *decoder, const struct record *record, const struct event *event,
                        bool passes)
{
    const struct input *input = event->input;
    struct chunk_input *own = &decoder->decoded->inputs[record->input];
    struct dedup_note note = {(size_t)decoder->decoded->records, .version = &event->change->stamp.position,
                              .filtered = !passes, event->operation, &event->change->stamp};
    bool has_key = event_has_dedup_key(input, event);
    if (has_key) {
        note.key = chunk_decoder_hash_key(decoder, event, &input->dedup.by);
        dedup_note(&own->occurrences, &input->dedup, &note);
    }
    if (input->changes == CHANGES_UPSERT && (has_key || record->key.data != NULL)) {
        note.key = record->key.data != NULL ? hash_of(record->key) : note.key;
        dedup_note(&own->by_kafka_key, &input->dedup, &note);
    }
}

ALWAYS_INLINE void note_dedup_key(struct chunk_decoder *decoder, struct chunk_input *own,
                                  const struct record *record, const struct event *event, bool passes)
{
    const struct dedup *rule = &event->input->dedup;
    own->greatest_time_ms = GREATER(own->greatest_time_ms, event->time_ms);
    if (event->change != NULL) {
        note_change(decoder, record, event, passes);
        return;
    }
    if (!event_has_dedup_key(event->input, event)) {
        return;
    }
    struct decimal version = {rule->keep == KEEP_LAST ? (int64_t)span_hash(record->value) : 0,
                              rule->keep == KEEP_LAST ? 0 : -1};
    dedup_note(&own->occurrences, rule,
               &(struct dedup_note){(size_t)decoder->decoded->records,
                                    chunk_decoder_hash_key(decoder, event, &rule->by),
                                    rule->keep == KEEP_HIGHEST ? &event->numbers[rule->rank] : &version,
                                    own->greatest_time_ms, !passes});
}

ALWAYS_INLINE void count_input(struct decoded_chunk *decoded, struct chunk_input *own,
                               const struct record *record, const struct event *event)
{
    decoded->closing_count += (record->marks & MARK_CLOSING) != 0;
    uint64_t last_table = own->last_table;
    if (event->change != NULL && event->operation != OPERATION_CONTROL) {
        own->last_table = span_hash(event->change->table);
    }
    if (own->records == 0 || own->last_table != last_table ||
        record_problems_is_unusual(event->input, event)) {
        LIST_PUSH(decoded->unusual, (struct unusual_record){(size_t)decoded->records, own->records, *record});
        return;
    }
    own->usual++;
    for (size_t i = 0, count = event->input->field_count; i < count; i++) {
        own->present[i] += event->values[i].kind != VALUE_ABSENT;
    }
}

bool chunk_decoder_add_event(struct chunk_decoder *decoder, const struct record *record,
                             const struct event *event, struct error *error)
{
    struct decoded_chunk *decoded = decoder->decoded;
    const struct input *input = event->input;
    struct chunk_input *own = &decoded->inputs[record->input];
    bool passes = filter_passes(input, event, &input->where);
    enum event_class class = event->class == EVENT_ACCEPTED && !passes ? EVENT_FILTERED : event->class;
    if (!decoded->aborted) {
        own->classes[class]++;
        count_input(decoded, own, record, event);
        if ((event->class == EVENT_ACCEPTED && input->dedup.by.count > 0) ||
            event->operation == OPERATION_DELETE || event->operation == OPERATION_TOMBSTONE) {
            note_dedup_key(decoder, own, record, event, class == EVENT_ACCEPTED);
        }
        if (decoder->options.hashes_records) {
            record_hasher_add(&decoder->hasher, record);
        }
    }
    own->records++;
    own->last_kafka_ms = record->timestamp_ms;
    chunk_decoder_set_record(decoder, decoder->row, record, entry_head(class, event->operation, record));
    decoder->columns[COLUMN_EVENT_TIME].rows[decoder->row] = event->time_ms;
    for (struct metric_plan *plan = decoder->plans, *end = plan + decoder->plan_count; plan < end; plan++) {
        if (!add_to_metric(decoder, plan, event, passes, error)) {
            return chunk_decoder_refuse(decoder, input, record, error);
        }
    }
    decoded->records++;
    decoder->row++;
    return true;
}
