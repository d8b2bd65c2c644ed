/* `repair --undo`: puts back the rows that a repair changed, or only plans to. */
#ifndef WORKFLOW_REPAIR_UNDO_H
#define WORKFLOW_REPAIR_UNDO_H

#include "history/catalog.h"
#include "repair/sqlite_undo.h"
#include "workflow/repair.h"

/* The result. */
struct repair_undo {
    struct spill spill;
    struct sqlite_undo sqlite;
    struct output_files files;
    struct restatement_undo record;
    bool is_missing_from_history;
    enum repair_progress progress;
};

/* `id` is the repair's, or 0 for the last. Close the undo even if this fails. */
MUST_USE bool repair_undo_run(struct repair_undo *undo, struct workflow *workflow,
                              const struct repair_options *options, int64_t id, struct error *error);

/* Unless `keeps_files`, the files that it wrote are removed. */
void repair_undo_close(struct repair_undo *undo, bool keeps_files);

#endif
