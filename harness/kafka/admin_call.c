#include "kafka/admin_call.h"

#include "base/clock.h"

/* The library gives a timeout as an answer too. */
enum {
    GRACE_MS = 2000
};

struct admin_call admin_call_begin(struct client *client, rd_kafka_admin_op_t operation, int timeout_ms)
{
    char reason[256];
    struct admin_call call = {rd_kafka_AdminOptions_new(client->handle, operation),
                              rd_kafka_queue_new(client->handle), timeout_ms, clock_steady_ms() + timeout_ms};
    (void)rd_kafka_AdminOptions_set_request_timeout(call.options, timeout_ms, reason, sizeof reason);
    (void)rd_kafka_AdminOptions_set_operation_timeout(call.options, timeout_ms, reason, sizeof reason);
    return call;
}

bool admin_call_await(struct admin_call *call)
{
    rd_kafka_event_destroy(call->answer);
    call->answer = rd_kafka_queue_poll(call->queue, call->timeout_ms + GRACE_MS);
    call->code = call->answer != NULL ? rd_kafka_event_error(call->answer) : RD_KAFKA_RESP_ERR__TIMED_OUT;
    return client_should_resend(call->code, call->deadline_ms);
}

void admin_call_end(struct admin_call *call)
{
    rd_kafka_event_destroy(call->answer);
    rd_kafka_queue_destroy(call->queue);
    rd_kafka_AdminOptions_destroy(call->options);
}
