/* One pass at a time for each source of a history. The lock is a byte of the file HISTORY.lock, so it ends
 * with its process, and leaves the history free for other commands. */
#ifndef HISTORY_PASS_LOCK_H
#define HISTORY_PASS_LOCK_H

#include "base/error.h"

/* Waits up to ten minutes. Gives a file descriptor, which holds the lock until it is closed. */
MUST_USE bool pass_lock_take(int *out, const char *history_path, const char *source, struct error *error);

#endif
