/* The flags of continuous reconciliation, and the loop of --every. */
#ifndef CLI_COMMANDS_RECONCILE_LOOP_H
#define CLI_COMMANDS_RECONCILE_LOOP_H

#include "cli/command.h"
#include "workflow/reconcile.h"

extern const struct flag continuous_flags[];

/* Runs the request once, or as these flags ask, and sets the invocation's status. */
MUST_USE bool reconcile_loop_run(struct invocation *invocation, const struct reconcile_request *request,
                                 struct error *error);

#endif
