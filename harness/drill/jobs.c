#include "drill/jobs.h"

bool jobs_check_group(const char *group, struct admin *admin, struct error *error)
{
    bool has_members = false;
    return admin_group_has_members(admin, &has_members, error) &&
           (!has_members ||
            error_set(error,
                      "the consumer group '%s' has members, so a pipeline that the drill starts would take "
                      "their partitions and commit their offsets. Remove `group:` from the pipeline file and "
                      "have the job use $PARITYDRILL_GROUP, or name an unused group. If its members were "
                      "just killed, wait until their sessions time out (45s by default)",
                      group));
}

static bool look_up(struct topics *job, const struct permissions *permissions, struct cluster *cluster,
                    struct admin **admin, struct error *error)
{
    return admin_new(admin, cluster_settings(cluster), job->group, error) &&
           topics_look_up(job, cluster, *admin, error) &&
           topics_check_writable(job, &(struct intent){0}, permissions, error) &&
           (!job->pipeline_is_attached || topics_check_present(job, 0, job->count, error));
}

bool jobs_check_chain(struct topics *topics, const struct permissions *permissions, struct cluster *cluster,
                      struct error *error)
{
    bool ok = true;
    for (size_t i = 0; ok && i < topics->chain_count && cluster_kind(cluster) != CLUSTER_EMBEDDED; i++) {
        struct topics *job = &topics->chain[i];
        struct admin *admin = NULL;
        ok = look_up(job, permissions, cluster, &admin, error) &&
             (job->group == NULL || job->pipeline_is_attached || jobs_check_group(job->group, admin, error));
        admin_free(admin);
    }
    return ok;
}

bool jobs_open(struct pipeline_job *jobs, struct topics *topics, const struct permissions *permissions,
               struct cluster *cluster, struct admin *admin, struct error *error)
{
    jobs[0] = (struct pipeline_job){topics, admin};
    bool ok = true;
    for (size_t i = 0; ok && i < topics->chain_count; i++) {
        struct pipeline_job *job = &jobs[i + 1];
        job->topics = &topics->chain[i];
        ok = look_up(job->topics, permissions, cluster, &job->admin, error) &&
             topics_create(job->topics, &(struct intent){0}, cluster, job->admin, error) &&
             repartition_topics_of_chain(&job->input, job->topics, cluster_settings(cluster), job->admin,
                                         error);
    }
    return ok;
}

bool jobs_close(struct pipeline_job *jobs, size_t count, struct cluster *cluster, struct error *error)
{
    struct error later;
    bool ok = true;
    for (size_t i = 0; i < count; i++) {
        repartition_topics_free(jobs[i].input);
        repartition_topics_free(jobs[i].repartitions);
        if (i > 0 && jobs[i].admin != NULL) {
            ok = topics_delete(jobs[i].topics, cluster, jobs[i].admin, ok ? error : &later) && ok;
            admin_free(jobs[i].admin);
        }
    }
    return ok;
}
