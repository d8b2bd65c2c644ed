/* --history, for the commands that judge a new packet. */
#ifndef CLI_MEMO_H
#define CLI_MEMO_H

#include "checks/judgement.h"
#include "cli/command.h"

extern const struct flag memo_flags[]; /* --history */

/* Refuses a history that could not take the run, before the work is done. */
MUST_USE bool memo_check(const struct invocation *invocation, struct error *error);

/* Enters the run, if there is a history. Prints any error, and returns an exit code: the verdict is still to
 * be reported. */
int memo_record(const struct invocation *invocation, struct judgement *judgement);

#endif
