/* Reads a comparison's stream into the history of each cell, and works out which row stands. */
#ifndef PARITY_HISTORY_H
#define PARITY_HISTORY_H

#include "parity/comparison.h"

/* An unreadable row is a finding. Fails if the layout fits no row, which is a mistake in the pipeline file.
 */
MUST_USE bool history_read(struct comparison *comparison, struct error *error);

#endif
