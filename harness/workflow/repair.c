#include "workflow/repair.h"

#include "base/clock.h"
#include "base/file.h"
#include "compare/cell_view.h"
#include "history/catalog.h"
#include "repair/output_files.h"
#include "repair/postgres_script.h"
#include "repair/sqlite_repair.h"

static bool plan_rebuild(struct repair *repair, struct rebuild *rebuild, const struct comparison *comparison,
                         struct error *error)
{
    repair->choice.range = repair->selection.windows[comparison->metric_index];
    return rebuild_plan(rebuild, comparison, &repair->choice, error);
}

static bool find_comparison(const struct analysis *analysis, size_t metric, const struct comparison **out,
                            struct error *error)
{
    *out = cell_view_comparison(analysis, metric);
    return (*out != NULL && (*out)->side == SIDE_RESULTS) ||
           error_set(error, "%s holds no results of %s", packet_path(analysis->packet),
                     analysis->contract->metrics[metric].name);
}

/* Without --metric, the only one that needs a repair. */
static bool choose_metric(struct repair *repair, const struct comparison **out, struct error *error)
{
    const struct analysis *analysis = repair->judged.judgement->analysis;
    int metric = -1;
    if (!judged_packet_choose_metric(&repair->judged, repair->request->options.metric, &metric, error)) {
        return false;
    }
    if (metric >= 0 || analysis->contract->metric_count == 1) {
        return find_comparison(analysis, (size_t)GREATER(metric, 0), out, error);
    }
    struct buffer names = {0};
    size_t chosen = 0;
    size_t count = 0;
    bool ok = true;
    for (size_t i = 0; ok && i < analysis->contract->metric_count; i++) {
        struct rebuild trial = {0};
        ok = find_comparison(analysis, i, out, error) && plan_rebuild(repair, &trial, *out, error);
        if (trial.windows.count + trial.held.count > 0) {
            buffer_separate(&names, ", ");
            buffer_add_text(&names, analysis->contract->metrics[i].name);
            chosen = i;
            count++;
        }
        rebuild_release(&trial);
    }
    ok = ok &&
         (count <= 1 || error_set(error, "%zu metrics need a repair; take one at a time with --metric: %s",
                                  count, buffer_text(&names)));
    buffer_free(&names);
    return ok && find_comparison(analysis, chosen, out, error);
}

static bool read_version(struct repair *repair, struct error *error)
{
    const struct repair_column *column = repair_columns_with_role(&repair->columns, ROLE_VERSION);
    struct rebuild_choice *choice = &repair->choice;
    int64_t time_ms = TIME_NONE;
    choice->version_is_time = column != NULL && column->is_time;
    if (!choice->version_is_time) {
        return workflow_parse(repair->workflow, repair->request->version,
                              &(struct key){"--version", read_decimal}, &choice->version, error);
    }
    bool ok = workflow_parse(repair->workflow, repair->request->version,
                             &(struct key){"--version", read_instant}, &time_ms, error);
    choice->version = time_ms != TIME_NONE ? decimal_of(time_ms) : DECIMAL_NULL;
    return ok;
}

static bool plan(struct repair *repair, struct error *error)
{
    struct workflow *workflow = repair->workflow;
    const struct comparison *comparison = NULL;
    if (!choose_metric(repair, &comparison, error)) {
        return false;
    }
    const char *table = repair->request->table != NULL ? repair->request->table : comparison->metric->name;
    repair->restatement = (struct restatement_plan){
        .rebuild = &repair->rebuild,
        .columns = &repair->columns,
        .table = table,
        .approver = repair->request->options.approver,
        .at_ms = clock_wall_ms(),
        .packet = file_absolute(&workflow->arena, packet_path(repair->judged.packet)),
        .forced = repair->request->replaces_unseen_rows,
        .allows_trigger_deletes = repair->request->options.allows_trigger_deletes};
    struct time_format format = comparison->layout->time_format;
    if (!workflow_parse(workflow, repair->request->time_format,
                        &(struct key){"--time-format", read_time_format}, &format, error) ||
        (repair->request->options.destination == TO_SQLITE &&
         !sqlite_repair_open(&repair->table, repair->request->options.path, table,
                             repair->request->options.applies, workflow->resources, error))) {
        return false;
    }
    struct column_request request = {repair->request->columns, &format,
                                     repair->table != NULL ? sqlite_repair_first_row(repair->table)
                                                           : (struct span){0}};
    return repair_columns_find(&repair->columns, comparison, &request, error) &&
           read_version(repair, error) && plan_rebuild(repair, &repair->rebuild, comparison, error);
}

static bool deliver_to_sqlite(struct repair *repair, struct error *error)
{
    if (!sqlite_repair_plan(repair->table, &repair->changes, error)) {
        return false;
    }
    repair->progress = repair_progress_of(!changes_any(&repair->changes), repair->request->options.applies);
    return repair->progress != REPAIR_APPLIED ||
           sqlite_repair_apply(repair->table, &repair->changes, &repair->id, error);
}

static bool deliver_to_files(struct repair *repair, struct error *error)
{
    struct output_files *files = &repair->files;
    bool done = false;
    output_files_begin(files, repair->request->options.path, &repair->spill);
    bool ok = (repair->request->options.destination == TO_ROWS
                   ? output_files_add_rows(files, &repair->restatement, &repair->changes, error)
                   : postgres_script_repair(&files->text, &repair->restatement, error)) &&
              output_files_compare(files, &done, error);
    repair->progress = repair_progress_of(done, repair->request->options.applies);
    return ok && (repair->progress != REPAIR_APPLIED || output_files_write(files, error));
}

static bool deliver(struct repair *repair, struct error *error)
{
    repair->progress = repair->rebuild.windows.count > 0 ? REPAIR_PLANNED : REPAIR_NOTHING_TO_DO;
    if (repair->progress == REPAIR_NOTHING_TO_DO) {
        return true;
    }
    changes_begin(&repair->changes, &repair->restatement);
    if (repair->request->options.destination == TO_SQLITE) {
        return deliver_to_sqlite(repair, error);
    }
    changes_add_published(&repair->changes);
    changes_decide(&repair->changes);
    return spill_check(&repair->spill, error) &&
           (repair->request->options.destination == TO_NOWHERE || deliver_to_files(repair, error));
}

/* A repair that is there already is recorded too, in case the first was killed between the two files. */
static bool record_in_history(struct repair *repair, struct error *error)
{
    const char *history = repair->workflow->history;
    if (history == NULL || !repair->request->options.applies || repair->progress == REPAIR_NOTHING_TO_DO) {
        return true;
    }
    const struct rebuild *rebuild = &repair->rebuild;
    const struct analysis *analysis = rebuild->comparison->analysis;
    struct arena *arena = &repair->workflow->arena;
    const char *target = file_absolute(arena, repair->request->options.path);
    struct restatement restatement = {
        .at_ms = repair->restatement.at_ms,
        .version = restatement_version_text(&repair->restatement, arena),
        .since_ms = rebuild->extent.start_ms,
        .until_ms = rebuild->extent.end_ms,
        .windows = (int64_t)rebuild->windows.count,
        .cause = restatement_cause_text(&repair->restatement, arena),
        .approver = repair->restatement.approver,
        .target = repair->request->options.destination == TO_SQLITE
                      ? arena_printf(arena, "%s in %s", repair->restatement.table, target)
                      : target,
        .packet = repair->restatement.packet};
    return catalog_add_restatement(history, analysis->contract,
                                   &analysis->contract->metrics[rebuild->comparison->metric_index],
                                   &restatement, error) ||
           (repair->request->options.destination == TO_SQLITE &&
            error_prefix(error, "%s holds the repair, but the history does not; repeat the command",
                         repair->request->options.path));
}

bool repair_run(struct repair *repair, struct workflow *workflow, const struct repair_request *request,
                struct error *error)
{
    *repair = (struct repair){
        workflow, request,
        .choice = {.all = request->rebuilds_all, .version = DECIMAL_NULL, .spill = &repair->spill}};
    spill_open(&repair->spill, workflow->resources);
    bool ok = workflow_check_history(workflow, error) &&
              judged_packet_open(&repair->judged, workflow, request->options.packet_path, error) &&
              judged_packet_require_events(repair->judged.packet, error) &&
              selection_read(&repair->selection, workflow, &request->selection,
                             repair->judged.setup->contract, error) &&
              plan(repair, error) && deliver(repair, error) && record_in_history(repair, error);
    sqlite_repair_close(repair->table);
    repair->table = NULL;
    repair->leaves_windows = repair->rebuild.held.count > 0 || repair->rebuild.unjudged != NULL;
    return ok;
}

void repair_close(struct repair *repair, bool keeps_files)
{
    changes_release(&repair->changes);
    rebuild_release(&repair->rebuild);
    repair_columns_release(&repair->columns);
    judged_packet_close(&repair->judged);
    output_files_close(&repair->files, keeps_files);
    spill_close(&repair->spill);
}
