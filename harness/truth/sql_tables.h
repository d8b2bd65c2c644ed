/* Each input as a DuckDB table. Its records, those that do not count included, are loaded once; the query
 * reads a view of them, which a question can change. */
#ifndef TRUTH_SQL_TABLES_H
#define TRUTH_SQL_TABLES_H

#include "duckdb/session.h"
#include "truth/arrivals.h"
#include "truth/question.h"

/* Writes the inputs' files, and adds the statements that load them. With no arrivals, the tables are empty.
 */
MUST_USE bool sql_tables_prepare(struct buffer *statements, struct duckdb *duckdb,
                                 const struct contract *contract, const struct arrivals *arrivals,
                                 uint32_t inputs, struct error *error);

/* Adds the statements that make each input's view what the question says. */
void sql_tables_add_views(struct buffer *statements, const struct contract *contract, uint32_t inputs,
                          const struct question *question);

#endif
