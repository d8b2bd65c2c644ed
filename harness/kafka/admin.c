#include "kafka/admin.h"

#include "base/calendar.h"
#include "base/clock.h"
#include "kafka/admin_call.h"
#include "kafka/group.h"

/* An attempt cannot be interrupted, so this is also how long Ctrl-C may take. */
enum {
    ATTEMPT_MS = 2000,
    PEEK_MS = 100,
    RETRY_PAUSE_MS = 10,
    CHANGE_TIMEOUT_MS = 30000
};

static bool open_client(struct client *client, const struct settings *settings, const char *group,
                        const char *isolation, struct error *error)
{
    const struct setting fixed[] = {
        {"group.id", group != NULL ? group : CLIENT_IDLE_GROUP},
        {"isolation.level", isolation},
        {"enable.auto.commit", "false"},
        {"allow.auto.create.topics", "false"},
        {0},
    };
    return client_open(client, settings, &(struct client_options){RD_KAFKA_CONSUMER, .fixed = fixed}, error);
}

/* Pauses, and tells whether another attempt is worth making. */
static bool may_retry(struct client *client, rd_kafka_resp_err_t code, int64_t deadline_ms)
{
    if (code == RD_KAFKA_RESP_ERR_NO_ERROR) {
        return false;
    }
    (void)rd_kafka_poll(client->handle, 0); /* collects errors */
    /* A token may have expired just before its renewal. */
    bool refused_for_good = client->login_refused && client->settings->tokens == NULL;
    bool final = refused_for_good || code == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED ||
                 code == RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED ||
                 code == RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION;
    if (final || clock_signal() != 0 || clock_steady_ms() >= deadline_ms) {
        return false;
    }
    clock_sleep(RETRY_PAUSE_MS);
    return true;
}

bool admin_check_answer(struct client *client, rd_kafka_resp_err_t code, const char *action,
                        const char *target, struct error *error)
{
    if (code == RD_KAFKA_RESP_ERR_NO_ERROR) {
        client->last_error[0] = '\0';
        client->login_refused = false;
        return true;
    }
    return clock_check(error) && client_fail(client, code, action, target, error);
}

static rd_kafka_resp_err_t ping(struct client *client, int64_t timeout_ms)
{
    int64_t deadline_ms = clock_steady_ms() + timeout_ms;
    rd_kafka_resp_err_t code = RD_KAFKA_RESP_ERR_NO_ERROR;
    do {
        const struct rd_kafka_metadata *metadata = NULL;
        code = rd_kafka_metadata(client->handle, 0, NULL, &metadata, (int)LESSER(timeout_ms, ATTEMPT_MS));
        if (code == RD_KAFKA_RESP_ERR_NO_ERROR) {
            /* A broker that is starting answers before it lists itself. */
            code = metadata->broker_cnt > 0 ? code : RD_KAFKA_RESP_ERR_BROKER_NOT_AVAILABLE;
            rd_kafka_metadata_destroy(metadata);
        }
    } while (may_retry(client, code, deadline_ms) && !client->login_refused);
    return code;
}

static bool check_reachable(struct client *client, struct error *error)
{
    rd_kafka_resp_err_t code = ping(client, ADMIN_TIMEOUT_MS - ATTEMPT_MS);
    return admin_check_answer(client, code,
                              client->login_refused ? "log in to the broker at" : "reach a broker at",
                              client->settings->bootstrap, error);
}

bool admin_new(struct admin **out, const struct settings *settings, const char *group, struct error *error)
{
    struct admin *admin = memory_new(1, sizeof *admin);
    admin->group = group;
    admin->timeout_ms = ADMIN_TIMEOUT_MS;
    if (!open_client(&admin->uncommitted, settings, group, "read_uncommitted", error) ||
        !open_client(&admin->committed, settings, NULL, "read_committed", error) ||
        !check_reachable(&admin->uncommitted, error)) {
        admin_free(admin);
        return false;
    }
    *out = admin;
    return true;
}

void admin_free(struct admin *admin)
{
    if (admin != NULL) {
        client_close(&admin->uncommitted);
        client_close(&admin->committed);
        free(admin);
    }
}

int64_t admin_timeout_ms(const struct admin *admin)
{
    return admin->timeout_ms;
}

void admin_set_timeout(struct admin *admin, int64_t timeout_ms)
{
    admin->timeout_ms = timeout_ms;
}

bool admin_probe(const struct settings *settings, int64_t timeout_ms)
{
    struct client client = {0};
    struct error ignored;
    bool answers = client_open(&client, settings, &(struct client_options){RD_KAFKA_PRODUCER}, &ignored) &&
                   ping(&client, timeout_ms) == RD_KAFKA_RESP_ERR_NO_ERROR;
    client_close(&client);
    return answers;
}

bool admin_count_partitions(struct admin *admin, const char *topic, int32_t *count, struct error *error)
{
    int64_t deadline_ms = clock_steady_ms() + admin->timeout_ms;
    rd_kafka_resp_err_t code = RD_KAFKA_RESP_ERR_NO_ERROR;
    do {
        code = client_count_partitions(&admin->uncommitted, topic, ATTEMPT_MS, count);
        code = code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART ? RD_KAFKA_RESP_ERR_NO_ERROR : code;
    } while (may_retry(&admin->uncommitted, code, deadline_ms));
    return admin_check_answer(&admin->uncommitted, code, "look up the topic", topic, error);
}

bool admin_peek_partitions(struct admin *admin, const char *topic, int32_t *count)
{
    return client_count_partitions(&admin->uncommitted, topic, PEEK_MS, count) == RD_KAFKA_RESP_ERR_NO_ERROR;
}

bool admin_list_topics(struct admin *admin, struct arena *arena, struct topic_request **topics, size_t *count,
                       struct error *error)
{
    const struct rd_kafka_metadata *metadata = NULL;
    int64_t deadline_ms = clock_steady_ms() + ADMIN_TIMEOUT_MS;
    rd_kafka_resp_err_t code = RD_KAFKA_RESP_ERR_NO_ERROR;
    do {
        code = rd_kafka_metadata(admin->uncommitted.handle, 1, NULL, &metadata, ADMIN_TIMEOUT_MS);
    } while (client_should_resend(code, deadline_ms));
    if (code != RD_KAFKA_RESP_ERR_NO_ERROR) {
        return client_fail(&admin->uncommitted, code, "list", "the topics", error);
    }
    *count = (size_t)metadata->topic_cnt;
    *topics = arena_new(arena, *count, sizeof **topics);
    for (size_t i = 0; i < *count; i++) {
        (*topics)[i] = (struct topic_request){arena_text(arena, span_of(metadata->topics[i].topic)),
                                              metadata->topics[i].partition_cnt};
    }
    rd_kafka_metadata_destroy(metadata);
    return true;
}

static rd_kafka_resp_err_t ask_offsets(struct client *client, enum offset_kind kind,
                                       struct position *positions, size_t count)
{
    rd_kafka_topic_partition_list_t *list = client_list(positions, count);
    for (size_t i = 0; i < count && kind != OFFSETS_AT_TIME; i++) {
        /* The protocol asks for a partition's two ends by these two timestamps. */
        list->elems[i].offset = kind == OFFSETS_COMMITTED ? RD_KAFKA_OFFSET_INVALID
                                : kind == OFFSETS_START   ? RD_KAFKA_OFFSET_BEGINNING
                                                          : RD_KAFKA_OFFSET_END;
    }
    rd_kafka_resp_err_t code = kind == OFFSETS_COMMITTED
                                   ? rd_kafka_committed(client->handle, list, ATTEMPT_MS)
                                   : rd_kafka_offsets_for_times(client->handle, list, ATTEMPT_MS);
    for (size_t i = 0; i < count && code == RD_KAFKA_RESP_ERR_NO_ERROR; i++) {
        bool unanswered = list->elems[i].offset < 0 && kind != OFFSETS_COMMITTED && kind != OFFSETS_AT_TIME;
        code = list->elems[i].err == RD_KAFKA_RESP_ERR_NO_ERROR && unanswered
                   ? RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE
                   : list->elems[i].err;
    }
    for (size_t i = 0; i < count && code == RD_KAFKA_RESP_ERR_NO_ERROR; i++) {
        /* The library may have sorted the list. */
        const rd_kafka_topic_partition_t *answer = &list->elems[i];
        if (answer->partition != positions[i].partition || strcmp(answer->topic, positions[i].topic) != 0) {
            answer = rd_kafka_topic_partition_list_find(list, positions[i].topic, positions[i].partition);
        }
        positions[i].offset = GREATER(answer->offset, OFFSET_NONE);
    }
    rd_kafka_topic_partition_list_destroy(list);
    return code;
}

/* The library keeps asking a partition's old leader, or takes a new topic for missing, until told
 * otherwise. */
static void refresh_leaders(struct client *client, const struct position *positions, size_t count)
{
    rd_kafka_resp_err_t code = RD_KAFKA_RESP_ERR_NO_ERROR;
    for (size_t i = 0; i < count && code == RD_KAFKA_RESP_ERR_NO_ERROR; i++) {
        int32_t partitions = 0;
        if (i == 0 || strcmp(positions[i].topic, positions[i - 1].topic) != 0) {
            code = client_count_partitions(client, positions[i].topic, ATTEMPT_MS, &partitions);
        }
    }
}

bool admin_offsets(struct admin *admin, enum offset_kind kind, struct position *positions, size_t count,
                   struct error *error)
{
    if (count == 0) {
        return true;
    }
    struct client *client = kind == OFFSETS_STABLE ? &admin->committed : &admin->uncommitted;
    int64_t deadline_ms = clock_steady_ms() + admin->timeout_ms;
    rd_kafka_resp_err_t code = ask_offsets(client, kind, positions, count);
    while (may_retry(client, code, deadline_ms)) {
        refresh_leaders(client, positions, count);
        code = ask_offsets(client, kind, positions, count);
    }
    return admin_check_answer(
        client, code, kind == OFFSETS_COMMITTED ? "read the group's offsets for" : "read the offsets of",
        positions[0].topic, error);
}

bool admin_group_is_stable(struct admin *admin, bool *stable, struct error *error)
{
    struct group_state state;
    rd_kafka_resp_err_t code = group_describe(&admin->uncommitted, admin->group, ADMIN_TIMEOUT_MS, &state);
    *stable = code == RD_KAFKA_RESP_ERR_NO_ERROR && state.is_stable && state.has_members;
    /* The caller asks again, until a deadline of its own. */
    bool passing = code == RD_KAFKA_RESP_ERR_COORDINATOR_LOAD_IN_PROGRESS ||
                   code == RD_KAFKA_RESP_ERR_NOT_COORDINATOR ||
                   code == RD_KAFKA_RESP_ERR_COORDINATOR_NOT_AVAILABLE ||
                   code == RD_KAFKA_RESP_ERR__PARTIAL || code == RD_KAFKA_RESP_ERR__TRANSPORT;
    return passing ||
           admin_check_answer(&admin->uncommitted, code, "describe the group", admin->group, error);
}

bool admin_group_has_members(struct admin *admin, bool *has_members, struct error *error)
{
    int64_t deadline_ms = clock_steady_ms() + admin->timeout_ms;
    rd_kafka_resp_err_t code = RD_KAFKA_RESP_ERR_NO_ERROR;
    struct group_state state;
    do {
        code = group_describe(&admin->uncommitted, admin->group, ADMIN_TIMEOUT_MS, &state);
    } while (may_retry(&admin->uncommitted, code, deadline_ms));
    *has_members = state.has_members || state.has_idle_member;
    return admin_check_answer(&admin->uncommitted, code, "describe the group", admin->group, error);
}

/* By default a broker deletes records whose timestamps are old, and refuses those an hour ahead; it may also
 * be set to replace timestamps. Those that a cluster is likeliest to refuse come last. */
static const struct setting topic_settings[] = {
    {"message.timestamp.type", "CreateTime"},
    {"retention.ms", "-1"},
    {"message.timestamp.after.max.ms", "9223372036854775807"},
};

static rd_kafka_resp_err_t ask_create(struct admin *admin, const struct topic_request *request,
                                      size_t setting_count)
{
    enum {
        BROKER_DEFAULT = -1
    };
    char reason[256];
    rd_kafka_NewTopic_t *topic =
        rd_kafka_NewTopic_new(request->name, request->partitions, BROKER_DEFAULT, reason, sizeof reason);
    if (topic == NULL) {
        return RD_KAFKA_RESP_ERR__INVALID_ARG;
    }
    for (size_t i = 0; i < setting_count; i++) {
        (void)rd_kafka_NewTopic_set_config(topic, topic_settings[i].name, topic_settings[i].value);
    }
    struct admin_call call =
        admin_call_begin(&admin->uncommitted, RD_KAFKA_ADMIN_OP_CREATETOPICS, CHANGE_TIMEOUT_MS);
    do {
        rd_kafka_CreateTopics(admin->uncommitted.handle, &topic, 1, call.options, call.queue);
    } while (admin_call_await(&call));
    rd_kafka_resp_err_t code = call.code;
    if (code == RD_KAFKA_RESP_ERR_NO_ERROR) {
        size_t count = 0;
        const rd_kafka_topic_result_t **results =
            rd_kafka_CreateTopics_result_topics(rd_kafka_event_CreateTopics_result(call.answer), &count);
        code = count == 1 ? rd_kafka_topic_result_error(results[0]) : RD_KAFKA_RESP_ERR__BAD_MSG;
    }
    admin_call_end(&call);
    rd_kafka_NewTopic_destroy(topic);
    return code;
}

/* Brokers hear of a change a little after the controller has answered. */
static void await_metadata(struct admin *admin, const char *topic, bool present)
{
    for (int64_t deadline_ms = clock_steady_ms() + ADMIN_TIMEOUT_MS;
         clock_steady_ms() < deadline_ms && clock_signal() == 0; clock_sleep(RETRY_PAUSE_MS)) {
        int32_t count = 0;
        (void)client_count_partitions(&admin->uncommitted, topic, ATTEMPT_MS, &count);
        if ((count > 0) == present) {
            return;
        }
    }
}

bool admin_create_topic(struct admin *admin, const struct topic_request *topic, bool *made,
                        struct error *error)
{
    /* An older broker lacks the last setting, and a managed one may allow none. */
    size_t setting_count = COUNT_OF(topic_settings);
    rd_kafka_resp_err_t code = ask_create(admin, topic, setting_count);
    while ((code == RD_KAFKA_RESP_ERR_INVALID_CONFIG || code == RD_KAFKA_RESP_ERR_POLICY_VIOLATION) &&
           setting_count > 0) {
        code = ask_create(admin, topic, --setting_count);
    }
    *made = code == RD_KAFKA_RESP_ERR_NO_ERROR;
    if (!*made && code != RD_KAFKA_RESP_ERR_TOPIC_ALREADY_EXISTS) {
        return client_fail(&admin->uncommitted, code, "create the topic", topic->name, error);
    }
    await_metadata(admin, topic->name, true);
    return true;
}

bool admin_delete_topics(struct admin *admin, const char *const *names, size_t count, struct error *error)
{
    if (count == 0) {
        return true;
    }
    LIST(rd_kafka_DeleteTopic_t *) topics = {0};
    for (size_t i = 0; i < count; i++) {
        LIST_PUSH(topics, rd_kafka_DeleteTopic_new(names[i]));
    }
    struct admin_call call =
        admin_call_begin(&admin->uncommitted, RD_KAFKA_ADMIN_OP_DELETETOPICS, ADMIN_TIMEOUT_MS);
    do {
        rd_kafka_DeleteTopics(admin->uncommitted.handle, topics.items, count, call.options, call.queue);
    } while (admin_call_await(&call));
    rd_kafka_resp_err_t code = call.code;
    if (code == RD_KAFKA_RESP_ERR_NO_ERROR) {
        size_t result_count = 0;
        const rd_kafka_topic_result_t **results = rd_kafka_DeleteTopics_result_topics(
            rd_kafka_event_DeleteTopics_result(call.answer), &result_count);
        for (size_t i = 0; i < result_count && code == RD_KAFKA_RESP_ERR_NO_ERROR; i++) {
            code = rd_kafka_topic_result_error(results[i]);
            code = code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART ? RD_KAFKA_RESP_ERR_NO_ERROR : code;
        }
    }
    admin_call_end(&call);
    rd_kafka_DeleteTopic_destroy_array(topics.items, count);
    free(topics.items);
    for (size_t i = 0; i < count && code == RD_KAFKA_RESP_ERR_NO_ERROR; i++) {
        await_metadata(admin, names[i], false);
    }
    return code == RD_KAFKA_RESP_ERR_NO_ERROR ||
           client_fail(&admin->uncommitted, code, "delete", count == 1 ? names[0] : "the run's topics",
                       error);
}

static rd_kafka_resp_err_t read_deletion(const struct admin_call *call)
{
    if (call->code != RD_KAFKA_RESP_ERR_NO_ERROR) {
        return call->code;
    }
    size_t count = 0;
    const rd_kafka_group_result_t **results =
        rd_kafka_DeleteGroups_result_groups(rd_kafka_event_DeleteGroups_result(call->answer), &count);
    return count == 1 ? rd_kafka_error_code(rd_kafka_group_result_error(results[0]))
                      : RD_KAFKA_RESP_ERR__BAD_MSG;
}

void admin_delete_group(struct admin *admin)
{
    rd_kafka_DeleteGroup_t *group = rd_kafka_DeleteGroup_new(admin->group);
    struct admin_call call =
        admin_call_begin(&admin->uncommitted, RD_KAFKA_ADMIN_OP_DELETEGROUPS, ATTEMPT_MS);
    /* A group whose last member has yet to time out stays; the broker expires it. */
    do {
        rd_kafka_DeleteGroups(admin->uncommitted.handle, &group, 1, call.options, call.queue);
    } while (admin_call_await(&call) || client_should_resend(read_deletion(&call), call.deadline_ms));
    admin_call_end(&call);
    rd_kafka_DeleteGroup_destroy(group);
}
