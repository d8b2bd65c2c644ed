/* Runs the on_alert command for each alert that fires or clears. The commands run in order, one at a time, on
 * a thread, so that a slow one delays no send. One that fails becomes a note in the packet. */
#ifndef DRILL_PIPELINE_ALERT_HOOK_H
#define DRILL_PIPELINE_ALERT_HOOK_H

#include "drill/pipeline/hooks.h"
#include "watch/threshold_state.h"

struct alert_hook;

/* Borrows both. */
struct alert_hook *alert_hook_new(const struct hooks *hooks, const char *command);

/* Waits for the commands that are still queued, unless a signal has come. */
void alert_hook_free(struct alert_hook *hook);

void alert_hook_add(struct alert_hook *hook, const struct alert *alert, const struct threshold_state *alarm,
                    const struct partition_index *partitions);

/* Starts the next command if the last has ended. */
void alert_hook_serve(struct alert_hook *hook);

#endif
