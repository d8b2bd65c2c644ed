/* Gives each trial of `shrink` empty topics, though the pipeline file fixes their names. A drill deletes the
 * topics that it made. What is left is those that the pipeline made, such as a changelog, which would carry
 * one trial's state into the next. */
#ifndef WORKFLOW_TRIAL_TOPICS_H
#define WORKFLOW_TRIAL_TOPICS_H

#include "workflow/replay_source.h"

struct trial_topics {
    struct cluster *cluster;
    const char *group;        /* the pipeline's, or NULL */
    struct interner existing; /* the topics of a local cluster before the first trial */
};

/* Opens the cluster. Refuses one on which a fixed name is taken, and a fixed input on the user's own. Close
 * `topics` even if this fails. */
MUST_USE bool trial_topics_open(struct trial_topics *topics, struct workflow *workflow,
                                const struct setup *setup, const int32_t *partition_counts,
                                struct error *error);
void trial_topics_close(struct trial_topics *topics, struct workflow *workflow);

/* Call it after each trial. */
MUST_USE bool trial_topics_clear(struct trial_topics *topics, struct error *error);

#endif
