/* Which cells can be judged yet: the rest are open, partial or left out. */
#ifndef PARITY_COVERAGE_H
#define PARITY_COVERAGE_H

#include "parity/comparison.h"

/* Gives every cell a state; one that can be judged is CELL_RIGHT until it is compared. */
MUST_USE bool coverage_decide(struct comparison *comparison, struct error *error);

#endif
