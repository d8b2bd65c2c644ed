#include "drill/drill_state.h"

#include <sys/statvfs.h>

#include <stdarg.h>
#include <stdio.h>

#include "base/clock.h"

enum {
    WATCH_INTERVAL_MS = 10,
    SAMPLE_INTERVAL_MS = 250,
    /* A long drill is sampled less often, to keep its packet small. */
    LONG_DRILL_MS = 120000,
    LONG_SAMPLE_INTERVAL_MS = 1000,
    OTHER_PRODUCERS_RECENT_MS = 10000,
    READ_TIMEOUT_MS = 30000,
    BULK_SENDS = 100000
};

static void on_report(void *context, const struct send_report *report)
{
    struct drill_state *drill = context;
    struct sent sent = send_order_add_report(recorder_send_order(drill->recorder), report);
    if (report->outcome == SEND_ACKNOWLEDGED) {
        struct input_partition *input = &drill->input_partitions[sent.partition];
        int64_t delay_ms = clock_wall_ms() - sent.at_ms;
        input->sent_end = GREATER(input->sent_end, report->offset + 1);
        input->delay_ms = GREATER(input->delay_ms, delay_ms);
    }
}

static bool open_topics(struct drill_state *drill, struct error *error)
{
    const struct drill_request *request = drill->request;
    struct topics *topics = &drill->topics;
    bool attached = pipeline_is_attached(drill->pipeline);
    topics_name(topics, request->setup, !attached);
    return admin_new(&drill->admin, cluster_settings(drill->cluster), topics->group, error) &&
           topics_look_up(topics, drill->cluster, drill->admin, error) &&
           (!attached || topics_check_present(topics, 0, topics->count, error)) &&
           topics_check_writable(topics, &request->feed.intent, &request->permissions, error) &&
           topics_create(topics, &request->feed.intent, drill->cluster, drill->admin, error) &&
           jobs_open(drill->jobs, topics, &request->permissions, drill->cluster, drill->admin, error);
}

static bool prepare_to_send(struct drill_state *drill, struct error *error)
{
    bool ok = true;
    for (size_t i = 0; ok && i < drill->topics.input_count; i++) {
        ok = producer_prepare(drill->producer, drill->topics.items[i].name, error);
    }
    return ok;
}

bool drill_state_open(struct drill_state *drill, const struct drill_request *request, struct cluster *cluster,
                      struct packet_writer *writer, struct error *error)
{
    if (!schema_sync_new(&drill->schema_sync, request->setup, error)) {
        return false;
    }
    struct drill_request *own = arena_copy(&drill->arena, request, 1, sizeof *request);
    own->setup = schema_sync_setup(drill->schema_sync);
    packet_use_setup(writer, own->setup);
    drill->request = request = own;
    drill->pipeline = request->setup->pipeline;
    drill->cluster = cluster;
    drill->writer = writer;
    drill->doing = "starting the pipeline";
    drill->opened_ms = clock_steady_ms();
    if (request->show != NULL) {
        request->show(request->context, &(struct drill_progress){drill->doing});
    }
    if (!cluster_reset(cluster, error) || !open_topics(drill, error) ||
        !schema_sync_begin(drill->schema_sync, &drill->topics, error)) {
        return false;
    }
    drill->jobs[0].commits_exactly = drill->pipeline->is_reference;
    int32_t counts[INPUTS_MAX] = {0};
    for (size_t i = 0; i < drill->topics.input_count; i++) {
        counts[i] = drill->topics.items[i].partitions;
    }
    drill->partitions = partition_index_of(counts);
    drill->partitions.inputs = request->setup->contract->inputs;
    drill->committed = topics_positions(&drill->topics, 0, drill->topics.input_count, &drill->arena,
                                        &drill->input_partition_count);
    drill->input_partitions =
        arena_new(&drill->arena, drill->input_partition_count, sizeof *drill->input_partitions);
    for (size_t i = 0; i < drill->input_partition_count; i++) {
        drill->committed[i].offset = OFFSET_NONE;
        drill->input_partitions[i].delay_ms = -1;
    }
    /* Retries come of real networks and of leaders that change. With neither, the quicker start is worth
     * more. */
    const struct producer_options options = {
        .idempotent = cluster_kind(cluster) == CLUSTER_EXTERNAL || cluster_count_brokers(cluster) > 1,
        .is_embedded = cluster_kind(cluster) == CLUSTER_EMBEDDED,
        .sends_in_bulk = cluster_kind(cluster) != CLUSTER_EMBEDDED && request->feed.speed <= 0 &&
                         request->feed.expected_sends >= BULK_SENDS,
        .report = on_report,
        .context = drill};
    const struct settings *settings = cluster_settings(cluster);
    /* The recorder comes before the pipeline, so that it misses nothing that is published at once. */
    bool ok = producer_new(&drill->producer, settings, &options, error) &&
              monitor_new(&drill->monitor, drill, error) &&
              recorder_new(&drill->recorder, &drill->topics, drill->partitions, settings, drill->admin,
                           writer, monitor_tracker(drill->monitor), error) &&
              pipeline_process_new(&drill->process, request->setup, &drill->topics, cluster, writer, error) &&
              prepare_to_send(drill, error) && drill_state_sample(drill, error) &&
              pipeline_process_await_ready(drill->process, drill->admin, error) &&
              recorder_watch_tables(drill->recorder, request->setup, cluster, error);
    drill->active_ms = clock_steady_ms();
    return ok;
}

bool drill_state_close(struct drill_state *drill, struct error *error)
{
    monitor_free(drill->monitor);
    buffer_free(&drill->headers);
    /* The writers go before the topics, which a broker might otherwise make anew for them. */
    pipeline_process_free(drill->process);
    producer_free(drill->producer);
    recorder_free(drill->recorder);
    bool ok = jobs_close(drill->jobs, COUNT_OF(drill->jobs), drill->cluster, error);
    struct error later;
    ok = (drill->admin == NULL ||
          topics_delete(&drill->topics, drill->cluster, drill->admin, ok ? error : &later)) &&
         ok;
    ok = (drill->schema_sync == NULL || schema_sync_end(drill->schema_sync, ok ? error : &later)) && ok;
    schema_sync_free(drill->schema_sync);
    admin_free(drill->admin);
    for (size_t i = 0; i < drill->input_partition_count; i++) {
        unread_bytes_free(&drill->input_partitions[i].unread);
    }
    topics_free(&drill->topics);
    arena_free(&drill->arena);
    return ok;
}

bool drill_state_owns_inputs(const struct drill_state *drill)
{
    bool owns = true;
    for (size_t i = 0; i < drill->topics.input_count; i++) {
        owns &= drill->topics.items[i].owned;
    }
    return owns;
}

bool drill_state_send(struct drill_state *drill, const struct record *record, struct error *error)
{
    struct record stamped = *record;
    stamped.seen_ms = clock_wall_ms();
    if (!drill->topics.items[record->input].owned &&
        record_header(&stamped, span_of(DRILL_MARKER_HEADER)).data == NULL) {
        drill->headers.length = 0;
        buffer_add(&drill->headers, stamped.headers);
        record_add_header(&drill->headers, span_of(DRILL_MARKER_HEADER), span_of(drill->request->feed.name));
        stamped.headers = buffer_span(&drill->headers);
    }
    send_order_add_send(recorder_send_order(drill->recorder), &stamped);
    drill->sent++;
    return producer_send(drill->producer, drill->topics.items[record->input].name, &stamped, error);
}

void drill_state_halt(struct drill_state *drill, const char *name, const char *reason)
{
    if (!drill->halted) {
        drill->halted = true;
        packet_set_text(drill->writer, name, reason);
    }
}

void drill_state_note(struct drill_state *drill, const char *note)
{
    packet_add_log(drill->writer, &(struct log_fact){clock_wall_ms(), "harness", note});
}

void drill_state_announce(struct drill_state *drill, const struct alert *alert, const char *format, ...)
{
    char news[1024];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(news, sizeof news, format, arguments);
    va_end(arguments);
    if (drill->request->tell != NULL) {
        drill->request->tell(drill->request->context, news, alert);
    }
}

bool other_producers_are_active(const struct drill_state *drill)
{
    int64_t seen_ms = recorder_others_seen_ms(drill->recorder);
    return seen_ms != 0 &&
           clock_wall_ms() - seen_ms < GREATER(OTHER_PRODUCERS_RECENT_MS, 2 * drill->pipeline->settle_ms);
}

static void notice_work(struct drill_state *drill)
{
    drill->active_ms = other_producers_are_active(drill) ? drill->active_ms : clock_steady_ms();
}

void drill_state_watch(struct drill_state *drill)
{
    drill->watched_ms = clock_steady_ms();
    const char *end = pipeline_process_watch(drill->process);
    if (end != NULL) {
        drill->halted = true;
        packet_set_text(drill->writer, META_DIED, end);
    }
    if (pipeline_process_crash_miss(drill->process) != NULL) {
        /* It may yet end, and nothing would start it again. */
        drill_state_halt(drill, META_UNDRAINED, pipeline_process_crash_miss(drill->process));
    }
    if (!drill->halted && producer_count(drill->producer, SEND_FAILED) > 0) {
        drill_state_halt(drill, META_UNDRAINED,
                         arena_printf(&drill->arena,
                                      "sending stopped, since the cluster did not take a record: %s",
                                      producer_problem(drill->producer)));
    }
}

bool drill_state_follows_offsets(const struct drill_state *drill)
{
    return drill->pipeline->commits_offsets && drill->topics.group != NULL;
}

static int64_t sum_committed(const struct drill_state *drill)
{
    int64_t sum = 0;
    for (size_t i = 0; i < drill->input_partition_count; i++) {
        sum += drill->committed[i].offset - OFFSET_NONE;
    }
    return sum;
}

bool drill_state_read_committed(struct drill_state *drill, struct error *error)
{
    if (!drill_state_follows_offsets(drill)) {
        return true;
    }
    int64_t before = sum_committed(drill);
    if (!admin_offsets(drill->admin, OFFSETS_COMMITTED, drill->committed, drill->input_partition_count,
                       error)) {
        return false;
    }
    if (sum_committed(drill) != before) {
        drill->shows_offsets = true;
        notice_work(drill);
    }
    return true;
}

/* A pipeline that stops for want of room in the folder that we gave it is not at fault. */
static bool check_state_folder(const struct drill_state *drill, struct error *error)
{
    enum {
        ROOM_LEAST_BYTES = 1 << 20
    };
    struct statvfs disk;
    return !drill->halted || drill->topics.state_folder == NULL ||
           statvfs(drill->topics.state_folder, &disk) != 0 || disk.f_blocks == 0 ||
           disk.f_bavail * disk.f_frsize >= ROOM_LEAST_BYTES ||
           error_environment(error,
                             "the pipeline stopped, and the disk with its state folder, %s, is full; set "
                             "TMPDIR to a larger disk",
                             drill->topics.state_folder);
}

bool drill_state_sample(struct drill_state *drill, struct error *error)
{
    bool ok = check_state_folder(drill, error) && drill_state_read_committed(drill, error) &&
              monitor_sample(drill->monitor, error) && packet_writer_flush(drill->writer, error);
    drill->sampled_ms = clock_steady_ms();
    return ok;
}

static void notice_outputs(struct drill_state *drill)
{
    if (recorder_count_outputs(drill->recorder) != drill->outputs_seen) {
        drill->outputs_seen = recorder_count_outputs(drill->recorder);
        notice_work(drill);
    }
}

bool drill_state_serve(struct drill_state *drill, int64_t timeout_ms, struct error *error)
{
    producer_poll(drill->producer);
    if (!clock_check(error) || !recorder_poll(drill->recorder, timeout_ms, error)) {
        return false;
    }
    notice_outputs(drill);
    int64_t now_ms = clock_steady_ms();
    if (now_ms - drill->watched_ms >= WATCH_INTERVAL_MS) {
        drill_state_watch(drill);
    }
    int64_t interval_ms =
        now_ms - drill->opened_ms < LONG_DRILL_MS ? SAMPLE_INTERVAL_MS : LONG_SAMPLE_INTERVAL_MS;
    return now_ms - drill->sampled_ms < interval_ms || drill_state_sample(drill, error);
}

bool drill_state_catch_up(struct drill_state *drill, struct error *error)
{
    bool ok = recorder_catch_up(drill->recorder, READ_TIMEOUT_MS, error);
    notice_outputs(drill);
    return ok;
}
