/* `repair`: rebuilds a packet's wrong windows from its snapshot, or only plans to. */
#ifndef WORKFLOW_REPAIR_H
#define WORKFLOW_REPAIR_H

#include "repair/output_files.h"
#include "repair/sqlite_repair.h"
#include "workflow/judged_packet.h"
#include "workflow/selection.h"

enum repair_destination {
    TO_SQLITE,
    TO_POSTGRES,
    TO_ROWS,
    TO_NOWHERE
};

/* What a repair and its undo share. */
struct repair_options {
    enum repair_destination destination;
    const char *path; /* NULL for nowhere */
    bool applies;
    bool allows_trigger_deletes;
    const char *approver;
    const char *packet_path; /* may be NULL for an undo */
    const char *metric;      /* may be NULL */
};

enum repair_progress {
    REPAIR_NOTHING_TO_DO,
    REPAIR_PLANNED,
    REPAIR_DONE_ALREADY,
    REPAIR_APPLIED
};

static inline enum repair_progress repair_progress_of(bool done, bool applies)
{
    return done ? REPAIR_DONE_ALREADY : applies ? REPAIR_APPLIED : REPAIR_PLANNED;
}

struct repair_request {
    struct repair_options options;
    struct selection_request selection;
    const char *table, *time_format, *version; /* each may be NULL */
    struct text_list columns;                  /* NAME=COLUMN */
    bool rebuilds_all;
    bool replaces_unseen_rows;
};

/* The result. */
struct repair {
    struct workflow *workflow;
    const struct repair_request *request;
    struct spill spill;
    struct selection selection;
    struct rebuild_choice choice;
    struct judged_packet judged;
    struct sqlite_repair *table;
    struct output_files files;
    struct repair_columns columns;
    struct rebuild rebuild;
    struct restatement_plan restatement;
    struct changes changes;
    int64_t id; /* to undo it by, once an SQLite table has it */
    enum repair_progress progress;
    bool leaves_windows; /* some could not be judged or rebuilt */
};

/* Close the repair even if this fails. */
MUST_USE bool repair_run(struct repair *repair, struct workflow *workflow,
                         const struct repair_request *request, struct error *error);

/* Unless `keeps_files`, the files that it wrote are removed. */
void repair_close(struct repair *repair, bool keeps_files);

#endif
