#include "recompute/decoded_chunk.h"

#include "events/filter.h"
#include "recompute/measure.h"

enum {
    SHORT_GROUPS_MAX = 1024,
    SHORT_GROUP_SLOT_BITS = 13
};

/* Most groups are one short string. The first in a chunk are looked up as two words, and packed only once. */
struct short_groups {
    uint16_t slots[1 << SHORT_GROUP_SLOT_BITS]; /* a hash table of indexes, plus one */
    struct short_group {
        uint64_t words[2];
        uint32_t length;
        uint32_t group;
    } items[SHORT_GROUPS_MAX];
    uint16_t count;
};

/* A built-in metric's part in the decoding. */
struct metric_plan {
    const struct metric *metric;
    size_t index;
    struct int_column *columns;
    const struct metric_plan *group_owner;
    struct short_groups *short_groups; /* if it is its own owner */
    uint32_t group;                    /* of the event at hand */
};

struct chunk_decoder {
    struct decode_options options;
    struct event_decoders decoders;
    struct decoded_chunk *decoded;
    struct int_column columns[RECORD_COLUMN_COUNT];
    size_t row;
    struct metric_plan plans[METRICS_MAX];
    size_t plan_count;
    struct record_hasher hasher;
    struct buffer scratch;
};

size_t decoded_chunk_group_owner(const struct contract *contract, size_t metric)
{
    const struct metric *own = &contract->metrics[metric];
    for (size_t i = 0; i < metric && own->query == NULL; i++) {
        const struct metric *other = &contract->metrics[i];
        if (other->query == NULL && other->input == own->input &&
            other->group_by.count == own->group_by.count &&
            (own->group_by.count == 0 ||
             memcmp(other->group_by.items, own->group_by.items, own->group_by.count * sizeof(int)) == 0)) {
            return i;
        }
    }
    return metric;
}

struct chunk_decoder *chunk_decoder_new(const struct decode_options *options)
{
    const struct contract *contract = options->contract;
    struct chunk_decoder *decoder = memory_new(1, sizeof *decoder);
    decoder->options = *options;
    decoder->decoders = (struct event_decoders){contract, .skips_texts = true};
    for (size_t i = 0; i < contract->metric_count; i++) {
        const struct metric *metric = &contract->metrics[i];
        if (metric->query != NULL) {
            continue;
        }
        decoder->plans[decoder->plan_count] = (struct metric_plan){
            metric, i, memory_new(metric_column_count(metric), sizeof(struct int_column))};
        const struct metric_plan *owner = decoder->plans;
        while (owner->index != decoded_chunk_group_owner(contract, i)) {
            owner++;
        }
        struct metric_plan *plan = &decoder->plans[decoder->plan_count++];
        plan->group_owner = owner;
        plan->short_groups = owner == plan ? memory_new(1, sizeof *plan->short_groups) : NULL;
    }
    return decoder;
}

void chunk_decoder_free(struct chunk_decoder *decoder)
{
    if (decoder == NULL) {
        return;
    }
    for (size_t i = 0; i < decoder->plan_count; i++) {
        free(decoder->plans[i].columns);
        free(decoder->plans[i].short_groups);
    }
    event_decoders_release(&decoder->decoders);
    record_hasher_release(&decoder->hasher);
    buffer_free(&decoder->scratch);
    free(decoder);
}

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
ALWAYS_INLINE struct hash hash_key(struct chunk_decoder *decoder, const struct event *event,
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

ALWAYS_INLINE uint32_t number_group(struct chunk_decoder *decoder, const struct metric_plan *plan,
                                    const struct event *event)
{
    const struct value *string = lone_string(event, &plan->metric->group_by);
    uint64_t words[2];
    if (string == NULL || !span_to_words(string->text, words)) {
        return add_group(decoder, plan, event);
    }
    const uint64_t golden = UINT64_C(0x9e3779b97f4a7c15);
    struct short_groups *known = plan->short_groups;
    size_t at = ((words[0] ^ words[0] >> 29) * golden + words[1]) * golden >> (64 - SHORT_GROUP_SLOT_BITS);
    for (; known->slots[at] != 0; at = (at + 1) % COUNT_OF(known->slots)) {
        const struct short_group *item = &known->items[known->slots[at] - 1];
        if (item->words[0] == words[0] && item->words[1] == words[1] && item->length == string->text.length) {
            return item->group;
        }
    }
    uint32_t group = add_group(decoder, plan, event);
    if (known->count < SHORT_GROUPS_MAX) {
        known->items[known->count] =
            (struct short_group){{words[0], words[1]}, (uint32_t)string->text.length, group};
        known->slots[at] = ++known->count;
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
    plan->group = plan->group_owner == plan ? number_group(decoder, plan, event) : plan->group_owner->group;
    plan->columns[COLUMN_GROUP].rows[row] = 2 * (int64_t)plan->group + 2 + passes;
    struct int_column *columns = plan->columns + COLUMN_VALUES;
    for (const struct measure *measure = metric->measures, *end = measure + metric->measure_count;
         measure < end; measure++, columns += VALUE_COLUMN_COUNT) {
        struct decimal room;
        const struct decimal *value = value_of(decoder, measure, event, &room);
        if (value == NULL && passes && event->class == EVENT_ACCEPTED) {
            return measure_refuse_overflow(metric, measure, error);
        }
        value_columns_set(columns, row, value != NULL ? value : &DECIMAL_NULL);
    }
    return true;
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
        note.key = hash_key(decoder, event, &input->dedup.by);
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
               &(struct dedup_note){(size_t)decoder->decoded->records, hash_key(decoder, event, &rule->by),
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

ALWAYS_INLINE bool add_event(struct chunk_decoder *decoder, const struct record *record,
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
    struct int_column *columns = decoder->columns;
    size_t row = decoder->row;
    bool has_offset = record->partition != PARTITION_NONE && (record->marks & MARK_NO_OFFSET) == 0;
    columns[COLUMN_HEAD].rows[row] = entry_head(class, event->operation, record);
    columns[COLUMN_FAULTS].rows[row] = (int64_t)record->faults;
    columns[COLUMN_PARTITION].rows[row] = GREATER(record->partition, 0);
    columns[COLUMN_OFFSET].rows[row] = has_offset ? record->offset : -1;
    columns[COLUMN_KEY].rows[row] = decoder->options.numbers_keys && record->key.data != NULL
                                        ? interner_add(&decoded->keys, record->key) + 1
                                        : 0;
    columns[COLUMN_EVENT_TIME].rows[row] = event->time_ms;
    columns[COLUMN_KAFKA_TIME].rows[row] = record->timestamp_ms;
    for (struct metric_plan *plan = decoder->plans, *end = plan + decoder->plan_count; plan < end; plan++) {
        if (!add_to_metric(decoder, plan, event, passes, error)) {
            decoder->scratch.length = 0;
            event_write_place(&decoder->scratch, input, record);
            return error_prefix(error, "the record at %s", buffer_text(&decoder->scratch));
        }
    }
    return true;
}

static void pack_columns(struct chunk_decoder *decoder)
{
    struct decoded_chunk *decoded = decoder->decoded;
    for (size_t i = 0; i < RECORD_COLUMN_COUNT; i++) {
        int_column_pack(&decoded->record_columns, &decoder->columns[i], decoder->row);
    }
    for (struct metric_plan *plan = decoder->plans; plan < decoder->plans + decoder->plan_count; plan++) {
        for (size_t i = 0; i < metric_column_count(plan->metric); i++) {
            int_column_pack(&decoded->metric_columns[plan->index], &plan->columns[i], decoder->row);
        }
    }
    record_hasher_flush(&decoder->hasher, &decoded->hashes);
    decoder->row = 0;
}

static void begin(struct chunk_decoder *decoder, struct decoded_chunk *decoded)
{
    decoder->decoded = decoded;
    decoder->row = 0;
    record_hasher_flush(&decoder->hasher, &decoded->hashes);
    decoded->record_columns.length = decoded->hashes.count = decoded->unusual.count = 0;
    decoded->records = decoded->closing_count = 0;
    interner_empty(&decoded->keys);
    for (struct metric_plan *plan = decoder->plans; plan < decoder->plans + decoder->plan_count; plan++) {
        interner_empty(&decoded->groups[plan->index]);
        if (plan->short_groups != NULL) {
            memset(plan->short_groups->slots, 0, sizeof plan->short_groups->slots);
            plan->short_groups->count = 0;
        }
        decoded->metric_columns[plan->index].length = 0;
    }
    for (size_t i = 0; i < decoder->options.contract->input_count; i++) {
        struct chunk_input *own = &decoded->inputs[i];
        memset(own->present, 0, sizeof own->present);
        memset(own->classes, 0, sizeof own->classes);
        own->records = own->usual = 0;
        own->last_table = 0;
        own->greatest_time_ms = TIME_NONE;
    }
}

bool chunk_decoder_decode(struct chunk_decoder *decoder, const struct chunk *chunk,
                          struct decoded_chunk *decoded, struct error *error)
{
    begin(decoder, decoded);
    for (struct chunk_cursor cursor = chunk_cursor_of(chunk); decoded->records < chunk->records;) {
        struct event event;
        if (!chunk_cursor_advance(&cursor) || cursor.record.input >= decoder->options.contract->input_count) {
            decoded->is_damaged = true;
            return error_set(error, "a record is unreadable");
        }
        if (!event_decoders_decode(&decoder->decoders, &cursor.record, &event, error) ||
            !add_event(decoder, &cursor.record, &event, error)) {
            return false;
        }
        decoded->records++;
        if (++decoder->row == INT_COLUMN_ROWS || decoded->records == chunk->records) {
            pack_columns(decoder);
        }
    }
    for (size_t i = 0; i < decoder->options.contract->input_count; i++) {
        dedup_run_sort(&decoded->inputs[i].occurrences);
        dedup_run_sort(&decoded->inputs[i].by_kafka_key);
    }
    return true;
}

void decoded_chunk_release(struct decoded_chunk *decoded)
{
    buffer_free(&decoded->record_columns);
    interner_free(&decoded->keys);
    for (size_t i = 0; i < METRICS_MAX; i++) {
        buffer_free(&decoded->metric_columns[i]);
        interner_free(&decoded->groups[i]);
    }
    for (size_t i = 0; i < INPUTS_MAX; i++) {
        dedup_run_release(&decoded->inputs[i].occurrences);
        dedup_run_release(&decoded->inputs[i].by_kafka_key);
    }
    free(decoded->hashes.items);
    free(decoded->unusual.items);
}
