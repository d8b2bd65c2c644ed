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

/* Runs the pipeline's on_fail command if the verdict is a failure. */
MUST_USE bool reconcile_run(struct run_result *result, struct workflow *workflow,
                            const struct reconcile_request *request, struct error *error);

#endif
