#include "parity/ledger.h"

#include "base/clock.h"
#include "codec/filter.h"

enum {
    MEMORY_BYTES = 512 << 20,
    CLASS_BITS = 3
};

bool ledger_new(struct ledger **out, const struct contract *contract, bool numbers_keys, struct error *error)
{
    struct event_decoder *decoder = NULL;
    if (!event_decoder_new(&decoder, contract, error)) {
        return false;
    }
    struct ledger *ledger = memory_new(1, sizeof *ledger);
    ledger->contract = ledger->audit.contract = contract;
    ledger->decoder = decoder;
    ledger->numbers_keys = numbers_keys;
    ledger->groups = memory_new(contract->metric_count, sizeof *ledger->groups);
    ledger->pool.budget_bytes = MEMORY_BYTES;
    ledger->entries.pool = &ledger->pool;
    ledger->deduplicator = deduplicator_new(&contract->dedup, &ledger->pool);
    ledger->greatest_time_ms = TIME_NONE;
    *out = ledger;
    return true;
}

void ledger_free(struct ledger *ledger)
{
    if (ledger == NULL) {
        return;
    }
    for (size_t i = 0; i < ledger->contract->metric_count; i++) {
        interner_free(&ledger->groups[i]);
    }
    free(ledger->groups);
    interner_free(&ledger->keys);
    interner_free(&ledger->distinct_values);
    audit_free(&ledger->audit);
    deduplicator_free(ledger->deduplicator);
    spool_clear(&ledger->entries);
    spool_pool_close(&ledger->pool);
    free(ledger->copy_roles);
    buffer_free(&ledger->scratch);
    event_decoder_free(ledger->decoder);
    free(ledger);
}

static bool measure_event(struct ledger *ledger, const struct measure *measure, const struct event *event,
                          struct decimal *value)
{
    const struct contract *contract = ledger->contract;
    int field = measure->field;
    if (!filter_passes(contract, event, &measure->where) ||
        (field != FIELD_NONE && value_is_null(&event->values[field]))) {
        *value = DECIMAL_NULL;
    } else if (measure->kind == MEASURE_COUNT) {
        *value = decimal_of(1);
    } else if (measure->kind == MEASURE_COUNT_DISTINCT) {
        ledger->scratch.length = 0;
        event_pack_value(&ledger->scratch, &contract->fields[field], &event->values[field],
                         event->numbers[field]);
        *value = decimal_of(interner_add(&ledger->distinct_values, buffer_span(&ledger->scratch)));
    } else {
        return expression_evaluate(&measure->expression, event->numbers, value);
    }
    return true;
}

static bool pack_metric(struct ledger *ledger, size_t index, const struct event *event, bool passes,
                        struct error *error)
{
    const struct metric *metric = &ledger->contract->metrics[index];
    struct buffer *out = &ledger->entries.open;
    passes = passes && filter_passes(ledger->contract, event, &metric->where);
    ledger->scratch.length = 0;
    event_pack_fields(&ledger->scratch, ledger->contract, event, &metric->group_by);
    pack_unsigned(out, (uint64_t)interner_add(&ledger->groups[index], buffer_span(&ledger->scratch)) << 1 |
                           passes);
    for (size_t i = 0; i < metric->measure_count; i++) {
        struct decimal value = DECIMAL_NULL;
        if (!measure_event(ledger, &metric->measures[i], event, &value) && passes &&
            event->class == EVENT_ACCEPTED) {
            return error_set(error, "overflow: %s of %s needs more than %d exact digits",
                             metric->measures[i].name, metric->name, DECIMAL_DIGITS_MAX);
        }
        pack_decimal(out, value);
    }
    return true;
}

static bool add_sighting(struct ledger *ledger, const struct record *record, const struct event *event,
                         struct error *error)
{
    const struct dedup *rule = &ledger->contract->dedup;
    struct decimal version = rule->keep == KEEP_HIGHEST ? event->numbers[rule->rank]
                             : rule->keep == KEEP_LAST  ? decimal_of((int64_t)span_hash(record->value))
                                                        : DECIMAL_NULL;
    ledger->greatest_time_ms = GREATER(ledger->greatest_time_ms, event->time_ms);
    ledger->scratch.length = 0;
    event_pack_fields(&ledger->scratch, ledger->contract, event, &rule->by);
    return deduplicator_add(ledger->deduplicator, ledger->count, buffer_span(&ledger->scratch), version,
                            ledger->greatest_time_ms, error);
}

static bool add(struct ledger *ledger, const struct record *record, bool aborted, struct error *error)
{
    const struct contract *contract = ledger->contract;
    struct event event;
    if (!event_decode(ledger->decoder, record, &event, error)) {
        return false;
    }
    bool passes = filter_passes(contract, &event, &contract->where);
    if (!aborted) {
        audit_add(&ledger->audit, record, &event);
        ledger->input_count++;
        ledger->closing_count += (record->marks & MARK_CLOSING) != 0;
        if (event.class == EVENT_ACCEPTED && contract->dedup.by.count > 0 &&
            !add_sighting(ledger, record, &event, error)) {
            return false;
        }
    }
    struct buffer *out = &ledger->entries.open;
    pack_unsigned(out, (uint64_t)record->marks << CLASS_BITS |
                           (event.class == EVENT_ACCEPTED && !passes ? EVENT_FILTERED : event.class));
    pack_unsigned(out, (uint64_t)GREATER(record->partition, 0));
    pack_unsigned(out, ledger->numbers_keys && record->key.data != NULL
                           ? interner_add(&ledger->keys, record->key) + 1
                           : 0);
    pack_delta(out, event.time_ms, &ledger->last_time_ms);
    pack_delta(out, record->timestamp_ms, &ledger->last_kafka_ms);
    for (size_t i = 0; event.time_ms != TIME_NONE && i < contract->metric_count; i++) {
        if (!pack_metric(ledger, i, &event, passes, error)) {
            ledger->scratch.length = 0;
            record_write_place(&ledger->scratch, record);
            return error_prefix(error, "the record at %s", buffer_text(&ledger->scratch));
        }
    }
    ledger->count++;
    return spool_end_row(&ledger->entries, error);
}

static bool take_input(void *context, const struct record *record, struct error *error)
{
    return add(context, record, false, error);
}

static bool take_aborted(void *context, const struct record *record, struct error *error)
{
    return add(context, record, true, error);
}

struct record_sink ledger_input(struct ledger *ledger)
{
    return (struct record_sink){take_input, ledger};
}

struct record_sink ledger_aborted(struct ledger *ledger)
{
    return (struct record_sink){take_aborted, ledger};
}

static void unpack_metrics(const struct ledger *ledger, size_t wanted, struct unpacker *in,
                           struct entry *entry)
{
    for (size_t i = 0; i < ledger->contract->metric_count; i++) {
        uint64_t head = unpack_unsigned(in);
        for (size_t j = 0; j < ledger->contract->metrics[i].measure_count; j++) {
            struct decimal value = unpack_decimal(in);
            if (i == wanted) {
                entry->values[j] = value;
            }
        }
        if (i == wanted) {
            entry->group = (uint32_t)(head >> 1);
            entry->passes = (head & 1) != 0;
        }
    }
}

static bool walk(const struct ledger *ledger, size_t metric, bool timeless_too, entry_visitor *visit,
                 void *context, struct error *error)
{
    struct spool_reader reader = {.spool = &ledger->entries};
    bool by_kafka_time = ledger->contract->metrics[metric].clock == CLOCK_PROCESSING;
    struct entry entry = {0};
    int64_t time_ms = 0;
    enum read_result result = READ_OK;
    for (; result == READ_OK && (result = spool_next_row(&reader, error)) == READ_OK; entry.ordinal++) {
        uint64_t head = unpack_unsigned(&reader.in);
        entry.copy = (enum copy_role)ledger->copy_roles[entry.ordinal];
        entry.class = entry.copy >= COPY_REMOVED ? EVENT_DUPLICATE
                                                 : (enum event_class)(head & ((1U << CLASS_BITS) - 1));
        entry.marks = (uint32_t)(head >> CLASS_BITS);
        entry.aborted = entry.ordinal >= ledger->input_count;
        entry.partition = (int32_t)unpack_unsigned(&reader.in);
        entry.key = (uint32_t)unpack_unsigned(&reader.in);
        (void)unpack_delta(&reader.in, &time_ms);
        (void)unpack_delta(&reader.in, &entry.kafka_ms);
        entry.time_ms = by_kafka_time ? entry.kafka_ms : time_ms;
        if (time_ms != TIME_NONE) {
            unpack_metrics(ledger, metric, &reader.in, &entry);
        }
        if ((time_ms != TIME_NONE || timeless_too) && !visit(context, &entry, error)) {
            result = READ_FAILED;
        }
    }
    spool_reader_close(&reader);
    return result == READ_END && clock_check(error);
}

bool ledger_walk(const struct ledger *ledger, size_t metric, entry_visitor *visit, void *context,
                 struct error *error)
{
    return walk(ledger, metric, false, visit, context, error);
}

static bool count_class(void *context, const struct entry *entry, struct error *error)
{
    (void)error;
    ((int64_t *)context)[entry->class] += !entry->aborted;
    return true;
}

bool ledger_settle(struct ledger *ledger, struct error *error)
{
    ledger->copy_roles = memory_new((size_t)ledger->count, 1);
    return deduplicator_settle(ledger->deduplicator, ledger->copy_roles, error) &&
           walk(ledger, 0, true, count_class, ledger->classes, error);
}
