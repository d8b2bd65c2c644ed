/* One reading of results that are kept outside Kafka. It touches nothing shared, so any thread may call it.
 */
#ifndef POLL_QUERY_H
#define POLL_QUERY_H

#include "spec/pipeline.h"

/* Finds what no table or pipeline could mend: SQL or shell text that does not parse. It runs neither. */
MUST_USE bool query_check(const struct polling *polling, struct error *error);

/* Appends the rows, in a form that codec/dump reads. Commands run, and paths begin, in `folder`.
 * `environment` is as for a process. A failure's message begins with the layout's key that bears on it.
 * `hopeless` is set if the shell found no such program to run. */
MUST_USE bool query_run(const struct polling *polling, const char *folder, const char *const *environment,
                        struct buffer *rows, bool *hopeless, struct error *error);

struct sqlite3_stmt;

/* The statement's present row, as a line of JSON. */
void query_write_row(struct buffer *out, struct sqlite3_stmt *statement);

#endif
