/* What the passes of continuous reconciliation hand on to each other, so that one may be killed at any
 * moment.
 *
 *     note its folder  ->  read, judge, write reports  ->  record the run and its alerts  ->  send and strike
 *                                                          in one transaction                 off each alert
 *
 * A pass that ends before that transaction has not happened, and the next removes its folder. One that ends
 * after it leaves alerts that the next sends. */
#ifndef HISTORY_PASSES_H
#define HISTORY_PASSES_H

#include "history/record_run.h"

/* Notes the folder that a pass is about to write in. Gives that of an earlier pass which was never recorded,
 * or NULL. Requires that no other pass of the source is running. */
const char *passes_begin(struct history *history, const char *source, const char *folder);

/* Adds the alerts that the run calls for, and lists its packet for pruning unless it shows something new. */
void passes_record(const struct run_entry *entry);

/* Adds an alert, unless the last pass ended in an error too. */
void passes_record_error(struct history *history, const char *source, const char *message);

struct pass_alert {
    int64_t id;
    enum run_event {
        RUN_EVENT_FAIL,
        RUN_EVENT_INCONCLUSIVE,
        RUN_EVENT_ERROR
    } event;
    const char *summary;
    const char *packet; /* may be NULL */
};

/* The oldest unsent alert after this id, if there is one. Its texts are in the arena. */
bool passes_next_alert(struct history *history, const char *source, int64_t after_id, struct arena *arena,
                       struct pass_alert *alert);

/* One that could not be sent is kept for two more tries. */
void passes_finish_alert(struct history *history, int64_t id, bool was_sent);

/* Calls `remove` with each listed packet but the newest `keep` of each verdict, and forgets it. */
void passes_prune(struct history *history, const char *source, int64_t keep,
                  void (*remove)(const char *packet));

#endif
