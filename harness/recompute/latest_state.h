/* Which change gives each row of a change stream its latest state.
 *
 * Changes apply in arrival order, but for stale ones: a connector that restarts sends old changes again. A
 * change is stale if the database's log puts it before the row's state, or if the same change came before and
 * its stamp shows that it is not a new one like it. */
#ifndef RECOMPUTE_LATEST_STATE_H
#define RECOMPUTE_LATEST_STATE_H

#include "recompute/key_occurrence.h"

/* Sets the roles and replacements of one bucket's changes, which are in arrival order and know their `first`.
 */
void latest_state_assign(const struct key_occurrence *changes, size_t count,
                         const struct dedup_outcome *outcome);

/* Leaves out each truncate that is an earlier one sent again. */
void latest_state_drop_repeats(struct truncates *truncates);

#endif
