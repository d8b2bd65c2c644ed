#include "workflow/scenario_run.h"

#include <inttypes.h>

#include "base/clock.h"
#include "judge/expectation.h"
#include "poll/poller.h"
#include "wire/json/write.h"
#include "workflow/verdict_hooks.h"

static struct text_list gather_overrides(struct workflow *workflow, int64_t seed)
{
    struct text_list given = workflow->overrides;
    struct text_list overrides = {arena_new(&workflow->arena, given.count + 2, sizeof *given.items),
                                  given.count};
    for (size_t i = 0; i < given.count; i++) {
        overrides.items[i] = given.items[i];
    }
    if (seed != SEED_OWN) {
        overrides.items[overrides.count++] = arena_printf(&workflow->arena, "seed=%" PRId64, seed);
    }
    if (workflow->metrics.count > 0) {
        struct buffer list = {0};
        buffer_add_text(&list, "only_metrics=[");
        for (size_t i = 0; i < workflow->metrics.count; i++) {
            json_put_text(&list, NULL, workflow->metrics.items[i]);
        }
        overrides.items[overrides.count++] = arena_printf(&workflow->arena, "%s]", buffer_text(&list));
        buffer_free(&list);
    }
    return overrides;
}

static bool make_plan(struct scenario_run *run, struct error *error)
{
    struct plan *plan = NULL;
    if (!plan_new(&plan, run->setup, clock_wall_ms(), error)) {
        return false;
    }
    plan_free(run->plan);
    run->plan = plan;
    run->request.feed = drill_feed_of_plan(run->plan, run->setup->scenario);
    return true;
}

bool scenario_run_load(struct scenario_run *run, struct workflow *workflow, struct found_scenario source,
                       int64_t seed, const struct scenario_run *earlier, struct error *error)
{
    const struct setup_request request = {
        .sources[DOCUMENT_SCENARIO].path = source.path,
        .sources[DOCUMENT_PIPELINE].path = workflow->pipeline_path,
        .overrides = gather_overrides(workflow, seed),
        .encoding = workflow->encoding,
        .commands = earlier != NULL ? &earlier->setup->commands : NULL,
    };
    *run = (struct scenario_run){source};
    if (!setup_load(&run->setup, &request, error) || !expectation_check(run->setup, error) ||
        !workflow_check_queries(run->setup, error) || !poller_check(run->setup, error) ||
        !setup_fetch_schemas(run->setup, error)) {
        return false;
    }
    run->request = (struct drill_request){
        .setup = run->setup, .permissions = workflow->permissions, .acts_on_signals = true};
    return make_plan(run, error) && drill_add_needs(&run->request, &run->needs, error);
}

void scenario_run_free(struct scenario_run *run)
{
    plan_free(run->plan);
    setup_free(run->setup);
    *run = (struct scenario_run){0};
}

/* A table is a run's own only if it is found through one of the run's variables. */
static bool is_shared(const struct layout *layout)
{
    const char *place = layout->polling.command != NULL ? layout->polling.command : layout->polling.file;
    return layout->topic != NULL || (layout_is_polled(layout) && strstr(place, "PARITYDRILL_") == NULL);
}

/* One drill's `docker compose stop` would end another's pipeline, and its `setup:` empty another's table. */
static bool acts_on_shared(const char *command)
{
    return command != NULL && strstr(command, "PARITYDRILL_") == NULL;
}

bool scenario_run_shares(const struct scenario_run *run)
{
    const struct pipeline *pipeline = run->setup->pipeline;
    bool shares = pipeline->group != NULL || pipeline->input_topics[0] != NULL ||
                  pipeline->late_topic != NULL || pipeline->dead_letter_topic != NULL ||
                  acts_on_shared(pipeline->stop_command) || acts_on_shared(pipeline->setup_command) ||
                  acts_on_shared(pipeline->teardown_command);
    for (size_t i = 0; i < run->setup->contract->metric_count; i++) {
        shares |= is_shared(&pipeline->results[i]);
    }
    for (size_t i = 0; i < run->setup->undrilled_count; i++) {
        shares |= is_shared(&run->setup->undrilled[i].layout);
    }
    for (size_t i = 0; i < pipeline->chain_count; i++) {
        shares |= pipeline->chain[i].topic != NULL || pipeline->chain[i].group != NULL;
    }
    return shares;
}

bool scenario_run_must_be_alone(const struct scenario_run *run, enum cluster_kind kind)
{
    /* No two drills share an embedded cluster. */
    return scenario_run_shares(run) || (run->needs.ends_broker && kind != CLUSTER_EMBEDDED);
}

/* `start: now` means when the pipeline is ready, which may be long after the plan was checked. */
static bool run_from_now(void *context, struct step_sink sink, struct error *error)
{
    struct scenario_run *run = context;
    return make_plan(run, error) && plan_run(run->plan, sink, error);
}

static struct fault_fact read_fault(void *context, size_t index)
{
    return plan_fault(((struct scenario_run *)context)->plan, index);
}

struct run_result scenario_run_drill(struct scenario_run *run, struct workflow *workflow,
                                     struct cluster *cluster, const char *title, const char *packet_path)
{
    const struct scenario *scenario = run->setup->scenario;
    struct drill_job job = {"run", scenario->name, title, run->request, plan_expected_sends(run->plan)};
    if (job.request.feed.starts_now) {
        job.request.feed.context = run;
        job.request.feed.run = run_from_now;
        job.request.feed.fault = read_fault;
    }
    struct run_result result = drill_job_run(&job, workflow, cluster, packet_path);
    bool is_left_out = result.status == RUN_INCONCLUSIVE && result.packet_path == NULL;
    if (job.request.acts_on_signals && !is_left_out) {
        (void)verdict_hook_run(workflow, run->setup, scenario->name, &result, 0);
    }
    return result;
}
