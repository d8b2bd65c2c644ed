#include "reference/processor.h"

#include "base/text.h"
#include "events/change_splitter.h"
#include "events/filter.h"
#include "reference/seen_ids.h"
#include "reference/shed_limit.h"
#include "reference/window_store.h"

enum {
    CLOCK_COUNT = 2
};

/* What defects keep for each partition. */
struct partition_defects {
    int64_t next_offset;
    struct shed_limit shed_limit;
};

struct processor {
    const struct contract *contract;
    enum defect defect;
    struct event_decoder *decoder;
    struct change_splitter splitter;
    struct seen_ids seen_ids;
    struct reference_watermark watermarks[CLOCK_COUNT]; /* by enum window_clock */
    struct window_store *windows[METRICS_MAX];
    struct partition_defects *partitions;
    struct buffer outbox; /* a destination and a record, again and again */
    /* The watermarks when an event came, then its input to each metric, or null. */
    struct buffer contribution;
    struct buffer text, headers;
};

/* One record on its way through. */
struct record_in_flight {
    const struct record *record;
    struct event event;
    bool dropped;
    bool diverted; /* to the late topic */
};

static enum window_clock clock_of(const struct processor *processor, size_t metric)
{
    return processor->defect == DEFECT_PROCESSING_TIME ? CLOCK_PROCESSING
                                                       : processor->contract->metrics[metric].clock;
}

bool processor_check_contract(const struct contract *contract, struct error *error)
{
    static const char advice[] = "to drill your own job, give the pipeline file its `command:` and `engine:`";
    for (size_t i = 0; i < contract->metric_count; i++) {
        if (contract->metrics[i].query != NULL) {
            return error_set(
                error,
                "the built-in pipeline cannot compute the metric %s, which has sql, command or truth; %s",
                contract->metrics[i].name, advice);
        }
    }
    return contract->input_count == 1 ||
           error_set(error, "the built-in pipeline reads one input, and the contract has %zu; %s",
                     contract->input_count, advice);
}

bool processor_new(struct processor **out, const struct contract *contract, enum defect defect,
                   int32_t partition_count, struct error *error)
{
    if (!processor_check_contract(contract, error)) {
        return false;
    }
    struct processor *processor = memory_new(1, sizeof *processor);
    *processor =
        (struct processor){contract, defect, .seen_ids.input = contract->inputs,
                           .partitions = memory_new((size_t)partition_count, sizeof *processor->partitions)};
    for (size_t i = 0; i < CLOCK_COUNT; i++) {
        reference_watermark_init(&processor->watermarks[i], partition_count);
    }
    for (size_t i = 0; i < contract->metric_count; i++) {
        processor->windows[i] = window_store_new(contract, &contract->metrics[i], defect,
                                                 &processor->watermarks[clock_of(processor, i)]);
    }
    if (!event_decoder_new(&processor->decoder, contract->inputs, error)) {
        processor_free(processor);
        return false;
    }
    *out = processor;
    return true;
}

void processor_free(struct processor *processor)
{
    if (processor == NULL) {
        return;
    }
    for (size_t i = 0; i < processor->contract->metric_count; i++) {
        window_store_free(processor->windows[i]);
    }
    for (size_t i = 0; i < CLOCK_COUNT; i++) {
        reference_watermark_free(&processor->watermarks[i]);
    }
    event_decoder_free(processor->decoder);
    change_splitter_release(&processor->splitter);
    seen_ids_free(&processor->seen_ids);
    buffer_free(&processor->outbox);
    buffer_free(&processor->contribution);
    buffer_free(&processor->text);
    buffer_free(&processor->headers);
    free(processor->partitions);
    free(processor);
}

static void queue_output(struct processor *processor, int destination, const struct record *record)
{
    pack_signed(&processor->outbox, destination);
    record_pack(&processor->outbox, record, &(struct record_trail){0});
}

static void log_event(struct processor *processor, const struct record_in_flight *item, const char *what)
{
    struct buffer *line = &processor->headers;
    processor->text.length = line->length = 0;
    event_write_name(&processor->text, processor->contract->inputs, &item->event, item->record);
    buffer_printf(line, "%s ", what);
    text_add_printable(line, buffer_span(&processor->text));
    queue_output(processor, DESTINATION_LOG, &(struct record){.value = buffer_span(line)});
}

/* What a defect did to an event that counts, so that tests know the true IDs. */
static void log_defect(struct processor *processor, const struct record_in_flight *item, const char *what)
{
    if (filter_counts(processor->contract, &item->event)) {
        log_event(processor, item, what);
    }
}

static void add_number_header(struct processor *processor, const char *name, int64_t number)
{
    processor->text.length = 0;
    buffer_add_integer(&processor->text, number);
    record_add_header(&processor->headers, span_of(name), buffer_span(&processor->text));
}

/* Passes the record on unchanged, with headers that say where it was and why it was not counted. */
static void send_to_side_topic(struct processor *processor, const struct record_in_flight *item,
                               int destination)
{
    struct record record = *item->record;
    processor->headers.length = 0;
    buffer_add(&processor->headers, record.headers);
    add_number_header(processor, "paritydrill.partition", record.partition);
    add_number_header(processor, "paritydrill.offset", record.offset);
    processor->text.length = 0;
    if (destination == DESTINATION_LATE) {
        buffer_add_text(&processor->text, "late");
    } else {
        event_write_problem(&processor->text, processor->contract->inputs, &item->event);
    }
    record_add_header(&processor->headers, span_of("paritydrill.reason"), buffer_span(&processor->text));
    record.headers = buffer_span(&processor->headers);
    record.partition = PARTITION_NONE;
    queue_output(processor, destination, &record);
}

static bool reject(struct processor *processor, const struct record_in_flight *item, struct error *error)
{
    if (processor->defect == DEFECT_CRASH_ON_MALFORMED && item->event.class == EVENT_MALFORMED) {
        processor->text.length = 0;
        event_write_problem(&processor->text, processor->contract->inputs, &item->event);
        return error_set(error, "cannot parse the record at %d:%lld: %s", item->record->partition,
                         (long long)item->record->offset, buffer_text(&processor->text));
    }
    if (processor->contract->inputs->on_malformed == MALFORMED_DEAD_LETTER) {
        send_to_side_topic(processor, item, DESTINATION_DEAD_LETTER);
    }
    return true;
}

static bool pack_contribution(struct processor *processor, const struct record_in_flight *item,
                              struct error *error)
{
    const struct contract *contract = processor->contract;
    const struct event *event = &item->event;
    bool passes =
        event->class == EVENT_ACCEPTED && filter_passes(contract->inputs, event, &contract->inputs->where);
    processor->contribution.length = 0;
    for (size_t i = 0; i < CLOCK_COUNT; i++) {
        pack_signed(&processor->contribution, processor->watermarks[i].time_ms);
        pack_signed(&processor->contribution, processor->watermarks[i].complete_ms);
    }
    for (size_t i = 0; i < contract->metric_count; i++) {
        int64_t time_ms = clock_of(processor, i) == CLOCK_EVENT ? event->time_ms : item->record->timestamp_ms;
        bool takes = passes && time_ms != TIME_NONE &&
                     filter_passes(contract->inputs, event, &contract->metrics[i].where);
        time_ms -= takes && processor->defect == DEFECT_INCLUSIVE_END;
        processor->text.length = 0;
        if (takes &&
            !window_store_pack_input(processor->windows[i], &processor->text, event, time_ms, error)) {
            return false;
        }
        pack_span(&processor->contribution, takes ? buffer_span(&processor->text) : (struct span){0});
    }
    return true;
}

static struct span read_watermarks(struct span contribution,
                                   struct reference_watermark watermarks[CLOCK_COUNT])
{
    struct unpacker in = unpacker_of(contribution);
    for (size_t i = 0; i < CLOCK_COUNT; i++) {
        watermarks[i].time_ms = unpack_signed(&in);
        watermarks[i].complete_ms = unpack_signed(&in);
    }
    return span_between(in.at, in.end);
}

static bool apply_contribution(struct processor *processor, struct record_in_flight *item,
                               struct span contribution, bool retracts, struct error *error)
{
    bool loses_late = processor->defect == DEFECT_DROP_LATE || processor->defect == DEFECT_HALF_LATENESS;
    struct reference_watermark watermarks[CLOCK_COUNT];
    struct unpacker in = unpacker_of(read_watermarks(contribution, watermarks));
    for (size_t i = 0; i < processor->contract->metric_count; i++) {
        struct window_store *store = processor->windows[i];
        struct span input = unpack_span(&in);
        bool refused = false;
        if (input.data != NULL &&
            !(retracts
                  ? window_store_retract(store, input, &watermarks[clock_of(processor, i)], &refused, error)
                  : window_store_add(store, input, &refused, error))) {
            return false;
        }
        bool diverts = processor->contract->metrics[i].lateness.policy == LATENESS_SIDE_OUTPUT && !loses_late;
        *(diverts ? &item->diverted : &item->dropped) |= refused;
    }
    return true;
}

static bool changes_nothing(struct span old, struct span replacement)
{
    struct reference_watermark ignored[CLOCK_COUNT];
    return span_equal(read_watermarks(old, ignored), read_watermarks(replacement, ignored));
}

static bool count(struct processor *processor, struct record_in_flight *item, struct error *error)
{
    struct span old = {0};
    enum seen_id_kind kind = seen_ids_check(&processor->seen_ids, item->record, &item->event, &old);
    bool counts_duplicate = kind != SEEN_ID_NEW && processor->defect == DEFECT_NO_DEDUP;
    if (kind == SEEN_ID_DUPLICATE && !counts_duplicate) {
        return true;
    }
    if (kind == SEEN_ID_CORRECTION && processor->defect == DEFECT_IGNORE_CORRECTIONS &&
        (item->event.operation == OPERATION_NONE || item->event.operation == OPERATION_UPDATE)) {
        log_defect(processor, item, "ignored a correction of");
        return true;
    }
    if (!pack_contribution(processor, item, error)) {
        return false;
    }
    struct span contribution = buffer_span(&processor->contribution);
    bool replaces = kind == SEEN_ID_CORRECTION && !counts_duplicate;
    if (replaces && changes_nothing(old, contribution)) {
        seen_ids_keep(&processor->seen_ids, &item->event, old);
        return true;
    }
    seen_ids_keep(&processor->seen_ids, &item->event, contribution);
    if ((replaces && !apply_contribution(processor, item, old, true, error)) ||
        !apply_contribution(processor, item, contribution, false, error)) {
        return false;
    }
    if (item->diverted) {
        send_to_side_topic(processor, item, DESTINATION_LATE);
    }
    if (item->dropped) {
        log_event(processor, item, "dropped late event");
    } else if (counts_duplicate) {
        log_defect(processor, item, "counted a copy of");
    }
    return true;
}

/* Only a defect reads a record again, and it takes the record for one that it has never seen. */
static bool count_again(struct processor *processor, struct record_in_flight *item, struct error *error)
{
    if (!pack_contribution(processor, item, error) ||
        !apply_contribution(processor, item, buffer_span(&processor->contribution), false, error)) {
        return false;
    }
    if (!item->dropped && !item->diverted) {
        log_defect(processor, item, "counted again");
    }
    return true;
}

static bool admit(struct processor *processor, struct record_in_flight *item, struct error *error)
{
    struct partition_defects *partition = &processor->partitions[item->record->partition];
    if (processor->defect == DEFECT_REPLAY_AFTER_RESTART && item->record->offset < partition->next_offset) {
        return count_again(processor, item, error);
    }
    partition->next_offset = item->record->offset + 1;
    if (processor->defect == DEFECT_SHED_LOAD &&
        !shed_limit_admits(&partition->shed_limit, item->event.time_ms,
                           contract_scale(processor->contract).window_ms)) {
        log_defect(processor, item, "shed event");
        return true;
    }
    return count(processor, item, error);
}

static bool truncate_table(struct processor *processor, struct record_in_flight *item, struct error *error)
{
    struct seen_ids *rows = &processor->seen_ids;
    const struct change_stamp *stamp = &item->event.change->stamp;
    if (seen_ids_repeats(rows, UINT32_MAX, stamp) && stamp->is_unique) {
        return true;
    }
    bool ok = pack_contribution(processor, item, error);
    for (uint32_t row = 0; ok && row < rows->entries.count; row++) {
        /* A later insert may have overtaken it on another partition. */
        if (stamp->time_ms == TIME_NONE || rows->entries.items[row].stamp.time_ms <= stamp->time_ms) {
            ok = apply_contribution(processor, item, seen_ids_select(rows, row), true, error);
            seen_ids_keep(rows, &item->event, buffer_span(&processor->contribution));
        }
    }
    return ok;
}

/* A delete is a correction that adds nothing. */
static bool remove_rows(struct processor *processor, struct record_in_flight *item, struct error *error)
{
    enum operation operation = item->event.operation;
    if (operation == OPERATION_CONTROL) {
        return true;
    }
    if (processor->defect == DEFECT_IGNORE_DELETES) {
        log_event(processor, item, "ignored a delete of");
        return true;
    }
    return (operation == OPERATION_TRUNCATE ? truncate_table : count)(processor, item, error);
}

static void advance_windows(struct processor *processor)
{
    for (size_t i = 0; i < processor->contract->metric_count; i++) {
        window_store_advance(processor->windows[i]);
    }
}

static bool take_event(void *context, const struct record *record, struct error *error)
{
    struct processor *processor = context;
    struct record_in_flight item = {record};
    if (record->partition < 0 || record->partition >= processor->watermarks[CLOCK_EVENT].partition_count) {
        return error_set(error, "the input has gained partition %d; start the pipeline again",
                         record->partition);
    }
    if (!event_decode(processor->decoder, record, &item.event, error)) {
        return false;
    }
    bool accepted = item.event.class == EVENT_ACCEPTED;
    if (!(accepted                                     ? admit(processor, &item, error)
          : operation_has_no_row(item.event.operation) ? remove_rows(processor, &item, error)
                                                       : reject(processor, &item, error))) {
        return false;
    }
    reference_watermark_observe(&processor->watermarks[CLOCK_EVENT], record->partition,
                                accepted ? item.event.time_ms : TIME_NONE);
    reference_watermark_observe(&processor->watermarks[CLOCK_PROCESSING], record->partition,
                                accepted ? record->timestamp_ms : TIME_NONE);
    advance_windows(processor);
    return true;
}

bool processor_take(struct processor *processor, const struct record *record, struct error *error)
{
    processor->splitter.contract = processor->contract;
    processor->splitter.sink = (struct record_sink){take_event, processor};
    struct record_sink sink = change_splitter_input(&processor->splitter);
    return sink.take(sink.context, record, error);
}

bool processor_skip(struct processor *processor, const struct record *record, struct error *error)
{
    struct record_in_flight item = {record};
    if (!event_decode(processor->decoder, record, &item.event, error)) {
        return false;
    }
    log_defect(processor, &item, "skipped event");
    return true;
}

void processor_set_idle(struct processor *processor, int32_t partition)
{
    for (size_t i = 0; i < CLOCK_COUNT; i++) {
        reference_watermark_set_idle(&processor->watermarks[i], partition);
    }
    advance_windows(processor);
}

bool processor_is_idle(const struct processor *processor, int32_t partition)
{
    return reference_watermark_is_idle(&processor->watermarks[CLOCK_EVENT], partition);
}

struct routed_output {
    struct record_output output;
    int destination;
};

static bool deliver(void *context, const struct record *record, struct error *error)
{
    const struct routed_output *route = context;
    return route->output.send == NULL ||
           route->output.send(route->output.context, route->destination, record, error);
}

bool processor_publish(struct processor *processor, struct record_output output, struct error *error)
{
    struct routed_output route = {output};
    for (struct unpacker in = unpacker_of(buffer_span(&processor->outbox)); unpacker_more(&in);) {
        struct record record;
        route.destination = (int)unpack_signed(&in);
        record_unpack(&in, &record, &(struct record_trail){0});
        if (!deliver(&route, &record, error)) {
            return false;
        }
    }
    processor->outbox.length = 0;
    for (size_t i = 0; i < processor->contract->metric_count; i++) {
        route.destination = (int)i;
        if (!window_store_publish(processor->windows[i], (struct record_sink){deliver, &route}, error)) {
            return false;
        }
    }
    return true;
}
