/* `reconcile`: reads events and published rows from files or live topics into a new packet, and judges it. */
#ifndef WORKFLOW_RECONCILE_H
#define WORKFLOW_RECONCILE_H

#include "dumps/dump.h"
#include "workflow/selection.h"

struct reconcile_request {
    const char *pipeline_path;
    struct text_list events, aborted;    /* [INPUT=]FILE */
    const char *late, *dead_letters;     /* files; each may be NULL */
    struct text_list results, baselines; /* [METRIC=]FILE */
    bool skips_events;                   /* the baseline gives the expected figures */
    bool is_complete;                    /* open and partial windows are judged too */
    struct selection_request selection;
    struct spelling_hints hints;
    /* A command that reconciles the same results with their events. A packet with no events offers it. */
    const char *command_with_events;
};

/* Runs the pipeline's command for the verdict, or for an error. */
MUST_USE bool reconcile_run(struct run_result *result, struct workflow *workflow,
                            const struct reconcile_request *request, struct error *error);

/* Its two steps, which run no command. The first sets the setup if it loads, even where it then fails. The
 * second writes at the result's packet path, whose folder must exist. */
MUST_USE bool reconcile_load(struct setup **out, struct selection *selection, struct workflow *workflow,
                             const struct reconcile_request *request, struct error *error);
MUST_USE bool reconcile_read_and_judge(struct run_result *result, struct workflow *workflow,
                                       const struct reconcile_request *request, const struct setup *setup,
                                       const struct selection *selection, struct error *error);

#endif
