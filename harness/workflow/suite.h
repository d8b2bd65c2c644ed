/* `run`: each scenario under each seed, on one cluster. With no scenario named, it is the gate. */
#ifndef WORKFLOW_SUITE_H
#define WORKFLOW_SUITE_H

#include "workflow/scenario_run.h"

enum {
    JOBS_AS_SAFE = 0
};

struct suite_request {
    struct text_list scenarios; /* files, folders, and names of stock scenarios; none for the gate */
    int64_t seed;               /* or SEED_OWN */
    int64_t seeds;              /* of each scenario, counted up from its first; at least 1 */
    int64_t jobs;               /* runs at once, or JOBS_AS_SAFE */
    int64_t shard, shard_count; /* from 1; the count is 0 for the whole suite */
    bool names_runs_by_seed;
    bool stops_at_failure;
};

struct suite_row {
    const char *name;
    const char *operand; /* names its scenario on a command line */
    int64_t seed;
    struct run_result result;
    int64_t elapsed_ms;
};

struct suite_result {
    enum run_status status;
    struct suite_row *rows; /* the finished runs, and then the others, which have only names and seeds */
    size_t finished;
    size_t planned; /* more than `finished` if some runs were never started */
    struct skipped_run *left_out;
    size_t left_out_count;
    const char *shortfall;  /* why the gate stopped early or judged nothing, or NULL */
    const char *index_path; /* of the page that links to the reports of several runs, or NULL */
};

struct suite;

/* Loads and plans every scenario. The workflow must outlive the suite. */
MUST_USE bool suite_new(struct suite **out, struct workflow *workflow, const struct suite_request *request,
                        struct error *error);
void suite_free(struct suite *suite);
size_t suite_run_count(const struct suite *suite);

/* What would be run, and what is left out. It lives in the workflow's arena. */
struct suite_result suite_list(const struct suite *suite);

/* The error of one run goes to the observer, and the others go on. The result has the finished runs even if
 * this fails. */
MUST_USE bool suite_run(struct suite_result *result, struct suite *suite, struct error *error);

typedef bool plan_visitor(void *context, struct plan *plan, const struct setup *setup, struct error *error);

/* Sends nothing: visits the plan of each run, and checks the topics if the cluster is the user's own. */
MUST_USE bool suite_dry_run(struct suite *suite, plan_visitor *visit, void *context, struct error *error);

#endif
