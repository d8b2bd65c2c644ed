#include "workflow/drill_run.h"

#include <unistd.h>

#include "workflow/judge_and_report.h"

bool drill_job_record(const struct drill_job *job, struct workflow *workflow, struct cluster *cluster,
                      const char *packet_path, struct error *error)
{
    struct drill_request request = job->request;
    workflow->observer.follow_drill(workflow->observer.context, &request, job->title, job->expected_sends);
    struct packet_writer *writer = NULL;
    bool ok = packet_writer_new(&writer, packet_path, job->kind, job->name, request.setup, error) &&
              (job->begin_packet == NULL || job->begin_packet(job->context, writer, error)) &&
              drill_run(&request, cluster, writer, error) && packet_writer_finish(writer, error);
    packet_writer_free(writer);
    workflow_set_activity(workflow, NULL);
    return ok || commands_mask_error(&request.setup->commands, error);
}

struct run_result drill_job_fail(struct workflow *workflow, const char *name, struct error *error)
{
    const char *summary = arena_text(&workflow->arena, span_of(error->message));
    error_add_prefix(error, "%s", name);
    return (struct run_result){workflow_problem(workflow, error), summary};
}

struct run_result drill_job_run(const struct drill_job *job, struct workflow *workflow,
                                struct cluster *cluster, const char *packet_path)
{
    struct error error;
    if ((packet_path != NULL || run_folder_make(workflow, job->name, &packet_path, &error)) &&
        drill_job_record(job, workflow, cluster, packet_path, &error)) {
        const struct drill_observations *observed = job->request.observed;
        if (workflow->is_gate && observed != NULL && observed->cannot_apply[0] != '\0') {
            return (struct run_result){RUN_INCONCLUSIVE, observed->cannot_apply};
        }
        struct run_result judged = {.packet_path = packet_path};
        if (!judge_new_packet(&judged, workflow, job->request.setup, cluster, &error)) {
            judged.status = workflow_problem(workflow, &error);
        }
        return judged;
    }
    struct run_result failed = drill_job_fail(workflow, job->name, &error);
    if (packet_path != NULL && access(packet_path, F_OK) == 0) {
        workflow_note(workflow, "What was recorded until then is in ", span_of(packet_path));
    }
    return failed;
}
