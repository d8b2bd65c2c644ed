#include "traffic/draw.h"

struct crash {
    struct fault fault;
    enum crash_kind how;
    int64_t events;
    int64_t wait_ms;
    bool restarted;
};

static const struct key keys[] = {
    FAULT_KEY_INPUT,
    FAULT_KEY_AT,
    {"how", read_choice, offsetof(struct crash, how), "kill, with no warning, or stop; kill by default",
     .choices = crash_kind_names},
    {"events", read_integer, offsetof(struct crash, events),
     "how many events that count are sent between `at` and the crash; 200 by default", .most = 100000000},
    {"wait", read_duration, offsetof(struct crash, wait_ms),
     "the wall time that the pipeline has for those events; 50ms by default"},
    {0},
};

static void prepare(struct fault *fault)
{
    struct crash *crash = (struct crash *)fault;
    fault->for_ms = FOR_THE_REST;
    crash->events = 200;
    crash->wait_ms = 50;
}

static const char *fit(struct fault *fault)
{
    return pipeline_can_restart(fault->plan->setup->pipeline)
               ? NULL
               : "the pipeline was not started by the drill, and has no `restart:` command";
}

static bool crash_now(struct crash *crash, struct error *error)
{
    struct plan_state *plan = crash->fault.plan;
    crash->restarted = true;
    return plan_state_act(plan, STEP_WAIT, crash->wait_ms, error) &&
           plan_state_act(plan, crash->how == CRASH_KILL ? STEP_KILL : STEP_STOP, 0, error) &&
           plan_state_act(plan, STEP_RESTART, 0, error) &&
           fault_announce(&crash->fault, STEP_FAULT_END, error);
}

static bool begin(struct fault *fault, struct error *error)
{
    struct crash *crash = (struct crash *)fault;
    return fault_announce(fault, STEP_FAULT_BEGIN, error) && (crash->events > 0 || crash_now(crash, error));
}

/* Its hits are the events in flight; with none asked for, the first that the new process must handle. */
static bool take(struct fault *fault, const struct step *send, struct error *error)
{
    struct crash *crash = (struct crash *)fault;
    if (!fault->begun || (crash->restarted && fault->hits > 0)) {
        return fault_forward(fault, send, error);
    }
    return fault_count(fault, send, error) && fault_forward(fault, send, error) &&
           (crash->restarted || fault->hits < crash->events || crash_now(crash, error));
}

static bool end(struct fault *fault, struct error *error)
{
    struct crash *crash = (struct crash *)fault;
    return crash->restarted || crash_now(crash, error);
}

static void draw_options(struct draw *draw)
{
    buffer_printf(&draw->text, ", how: %s", draw_between(draw, 0, 2) == 0 ? "stop" : "kill");
    draw_add_number(draw, "events", 0, 300, "");
}

const struct fault_kind fault_crash_pipeline = {
    .name = "crash_pipeline",
    .summary = "The pipeline is killed or stopped with events in flight, and started again.",
    .keys = keys,
    .size = sizeof(struct crash),
    .order = ORDER_WATCHES,
    .crashes = true,
    .no_hits_note = "no event that counts came after `at`; begin it sooner",
    .prepare = prepare,
    .fit = fit,
    .begin = begin,
    .take = take,
    .end = end,
    .is_drawn = true,
    .draw = draw_options,
};
