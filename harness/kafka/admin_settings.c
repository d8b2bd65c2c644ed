/* A topic's settings. */
#include "kafka/admin.h"
#include "kafka/admin_call.h"

/* With `only_own`, what the topic takes from the broker's defaults is left out. */
static bool describe(struct admin *admin, const char *topic, bool only_own, struct buffer *settings,
                     struct error *error)
{
    rd_kafka_ConfigResource_t *resource = rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, topic);
    struct admin_call call =
        admin_call_begin(&admin->uncommitted, RD_KAFKA_ADMIN_OP_DESCRIBECONFIGS, ADMIN_TIMEOUT_MS);
    do {
        rd_kafka_DescribeConfigs(admin->uncommitted.handle, &resource, 1, call.options, call.queue);
    } while (admin_call_await(&call));
    rd_kafka_resp_err_t code = call.code;
    if (code == RD_KAFKA_RESP_ERR_NO_ERROR) {
        size_t count = 0;
        const rd_kafka_ConfigResource_t **answers = rd_kafka_DescribeConfigs_result_resources(
            rd_kafka_event_DescribeConfigs_result(call.answer), &count);
        code = count == 1 ? rd_kafka_ConfigResource_error(answers[0]) : RD_KAFKA_RESP_ERR__BAD_MSG;
        const rd_kafka_ConfigEntry_t **entries =
            count == 1 ? rd_kafka_ConfigResource_configs(answers[0], &count) : NULL;
        for (size_t i = 0; entries != NULL && i < count; i++) {
            const char *value = rd_kafka_ConfigEntry_value(entries[i]);
            if (!only_own ||
                rd_kafka_ConfigEntry_source(entries[i]) == RD_KAFKA_CONFIG_SOURCE_DYNAMIC_TOPIC_CONFIG) {
                buffer_printf(settings, "\n%s=%s", rd_kafka_ConfigEntry_name(entries[i]),
                              value != NULL ? value : "");
            }
        }
    }
    admin_call_end(&call);
    rd_kafka_ConfigResource_destroy(resource);
    return admin_check_answer(&admin->uncommitted, code, "read the settings of", topic, error);
}

bool admin_describe_topic(struct admin *admin, const char *topic, struct buffer *settings,
                          struct error *error)
{
    return describe(admin, topic, false, settings, error);
}

struct span admin_topic_setting(struct buffer *settings, const char *name)
{
    for (struct span lines = buffer_span(settings); lines.length > 0;) {
        struct span value = span_split(&lines, '\n');
        if (span_is(span_split(&value, '='), name)) {
            return value;
        }
    }
    return span_of("");
}

int64_t admin_topic_limit(struct buffer *settings, const char *name)
{
    int64_t limit = -1;
    return span_to_integer(admin_topic_setting(settings, name), &limit) && limit >= 0 ? limit : INT64_MAX;
}

bool admin_topic_is_compacted(struct buffer *settings)
{
    struct span policy = admin_topic_setting(settings, "cleanup.policy");
    return policy.length > 0 && memmem(policy.data, policy.length, "compact", strlen("compact")) != NULL;
}

/* The request replaces all of the topic's own settings, so it repeats those that stay. */
static bool unset_retention(struct admin *admin, const char *topic, struct buffer *own, struct error *error)
{
    struct arena arena = {0};
    rd_kafka_ConfigResource_t *resource = rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, topic);
    for (struct span lines = buffer_span(own); lines.length > 0;) {
        struct span value = span_split(&lines, '\n');
        struct span name = span_split(&value, '=');
        if (name.length > 0) {
            (void)rd_kafka_ConfigResource_set_config(
                resource, arena_text(&arena, name),
                span_is(name, "retention.ms") ? "-1" : arena_text(&arena, value));
        }
    }
    struct admin_call call =
        admin_call_begin(&admin->uncommitted, RD_KAFKA_ADMIN_OP_ALTERCONFIGS, ADMIN_TIMEOUT_MS);
    do {
        rd_kafka_AlterConfigs(admin->uncommitted.handle, &resource, 1, call.options, call.queue);
    } while (admin_call_await(&call));
    rd_kafka_resp_err_t code = call.code;
    if (code == RD_KAFKA_RESP_ERR_NO_ERROR) {
        size_t count = 0;
        const rd_kafka_ConfigResource_t **answers =
            rd_kafka_AlterConfigs_result_resources(rd_kafka_event_AlterConfigs_result(call.answer), &count);
        code = count == 1 ? rd_kafka_ConfigResource_error(answers[0]) : RD_KAFKA_RESP_ERR__BAD_MSG;
    }
    admin_call_end(&call);
    rd_kafka_ConfigResource_destroy(resource);
    arena_free(&arena);
    return admin_check_answer(&admin->uncommitted, code, "change the retention of", topic, error);
}

bool admin_keep_records(struct admin *admin, const char *topic, struct error *error)
{
    struct buffer own = {0};
    bool ok =
        describe(admin, topic, true, &own, error) &&
        (admin_topic_limit(&own, "retention.ms") == INT64_MAX || unset_retention(admin, topic, &own, error));
    buffer_free(&own);
    return ok;
}
