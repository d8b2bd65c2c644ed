#include "workflow/suite_state.h"

#include <inttypes.h>

#include "base/clock.h"
#include "drill/preflight.h"
#include "workflow/clusters.h"
#include "workflow/gate.h"

static bool check_seeds(const struct suite *suite, const struct scenario_run *run, struct error *error)
{
    bool is_piped =
        strcmp(run->source.path, "-") == 0 || span_is(span_of(suite->workflow->pipeline_path), "-");
    if (suite->request.seeds > 1 && is_piped) {
        return error_set(error, "--seeds reads the files for each seed, so none can be standard input (-)");
    }
    return run->setup->scenario->seed <= INT64_MAX - (suite->request.seeds - 1) ||
           error_set(error, "--seeds would count past the largest seed; give a smaller --seed");
}

static bool load_scenarios(struct suite *suite, struct error *error)
{
    struct workflow *workflow = suite->workflow;
    struct found_scenarios found = {0};
    bool ok =
        !workflow->is_gate || strcmp(workflow->pipeline_path, "-") != 0 ||
        error_set(error,
                  "the gate reads the pipeline file for each scenario, so it cannot be standard input (-)");
    if (workflow->is_gate) {
        find_scenarios_of_gate(&found, &workflow->arena);
    }
    for (size_t i = 0; ok && i < suite->request.scenarios.count; i++) {
        ok = find_scenarios(&found, suite->request.scenarios.items[i], workflow->encoding, &workflow->arena,
                            error);
    }
    for (size_t i = 0; ok && i < found.count; i++) {
        LIST_PUSH(suite->scenarios, (struct scenario_run){0});
        struct scenario_run *run = &suite->scenarios.items[i];
        ok = scenario_run_load(run, workflow, found.items[i], suite->request.seed, i > 0 ? run - 1 : NULL,
                               error) &&
             check_seeds(suite, run, error) && (!workflow->is_gate || i > 0 || gate_check(run->setup, error));
    }
    free(found.items);
    return ok;
}

static bool choose_cluster(struct suite *suite, struct error *error)
{
    bool all_built_in = true;
    bool needs_kafka = false;
    for (size_t i = 0; i < suite->scenarios.count; i++) {
        all_built_in &= suite->scenarios.items[i].setup->pipeline->is_reference;
        needs_kafka |= suite->scenarios.items[i].needs.real_kafka != NULL;
    }
    bool ok = clusters_choose(suite->workflow, all_built_in ? CLUSTER_EMBEDDED : CLUSTER_LOCAL, &suite->kind,
                              error);
    suite->is_mixed = suite->kind == CLUSTER_EMBEDDED && needs_kafka &&
                      suite->workflow->cluster.kind == NULL && !suite->workflow->is_gate;
    suite->kind = suite->is_mixed ? CLUSTER_LOCAL : suite->kind;
    return ok;
}

/* Keeps those of this shard that apply. */
static bool choose_scenarios(struct suite *suite, struct error *error)
{
    struct arena *arena = &suite->workflow->arena;
    struct scenario_run *runs = suite->scenarios.items;
    size_t count = suite->scenarios.count;
    size_t *shards = arena_new(arena, count, sizeof *shards);
    bool ok = true;
    gate_deal_shards(runs, count, (size_t)GREATER(suite->request.shard_count, 1), shards);
    suite->scenarios.count = 0;
    for (size_t i = 0; i < count; i++) {
        bool is_ours = suite->request.shard_count == 0 || (int64_t)shards[i] + 1 == suite->request.shard;
        const char *reason = NULL;
        if (is_ours && suite->workflow->is_gate && (reason = gate_why_left_out(&runs[i])) == NULL) {
            ok = ok && gate_check_cluster(&runs[i], suite->kind, arena, &reason, error);
        }
        if (reason != NULL) {
            LIST_PUSH(suite->left_out,
                      (struct skipped_run){runs[i].source.operand, arena_text(arena, span_of(reason))});
        }
        if (is_ours && reason == NULL) {
            runs[suite->scenarios.count++] = runs[i];
        } else {
            scenario_run_free(&runs[i]);
        }
    }
    return ok && (suite->scenarios.count > 0 || suite->workflow->is_gate ||
                  error_set(error, "this shard has no scenario; use at most %zu shards", count));
}

bool suite_new(struct suite **out, struct workflow *workflow, const struct suite_request *request,
               struct error *error)
{
    struct suite *suite = memory_new(1, sizeof *suite);
    *suite = (struct suite){workflow, *request};
    workflow->is_gate = request->scenarios.count == 0;
    if (!load_scenarios(suite, error) || !choose_cluster(suite, error) || !choose_scenarios(suite, error)) {
        suite_free(suite);
        return false;
    }
    *out = suite;
    return true;
}

void suite_free(struct suite *suite)
{
    if (suite != NULL) {
        for (size_t i = 0; i < suite->scenarios.count; i++) {
            scenario_run_free(&suite->scenarios.items[i]);
        }
        free(suite->scenarios.items);
        free(suite->left_out.items);
        free(suite);
    }
}

size_t suite_run_count(const struct suite *suite)
{
    return suite->scenarios.count * (size_t)suite->request.seeds;
}

struct scenario_run *suite_scenario_of(const struct suite *suite, size_t index)
{
    return &suite->scenarios.items[index / (size_t)suite->request.seeds];
}

int64_t suite_seed_of(const struct suite *suite, size_t index)
{
    return suite_scenario_of(suite, index)->setup->scenario->seed + (int64_t)index % suite->request.seeds;
}

bool suite_load_run(struct scenario_run *run, const struct suite *suite, size_t index,
                    struct workflow *workflow, struct error *error)
{
    const struct scenario_run *first = suite_scenario_of(suite, index);
    return scenario_run_load(run, workflow, first->source, suite_seed_of(suite, index), first, error);
}

bool suite_find_run(struct scenario_run **run, struct scenario_run *later, const struct suite *suite,
                    size_t index, struct workflow *workflow, struct error *error)
{
    *run = index % (size_t)suite->request.seeds == 0 ? suite_scenario_of(suite, index) : later;
    return *run != later || suite_load_run(later, suite, index, workflow, error);
}

struct suite_result suite_list(const struct suite *suite)
{
    struct arena *arena = &suite->workflow->arena;
    size_t count = suite_run_count(suite);
    struct suite_result result = {
        .rows = arena_new(arena, count, sizeof *result.rows),
        .planned = count,
        /* Any run may turn out not to apply. */
        .left_out = arena_new(arena, suite->left_out.count + count, sizeof *result.left_out),
    };
    for (; result.left_out_count < suite->left_out.count; result.left_out_count++) {
        result.left_out[result.left_out_count] = suite->left_out.items[result.left_out_count];
    }
    for (size_t i = 0; i < count; i++) {
        const struct scenario_run *run = suite_scenario_of(suite, i);
        struct suite_row *row = &result.rows[i];
        *row = (struct suite_row){run->setup->scenario->name, run->source.operand, suite_seed_of(suite, i)};
        if (suite->request.names_runs_by_seed) {
            row->name = arena_printf(arena, "%s-seed-%" PRId64, row->name, row->seed);
        }
    }
    return result;
}

bool suite_check_topics(const struct workflow *workflow, const struct drill_request *request,
                        struct cluster *cluster, struct error *error)
{
    struct buffer notes = {0};
    bool ok = drill_check_topics(request, cluster, error) && preflight_check(request, cluster, &notes, error);
    workflow_note(workflow, "preflight: ", buffer_span(&notes));
    buffer_free(&notes);
    return ok;
}

/* A dry run writes nothing, and so needs no --allow-topic. */
static bool dry_run_preflight(const struct scenario_run *run, struct workflow *workflow, struct error *error)
{
    if (workflow->cluster.bootstrap == NULL || run->setup->pipeline->input_topics[0] == NULL) {
        return true;
    }
    struct drill_request request = run->request;
    struct cluster *cluster = NULL;
    request.permissions = (struct permissions){.irreversible = true, .any_topic = true};
    bool ok = drill_check(&request, CLUSTER_EXTERNAL, error) &&
              clusters_open(&cluster, workflow, CLUSTER_EXTERNAL, error) &&
              suite_check_topics(workflow, &request, cluster, error);
    if (ok) {
        workflow_note(workflow,
                      "preflight: ", span_of("passed; whether we may write shows only at the first send"));
    }
    cluster_free(cluster);
    return ok;
}

bool suite_dry_run(struct suite *suite, plan_visitor *visit, void *context, struct error *error)
{
    bool ok = true;
    clock_catch_signals();
    for (size_t i = 0; ok && i < suite_run_count(suite); i++) {
        struct scenario_run later = {0};
        struct scenario_run *run = NULL;
        bool is_last_seed = (i + 1) % (size_t)suite->request.seeds == 0;
        ok = suite_find_run(&run, &later, suite, i, suite->workflow, error) &&
             visit(context, run->plan, run->setup, error) &&
             (!is_last_seed || dry_run_preflight(suite_scenario_of(suite, i), suite->workflow, error));
        scenario_run_free(&later);
    }
    return ok;
}
