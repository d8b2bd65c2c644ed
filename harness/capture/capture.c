/* The topics go on growing while they are read, so their ends are taken in an order that keeps both sides
 * fair:
 *
 *     input ends  ->  wait drain.settle  ->  the group's offsets  ->  result ends  ->  input ends again
 *
 * The results have had time to reflect all before the first ends, and cannot reflect anything past the
 * second. The records in between are marked as unsettled. */
#include "capture/capture.h"

#include "base/clock.h"
#include "capture/provenance.h"
#include "capture/topic_capture.h"
#include "capture/topic_range.h"
#include "poll/poller.h"

enum {
    SLEEP_SLICE_MS = 50
};

struct capture {
    const struct capture_request *request;
    struct capture_job job;
    struct topics topics;
    struct topic_capture *parts; /* by topic; with no partitions for one that is not read */
    struct position *committed;  /* the pipeline's group's, if it is known */
};

static size_t first_topic(const struct capture_request *request)
{
    return request->read_events ? TOPIC_INPUT : TOPIC_INPUT + 1;
}

static size_t end_topic(const struct capture_request *request, const struct topics *topics)
{
    return request->read_results ? topics->count : TOPIC_INPUT + 1;
}

bool capture_check(const struct capture_request *request, struct error *error)
{
    struct topics topics;
    topics_name(&topics, request->setup, false);
    bool ok = topics_check_named(&topics, first_topic(request), end_topic(request, &topics), error);
    topics_free(&topics);
    return ok;
}

/* The time to read before and after the selected windows. */
static void choose_times(struct capture *capture)
{
    const struct contract *contract = capture->request->setup->contract;
    const struct dedup *dedup = &contract->input->dedup;
    /* Whether a record is a duplicate depends on the record before it, and on whether that was one itself. */
    int64_t dedup_before_ms = 2 * dedup->within_ms;
    bool any_later_may_replace = dedup->by.count > 0 && dedup->keep != KEEP_FIRST && dedup->within_ms == 0;
    capture->job.from_ms = INT64_MAX;
    capture->job.beyond_ms = TIME_NONE;
    for (size_t i = 0; i < contract->metric_count; i++) {
        const struct metric *metric = &contract->metrics[i];
        struct time_range windows = capture->request->windows[i];
        int64_t limit_ms = lateness_limit_ms(&metric->lateness);
        int64_t before_ms = metric->grid.size_ms + metric->lateness.allowed_ms + dedup_before_ms;
        int64_t from_ms = windows.since_ms == TIME_NONE ? TIME_NONE : windows.since_ms - before_ms;
        int64_t beyond_ms = windows.until_ms == INT64_MAX || limit_ms == INT64_MAX || any_later_may_replace
                                ? INT64_MAX
                                : windows.until_ms + 2 * (metric->grid.size_ms + limit_ms) + dedup->within_ms;
        capture->job.from_ms = LESSER(capture->job.from_ms, from_ms);
        capture->job.beyond_ms = GREATER(capture->job.beyond_ms, beyond_ms);
    }
}

static bool read_committed(struct capture *capture, struct error *error)
{
    const struct topic_capture *input = &capture->parts[TOPIC_INPUT];
    if (capture->topics.group != NULL) {
        return topic_capture_ask(input, OFFSETS_COMMITTED, 0, &capture->committed, error);
    }
    capture->committed = arena_new(&capture->job.arena, input->count, sizeof *capture->committed);
    for (size_t i = 0; i < input->count; i++) {
        capture->committed[i].offset = OFFSET_NONE;
    }
    return true;
}

static bool await_settling(struct capture *capture, struct error *error)
{
    const struct topic_capture *input = &capture->parts[TOPIC_INPUT];
    int64_t settle_ms = capture->request->setup->pipeline->settle_ms;
    int64_t until_ms = clock_steady_ms() + settle_ms;
    if (!read_committed(capture, error)) {
        return false;
    }
    /* A table does not tell how recent its rows are. */
    bool settled = poller_count_tables(capture->request->setup) == 0;
    for (size_t i = 0; i < input->count; i++) {
        settled &= GREATER(capture->committed[i].offset, 0) >= input->unsettled[i].offset;
    }
    for (size_t i = TOPIC_INPUT + 1; settled && i < capture->topics.count; i++) {
        struct position *recent = NULL;
        if (!topic_capture_ask(&capture->parts[i], OFFSETS_AT_TIME, clock_wall_ms() - settle_ms, &recent,
                               error)) {
            return false;
        }
        for (size_t j = 0; j < capture->parts[i].count; j++) {
            settled &= recent[j].offset == OFFSET_NONE;
        }
    }
    while (!settled && clock_steady_ms() < until_ms && clock_signal() == 0) {
        clock_sleep(SLEEP_SLICE_MS);
    }
    return clock_check(error);
}

static bool find_ends(struct capture *capture, struct error *error)
{
    const struct capture_request *request = capture->request;
    struct topic_capture *input = &capture->parts[TOPIC_INPUT];
    bool races = request->read_events && request->read_results && !request->complete;
    capture->job.read_at_ms = clock_wall_ms();
    if (!topic_capture_ask(input, OFFSETS_STABLE, 0, &input->unsettled, error) ||
        (races && !await_settling(capture, error)) || !read_committed(capture, error)) {
        return false;
    }
    for (size_t i = TOPIC_INPUT + 1; i < capture->topics.count; i++) {
        if (!topic_capture_take_ends(&capture->parts[i], error)) {
            return false;
        }
    }
    if (request->read_results && !poller_read_once(request->setup, capture->job.writer, error)) {
        return settings_redact_error(capture->job.settings, error);
    }
    return topic_capture_take_ends(input, error);
}

/* With no limit to deduplication, only the whole topic proves that an event has no earlier duplicate. But a
 * duplicate that has the event's time is in the same window, and so is read. */
static bool may_miss_originals(const struct capture *capture)
{
    const struct contract *contract = capture->request->setup->contract;
    const struct topic_capture *input = &capture->parts[TOPIC_INPUT];
    bool may_miss = capture->job.from_ms > 0 && contract->input->dedup.by.count > 0 &&
                    contract->input->dedup.within_ms == 0 && contract->input->dedup.keep != KEEP_LAST;
    for (size_t i = 0; i < contract->input->dedup.by.count; i++) {
        may_miss &= contract->input->dedup.by.items[i] != contract->input->time;
    }
    bool skipped = false;
    for (size_t i = 0; i < input->count; i++) {
        skipped |= input->starts[i].offset > 0;
    }
    return may_miss && skipped;
}

static void record_facts(struct capture *capture)
{
    struct capture_job *job = &capture->job;
    const struct topic_capture *input = &capture->parts[TOPIC_INPUT];
    packet_set_integer(job->writer, META_READ_AT, job->read_at_ms);
    if (job->from_ms > 0) {
        packet_set_integer(job->writer, META_READ_FROM, job->from_ms);
    }
    if (may_miss_originals(capture)) {
        const char *note =
            arena_printf(&job->arena,
                         "events before %s were not read, so a duplicate of one of them that has a later "
                         "event time counts as new; set events.dedup.within to read further back",
                         calendar_text(&job->arena, job->from_ms));
        packet_add_notes(job->writer, clock_wall_ms(), span_of(note));
    }
    bool has_offsets = false;
    for (size_t i = 0; i < input->count; i++) {
        int64_t start = input->starts[i].offset;
        int64_t committed =
            job->setup->pipeline->commits_offsets ? capture->committed[i].offset : OFFSET_NONE;
        packet_set_partition(job->writer, &(struct partition_fact){(int64_t)i, start, input->ends[i].offset,
                                                                   committed, start == 0});
        has_offsets |= capture->committed[i].offset >= 0;
    }
    if (has_offsets) {
        const char *offsets =
            provenance_offsets(&job->arena, &capture->topics, capture->committed, input->count);
        packet_add_checkpoint(job->writer, &(struct checkpoint_fact){clock_wall_ms(), "end", offsets});
    }
}

static bool find_topics(struct capture *capture, struct cluster *cluster, struct error *error)
{
    struct topics *topics = &capture->topics;
    size_t first = first_topic(capture->request);
    size_t end = end_topic(capture->request, topics);
    for (size_t i = 0; i < topics->count; i++) {
        topics->items[i].name = i >= first && i < end ? topics->items[i].name : NULL;
    }
    if (!admin_new(&capture->job.admin, capture->job.settings, topics->group, error) ||
        !topics_look_up(topics, cluster, capture->job.admin, error) ||
        !topics_check_present(topics, first, end, error)) {
        return false;
    }
    capture->parts = arena_new(&capture->job.arena, topics->count, sizeof *capture->parts);
    for (size_t i = 0; i < topics->count; i++) {
        capture->parts[i] =
            (struct topic_capture){&capture->job, &topics->items[i], (size_t)topics->items[i].partitions};
    }
    return true;
}

bool capture_run(const struct capture_request *request, struct cluster *cluster, struct packet_writer *writer,
                 struct error *error)
{
    struct capture capture = {
        request, {.setup = request->setup, .settings = cluster_settings(cluster), .writer = writer}};
    topics_name(&capture.topics, request->setup, false);
    choose_times(&capture);
    provenance_record(writer, cluster);
    bool ok =
        capture_check(request, error) && find_topics(&capture, cluster, error) && find_ends(&capture, error);
    for (size_t i = 0; ok && i < capture.topics.count; i++) {
        ok = capture.parts[i].count == 0 || topic_capture_read(&capture.parts[i], error);
    }
    if (ok) {
        record_facts(&capture);
    }
    admin_free(capture.job.admin);
    topics_free(&capture.topics);
    arena_free(&capture.job.arena);
    return ok;
}

bool capture_sample(struct cluster *cluster, const char *topic, int64_t most, struct record_sink sink,
                    struct error *error)
{
    struct admin *admin = NULL;
    int32_t partitions = 0;
    bool ok = admin_new(&admin, cluster_settings(cluster), NULL, error) &&
              cluster_count_partitions(cluster, admin, topic, &partitions, error) &&
              (partitions > 0 || error_set(error, "the cluster has no topic '%s'", topic));
    size_t count = (size_t)partitions;
    struct position *starts = memory_new(count, sizeof *starts);
    struct position *ends = memory_new(count, sizeof *ends);
    for (int32_t i = 0; i < partitions; i++) {
        starts[i] = ends[i] = (struct position){topic, i};
    }
    ok = ok && admin_offsets(admin, OFFSETS_START, starts, count, error) &&
         admin_offsets(admin, OFFSETS_STABLE, ends, count, error);
    for (int32_t i = 0; i < partitions; i++) {
        starts[i].offset = GREATER(starts[i].offset, ends[i].offset - most / partitions - 1);
    }
    ok = ok &&
         topic_range_read(&(struct topic_range){.starts = starts, .ends = ends, .count = count, .sink = sink},
                          cluster_settings(cluster), error);
    free(starts);
    free(ends);
    admin_free(admin);
    return ok;
}
