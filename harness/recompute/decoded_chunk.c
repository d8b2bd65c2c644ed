#include "recompute/decoded_chunk.h"

#include "events/filter.h"

/* A distinct count needs only to tell values apart, and 126 bits of a hash fit a decimal. */
static struct decimal identify(struct decoded_chunk *decoded, const struct input *input,
                               const struct event *event, int field)
{
    decoded->scratch.length = 0;
    event_pack_value(&decoded->scratch, &input->fields[field], &event->values[field], event->numbers[field]);
    struct hash hash = hash_of(buffer_span(&decoded->scratch));
    return (struct decimal){(int128)((uint128)(hash.high >> 2) << 64 | hash.low), 0};
}

/* Sets `overflows`, and puts a null, if the value does not fit. */
static char *put_measure(char *at, struct decoded_chunk *decoded, const struct input *input,
                         const struct measure *measure, const struct event *event, bool *overflows)
{
    const struct expression *expression = &measure->expression;
    int field = measure->field;
    if ((measure->where.count > 0 && !filter_passes(input, event, &measure->where)) ||
        (field != FIELD_NONE && value_is_null(&event->values[field]))) {
        return put_decimal(at, DECIMAL_NULL);
    }
    if (measure->kind == MEASURE_COUNT) {
        return put_decimal(at, decimal_of(1));
    }
    if (measure->kind == MEASURE_COUNT_DISTINCT) {
        return put_decimal(at, identify(decoded, input, event, field));
    }
    if (expression->count == 1 && expression->terms[0].operation == 'n') {
        return put_decimal(at, event->numbers[expression->terms[0].name]);
    }
    struct decimal value = DECIMAL_NULL;
    *overflows = !expression_evaluate(expression, event->numbers, &value);
    return put_decimal(at, *overflows ? DECIMAL_NULL : value);
}

static struct span key_of(struct decoded_chunk *decoded, const struct input *input, const struct event *event,
                          const struct field_list *fields)
{
    decoded->scratch.length = 0;
    event_pack_fields(&decoded->scratch, input, event, fields);
    return buffer_span(&decoded->scratch);
}

/* A lone field goes by its text alone, so a string is hashed where it lies. */
static struct hash hash_key(struct decoded_chunk *decoded, const struct input *input,
                            const struct event *event, const struct field_list *fields)
{
    const struct value *first = &event->values[fields->items[0]];
    enum field_type type = input->fields[fields->items[0]].type;
    if (fields->count > 1) {
        return hash_of(key_of(decoded, input, event, fields));
    }
    if (first->kind == VALUE_STRING && (type == FIELD_STRING || type == FIELD_ANY)) {
        return hash_of(first->text);
    }
    struct unpacker packed = unpacker_of(key_of(decoded, input, event, fields));
    return hash_of(unpack_span(&packed));
}

static bool pack_metric(struct decoded_chunk *decoded, const struct contract *contract, size_t index,
                        const struct event *event, bool passes, struct error *error)
{
    const struct metric *metric = &contract->metrics[index];
    passes = passes && (metric->where.count == 0 || filter_passes(metric->input, event, &metric->where));
    uint64_t group =
        interner_add(&decoded->groups[index], key_of(decoded, metric->input, event, &metric->group_by));
    char *at = buffer_reserve(&decoded->entries, PUT_INTEGER_MAX + metric->measure_count * PUT_DECIMAL_MAX);
    at = put_unsigned(at, group << 1 | passes);
    for (size_t i = 0; i < metric->measure_count; i++) {
        bool overflows = false;
        at = put_measure(at, decoded, metric->input, &metric->measures[i], event, &overflows);
        if (overflows && passes && event->class == EVENT_ACCEPTED) {
            return error_set(error, "overflow: %s of %s needs more than %d exact digits",
                             metric->measures[i].name, metric->name, DECIMAL_DIGITS_MAX);
        }
    }
    pack_end(&decoded->entries, at);
    return true;
}

static void note_change(struct decoded_chunk *decoded, size_t index, const struct record *record,
                        const struct event *event, bool passes)
{
    const struct input *input = event->input;
    struct chunk_input *own = &decoded->inputs[record->input];
    struct dedup_note note = {index, .version = event->change->stamp.position, .filtered = !passes,
                              event->operation, &event->change->stamp};
    bool has_key = event_has_dedup_key(input, event);
    if (has_key) {
        note.key = hash_key(decoded, input, event, &input->dedup.by);
        dedup_note(&own->occurrences, &input->dedup, &note);
    }
    if (input->changes == CHANGES_UPSERT && (has_key || record->key.data != NULL)) {
        note.key = record->key.data != NULL ? hash_of(record->key) : note.key;
        dedup_note(&own->by_kafka_key, &input->dedup, &note);
    }
}

static void note_dedup_key(struct decoded_chunk *decoded, const struct input *input, size_t index,
                           const struct record *record, const struct event *event, bool passes)
{
    const struct dedup *rule = &input->dedup;
    struct chunk_input *own = &decoded->inputs[record->input];
    own->greatest_time_ms = GREATER(own->greatest_time_ms, event->time_ms);
    if (event->change != NULL) {
        note_change(decoded, index, record, event, passes);
        return;
    }
    if (!event_has_dedup_key(input, event)) {
        return;
    }
    struct dedup_note note = {
        .index = index,
        .key = hash_key(decoded, input, event, &rule->by),
        .version = rule->keep == KEEP_HIGHEST ? event->numbers[rule->rank]
                   : rule->keep == KEEP_LAST  ? decimal_of((int64_t)span_hash(record->value))
                                              : DECIMAL_NULL,
        .stream_time_ms = own->greatest_time_ms,
        .filtered = !passes,
    };
    dedup_note(&own->occurrences, rule, &note);
}

static void count_input(struct decoded_chunk *decoded, const struct input *input, size_t index,
                        const struct record *record, const struct event *event)
{
    if (decoded->packet != NULL) {
        LIST_PUSH(decoded->hashes, input_hash_record(record, &decoded->scratch));
    }
    decoded->closing_count += (record->marks & MARK_CLOSING) != 0;
    struct chunk_input *own = &decoded->inputs[record->input];
    uint64_t last_table = own->last_table;
    if (event->change != NULL && event->operation != OPERATION_CONTROL) {
        own->last_table = span_hash(event->change->table);
    }
    if (own->records == 0 || own->last_table != last_table || record_problems_is_unusual(input, event)) {
        LIST_PUSH(decoded->unusual, (struct unusual_record){index, own->records, *record});
        return;
    }
    own->usual++;
    for (size_t i = 0, count = input->field_count; i < count; i++) {
        own->present[i] += event->values[i].kind != VALUE_ABSENT;
    }
}

static bool add_event(struct decoded_chunk *decoded, const struct decode_options *options, size_t index,
                      const struct record *record, const struct event *event, struct error *error)
{
    const struct contract *contract = options->contract;
    const struct input *input = event->input;
    struct chunk_input *own = &decoded->inputs[record->input];
    bool passes = filter_passes(input, event, &input->where);
    enum event_class class = event->class == EVENT_ACCEPTED && !passes ? EVENT_FILTERED : event->class;
    if (!decoded->aborted) {
        own->classes[class]++;
        count_input(decoded, input, index, record, event);
        if ((event->class == EVENT_ACCEPTED && input->dedup.by.count > 0) ||
            event->operation == OPERATION_DELETE || event->operation == OPERATION_TOMBSTONE) {
            note_dedup_key(decoded, input, index, record, event, class == EVENT_ACCEPTED);
        }
    }
    own->records++;
    own->last_kafka_ms = record->timestamp_ms;
    uint32_t key =
        options->numbers_keys && record->key.data != NULL ? interner_add(&decoded->keys, record->key) + 1 : 0;
    char *at = buffer_reserve(&decoded->entries, 6 * (size_t)PUT_INTEGER_MAX);
    at = put_unsigned(
        at, ((uint64_t)record->marks << ENTRY_OPERATION_BITS | event->operation) << ENTRY_CLASS_BITS | class);
    at = put_unsigned(at, record->faults);
    at = put_unsigned(put_unsigned(at, (uint64_t)record->input << ENTRY_PARTITION_BITS |
                                           (uint64_t)GREATER(record->partition, 0)),
                      key);
    at = put_delta(at, event->time_ms, &decoded->last_time_ms);
    pack_end(&decoded->entries, put_delta(at, record->timestamp_ms, &decoded->last_kafka_ms));
    for (size_t i = 0; event->time_ms != TIME_NONE && i < contract->metric_count; i++) {
        if (entries_serve_metric(input, &contract->metrics[i]) &&
            !pack_metric(decoded, contract, i, event, passes, error)) {
            decoded->scratch.length = 0;
            event_write_place(&decoded->scratch, input, record);
            return error_prefix(error, "the record at %s", buffer_text(&decoded->scratch));
        }
    }
    return true;
}

static void begin(struct decoded_chunk *decoded, const struct contract *contract)
{
    decoded->entries.length = decoded->hashes.count = decoded->unusual.count = 0;
    interner_empty(&decoded->keys);
    for (size_t i = 0; i < contract->metric_count; i++) {
        interner_empty(&decoded->groups[i]);
    }
    for (struct chunk_input *own = decoded->inputs; own < decoded->inputs + contract->input_count; own++) {
        memset(own->present, 0, sizeof own->present);
        memset(own->classes, 0, sizeof own->classes);
        own->records = own->usual = 0;
        own->last_table = 0;
        own->greatest_time_ms = TIME_NONE;
    }
    decoded->closing_count = decoded->last_time_ms = decoded->last_kafka_ms = 0;
}

bool decoded_chunk_decode(struct decoded_chunk *decoded, const struct decode_options *options,
                          struct event_decoders *decoders, struct error *error)
{
    if (decoded->packet != NULL && !packet_expand_chunk(decoded->packet, &decoded->chunk, error)) {
        return false;
    }
    begin(decoded, options->contract);
    struct unpacker in = unpacker_of(buffer_span(&decoded->chunk.packed));
    struct record_trail trail = {0};
    for (size_t i = 0; i < (size_t)decoded->chunk.records; i++) {
        struct record record;
        struct event event;
        record_unpack(&in, &record, &trail);
        if (in.failed || record.input >= options->contract->input_count) {
            return packet_refuse_record(decoded->packet, error);
        }
        if (!event_decoders_decode(decoders, &record, &event, error) ||
            !add_event(decoded, options, i, &record, &event, error)) {
            return false;
        }
    }
    return true;
}

void decoded_chunk_release(struct decoded_chunk *decoded)
{
    chunk_release(&decoded->chunk);
    buffer_free(&decoded->entries);
    interner_free(&decoded->keys);
    for (size_t i = 0; i < METRICS_MAX; i++) {
        interner_free(&decoded->groups[i]);
    }
    for (size_t i = 0; i < INPUTS_MAX; i++) {
        hash_buckets_run_release(&decoded->inputs[i].occurrences);
        hash_buckets_run_release(&decoded->inputs[i].by_kafka_key);
    }
    free(decoded->hashes.items);
    free(decoded->unusual.items);
    buffer_free(&decoded->scratch);
}
