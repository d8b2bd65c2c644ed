/* The commands on_fail, on_inconclusive and on_error, for paging or a rollback. */
#ifndef WORKFLOW_VERDICT_HOOKS_H
#define WORKFLOW_VERDICT_HOOKS_H

#include "workflow/workflow.h"

/* Runs the one for the result's status, if the setup has it. The setup must come from the user's files, never
 * from a packet. If the command fails, the observer gets a note, this returns false, and the verdict stands.
 * `alert_id` is 0 unless the alert is in a history. Such a command is left to finish at a signal, since it
 * would be run again. */
bool verdict_hook_run(struct workflow *workflow, const struct setup *setup, const char *name,
                      const struct run_result *result, int64_t alert_id);

#endif
