#include "kafka/idle_member.h"

#include <stdio.h>

#include "kafka/group.h"

enum {
    DESCRIBE_TIMEOUT_MS = 5000
};

static const char COOPERATIVE[] = "cooperative-sticky";

struct idle_member {
    struct client consumer;
    struct client describer;
    const struct settings *settings;
    const char *group;
    const char *topic;
    char protocol[64];
};

struct idle_member *idle_member_new(const struct settings *settings, const char *group, const char *topic)
{
    struct idle_member *member = memory_new(1, sizeof *member);
    *member = (struct idle_member){.settings = settings, .group = group, .topic = topic};
    return member;
}

void idle_member_free(struct idle_member *member)
{
    if (member == NULL) {
        return;
    }
    if (member->consumer.handle != NULL) {
        (void)rd_kafka_consumer_close(member->consumer.handle);
    }
    client_close(&member->consumer);
    client_close(&member->describer);
    free(member);
}

/* With no rebalance callback the library's own thread keeps the membership, so it need never be polled. */
static bool join(struct idle_member *member, struct error *error)
{
    const struct setting fixed[] = {
        {"group.id", member->group},
        {"client.id", GROUP_IDLE_MEMBER_ID},
        {"partition.assignment.strategy", member->protocol},
        {"enable.auto.commit", "false"},
        {"enable.auto.offset.store", "false"},
        {"allow.auto.create.topics", "false"},
        {"queued.min.messages", "1"},
        {"session.timeout.ms", "10000"},
        {"heartbeat.interval.ms", "500"},
        {"max.poll.interval.ms", "86400000"},
        {0},
    };
    if (!client_open(&member->consumer, member->settings,
                     &(struct client_options){RD_KAFKA_CONSUMER, .fixed = fixed}, error)) {
        return false;
    }
    rd_kafka_topic_partition_list_t *list =
        client_list(&(struct position){member->topic, RD_KAFKA_PARTITION_UA, 0}, 1);
    rd_kafka_resp_err_t code = rd_kafka_subscribe(member->consumer.handle, list);
    rd_kafka_topic_partition_list_destroy(list);
    return code == RD_KAFKA_RESP_ERR_NO_ERROR ||
           client_fail(&member->consumer, code, "join the group", member->group, error);
}

static bool holds_partitions(struct idle_member *member)
{
    rd_kafka_topic_partition_list_t *list = NULL;
    if (rd_kafka_assignment(member->consumer.handle, &list) != RD_KAFKA_RESP_ERR_NO_ERROR) {
        return false;
    }
    bool holds = list->cnt > 0;
    rd_kafka_topic_partition_list_destroy(list);
    return holds;
}

static bool has_member_id(struct idle_member *member)
{
    char *id = rd_kafka_memberid(member->consumer.handle);
    bool has = id != NULL && id[0] != '\0';
    rd_kafka_mem_free(member->consumer.handle, id);
    return has;
}

static bool join_if_possible(struct idle_member *member, const struct group_state *group,
                             enum idle_member_state *state, struct error *error)
{
    /* Under group.protocol=consumer the broker assigns the partitions, also to a classic member such as ours,
     * whatever assignor that names. */
    struct span assignor = span_of(group->protocol == GROUP_CONSUMER ? "range" : group->assignor);
    (void)snprintf(member->protocol, sizeof member->protocol, "%s", assignor.data);
    if (span_is(assignor, "range") || span_is(assignor, "roundrobin") || span_is(assignor, COOPERATIVE)) {
        return join(member, error);
    }
    *state = MEMBER_CANNOT_JOIN;
    return true;
}

bool idle_member_advance(struct idle_member *member, enum idle_member_state *state, struct error *error)
{
    struct group_state group;
    *state = MEMBER_JOINING;
    if (member->describer.handle == NULL &&
        !client_open(&member->describer, member->settings, &(struct client_options){RD_KAFKA_PRODUCER},
                     error)) {
        return false;
    }
    rd_kafka_resp_err_t code = group_describe(&member->describer, member->group, DESCRIBE_TIMEOUT_MS, &group);
    if (code != RD_KAFKA_RESP_ERR_NO_ERROR) {
        return code != RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED ||
               client_fail(&member->describer, code, "describe the group", member->group, error);
    }
    bool is_classic = group.protocol == GROUP_CLASSIC;
    if (!group.has_members) {
        *state = MEMBER_ALONE;
    } else if (group.protocol == GROUP_OTHER) {
        *state = MEMBER_OTHER_PROTOCOL;
    } else if (!group.is_stable) {
        return true;
    } else if (member->consumer.handle == NULL) {
        return join_if_possible(member, &group, state, error);
    } else if (is_classic ? group.has_idle_member : has_member_id(member)) {
        /* In an eager rebalance every member gives up all its partitions, even if it gets them back. */
        bool is_eager = is_classic && strcmp(member->protocol, COOPERATIVE) != 0;
        *state = is_eager || holds_partitions(member) ? MEMBER_REBALANCED : MEMBER_UNASSIGNED;
    }
    return true;
}

const char *idle_member_protocol(const struct idle_member *member)
{
    return member->protocol;
}
