/* The spool has a row for each decoded chunk: how its own numbers for keys and for each metric's groups map
 * to the ledger's, and then its entries. Chunks are merged in order, so the ledger's numbers go by first
 * appearance whatever the threads did. */
#include "recompute/ledger.h"

#include "base/clock.h"
#include "base/ordered_pool.h"
#include "events/change_splitter.h"
#include "recompute/decoded_chunk.h"

/* What is needed only until the ledger is settled. */
struct ledger_intake {
    struct decode_options options;
    struct ordered_pool *thread_pool;
    struct decoded_chunk *filling;
    struct event_decoders decoders[RESOURCES_THREADS_MAX];
    struct hash_buckets *occurrences[INPUTS_MAX];
    struct hash_buckets *by_kafka_key[INPUTS_MAX]; /* NULL but under upsert */
    int64_t greatest_time_ms[INPUTS_MAX];
    struct change_splitter splitter;
    struct input_hash *input_hash;
};

static bool decode_chunk(void *context, size_t worker, void *item, struct error *error)
{
    struct ledger_intake *intake = ((const struct ledger *)context)->intake;
    intake->decoders[worker].contract = intake->options.contract;
    return decoded_chunk_decode(item, &intake->options, &intake->decoders[worker], error);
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
    for (size_t i = 0; intake->input_hash != NULL && i < decoded->hashes.count; i++) {
        input_hash_add(intake->input_hash, &decoded->hashes.items[i]);
    }
    ledger->input_count += decoded->chunk.records;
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
    struct buffer *out = &ledger->entries.open;
    pack_numbering(out, &decoded->keys, &ledger->keys);
    for (size_t i = 0; i < ledger->contract->metric_count; i++) {
        pack_numbering(out, &decoded->groups[i], &ledger->groups[i]);
    }
    pack_span(out, buffer_span(&decoded->entries));
    ledger->count += decoded->chunk.records;
    for (size_t i = 0; i < ledger->contract->input_count; i++) {
        if (decoded->inputs[i].records > 0) {
            ledger->inputs[i].last_kafka_ms = decoded->inputs[i].last_kafka_ms;
        }
    }
    chunk_empty(&decoded->chunk);
    return spool_end_row(&ledger->entries, error) && clock_check(error);
}

static void release_chunk(void *item)
{
    decoded_chunk_release(item);
}

bool ledger_new(struct ledger **out, const struct setup *setup, bool numbers_keys, struct error *error)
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
    ledger->entries.pool = &ledger->pool;

    size_t threads = resources_threads(setup->resources);
    struct ledger_intake *intake = ledger->intake = memory_new(1, sizeof *intake);
    intake->options = (struct decode_options){contract, numbers_keys};
    intake->thread_pool = ordered_pool_new(&(struct ordered_pool_plan){
        threads, sizeof(struct decoded_chunk), ledger, decode_chunk, merge_chunk, release_chunk});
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
        event_decoders_release(&intake->decoders[i]);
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
    }
    free(ledger->groups);
    interner_free(&ledger->keys);
    for (size_t i = 0; i < ledger->contract->input_count; i++) {
        record_problems_free(&ledger->inputs[i].problems);
    }
    free(ledger->inputs);
    free(ledger->bad_records.items);
    spool_clear(&ledger->entries);
    spool_pool_close(&ledger->pool);
    free(ledger->dedup_roles);
    free(ledger->replacements);
    event_decoders_release(&ledger->decoders);
    free(ledger);
}

static bool submit_chunk(struct ledger_intake *intake, const struct packet *packet, bool aborted,
                         struct error *error)
{
    intake->filling->packet = packet;
    intake->filling->aborted = aborted;
    bool ok = intake->filling->chunk.records == 0 || ordered_pool_pass(intake->thread_pool, error);
    intake->filling = ordered_pool_item(intake->thread_pool);
    return ok;
}

static bool take_input(void *context, const struct record *record, struct error *error)
{
    struct ledger_intake *intake = context;
    return !chunk_add(&intake->filling->chunk, record) || submit_chunk(intake, NULL, false, error);
}

struct record_sink ledger_input(struct ledger *ledger)
{
    ledger->intake->splitter.contract = ledger->contract;
    ledger->intake->splitter.sink = (struct record_sink){take_input, ledger->intake};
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
    return result == READ_END;
}

bool ledger_read_packet(struct ledger *ledger, struct packet *packet, struct input_hash *input_hash,
                        struct error *error)
{
    ledger->intake->input_hash = input_hash;
    return packet_check_inputs(packet, ledger->contract, error) &&
           read_stream(ledger, packet, false, error) && read_stream(ledger, packet, true, error) &&
           ordered_pool_drain(ledger->intake->thread_pool, error);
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
