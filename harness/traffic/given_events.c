#include "traffic/given_events.h"

#include "events/event_files.h"

static int32_t place_without_key(struct given_events *given, const struct input *input,
                                 const struct event *event)
{
    const struct plan_state *plan = given->plan;
    uint64_t number = (uint64_t)given->sends;
    if (plan->traffic->script != NULL) {
        return 0;
    }
    if (input->dedup.by.count > 0 && event->class == EVENT_ACCEPTED) {
        /* On two partitions, which of two duplicates came first would be a race. */
        given->scratch.length = 0;
        event_pack_fields(&given->scratch, input, event, &input->dedup.by);
        number = span_hash(buffer_span(&given->scratch));
    }
    return (int32_t)(number % (uint64_t)plan->traffic->partitions[input->index]);
}

bool given_events_add(struct given_events *given, struct record record, struct given_events_needs needs,
                      struct error *error)
{
    const struct plan_state *plan = given->plan;
    const struct input_plan *from = &plan->inputs[record.input];
    const struct input *input = from->input;
    bool needs_timestamp = record.timestamp_ms == TIME_NONE && plan->traffic->timestamp == TIMESTAMP_EVENT;
    struct event event;
    if (needs_timestamp) {
        record.timestamp_ms = given->has_times ? given->latest_ms : plan->start_ms;
    }
    struct record as_given = record;
    as_given.partition = needs.format ? PARTITION_NONE : record.partition;
    if (!event_decode(from->decoder, &as_given, &event, error)) {
        return false;
    }
    if (plan->traffic->script == NULL) {
        (void)change_stream_add(&given->changes[record.input], input, &as_given, &event);
    }
    if (event.time_ms != TIME_NONE) {
        record.timestamp_ms = needs_timestamp ? event.time_ms : record.timestamp_ms;
        given->first_ms = given->has_times ? given->first_ms : event.time_ms;
        given->latest_ms = given->has_times ? GREATER(given->latest_ms, event.time_ms) : event.time_ms;
        given->has_times = true;
    }
    int key_field = from->key_field;
    if (needs.key && key_field != FIELD_NONE && value_is_scalar(&event.values[key_field])) {
        record.key = event.values[key_field].text;
    }
    if (record.partition >= PARTITIONS_MAX) {
        return error_set(error, "partition %d is past the limit of %d partitions", record.partition,
                         PARTITIONS_MAX);
    }
    const char *problem =
        needs.format ? schema_encoder_convert(&given->encoders[record.input], input, &record) : NULL;
    /* A file's malformed line is sent as it is. A script says so by giving text. */
    if (problem != NULL && (event.class != EVENT_MALFORMED || plan->traffic->script != NULL)) {
        return error_set(error, "record %lld cannot be sent as %s: %s", (long long)given->sends + 1,
                         wire_title(&input->wire), problem);
    }
    if (record.partition == PARTITION_NONE && record.key.data == NULL) {
        record.partition = place_without_key(given, input, &event);
    }
    record.offset = 0;
    given->partition_counts[record.input] =
        GREATER(given->partition_counts[record.input], record.partition + 1);
    given->sends++;
    step_pack(&given->steps.open,
              &(struct step){STEP_SEND, .record = record, .event_time_ms = event.time_ms});
    return spool_end_row(&given->steps, error);
}

bool given_events_add_action(struct given_events *given, enum step_kind kind, int64_t argument,
                             struct error *error)
{
    step_pack(&given->steps.open, &(struct step){kind, argument, .event_time_ms = TIME_NONE});
    return spool_end_row(&given->steps, error);
}

static bool take_record(void *context, const struct record *record, struct error *error)
{
    struct given_events *given = context;
    struct record fresh = {record->partition,     .offset = record->offset, .timestamp_ms = TIME_NONE,
                           .key = record->key,    .value = record->value,   .headers = record->headers,
                           .input = record->input};
    if (given->plan->contract->inputs[record->input].uses_kafka_time) {
        fresh.timestamp_ms = record->timestamp_ms;
    }
    bool is_plain = record->partition == PARTITION_NONE;
    return given_events_add(
        given, fresh, (struct given_events_needs){is_plain && record->key.data == NULL, is_plain}, error);
}

bool given_events_read_files(struct given_events *given, struct error *error)
{
    const struct setup *setup = given->plan->setup;
    struct buffer notes = {0};
    bool ok = event_files_read(&(struct event_files){setup, given->plan->traffic->from, .notes = &notes},
                               (struct record_sink){take_record, given}, error);
    for (size_t i = 0; ok && i < setup->contract->input_count; i++) {
        ok = change_stream_refuse(&given->changes[i], &setup->contract->inputs[i], error);
    }
    buffer_free(&notes);
    return ok || error_prefix(error, "traffic.from");
}

void given_events_free(struct given_events *given)
{
    spool_clear(&given->steps);
    for (size_t i = 0; i < INPUTS_MAX; i++) {
        change_stream_free(&given->changes[i]);
        schema_encoder_free(&given->encoders[i]);
    }
    buffer_free(&given->scratch);
}
