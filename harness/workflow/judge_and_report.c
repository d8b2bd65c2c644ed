#include "workflow/judge_and_report.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "compare/coverage/due_windows.h"
#include "history/record_run.h"
#include "report/report.h"
#include "report/suite/run_list.h"
#include "workflow/calm_run.h"
#include "workflow/interrupt.h"
#include "workflow/judged_packet.h"

const char *run_folder_parent(const struct workflow *workflow)
{
    return workflow->out != NULL ? workflow->out : "reports/runs";
}

bool run_folder_make_parent(const struct workflow *workflow, struct error *error)
{
    const char *parent = run_folder_parent(workflow);
    return parent[0] != '\0' ? file_make_folder(parent, error) : error_set(error, "--out needs a folder");
}

bool run_folder_make(struct workflow *workflow, const char *name, const char **packet_path,
                     struct error *error)
{
    const char *parent = run_folder_parent(workflow);
    if (!run_folder_make_parent(workflow, error)) {
        return false;
    }
    char safe[200] = "run";
    for (size_t i = 0; name[i] != '\0' && i + 1 < sizeof safe; i++) {
        safe[i] = (char)(name[i] == '/' || (i == 0 && name[i] == '.') ? '_' : name[i]);
        safe[i + 1] = '\0';
    }
    /* mkdir settles a race between two runs of one name. */
    for (int number = 1;; number++) {
        const char *folder =
            arena_printf(&workflow->arena, number == 1 ? "%s/%s" : "%s/%s-%d", parent, safe, number);
        if (mkdir(folder, 0777) == 0) {
            *packet_path = file_join(&workflow->arena, folder, "packet.db");
            return true;
        }
        if (errno != EEXIST) {
            return error_environment(error, "cannot make the folder %s: %s", folder, strerror(errno));
        }
    }
}

static bool write_files(const struct judgement *judgement, const char *folder, struct workflow *workflow,
                        struct error *error)
{
    struct buffer text = {0};
    struct judgement listed = *judgement;
    listed.index_page = workflow->index_page;
    bool ok = true;
    for (const struct report_file *file = report_files; ok && file->name != NULL; file++) {
        if (workflow->is_gate && file->write == report_junit) {
            continue;
        }
        text.length = 0;
        file->write(&text, &listed);
        ok = file_write(file_join(&workflow->arena, folder, file->name), buffer_span(&text), error);
    }
    buffer_free(&text);
    return ok;
}

static void add_to_run_list(const struct workflow *workflow, const struct judgement *judgement)
{
    if (workflow->outline != NULL) {
        run_outline_pack(workflow->outline, judgement);
    } else if (workflow->run_list != NULL) {
        struct buffer outline = {0};
        run_outline_pack(&outline, judgement);
        run_list_add(workflow->run_list, judgement->name, NULL, buffer_span(&outline), NULL, 0);
        buffer_free(&outline);
    }
}

/* Writes the reports beside the result's packet path, unless that is NULL. */
static bool write_reports(const struct run_result *result, struct workflow *workflow,
                          const struct judgement *judgement, struct error *error)
{
    workflow_set_activity(workflow, "judging");
    bool ok = result->packet_path == NULL ||
              write_files(judgement, file_folder(&workflow->arena, result->packet_path), workflow, error);
    workflow_set_activity(workflow, NULL);
    return ok && clock_check(error);
}

static bool announce(struct run_result *result, struct workflow *workflow, const struct judgement *judgement,
                     struct error *error)
{
    static const enum run_status statuses[] = {
        [VERDICT_FAIL] = RUN_FAILED, [VERDICT_INCONCLUSIVE] = RUN_INCONCLUSIVE, [VERDICT_PASS] = RUN_PASSED};
    const struct observer *observer = &workflow->observer;
    const char *folder =
        result->packet_path != NULL ? file_folder(&workflow->arena, result->packet_path) : NULL;
    if ((observer->judged != NULL && !observer->judged(observer->context, judgement, folder, error)) ||
        !clock_check(error)) {
        return false;
    }
    add_to_run_list(workflow, judgement);
    result->summary = arena_text(&workflow->arena, span_of(judgement->overall.summary));
    result->status = statuses[judgement->overall.verdict];
    return true;
}

/* The reports are written inside the history's transaction, so that a run which is recorded has them. If it
 * cannot be recorded it is still reported, unless it is a pass that the next will repeat. */
static bool record_and_report(struct run_result *result, struct workflow *workflow,
                              const struct judgement *judgement, struct error *error)
{
    struct history *history = NULL;
    struct judgement *with_anomalies = NULL;
    struct buffer notes = {0};
    struct error unrecorded;
    bool ok = true;
    bool is_recorded =
        workflow->history != NULL && history_open(&history, workflow->history, HISTORY_CREATE, &unrecorded);
    if (is_recorded) {
        history_record_run(&with_anomalies, history, judgement, clock_wall_ms(), &notes);
        ok = write_reports(result, workflow, with_anomalies, error);
        is_recorded = history_close(history, ok, &unrecorded);
    }
    bool has_failed = ok && !is_recorded && workflow->history != NULL;
    if (has_failed) {
        /* The file was fit when the command began. */
        unrecorded.kind = ERROR_ENVIRONMENT;
        error_add_prefix(&unrecorded, "the run is not recorded");
        *error = unrecorded;
        ok = facts_text(judgement->analysis->facts, META_CONTINUES) == NULL;
    }
    enum run_status status = ok && has_failed ? workflow_problem(workflow, &unrecorded) : RUN_PASSED;
    ok = ok && (is_recorded || write_reports(result, workflow, judgement, error)) &&
         announce(result, workflow, is_recorded ? with_anomalies : judgement, error);
    if (ok) {
        workflow_note(workflow, "note: ", buffer_span(&notes));
    }
    result->status = GREATER(result->status, status);
    judgement_free(with_anomalies);
    buffer_free(&notes);
    return ok;
}

/* The packet has no command's text, and its messages would name no file. */
static bool judge_with_queries(struct judged_packet *judged, struct workflow *workflow,
                               const struct setup *own, struct cluster *cluster, struct error *error)
{
    struct setup *setup = judged->setup;
    struct calm_run calm = {workflow, own, cluster};
    for (size_t i = 0; i < setup->contract->metric_count; i++) {
        const struct metric *metric = &setup->contract->metrics[i];
        if (metric->query != NULL) {
            *metric->query =
                *own->contract->metrics[contract_find_metric(own->contract, span_of(metric->name))].query;
        }
    }
    setup->runs_queries = own->runs_queries;
    setup->calm_runner = own->runs_queries ? calm_run_runner(&calm) : (struct calm_runner){0};
    bool ok = judged_packet_judge(judged, workflow, error) || commands_mask_error(&own->commands, error);
    setup->calm_runner = (struct calm_runner){0};
    calm_run_close(&calm);
    return ok && judged_packet_keep_answers(judged, error);
}

static bool judge_written(struct run_result *result, struct workflow *workflow, const struct setup *own,
                          struct cluster *cluster, struct ledger *ledger, struct error *error)
{
    struct judged_packet judged;
    /* A query has a process and files to clean up, and stops by itself at a signal. */
    struct interrupt_watch *watch =
        contract_has_query(own->contract) ? NULL : interrupt_watch_begin(workflow, NULL);
    bool ok = judged_packet_load(&judged, workflow, result->packet_path, DEFINITIONS_RECORDED, error);
    judged.ledger = ledger;
    ok = ok && judge_with_queries(&judged, workflow, own, cluster, error) && clock_check(error) &&
         report_store(judged.judgement, error) &&
         record_and_report(result, workflow, judged.judgement, error);
    judged_packet_close(&judged);
    interrupt_watch_end(watch);
    return ok;
}

bool judge_new_packet(struct run_result *result, struct workflow *workflow, const struct setup *own,
                      struct cluster *cluster, struct error *error)
{
    return judge_written(result, workflow, own, cluster, NULL, error);
}

bool judge_or_discard(struct run_result *result, struct workflow *workflow, const struct setup *own,
                      bool is_written, struct ledger *ledger, struct error *error)
{
    bool ok = is_written && judge_written(result, workflow, own, NULL, ledger, error);
    if (!ok && result->packet_path != NULL &&
        (!is_written || run_status_of_error(error) == RUN_INPUT_ERROR)) {
        file_remove_tree(file_folder(&workflow->arena, result->packet_path));
        result->packet_path = NULL;
    }
    return ok;
}

bool judge_again(struct run_result *result, struct workflow *workflow, const char *path, struct error *error)
{
    struct judged_packet judged;
    *result = (struct run_result){0};
    bool ok = judged_packet_open(&judged, workflow, path, error) &&
              (workflow->out == NULL ||
               run_folder_make(workflow, judged.judgement->name, &result->packet_path, error)) &&
              write_reports(result, workflow, judged.judgement, error) &&
              announce(result, workflow, judged.judgement, error);
    result->packet_path = path;
    judged_packet_close(&judged);
    return ok;
}
