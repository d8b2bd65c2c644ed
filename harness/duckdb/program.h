/* Where DuckDB's command-line program is: on PATH, or in the cache, to which a pinned release is fetched. */
#ifndef DUCKDB_PROGRAM_H
#define DUCKDB_PROGRAM_H

#include "base/arena.h"

MUST_USE bool duckdb_program_find(const char **path, struct arena *arena, struct error *error);

#endif
