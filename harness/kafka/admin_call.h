/* A request of librdkafka's admin API, whose answer comes as an event. Private to kafka/.
 *
 *     do {
 *         rd_kafka_DeleteTopics(handle, topics, count, call.options, call.queue);
 *     } while (admin_call_await(&call));
 */
#ifndef KAFKA_ADMIN_CALL_H
#define KAFKA_ADMIN_CALL_H

#include "kafka/client.h"

/* An end offset follows the isolation level of the handle that asks, so there is one handle for each. */
struct admin {
    struct client uncommitted;
    struct client committed;
    const char *group;
    int64_t timeout_ms;
};

/* True if the code is no error. Otherwise the error says that we cannot do `action` to `target`. */
MUST_USE bool admin_check_answer(struct client *client, rd_kafka_resp_err_t code, const char *action,
                                 const char *target, struct error *error);

struct admin_call {
    rd_kafka_AdminOptions_t *options;
    rd_kafka_queue_t *queue;
    int timeout_ms;
    int64_t deadline_ms;
    rd_kafka_event_t *answer;
    rd_kafka_resp_err_t code;
};

struct admin_call admin_call_begin(struct client *client, rd_kafka_admin_op_t operation, int timeout_ms);

/* Sets the answer and its code. True if the request must be sent again, since its connection was closed. */
bool admin_call_await(struct admin_call *call);
void admin_call_end(struct admin_call *call);

#endif
