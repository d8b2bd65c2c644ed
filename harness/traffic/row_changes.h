/* Makes a change stream of generated inserts. It stands after the faults, so that each row's changes stay in
 * order on one partition, as a connector keeps them.
 *
 * A new row may be preceded by an update or a delete of a recent one, in time for every window of that row. A
 * fault's correction of a row becomes an update. A fault's duplicate is followed by the row's later changes,
 * as when a connector goes back to an earlier position. */
#ifndef TRAFFIC_ROW_CHANGES_H
#define TRAFFIC_ROW_CHANGES_H

#include "traffic/plan_state.h"

/* One input's. */
struct row_changes;

struct row_changes *row_changes_new(struct plan_state *plan, struct input_plan *from);
void row_changes_free(struct row_changes *changes);

/* Gives plan_state_emit the send, and whatever goes with it. */
MUST_USE bool row_changes_send(struct row_changes *changes, const struct step *send, struct error *error);

#endif
