#include "workflow/shrink_trial.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "explain/cause.h"
#include "report/report.h"
#include "workflow/calm_run.h"
#include "workflow/drill_run.h"
#include "workflow/judge_and_report.h"

/* A smaller case may well get an explanation that the large one had not. */
static bool is_target(const struct finding *target, const struct finding *finding)
{
    if (finding->severity != SEVERITY_FAIL || strcmp(finding->check, target->check) != 0) {
        return false;
    }
    bool same_cell = target->cell.group.data != NULL && finding->cell.group.data != NULL &&
                     finding->cell.window.start_ms == target->cell.window.start_ms &&
                     span_equal(finding->cell.group, target->cell.group) &&
                     strcmp(finding->metric->name, target->metric->name) == 0;
    bool is_like_row =
        target->metric != NULL && target->metric->query != NULL && target->event_ids.count == 0 &&
        finding->metric != NULL && strcmp(finding->metric->name, target->metric->name) == 0 &&
        finding->event_ids.count > 0 && (finding->expected == NULL) == (target->expected == NULL) &&
        (finding->observed == NULL) == (target->observed == NULL);
    return strcmp(finding->cause, target->cause) == 0 || is_like_row ||
           (same_cell && strcmp(target->cause, cause_unexplained.name) == 0);
}

/* A search for events runs the query many times, so a trial makes one only if the target's cause needs it. */
static void prepare_queries(const struct trials *trials, struct setup *setup, bool keeps)
{
    const struct contract *own = trials->writer->setup->contract;
    const struct finding *target = trials->target;
    for (size_t i = 0; i < setup->contract->metric_count; i++) {
        const struct metric *metric = &setup->contract->metrics[i];
        if (metric->query != NULL) {
            metric->query->folder =
                own->metrics[contract_find_metric(own, span_of(metric->name))].query->folder;
            metric->query->skips_search = !keeps && (target->event_ids.count == 0 || target->metric == NULL ||
                                                     strcmp(target->metric->name, metric->name) != 0);
        }
    }
    setup->runs_queries = true;
}

static bool judge(struct trials *trials, struct setup *setup, const char *path, bool keeps, bool *fails,
                  struct error *error)
{
    struct judged_packet judged;
    bool ok = judged_packet_load(&judged, trials->workflow, path, DEFINITIONS_NONE, error);
    /* Borrowed, since the packet's own scenario lacks the script of a trial. */
    judged.setup = setup;
    setup->resources = workflow_resources(trials->workflow);
    struct calm_run calm = {trials->workflow, setup, trials->topics.cluster};
    prepare_queries(trials, setup, keeps);
    setup->calm_runner = calm_run_runner(&calm);
    ok = ok && judged_packet_judge(&judged, trials->workflow, error);
    setup->calm_runner = (struct calm_runner){0};
    calm_run_close(&calm);
    const struct judgement *judgement = judged.judgement;
    *fails = false;
    if (ok) {
        const struct findings *findings = &judgement->findings;
        for (size_t i = 0; i < findings->count; i++) {
            *fails |= is_target(trials->target, &findings->items[i]);
        }
        trials->summary = arena_text(&trials->workflow->arena, span_of(judgement->overall.summary));
    }
    if (ok && keeps && *fails) {
        trials->report.length = 0;
        report_json(&trials->report, judgement);
    }
    judged.setup = NULL;
    judged_packet_close(&judged);
    return ok;
}

static bool drill(struct trials *trials, struct setup *setup, const char *path, bool keeps, bool *fails,
                  struct error *error)
{
    struct workflow *workflow = trials->workflow;
    int64_t began_ms = clock_steady_ms();
    struct plan *plan = NULL;
    if (!clock_check(error) || !plan_new(&plan, setup, clock_wall_ms(), error)) {
        return false;
    }
    struct drill_job job = {"run",
                            setup->scenario->name,
                            arena_printf(&workflow->arena, "trial %" PRId64, ++trials->count),
                            {setup, drill_feed_of_plan(plan, setup->scenario)},
                            plan_expected_sends(plan)};
    bool ok =
        (drill_job_record(&job, workflow, trials->topics.cluster, path, error) &&
         trial_topics_clear(&trials->topics, error) && judge(trials, setup, path, keeps, fails, error)) ||
        error_prefix(error, "%s", job.title);
    plan_free(plan);
    trials->latest_ms = clock_steady_ms() - began_ms;
    return ok;
}

static bool drill_in_scratch(struct trials *trials, struct setup *setup, bool *fails, struct error *error)
{
    struct arena *arena = &trials->workflow->arena;
    if (trials->scratch == NULL && !file_make_scratch(&trials->scratch, arena, error)) {
        return false;
    }
    const char *path = file_join(arena, trials->scratch, "packet.db");
    bool ok = drill(trials, setup, path, false, fails, error);
    (void)unlink(path);
    return ok;
}

static bool try(void *context, const struct trial_script *script, bool *fails, struct error *error)
{
    struct trials *trials = context;
    struct setup *setup = NULL;
    bool ok = scenario_writer_load(&setup, trials->writer, script, error) &&
              drill_in_scratch(trials, setup, fails, error);
    setup_free(setup);
    return ok;
}

/* Beside the run's folder. An earlier one may be the only copy of a regression test. */
static bool create_scenario_file(struct trials *trials, struct error *error)
{
    struct arena *arena = &trials->workflow->arena;
    const char *folder = file_folder(arena, file_folder(arena, trials->packet_path));
    for (int number = 1;; number++) {
        const char *path = file_join(
            arena, folder, number == 1 ? "shrunk.yaml" : arena_printf(arena, "shrunk-%d.yaml", number));
        int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (file >= 0) {
            (void)close(file);
            trials->path = path;
            return true;
        }
        if (errno != EEXIST) {
            return error_environment(error, "cannot make %s: %s", path, strerror(errno));
        }
    }
}

/* A pipeline of the user's own runs in its file's folder, so it cannot be copied into another file. */
static bool place_file(struct trials *trials, struct error *error)
{
    struct workflow *workflow = trials->workflow;
    const char *pipeline_path = workflow->pipeline_path;
    const struct pipeline *pipeline = trials->writer->setup->pipeline;
    trials->names_pipeline_file = pipeline_path != NULL && file_exists(pipeline_path) &&
                                  (!pipeline->is_reference || workflow->overrides.count == 0);
    return create_scenario_file(trials, error) &&
           scenario_writer_place(trials->writer, trials->path,
                                 trials->names_pipeline_file ? pipeline_path : NULL, error);
}

bool trials_write_file(struct trials *trials, const struct trial_script *script, bool confirmed,
                       struct error *error)
{
    if (script->text.length > YAML_BYTES_MAX / 2) {
        return error_set(error, "%zu events are too many for a scenario file; give it a longer --budget",
                         script->sends);
    }
    struct buffer text = {0};
    buffer_add_text(&text,
                    confirmed ? "" : "# Not confirmed: this failed once, and may not fail every time.\n");
    bool ok = (trials->writer->tail != NULL || place_file(trials, error)) &&
              scenario_writer_write(&text, trials->writer, script, error) &&
              file_write(trials->path, buffer_span(&text), error);
    buffer_free(&text);
    return ok;
}

static bool load_file(struct setup **out, struct trials *trials, struct error *error)
{
    struct setup_request request = {.commands = &trials->writer->setup->commands,
                                    .sources[DOCUMENT_SCENARIO].path = trials->path,
                                    .encoding = trials->workflow->encoding};
    if (trials->names_pipeline_file) {
        request.overrides = trials->workflow->overrides;
    }
    if (!setup_load(out, &request, error)) {
        return false;
    }
    (*out)->pipeline->folder = trials->writer->setup->pipeline->folder;
    return setup_fetch_schemas(*out, error);
}

/* It is the file itself that is drilled, and the last run is kept. */
static bool confirm(void *context, const struct trial_script *script, bool *fails, struct error *error)
{
    struct trials *trials = context;
    struct setup *setup = NULL;
    bool held = true;
    *fails = false;
    (void)unlink(trials->packet_path);
    bool ok = trials_write_file(trials, script, false, error) && load_file(&setup, trials, error);
    for (int i = 1; ok && held && i < MINIMIZE_CONFIRMATIONS; i++) {
        ok = drill_in_scratch(trials, setup, &held, error);
    }
    ok = ok && (!held || drill(trials, setup, trials->packet_path, true, &held, error));
    *fails = ok && held;
    setup_free(setup);
    return ok;
}

static bool has_time(void *context)
{
    const struct trials *trials = context;
    return clock_steady_ms() + (1 + MINIMIZE_CONFIRMATIONS) * trials->latest_ms <= trials->deadline_ms;
}

static void tell(void *context, const struct trial_script *smaller)
{
    struct trials *trials = context;
    struct buffer line = {0};
    buffer_printf(&line, "trial %" PRId64 ": still %s with ", trials->count, trials->target->cause);
    trial_script_describe(&line, smaller);
    trials->workflow->observer.step(trials->workflow->observer.context, buffer_span(&line));
    buffer_free(&line);
}

struct oracle trials_oracle(struct trials *trials)
{
    return (struct oracle){trials, try, confirm, has_time, tell};
}

bool trials_keep_run(struct trials *trials, enum run_status *status, struct error *error)
{
    struct workflow silent = *trials->workflow;
    struct run_result result = {.packet_path = trials->packet_path};
    silent.observer.judged = NULL;
    silent.arena = (struct arena){0};
    bool ok = judge_new_packet(&result, &silent, trials->writer->setup, NULL, error);
    *status = result.status == RUN_FAILED ? RUN_PASSED : result.status;
    trials->is_kept = true;
    arena_free(&silent.arena);
    return ok;
}

void trials_close(struct trials *trials)
{
    trial_topics_close(&trials->topics, trials->workflow);
    if (trials->packet_path != NULL && !trials->is_kept) {
        file_remove_tree(file_folder(&trials->workflow->arena, trials->packet_path));
    }
    if (trials->scratch != NULL) {
        file_remove_tree(trials->scratch);
    }
    buffer_free(&trials->report);
}
