/* The pipeline's jobs, and the topics that lie between its input and its results. Most pipelines are one job.
 *
 *     input --> job, with its repartition topics --> topic --> later job, with its own --> results
 */
#ifndef DRILL_JOBS_H
#define DRILL_JOBS_H

#include "drill/repartition_topics.h"

struct pipeline_job {
    struct topics *topics;
    struct admin *admin;              /* for its group */
    struct repartition_topics *input; /* of a later job; NULL for the first */
    bool commits_exactly;             /* it commits the next offset to read, and not the last one read */
    bool cannot_keep_topics;
    bool looked_for_repartitions;
    struct repartition_topics *repartitions; /* NULL until they are sought, and if they cannot be followed */
};

/* Refuses a later job's topic or group that is not the drill's to use. Changes nothing. */
MUST_USE bool jobs_check_chain(struct topics *topics, const struct permissions *permissions,
                               struct cluster *cluster, struct error *error);

/* Refuses a group that the drill is to start a job in, if it has members. */
MUST_USE bool jobs_check_group(const char *group, struct admin *admin, struct error *error);

/* Fills one job for the topics and one for each of their chain, whose topics it makes. Zero them first, and
 * close them even if this fails. */
MUST_USE bool jobs_open(struct pipeline_job *jobs, struct topics *topics,
                        const struct permissions *permissions, struct cluster *cluster, struct admin *admin,
                        struct error *error);

/* Deletes what was made for the later jobs. Fails if some may be left behind. */
MUST_USE bool jobs_close(struct pipeline_job *jobs, size_t count, struct cluster *cluster,
                         struct error *error);

#endif
