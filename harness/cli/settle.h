/* `check --results`: a new packet with an old one's snapshot, and the results that were published since. */
#ifndef CLI_SETTLE_H
#define CLI_SETTLE_H

#include "cli/command.h"

/* Writes the packet, judges it, reports, and returns the exit code. */
int settle_run(struct invocation *invocation, const char *earlier_path);

#endif
