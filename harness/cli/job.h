/* One scenario of `run`, loaded under the command line's overrides and planned. */
#ifndef CLI_JOB_H
#define CLI_JOB_H

#include "cli/conduct.h"
#include "cli/stock.h"

enum {
    SEED_OWN = -1
};

/* A zeroed job may be freed. */
struct job {
    struct found_scenario source;
    struct setup *setup;
    struct plan *plan;
    struct drill_request request;
    struct drill_needs needs;
};

/* Finds every mistake that can be found with no cluster. Free the job even if this fails. */
MUST_USE bool job_load(struct job *job, struct invocation *invocation, struct found_scenario source,
                       int64_t seed, struct error *error);
void job_free(struct job *job);

/* Whether it uses something that another drill might, so that none may run beside it. */
bool job_runs_alone(const struct job *job);

/* Drills into a packet at this path, judges and reports. Returns the exit code. */
int job_run(struct job *job, struct invocation *invocation, struct cluster *cluster, const char *title,
            const char *packet_path);

#endif
