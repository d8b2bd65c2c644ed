/* Does a list of tasks, several at a time, each in a process of its own. What they print goes to the observer
 * whole and in the list's order, as if they had run one after another. A signal is passed on to them, and
 * starts no more.
 *
 * It forks without exec, so no other thread may be running: close every Kafka client first. */
#ifndef WORKFLOW_FORK_POOL_H
#define WORKFLOW_FORK_POOL_H

#include "workflow/workflow.h"

struct task_result {
    bool is_set;
    enum run_status status;
    int64_t elapsed_ms;
    char summary[400];
    struct drill_observations observed;
};

struct tasks {
    struct workflow *workflow;
    size_t count;
    size_t most_at_once;
    void *context;
    /* Such a task runs in this process, with no other beside it. So do all, if `most_at_once` is 1. May be
     * NULL. */
    bool (*runs_alone)(void *context, size_t index);
    /* In this process, before each task. If it gives false, neither that task nor a later one is started. May
     * be NULL. */
    bool (*prepare)(void *context, size_t index);
    /* What it appends to `data` is handed to `finish`. */
    void (*run)(void *context, size_t index, struct task_result *result, struct buffer *data);
    /* In this process, in order. For a task that ran alone, before anything is asked about the next. */
    void (*finish)(void *context, size_t index, const struct task_result *result, struct span data);
    bool stops_at_failure; /* no task is started once one is known to have failed */
};

/* Returns when every task that was started has finished. */
void fork_pool_run(struct tasks *tasks);

#endif
