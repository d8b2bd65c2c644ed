/* --prometheus FILE. The file is replaced however the command ends, so that an old pass never outlives a run
 * that could not be made. */
#ifndef CLI_FLAGS_PROMETHEUS_H
#define CLI_FLAGS_PROMETHEUS_H

#include "cli/command.h"

MUST_USE bool prometheus_flag_check(struct invocation *invocation, const char *path, struct error *error);

/* From the workflow's run list, which it empties. If that has no run, the command ended in an error. Does
 * nothing unless the flag was given. */
MUST_USE bool prometheus_flag_write(struct invocation *invocation, struct error *error);

#endif
