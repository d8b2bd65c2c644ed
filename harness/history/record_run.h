/* Recording a judged run in the history. */
#ifndef HISTORY_RECORD_RUN_H
#define HISTORY_RECORD_RUN_H

#include "history/triage_queue.h"
#include "judge/judgement.h"

/* Records the run, its metrics, their verdicts, windows and positions, and queues its failures and anomalies.
 * Gives the judgement with the check `anomaly` added, and a warning for each anomaly. Adds a line to `notes`
 * for each thing that the user must know of continuous reconciliation. */
void history_record_run(struct judgement **out, struct history *history, const struct judgement *judgement,
                        int64_t now_ms, struct buffer *notes);

/* "reconcile receipts". */
const char *history_reconcile_source(struct arena *arena, const char *pipeline);

/* The run that is being recorded, for the files of history/. */
struct run_entry {
    struct history *history;
    const struct judgement *judgement;
    struct arena *arena;
    const char *source;
    int64_t run;
    struct buffer *notes;
    bool is_continuous;
    /* What the steps of recording find out. */
    bool has_new_failure;
    const char *unjudged;             /* the detail of a new item of that kind; may be NULL */
    struct position_state *positions; /* by metric */
};

/* An item with what all of this run's have in common. `metric` may be NULL. */
struct triage_item history_record_item(const struct run_entry *entry, const char *kind,
                                       const struct metric *metric);

#endif
