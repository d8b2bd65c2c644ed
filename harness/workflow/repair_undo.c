#include "workflow/repair_undo.h"

#include "base/clock.h"
#include "base/file.h"
#include "history/catalog.h"
#include "repair/output_files.h"
#include "repair/postgres_script.h"

static bool undo_in_sqlite(struct repair_undo *undo, struct workflow *workflow,
                           const struct repair_options *options, int64_t id, struct error *error)
{
    const struct saved_repair *repair = &undo->sqlite.repair;
    if (!sqlite_undo_open(&undo->sqlite, options->path, id, options->applies, workflow->resources,
                          &undo->spill, error)) {
        return false;
    }
    undo->record.packet = repair->packet;
    undo->record.metric = repair->metric;
    undo->record.version = repair->version;
    undo->record.since_ms = repair->since_ms;
    undo->record.at_ms = repair->undone_ms != TIME_NONE ? repair->undone_ms : undo->record.at_ms;
    undo->progress = repair_progress_of(repair->undone_ms != TIME_NONE, options->applies);
    return undo->progress != REPAIR_APPLIED ||
           sqlite_undo_apply(&undo->sqlite, options->approver, undo->record.at_ms,
                             options->allows_trigger_deletes, error);
}

static bool write_script(struct repair_undo *undo, struct workflow *workflow,
                         const struct repair_options *options, int64_t id, struct error *error)
{
    bool done = false;
    output_files_begin(&undo->files, options->path, &undo->spill);
    undo->record.metric = options->metric;
    bool ok = postgres_script_undo(&undo->files.text.open, id, options->approver,
                                   options->allows_trigger_deletes, error) &&
              output_files_compare(&undo->files, &done, error);
    if (ok && options->packet_path != NULL) {
        struct judged_packet judged = {0};
        ok = judged_packet_open(&judged, workflow, options->packet_path, error);
        undo->record.packet = ok ? file_absolute(&workflow->arena, packet_path(judged.packet)) : NULL;
        judged_packet_close(&judged);
    }
    undo->progress = repair_progress_of(done, options->applies);
    return ok && (undo->progress != REPAIR_APPLIED || output_files_write(&undo->files, error));
}

/* An undo that is there already is recorded too, in case the first was killed between the two files. */
static bool record_in_history(struct repair_undo *undo, const char *history,
                              const struct repair_options *options, struct error *error)
{
    bool found = true;
    bool ok = history == NULL || !options->applies ||
              catalog_add_undo(history, &undo->record, &found, error) ||
              (options->destination == TO_SQLITE &&
               error_prefix(error, "%s holds the undo, but the history does not; repeat the command",
                            options->path));
    undo->is_missing_from_history = !found;
    return ok;
}

bool repair_undo_run(struct repair_undo *undo, struct workflow *workflow,
                     const struct repair_options *options, int64_t id, struct error *error)
{
    *undo = (struct repair_undo){.record = {clock_wall_ms(), options->approver, .since_ms = TIME_NONE}};
    spill_open(&undo->spill, workflow->resources);
    return workflow_check_history(workflow, error) &&
           (options->destination == TO_SQLITE ? undo_in_sqlite(undo, workflow, options, id, error)
                                              : write_script(undo, workflow, options, id, error)) &&
           record_in_history(undo, workflow->history, options, error);
}

void repair_undo_close(struct repair_undo *undo, bool keeps_files)
{
    sqlite_undo_close(&undo->sqlite);
    output_files_close(&undo->files, keeps_files);
    spill_close(&undo->spill);
}
