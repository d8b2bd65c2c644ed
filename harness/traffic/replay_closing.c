#include "traffic/replay_closing.h"

#include "base/random.h"
#include "traffic/closing.h"

int64_t replay_closing_seed(const struct scenario *scenario)
{
    enum {
        SEEDS = 1000000
    };
    return (scenario->seed % SEEDS + 1 + (int64_t)(random_mix((uint64_t)scenario->seed) % (SEEDS - 1))) %
           SEEDS;
}

static bool take(void *context, const struct step *step, struct error *error)
{
    struct plan_state *plan = context;
    if (step->kind != STEP_SEND) {
        return plan->sink.take(plan->sink.context, step, error);
    }
    plan->clock_ms = step->due_ms;
    return plan_state_send(plan, step, error);
}

bool replay_closing_play(struct step_source source, const struct setup *setup,
                         const int32_t *partition_counts, struct step_sink sink, struct error *error)
{
    struct scenario scenario = *setup->scenario;
    struct setup reseeded = *setup;
    scenario.seed = replay_closing_seed(setup->scenario);
    reseeded.scenario = &scenario;
    struct plan_state plan;
    bool ok = plan_state_open(&plan, &reseeded, partition_counts, error);
    plan.start_ms = GREATER(scenario.traffic.start_ms, 0);
    plan.end_ms = INT64_MAX;
    plan.clock_ms = TIME_NONE;
    ok = ok && plan_state_begin(&plan, sink, error) &&
         source.play(source.context, (struct step_sink){take, &plan}, error) && closing_send(&plan, error);
    plan_state_free(&plan);
    return ok;
}
