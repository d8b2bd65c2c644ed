#include "workflow/suite.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "drill/preflight.h"
#include "workflow/clusters.h"
#include "workflow/fork_pool.h"
#include "workflow/judge_and_report.h"

struct suite {
    struct workflow *workflow;
    struct suite_request request;
    LIST(struct scenario_run) scenarios; /* each loaded with its first seed */
    enum cluster_kind kind;
    /* The cluster is only for the scenarios whose faults need real Kafka, and the rest start embedded ones.
     */
    bool is_mixed;
    struct cluster *cluster; /* NULL if each run is to start an embedded cluster of its own */
    struct suite_result *result;
    struct run_list *run_list;
    pid_t parent;
};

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
    bool ok = true;
    for (size_t i = 0; ok && i < suite->request.scenarios.count; i++) {
        ok = find_scenarios(&found, suite->request.scenarios.items[i], workflow->encoding, &workflow->arena,
                            error);
    }
    for (size_t i = 0; ok && i < found.count; i++) {
        LIST_PUSH(suite->scenarios, (struct scenario_run){0});
        struct scenario_run *run = &suite->scenarios.items[i];
        ok = scenario_run_load(run, workflow, found.items[i], suite->request.seed, error) &&
             check_seeds(suite, run, error);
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
    suite->is_mixed = suite->kind == CLUSTER_EMBEDDED && needs_kafka && suite->workflow->cluster.kind == NULL;
    suite->kind = suite->is_mixed ? CLUSTER_LOCAL : suite->kind;
    return ok;
}

bool suite_new(struct suite **out, struct workflow *workflow, const struct suite_request *request,
               struct error *error)
{
    struct suite *suite = memory_new(1, sizeof *suite);
    *suite = (struct suite){workflow, *request, .parent = getpid()};
    if (!load_scenarios(suite, error) || !choose_cluster(suite, error)) {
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
        free(suite);
    }
}

size_t suite_run_count(const struct suite *suite)
{
    return suite->scenarios.count * (size_t)suite->request.seeds;
}

static struct scenario_run *scenario_of(const struct suite *suite, size_t index)
{
    return &suite->scenarios.items[index / (size_t)suite->request.seeds];
}

static int64_t seed_of(const struct suite *suite, size_t index)
{
    return scenario_of(suite, index)->setup->scenario->seed + (int64_t)index % suite->request.seeds;
}

/* Gives the scenario itself for its first seed. Another seed is loaded into `later`, which the caller frees.
 */
static bool load_run(struct scenario_run **run, struct scenario_run *later, const struct suite *suite,
                     size_t index, struct workflow *workflow, struct error *error)
{
    struct scenario_run *first = scenario_of(suite, index);
    *run = seed_of(suite, index) == first->setup->scenario->seed ? first : later;
    return *run == first || scenario_run_load(later, workflow, first->source, seed_of(suite, index), error);
}

static bool runs_alone(void *context, size_t index)
{
    return scenario_run_must_be_alone(scenario_of(context, index));
}

/* Folders are made in order, so that two scenarios of one name are numbered the same way every time. */
static bool prepare(void *context, size_t index)
{
    struct suite *suite = context;
    const struct scenario_run *run = scenario_of(suite, index);
    struct suite_row *row = &suite->result->rows[index];
    *row = (struct suite_row){run->setup->scenario->name, run->source.operand, seed_of(suite, index)};
    if (suite->request.names_runs_by_seed) {
        row->name = arena_printf(&suite->workflow->arena, "%s-seed-%" PRId64, row->name, row->seed);
    }
    struct error error;
    if (!run_folder_make(suite->workflow, row->name, &row->result.packet_path, &error)) {
        enum run_status status = drill_job_fail(suite->workflow, row->name, &error).status;
        suite->result->status = GREATER(suite->result->status, status);
        return false;
    }
    return true;
}

static bool needs_suite_cluster(const struct suite *suite, const struct scenario_run *run)
{
    return !suite->is_mixed || run->needs.real_kafka != NULL;
}

/* Leaves `own` alone if the run is to use the suite's. A later seed may have drawn other faults than the
 * first. */
static bool open_own_cluster(struct cluster **own, const struct suite *suite, const struct scenario_run *run,
                             struct workflow *workflow, struct error *error)
{
    bool shares = suite->cluster != NULL && needs_suite_cluster(suite, run);
    return drill_check(&run->request, shares ? suite->kind : CLUSTER_EMBEDDED, error) &&
           (shares || clusters_open(own, workflow, CLUSTER_EMBEDDED, error));
}

static struct run_result drill(const struct suite *suite, size_t index, struct workflow *workflow)
{
    const struct suite_row *row = &suite->result->rows[index];
    size_t planned = suite->result->planned;
    const char *title =
        planned == 1 ? row->name
                     : arena_printf(&workflow->arena, "%s (%zu of %zu)", row->name, index + 1, planned);
    struct scenario_run later = {0};
    struct scenario_run *run = NULL;
    struct cluster *own = NULL;
    struct error error;
    struct run_result result = load_run(&run, &later, suite, index, workflow, &error) &&
                                       open_own_cluster(&own, suite, run, workflow, &error)
                                   ? scenario_run_drill(run, workflow, own != NULL ? own : suite->cluster,
                                                        title, row->result.packet_path)
                                   : drill_job_fail(workflow, row->name, &error);
    cluster_free(own);
    scenario_run_free(&later);
    return result;
}

static void run_task(void *context, size_t index, struct task_result *task, struct buffer *outline)
{
    const struct suite *suite = context;
    struct workflow workflow = *suite->workflow;
    workflow.arena = (struct arena){0};
    /* One of several is listed when it is finished, by the parent process, which also owns the cluster. */
    workflow.outline = suite->result->planned > 1 ? outline : NULL;
    workflow.temporary_cluster = getpid() == suite->parent ? workflow.temporary_cluster : NULL;
    struct run_result result = drill(suite, index, &workflow);
    task->status = result.status;
    (void)snprintf(task->summary, sizeof task->summary, "%s",
                   result.summary != NULL ? result.summary : "it could not be judged");
    arena_free(&workflow.arena);
}

static void finish(void *context, size_t index, const struct task_result *task, struct span outline)
{
    struct suite *suite = context;
    struct suite_row *row = &suite->result->rows[index];
    row->result.status = task->status;
    row->result.summary = arena_text(&suite->workflow->arena, span_of(task->summary));
    row->elapsed_ms = task->elapsed_ms;
    suite->result->status = GREATER(suite->result->status, task->status);
    suite->result->finished++;
    if (suite->result->planned > 1) {
        run_list_add(suite->run_list, row->name,
                     file_folder(&suite->workflow->arena, row->result.packet_path), outline,
                     row->result.summary);
    }
}

static bool write_index(struct suite *suite, struct error *error)
{
    struct arena *arena = &suite->workflow->arena;
    const char *folder = run_folder_parent(suite->workflow);
    const char *path = file_join(arena, folder, "index.html");
    for (int number = 2; file_exists(path); number++) {
        path = file_join(arena, folder, arena_printf(arena, "index-%d.html", number));
    }
    struct buffer page = {0};
    report_index(&page, suite->run_list, suite->result->planned);
    bool ok = file_write(path, buffer_span(&page), error);
    buffer_free(&page);
    suite->result->index_path = ok ? path : NULL;
    return ok;
}

static bool check_topics(const struct workflow *workflow, const struct drill_request *request,
                         struct cluster *cluster, struct error *error)
{
    struct buffer notes = {0};
    bool ok = drill_check_topics(request, cluster, error) && preflight_check(request, cluster, &notes, error);
    workflow_note(workflow, "preflight: ", buffer_span(&notes));
    buffer_free(&notes);
    return ok;
}

/* Finds every mistake that needs no cluster before it opens one. */
static bool open_cluster(struct suite *suite, struct error *error)
{
    struct drill_needs needs = {0};
    for (size_t i = 0; i < suite->scenarios.count; i++) {
        const struct scenario_run *run = &suite->scenarios.items[i];
        needs.ends_broker |= run->needs.ends_broker && needs_suite_cluster(suite, run);
        if (!drill_check(&run->request, suite->kind, error)) {
            return false;
        }
    }
    bool ok = workflow_check_history(suite->workflow, error);
    clock_catch_signals();
    ok = ok && clusters_open_to_drill(&suite->cluster, suite->workflow, suite->kind, &needs, error);
    for (size_t i = 0; ok && i < suite->scenarios.count; i++) {
        ok = check_topics(suite->workflow, &suite->scenarios.items[i].request, suite->cluster, error);
    }
    if (suite->kind == CLUSTER_EMBEDDED && suite->request.jobs > 1) {
        /* It lives in threads of this process, which a forked process would not have. */
        clusters_close(suite->workflow, &suite->cluster);
    }
    return ok;
}

bool suite_run(struct suite_result *result, struct suite *suite, struct error *error)
{
    struct workflow *workflow = suite->workflow;
    size_t count = suite_run_count(suite);
    struct run_list own_list = {0};
    *result = (struct suite_result){.rows = arena_new(&workflow->arena, count, sizeof *result->rows),
                                    .planned = count};
    suite->result = result;
    suite->run_list = workflow->run_list != NULL ? workflow->run_list : &own_list;
    bool ok = open_cluster(suite, error);
    if (ok) {
        fork_pool_run(&(struct tasks){workflow, count, LESSER((size_t)suite->request.jobs, count), suite,
                                      runs_alone, prepare, run_task, finish,
                                      suite->request.stops_at_failure});
        ok = count == 1 || result->finished == 0 || write_index(suite, error);
    }
    clusters_close(workflow, &suite->cluster);
    suite->run_list = NULL;
    run_list_release(&own_list);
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
              check_topics(workflow, &request, cluster, error);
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
        ok = load_run(&run, &later, suite, i, suite->workflow, error) &&
             visit(context, run->plan, run->setup, error) &&
             (!is_last_seed || dry_run_preflight(scenario_of(suite, i), suite->workflow, error));
        scenario_run_free(&later);
    }
    return ok;
}
