#include "workflow/reconcile.h"

#include "base/clock.h"
#include "base/file.h"
#include "capture/capture.h"
#include "packet/writer.h"
#include "poll/poller.h"
#include "workflow/clusters.h"
#include "workflow/interrupt.h"
#include "workflow/judge_and_report.h"
#include "workflow/on_fail.h"
#include "workflow/result_files.h"

struct reconciler {
    struct workflow *workflow;
    const struct reconcile_request *request;
    const struct setup *setup;
    struct selection selection;
    struct packet_writer *writer;
    struct record_sink stream;

    LIST(struct partition_fact) partitions;
};

static bool take_event(void *context, const struct record *record, struct error *error)
{
    struct reconciler *reconciler = context;
    if (record->partition != PARTITION_NONE) {
        while (reconciler->partitions.count <= (size_t)record->partition) {
            LIST_PUSH(reconciler->partitions, (struct partition_fact){.partition = -1});
        }
        struct partition_fact *partition = &reconciler->partitions.items[record->partition];
        if (partition->partition < 0) {
            /* A dump with no offsets has line numbers in their place, which say nothing of what came before.
             */
            *partition = (struct partition_fact){record->partition, record->offset, .committed = -1,
                                                 .whole = record->offset == 0 ||
                                                          (record->marks & MARK_NO_OFFSET) != 0};
        }
        partition->end_offset = record->offset + 1;
    }
    return reconciler->stream.take(reconciler->stream.context, record, error);
}

static bool read_file(struct reconciler *reconciler, struct dump_request *request, const char *stream,
                      struct error *error)
{
    reconciler->stream = packet_add_stream(
        reconciler->writer, stream, strcmp(request->path, "-") == 0 ? "standard input" : request->path);
    request->encoding = reconciler->setup->encoding;
    request->hints = reconciler->request->hints;
    request->resources = reconciler->setup->resources;
    bool ok = dump_read(request,
                        strcmp(stream, STREAM_INPUT) == 0 ? (struct record_sink){take_event, reconciler}
                                                          : reconciler->stream,
                        error);
    packet_add_notes(reconciler->writer, clock_wall_ms(), buffer_span(&request->notes));
    dump_request_free(request);
    return ok;
}

static bool read_events(struct reconciler *reconciler, const char *path, const char *stream,
                        struct error *error)
{
    struct dump_request request = {.path = path};
    if (request.path == NULL) {
        return true;
    }
    dump_request_events(&request, reconciler->setup->contract->input);
    return read_file(reconciler, &request, stream, error);
}

static bool read_rows(const struct reconciler *reconciler, bool are_baselines, struct error *error)
{
    return result_files_read(
        &(struct result_files){reconciler->workflow, reconciler->setup,
                               are_baselines ? reconciler->request->baselines : reconciler->request->results,
                               are_baselines, reconciler->request->hints, reconciler->writer},
        error);
}

/* With no file, the events come from the input topic. Where there is none, a baseline stands in for them. */
static bool choose_event_source(const struct reconciler *reconciler, bool *live_events, struct error *error)
{
    struct workflow *workflow = reconciler->workflow;
    const struct reconcile_request *request = reconciler->request;
    bool declined = request->skips_events;
    bool has_baseline = request->baselines.count > 0;
    enum cluster_kind kind = CLUSTER_EMBEDDED;
    *live_events = request->events == NULL;
    if (declined && !(*live_events && has_baseline)) {
        return error_set(error, "--no-events needs --baseline, and takes no --events");
    }
    if (!*live_events || !has_baseline) {
        return true;
    }
    if (!clusters_choose(workflow, CLUSTER_EMBEDDED, &kind, error)) {
        return false;
    }
    bool has_topic = kind != CLUSTER_EMBEDDED && reconciler->setup->pipeline->input_topics[0] != NULL;
    *live_events = has_topic && !declined;
    if (!*live_events) {
        packet_set_text(reconciler->writer, META_WITH_EVENTS,
                        arena_printf(&workflow->arena, "%s%s", request->command_with_events,
                                     has_topic ? "" : " --events EVENTS"));
    }
    return true;
}

static bool capture(const struct reconciler *reconciler, bool events, bool results, struct error *error)
{
    const struct capture_request request = {reconciler->setup, reconciler->selection.windows, events, results,
                                            reconciler->request->is_complete};
    enum cluster_kind kind = CLUSTER_EXTERNAL;
    struct cluster *cluster = NULL;
    bool ok = clusters_choose_to_read(reconciler->workflow, &kind, error) && capture_check(&request, error) &&
              clusters_open(&cluster, reconciler->workflow, kind, error) &&
              capture_run(&request, cluster, reconciler->writer, error);
    cluster_free(cluster);
    return ok;
}

static bool read_inputs(struct reconciler *reconciler, struct error *error)
{
    struct workflow *workflow = reconciler->workflow;
    const struct reconcile_request *request = reconciler->request;
    const struct pipeline *pipeline = reconciler->setup->pipeline;
    packet_set_integer(reconciler->writer, META_STARTED, clock_wall_ms());
    selection_record(&reconciler->selection, reconciler->setup->contract, reconciler->writer);
    if (request->is_complete) {
        packet_set_integer(reconciler->writer, META_COMPLETE, 1);
    }
    packet_set_text(reconciler->writer, META_PIPELINE_FOLDER,
                    file_absolute(&workflow->arena, pipeline->folder));
    bool live_events = false;
    if (!choose_event_source(reconciler, &live_events, error)) {
        return false;
    }
    bool live_results =
        request->results.count == 0 &&
        (request->baselines.count == 0 || pipeline->results[0].topic != NULL ||
         (!live_events && request->events == NULL) || layout_is_polled(&pipeline->results[0]));
    bool ok = read_events(reconciler, request->events, STREAM_INPUT, error) &&
              read_events(reconciler, request->aborted, STREAM_ABORTED, error) &&
              read_events(reconciler, request->late, STREAM_LATE, error) &&
              read_events(reconciler, request->dead_letters, STREAM_DEAD_LETTER, error) &&
              read_rows(reconciler, false, error) && read_rows(reconciler, true, error);
    for (size_t i = 0; i < reconciler->partitions.count; i++) {
        if (reconciler->partitions.items[i].partition >= 0) {
            packet_set_partition(reconciler->writer, &reconciler->partitions.items[i]);
        }
    }
    bool only_tables = poller_count_tables(reconciler->setup) == reconciler->setup->contract->metric_count;
    workflow_set_activity(workflow, NULL);
    if (live_results && only_tables && !live_events) {
        return ok && poller_read_once(reconciler->setup, reconciler->writer, error);
    }
    return ok && (!(live_events || live_results) || capture(reconciler, live_events, live_results, error));
}

bool reconcile_run(struct run_result *result, struct workflow *workflow,
                   const struct reconcile_request *request, struct error *error)
{
    struct setup *setup = NULL;
    struct reconciler reconciler = {workflow, request};
    struct setup_request files = workflow_setup_request(workflow);
    files.sources[DOCUMENT_PIPELINE].path = request->pipeline_path;
    *result = (struct run_result){0};
    workflow_set_activity(workflow, "reconcile");
    bool ok = setup_load(&setup, &files, error) &&
              selection_read(&reconciler.selection, workflow, &request->selection, setup->contract, error) &&
              workflow_check_history(workflow, error);
    clock_catch_signals();
    ok = ok && run_folder_make(workflow, setup->pipeline->name, &result->packet_path, error) &&
         packet_writer_new(&reconciler.writer, result->packet_path, "reconcile", setup->pipeline->name, setup,
                           error);
    reconciler.setup = setup;
    if (ok) {
        struct interrupt_watch *watch =
            interrupt_watch_begin(workflow, file_folder(&workflow->arena, result->packet_path));
        ok = read_inputs(&reconciler, error) && packet_writer_finish(reconciler.writer, error);
        interrupt_watch_end(watch);
    }
    workflow_set_activity(workflow, NULL);
    packet_writer_free(reconciler.writer);
    free(reconciler.partitions.items);
    ok = judge_or_discard(result, workflow, ok, error);
    if (ok) {
        on_fail_run(workflow, setup, setup->pipeline->name, result);
        result->status = clock_signal() != 0 ? RUN_INTERRUPTED : result->status;
    }
    setup_free(setup);
    return ok;
}
