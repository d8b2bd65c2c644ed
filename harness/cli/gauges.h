/* --prometheus FILE. The file is replaced however the command ends, so that an old pass never outlives a run
 * that could not be made. */
#ifndef CLI_GAUGES_H
#define CLI_GAUGES_H

#include "cli/command.h"

/* Runs the invocation's command, with a roster for its runs, and gives the exit code. */
int gauges_run_command(struct invocation *invocation);

#endif
