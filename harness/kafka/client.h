/* One librdkafka handle, as the producer, the consumer and the admin all need it. Private to kafka/. */
#ifndef KAFKA_CLIENT_H
#define KAFKA_CLIENT_H

#include <librdkafka/rdkafka.h>

#include "kafka/config/settings.h"
#include "kafka/position.h"

/* It is the opaque of the handle's callbacks, so it must not move, and stands first in its owner. */
struct client {
    rd_kafka_t *handle;
    const struct settings *settings;
    LIST(rd_kafka_topic_t *) topics;
    char last_error[512]; /* the latest from the library, which tells why a request got no answer */
    bool login_refused;   /* a login or a certificate was refused, which trying again will not fix */
};

struct client_options {
    rd_kafka_type_t type;
    /* Both end with a zeroed row, and may be NULL. The user's settings override the first, never the second.
     * A row with a NULL value is skipped. */
    const struct setting *defaults;
    const struct setting *fixed;
    void (*add_callbacks)(rd_kafka_conf_t *conf);
};

/* A consumer needs a group's name even to read partitions that it names. It never joins this one. */
#define CLIENT_IDLE_GROUP "paritydrill-reader"

MUST_USE bool client_open(struct client *client, const struct settings *settings,
                          const struct client_options *options, struct error *error);

/* Takes a client that was never opened. */
void client_close(struct client *client);

/* Writes an environment error, "cannot ACTION SUBJECT: REASON", with no secret in it. */
void client_write_error(const struct client *client, rd_kafka_resp_err_t code, const char *action,
                        const char *target, struct error *error);

#define client_fail(...) (client_write_error(__VA_ARGS__), error_failure())

/* Pauses and gives true if a request went unanswered because its connection was closed, and there is time
 * left. A broker closes one at its first request after its login has expired, and the library repeats few
 * requests. */
bool client_should_resend(rd_kafka_resp_err_t code, int64_t deadline_ms);

/* Asks a broker about one topic, which also tells this handle who leads its partitions. */
rd_kafka_resp_err_t client_count_partitions(struct client *client, const char *topic, int timeout_ms,
                                            int32_t *count);

/* The topic, which lives as long as the client, with its leaders looked up: the library would take up to a
 * second to find them by itself. NULL if the name is not valid. */
rd_kafka_topic_t *client_topic(struct client *client, const char *name);

/* The caller destroys the list. */
rd_kafka_topic_partition_list_t *client_list(const struct position *positions, size_t count);

#endif
