/* Finds out whether drills of a pipeline may run at the same time. Each has its own topics, group and state
 * folder, but a job may ignore those, or hold a port, a lock or a transactional ID that is the same in all.
 */
#ifndef WORKFLOW_SIDE_BY_SIDE_H
#define WORKFLOW_SIDE_BY_SIDE_H

#include "workflow/fork_pool.h"

struct side_by_side_trial {
    const struct workflow *workflow;
    const struct task_result *alone; /* of a drill that had the machine to itself */
    /* Does that drill again, in a forked process. */
    void (*drill)(void *context, struct workflow *workflow, const char *packet_path,
                  struct task_result *result);
    void *context;
};

/* Why they must run one at a time, or NULL. Unless the lone drill shows a reason, it is done twice more, at
 * once and unreported, and both must end as it did. So no verdict that is reported comes from a clash. */
const char *side_by_side_find_obstacle(const struct side_by_side_trial *trial);

#endif
