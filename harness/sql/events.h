/* From records to the events that count, in SQL: decoding, lookups, schema versions, copies and filters. */
#ifndef SQL_EVENTS_H
#define SQL_EVENTS_H

#include "sql/script.h"

/* Writes the input's views paritydrill_events and paritydrill_rejected, over `records`. Fails on a field that
 * SQL cannot reach. */
MUST_USE bool events_write_views(struct sql_script *script, struct error *error);

#endif
