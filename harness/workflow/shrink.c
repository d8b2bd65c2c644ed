#include "workflow/shrink.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/file.h"
#include "shrink/redaction.h"
#include "workflow/judge_and_report.h"
#include "workflow/restarts.h"
#include "workflow/shrink_trial.h"

struct shrinker {
    struct workflow *workflow;
    const struct shrink_request *request;
    struct shrink_result *result;
    struct replay_source source;
    struct recorded_steps recorded_steps;
    struct first_guesses first_guesses;
    struct shrink_input input;
    struct scenario_writer writer;
    struct trials trials;
    struct minimized minimized;
    int64_t began_ms;
};

static bool choose_target(struct shrinker *shrinker, struct error *error)
{
    const struct judgement *original = shrinker->source.original.judgement;
    const struct findings *findings = &original->findings;
    const char *path = packet_path(shrinker->source.original.packet);
    const char *cause = shrinker->request->cause;
    shrinker->trials.target = first_guesses_choose(findings, cause);
    if (shrinker->trials.target != NULL) {
        return true;
    }
    if (first_guesses_choose(findings, NULL) == NULL) {
        return error_set(error, "%s has no failure of its pipeline to shrink: %s", path,
                         original->overall.summary);
    }
    struct interner seen = {0};
    struct buffer names = {0};
    for (const struct finding *finding = findings->items; finding < findings->items + findings->count;
         finding++) {
        size_t count = interner_count(&seen);
        if (finding->severity == SEVERITY_FAIL && interner_add(&seen, span_of(finding->cause)) == count &&
            first_guesses_choose(findings, finding->cause) != NULL) {
            buffer_separate(&names, ", ");
            buffer_add_text(&names, finding->cause);
        }
    }
    error_write(error, ERROR_INPUT, "--cause: %s has no failure of the cause '%s'; it has %s", path, cause,
                buffer_text(&names));
    buffer_free(&names);
    interner_free(&seen);
    return false;
}

static bool check_fresh_start(const struct pipeline *pipeline, struct error *error)
{
    return !pipeline_is_attached(pipeline) ||
           error_set(
               error,
               "each trial needs a new pipeline, and '%s' has no command that starts it; name a pipeline "
               "file that has a `command:` with --pipeline",
               pipeline->name);
}

static bool prepare(struct shrinker *shrinker, struct error *error)
{
    struct workflow *workflow = shrinker->workflow;
    struct replay_source *source = &shrinker->source;
    struct scenario_writer *writer = &shrinker->writer;
    if (!replay_source_open(source, workflow, shrinker->request->packet_path, error) ||
        !check_fresh_start(source->setup->pipeline, error) ||
        !judged_packet_judge(&source->original, workflow, error) || !choose_target(shrinker, error) ||
        !recorded_steps_open(&shrinker->recorded_steps, source->original.packet, source->setup, error) ||
        !restarts_infer(&shrinker->recorded_steps, source->original.judgement->analysis, error)) {
        return false;
    }
    const struct analysis *analysis = source->original.judgement->analysis;
    const struct finding *target = shrinker->trials.target;
    shrinker->trials.deadline_ms = shrinker->began_ms + shrinker->request->budget_ms;
    shrinker->result->original_events = analysis->ledger->input_count - analysis->ledger->closing_count;
    writer->setup = source->setup;
    writer->recorded = packet_setup_request(source->original.packet).attachments;
    writer->partition_counts = shrinker->recorded_steps.partition_counts;
    writer->name = arena_printf(&writer->arena, "shrunk-%s", target->cause);
    writer->description =
        arena_printf(&writer->arena, "Fails with %s. Cut down from the %" PRId64 " events of snapshot %.12s.",
                     target->cause, shrinker->result->original_events, analysis->snapshot_sha256);
    clock_catch_signals();
    return scenario_writer_prepare(writer, error) &&
           first_guesses_take(&shrinker->first_guesses, &shrinker->recorded_steps,
                              source->original.setup->contract, target, error) &&
           run_folder_make(workflow, writer->name, &shrinker->trials.packet_path, error) &&
           trial_topics_open(&shrinker->trials.topics, workflow, source->setup, writer->partition_counts,
                             error);
}

/* Leaves the guess in the input. One that is empty, too large, or the last again is skipped. */
static bool try_guess(struct shrinker *shrinker, enum guess guess, struct trial_script *last, bool *fails,
                      struct error *error)
{
    struct oracle oracle = trials_oracle(&shrinker->trials);
    struct shrink_input *input = &shrinker->input;
    bool needs_pauses = strcmp(shrinker->trials.target->check, "false_zero") == 0;
    shrink_input_free(input);
    if (!shrink_input_load(input, &shrinker->recorded_steps, &shrinker->first_guesses, guess, needs_pauses,
                           error)) {
        return false;
    }
    if (input->overflows) {
        return true;
    }
    uint64_t last_hash = span_hash(buffer_span(&last->text));
    trial_script_write(last, (struct step_subset){input});
    if (last->sends == 0 || (!last->can_pass && guess != GUESS_ALL) ||
        span_hash(buffer_span(&last->text)) == last_hash) {
        return true;
    }
    if (!oracle.try(oracle.context, last, fails, error)) {
        return false;
    }
    if (!*fails) {
        const struct observer *observer = &shrinker->workflow->observer;
        observer->step(observer->context,
                       span_of(arena_printf(&shrinker->workflow->arena, "trial %" PRId64 ": no %s with %s",
                                            shrinker->trials.count, shrinker->trials.target->cause,
                                            guess_names[guess])));
    }
    return true;
}

static const char *explain_absence(struct shrinker *shrinker, bool tried_all)
{
    struct arena *arena = &shrinker->workflow->arena;
    const char *why = !tried_all
                          ? "in any part of the input that there was time for; give it a longer --budget"
                      : shrinker->input.overflows
                          ? "in the parts that were tried, and the whole input is too large for a trial; "
                            "capture less with `reconcile --since --until`"
                          : "even with all the input; see what `replay` says";
    const char *summary = shrinker->trials.summary;
    return arena_printf(arena, "%s did not recur %s%s%s", shrinker->trials.target->cause, why,
                        summary != NULL ? ". The last trial: " : "", summary != NULL ? summary : "");
}

/* Of an input that fails. Sets the doubt if the failure needs the real events, and the user has not
 * asked for them. */
static bool redact_events(struct shrinker *shrinker, struct error *error)
{
    const struct replay_source *source = &shrinker->source;
    struct oracle oracle = trials_oracle(&shrinker->trials);
    bool is_real = redaction_is_needed(&shrinker->input, source->original.packet, source->original.setup);
    shrinker->result->has_real_events = is_real && shrinker->request->keeps_real_events;
    if (!is_real || shrinker->result->has_real_events) {
        return true;
    }
    bool ok = redaction_try(&shrinker->input, source->original.packet, source->original.setup,
                            shrinker->trials.target, &oracle, &shrinker->result->is_redacted, error);
    if (!shrinker->result->is_redacted) {
        shrinker->result->doubt =
            "the failure recurs with the real events, but not once they are redacted, so no scenario was "
            "written. Pass --real-events to write them as they are, personal data included";
    }
    return ok;
}

static bool search(struct shrinker *shrinker, struct error *error)
{
    struct oracle oracle = trials_oracle(&shrinker->trials);
    struct minimized *result = &shrinker->minimized;
    struct trial_script last = {0};
    bool fails = false;
    bool ok = true;
    enum guess guess = 0;
    for (; ok && !fails && guess < GUESS_COUNT &&
           (shrinker->trials.count == 0 || oracle.has_time(oracle.context));
         guess++) {
        ok = try_guess(shrinker, guess, &last, &fails, error);
    }
    if (ok && fails) {
        ok = redact_events(shrinker, error);
    } else {
        shrinker->result->doubt = explain_absence(shrinker, guess == GUESS_COUNT);
    }
    if (ok && shrinker->result->doubt == NULL) {
        oracle.tell(oracle.context, &last);
    }
    trial_script_free(&last);
    if (!ok || shrinker->result->doubt != NULL) {
        return ok;
    }
    if (!minimize_run(result, &shrinker->input, &oracle, error)) {
        struct error later;
        if (trials_write_file(&shrinker->trials, &result->script, false, &later)) {
            workflow_note(shrinker->workflow, "The smallest so far, not confirmed, is in ",
                          span_of(shrinker->trials.path));
        }
        return false;
    }
    shrinker->result->doubt =
        result->confirmed ? NULL : "it did not fail three times in a row: the failure depends on timing";
    return trials_write_file(&shrinker->trials, &result->script, result->confirmed, error);
}

static void fill_result(struct shrinker *shrinker)
{
    struct arena *arena = &shrinker->workflow->arena;
    struct shrink_result *result = shrinker->result;
    const struct trials *trials = &shrinker->trials;
    const struct minimized *minimized = &shrinker->minimized;
    const struct pipeline *pipeline = shrinker->source.setup->pipeline;
    struct buffer size = {0};
    trial_script_describe(&size, &minimized->script);
    result->size = arena_text(arena, buffer_span(&size));
    buffer_free(&size);
    result->cause = arena_text(arena, span_of(trials->target->cause));
    result->trials = trials->count;
    result->elapsed_ms = clock_steady_ms() - shrinker->began_ms;
    result->scenario_path = trials->path;
    result->events = trials->path != NULL ? (int64_t)minimized->script.sends : result->original_events;
    result->is_confirmed = minimized->confirmed;
    result->is_minimal = minimized->minimal;
    result->names_pipeline_file = trials->names_pipeline_file;
    if (!trials->names_pipeline_file && shrinker->workflow->trusts_packet && !pipeline->is_reference) {
        result->commands_folder = file_absolute(arena, pipeline->folder);
    }
    if (minimized->confirmed) {
        result->packet_path = trials->packet_path;
        result->report = arena_text(arena, buffer_span(&trials->report));
    }
}

bool shrink_run(struct shrink_result *result, struct workflow *workflow, const struct shrink_request *request,
                struct error *error)
{
    struct shrinker shrinker = {workflow, request, result, .trials = {workflow},
                                .began_ms = clock_steady_ms()};
    shrinker.trials.writer = &shrinker.writer;
    *result = (struct shrink_result){RUN_INCONCLUSIVE};
    bool ok = prepare(&shrinker, error) && search(&shrinker, error) &&
              (result->doubt != NULL || trials_keep_run(&shrinker.trials, &result->status, error));
    if (ok) {
        fill_result(&shrinker);
    }
    trials_close(&shrinker.trials);
    trial_script_free(&shrinker.minimized.script);
    scenario_writer_free(&shrinker.writer);
    shrink_input_free(&shrinker.input);
    free(shrinker.first_guesses.by_record);
    recorded_steps_close(&shrinker.recorded_steps);
    replay_source_close(&shrinker.source);
    return ok;
}
