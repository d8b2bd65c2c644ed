/* A packet made ready to be sent again, for `replay` and `shrink`: its own findings, and the pipeline that is
 * to take it now. */
#ifndef CLI_RECALL_H
#define CLI_RECALL_H

#include "checks/judgement.h"
#include "cli/command.h"
#include "drill/drill.h"

struct recall {
    struct packet *packet;
    struct setup *recorded;
    struct judgement *original;
    struct setup *setup; /* after --pipeline and --set; it has a scenario even if the packet has none */
};

/* Refuses a pipeline that the command cannot drill. */
typedef bool recall_check(const struct invocation *invocation, const struct pipeline *pipeline,
                          struct error *error);

/* Opens the first operand. Close the recall even if this fails. */
MUST_USE bool recall_open(struct recall *recall, struct invocation *invocation, recall_check *check,
                          struct error *error);
void recall_close(struct recall *recall);

/* Opens the cluster that the flags name, or else the lightest that can do the drill. */
MUST_USE bool recall_open_cluster(struct cluster **out, struct invocation *invocation,
                                  const struct drill_request *request, struct error *error);

#endif
