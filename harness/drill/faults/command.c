#include "base/clock.h"
#include "drill/faults/disruption.h"
#include "drill/pacing.h"

struct command_options {
    struct disruption disruption;
    const char *inject_command;
    const char *verify_command; /* may be NULL */
    const char *heal_command;
    int64_t timeout_ms; /* for each of those */
};

#define OPTION(member) offsetof(struct command_options, member)

static const struct key keys[] = {
    FAULT_KEY_INPUT,
    FAULT_KEY_AT,
    FAULT_KEY_FOR,
    DISRUPTION_KEY_HOLD("the wall time before the heal, at the end of its span; past_idle by default"),
    {"inject", read_text, OPTION(inject_command), "the shell command that breaks something", .required = true,
     .is_command = true},
    {"verify", read_text, OPTION(verify_command), "a command that succeeds once it is broken",
     .is_command = true},
    {"heal", read_text, OPTION(heal_command), "the command that fixes it, however the drill ends",
     .required = true, .is_command = true},
    {"timeout", read_duration, OPTION(timeout_ms), "how long each command may take; 1m by default",
     .least = 1},
    {0},
};

static void prepare(struct fault *fault)
{
    disruption_prepare(fault);
    ((struct command_options *)fault)->timeout_ms = MINUTE_MS;
}

enum {
    VERIFY_PAUSE_MS = 200
};

struct command_injection {
    struct injection injection;
    struct hooks hooks;
};

/* The pipeline's hooks, and PARITYDRILL_PID if the drill has started it. */
static struct hooks make_hooks(struct drill_state *drill)
{
    struct hooks hooks = *pipeline_process_hooks(drill->process);
    size_t count = 0;
    while (hooks.environment[count] != NULL) {
        count++;
    }
    const char **environment = arena_new(&drill->arena, count + 2, sizeof *environment);
    memcpy(environment, hooks.environment, count * sizeof *environment);
    const struct process *process = pipeline_process_tree(drill->process);
    /* The ID of a group that is empty may pass to an unrelated process. */
    pid_t id = process->id != 0 && process_count(process, true).living > 0 ? process->id : 0;
    environment[count] = id != 0 ? arena_printf(&drill->arena, "PARITYDRILL_PID=%d", (int)id) : NULL;
    hooks.environment = environment;
    return hooks;
}

static bool verify(struct injection *injection, const struct hooks *hooks, struct error *error)
{
    const struct command_options *options = (const struct command_options *)injection->options;
    int64_t deadline_ms = clock_steady_ms() + options->timeout_ms;
    struct error failure;
    while (hook_run_within(hooks, options->verify_command, options->timeout_ms, &failure) == NULL) {
        if (injection->drill->halted || clock_steady_ms() + VERIFY_PAUSE_MS > deadline_ms) {
            return clock_check(error) &&
                   injection_miss(injection, "its `verify` command never succeeded: %s", failure.message);
        }
        if (!pacing_wait_until(injection->drill, clock_steady_ms() + VERIFY_PAUSE_MS, error)) {
            return false;
        }
    }
    return true;
}

static bool inject(struct injection *injection, struct error *error)
{
    const struct command_options *options = (const struct command_options *)injection->options;
    struct hooks *hooks = &((struct command_injection *)injection)->hooks;
    struct error failure;
    *hooks = make_hooks(injection->drill);
    if (!pacing_flush(injection->drill, error) || !clock_check(error) ||
        !hook_save_heal(hooks, &injection->heal, "a command fault", options->heal_command,
                        options->timeout_ms, error)) {
        return false;
    }
    injection->in_force = true;
    pipeline_process_allow_failure(injection->drill->process, true);
    if (hook_run_within(hooks, options->inject_command, options->timeout_ms, &failure) == NULL) {
        return clock_check(error) &&
               injection_miss(injection, "its `inject` command failed: %s", failure.message);
    }
    return options->verify_command == NULL || verify(injection, hooks, error);
}

/* The events that it hit must have been sent before the heal. */
static bool observe(struct injection *injection, struct error *error)
{
    (void)error;
    (void)producer_wait(injection->drill->producer, SECOND_MS);
    return true;
}

static bool heal(struct injection *injection, struct error *error)
{
    const struct hooks *hooks = &((struct command_injection *)injection)->hooks;
    const struct command_options *options = (const struct command_options *)injection->options;
    return hook_heal(hooks, options->heal_command, options->timeout_ms, error) ||
           error_prefix(error, "the command fault's `heal` failed");
}

static const struct disruption_method method = {
    .size = sizeof(struct command_injection),
    .blockage = BLOCKAGE_POSSIBLE,
    .may_cause_failover = true,
    .inject = inject,
    .observe = observe,
    .heal = heal,
};

const struct fault_kind fault_command = {
    .name = "command",
    .summary = "One shell command breaks something, and another fixes it.",
    .keys = keys,
    .size = sizeof(struct command_options),
    .order = ORDER_WATCHES,
    .no_hits_note = DISRUPTION_NO_HITS,
    .prepare = prepare,
    .begin = disruption_begin,
    .take = disruption_take,
    .end = disruption_end,
    .disruption = &method,
};
