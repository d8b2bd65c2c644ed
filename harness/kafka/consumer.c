#include "kafka/consumer.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "kafka/client.h"

enum {
    REQUEST_TIMEOUT_MS = 10000,
    LEAVE_TIMEOUT_MS = 1000,
    LEAVE_POLL_MS = 5,
    WAKE_TIMEOUT_MS = 100,
    QUEUE_BACKOFF_VERSION = 0x02020000
};

/* How much the library fetches ahead. A queued record takes some 400 bytes beside its own. */
enum {
    QUEUE_RECORDS = 100000,
    QUEUE_KILOBYTES = 32000
};

struct consumer {
    struct client client;
    struct consumer_options options;
    struct buffer headers;
    size_t taken_records, taken_bytes; /* since the library's queue was last empty */
    bool subscribed;
    bool closing;
    /* A rebalance is a callback of the library's, and has no other way to fail. */
    bool rebalance_failed;
    struct error rebalance_error;
};

/* The library's own fallback for a group with no offset is the same one that skips deleted records. */
static rd_kafka_resp_err_t resolve_committed(struct consumer *consumer, rd_kafka_topic_partition_t *place)
{
    struct position position = {place->topic, place->partition, RD_KAFKA_OFFSET_INVALID};
    rd_kafka_topic_partition_list_t *list = client_list(&position, 1);
    rd_kafka_resp_err_t code = rd_kafka_committed(consumer->client.handle, list, REQUEST_TIMEOUT_MS);
    code = code != RD_KAFKA_RESP_ERR_NO_ERROR ? code : list->elems[0].err;
    place->offset = list->elems[0].offset >= 0 ? list->elems[0].offset : RD_KAFKA_OFFSET_BEGINNING;
    rd_kafka_topic_partition_list_destroy(list);
    return code;
}

bool consumer_assign(struct consumer *consumer, const struct position *positions, size_t count,
                     struct error *error)
{
    rd_kafka_topic_partition_list_t *list = client_list(positions, count);
    rd_kafka_resp_err_t code = RD_KAFKA_RESP_ERR_NO_ERROR;
    for (size_t i = 0; i < count && code == RD_KAFKA_RESP_ERR_NO_ERROR; i++) {
        if (positions[i].offset == OFFSET_COMMITTED) {
            code = resolve_committed(consumer, &list->elems[i]);
        }
    }
    for (size_t i = 0; i < count && code == RD_KAFKA_RESP_ERR_NO_ERROR; i++) {
        (void)client_topic(&consumer->client, positions[i].topic);
    }
    if (code == RD_KAFKA_RESP_ERR_NO_ERROR) {
        code = rd_kafka_assign(consumer->client.handle, list);
    }
    rd_kafka_topic_partition_list_destroy(list);
    return code == RD_KAFKA_RESP_ERR_NO_ERROR ||
           client_fail(&consumer->client, code, "read", count > 0 ? positions[0].topic : "any topic", error);
}

bool consumer_add_partition(struct consumer *consumer, const struct position *position, struct error *error)
{
    /* The library would take minutes to hear of a new partition by itself. */
    int32_t count = 0;
    (void)client_count_partitions(&consumer->client, position->topic, REQUEST_TIMEOUT_MS, &count);
    rd_kafka_topic_partition_list_t *list = client_list(position, 1);
    rd_kafka_error_t *failure = rd_kafka_incremental_assign(consumer->client.handle, list);
    rd_kafka_resp_err_t code = rd_kafka_error_code(failure);
    rd_kafka_error_destroy(failure);
    rd_kafka_topic_partition_list_destroy(list);
    return code == RD_KAFKA_RESP_ERR_NO_ERROR ||
           client_fail(&consumer->client, code, "read a new partition of", position->topic, error);
}

static bool accept_assignment(struct consumer *consumer, const rd_kafka_topic_partition_list_t *list,
                              struct error *error)
{
    size_t count = (size_t)list->cnt;
    struct position *positions = memory_new(count, sizeof *positions);
    for (size_t i = 0; i < count; i++) {
        positions[i] = (struct position){list->elems[i].topic, list->elems[i].partition, OFFSET_COMMITTED};
    }
    const struct consumer_options *options = &consumer->options;
    bool ok = (options->on_assign == NULL || options->on_assign(options->context, positions, count, error)) &&
              consumer_assign(consumer, positions, count, error);
    free(positions);
    return ok;
}

static void on_rebalance(rd_kafka_t *handle, rd_kafka_resp_err_t code, rd_kafka_topic_partition_list_t *list,
                         void *opaque)
{
    struct consumer *consumer = opaque;
    if (!consumer->closing && !consumer->rebalance_failed && code == RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS) {
        if (accept_assignment(consumer, list, &consumer->rebalance_error)) {
            return;
        }
        consumer->rebalance_failed = true;
    }
    (void)rd_kafka_assign(handle, NULL);
}

static void add_callbacks(rd_kafka_conf_t *conf)
{
    rd_kafka_conf_set_rebalance_cb(conf, on_rebalance);
}

bool consumer_new(struct consumer **out, const struct settings *settings,
                  const struct consumer_options *options, struct error *error)
{
    char records[16];
    char kilobytes[16];
    (void)snprintf(records, sizeof records, "%d", QUEUE_RECORDS);
    (void)snprintf(kilobytes, sizeof kilobytes, "%d", QUEUE_KILOBYTES);
    const struct setting defaults[] = {
        /* The embedded cluster sleeps through all of an empty fetch, even if records come. */
        {"fetch.wait.max.ms", "10"},
        {"fetch.error.backoff.ms", "50"},
        {"queued.min.messages", records},
        {"queued.max.messages.kbytes", kilobytes},
        /* A static member that times out while its coordinator fails over joins anew, and its own commit,
         * still under way with the old identity, then fences it. A restart does not wait for its session. */
        {"session.timeout.ms", options->instance != NULL ? "120000" : "10000"},
        {"heartbeat.interval.ms", "1000"},
        {0},
    };
    const struct setting fixed[] = {
        {"group.id", options->group != NULL ? options->group : CLIENT_IDLE_GROUP},
        {"group.instance.id", options->instance},
        {"isolation.level", options->read_uncommitted ? "read_uncommitted" : "read_committed"},
        {"partition.assignment.strategy", "range"},
        {"enable.auto.commit", "false"},
        {"enable.auto.offset.store", "false"},
        {"enable.partition.eof", "true"},
        {"auto.offset.reset", "error"},
        {"allow.auto.create.topics", "false"},
        {0},
    };
    struct consumer *consumer = memory_new(1, sizeof *consumer);
    consumer->options = *options;
    if (!client_open(&consumer->client, settings,
                     &(struct client_options){RD_KAFKA_CONSUMER, defaults, fixed, add_callbacks}, error)) {
        free(consumer);
        return false;
    }
    (void)rd_kafka_poll_set_consumer(consumer->client.handle);
    *out = consumer;
    return true;
}

/* A static member that only closes stays in its group. The next of its name would be handed its partitions,
 * even those of a topic that it has not subscribed to. */
static void leave_group(struct consumer *consumer)
{
    (void)rd_kafka_unsubscribe(consumer->client.handle);
    for (int64_t deadline_ms = clock_steady_ms() + LEAVE_TIMEOUT_MS; clock_steady_ms() < deadline_ms;) {
        rd_kafka_message_t *message = rd_kafka_consumer_poll(consumer->client.handle, LEAVE_POLL_MS);
        if (message != NULL) {
            rd_kafka_message_destroy(message);
        }
        char *member = rd_kafka_memberid(consumer->client.handle);
        bool has_left = member == NULL || member[0] == '\0';
        rd_kafka_mem_free(consumer->client.handle, member);
        if (has_left) {
            break;
        }
    }
    (void)rd_kafka_consumer_close(consumer->client.handle);
}

void consumer_free(struct consumer *consumer)
{
    if (consumer == NULL) {
        return;
    }
    consumer->closing = true;
    if (consumer->subscribed) {
        leave_group(consumer);
    }
    client_close(&consumer->client);
    buffer_free(&consumer->headers);
    free(consumer);
}

bool consumer_subscribe(struct consumer *consumer, const char *topic, struct error *error)
{
    rd_kafka_topic_partition_list_t *list =
        client_list(&(struct position){topic, RD_KAFKA_PARTITION_UA, 0}, 1);
    rd_kafka_resp_err_t code = rd_kafka_subscribe(consumer->client.handle, list);
    rd_kafka_topic_partition_list_destroy(list);
    consumer->subscribed = code == RD_KAFKA_RESP_ERR_NO_ERROR;
    return consumer->subscribed || client_fail(&consumer->client, code, "subscribe to", topic, error);
}

void consumer_pause(struct consumer *consumer, const char *topic, int32_t partition)
{
    rd_kafka_topic_partition_list_t *list = client_list(&(struct position){topic, partition, 0}, 1);
    (void)rd_kafka_pause_partitions(consumer->client.handle, list);
    rd_kafka_topic_partition_list_destroy(list);
}

static bool give_record(struct consumer *consumer, const rd_kafka_message_t *message, struct error *error)
{
    rd_kafka_headers_t *headers = NULL;
    consumer->headers.length = 0;
    if (rd_kafka_message_headers(message, &headers) == RD_KAFKA_RESP_ERR_NO_ERROR) {
        const char *name = NULL;
        const void *value = NULL;
        size_t size = 0;
        for (size_t i = 0;
             rd_kafka_header_get_all(headers, i, &name, &value, &size) == RD_KAFKA_RESP_ERR_NO_ERROR; i++) {
            record_add_header(&consumer->headers, span_of(name), (struct span){value, size});
        }
    }
    int64_t timestamp_ms = rd_kafka_message_timestamp(message, NULL);
    struct record record = {
        .partition = message->partition,
        .offset = message->offset,
        .timestamp_ms = timestamp_ms == -1 ? TIME_NONE : timestamp_ms,
        .key = {message->key, message->key_len},
        .value = {message->payload, message->len},
        .headers = consumer->headers.length > 0 ? buffer_span(&consumer->headers) : (struct span){0},
    };
    return consumer->options.on_record(consumer->options.context, rd_kafka_topic_name(message->rkt), &record,
                                       error);
}

static bool pass_gap(struct consumer *consumer, const struct position *gap, struct error *error)
{
    if (consumer->options.on_gap == NULL) {
        return error_environment(
            error, "records of %s, partition %" PRId32 ", were deleted before they could be read", gap->topic,
            gap->partition);
    }
    consumer->options.on_gap(consumer->options.context, gap);
    /* The partition has stopped, and a stopped one cannot seek. */
    rd_kafka_topic_partition_list_t *list =
        client_list(&(struct position){gap->topic, gap->partition, RD_KAFKA_OFFSET_BEGINNING}, 1);
    rd_kafka_error_t *failure = rd_kafka_incremental_unassign(consumer->client.handle, list);
    failure = failure != NULL ? failure : rd_kafka_incremental_assign(consumer->client.handle, list);
    rd_kafka_resp_err_t code = rd_kafka_error_code(failure);
    rd_kafka_error_destroy(failure);
    rd_kafka_topic_partition_list_destroy(list);
    return code == RD_KAFKA_RESP_ERR_NO_ERROR ||
           client_fail(&consumer->client, code, "read on in", gap->topic, error);
}

static bool take_event(struct consumer *consumer, const rd_kafka_message_t *message, struct error *error)
{
    struct position position = {message->rkt != NULL ? rd_kafka_topic_name(message->rkt) : "a topic",
                                message->partition, message->offset};
    switch (message->err) {
    case RD_KAFKA_RESP_ERR__PARTITION_EOF:
        if (consumer->options.on_end != NULL) {
            consumer->options.on_end(consumer->options.context, &position);
        }
        return true;
    case RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET:
        return pass_gap(consumer, &position, error);
    case RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED:
        return consumer->options.group == NULL ||
               client_fail(&consumer->client, message->err, "use the group", consumer->options.group, error);
    case RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR__FATAL:
    case RD_KAFKA_RESP_ERR__BAD_COMPRESSION:
    case RD_KAFKA_RESP_ERR__BAD_MSG:
    case RD_KAFKA_RESP_ERR__NOT_IMPLEMENTED:
        return client_fail(&consumer->client, message->err, "read", position.topic, error);
    default:
        /* The library retries all else, and every caller has a deadline. */
        return true;
    }
}

/* An older library that finds its queue full looks again only after a second, or when it has something else
 * to send to that broker. So each leader is asked a question, whose answer does not matter. */
static void resume_fetching(struct consumer *consumer)
{
    bool may_have_filled =
        consumer->taken_records >= QUEUE_RECORDS / 2 || consumer->taken_bytes / 1000 >= QUEUE_KILOBYTES / 2;
    consumer->taken_records = consumer->taken_bytes = 0;
    rd_kafka_topic_partition_list_t *list = NULL;
    if (!may_have_filled || rd_kafka_version() >= QUEUE_BACKOFF_VERSION ||
        rd_kafka_assignment(consumer->client.handle, &list) != RD_KAFKA_RESP_ERR_NO_ERROR) {
        return;
    }
    for (int i = 0; i < list->cnt; i++) {
        list->elems[i].offset = RD_KAFKA_OFFSET_END;
    }
    (void)rd_kafka_offsets_for_times(consumer->client.handle, list, WAKE_TIMEOUT_MS);
    rd_kafka_topic_partition_list_destroy(list);
}

bool consumer_poll(struct consumer *consumer, int64_t timeout_ms, size_t most, size_t *taken,
                   struct error *error)
{
    bool ok = true;
    size_t count = 0;
    for (int wait_ms = (int)LESSER(timeout_ms, INT32_MAX); ok && count < most; wait_ms = 0) {
        rd_kafka_message_t *message = rd_kafka_consumer_poll(consumer->client.handle, wait_ms);
        if (consumer->rebalance_failed) {
            *error = consumer->rebalance_error;
            ok = false;
        }
        if (message == NULL) {
            resume_fetching(consumer);
            break;
        }
        consumer->taken_records++;
        consumer->taken_bytes += message->len + message->key_len;
        bool is_record = message->err == RD_KAFKA_RESP_ERR_NO_ERROR;
        ok = ok && (is_record ? give_record(consumer, message, error) : take_event(consumer, message, error));
        count += is_record;
        rd_kafka_message_destroy(message);
    }
    if (taken != NULL) {
        *taken = count;
    }
    return ok;
}

bool consumer_commit(struct consumer *consumer, const struct position *positions, size_t count,
                     struct error *error)
{
    if (count == 0) {
        return true;
    }
    rd_kafka_topic_partition_list_t *list = client_list(positions, count);
    int64_t deadline_ms = clock_steady_ms() + REQUEST_TIMEOUT_MS;
    rd_kafka_resp_err_t code = RD_KAFKA_RESP_ERR_NO_ERROR;
    do {
        code = rd_kafka_commit(consumer->client.handle, list, 0);
    } while (client_should_resend(code, deadline_ms) && clock_signal() == 0);
    rd_kafka_topic_partition_list_destroy(list);
    return code == RD_KAFKA_RESP_ERR_NO_ERROR ||
           client_fail(&consumer->client, code, "commit offsets of", positions[0].topic, error);
}

void consumer_ignore_gap(void *context, const struct position *gap)
{
    (void)context;
    (void)gap;
}
