/* Chunks are merged in order, so the ledger's numbers go by first appearance whatever the threads did. */
#include "recompute/ledger.h"

#include "base/clock.h"
#include "base/ordered_pool.h"
#include "events/change_splitter.h"
#include "recompute/decoded_chunk.h"

/* A chunk on its way through the ledger's own threads. */
struct intake_chunk {
    struct chunk chunk;
    const struct packet *packet; /* if the chunk is still in its stored form */
    struct decoded_chunk decoded;
};

/* What is needed only until the ledger is settled. */
struct ledger_intake {
    struct decode_options options;
    struct ordered_pool *thread_pool;
    struct intake_chunk *filling;
    struct chunk_decoder *decoders[RESOURCES_THREADS_MAX];
    size_t group_owners[METRICS_MAX];
    struct hash_buckets *occurrences[INPUTS_MAX];
    struct hash_buckets *by_kafka_key[INPUTS_MAX]; /* NULL but under upsert */
    int64_t greatest_time_ms[INPUTS_MAX];
    struct change_splitter splitter;
    struct input_hash input_hash;
};

static bool decode_chunk(void *context, size_t worker, void *decoded, const struct chunk *chunk,
                         struct error *error)
{
    struct ledger_intake *intake = ((const struct ledger *)context)->intake;
    if (intake->decoders[worker] == NULL) {
        intake->decoders[worker] = chunk_decoder_new(&intake->options);
    }
    return chunk_decoder_decode(intake->decoders[worker], chunk, decoded, error);
}

static void pack_numbering(struct buffer *out, const struct interner *own, struct interner *shared)
{
    pack_unsigned(out, interner_count(own) * sizeof(uint32_t));
    for (uint32_t i = 0; i < interner_count(own); i++) {
        uint32_t number = interner_add(shared, interner_key(own, i));
        buffer_add(out, INTERNER_KEY(number));
    }
}

static bool merge_input(struct ledger *ledger, size_t index, struct chunk_input *own, struct error *error)
{
    struct ledger_intake *intake = ledger->intake;
    struct input_summary *summary = &ledger->inputs[index];
    record_problems_add_usual(&summary->problems, own->usual, own->present);
    for (size_t i = 0; i < EVENT_CLASS_COUNT; i++) {
        summary->classes[i] += own->classes[i];
    }
    summary->records += own->records;
    int64_t stream_time_ms = intake->greatest_time_ms[index];
    intake->greatest_time_ms[index] = GREATER(stream_time_ms, own->greatest_time_ms);
    return dedup_add_run(intake->occurrences[index], &own->occurrences, ledger->count, stream_time_ms,
                         error) &&
           (intake->by_kafka_key[index] == NULL ||
            dedup_add_run(intake->by_kafka_key[index], &own->by_kafka_key, ledger->count, stream_time_ms,
                          error));
}

static bool merge_input_counts(struct ledger *ledger, struct decoded_chunk *decoded, struct error *error)
{
    struct ledger_intake *intake = ledger->intake;
    for (size_t i = 0; i < decoded->unusual.count; i++) {
        struct event event;
        const struct unusual_record *unusual = &decoded->unusual.items[i];
        struct input_summary *summary = &ledger->inputs[unusual->record.input];
        if (!event_decoders_decode(&ledger->decoders, &unusual->record, &event, error)) {
            return false;
        }
        record_problems_add(&summary->problems, ledger->input_count + (int64_t)unusual->index,
                            summary->records + unusual->position, &unusual->record, &event);
    }
    for (size_t i = 0; i < decoded->hashes.count; i++) {
        input_hash_add(&intake->input_hash, &decoded->hashes.items[i]);
    }
    ledger->input_count += decoded->records;
    ledger->closing_count += decoded->closing_count;
    bool ok = true;
    for (size_t i = 0; ok && i < ledger->contract->input_count; i++) {
        ok = merge_input(ledger, i, &decoded->inputs[i], error);
    }
    return ok;
}

static bool merge_chunk(void *context, void *item, struct error *error)
{
    struct ledger *ledger = context;
    struct decoded_chunk *decoded = item;
    if (!decoded->aborted && !merge_input_counts(ledger, decoded, error)) {
        return false;
    }
    for (size_t i = 0; i < ledger->contract->metric_count; i++) {
        struct spool *spool = &ledger->metric_columns[i];
        if (ledger->contract->metrics[i].query != NULL) {
            continue;
        }
        pack_numbering(&spool->open, &decoded->groups[ledger->intake->group_owners[i]], &ledger->groups[i]);
        pack_span(&spool->open, buffer_span(&decoded->metric_columns[i]));
        if (!spool_end_row(spool, error)) {
            return false;
        }
    }
    struct buffer *out = &ledger->record_columns.open;
    pack_numbering(out, &decoded->keys, &ledger->keys);
    pack_signed(out, decoded->records);
    pack_span(out, buffer_span(&decoded->record_columns));
    ledger->count += decoded->records;
    for (size_t i = 0; i < ledger->contract->input_count; i++) {
        if (decoded->inputs[i].records > 0) {
            ledger->inputs[i].last_kafka_ms = decoded->inputs[i].last_kafka_ms;
        }
    }
    return spool_end_row(&ledger->record_columns, error) && clock_check(error);
}

static void release_decoded(void *decoded)
{
    decoded_chunk_release(decoded);
}

struct chunk_reader ledger_chunk_reader(struct ledger *ledger)
{
    return (struct chunk_reader){sizeof(struct decoded_chunk), ledger, decode_chunk, merge_chunk,
                                 release_decoded};
}

static bool work_on_item(void *context, size_t worker, void *item, struct error *error)
{
    struct intake_chunk *own = item;
    return (own->packet != NULL ? packet_expand_chunk(own->packet, &own->chunk, error)
                                : chunk_read_block(&own->chunk, error)) &&
           (decode_chunk(context, worker, &own->decoded, &own->chunk, error) ||
            (own->decoded.is_damaged && own->packet != NULL && packet_refuse_record(own->packet, error)));
}

static bool finish_item(void *context, void *item, struct error *error)
{
    struct intake_chunk *own = item;
    bool ok = merge_chunk(context, &own->decoded, error);
    chunk_empty(&own->chunk);
    return ok;
}

static void release_item(void *item)
{
    struct intake_chunk *own = item;
    chunk_release(&own->chunk);
    decoded_chunk_release(&own->decoded);
}

bool ledger_new(struct ledger **out, const struct setup *setup, enum ledger_use use, struct error *error)
{
    const struct contract *contract = setup->contract;
    struct event_decoders decoders = {contract};
    if (!event_decoders_open(&decoders, error)) {
        event_decoders_release(&decoders);
        return false;
    }
    struct ledger *ledger = memory_new(1, sizeof *ledger);
    ledger->contract = contract;
    ledger->inputs = memory_new(contract->input_count, sizeof *ledger->inputs);
    ledger->resources = setup->resources;
    ledger->decoders = decoders;
    ledger->groups = memory_new(contract->metric_count, sizeof *ledger->groups);
    ledger->pool.budget_bytes = resources_share(setup->resources, SHARE_LEDGER);
    ledger->record_columns.pool = &ledger->pool;
    ledger->metric_columns = memory_new(contract->metric_count, sizeof *ledger->metric_columns);

    size_t threads = resources_threads(setup->resources);
    struct ledger_intake *intake = ledger->intake = memory_new(1, sizeof *intake);
    bool for_packet = use == LEDGER_FOR_PACKET;
    intake->options =
        (struct decode_options){contract, for_packet && setup->pipeline->scope == SCOPE_KEY, for_packet};
    for (size_t i = 0; i < contract->metric_count; i++) {
        ledger->metric_columns[i].pool = &ledger->pool;
        intake->group_owners[i] = decoded_chunk_group_owner(contract, i);
    }
    intake->thread_pool = ordered_pool_new(&(struct ordered_pool_plan){
        threads, sizeof(struct intake_chunk), ledger, work_on_item, finish_item, release_item});
    intake->filling = ordered_pool_item(intake->thread_pool);
    for (size_t i = 0; i < contract->input_count; i++) {
        ledger->inputs[i].problems.input = &contract->inputs[i];
        ledger->inputs[i].problems.bad_records = &ledger->bad_records;
        intake->occurrences[i] = hash_buckets_new(&ledger->pool);
        intake->by_kafka_key[i] =
            contract->inputs[i].changes == CHANGES_UPSERT ? hash_buckets_new(&ledger->pool) : NULL;
        intake->greatest_time_ms[i] = TIME_NONE;
    }
    *out = ledger;
    return true;
}

static void close_intake(struct ledger *ledger)
{
    struct ledger_intake *intake = ledger->intake;
    if (intake == NULL) {
        return;
    }
    ordered_pool_free(intake->thread_pool);
    for (size_t i = 0; i < RESOURCES_THREADS_MAX; i++) {
        chunk_decoder_free(intake->decoders[i]);
    }
    if (intake->options.hashes_records) {
        input_hash_finish(&intake->input_hash, ledger->snapshot_sha256);
    }
    for (size_t i = 0; i < ledger->contract->input_count; i++) {
        hash_buckets_free(intake->occurrences[i]);
        hash_buckets_free(intake->by_kafka_key[i]);
    }
    change_splitter_release(&intake->splitter);
    free(intake);
    ledger->intake = NULL;
}

void ledger_free(struct ledger *ledger)
{
    if (ledger == NULL) {
        return;
    }
    close_intake(ledger);
    for (size_t i = 0; i < ledger->contract->metric_count; i++) {
        interner_free(&ledger->groups[i]);
        spool_clear(&ledger->metric_columns[i]);
    }
    free(ledger->metric_columns);
    free(ledger->groups);
    interner_free(&ledger->keys);
    for (size_t i = 0; i < ledger->contract->input_count; i++) {
        record_problems_free(&ledger->inputs[i].problems);
    }
    free(ledger->inputs);
    free(ledger->bad_records.items);
    spool_clear(&ledger->record_columns);
    spool_pool_close(&ledger->pool);
    free(ledger->dedup_roles);
    free(ledger->replacements);
    event_decoders_release(&ledger->decoders);
    free(ledger);
}

void ledger_change_setup(struct ledger *ledger, const struct setup *setup)
{
    struct ledger_intake *intake = ledger->intake;
    event_decoders_release(&ledger->decoders);
    ledger->contract = ledger->decoders.contract = intake->options.contract = setup->contract;
    for (size_t i = 0; i < RESOURCES_THREADS_MAX; i++) {
        chunk_decoder_free(intake->decoders[i]);
        intake->decoders[i] = NULL;
    }
    for (size_t i = 0; i < setup->contract->input_count; i++) {
        ledger->inputs[i].problems.input = &setup->contract->inputs[i];
    }
}

static bool submit_chunk(struct ledger_intake *intake, const struct packet *packet, bool aborted,
                         struct error *error)
{
    intake->filling->packet = packet;
    intake->filling->decoded.aborted = aborted;
    bool ok = intake->filling->chunk.records == 0 || ordered_pool_pass(intake->thread_pool, error);
    intake->filling = ordered_pool_item(intake->thread_pool);
    return ok;
}

static bool take_input(void *context, const struct record *record, struct error *error)
{
    struct ledger_intake *intake = context;
    return !chunk_add(&intake->filling->chunk, record) || submit_chunk(intake, NULL, false, error);
}

static void prepare_block(void *context, void *item)
{
    (void)context;
    struct intake_chunk *own = item;
    own->packet = NULL;
    own->decoded.aborted = false;
}

static bool take_blocks(void *context, const struct block_source *source, struct error *error)
{
    struct ledger_intake *intake = context;
    bool ok = submit_chunk(intake, NULL, false, error) &&
              chunk_pass_blocks(intake->thread_pool, source, prepare_block, NULL, error);
    intake->filling = ordered_pool_item(intake->thread_pool);
    return ok;
}

struct record_sink ledger_input(struct ledger *ledger)
{
    ledger->intake->splitter.contract = ledger->contract;
    ledger->intake->splitter.sink = (struct record_sink){take_input, ledger->intake, take_blocks};
    return change_splitter_input(&ledger->intake->splitter);
}

static bool read_stream(struct ledger *ledger, struct packet *packet, bool aborted, struct error *error)
{
    struct ledger_intake *intake = ledger->intake;
    const char *stream = aborted ? STREAM_ABORTED : STREAM_INPUT;
    struct resources resources = ledger->resources;
    struct packet_cursor *cursor = packet_cursor_new(packet, stream);
    int64_t total = resources.on_progress.show != NULL ? packet_count_records(packet, stream) : 0;
    int64_t done = 0;
    enum read_result result = READ_OK;
    while (result == READ_OK &&
           (result = packet_cursor_next_chunk(cursor, &intake->filling->chunk, error)) == READ_OK) {
        resources_show(resources, "decoding", "events", done, total);
        done += intake->filling->chunk.records;
        result = submit_chunk(intake, packet, aborted, error) ? READ_OK : READ_FAILED;
    }
    packet_cursor_free(cursor);
    return result == READ_END && ordered_pool_drain(intake->thread_pool, error);
}

bool ledger_read_input(struct ledger *ledger, struct packet *packet, struct error *error)
{
    return packet_check_inputs(packet, ledger->contract, error) && read_stream(ledger, packet, false, error);
}

bool ledger_read_aborted(struct ledger *ledger, struct packet *packet, struct error *error)
{
    return read_stream(ledger, packet, true, error);
}

static bool settle_input(struct ledger *ledger, size_t index, struct error *error)
{
    struct dedup_outcome outcome = {ledger->dedup_roles};
    struct change_summary *changes = &ledger->inputs[index].problems.change_summary;
    if (ledger->contract->inputs[index].changes != CHANGES_NONE) {
        if (ledger->replacements == NULL) {
            ledger->replacements = memory_new((size_t)ledger->count, sizeof *ledger->replacements);
        }
        outcome.replacements = ledger->replacements;
        outcome.truncates = &changes->truncates;
    }
    if (!dedup_settle((change_summary_goes_by_kafka_key(changes) ? ledger->intake->by_kafka_key
                                                                 : ledger->intake->occurrences)[index],
                      &ledger->contract->inputs[index].dedup, resources_threads(ledger->resources), &outcome,
                      error)) {
        return false;
    }
    int64_t *classes = ledger->inputs[index].classes;
    classes[EVENT_ACCEPTED] -= outcome.removed[false];
    classes[EVENT_FILTERED] -= outcome.removed[true];
    classes[EVENT_DUPLICATE] = outcome.removed[false] + outcome.removed[true];
    for (size_t i = 0; i < EVENT_CLASS_COUNT; i++) {
        ledger->classes[i] += classes[i];
    }
    return true;
}

bool ledger_settle(struct ledger *ledger, struct error *error)
{
    struct ledger_intake *intake = ledger->intake;
    if (!submit_chunk(intake, NULL, false, error) || !ordered_pool_drain(intake->thread_pool, error)) {
        return false;
    }
    resources_show(ledger->resources, "finding duplicates", NULL, 0, 0);
    ledger->dedup_roles = memory_new((size_t)ledger->count, 1);
    bool ok = true;
    for (size_t i = 0; ok && i < ledger->contract->input_count; i++) {
        ok = settle_input(ledger, i, error);
    }
    close_intake(ledger);
    return ok;
}

bool ledger_check_contract(const struct ledger *ledger, const char *const *sources, struct error *error)
{
    for (size_t i = 0; i < ledger->contract->input_count; i++) {
        const struct input *input = &ledger->contract->inputs[i];
        if (!record_problems_check_contract(&ledger->inputs[i].problems, error)) {
            return input->is_one_of_several
                       ? error_prefix(error, "the input %s, from %s", input->name, sources[i])
                       : error_prefix(error, "%s", sources[i]);
        }
    }
    return true;
}

void ledger_write_notes(const struct ledger *ledger, struct buffer *notes)
{
    for (size_t i = 0; i < ledger->contract->input_count; i++) {
        const struct input *input = &ledger->contract->inputs[i];
        record_problems_write_notes(&ledger->inputs[i].problems, notes);
        if (ledger->inputs[i].records == 0 && ledger->input_count > 0) {
            buffer_printf(notes, "the input %s has no records\n", input->name);
        }
    }
}
