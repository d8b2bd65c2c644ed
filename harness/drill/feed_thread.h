/* Runs a feed on a thread of its own, a little ahead of the drill, so that making events and sending them
 * share two cores.
 *
 *     the feed's thread:   steps, and each change to a fault's facts --> a ring of blocks
 *     the caller's thread: a ring of blocks --> the sink
 *
 * The caller cannot tell: the steps are the same, a failure comes after the steps before it, and a fault's
 * facts are those of the last step that the sink was given, however far the feed has got. */
#ifndef DRILL_FEED_THREAD_H
#define DRILL_FEED_THREAD_H

#include "drill/drill.h"

struct feed_thread;

/* The feed must share nothing that changes with the caller, and so is given no `serialize`. */
struct feed_thread *feed_thread_new(const struct feed *feed);
void feed_thread_free(struct feed_thread *thread);

/* To use in the first one's place. The thread lasts for its `run`. */
struct feed feed_thread_feed(struct feed_thread *thread);

#endif
