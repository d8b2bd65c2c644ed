#include "redact/packet_copy.h"

#include "compare/coverage/pinned_cells.h"
#include "compare/coverage/sampled.h"
#include "packet/writer.h"
#include "redact/query_rules.h"
#include "redact/setup_copy.h"

static const char MASK[] = "[redacted]";

static void copy_meta(struct packet_writer *writer, const struct facts *facts)
{
    /* Paths name people, and the hash of a contract would confirm a guess at its values. */
    static const char *const left_out[] = {META_PIPELINE_FOLDER, META_COMMANDS_FROM, META_KIND,
                                           META_VERSION "contract_sha256"};
    for (const struct meta_fact *fact = facts->meta.items; fact < facts->meta.items + facts->meta.count;
         fact++) {
        bool stays = fact->value != NULL;
        for (size_t i = 0; i < COUNT_OF(left_out); i++) {
            stays &= !span_starts(span_of(fact->name), left_out[i]);
        }
        if (stays) {
            packet_set_text(writer, fact->name, facts_is_sentence(fact->name) ? MASK : fact->value);
        }
    }
    packet_set_integer(writer, META_REDACTED, 1);
}

static void copy_facts(struct packet_writer *writer, const struct facts *facts, struct pseudonyms *pseudonyms)
{
    copy_meta(writer, facts);
    for (size_t i = 0; i < facts->faults.count; i++) {
        struct fault_fact fault = facts->faults.items[i];
        fault.note = fault.note != NULL ? MASK : NULL;
        packet_set_fault(writer, i, &fault);
    }
    for (size_t i = 0; i < facts->steps.count; i++) {
        packet_add_step(writer, &facts->steps.items[i]);
    }
    for (size_t i = 0; i < facts->partitions.count; i++) {
        packet_set_partition(writer, &facts->partitions.items[i]);
    }
    for (size_t i = 0; i < facts->checkpoints.count; i++) {
        struct checkpoint_fact checkpoint = facts->checkpoints.items[i];
        if (checkpoint.id != NULL &&
            pseudonym_of(pseudonyms, span_of(checkpoint.id), false).data != checkpoint.id) {
            checkpoint.id = buffer_text(&pseudonyms->text);
        }
        packet_add_checkpoint(writer, &checkpoint);
    }
    for (size_t i = 0; i < facts->lags.count; i++) {
        packet_add_lag(writer, &facts->lags.items[i]);
    }
    packet_add_notes(
        writer, facts_integer(facts, META_STARTED, 0),
        span_of("this packet is redacted: IDs, keys and groups are pseudonyms, and the logs are left out"));
}

void packet_copy_add_group(struct buffer *out, const struct analysis *original, struct redactor *redactor,
                           size_t metric, struct span group)
{
    if (original->truths[metric] != NULL) {
        query_rules_redact_row(out, redactor, original->truths[metric], group, span_of(""));
    } else {
        redactor_add_group(redactor, out, &original->contract->metrics[metric], group);
    }
}

struct stream_copy {
    struct redactor *redactor;
    const struct analysis *original;
    enum {
        OF_EVENTS,
        OF_SIDE_RECORDS,
        OF_ROWS,
        OF_CELLS
    } kind;
    size_t metric;
    const struct layout *layout;
    struct rules rules;
    struct record_sink sink;
    struct buffer key;
};

static bool copy_record(void *context, const struct record *original, struct error *error)
{
    struct stream_copy *copy = context;
    struct record record = *original;
    if (copy->kind == OF_EVENTS) {
        redactor_event(copy->redactor, &record);
    } else if (copy->kind == OF_SIDE_RECORDS) {
        redactor_side_record(copy->redactor, &record);
    } else if (copy->kind == OF_ROWS) {
        redactor_row(copy->redactor, &copy->rules, copy->layout, &record);
    } else {
        struct unpacker in = unpacker_of(record.key);
        copy->key.length = 0;
        pack_signed(&copy->key, unpack_signed(&in));
        pack_signed(&copy->key, unpack_signed(&in));
        packet_copy_add_group(&copy->key, copy->original, copy->redactor, copy->metric,
                              span_between(in.at, in.end));
        record.key = buffer_span(&copy->key);
    }
    return copy->sink.take(copy->sink.context, &record, error);
}

/* False for a stream that is not copied. */
static bool classify(struct stream_copy *copy, const char *stream)
{
    const struct setup *setup = copy->redactor->setup;
    struct span name = span_of(stream);
    const char *colon = strchr(stream, ':');
    int metric = colon != NULL ? contract_find_metric(setup->contract, span_of(colon + 1)) : -1;
    if (span_starts(name, STREAM_OF_INPUT)) {
        copy->kind = OF_EVENTS;
        return true;
    }
    if (metric < 0) {
        copy->kind =
            span_is(name, STREAM_LATE) || span_is(name, STREAM_DEAD_LETTER) ? OF_SIDE_RECORDS : OF_EVENTS;
        return copy->kind == OF_SIDE_RECORDS || span_is(name, STREAM_INPUT) || span_is(name, STREAM_ABORTED);
    }
    copy->metric = (size_t)metric;
    if (span_starts(name, STREAM_RESULTS) || span_starts(name, STREAM_BASELINE)) {
        copy->kind = OF_ROWS;
        copy->layout = &(span_starts(name, STREAM_RESULTS) ? setup->pipeline->results
                                                           : setup->pipeline->baselines)[metric];
        if (copy->original->truths[metric] != NULL) {
            query_rules_add(&copy->rules, copy->redactor, copy->original->truths[metric], copy->layout);
        } else {
            rules_for_rows(&copy->rules, setup->contract, &setup->contract->metrics[metric], copy->layout,
                           setup->pipeline->engine, copy->redactor->redaction);
        }
        return true;
    }
    copy->kind = OF_CELLS;
    return span_starts(name, STREAM_PINNED);
}

static bool copy_stream(struct packet_writer *writer, const struct analysis *original,
                        const struct stream_fact *stream, struct redactor *redactor, struct error *error)
{
    struct stream_copy copy = {redactor, original};
    const char *slash = strrchr(stream->source, '/');
    bool ok = true;
    if (classify(&copy, stream->name)) {
        copy.sink = packet_add_stream(writer, stream->name, slash != NULL ? slash + 1 : stream->source);
        ok = packet_read(original->packet, stream->name, (struct record_sink){copy_record, &copy}, error);
    }
    rules_free(&copy.rules);
    buffer_free(&copy.key);
    return ok;
}

static void rewrite_answer(void *context, struct record *record)
{
    struct stream_copy *copy = context;
    redactor_row(copy->redactor, &copy->rules, copy->layout, record);
}

static bool copy_answers(struct packet_writer *writer, const struct truth *truth, const struct setup *setup,
                         struct redactor *redactor, struct error *error)
{
    struct stream_copy copy = {redactor, .layout = truth->layout};
    query_rules_add(&copy.rules, redactor, truth, truth->layout);
    bool ok =
        truth_store_redacted(truth, writer, &(struct truth_redaction){setup, rewrite_answer, &copy}, error);
    rules_free(&copy.rules);
    return ok;
}

/* A sample is drawn by the hashes of the groups, which their pseudonyms do not have. */
static bool copy_sample(struct packet_writer *writer, const struct analysis *analysis,
                        struct redactor *redactor, struct error *error)
{
    struct buffer group = {0};
    bool ok = true;
    for (size_t m = 0;
         ok && facts_text(analysis->facts, META_SAMPLE) != NULL && m < analysis->contract->metric_count;
         m++) {
        const struct metric *metric = &analysis->contract->metrics[m];
        struct interner groups = {0};
        group.length = 0;
        buffer_printf(&group, STREAM_SAMPLED "%s", metric->name);
        struct record_sink sink = packet_add_stream(writer, buffer_text(&group), "--sample");
        ok = sampled_list(&groups, analysis, m, error);
        for (uint32_t i = 0; ok && i < interner_count(&groups); i++) {
            group.length = 0;
            packet_copy_add_group(&group, analysis, redactor, m, interner_key(&groups, i));
            ok = sink.take(
                sink.context,
                &(struct record){PARTITION_NONE, .timestamp_ms = TIME_NONE, .key = buffer_span(&group)},
                error);
        }
        interner_free(&groups);
    }
    buffer_free(&group);
    return ok;
}

bool packet_copy_write(const char *path, const struct judgement *original, struct redactor *redactor,
                       struct error *error)
{
    struct packet *packet = original->analysis->packet;
    const struct facts *facts = packet_facts(packet);
    const struct attachments *attachments = packet_setup_request(packet).attachments;
    const struct stream_fact *input = facts_stream(facts, STREAM_INPUT);
    const char *kind = facts_text(facts, META_KIND);
    struct setup *setup = NULL;
    struct packet_writer *writer = NULL;
    struct truth *const *truths = original->analysis->truths;
    size_t metric_count = redactor->setup->contract->metric_count;
    for (size_t i = 0; i < metric_count; i++) {
        if (truths[i] != NULL) {
            query_rules_choose(redactor, truths[i]);
        }
    }
    redactor_keep_symbols(redactor, attachments);
    redactor->has_no_side_records =
        facts_stream(facts, STREAM_LATE) == NULL && facts_stream(facts, STREAM_DEAD_LETTER) == NULL;
    for (size_t i = 0; input != NULL && i < redactor->setup->contract->input_count; i++) {
        pseudonyms_keep(&redactor->pseudonyms,
                        span_of(facts_input(facts, redactor->setup->contract->inputs[i].name)->source));
        pseudonyms_keep(&redactor->pseudonyms, span_of(redactor->setup->pipeline->input_topics[i]));
    }
    bool ok =
        setup_copy_load(&setup, redactor, attachments, error) &&
        packet_writer_new(&writer, path, kind != NULL ? kind : "reconcile", original->name, setup, error) &&
        (input == NULL || copy_stream(writer, original->analysis, input, redactor, error));
    for (size_t i = 0; ok && i < facts->streams.count; i++) {
        ok = &facts->streams.items[i] == input ||
             copy_stream(writer, original->analysis, &facts->streams.items[i], redactor, error);
    }
    for (size_t i = 0; ok && i < metric_count; i++) {
        ok = truths[i] == NULL || copy_answers(writer, truths[i], setup, redactor, error);
    }
    if (ok) {
        copy_facts(writer, facts, &redactor->pseudonyms);
        ok = copy_sample(writer, original->analysis, redactor, error) &&
             (packet_is_finished(packet) ? packet_writer_finish : packet_writer_flush)(writer, error);
    }
    packet_writer_free(writer);
    setup_free(setup);
    return ok;
}
