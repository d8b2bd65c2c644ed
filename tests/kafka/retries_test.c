/* A broker refuses one request of many. The records must still get their offsets in the order of sending. */
#include "kafka/client.h"
#include "kafka/producer.h"
#include "support/rows.h"

#include <librdkafka/rdkafka_mock.h>

enum {
    PATIENCE_MS = 60000,
    PRODUCE_REQUEST = 0,
    SENDS = 40
};

static const struct row {
    const char *name;
    struct producer_options options;
    const char *users_choice; /* of enable.idempotence */
} rows[] = {
    {"an idempotent producer", {.idempotent = true}},
    {"one that the user has made so", {0}, "True"},
    {"the same on the embedded cluster", {.is_embedded = true}, "true"},
};

static void note_offset(void *context, const struct send_report *report)
{
    ((int64_t *)context)[report->number] = report->offset;
}

static void check_row(void **state)
{
    const struct row *row = *state;
    struct settings settings = {0};
    struct client host;
    struct error error;
    assert_ok(client_open(&host, &settings, &(struct client_options){RD_KAFKA_PRODUCER}, &error), &error);
    rd_kafka_mock_cluster_t *mock = rd_kafka_mock_cluster_new(host.handle, 1);
    rd_kafka_mock_topic_create(mock, "events", 1, 1);
    rd_kafka_mock_broker_set_rtt(mock, 1, 5);
    rd_kafka_mock_push_request_errors(mock, PRODUCE_REQUEST, 2, RD_KAFKA_RESP_ERR_NO_ERROR,
                                      RD_KAFKA_RESP_ERR_NOT_ENOUGH_REPLICAS);
    settings_put(&settings, "bootstrap.servers", rd_kafka_mock_cluster_bootstraps(mock));
    settings_put(&settings, "batch.num.messages", "4");
    if (row->users_choice != NULL) {
        settings_put(&settings, "enable.idempotence", row->users_choice);
    }
    int64_t offsets[SENDS] = {0};
    struct producer *producer = NULL;
    struct producer_options options = row->options;
    options.transaction =
        "t"; /* only then does the mock check sequence numbers, as a real broker always does */
    options.transaction_timeout_ms = PATIENCE_MS;
    options.report = note_offset;
    options.context = offsets;
    assert_ok(producer_new(&producer, &settings, &options, &error), &error);
    assert_ok(producer_begin_transaction(producer, &error), &error);
    for (int i = 0; i < SENDS; i++) {
        assert_ok(producer_send(producer, "events", &(struct record){.value = BYTES("x")}, &error), &error);
    }
    assert_ok(producer_flush(producer, PATIENCE_MS, &error), &error);
    producer_free(producer);
    rd_kafka_mock_cluster_destroy(mock);
    client_close(&host);
    settings_free(&settings);
    for (int i = 0; i < SENDS; i++) {
        assert_int_equal(offsets[i], i);
    }
}

int main(void)
{
    return RUN_ROWS(rows, check_row);
}
