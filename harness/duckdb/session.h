/* One DuckDB child process, which runs statements in turn. It can reach no file outside its own scratch
 * folder, and no network; data goes in and out as files there. */
#ifndef DUCKDB_SESSION_H
#define DUCKDB_SESSION_H

#include "base/buffer.h"
#include "base/resources.h"

struct duckdb;

/* Makes the folder, and starts nothing yet. */
MUST_USE bool duckdb_new(struct duckdb **out, struct resources resources, struct error *error);
void duckdb_free(struct duckdb *duckdb);

/* The path of a file in its folder. It lasts as long as the session. */
const char *duckdb_file(struct duckdb *duckdb, const char *name);

/* Fails with DuckDB's own message, as an error of the input. The process has then ended, and the next call
 * starts one with no tables. */
MUST_USE bool duckdb_run(struct duckdb *duckdb, struct span statements, int64_t timeout_ms,
                         struct error *error);

/* Runs one SELECT, and gives the path of a file that holds its rows as JSON Lines until the next call. */
MUST_USE bool duckdb_select(struct duckdb *duckdb, const char *select, int64_t timeout_ms, const char **path,
                            struct error *error);

/* As a string constant, and as a quoted name. */
void duckdb_add_text(struct buffer *out, struct span text);
void duckdb_add_name(struct buffer *out, struct span name);

#endif
