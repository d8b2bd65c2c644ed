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
#include "events/input_merge.h"
#include "poll/poller.h"

enum {
    SLEEP_SLICE_MS = 50
};

struct capture {
    const struct capture_request *request;
    struct capture_job job;
    struct topics topics;
    struct topic_capture *parts; /* by topic; with no partitions for one that is not read */
};

static size_t first_topic(const struct capture_request *request)
{
    return request->read_events ? 0 : request->setup->contract->input_count;
}

static size_t end_topic(const struct capture_request *request, const struct topics *topics)
{
    return request->read_results ? topics->count : topics->input_count;
}

bool capture_check(const struct capture_request *request, struct error *error)
{
    struct topics topics;
    topics_name(&topics, request->setup, false);
    bool ok = topics_check_named(&topics, first_topic(request), end_topic(request, &topics), error);
    topics_free(&topics);
    return ok;
}

int64_t capture_lead_in_ms(const struct metric *metric, int64_t since_ms)
{
    /* A query's row may depend on any earlier event. */
    if (since_ms == TIME_NONE || metric->query != NULL) {
        return TIME_NONE;
    }
    /* Whether a record is a duplicate depends on the record before it, and on whether that was one itself. */
    return since_ms - metric->grid.size_ms - metric->lateness.allowed_ms - 2 * metric->input->dedup.within_ms;
}

/* The time to read before and after the selected windows. */
static void choose_times(struct capture *capture)
{
    const struct contract *contract = capture->request->setup->contract;
    capture->job.from_ms = capture->request->read_from_ms;
    capture->job.beyond_ms = TIME_NONE;
    for (size_t i = 0; i < contract->metric_count; i++) {
        const struct metric *metric = &contract->metrics[i];
        const struct dedup *dedup = &metric->input->dedup;
        bool any_later_may_replace =
            dedup->by.count > 0 && dedup->keep != KEEP_FIRST && dedup->within_ms == 0;
        /* How far back or ahead a query looks is not known. */
        struct time_range windows =
            metric->query != NULL ? (struct time_range){TIME_NONE, INT64_MAX} : capture->request->windows[i];
        int64_t limit_ms = lateness_limit_ms(&metric->lateness);
        int64_t beyond_ms = windows.until_ms == INT64_MAX || limit_ms == INT64_MAX || any_later_may_replace
                                ? INT64_MAX
                                : windows.until_ms + 2 * (metric->grid.size_ms + limit_ms) + dedup->within_ms;
        capture->job.from_ms = LESSER(capture->job.from_ms, capture_lead_in_ms(metric, windows.since_ms));
        capture->job.beyond_ms = GREATER(capture->job.beyond_ms, beyond_ms);
    }
}

static bool read_committed(struct capture *capture, struct error *error)
{
    for (struct topic_capture *input = capture->parts; input < capture->parts + capture->topics.input_count;
         input++) {
        input->committed = arena_new(&capture->job.arena, input->count, sizeof *input->committed);
        for (size_t i = 0; i < input->count; i++) {
            input->committed[i].offset = OFFSET_NONE;
        }
        /* What the first job of a chain has taken may not have reached the results. */
        if (capture->topics.group != NULL && capture->topics.chain_count == 0 &&
            !topic_capture_ask(input, OFFSETS_COMMITTED, 0, &input->committed, error)) {
            return false;
        }
    }
    return true;
}

static bool await_settling(struct capture *capture, struct error *error)
{
    size_t input_count = capture->topics.input_count;
    int64_t settle_ms = capture->request->setup->pipeline->settle_ms;
    int64_t until_ms = clock_steady_ms() + settle_ms;
    if (!read_committed(capture, error)) {
        return false;
    }
    /* A table does not tell how recent its rows are. */
    bool settled = poller_count_tables(capture->request->setup) == 0;
    for (const struct topic_capture *input = capture->parts; input < capture->parts + input_count; input++) {
        for (size_t i = 0; i < input->count; i++) {
            settled &= GREATER(input->committed[i].offset, 0) >= input->unsettled[i].offset;
        }
    }
    for (size_t i = input_count; settled && i < capture->topics.count; i++) {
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

static bool take_ends(struct capture *capture, size_t first, size_t end, struct error *error)
{
    bool ok = true;
    for (size_t i = first; ok && i < end; i++) {
        ok = topic_capture_take_ends(&capture->parts[i], error);
    }
    return ok;
}

static bool find_ends(struct capture *capture, struct error *error)
{
    const struct capture_request *request = capture->request;
    size_t input_count = capture->topics.input_count;
    bool races = request->read_events && request->read_results && !request->complete;
    capture->job.read_at_ms = clock_wall_ms();
    for (struct topic_capture *input = capture->parts; input < capture->parts + input_count; input++) {
        if (!topic_capture_ask(input, OFFSETS_STABLE, 0, &input->unsettled, error)) {
            return false;
        }
    }
    if ((races && !await_settling(capture, error)) || !read_committed(capture, error) ||
        !take_ends(capture, input_count, capture->topics.count, error)) {
        return false;
    }
    if (request->read_results && !poller_read_once(request->setup, capture->job.writer, error)) {
        return settings_redact_error(capture->job.settings, error);
    }
    return take_ends(capture, 0, input_count, error);
}

/* With no limit to deduplication, only the whole topic proves that an event has no earlier duplicate. But a
 * duplicate that has the event's time is in the same window, and so is read. */
static bool may_miss_originals(const struct topic_capture *input)
{
    const struct dedup *dedup = &input->input->dedup;
    bool may_miss =
        input->job->from_ms > 0 && dedup->by.count > 0 && dedup->within_ms == 0 && dedup->keep != KEEP_LAST;
    for (size_t i = 0; i < dedup->by.count; i++) {
        may_miss &= dedup->by.items[i] != input->input->time;
    }
    bool skipped = false;
    for (size_t i = 0; i < input->count; i++) {
        skipped |= input->starts[i].offset > 0;
    }
    return may_miss && skipped;
}

static void record_input(const struct topic_capture *input)
{
    struct capture_job *job = input->job;
    if (may_miss_originals(input)) {
        const char *note =
            arena_printf(&job->arena,
                         "events before %s were not read, so a duplicate of one of them that has a later "
                         "event time counts as new; set %s.dedup.within to read further back",
                         calendar_text(&job->arena, job->from_ms), input->input->yaml_path);
        packet_add_notes(job->writer, clock_wall_ms(), span_of(note));
    }
    for (size_t i = 0; i < input->count; i++) {
        int64_t start = input->starts[i].offset;
        int64_t committed = job->setup->pipeline->commits_offsets ? input->committed[i].offset : OFFSET_NONE;
        packet_set_partition(job->writer,
                             &(struct partition_fact){(int64_t)i, start, input->ends[i].offset, committed,
                                                      start == 0, (int64_t)input->input->index});
    }
}

static void record_facts(struct capture *capture)
{
    struct capture_job *job = &capture->job;
    packet_set_integer(job->writer, META_READ_AT, job->read_at_ms);
    if (job->from_ms > 0) {
        packet_set_integer(job->writer, META_READ_FROM, job->from_ms);
    }
    LIST(struct position) committed = {0};
    for (const struct topic_capture *input = capture->parts;
         input < capture->parts + capture->topics.input_count; input++) {
        record_input(input);
        for (size_t i = 0; i < input->count; i++) {
            if (input->committed[i].offset >= 0) {
                LIST_PUSH(committed, input->committed[i]);
            }
        }
    }
    if (committed.count > 0) {
        const char *offsets =
            provenance_offsets(&job->arena, &capture->topics, committed.items, committed.count);
        packet_add_checkpoint(job->writer, &(struct checkpoint_fact){clock_wall_ms(), "end", offsets});
    }
    free(committed.items);
}

static bool read_inputs(struct capture *capture, struct error *error)
{
    const struct setup *setup = capture->job.setup;
    struct input_merge *merge =
        input_merge_new(setup, packet_add_inputs(capture->job.writer, setup->pipeline->input_topics));
    bool ok = true;
    for (size_t i = 0; ok && i < capture->topics.input_count; i++) {
        ok = topic_capture_read(&capture->parts[i], input_merge_sink(merge, i), error);
    }
    ok = ok && input_merge_drain(merge, error);
    input_merge_free(merge);
    return ok;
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
            (struct topic_capture){&capture->job, &topics->items[i], (size_t)topics->items[i].partitions,
                                   i < topics->input_count ? &capture->job.setup->contract->inputs[i] : NULL};
    }
    return true;
}

bool capture_run(const struct capture_request *request, struct cluster *cluster, struct packet_writer *writer,
                 struct error *error)
{
    struct capture capture = {request,
                              {.setup = request->setup,
                               .settings = cluster_settings(cluster),
                               .writer = writer,
                               .resume = request->resume}};
    topics_name(&capture.topics, request->setup, false);
    choose_times(&capture);
    provenance_record(writer, cluster);
    bool ok = capture_check(request, error) && find_topics(&capture, cluster, error) &&
              find_ends(&capture, error) && (!request->read_events || read_inputs(&capture, error));
    for (size_t i = capture.topics.input_count; ok && i < capture.topics.count; i++) {
        const struct topic *topic = &capture.topics.items[i];
        ok = capture.parts[i].count == 0 ||
             topic_capture_read(&capture.parts[i], packet_add_stream(writer, topic->stream, topic->name),
                                error);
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
