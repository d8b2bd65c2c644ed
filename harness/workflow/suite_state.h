/* What workflow/suite.c loads, and workflow/suite_run.c runs. Private to those two. */
#ifndef WORKFLOW_SUITE_STATE_H
#define WORKFLOW_SUITE_STATE_H

#include "workflow/suite.h"

struct suite {
    struct workflow *workflow;
    struct suite_request request;
    LIST(struct scenario_run) scenarios; /* each loaded with its first seed */
    LIST(struct skipped_run) left_out;
    enum cluster_kind kind;
    /* The cluster is only for the scenarios whose faults need real Kafka, and the rest start embedded ones.
     */
    bool is_mixed;
};

/* Runs are numbered by scenario, and then by seed. */
struct scenario_run *suite_scenario_of(const struct suite *suite, size_t index);
int64_t suite_seed_of(const struct suite *suite, size_t index);

/* Loads a run with a plan of its own. Free it even if this fails. */
MUST_USE bool suite_load_run(struct scenario_run *run, const struct suite *suite, size_t index,
                             struct workflow *workflow, struct error *error);

/* Gives the scenario itself for its first seed. Another seed is loaded into `later`, which the caller frees.
 */
MUST_USE bool suite_find_run(struct scenario_run **run, struct scenario_run *later, const struct suite *suite,
                             size_t index, struct workflow *workflow, struct error *error);

MUST_USE bool suite_check_topics(const struct workflow *workflow, const struct drill_request *request,
                                 struct cluster *cluster, struct error *error);

#endif
