#include "recompute/decoded_chunk.h"

#include "recompute/chunk_decoder.h"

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
    event_batch_free(decoder->batch);
    record_hasher_release(&decoder->hasher);
    buffer_free(&decoder->scratch);
    free(decoder);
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

static bool next_record(const struct chunk_decoder *decoder, struct chunk_cursor *cursor, struct error *error)
{
    decoder->decoded->is_damaged =
        !chunk_cursor_advance(cursor) || cursor->record.input >= decoder->options.contract->input_count;
    return !decoder->decoded->is_damaged || error_set(error, "a record is unreadable");
}

static bool add_record(struct chunk_decoder *decoder, const struct record *record, struct error *error)
{
    struct event event;
    return event_decoders_decode(&decoder->decoders, record, &event, error) &&
           chunk_decoder_add_event(decoder, record, &event, error);
}

static bool add_one_by_one(struct chunk_decoder *decoder, struct chunk_cursor *cursor, size_t count,
                           struct error *error)
{
    bool ok = true;
    while (ok && decoder->row < count) {
        ok = next_record(decoder, cursor, error) && add_record(decoder, &cursor->record, error);
    }
    return ok;
}

static bool add_as_batch(struct chunk_decoder *decoder, struct chunk_cursor *cursor, size_t count,
                         struct error *error)
{
    if (decoder->batch == NULL &&
        !event_batch_new(&decoder->batch, decoder->options.contract->inputs, error)) {
        return false;
    }
    struct event_batch *batch = decoder->batch;
    const struct chunk *chunk = cursor->chunk;
    for (size_t row = 0; row < count; row++) {
        if (chunk->source != NULL) {
            batch->records[row] = cursor->record;
            record_block_fill(&chunk->block, cursor->next++, &batch->records[row]);
        } else if (next_record(decoder, cursor, error)) {
            batch->records[row] = cursor->record;
        } else {
            return false;
        }
    }
    batch->count = count;
    const struct buffer *bytes = chunk->source != NULL ? &chunk->block.bytes : &chunk->packed;
    event_batch_decode(batch, bytes->data + bytes->length);
    chunk_decoder_choose_rows(decoder);
    bool ok = true;
    while (ok && decoder->row < count) {
        const bool *unusual = memchr(&batch->is_usual[decoder->row], false, count - decoder->row);
        size_t end = unusual != NULL ? (size_t)(unusual - batch->is_usual) : count;
        ok = end > decoder->row ? chunk_decoder_add_rows(decoder, end, error)
                                : add_record(decoder, &batch->records[end], error);
    }
    return ok;
}

bool chunk_decoder_decode(struct chunk_decoder *decoder, const struct chunk *chunk,
                          struct decoded_chunk *decoded, struct error *error)
{
    const struct contract *contract = decoder->options.contract;
    bool suits_batches = contract->input_count == 1 && contract->inputs[0].changes == CHANGES_NONE &&
                         !decoded->aborted && !decoder->options.goes_one_by_one;
    begin(decoder, decoded);
    for (struct chunk_cursor cursor = chunk_cursor_of(chunk); decoded->records < chunk->records;) {
        size_t count = (size_t)LESSER(chunk->records - decoded->records, BATCH_ROWS);
        if (!(suits_batches ? add_as_batch : add_one_by_one)(decoder, &cursor, count, error)) {
            return false;
        }
        pack_columns(decoder);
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
