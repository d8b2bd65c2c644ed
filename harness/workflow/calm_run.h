/* The run of the pipeline that `truth: calm_run` takes its expected rows from. It is a replay of a scratch
 * packet, with topics, a group and a state folder of its own. */
#ifndef WORKFLOW_CALM_RUN_H
#define WORKFLOW_CALM_RUN_H

#include "workflow/workflow.h"

/* Zero it and set the first three. */
struct calm_run {
    struct workflow *workflow;
    const struct setup *setup; /* whose pipeline is run */
    struct cluster *cluster;   /* that the run being judged was drilled on; NULL for a temporary one */
    struct setup *own_setup;
    const char *scratch;
    struct interner done; /* a packet for each set of events, which every metric can read */
};

/* Refuses a calm run of a pipeline that we cannot start. */
MUST_USE bool calm_run_check(const struct setup *setup, struct error *error);

struct calm_runner calm_run_runner(struct calm_run *run);
void calm_run_close(struct calm_run *run);

#endif
