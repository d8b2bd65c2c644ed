/* The gate: which stock scenarios `run` drills when it is given none, and why it leaves the others out. */
#ifndef WORKFLOW_GATE_H
#define WORKFLOW_GATE_H

#include "workflow/scenario_run.h"

/* Refuses a name under the pipeline file's `expect` that is no stock scenario's. */
MUST_USE bool gate_check_expectations(const struct setup *setup, struct error *error);

/* Refuses what no gate can be run on. */
MUST_USE bool gate_check(const struct setup *setup, struct error *error);

/* Why the scenario is left out whatever the cluster, or NULL. Ask before its plan is run. */
const char *gate_why_left_out(const struct scenario_run *run);

/* Sets `reason` to why a cluster of this kind cannot do the scenario, or leaves it alone. Starts no cluster.
 */
MUST_USE bool gate_check_cluster(const struct scenario_run *run, enum cluster_kind kind, struct arena *arena,
                                 const char **reason, struct error *error);

/* Gives each scenario its shard, counted from 0. Only the files decide it, so that CI jobs agree whatever
 * their clusters. */
void gate_deal_shards(const struct scenario_run *runs, size_t count, size_t shard_count, size_t *shards);

#endif
