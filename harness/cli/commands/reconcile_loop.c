#include "cli/commands/reconcile_loop.h"

#include <unistd.h>

#include "base/clock.h"
#include "cli/flags/prometheus.h"
#include "history/position.h"
#include "workflow/continuous.h"

enum {
    KEEP = 20,
    SLEEP_SLICE_MS = 200
};

const struct flag continuous_flags[] = {
    {"--every", "DURATION", "with --since last: begin a pass this often, such as 5m, until a signal comes"},
    {"--keep", "N", "with --since last: how many packets of each verdict to keep (default: 20)"},
    {"--give-up-after", "DURATION",
     "with --since last: how long to try a window that cannot be judged (default: 24h)"},
    {0},
};

static bool check_flags(const struct invocation *invocation, bool is_continuous, struct error *error)
{
    for (const struct flag *flag = continuous_flags; !is_continuous && flag->name != NULL; flag++) {
        if (invocation_has(invocation, flag->name)) {
            return error_set(error, "%s needs --since last and --history FILE", flag->name);
        }
    }
    if (is_continuous && !invocation_has(invocation, "--history")) {
        return error_set(error, "--since last needs --history FILE, which keeps what has been judged");
    }
    if (is_continuous &&
        (invocation_has(invocation, "--sample") || invocation_has(invocation, "--baseline"))) {
        return error_set(error, "--since last judges every published row by its events, so it takes no "
                                "--sample or --baseline");
    }
    return true;
}

/* A pass may be abandoned at any moment. */
static void stop_watching(const struct error *error)
{
    (void)error;
    _exit(console_exit_code(RUN_PASSED));
}

/* A mistake in the flags or files ends the first pass, and with it the command. Later ones may be put right
 * while it runs. */
static bool repeat(struct invocation *invocation, struct continuous *continuous, int64_t every_ms,
                   struct error *error)
{
    struct workflow *workflow = &invocation->workflow;
    workflow->observer.stop_now = stop_watching;
    clock_catch_signals();
    for (bool is_first = true; clock_signal() == 0; is_first = false) {
        int64_t next_ms = clock_steady_ms() + every_ms;
        struct run_result result;
        bool ok = continuous_pass(&result, continuous, workflow, error);
        if (!ok && is_first && run_status_of_error(error) == RUN_INPUT_ERROR) {
            return false;
        }
        if (!ok && clock_signal() == 0) {
            (void)workflow_problem(workflow, error);
        }
        invocation->leaves_gauges = true;
        if ((ok || clock_signal() == 0) && !prometheus_flag_write(invocation, error)) {
            (void)workflow_problem(workflow, error);
        }
        arena_free(&workflow->arena);
        for (int64_t left_ms; clock_signal() == 0 && (left_ms = next_ms - clock_steady_ms()) > 0;) {
            clock_sleep(LESSER(left_ms, SLEEP_SLICE_MS));
        }
    }
    invocation->leaves_gauges = true;
    return true;
}

bool reconcile_loop_run(struct invocation *invocation, const struct reconcile_request *request,
                        struct error *error)
{
    struct continuous continuous = {request, POSITION_GIVE_UP_MS, KEEP};
    struct run_result result = {0};
    int64_t every_ms = 0;
    bool is_continuous = selection_is_continuous(&request->selection);
    if (!check_flags(invocation, is_continuous, error) ||
        !invocation_read(invocation, &(struct key){"--every", read_duration}, &every_ms, error) ||
        !invocation_read(invocation, &(struct key){"--give-up-after", read_duration}, &continuous.give_up_ms,
                         error) ||
        !invocation_read(invocation, &(struct key){"--keep", read_integer, .least = 1, .most = INT32_MAX},
                         &continuous.keep, error)) {
        return false;
    }
    if (invocation_has(invocation, "--every") && every_ms == 0) {
        return error_set(error, "--every must be more than 0");
    }
    bool ok = every_ms > 0    ? repeat(invocation, &continuous, every_ms, error)
              : is_continuous ? continuous_pass(&result, &continuous, &invocation->workflow, error)
                              : reconcile_run(&result, &invocation->workflow, request, error);
    continuous_release(&continuous);
    invocation->status = result.status;
    return ok;
}
