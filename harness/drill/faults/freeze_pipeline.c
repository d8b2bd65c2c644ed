#include <inttypes.h>
#include <signal.h>

#include "base/clock.h"
#include "drill/faults/disruption.h"
#include "drill/pacing.h"

static const struct key keys[] = {
    FAULT_KEY_INPUT,
    FAULT_KEY_AT,
    FAULT_KEY_FOR,
    DISRUPTION_KEY_HOLD("the wall time that it stays frozen at the end of its span; past_idle by default"),
    {0},
};

static const char *fit(struct fault *fault)
{
    return pipeline_can_freeze(fault->plan->setup->pipeline)
               ? NULL
               : "the pipeline is no child of the drill, and has no `freeze:` and `thaw:` commands";
}

enum {
    STOP_TIMEOUT_MS = 10000,
    IN_FLIGHT_MS = 250 /* for what it had already published to arrive */
};

struct freeze {
    struct injection injection;
    struct position *ends; /* of the input, once it was frozen */
    int64_t outputs;
};

static bool stop_process(struct injection *injection, struct error *error)
{
    struct drill_state *drill = injection->drill;
    struct process *process = pipeline_process_tree(drill->process);
    injection->in_force = true;
    for (int64_t deadline_ms = clock_steady_ms() + STOP_TIMEOUT_MS; !process_freeze(process);
         clock_sleep(1)) {
        if (!process_has_survivors(process) || clock_steady_ms() > deadline_ms) {
            return injection_miss(injection, "SIGSTOP did not stop the pipeline's processes");
        }
    }
    return clock_check(error);
}

static bool ask_to_freeze(struct injection *injection, struct error *error)
{
    struct drill_state *drill = injection->drill;
    const struct hooks *hooks = pipeline_process_hooks(drill->process);
    if (!hook_save_heal(hooks, &injection->heal, "a frozen pipeline", drill->pipeline->thaw_command, 0,
                        error)) {
        return false;
    }
    injection->in_force = true;
    pipeline_process_allow_failure(drill->process, true);
    if (hook_run(hooks, drill->pipeline->freeze_command, error) == NULL) {
        return error_prefix(error, "the pipeline's `freeze:` command failed");
    }
    return pacing_wait_until(drill, clock_steady_ms() + IN_FLIGHT_MS, error) &&
           drill_state_catch_up(drill, error);
}

static bool inject(struct injection *injection, struct error *error)
{
    struct freeze *freeze = (struct freeze *)injection;
    struct drill_state *drill = injection->drill;
    if (!pipeline_can_freeze(drill->pipeline)) {
        return injection_miss(injection,
                              "the pipeline is no child of the drill, and has no `freeze:` command");
    }
    if (!(drill->pipeline->freeze_command != NULL ? ask_to_freeze(injection, error)
                                                  : stop_process(injection, error))) {
        return false;
    }
    freeze->outputs = drill->outputs_seen;
    freeze->ends =
        arena_copy(&drill->arena, drill->committed, drill->input_partition_count, sizeof *drill->committed);
    return admin_offsets(drill->admin, OFFSETS_END, freeze->ends, drill->input_partition_count, error);
}

/* A command may freeze nothing, and a stopped process may be no more than a client of the real job. */
static bool observe(struct injection *injection, struct error *error)
{
    const struct freeze *freeze = (struct freeze *)injection;
    struct drill_state *drill = injection->drill;
    if (!pacing_flush(drill, error) || !drill_state_catch_up(drill, error) ||
        !drill_state_sample(drill, error)) {
        return false;
    }
    for (size_t i = 0; i < drill->input_partition_count; i++) {
        if (drill->committed[i].offset > freeze->ends[i].offset) {
            return injection_miss(
                injection,
                "the pipeline was not frozen: its group went on to offset %" PRId64
                " of partition %s; give it `freeze:` and `thaw:` commands that reach the job",
                drill->committed[i].offset, partition_index_text(&drill->partitions, i, &drill->arena));
        }
    }
    return drill->pipeline->freeze_command == NULL || drill->outputs_seen == freeze->outputs ||
           injection_miss(injection,
                          "the pipeline was not frozen: it went on publishing after its `freeze:` command");
}

static bool heal(struct injection *injection, struct error *error)
{
    struct drill_state *drill = injection->drill;
    if (drill->pipeline->freeze_command == NULL) {
        process_signal(pipeline_process_tree(drill->process), SIGCONT);
        return true;
    }
    return hook_heal(pipeline_process_hooks(drill->process), drill->pipeline->thaw_command, 0, error) ||
           error_prefix(error, "the pipeline's `thaw:` command failed");
}

static const struct disruption_method method = {
    .size = sizeof(struct freeze),
    .blockage = BLOCKAGE_CERTAIN,
    .inject = inject,
    .observe = observe,
    .heal = heal,
};

const struct fault_kind fault_freeze_pipeline = {
    .name = "freeze_pipeline",
    .summary = "The pipeline stands still while events go on coming, and then has to catch up.",
    .keys = keys,
    .size = sizeof(struct disruption),
    .order = ORDER_WATCHES,
    .no_hits_note = DISRUPTION_NO_HITS,
    .prepare = disruption_prepare,
    .fit = fit,
    .begin = disruption_begin,
    .take = disruption_take,
    .end = disruption_end,
    .disruption = &method,
};
