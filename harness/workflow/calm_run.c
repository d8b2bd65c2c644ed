#include "workflow/calm_run.h"

#include "base/clock.h"
#include "base/digest.h"
#include "base/file.h"
#include "replay/replay.h"
#include "wire/record_list.h"
#include "workflow/clusters.h"
#include "workflow/drill_run.h"
#include "workflow/replay_source.h"

bool calm_run_check(const struct setup *setup, struct error *error)
{
    const struct pipeline *pipeline = setup->pipeline;
    for (size_t i = 0; pipeline != NULL && i < setup->contract->metric_count; i++) {
        const struct metric *metric = &setup->contract->metrics[i];
        if (metric->query != NULL && metric->query->truth == TRUTH_CALM_RUN &&
            pipeline_is_attached(pipeline)) {
            error_write(error, ERROR_INPUT,
                        "a calm run starts the pipeline afresh, and '%s' has no `command`", pipeline->name);
            return query_locate(metric->query, metric->name, 0, error);
        }
    }
    return true;
}

struct scratch_input {
    struct record_sink sink;
    struct interner places;
    LIST(struct partition_fact) partitions;
    bool has_closing;
};

static bool add_record(void *context, const struct record *original, struct error *error)
{
    struct scratch_input *input = context;
    struct record record = *original;
    record.partition = GREATER(record.partition, 0);
    int64_t place = (int64_t)record.input << 32 | record.partition;
    uint32_t number = interner_add(&input->places, INTERNER_KEY(place));
    if (number == input->partitions.count) {
        LIST_PUSH(input->partitions, (struct partition_fact){record.partition, .committed = -1, .whole = 1,
                                                             .input = record.input});
    }
    record.offset = input->partitions.items[number].end_offset++;
    record.seen_ms = 0;
    input->has_closing |= (record.marks & MARK_CLOSING) != 0;
    return input->sink.take(input->sink.context, &record, error);
}

static bool write_events(const struct calm_run *run, struct record_list *events, const char *path,
                         bool *has_closing, struct error *error)
{
    const char *sources[INPUTS_MAX];
    struct packet_writer *writer = NULL;
    if (!packet_writer_new(&writer, path, "reconcile", "calm run", run->setup, error)) {
        return false;
    }
    for (size_t i = 0; i < INPUTS_MAX; i++) {
        sources[i] = "the accepted events";
    }
    struct scratch_input input = {packet_add_inputs(writer, sources)};
    bool ok = record_list_read(events, (struct record_sink){add_record, &input}, error);
    for (size_t i = 0; i < input.partitions.count; i++) {
        packet_set_partition(writer, &input.partitions.items[i]);
    }
    *has_closing = input.has_closing;
    ok = ok && packet_writer_finish(writer, error);
    packet_writer_free(writer);
    interner_free(&input.places);
    free(input.partitions.items);
    return ok;
}

/* No closing event is added, since the run that is judged had none but these. */
static bool load_setup(struct calm_run *run, const struct packet *packet, bool has_closing,
                       struct error *error)
{
    struct setup_request request = packet_setup_request(packet);
    request.commands = &run->setup->commands;
    request.sources[DOCUMENT_SCENARIO] = (struct document_source){
        "the calm run's scenario",
        has_closing ? "scenario: calm\n" : "scenario: calm\ntraffic: {closing: false}\n"};
    setup_free(run->own_setup);
    run->own_setup = NULL;
    if (!setup_load(&run->own_setup, &request, error)) {
        return false;
    }
    run->own_setup->pipeline->folder = run->setup->pipeline->folder;
    return true;
}

static bool names_topics(const struct setup *setup)
{
    const struct pipeline *pipeline = setup->pipeline;
    bool names =
        pipeline->input_topics[0] != NULL || node_find(setup->roots[DOCUMENT_PIPELINE], "group") != NULL;
    for (size_t i = 0; i < setup->contract->metric_count; i++) {
        names |= pipeline->results[i].topic != NULL;
    }
    return names;
}

/* Topics that the pipeline names are used already, and a cluster that was only read must not be written to.
 */
static bool drill_on_cluster(struct calm_run *run, const struct drill_job *job, const char *path,
                             struct error *error)
{
    struct workflow *workflow = run->workflow;
    if (run->cluster != NULL && !names_topics(run->setup)) {
        return drill_job_record(job, workflow, run->cluster, path, error);
    }
    struct cluster_choice chosen = workflow->cluster;
    struct cluster *outer = workflow->temporary_cluster;
    struct cluster *cluster = NULL;
    workflow->cluster = (struct cluster_choice){chosen.kind};
    bool ok = replay_source_open_cluster(&cluster, workflow, &job->request, error) &&
              drill_job_record(job, workflow, cluster, path, error);
    clusters_close(workflow, &cluster);
    workflow->cluster = chosen;
    workflow->temporary_cluster = outer;
    return ok;
}

static bool drill(struct calm_run *run, struct packet *events, const char *path, struct error *error)
{
    struct recorded_steps steps = {0};
    struct replay *replay = NULL;
    bool ok = recorded_steps_open(&steps, events, run->own_setup, error) &&
              replay_new(&replay, &steps, &(struct replay_request){run->own_setup, .now_ms = clock_wall_ms()},
                         error) &&
              drill_on_cluster(
                  run,
                  &(struct drill_job){
                      "replay", "calm run", "calm run", {run->own_setup, replay_feed(replay)}, steps.sends},
                  path, error);
    replay_free(replay);
    recorded_steps_close(&steps);
    return ok;
}

static bool record_run(struct calm_run *run, struct record_list *events, const char *path,
                       struct error *error)
{
    const char *events_path = file_join(&run->workflow->arena, run->scratch, "events.db");
    struct packet *packet = NULL;
    bool has_closing = false;
    bool ok = write_events(run, events, events_path, &has_closing, error) &&
              packet_open(&packet, events_path, error) && load_setup(run, packet, has_closing, error) &&
              drill(run, packet, path, error);
    packet_close(packet);
    return ok;
}

static bool read_rows(const struct calm_run *run, const char *path, size_t metric,
                      const struct record_sink *rows, struct error *error)
{
    struct packet *packet = NULL;
    if (!packet_open(&packet, path, error)) {
        return false;
    }
    const char *const failures[] = {META_DIED, META_UNDRAINED, META_HOLE};
    bool ok = true;
    for (size_t i = 0; ok && i < COUNT_OF(failures); i++) {
        const char *failure = facts_text(packet_facts(packet), failures[i]);
        ok = failure == NULL || error_environment(error, "%s%s", i == 0 ? "the pipeline " : "", failure);
    }
    ok = ok && packet_read(packet,
                           arena_printf(&run->workflow->arena, STREAM_RESULTS "%s",
                                        run->setup->contract->metrics[metric].name),
                           *rows, error);
    packet_close(packet);
    return ok;
}

static bool run_calmly(void *context, struct record_list *events, bool is_repeat, size_t metric,
                       const struct record_sink *rows, struct error *error)
{
    struct calm_run *run = context;
    struct arena *arena = &run->workflow->arena;
    char sha256[DIGEST_TEXT_SIZE];
    digest_of(buffer_span(&events->packed), sha256);
    if (!calm_run_check(run->setup, error) ||
        (run->scratch == NULL && !file_make_scratch(&run->scratch, arena, error))) {
        return false;
    }
    const char *path = arena_printf(arena, "%s/%s-%d.db", run->scratch, sha256, is_repeat);
    if (interner_find(&run->done, span_of(path)) == INTERNER_ABSENT &&
        !record_run(run, events, path, error)) {
        return error_prefix(error, "the calm run");
    }
    (void)interner_add(&run->done, span_of(path));
    return read_rows(run, path, metric, rows, error) || error_prefix(error, "the calm run");
}

struct calm_runner calm_run_runner(struct calm_run *run)
{
    return (struct calm_runner){run_calmly, run};
}

void calm_run_close(struct calm_run *run)
{
    if (run->scratch != NULL) {
        file_remove_tree(run->scratch);
    }
    setup_free(run->own_setup);
    interner_free(&run->done);
}
