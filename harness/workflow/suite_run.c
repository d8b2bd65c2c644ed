#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "workflow/clusters.h"
#include "workflow/judge_and_report.h"
#include "workflow/side_by_side.h"
#include "workflow/suite_state.h"

enum {
    /* With fewer runs, the trial of running side by side would take as long as it saves. */
    SIDE_BY_SIDE_RUNS_LEAST = 5,
    /* The built-in pipeline is small, and a drill of it mostly waits. */
    BUILT_IN_JOBS_PER_CORE = 3
};

struct suite_runner {
    const struct suite *suite;
    struct workflow *workflow;
    size_t count;
    struct suite_row *rows; /* by run; the result has those that are not left out */
    struct suite_result *result;
    struct run_list *run_list;
    struct cluster *cluster; /* NULL if each run is to start an embedded cluster of its own */
    pid_t parent;
    bool one_at_a_time;
};

static bool is_built_in(const struct suite *suite)
{
    const struct pipeline *pipeline = suite->scenarios.items[0].setup->pipeline;
    return pipeline->is_reference && pipeline->command == NULL;
}

static size_t count_jobs(const struct suite *suite)
{
    size_t cores = resources_threads((struct resources){0});
    return suite->request.jobs != JOBS_AS_SAFE ? (size_t)suite->request.jobs
           : is_built_in(suite)                ? BUILT_IN_JOBS_PER_CORE * cores
                                               : cores;
}

static bool lists_runs(const struct suite_runner *runner)
{
    return runner->count > 1 || runner->workflow->is_gate;
}

static bool runs_alone(void *context, size_t index)
{
    const struct suite_runner *runner = context;
    return runner->one_at_a_time || (runner->workflow->is_gate && index == 0) ||
           scenario_run_must_be_alone(suite_scenario_of(runner->suite, index), runner->suite->kind);
}

/* Folders are made in order, so that two scenarios of one name are numbered the same way every time. */
static bool prepare(void *context, size_t index)
{
    struct suite_runner *runner = context;
    struct suite_row *row = &runner->rows[index];
    struct error error;
    if (runner->result->shortfall != NULL) {
        return false;
    }
    if (!run_folder_make(runner->workflow, row->name, &row->result.packet_path, &error)) {
        enum run_status status = drill_job_fail(runner->workflow, row->name, &error).status;
        runner->result->status = GREATER(runner->result->status, status);
        return false;
    }
    return true;
}

static bool needs_suite_cluster(const struct suite *suite, const struct scenario_run *run)
{
    return !suite->is_mixed || run->needs.real_kafka != NULL;
}

/* A later seed may have drawn other faults than the first, so the cluster is checked again. */
static struct run_result drill(const struct suite_runner *runner, struct scenario_run *run,
                               struct workflow *workflow, const char *title, const char *packet_path)
{
    bool shares = runner->cluster != NULL && needs_suite_cluster(runner->suite, run);
    struct cluster *own = NULL;
    struct error error;
    struct run_result result =
        drill_check(&run->request, shares ? runner->suite->kind : CLUSTER_EMBEDDED, &error) &&
                (shares || clusters_open(&own, workflow, CLUSTER_EMBEDDED, &error))
            ? scenario_run_drill(run, workflow, shares ? runner->cluster : own, title, packet_path)
            : drill_job_fail(workflow, run->setup->scenario->name, &error);
    cluster_free(own);
    return result;
}

static void set_task_result(struct task_result *task, struct run_result result)
{
    task->status = result.status;
    (void)snprintf(task->summary, sizeof task->summary, "%s",
                   result.summary != NULL ? result.summary : "it could not be judged");
}

static void run_task(void *context, size_t index, struct task_result *task, struct buffer *outline)
{
    const struct suite_runner *runner = context;
    const struct suite_row *row = &runner->rows[index];
    struct workflow workflow = *runner->workflow;
    workflow.arena = (struct arena){0};
    /* One of several is listed when it is finished, by the parent process, which also owns the cluster. */
    workflow.outline = lists_runs(runner) ? outline : NULL;
    workflow.temporary_cluster = getpid() == runner->parent ? workflow.temporary_cluster : NULL;
    const char *title = runner->count == 1 ? row->name
                                           : arena_printf(&workflow.arena, "%s (%zu of %zu)", row->name,
                                                          index + 1, runner->count);
    struct scenario_run later = {0};
    struct scenario_run *run = NULL;
    struct error error;
    if (suite_find_run(&run, &later, runner->suite, index, &workflow, &error)) {
        run->request.observed = &task->observed;
        set_task_result(task, drill(runner, run, &workflow, title, row->result.packet_path));
    } else {
        set_task_result(task, drill_job_fail(&workflow, row->name, &error));
    }
    scenario_run_free(&later);
    arena_free(&workflow.arena);
}

static void repeat_first(void *context, struct workflow *workflow, const char *packet_path,
                         struct task_result *task)
{
    const struct suite_runner *runner = context;
    struct scenario_run run;
    struct error error;
    if (suite_load_run(&run, runner->suite, 0, workflow, &error)) {
        run.request.acts_on_signals = false;
        set_task_result(task, drill(runner, &run, workflow, "", packet_path));
    } else {
        task->status = run_status_of_error(&error);
    }
    scenario_run_free(&run);
}

static void show_step(const struct suite_runner *runner, const char *line)
{
    runner->workflow->observer.step(runner->workflow->observer.context, span_of(line));
}

/* The gate's first run is alone, and decides how the others are run. */
static void learn_from_first(struct suite_runner *runner, const struct task_result *first)
{
    const struct suite *suite = runner->suite;
    if (!first->observed.did_work && runner->count > 1) {
        runner->result->shortfall =
            "the gate stopped, since in its first scenario the pipeline did not start, "
            "or committed and published nothing";
        return;
    }
    if (suite->request.jobs != JOBS_AS_SAFE || is_built_in(suite)) {
        return;
    }
    runner->one_at_a_time = runner->count < SIDE_BY_SIDE_RUNS_LEAST || count_jobs(suite) == 1 ||
                            (suite->request.stops_at_failure && first->status == RUN_FAILED);
    if (runner->one_at_a_time) {
        return;
    }
    const char *obstacle =
        scenario_run_shares(suite_scenario_of(suite, 0))
            ? "the pipeline file names a topic, a group, a table or a command that all drills would share"
            : side_by_side_find_obstacle(
                  &(struct side_by_side_trial){runner->workflow, first, repeat_first, runner});
    runner->one_at_a_time = obstacle != NULL;
    if (obstacle != NULL && clock_signal() == 0) {
        show_step(runner,
                  arena_printf(&runner->workflow->arena,
                               "Running one scenario at a time: %s. --jobs overrides this.", obstacle));
    }
}

static void finish(void *context, size_t index, const struct task_result *task, struct span outline)
{
    struct suite_runner *runner = context;
    struct suite_result *result = runner->result;
    struct arena *arena = &runner->workflow->arena;
    bool is_gate = runner->workflow->is_gate;
    struct suite_row *row = &runner->rows[index];
    const char *folder = file_folder(arena, row->result.packet_path);
    row->result.status = task->status;
    row->result.summary = arena_text(arena, span_of(task->summary));
    row->elapsed_ms = task->elapsed_ms;
    bool is_left_out = is_gate && task->status == RUN_INCONCLUSIVE && task->observed.cannot_apply[0] != '\0';
    if (is_left_out) {
        file_remove_tree(folder);
        result->left_out[result->left_out_count++] = (struct skipped_run){row->name, row->result.summary};
        struct suite_row *gap = &result->rows[result->finished];
        memmove(gap, gap + 1, (--result->planned - result->finished) * sizeof *gap);
    } else {
        result->rows[result->finished++] = *row;
        result->status = GREATER(result->status, task->status);
    }
    if (lists_runs(runner) && !is_left_out) {
        run_list_add(runner->run_list, row->name, folder, outline, row->result.summary, row->elapsed_ms);
    }
    if (is_gate) {
        show_step(runner, arena_printf(arena, "[%zu/%zu] %s: %s, %.1fs", index + 1, runner->count, row->name,
                                       is_left_out ? "left out" : run_status_names[task->status],
                                       (double)row->elapsed_ms / SECOND_MS));
    }
    if (is_gate && index == 0 && clock_signal() == 0) {
        learn_from_first(runner, task);
    }
}

static const char *index_path(const struct suite_runner *runner)
{
    return file_join(&runner->workflow->arena, run_folder_parent(runner->workflow),
                     runner->workflow->index_page);
}

static bool write_index(const struct suite_runner *runner, struct error *error)
{
    struct buffer page = {0};
    report_index(&page, runner->run_list, runner->result->planned);
    bool ok = file_write(index_path(runner), buffer_span(&page), error);
    buffer_free(&page);
    return ok;
}

/* Each report links to the index, so its name is taken before the first is written. */
static bool begin_index(struct suite_runner *runner, struct error *error)
{
    struct workflow *workflow = runner->workflow;
    workflow->index_page = "index.html";
    for (int number = 2; file_exists(index_path(runner)); number++) {
        workflow->index_page = arena_printf(&workflow->arena, "index-%d.html", number);
    }
    return run_folder_make_parent(workflow, error) && write_index(runner, error);
}

static bool finish_index(struct suite_runner *runner, struct error *error)
{
    if (runner->result->finished == 0) {
        (void)unlink(index_path(runner));
        return true;
    }
    bool ok = write_index(runner, error);
    runner->result->index_path = ok ? index_path(runner) : NULL;
    return ok;
}

/* CI looks for them by name, so they replace those of an earlier gate. Shards may share a folder. */
static bool write_gate_files(const struct suite_runner *runner, const char *shortfall, struct error *error)
{
    static const struct {
        const char *stem, *suffix;
        void (*write)(struct buffer *out, const struct run_list *list, const char *shortfall);
    } files[] = {{"junit", "xml", report_gate_junit}, {"summary", "md", report_gate_markdown}};
    struct arena *arena = &runner->workflow->arena;
    const struct suite_request *request = &runner->suite->request;
    const char *folder = run_folder_parent(runner->workflow);
    const char *shard = request->shard_count > 0 ? arena_printf(arena, "-%d", (int)request->shard) : "";
    struct buffer text = {0};
    bool ok = run_folder_make_parent(runner->workflow, error);
    for (size_t i = 0; ok && i < COUNT_OF(files); i++) {
        text.length = 0;
        files[i].write(&text, runner->run_list, shortfall);
        ok = file_write(arena_printf(arena, "%s/%s%s.%s", folder, files[i].stem, shard, files[i].suffix),
                        buffer_span(&text), error);
    }
    buffer_free(&text);
    return ok;
}

/* A gate passes only if it judged something, and all that it set out to. */
static bool close_gate(struct suite_runner *runner, struct error *error)
{
    struct suite_result *result = runner->result;
    if (result->planned == 0) {
        result->shortfall = "the gate judged nothing, since it has no scenario that applies";
    } else if (result->shortfall == NULL && result->finished < result->planned &&
               result->status != RUN_FAILED) {
        result->shortfall = "the gate stopped before it had run every scenario";
    }
    if (result->shortfall != NULL) {
        result->status = GREATER(result->status, RUN_INCONCLUSIVE);
    }
    for (size_t i = 0; i < result->left_out_count; i++) {
        run_list_skip(runner->run_list, result->left_out[i].name, result->left_out[i].reason);
    }
    for (size_t i = result->finished; i < result->planned; i++) {
        run_list_skip(runner->run_list, result->rows[i].name, "not started, since the gate stopped");
    }
    return write_gate_files(runner, result->shortfall, error);
}

/* Finds every mistake that needs no cluster before it opens one. */
static bool open_cluster(struct suite_runner *runner, struct error *error)
{
    const struct suite *suite = runner->suite;
    struct drill_needs needs = {0};
    for (size_t i = 0; i < suite->scenarios.count; i++) {
        const struct scenario_run *run = &suite->scenarios.items[i];
        needs.ends_broker |= run->needs.ends_broker && needs_suite_cluster(suite, run);
        if (!drill_check(&run->request, suite->kind, error)) {
            return false;
        }
    }
    bool ok = workflow_check_history(runner->workflow, error) &&
              (!runner->workflow->is_gate || write_gate_files(runner, "the gate did not finish", error));
    clock_catch_signals();
    ok = ok && clusters_open_to_drill(&runner->cluster, runner->workflow, suite->kind, &needs, error);
    for (size_t i = 0; ok && i < suite->scenarios.count; i++) {
        ok = suite_check_topics(runner->workflow, &suite->scenarios.items[i].request, runner->cluster, error);
    }
    if (suite->kind == CLUSTER_EMBEDDED && count_jobs(suite) > 1) {
        /* It lives in threads of this process, which a forked process would not have. */
        clusters_close(runner->workflow, &runner->cluster);
    }
    return ok;
}

bool suite_run(struct suite_result *result, struct suite *suite, struct error *error)
{
    struct workflow *workflow = suite->workflow;
    struct run_list own_list = {0};
    *result = suite_list(suite);
    struct suite_runner runner = {
        suite,
        workflow,
        result->planned,
        arena_copy(&workflow->arena, result->rows, result->planned, sizeof *result->rows),
        result,
        workflow->run_list != NULL ? workflow->run_list : &own_list,
        .parent = getpid()};
    bool ok = runner.count == 0 ||
              (open_cluster(&runner, error) && (!lists_runs(&runner) || begin_index(&runner, error)));
    if (ok && runner.count > 0) {
        fork_pool_run(&(struct tasks){workflow, runner.count, LESSER(count_jobs(suite), runner.count),
                                      &runner, runs_alone, prepare, run_task, finish,
                                      suite->request.stops_at_failure});
    }
    ok = ok && (!workflow->is_gate || close_gate(&runner, error)) &&
         (workflow->index_page == NULL || finish_index(&runner, error));
    clusters_close(workflow, &runner.cluster);
    run_list_release(&own_list);
    return ok;
}
