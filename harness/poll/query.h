/* One reading of results that are kept outside Kafka. It touches nothing shared, so any thread may call it.
 */
#ifndef POLL_QUERY_H
#define POLL_QUERY_H

#include "spec/pipeline.h"

/* Appends the rows, in a form that codec/dump reads. Commands run, and paths begin, in `folder`.
 * `environment` is as for a process. A failure's message begins with the layout's key that bears on it. */
MUST_USE bool query_run(const struct polling *polling, const char *folder, const char *const *environment,
                        struct buffer *rows, struct error *error);

#endif
