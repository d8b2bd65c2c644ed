/* `reconcile --since last`: one pass over the windows that the history has not finally judged. See
 * docs/watching.md, and history/passes.h for what a kill leaves. */
#ifndef WORKFLOW_CONTINUOUS_H
#define WORKFLOW_CONTINUOUS_H

#include "workflow/reconcile.h"

/* Set the request and the limits. One serves any number of passes. */
struct continuous {
    const struct reconcile_request *request;
    int64_t give_up_ms; /* how long a stuck window is tried */
    int64_t keep;       /* packets of each verdict that show nothing new */
    /* For continuous.c alone. */
    struct setup *setup; /* the last that could be loaded */
    bool is_in_error;    /* the last pass ended in one */
};

/* Loads the YAML files afresh, and runs the pipeline's commands for whatever is new: an error too. */
MUST_USE bool continuous_pass(struct run_result *result, struct continuous *continuous,
                              struct workflow *workflow, struct error *error);
void continuous_release(struct continuous *continuous);

#endif
