/* A script that does in PostgreSQL what repair/sqlite_table does, with the same refusals. */
#ifndef REPAIR_POSTGRES_SCRIPT_H
#define REPAIR_POSTGRES_SCRIPT_H

#include "repair/swap.h"

/* The same repair gives the same text. The table may be written SCHEMA.TABLE. */
MUST_USE bool postgres_script_write(struct buffer *out, const struct swap *swap, struct error *error);

#endif
