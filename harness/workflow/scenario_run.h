/* One scenario of `run`, loaded under the workflow's overrides and planned. */
#ifndef WORKFLOW_SCENARIO_RUN_H
#define WORKFLOW_SCENARIO_RUN_H

#include "workflow/drill_run.h"
#include "workflow/find_scenarios.h"

enum {
    SEED_OWN = -1
};

/* A zeroed run may be freed. */
struct scenario_run {
    struct found_scenario source;
    struct setup *setup;
    struct plan *plan;
    struct drill_request request;
    struct drill_needs needs;
};

/* Finds every mistake that can be found with no cluster. Free the run even if this fails. `earlier` may be
 * NULL; it saves hashing the same commands again. */
MUST_USE bool scenario_run_load(struct scenario_run *run, struct workflow *workflow,
                                struct found_scenario source, int64_t seed,
                                const struct scenario_run *earlier, struct error *error);
void scenario_run_free(struct scenario_run *run);

/* Whether its pipeline file names something that another drill of that pipeline would use too. */
bool scenario_run_shares(const struct scenario_run *run);

/* Whether no other drill may run beside it, for that reason or because of what it does to the cluster. */
bool scenario_run_must_be_alone(const struct scenario_run *run, enum cluster_kind kind);

/* Drills into a packet at this path, judges and reports. Runs on_fail too, if the request acts on signals. */
struct run_result scenario_run_drill(struct scenario_run *run, struct workflow *workflow,
                                     struct cluster *cluster, const char *title, const char *packet_path);

#endif
