#include <unistd.h>

#include "base/clock.h"
#include "drill/faults/disruption.h"
#include "drill/pacing.h"

static const struct key keys[] = {
    FAULT_KEY_INPUT,
    FAULT_KEY_AT,
    DISRUPTION_KEY_EVENTS("how many fresh events the transaction holds; 20 by default"),
    DISRUPTION_KEY_HOLD("the wall time that it stays open; 100ms by default"),
    FAULT_KEY_PARTITION("where they go; to all by default"),
    {0},
};

static void prepare(struct fault *fault)
{
    struct disruption *disruption = (struct disruption *)fault;
    disruption->events = 20;
    disruption->hold_ms = 100;
    fault->for_ms = 0;
    /* Whoever reads the topic uncommitted will count them. */
    fault->irreversible = true;
}

/* They bypass the other faults, and move no watermark: to a correct pipeline they were never sent. */
static bool begin(struct fault *fault, struct error *error)
{
    struct plan_state *plan = fault->plan;
    int64_t time_ms = LESSER(plan->clock_ms, plan->end_ms);
    bool ok = fault_announce(fault, STEP_FAULT_BEGIN, error);
    for (int64_t i = 0; ok && i < ((struct disruption *)fault)->events; i++) {
        struct step send;
        if (!fault_make(fault, time_ms, METRIC_ANY, &send, error) || !fault_hit(fault, &send, error)) {
            return false;
        }
        send.kind = STEP_SEND_ABORTED;
        send.due_ms = time_ms;

        ok = plan->sink.take(plan->sink.context, &send, error);
    }
    return ok;
}

/* The broker aborts the transaction this long after its hold, if we are killed before we can. */
enum {
    GRACE_MS = 30000
};

struct transaction {
    struct injection injection;
    struct producer *producer;
    struct record *records;
    size_t count;
};

static void on_report(void *context, const struct send_report *report)
{
    struct transaction *transaction = context;
    transaction->records[report->number].offset = report->offset;
}

static void take_records(struct transaction *transaction)
{
    struct records_to_abort *to_abort = transaction->injection.to_abort;
    struct arena *arena = &transaction->injection.drill->arena;
    struct unpacker in = unpacker_of(arena_span(arena, buffer_span(&to_abort->records)));
    transaction->records = arena_new(arena, to_abort->count, sizeof *transaction->records);
    transaction->count = to_abort->count;
    for (size_t i = 0; i < to_abort->count; i++) {
        struct record *record = &transaction->records[i];
        record_unpack(&in, record, &(struct record_trail){0});
        record->offset = OFFSET_NONE;
        record->seen_ms = clock_wall_ms();
        record->timestamp_ms = record->timestamp_ms == TIME_NONE ? record->seen_ms : record->timestamp_ms;
    }
    to_abort->records.length = 0;
    to_abort->count = 0;
}

static bool write_records(struct transaction *transaction, struct error *error)
{
    const struct topics *topics = &transaction->injection.drill->topics;
    bool ok = true;
    for (size_t i = 0; ok && i < topics->input_count; i++) {
        ok = producer_prepare(transaction->producer, topics->items[i].name, error);
    }
    ok = ok && producer_begin_transaction(transaction->producer, error);
    for (size_t i = 0; ok && i < transaction->count; i++) {
        const struct record *record = &transaction->records[i];
        ok = producer_send(transaction->producer, topics->items[record->input].name, record, error);
    }
    return ok && producer_flush(transaction->producer, GRACE_MS, error);
}

/* Even one that failed keeps its place in the stream, which a replay reads in step with the steps. */
static bool keep_records(struct transaction *transaction, const char *topic, struct error *error)
{
    struct record_sink *stream = &transaction->injection.to_abort->stream;
    if (stream->take == NULL) {
        *stream = packet_add_stream(transaction->injection.drill->writer, STREAM_ABORTED, topic);
    }
    bool ok = true;
    for (size_t i = 0; ok && i < transaction->count; i++) {
        ok = stream->take(stream->context, &transaction->records[i], error);
    }
    return ok;
}

static bool inject(struct injection *injection, struct error *error)
{
    struct transaction *transaction = (struct transaction *)injection;
    struct drill_state *drill = injection->drill;
    const char *topic = drill->topics.items[0].name;
    const struct producer_options options = {
        .idempotent = true,
        .report = on_report,
        .context = transaction,
        .transaction =
            arena_printf(&drill->arena, "paritydrill-%lld-%d", (long long)clock_wall_ms(), (int)getpid()),
        .transaction_timeout_ms = injection->options->hold_ms + GRACE_MS,
    };
    take_records(transaction);
    if (!pacing_flush(drill, error) ||
        !producer_new(&transaction->producer, cluster_settings(drill->cluster), &options, error)) {
        return false;
    }
    injection->in_force = true;
    struct error failure;
    if (!write_records(transaction, &failure)) {
        (void)injection_miss(injection, "%s", failure.message);
    }
    return keep_records(transaction, topic, error) && clock_check(error);
}

static bool heal(struct injection *injection, struct error *error)
{
    struct transaction *transaction = (struct transaction *)injection;
    bool ok = producer_abort_transaction(transaction->producer, error) ||
              error_prefix(error, "the transaction stays open until the broker times it out");
    producer_free(transaction->producer);
    return ok;
}

static const struct disruption_method method = {
    .size = sizeof(struct transaction),
    .not_embedded = "has no real transactions, as aborted_transaction needs",
    .inject = inject,
    .heal = heal,
};

const struct fault_kind fault_aborted_transaction = {
    .name = "aborted_transaction",
    .summary = "Fresh events are written in a transaction that is then aborted, so they must not count.",
    .keys = keys,
    .size = sizeof(struct disruption),
    .order = ORDER_WATCHES,
    .prepare = prepare,
    .begin = begin,
    .end = disruption_end,
    .disruption = &method,
};
