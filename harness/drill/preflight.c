#include "drill/preflight.h"

#include "base/clock.h"
#include "drill/partitioner_check.h"
#include "kafka/consumer.h"
#include "traffic/closing.h"

enum {
    POLL_MS = 20
};

struct preflight {
    const struct drill_request *request;
    const struct traffic *traffic;
    struct topics topics;
    struct admin *admin;
    struct buffer *notes;
    int64_t now_ms;
    int64_t duration_ms;         /* the least that it takes */
    int64_t behind_ms, ahead_ms; /* the most by which event times differ from the time of sending */
    struct arena arena;
};

static void estimate_times(struct preflight *preflight)
{
    const struct traffic *traffic = preflight->traffic;
    int64_t now_ms = preflight->now_ms = clock_wall_ms();
    int64_t start_ms = traffic->start_ms == START_NOW ? now_ms : traffic->start_ms;
    int64_t closing_ms = traffic->closing ? closing_reach_ms(preflight->request->setup) : 0;
    preflight->duration_ms =
        traffic->speed > 0 ? (int64_t)LESSER((double)traffic->span_ms / traffic->speed, (double)TIME_LAST_MS)
                           : 0;
    /* Given events have times of their own, which only sending them tells. */
    if (!traffic_is_given(traffic)) {
        int64_t at_end_ms = start_ms + traffic->span_ms - (now_ms + preflight->duration_ms);
        preflight->behind_ms = GREATER(now_ms - start_ms, -at_end_ms) + traffic->disorder_ms;
        preflight->ahead_ms = GREATER(start_ms - now_ms, at_end_ms + closing_ms);
    }
}

static const char *duration_text(struct preflight *preflight, int64_t duration_ms)
{
    return calendar_duration_text(&preflight->arena, duration_ms);
}

static bool check_future(struct preflight *preflight, struct error *error)
{
    const struct drill_request *request = preflight->request;
    return preflight->ahead_ms <= 0 || request->permissions.irreversible ||
           !pipeline_is_attached(request->setup->pipeline) ||
           error_set(
               error,
               "the traffic would be dated up to %s ahead of the clock, and the running pipeline's watermark "
               "cannot be moved back; use `start: now` and `speed: 1x` with no closing events, or pass "
               "--allow-irreversible",
               duration_text(preflight, preflight->ahead_ms));
}

static bool check_timestamps(struct preflight *preflight, const char *topic, struct buffer *settings,
                             struct error *error)
{
    /* The last is the only one that brokers before 3.6 have. */
    static const char *const names[] = {"message.timestamp.before.max.ms", "retention.ms",
                                        "message.timestamp.after.max.ms",
                                        "message.timestamp.difference.max.ms"};
    const int64_t needs_ms[] = {preflight->behind_ms, preflight->behind_ms, preflight->ahead_ms,
                                GREATER(preflight->behind_ms, preflight->ahead_ms)};
    if (preflight->traffic->timestamp != TIMESTAMP_EVENT) {
        return true;
    }
    if (span_is(admin_topic_setting(settings, "message.timestamp.type"), "LogAppendTime")) {
        buffer_printf(
            preflight->notes,
            "%s has LogAppendTime, so the broker replaces the event times in our Kafka timestamps\n", topic);
        return true;
    }
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        int64_t limit_ms = admin_topic_limit(settings, names[i]);
        if (needs_ms[i] > limit_ms) {
            return error_set(
                error,
                "the topic '%s' has %s of %s, and our Kafka timestamps would be up to %s off the clock; use "
                "`start: now` and `speed: 1x`, or `timestamp: send_time`",
                topic, names[i], duration_text(preflight, limit_ms), duration_text(preflight, needs_ms[i]));
        }
    }
    return true;
}

static bool check_settings(struct preflight *preflight, size_t index, struct error *error)
{
    const char *topic = preflight->topics.items[index].name;
    struct buffer settings = {0};
    if (!admin_describe_topic(preflight->admin, topic, &settings, error)) {
        buffer_printf(preflight->notes, "retention and timestamp limits were not checked: %s\n",
                      error->message);
        buffer_free(&settings);
        return clock_check(error);
    }
    int64_t retention_ms = admin_topic_limit(&settings, "retention.ms");
    if (retention_ms < preflight->duration_ms) {
        buffer_printf(
            preflight->notes,
            "%s keeps records for %s, less than the drill's %s, so a backlog may be deleted unread\n", topic,
            duration_text(preflight, retention_ms), duration_text(preflight, preflight->duration_ms));
    }
    if (admin_topic_is_compacted(&settings)) {
        buffer_printf(preflight->notes,
                      "%s is compacted, so a pipeline that falls behind may never see some events\n", topic);
    }
    bool ok = check_timestamps(preflight, topic, &settings, error);
    buffer_free(&settings);
    return ok;
}

static bool count_record(void *context, const char *topic, const struct record *record, struct error *error)
{
    (void)error;
    (void)record;
    (void)interner_add(context, span_of(topic));
    return true;
}

static void count_end(void *context, const struct position *end)
{
    (void)interner_add(context, span_of(end->topic));
}

/* A broker tells a topic's offsets to one who may not read it, so only a fetch shows that we may. */
static bool check_readable(struct preflight *preflight, struct cluster *cluster, struct error *error)
{
    size_t count = 0;
    struct position *ends =
        topics_positions(&preflight->topics, 0, preflight->topics.count, &preflight->arena, &count);
    size_t topic_count = 0;
    for (size_t i = 0; i < count; i++) {
        topic_count += ends[i].partition == 0;
    }
    struct interner answered = {0};
    struct consumer *consumer = NULL;
    const struct consumer_options options = {
        .context = &answered, .on_record = count_record, .on_end = count_end};
    bool ok = admin_offsets(preflight->admin, OFFSETS_STABLE, ends, count, error) &&
              consumer_new(&consumer, cluster_settings(cluster), &options, error) &&
              consumer_assign(consumer, ends, count, error);
    for (int64_t deadline_ms = clock_steady_ms() + ADMIN_TIMEOUT_MS;
         ok && interner_count(&answered) < topic_count && clock_steady_ms() < deadline_ms;) {
        ok = clock_check(error) && consumer_poll(consumer, POLL_MS, count, NULL, error);
    }
    consumer_free(consumer);
    interner_free(&answered);
    return ok;
}

static bool check_input(struct preflight *preflight, size_t index, struct error *error)
{
    const struct topics *topics = &preflight->topics;
    const struct topic *input = &topics->items[index];
    const struct pipeline *pipeline = preflight->request->setup->pipeline;
    size_t count = 0;
    struct position *ends = topics_positions(topics, index, index + 1, &preflight->arena, &count);
    struct position *committed = arena_copy(&preflight->arena, ends, count, sizeof *ends);
    bool asks_group = topics->group != NULL && pipeline->commits_offsets;
    if (!admin_offsets(preflight->admin, OFFSETS_END, ends, count, error) ||
        (asks_group && !admin_offsets(preflight->admin, OFFSETS_COMMITTED, committed, count, error))) {
        return false;
    }
    bool has_records = false;
    bool has_offsets = false;
    for (size_t i = 0; i < count; i++) {
        has_records |= ends[i].offset > 0;
        has_offsets |= asks_group && committed[i].offset >= 0;
    }
    if (topics->group == NULL && pipeline->commits_offsets && index == 0) {
        buffer_add_text(preflight->notes,
                        "the pipeline file names no `group`, so the backlog is not observed\n");
    } else if (asks_group && has_records && !has_offsets) {
        buffer_printf(preflight->notes,
                      "the group %s has no offset on %s; is that the pipeline's group, and is it running?\n",
                      topics->group, input->name);
    }
    if (has_records && preflight->traffic->start_ms != START_NOW) {
        buffer_printf(preflight->notes,
                      "%s has records already, and the traffic does not `start: now`; the pipeline may take "
                      "ours for late events or duplicates\n",
                      input->name);
    }
    if (input->partitions > preflight->request->feed.intent.partitions[index]) {
        buffer_printf(preflight->notes,
                      "%s has %d partitions, and the drill writes to the first %d (traffic.partitions), "
                      "unless its keys are fixed\n",
                      input->name, input->partitions, preflight->request->feed.intent.partitions[index]);
    }
    return true;
}

bool preflight_check(const struct drill_request *request, struct cluster *cluster, struct buffer *notes,
                     struct error *error)
{
    const struct setup *setup = request->setup;
    if (setup->pipeline->input_topics[0] == NULL || cluster_kind(cluster) == CLUSTER_EMBEDDED) {
        return true;
    }
    struct preflight preflight = {request, &setup->scenario->traffic, .notes = notes};
    estimate_times(&preflight);
    topics_name(&preflight.topics, setup, false);
    bool ok = admin_new(&preflight.admin, cluster_settings(cluster), preflight.topics.group, error) &&
              topics_look_up(&preflight.topics, cluster, preflight.admin, error);
    bool is_first = true;
    for (size_t i = 0; ok && i < preflight.topics.input_count; i++) {
        if (preflight.topics.items[i].partitions == 0) {
            continue;
        }
        ok = check_future(&preflight, error) && check_settings(&preflight, i, error) &&
             (!is_first || check_readable(&preflight, cluster, error)) &&
             partitioner_check(&preflight.topics, i, setup->pipeline->partitioner, cluster, preflight.admin,
                               notes, error) &&
             (!pipeline_is_attached(setup->pipeline) || check_input(&preflight, i, error));
        is_first = false;
    }
    admin_free(preflight.admin);
    topics_free(&preflight.topics);
    arena_free(&preflight.arena);
    return ok;
}
