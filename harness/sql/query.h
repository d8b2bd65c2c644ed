/* A contract as an SQL script, for data that outgrows one machine. */
#ifndef SQL_QUERY_H
#define SQL_QUERY_H

#include "spec/pipeline.h"
#include "sql/dialect.h"

struct query_request {
    const struct dialect *dialect;
    const struct contract *contract;
    const char *const
        *events; /* by input: the engine's path to JSON Lines; NULL if the user defines the view `records` */
    const struct time_range *windows; /* by metric; TIME_NONE and INT64_MAX for no limit */
};

/* Makes a view for each metric, whose rows `reconcile --baseline` reads. Refuses by name what SQL cannot say.
 */
MUST_USE bool query_write(struct buffer *out, const struct query_request *request, struct error *error);

#endif
