#include "kafka/producer.h"

#include <stdio.h>
#include <strings.h>

#include "base/clock.h"
#include "kafka/client.h"

enum {
    LOOKUP_TIMEOUT_MS = 10000,
    WAIT_SLICE_MS = 100,
    TRANSACTION_ATTEMPT_MS = 2000,
    TRANSACTION_CALL_MS = 60000
};

const char *const send_outcome_names[SEND_OUTCOME_COUNT] = {"acknowledged", "failed", "unknown"};

struct producer {
    struct client client;
    struct producer_options options;
    uint64_t sent;
    bool in_transaction;
    int64_t counts[SEND_OUTCOME_COUNT];
    rd_kafka_resp_err_t first_problem;
};

static void report(struct producer *producer, struct send_report outcome, rd_kafka_resp_err_t code)
{
    producer->counts[outcome.outcome]++;
    if (producer->first_problem == RD_KAFKA_RESP_ERR_NO_ERROR) {
        producer->first_problem = code;
    }
    if (producer->options.report != NULL) {
        producer->options.report(producer->options.context, &outcome);
    }
}

static void on_delivery(rd_kafka_t *handle, const rd_kafka_message_t *message, void *opaque)
{
    (void)handle;
    struct send_report outcome = {(uintptr_t)message->_private, SEND_ACKNOWLEDGED, message->offset};
    if (message->err != RD_KAFKA_RESP_ERR_NO_ERROR) {
        /* Older releases call a send that was purged in flight "not persisted". */
        bool absent = rd_kafka_message_status(message) == RD_KAFKA_MSG_STATUS_NOT_PERSISTED &&
                      message->err != RD_KAFKA_RESP_ERR__PURGE_INFLIGHT;
        outcome.outcome = absent ? SEND_FAILED : SEND_UNKNOWN;
        outcome.offset = OFFSET_NONE;
    }
    report(opaque, outcome, message->err);
}

static void add_callbacks(rd_kafka_conf_t *conf)
{
    rd_kafka_conf_set_dr_msg_cb(conf, on_delivery);
}

static bool is_idempotent(const struct settings *settings, const struct producer_options *options)
{
    const char *given = settings_get(settings, "enable.idempotence");
    return given != NULL
               ? strcasecmp(given, "true") == 0 || strcasecmp(given, "t") == 0 || strcmp(given, "1") == 0
               : options->idempotent;
}

bool producer_new(struct producer **out, const struct settings *settings,
                  const struct producer_options *options, struct error *error)
{
    /* A broker keeps up to five requests of an idempotent producer in order. Otherwise a refused request is
     * overtaken by those behind it, so there are as few as can be. But each is for one partition, and one at
     * a time is slow over a thousand. */
    bool idempotent = is_idempotent(settings, options);
    const char *unlimited = options->is_embedded && !idempotent ? "1000000" : NULL;
    const char *in_flight = idempotent ? "5" : unlimited != NULL ? unlimited : "1";
    const struct setting defaults[] = {
        {"partitioner", "murmur2_random"},
        {"compression.codec", options->compression},
        {"enable.idempotence", options->idempotent ? "true" : "false"},
        {"message.timeout.ms", "60000"},
        /* Long enough for a batch to fill while the one before is answered. A thread of the library's spins
         * for as long as a batch is overdue and cannot go. */
        {"linger.ms", options->sends_in_bulk ? "100" : NULL},
        {"queue.buffering.backpressure.threshold", unlimited},
        {0},
    };
    char timeout[24];
    (void)snprintf(timeout, sizeof timeout, "%lld", (long long)options->transaction_timeout_ms);
    const char *transaction_timeout = options->transaction != NULL ? timeout : NULL;
    const struct setting fixed[] = {
        {"transactional.id", options->transaction},
        {"transaction.timeout.ms", transaction_timeout},
        {"message.timeout.ms", transaction_timeout},
        {"acks", "all"},
        {"delivery.report.only.error", "false"},
        {"max.in.flight", in_flight},
        {0},
    };
    struct producer *producer = memory_new(1, sizeof *producer);
    producer->options = *options;
    if (!client_open(&producer->client, settings,
                     &(struct client_options){RD_KAFKA_PRODUCER, defaults, fixed, add_callbacks}, error)) {
        free(producer);
        return false;
    }
    *out = producer;
    return true;
}

void producer_free(struct producer *producer)
{
    if (producer == NULL) {
        return;
    }
    producer->options.report = NULL;
    producer_abandon(producer);
    client_close(&producer->client);
    free(producer);
}

static rd_kafka_topic_t *find_topic(struct producer *producer, const char *name, struct error *error)
{
    rd_kafka_topic_t *topic = client_topic(&producer->client, name);
    if (topic == NULL) {
        client_write_error(&producer->client, rd_kafka_last_error(), "send to", name, error);
    }
    return topic;
}

bool producer_prepare(struct producer *producer, const char *topic, struct error *error)
{
    return find_topic(producer, topic, error) != NULL;
}

static rd_kafka_headers_t *unpack_headers(struct span packed)
{
    rd_kafka_headers_t *headers = packed.length > 0 ? rd_kafka_headers_new(4) : NULL;
    for (struct unpacker in = unpacker_of(packed); unpacker_more(&in);) {
        struct span name = unpack_span(&in);
        struct span value = unpack_span(&in);
        (void)rd_kafka_header_add(headers, name.data != NULL ? name.data : "", (ssize_t)name.length,
                                  value.data, (ssize_t)value.length);
    }
    return headers;
}

static rd_kafka_resp_err_t enqueue(struct producer *producer, rd_kafka_topic_t *topic,
                                   const struct record *record)
{
    rd_kafka_headers_t *headers = unpack_headers(record->headers);
    /* The send's number rides in a pointer, which is never followed. */
    void *number = (void *)(uintptr_t)producer->sent; /* NOLINT(performance-no-int-to-ptr) */
    const rd_kafka_vu_t parts[] = {
        {RD_KAFKA_VTYPE_RKT, .u.rkt = topic},
        {RD_KAFKA_VTYPE_PARTITION,
         .u.i32 = record->partition == PARTITION_NONE ? RD_KAFKA_PARTITION_UA : record->partition},
        {RD_KAFKA_VTYPE_MSGFLAGS, .u.i = RD_KAFKA_MSG_F_COPY},
        {RD_KAFKA_VTYPE_KEY, .u.mem = {(void *)record->key.data, record->key.length}},
        {RD_KAFKA_VTYPE_VALUE, .u.mem = {(void *)record->value.data, record->value.length}},
        {RD_KAFKA_VTYPE_TIMESTAMP, .u.i64 = record->timestamp_ms == TIME_NONE ? 0 : record->timestamp_ms},
        {RD_KAFKA_VTYPE_OPAQUE, .u.ptr = number},
        {RD_KAFKA_VTYPE_HEADERS, .u.headers = headers},
    };
    rd_kafka_error_t *failure = rd_kafka_produceva(producer->client.handle, parts, COUNT_OF(parts));
    if (failure == NULL) {
        return RD_KAFKA_RESP_ERR_NO_ERROR;
    }
    rd_kafka_resp_err_t code = rd_kafka_error_code(failure);
    rd_kafka_error_destroy(failure);
    if (headers != NULL) {
        rd_kafka_headers_destroy(headers);
    }
    return code;
}

bool producer_send(struct producer *producer, const char *topic, const struct record *record,
                   struct error *error)
{
    rd_kafka_topic_t *handle = find_topic(producer, topic, error);
    if (handle == NULL) {
        return false;
    }
    rd_kafka_resp_err_t code = enqueue(producer, handle, record);
    /* The queue empties by message.timeout.ms at the latest. */
    for (; code == RD_KAFKA_RESP_ERR__QUEUE_FULL; code = enqueue(producer, handle, record)) {
        if (!clock_check(error)) {
            return false;
        }
        (void)rd_kafka_poll(producer->client.handle, WAIT_SLICE_MS);
    }
    if (code != RD_KAFKA_RESP_ERR_NO_ERROR) {
        report(producer, (struct send_report){producer->sent, SEND_FAILED, OFFSET_NONE}, code);
    }
    producer->sent++;
    return true;
}

/* Takes the failure, which may be NULL. */
static bool conclude(struct producer *producer, rd_kafka_error_t *failure, const char *action,
                     struct error *error)
{
    rd_kafka_resp_err_t code = rd_kafka_error_code(failure);
    rd_kafka_error_destroy(failure);
    return code == RD_KAFKA_RESP_ERR_NO_ERROR ||
           client_fail(&producer->client, code, action, producer->options.transaction, error);
}

bool producer_begin_transaction(struct producer *producer, struct error *error)
{
    rd_kafka_t *handle = producer->client.handle;
    int64_t deadline_ms = clock_steady_ms() + TRANSACTION_CALL_MS;
    rd_kafka_error_t *failure = NULL;
    do {
        rd_kafka_error_destroy(failure);
        failure = rd_kafka_init_transactions(handle, TRANSACTION_ATTEMPT_MS);
    } while (rd_kafka_error_is_retriable(failure) && clock_signal() == 0 && clock_steady_ms() < deadline_ms);
    producer->in_transaction =
        conclude(producer, failure != NULL ? failure : rd_kafka_begin_transaction(handle),
                 "begin the transaction", error);
    return producer->in_transaction;
}

bool producer_abort_transaction(struct producer *producer, struct error *error)
{
    bool open = producer->in_transaction;
    producer->in_transaction = false;
    return !open ||
           conclude(producer, rd_kafka_abort_transaction(producer->client.handle, TRANSACTION_CALL_MS),
                    "abort the transaction", error);
}

void producer_poll(struct producer *producer)
{
    (void)rd_kafka_poll(producer->client.handle, 0);
}

static int64_t count_outstanding(const struct producer *producer)
{
    return (int64_t)producer->sent - producer->counts[SEND_ACKNOWLEDGED] - producer->counts[SEND_FAILED] -
           producer->counts[SEND_UNKNOWN];
}

bool producer_wait(struct producer *producer, int64_t timeout_ms)
{
    if (count_outstanding(producer) > 0) {
        (void)rd_kafka_flush(producer->client.handle, (int)LESSER(timeout_ms, INT32_MAX));
    }
    return count_outstanding(producer) == 0;
}

bool producer_flush(struct producer *producer, int64_t timeout_ms, struct error *error)
{
    if (!producer_wait(producer, timeout_ms)) {
        return client_fail(&producer->client, RD_KAFKA_RESP_ERR__TIMED_OUT, "send to",
                           producer->client.settings->bootstrap, error);
    }
    return producer->first_problem == RD_KAFKA_RESP_ERR_NO_ERROR ||
           client_fail(&producer->client, producer->first_problem, "send to",
                       producer->client.settings->bootstrap, error);
}

void producer_abandon(struct producer *producer)
{
    if (count_outstanding(producer) > 0) {
        (void)rd_kafka_purge(producer->client.handle, RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_INFLIGHT);
        (void)producer_wait(producer, SECOND_MS);
    }
}

int64_t producer_count(const struct producer *producer, enum send_outcome outcome)
{
    return producer->counts[outcome];
}

const char *producer_problem(const struct producer *producer)
{
    return producer->first_problem == RD_KAFKA_RESP_ERR_NO_ERROR ? NULL
                                                                 : rd_kafka_err2str(producer->first_problem);
}
