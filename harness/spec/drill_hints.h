/* Settles what the contract's hints to a drill mean, once all its inputs and metrics are read. */
#ifndef SPEC_DRILL_HINTS_H
#define SPEC_DRILL_HINTS_H

#include "spec/contract.h"

/* Finds the field that each `refers` names, and gives each metric its drill_grid. */
MUST_USE bool drill_hints_resolve(struct contract *contract, struct reader *reader);

#endif
