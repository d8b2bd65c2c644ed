#include "workflow/reconcile.h"

#include "base/clock.h"
#include "base/file.h"
#include "capture/capture.h"
#include "events/event_files.h"
#include "packet/writer.h"
#include "poll/poller.h"
#include "wire/record_block.h"
#include "workflow/clusters.h"
#include "workflow/interrupt.h"
#include "workflow/judge_and_report.h"
#include "workflow/result_files.h"
#include "workflow/verdict_hooks.h"

struct reconciler {
    struct workflow *workflow;
    const struct reconcile_request *request;
    const struct setup *setup;
    struct selection selection;
    struct packet_writer *writer;
    struct record_sink stream;
    struct dumped_partitions {
        struct partition_fact *items;
        size_t count, capacity;
    } partitions[INPUTS_MAX];
};

static bool take_event(void *context, const struct record *record, struct error *error)
{
    struct reconciler *reconciler = context;
    if (record->partition != PARTITION_NONE) {
        struct dumped_partitions *partitions = &reconciler->partitions[record->input];
        while (partitions->count <= (size_t)record->partition) {
            LIST_PUSH(*partitions, (struct partition_fact){.partition = -1});
        }
        struct partition_fact *partition = &partitions->items[record->partition];
        if (partition->partition < 0) {
            /* A dump with no offsets has line numbers in their place, which say nothing of what came before.
             */
            *partition =
                (struct partition_fact){record->partition, record->offset, .committed = -1,
                                        .whole = record->offset == 0 || (record->marks & MARK_NO_OFFSET) != 0,
                                        .input = record->input};
        }
        partition->end_offset = record->offset + 1;
    }
    return reconciler->stream.take(reconciler->stream.context, record, error);
}

static bool take_event_blocks(void *context, const struct block_source *source, struct error *error)
{
    return record_blocks_give(source, ((struct reconciler *)context)->stream, error);
}

static const char *source_of(const char *path)
{
    return span_is(span_of(path), "-") ? "standard input" : path;
}

static bool read_files(struct reconciler *reconciler, const char *const *paths, struct record_sink sink,
                       struct error *error)
{
    struct buffer notes = {0};
    bool ok = event_files_read(
        &(struct event_files){reconciler->setup, paths, reconciler->request->hints, &notes}, sink, error);
    packet_add_notes(reconciler->writer, clock_wall_ms(), buffer_span(&notes));
    buffer_free(&notes);
    return ok;
}

static bool read_events(struct reconciler *reconciler, struct error *error)
{
    const struct contract *contract = reconciler->setup->contract;
    const char *paths[INPUTS_MAX] = {0};
    const char *sources[INPUTS_MAX] = {0};
    if (!event_files_assign(paths, reconciler->request->events, "--events", contract, error) ||
        !event_files_require(paths, "--events", contract, error)) {
        return false;
    }
    for (size_t i = 0; i < contract->input_count; i++) {
        sources[i] = source_of(paths[i]);
    }
    reconciler->stream = packet_add_inputs(reconciler->writer, sources);
    bool ok =
        read_files(reconciler, paths, (struct record_sink){take_event, reconciler, take_event_blocks}, error);
    for (size_t i = 0; i < contract->input_count; i++) {
        const struct dumped_partitions *partitions = &reconciler->partitions[i];
        for (size_t j = 0; j < partitions->count; j++) {
            if (partitions->items[j].partition >= 0) {
                packet_set_partition(reconciler->writer, &partitions->items[j]);
            }
        }
        free(partitions->items);
    }
    return ok;
}

static bool read_aborted(struct reconciler *reconciler, struct error *error)
{
    struct text_list given = reconciler->request->aborted;
    const char *paths[INPUTS_MAX] = {0};
    return event_files_assign(paths, given, "--aborted", reconciler->setup->contract, error) &&
           read_files(reconciler, paths,
                      packet_add_stream(reconciler->writer, STREAM_ABORTED, source_of(given.items[0])),
                      error);
}

/* Several inputs share a side topic, so a table of it may have the columns of any, and needs none. */
static bool read_side_topic(struct reconciler *reconciler, const char *path, const char *stream,
                            struct error *error)
{
    const struct setup *setup = reconciler->setup;
    if (path == NULL) {
        return true;
    }
    struct dump_request request = {path, setup->resources, .encoding = setup->encoding,
                                   .hints = reconciler->request->hints};
    for (size_t i = 0; i < setup->contract->input_count; i++) {
        dump_request_events(&request, &setup->contract->inputs[i]);
    }
    for (size_t i = 0; setup->contract->input_count > 1 && i < request.columns.count; i++) {
        request.columns.items[i].required = false;
    }
    bool ok = dump_read(&request, packet_add_stream(reconciler->writer, stream, source_of(path)), error);
    packet_add_notes(reconciler->writer, clock_wall_ms(), buffer_span(&request.notes));
    dump_request_free(&request);
    return ok;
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
    *live_events = request->events.count == 0;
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
    const struct contract *contract = reconciler->setup->contract;
    const char *command = request->command_with_events;
    for (size_t i = 0; !has_topic && i < contract->input_count; i++) {
        command = contract->input_count == 1 ? arena_printf(&workflow->arena, "%s --events EVENTS", command)
                                             : arena_printf(&workflow->arena, "%s --events %s=EVENTS",
                                                            command, contract->inputs[i].name);
    }
    if (!*live_events) {
        packet_set_text(reconciler->writer, META_WITH_EVENTS, command);
    }
    return true;
}

static bool capture(const struct reconciler *reconciler, bool events, bool results, struct error *error)
{
    const struct capture_request request = {reconciler->setup,
                                            reconciler->selection.windows,
                                            events,
                                            results,
                                            reconciler->request->is_complete,
                                            reconciler->selection.read_from_ms,
                                            reconciler->selection.resume};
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
         (!live_events && request->events.count == 0) || layout_is_polled(&pipeline->results[0]));
    bool ok = (request->events.count == 0 || read_events(reconciler, error)) &&
              (request->aborted.count == 0 || read_aborted(reconciler, error)) &&
              read_side_topic(reconciler, request->late, STREAM_LATE, error) &&
              read_side_topic(reconciler, request->dead_letters, STREAM_DEAD_LETTER, error) &&
              read_rows(reconciler, false, error) && read_rows(reconciler, true, error);
    bool only_tables = poller_count_tables(reconciler->setup) == reconciler->setup->contract->metric_count;
    workflow_set_activity(workflow, NULL);
    if (live_results && only_tables && !live_events) {
        return ok && poller_read_once(reconciler->setup, reconciler->writer, error);
    }
    return ok && (!(live_events || live_results) || capture(reconciler, live_events, live_results, error));
}

bool reconcile_load(struct setup **out, struct selection *selection, struct workflow *workflow,
                    const struct reconcile_request *request, struct error *error)
{
    struct setup_request files = workflow_setup_request(workflow);
    struct selection_request asked = request->selection;
    bool is_continuous = selection_is_continuous(&asked);
    asked.since = is_continuous ? NULL : asked.since;
    files.sources[DOCUMENT_PIPELINE].path = request->pipeline_path;
    workflow_set_activity(workflow, "reconcile");
    if (!setup_load(out, &files, error)) {
        return false;
    }
    if (workflow->run_list != NULL) {
        workflow->run_list->name = arena_text(&workflow->run_list->arena, span_of((*out)->pipeline->name));
    }
    bool ok = workflow_check_queries(*out, error) &&
              selection_read(selection, workflow, &asked, (*out)->contract, error) &&
              workflow_check_history(workflow, error);
    selection->is_continuous = is_continuous;
    return ok;
}

bool reconcile_read_and_judge(struct run_result *result, struct workflow *workflow,
                              const struct reconcile_request *request, const struct setup *setup,
                              const struct selection *selection, struct error *error)
{
    struct reconciler reconciler = {workflow, request, setup, *selection};
    struct ledger *ledger = NULL;
    bool ok = ledger_new(&ledger, setup, LEDGER_FOR_PACKET, error) &&
              packet_writer_new(&reconciler.writer, result->packet_path, "reconcile", setup->pipeline->name,
                                setup, error);
    if (ok) {
        struct interrupt_watch *watch =
            interrupt_watch_begin(workflow, file_folder(&workflow->arena, result->packet_path));
        packet_set_input_reader(reconciler.writer, ledger_chunk_reader(ledger));
        ok = read_inputs(&reconciler, error) && packet_writer_finish(reconciler.writer, error);
        interrupt_watch_end(watch);
    }
    workflow_set_activity(workflow, NULL);
    /* If the ledger failed, the judge starts again from the packet, and says why. */
    bool has_read_all = ok && packet_input_was_read(reconciler.writer);
    packet_writer_free(reconciler.writer);
    if (!has_read_all) {
        ledger_free(ledger);
    }
    return judge_or_discard(result, workflow, setup, ok, has_read_all ? ledger : NULL, error);
}

bool reconcile_run(struct run_result *result, struct workflow *workflow,
                   const struct reconcile_request *request, struct error *error)
{
    struct setup *setup = NULL;
    struct selection selection;
    *result = (struct run_result){0};
    bool ok = reconcile_load(&setup, &selection, workflow, request, error);
    clock_catch_signals();
    ok = ok && run_folder_make(workflow, setup->pipeline->name, &result->packet_path, error) &&
         reconcile_read_and_judge(result, workflow, request, setup, &selection, error);
    workflow_set_activity(workflow, NULL);
    if (setup != NULL) {
        (void)verdict_hook_run(workflow, setup, setup->pipeline->name,
                               ok ? result : &(struct run_result){run_status_of_error(error), error->message},
                               0);
    }
    result->status = ok && clock_signal() != 0 ? RUN_INTERRUPTED : result->status;
    setup_free(setup);
    return ok;
}
