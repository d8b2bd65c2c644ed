#include "workflow/continuous.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "history/pass_lock.h"
#include "history/passes.h"
#include "history/position.h"
#include "history/resume_offsets.h"
#include "report/report.h"
#include "workflow/judge_and_report.h"
#include "workflow/verdict_hooks.h"

/* Only the files that a run writes, so that nothing of the user's goes with them. */
static void remove_run(const char *packet)
{
    struct arena arena = {0};
    const char *folder = file_folder(&arena, packet);
    (void)unlink(packet);
    (void)unlink(arena_printf(&arena, "%s-journal", packet));
    for (const struct report_file *file = report_files; file->name != NULL; file++) {
        (void)unlink(file_join(&arena, folder, file->name));
    }
    (void)rmdir(folder);
    arena_free(&arena);
}

static void select_from_positions(struct selection *selection, struct history *history, const char *source,
                                  const struct contract *contract)
{
    for (size_t i = 0; i < contract->metric_count; i++) {
        const struct metric *metric = &contract->metrics[i];
        struct position_state state = position_read(history, source, contract->name, metric->name);
        selection->continues |= state.judged_until_ms != TIME_NONE;
        /* The windows may have had another size when the position was stored. */
        selection->windows[i].since_ms = state.since_ms == TIME_NONE || metric->query != NULL
                                             ? state.since_ms
                                             : grid_floor(&metric->grid, state.since_ms);
        if (state.read_from_ms != TIME_NONE) {
            selection->read_from_ms = LESSER(selection->read_from_ms, state.read_from_ms);
        }
    }
}

/* The folder bears the time, since the name of one that was pruned must not come back. */
static bool begin_pass(struct run_result *result, struct selection *selection, const struct setup *setup,
                       const char *source, struct workflow *workflow, struct error *error)
{
    struct arena *arena = &workflow->arena;
    struct history *history = NULL;
    struct civil now = calendar_split(clock_wall_ms());
    const char *name =
        arena_printf(arena, "%.160s-%04d%02d%02dT%02d%02d%02d.%03dZ", setup->pipeline->name, (int)now.year,
                     now.month, now.day, now.hour, now.minute, now.second, now.millisecond);
    bool ok = history_open(&history, workflow->history, HISTORY_CREATE, error) &&
              run_folder_make(workflow, name, &result->packet_path, error);
    if (ok) {
        const char *unfinished =
            passes_begin(history, source, file_absolute(arena, file_folder(arena, result->packet_path)));
        if (unfinished != NULL) {
            remove_run(file_join(arena, unfinished, "packet.db"));
        }
        select_from_positions(selection, history, source, setup->contract);
        selection->resume = resume_offsets_read(history, source, arena);
    }
    return history_close(history, ok, error);
}

/* No transaction is open while a command runs, since it may take minutes, or use the history itself. */
static bool send_alerts(const struct continuous *continuous, const char *source, struct workflow *workflow,
                        struct error *error)
{
    static const enum run_status statuses[] = {[RUN_EVENT_FAIL] = RUN_FAILED,
                                               [RUN_EVENT_INCONCLUSIVE] = RUN_INCONCLUSIVE,
                                               [RUN_EVENT_ERROR] = RUN_ENVIRONMENT_ERROR};
    const struct setup *setup = continuous->setup;
    struct pass_alert alert = {0};
    bool was_sent = false;
    for (;;) {
        struct history *history = NULL;
        if (!history_open(&history, workflow->history, HISTORY_CHANGE, error)) {
            return false;
        }
        passes_finish_alert(history, alert.id, was_sent);
        bool has_alert =
            clock_signal() == 0 && passes_next_alert(history, source, alert.id, &workflow->arena, &alert);
        if (!has_alert) {
            passes_prune(history, source, continuous->keep, remove_run);
        }
        bool ok = history_close(history, true, error);
        if (!ok || !has_alert) {
            return ok;
        }
        was_sent = verdict_hook_run(workflow, setup, setup->pipeline->name,
                                    &(struct run_result){statuses[alert.event], alert.summary, alert.packet},
                                    alert.id);
    }
}

/* An error must be heard of even if it is the history's. */
static void record_error(const struct continuous *continuous, const char *source, struct workflow *workflow,
                         const char *message)
{
    struct history *history = NULL;
    struct error ignored;
    bool ok = history_open(&history, workflow->history, HISTORY_CHANGE, &ignored);
    if (ok) {
        passes_record_error(history, source, message);
    }
    if (!history_close(history, ok, &ignored) && !continuous->is_in_error) {
        (void)verdict_hook_run(workflow, continuous->setup, continuous->setup->pipeline->name,
                               &(struct run_result){RUN_ENVIRONMENT_ERROR, message}, 0);
    }
}

bool continuous_pass(struct run_result *result, struct continuous *continuous, struct workflow *workflow,
                     struct error *error)
{
    struct setup *setup = NULL;
    struct selection selection;
    *result = (struct run_result){0};
    bool ok = reconcile_load(&setup, &selection, workflow, continuous->request, error);
    if (setup != NULL) {
        setup_free(continuous->setup);
        continuous->setup = setup;
    }
    if (continuous->setup == NULL) {
        return false;
    }
    const char *source = history_reconcile_source(&workflow->arena, continuous->setup->pipeline->name);
    int lock = -1;
    struct error later;
    selection.give_up_ms = continuous->give_up_ms;
    clock_catch_signals();
    ok =
        (ok || file_is_regular(workflow->history)) &&
        pass_lock_take(&lock, workflow->history, source, ok ? error : &later) && ok &&
        begin_pass(result, &selection, continuous->setup, source, workflow, error) &&
        reconcile_read_and_judge(result, workflow, continuous->request, continuous->setup, &selection, error);
    if (!ok && clock_signal() == 0) {
        record_error(continuous, source, workflow, error->message);
    }
    continuous->is_in_error = !ok;
    if (lock >= 0) {
        ok = send_alerts(continuous, source, workflow, ok ? error : &later) && ok;
        (void)close(lock);
    }
    return ok;
}

void continuous_release(struct continuous *continuous)
{
    setup_free(continuous->setup);
}
