/* Scripts that do in PostgreSQL what repair/sqlite_repair and repair/sqlite_undo do, with the same refusals.
 */
#ifndef REPAIR_POSTGRES_SCRIPT_H
#define REPAIR_POSTGRES_SCRIPT_H

#include "repair/restatement.h"

/* The same repair gives the same text, a long one in the rebuild's spill. The table may be written
 * SCHEMA.TABLE. */
MUST_USE bool postgres_script_repair(struct spool *text, const struct restatement_plan *restatement,
                                     struct error *error);

/* Undoes this repair; or if `id` is 0, the one that is the latest when the script runs. */
MUST_USE bool postgres_script_undo(struct buffer *out, int64_t id, const char *approver,
                                   bool allows_trigger_deletes, struct error *error);

#endif
