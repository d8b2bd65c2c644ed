#include "kafka/group.h"

#include <stdio.h>

#include "kafka/admin_call.h"

/* Before librdkafka 2.10, only the list of groups tells the state of one that is not classic. */
static rd_kafka_resp_err_t read_listing(struct client *client, const char *group, int timeout_ms,
                                        struct group_state *state)
{
    struct admin_call call = admin_call_begin(client, RD_KAFKA_ADMIN_OP_LISTCONSUMERGROUPS, timeout_ms);
    do {
        rd_kafka_ListConsumerGroups(client->handle, call.options, call.queue);
    } while (admin_call_await(&call));
    rd_kafka_resp_err_t code = call.code;
    *state = (struct group_state){GROUP_OTHER, .has_members = true};
    if (code == RD_KAFKA_RESP_ERR_NO_ERROR) {
        const rd_kafka_ListConsumerGroups_result_t *result =
            rd_kafka_event_ListConsumerGroups_result(call.answer);
        size_t count = 0;
        const rd_kafka_error_t **failures = rd_kafka_ListConsumerGroups_result_errors(result, &count);
        code = count > 0 ? rd_kafka_error_code(failures[0]) : code;
        const rd_kafka_ConsumerGroupListing_t **groups =
            rd_kafka_ListConsumerGroups_result_valid(result, &count);
        for (size_t i = 0; i < count; i++) {
            if (strcmp(rd_kafka_ConsumerGroupListing_group_id(groups[i]), group) == 0) {
                rd_kafka_consumer_group_state_t listed = rd_kafka_ConsumerGroupListing_state(groups[i]);
                *state = (struct group_state){GROUP_CONSUMER, listed == RD_KAFKA_CONSUMER_GROUP_STATE_STABLE,
                                              listed != RD_KAFKA_CONSUMER_GROUP_STATE_EMPTY};
                code = RD_KAFKA_RESP_ERR_NO_ERROR;
            }
        }
    }
    admin_call_end(&call);
    return code;
}

rd_kafka_resp_err_t group_describe(struct client *client, const char *group, int timeout_ms,
                                   struct group_state *state)
{
    const struct rd_kafka_group_list *list = NULL;
    rd_kafka_resp_err_t code = rd_kafka_list_groups(client->handle, group, &list, timeout_ms);
    bool is_classic = true;
    *state = (struct group_state){GROUP_CLASSIC};
    for (int i = 0; list != NULL && i < list->group_cnt; i++) {
        const struct rd_kafka_group_info *info = &list->groups[i];
        code = code != RD_KAFKA_RESP_ERR_NO_ERROR ? code : info->err;
        /* A broker lists a group of a newer protocol, but describes it as "Dead". */
        is_classic = !span_is(span_of(info->state), "Dead");
        state->is_stable = span_is(span_of(info->state), "Stable");
        (void)snprintf(state->assignor, sizeof state->assignor, "%.*s", SPAN_ARGS(span_of(info->protocol)));
        for (int j = 0; j < info->member_cnt; j++) {
            bool is_idle = span_is(span_of(info->members[j].client_id), GROUP_IDLE_MEMBER_ID);
            state->has_idle_member |= is_idle;
            state->has_members |= !is_idle;
        }
    }
    if (list != NULL) {
        rd_kafka_group_list_destroy(list);
    }
    return is_classic || code != RD_KAFKA_RESP_ERR_NO_ERROR ? code
                                                            : read_listing(client, group, timeout_ms, state);
}
