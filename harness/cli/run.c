#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/asset.h"
#include "base/clock.h"
#include "base/file.h"
#include "checks/expectation.h"
#include "cli/conduct.h"
#include "cli/connection.h"
#include "cli/rehearsal.h"
#include "poll/poller.h"

static const struct flag run_flags[] = {
    {"--pipeline", "FILE", "drill this pipeline in place of each scenario's own"},
    {"--seed", "N", "use this seed in place of each scenario's own"},
    {"--dry-run", NULL, "show what would be sent, and send nothing"},
    {0},
};

struct job {
    struct setup *setup;
    struct plan *plan;
    struct drill_request request;
};

/* A file if there is one of that name, and else a stock scenario. */
static bool find_scenario(struct arena *arena, const char *operand, const char **path, struct error *error)
{
    static const char folder[] = "scenarios/";
    struct stat status;
    *path = operand;
    if (strcmp(operand, "-") == 0 || (stat(operand, &status) == 0 && !S_ISDIR(status.st_mode))) {
        return true;
    }
    struct buffer names = {0};
    for (const struct asset *asset = assets; asset->path != NULL; asset++) {
        if (!span_starts(span_of(asset->path), folder)) {
            continue;
        }
        const char *name = file_stem(arena, asset->path);
        if (strcmp(operand, name) == 0 || strcmp(operand, asset->path) == 0 ||
            strcmp(operand, asset->path + strlen(folder)) == 0) {
            *path = arena_printf(arena, "built-in:%s", asset->path);
        }
        buffer_separate(&names, ", ");
        buffer_add_text(&names, name);
    }
    bool ok = *path != operand ||
              error_set(error, "there is no file %s, and no stock scenario of that name; those are %s",
                        operand, buffer_text(&names));
    buffer_free(&names);
    return ok;
}

static bool gather_overrides(struct invocation *invocation, struct text_list *overrides, struct error *error)
{
    int64_t seed = -1;
    if (!invocation_read(invocation, &(struct key){"--seed", read_integer, .most = INT64_MAX}, &seed,
                         error)) {
        return false;
    }
    struct text_list given = invocation_texts(invocation, "--set");
    *overrides =
        (struct text_list){arena_new(&invocation->arena, given.count + 1, sizeof *given.items), given.count};
    for (size_t i = 0; i < given.count; i++) {
        overrides->items[i] = given.items[i];
    }
    if (seed >= 0) {
        overrides->items[overrides->count++] = arena_printf(&invocation->arena, "seed=%" PRId64, seed);
    }
    return true;
}

static bool make_plan(struct job *job, struct error *error)
{
    plan_free(job->plan);
    job->plan = NULL;
    if (!plan_new(&job->plan, job->setup, clock_wall_ms(), error)) {
        return false;
    }
    job->request.feed = drill_feed_of_plan(job->plan, job->setup->scenario);
    return true;
}

static bool load_job(struct job *job, struct invocation *invocation, const char *operand, struct error *error)
{
    struct setup_request request = {.sources[DOCUMENT_PIPELINE].path =
                                        invocation_text(invocation, "--pipeline")};
    if (!gather_overrides(invocation, &request.overrides, error) ||
        !find_scenario(&invocation->arena, operand, &request.sources[DOCUMENT_SCENARIO].path, error) ||
        !setup_load(&job->setup, &request, error) || !expectation_check(job->setup->scenario, error) ||
        !poller_check(job->setup, error)) {
        return false;
    }
    job->request =
        (struct drill_request){.setup = job->setup, .permissions = conduct_permissions(invocation)};
    return make_plan(job, error);
}

/* Finds every mistake that can be found with no cluster. */
static bool load_jobs(struct job *jobs, struct invocation *invocation, enum cluster_kind *kind,
                      struct error *error)
{
    bool all_built_in = true;
    for (size_t i = 0; i < invocation->operands.count; i++) {
        if (!load_job(&jobs[i], invocation, invocation->operands.items[i], error)) {
            return false;
        }
        all_built_in &= jobs[i].setup->pipeline->is_reference;
    }
    bool ok = connection_choose(invocation, all_built_in ? CLUSTER_EMBEDDED : CLUSTER_LOCAL, kind, error);
    for (size_t i = 0; ok && i < invocation->operands.count; i++) {
        ok = invocation_has(invocation, "--dry-run") || drill_check(&jobs[i].request, *kind, error);
    }
    return ok;
}

static int run_job(struct job *job, struct invocation *invocation, struct cluster *cluster)
{
    const struct scenario *scenario = job->setup->scenario;
    struct error error;
    /* `start: now` means when this drill begins, which may be long after it was checked. */
    if (scenario->traffic.start_ms == START_NOW && !make_plan(job, &error)) {
        error_add_prefix(&error, "%s", scenario->name);
        return command_fail(&error);
    }
    struct conduct conduct = {"run", scenario->name, job->request, plan_expected_sends(job->plan)};
    return conduct_drill(invocation, &conduct, cluster);
}

static int run_jobs(struct job *jobs, struct invocation *invocation, enum cluster_kind kind)
{
    struct error error;
    struct cluster *cluster = NULL;
    size_t count = invocation->operands.count;
    bool ok = connection_open(&cluster, invocation, kind, &error);
    for (size_t i = 0; ok && i < count; i++) {
        ok = drill_check_topics(&jobs[i].request, cluster, &error);
    }
    int code = ok ? EXIT_PASS : command_fail(&error);
    for (size_t i = 0; ok && i < count && clock_signal() == 0; i++) {
        code = command_worse(code, run_job(&jobs[i], invocation, cluster));
        (void)fflush(stdout);
    }
    cluster_free(cluster);
    return code;
}

static int rehearse_jobs(struct job *jobs, struct invocation *invocation)
{
    struct error error;
    for (size_t i = 0; i < invocation->operands.count; i++) {
        if (!rehearsal_print(jobs[i].plan, jobs[i].setup->scenario, invocation_has(invocation, "--json"),
                             &error)) {
            return command_fail(&error);
        }
    }
    return EXIT_PASS;
}

static int run(struct invocation *invocation)
{
    enum {
        SIGNAL_EXIT_BASE = 128
    };
    struct error error;
    struct job *jobs = arena_new(&invocation->arena, invocation->operands.count, sizeof *jobs);
    enum cluster_kind kind = CLUSTER_EMBEDDED;
    int code = EXIT_PASS;
    if (load_jobs(jobs, invocation, &kind, &error)) {
        clock_catch_signals();
        code = invocation_has(invocation, "--dry-run") ? rehearse_jobs(jobs, invocation)
                                                       : run_jobs(jobs, invocation, kind);
    } else {
        code = command_fail(&error);
    }
    for (size_t i = 0; i < invocation->operands.count; i++) {
        plan_free(jobs[i].plan);
        setup_free(jobs[i].setup);
    }
    /* A signal between two drills ends the command as one within a drill does. */
    return clock_signal() != 0 ? SIGNAL_EXIT_BASE + clock_signal() : code;
}

const struct command command_run = {
    .name = "run",
    .operands = "SCENARIO...",
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .summary = "Drill a pipeline with each scenario, a file or a stock one's name, and judge its results.",
    .examples = "paritydrill run fault-recovery\n"
                "paritydrill run duplicate-burst --set pipeline.defect=no_dedup\n"
                "paritydrill run scenarios/*.yaml --pipeline my-job.yaml",
    .flags = {run_flags, permission_flags, connection_flags, override_flags, output_flags},
    .run = run,
};
