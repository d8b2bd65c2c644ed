#include "workflow/workflow.h"

#include "base/clock.h"
#include "history/record_run.h"
#include "workflow/calm_run.h"

const char *const run_status_names[] = {"passed", "inconclusive", "error", "error", "failed", "interrupted"};

enum run_status run_status_of_error(const struct error *error)
{
    return clock_signal() != 0          ? RUN_INTERRUPTED
           : error->kind == ERROR_INPUT ? RUN_INPUT_ERROR
                                        : RUN_ENVIRONMENT_ERROR;
}

enum run_status workflow_problem(const struct workflow *workflow, const struct error *error)
{
    workflow->observer.problem(workflow->observer.context, error);
    return run_status_of_error(error);
}

void workflow_note(const struct workflow *workflow, const char *prefix, struct span lines)
{
    workflow->observer.note(workflow->observer.context, prefix, lines);
}

void workflow_set_activity(struct workflow *workflow, const char *activity)
{
    workflow->activity = activity;
    workflow->observer.progress(workflow->observer.context, NULL);
}

static void show_stage(void *context, const char *stage, const char *unit, int64_t done, int64_t total)
{
    const struct workflow *workflow = context;
    if (workflow->activity != NULL) {
        workflow->observer.progress(workflow->observer.context,
                                    &(struct progress_reading){workflow->activity, stage, unit, done, total});
    }
}

struct resources workflow_resources(struct workflow *workflow)
{
    struct resources resources = workflow->resources;
    resources.on_progress = (struct progress_callback){show_stage, workflow};
    return resources;
}

struct setup_request workflow_setup_request(struct workflow *workflow)
{
    return (struct setup_request){.overrides = workflow->overrides,
                                  .encoding = workflow->encoding,
                                  .resources = workflow_resources(workflow)};
}

bool workflow_parse(struct workflow *workflow, const char *text, const struct key *key, void *target,
                    struct error *error)
{
    struct node node = {.kind = NODE_SCALAR, .file = key->name, .text = span_of(text)};
    struct reader reader = {.arena = &workflow->arena, .error = error};
    return text == NULL || key->read(&reader, &node, key, target);
}

bool workflow_check_history(const struct workflow *workflow, struct error *error)
{
    return workflow->history == NULL || history_check(workflow->history, error);
}

bool workflow_check_queries(struct setup *setup, struct error *error)
{
    return truth_check_queries(setup, error) && calm_run_check(setup, error);
}
