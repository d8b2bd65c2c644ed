/* Reads a drill's topics while it runs, from where they ended when it began: the input into the snapshot, and
 * all that the pipeline publishes into the packet. */
#ifndef DRILL_OBSERVER_H
#define DRILL_OBSERVER_H

#include "drill/snapshot.h"
#include "drill/topics.h"
#include "packet/writer.h"

struct observer;

/* All the arguments must outlive the observer. */
MUST_USE bool observer_new(struct observer **out, const struct topics *topics,
                           const struct settings *settings, struct admin *admin, struct packet_writer *writer,
                           struct error *error);
void observer_free(struct observer *observer);

/* Begins to poll the results that are in no topic. Call it once the pipeline is ready, before any send. */
MUST_USE bool observer_watch_tables(struct observer *observer, const struct setup *setup,
                                    const struct cluster *cluster, struct error *error);

/* It is for the caller to tell the snapshot of sends, and to finish it. */
struct snapshot *observer_snapshot(struct observer *observer);

/* Takes what has come, waiting up to the timeout if nothing has. */
MUST_USE bool observer_poll(struct observer *observer, int64_t timeout_ms, struct error *error);

/* Reads every topic up to its present end, and every table. Fails if nothing comes for `patience_ms`. */
MUST_USE bool observer_catch_up(struct observer *observer, int64_t patience_ms, struct error *error);

/* Whether a transaction is open on a topic that the pipeline publishes to. */
MUST_USE bool observer_finds_transaction(struct observer *observer, bool *open, struct error *error);

/* The offsets at which the reading of an input partition began, and has arrived. */
int64_t observer_input_start(const struct observer *observer, int32_t partition);
int64_t observer_input_next(const struct observer *observer, int32_t partition);

/* How many records the pipeline has published. */
int64_t observer_count_outputs(const struct observer *observer);

/* Which records were deleted before they could be read; NULL if none were. */
const char *observer_gap(const struct observer *observer);

#endif
