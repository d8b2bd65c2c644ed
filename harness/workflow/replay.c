#include "workflow/replay.h"

#include "base/clock.h"
#include "judge/diff/saved_findings.h"
#include "replay/replay.h"
#include "workflow/clusters.h"
#include "workflow/drill_run.h"
#include "workflow/replay_source.h"
#include "workflow/restarts.h"

struct replayer {
    struct workflow *workflow;
    const struct replay_options *options;
    struct replay_source source;
    struct recorded_steps recorded_steps;
    struct replay *replay;
};

static bool read_speed(const struct replayer *replayer, double *speed, struct error *error)
{
    struct span text = span_of(replayer->options->speed);
    struct decimal factor = {0};
    /* A run that kept to a clock was meant to. */
    *speed = text.data == NULL && replayer->source.setup->scenario->traffic.speed > 0 ? 1 : 0;
    if (text.data == NULL || span_is(text, "max")) {
        return true;
    }
    text.length -= text.length > 0 && text.data[text.length - 1] == 'x';
    if (decimal_parse(text, &factor) != DECIMAL_OK || factor.units <= 0) {
        return error_set(error, "--speed must be max, or a factor such as 1x or 60x");
    }
    *speed = (double)decimal_approximate(factor);
    return true;
}

static bool read_shift(const struct replayer *replayer, int64_t *shift_ms, struct error *error)
{
    struct span text = span_of(replayer->options->shift);
    *shift_ms = span_is(text, "now") ? SHIFT_TO_NOW : 0;
    return text.data == NULL || *shift_ms == SHIFT_TO_NOW ||
           keys_parse_duration(text, &replayer->source.setup->scenario->scale, shift_ms) ||
           error_set(error, "--shift must be `now`, or a duration such as 30d, -2h or \"24 windows\"");
}

static bool add_restarts(struct replayer *replayer, struct error *error)
{
    struct text_list times = replayer->options->crash_times;
    if (times.count == 0) {
        return restarts_infer(&replayer->recorded_steps, replayer->source.original.judgement->analysis,
                              error);
    }
    if (times.count == 1 && strcmp(times.items[0], "none") == 0) {
        return true;
    }
    for (size_t i = 0; i < times.count; i++) {
        int64_t time_ms = 0;
        if (!timestamp_parse(&(struct time_format){0}, span_of(times.items[i]), &time_ms)) {
            return error_set(error,
                             "--crash-at must be a time such as 2026-03-01T04:30:00Z, or `none` alone");
        }
        if (!recorded_steps_add_crash(&replayer->recorded_steps, time_ms, error)) {
            return error_prefix(error, "--crash-at");
        }
    }
    return true;
}

static bool record_original(void *context, struct packet_writer *writer, struct error *error)
{
    const struct replayer *replayer = context;
    const struct replay_source *source = &replayer->source;
    const struct analysis *original = source->original.judgement->analysis;
    const char *version = facts_text(original->facts, META_VERSION "pipeline");
    struct saved_findings saved_findings = saved_findings_paged(original->pager);
    saved_findings_gather(&saved_findings, source->original.judgement, replay_shift_ms(replayer->replay));
    /* A baseline is the user's own batch job, which no replay runs. */
    if (findings_count(&original->findings, "baseline", SEVERITY_FAIL) > 0) {
        packet_add_notes(writer, clock_wall_ms(),
                         span_of("the original's findings about its baseline are left out"));
    }
    saved_findings_drop_check(&saved_findings, "baseline");
    replay_record_origin(replayer->replay, writer);
    packet_set_text(writer, META_REPLAY_OF, original->snapshot_sha256);
    if (strcmp(source->original.setup->texts[DOCUMENT_PIPELINE], source->setup->texts[DOCUMENT_PIPELINE]) ==
        0) {
        packet_set_integer(writer, META_REPLAY_SAME_FILE, 1);
    }
    if (version != NULL) {
        packet_set_text(writer, META_REPLAY_VERSION, version);
    }
    bool ok = saved_findings_write(
        &saved_findings, packet_add_stream(writer, STREAM_ORIGINAL, packet_path(source->original.packet)),
        error);
    if (saved_findings.verdict == VERDICT_FAIL) {
        packet_set_integer(writer, META_REPLAY_FAILED, 1);
    }
    saved_findings_free(&saved_findings);
    return ok;
}

static bool check_startable(const struct workflow *workflow, const struct pipeline *pipeline,
                            struct error *error)
{
    return !pipeline_is_attached(pipeline) || workflow->pipeline_path != NULL ||
           workflow->permissions.topics.count > 0 ||
           error_set(error,
                     "the packet's pipeline '%s' has no command that starts it; name one that has with "
                     "--pipeline FILE, or feed the running one with --bootstrap and --allow-topic",
                     pipeline->name);
}

static bool prepare(struct replayer *replayer, struct error *error)
{
    struct replay_source *source = &replayer->source;
    if (!replay_source_open(source, replayer->workflow, replayer->options->packet_path, error) ||
        !check_startable(replayer->workflow, source->setup->pipeline, error) ||
        !judged_packet_judge(&source->original, replayer->workflow, error)) {
        return false;
    }
    struct replay_request request = {source->original.setup, .now_ms = clock_wall_ms()};
    return read_speed(replayer, &request.speed, error) && read_shift(replayer, &request.shift_ms, error) &&
           recorded_steps_open(&replayer->recorded_steps, source->original.packet, source->setup, error) &&
           add_restarts(replayer, error) &&
           replay_new(&replayer->replay, &replayer->recorded_steps, &request, error);
}

static bool drill(struct run_result *result, struct replayer *replayer, struct error *error)
{
    struct workflow *workflow = replayer->workflow;
    struct cluster *cluster = NULL;
    const char *name = replayer->source.original.judgement->name;
    bool is_replay = facts_stream(packet_facts(replayer->source.original.packet), STREAM_ORIGINAL) != NULL;
    struct drill_job job = {
        .kind = "replay",
        .name = is_replay ? name : arena_printf(&workflow->arena, "%.150s-replay", name),
        .request = {.setup = replayer->source.setup,
                    .feed = replay_feed(replayer->replay),
                    .permissions = workflow->permissions},
        .expected_sends = replayer->recorded_steps.sends,
        .begin_packet = record_original,
        .context = replayer,
    };
    job.title = job.name;
    clock_catch_signals();
    bool ok = replay_source_open_cluster(&cluster, workflow, &job.request, error);
    if (ok) {
        *result = drill_job_run(&job, workflow, cluster, NULL);
    }
    clusters_close(workflow, &cluster);
    return ok;
}

bool replay_packet(struct run_result *result, struct workflow *workflow, const struct replay_options *options,
                   struct error *error)
{
    struct replayer replayer = {workflow, options};
    *result = (struct run_result){0};
    bool ok = prepare(&replayer, error) && drill(result, &replayer, error);
    replay_free(replayer.replay);
    recorded_steps_close(&replayer.recorded_steps);
    replay_source_close(&replayer.source);
    return ok;
}
