#include "kafka/intruder.h"

#include <stdio.h>

#include "kafka/client.h"

enum {
    DESCRIBE_TIMEOUT_MS = 5000
};

static const char CLIENT_ID[] = "paritydrill-intruder";
static const char COOPERATIVE[] = "cooperative-sticky";

struct intruder {
    struct client member;
    struct client onlooker;
    const struct settings *settings;
    const char *group;
    const char *topic;
    char protocol[64];
};

struct census {
    bool known; /* a coordinator that is starting or moving gives no answer */
    bool stable;
    bool has_us;
    int others;
};

struct intruder *intruder_new(const struct settings *settings, const char *group, const char *topic)
{
    struct intruder *intruder = memory_new(1, sizeof *intruder);
    *intruder = (struct intruder){.settings = settings, .group = group, .topic = topic};
    return intruder;
}

void intruder_free(struct intruder *intruder)
{
    if (intruder == NULL) {
        return;
    }
    if (intruder->member.handle != NULL) {
        (void)rd_kafka_consumer_close(intruder->member.handle);
    }
    client_close(&intruder->member);
    client_close(&intruder->onlooker);
    free(intruder);
}

static bool take_census(struct intruder *intruder, struct census *census, struct error *error)
{
    const struct rd_kafka_group_list *list = NULL;
    rd_kafka_resp_err_t code =
        rd_kafka_list_groups(intruder->onlooker.handle, intruder->group, &list, DESCRIBE_TIMEOUT_MS);
    *census = (struct census){.known = code == RD_KAFKA_RESP_ERR_NO_ERROR};
    for (int i = 0; list != NULL && i < list->group_cnt; i++) {
        const struct rd_kafka_group_info *group = &list->groups[i];
        code = group->err;
        census->known &= code == RD_KAFKA_RESP_ERR_NO_ERROR;
        census->stable = span_is(span_of(group->state), "Stable");
        if (census->stable) {
            (void)snprintf(intruder->protocol, sizeof intruder->protocol, "%s", group->protocol);
        }
        for (int j = 0; j < group->member_cnt; j++) {
            bool is_us = span_is(span_of(group->members[j].client_id), CLIENT_ID);
            census->has_us |= is_us;
            census->others += !is_us;
        }
    }
    if (list != NULL) {
        rd_kafka_group_list_destroy(list);
    }
    return code != RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED ||
           client_fail(&intruder->onlooker, code, "describe the group", intruder->group, error);
}

/* With no rebalance callback the library's own thread keeps the membership, so it need never be polled. */
static bool join(struct intruder *intruder, struct error *error)
{
    const struct setting fixed[] = {
        {"group.id", intruder->group},
        {"client.id", CLIENT_ID},
        {"partition.assignment.strategy", intruder->protocol},
        {"enable.auto.commit", "false"},
        {"enable.auto.offset.store", "false"},
        {"allow.auto.create.topics", "false"},
        {"queued.min.messages", "1"},
        {"session.timeout.ms", "10000"},
        {"heartbeat.interval.ms", "500"},
        {"max.poll.interval.ms", "86400000"},
        {0},
    };
    if (!client_open(&intruder->member, intruder->settings,
                     &(struct client_recipe){RD_KAFKA_CONSUMER, .fixed = fixed}, error)) {
        return false;
    }
    rd_kafka_topic_partition_list_t *list =
        client_list(&(struct position){intruder->topic, RD_KAFKA_PARTITION_UA, 0}, 1);
    rd_kafka_resp_err_t code = rd_kafka_subscribe(intruder->member.handle, list);
    rd_kafka_topic_partition_list_destroy(list);
    return code == RD_KAFKA_RESP_ERR_NO_ERROR ||
           client_fail(&intruder->member, code, "join the group", intruder->group, error);
}

static bool holds_partitions(struct intruder *intruder)
{
    rd_kafka_topic_partition_list_t *list = NULL;
    if (rd_kafka_assignment(intruder->member.handle, &list) != RD_KAFKA_RESP_ERR_NO_ERROR) {
        return false;
    }
    bool holds = list->cnt > 0;
    rd_kafka_topic_partition_list_destroy(list);
    return holds;
}

bool intruder_advance(struct intruder *intruder, enum intrusion *state, struct error *error)
{
    struct census census;
    *state = INTRUSION_PENDING;
    if ((intruder->onlooker.handle == NULL &&
         !client_open(&intruder->onlooker, intruder->settings, &(struct client_recipe){RD_KAFKA_PRODUCER},
                      error)) ||
        !take_census(intruder, &census, error)) {
        return false;
    }
    struct span protocol = span_of(intruder->protocol);
    bool cooperative = span_is(protocol, COOPERATIVE);
    if (census.known && census.others == 0) {
        *state = INTRUSION_EMPTY;
    } else if (!census.known || !census.stable) {
        return true;
    } else if (!cooperative && !span_is(protocol, "range") && !span_is(protocol, "roundrobin")) {
        *state = INTRUSION_FOREIGN;
    } else if (intruder->member.handle == NULL) {
        return join(intruder, error);
    } else if (census.has_us) {
        /* In an eager rebalance every member gives up all its partitions, even if it gets them back. */
        *state = !cooperative || holds_partitions(intruder) ? INTRUSION_DONE : INTRUSION_IDLE;
    }
    return true;
}

const char *intruder_protocol(const struct intruder *intruder)
{
    return intruder->protocol;
}
