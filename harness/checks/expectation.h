/* A scenario's `expect`, which pins a known weakness. It rules on the other checks' rulings, so it comes last
 * and is no row of the registry. */
#ifndef CHECKS_EXPECTATION_H
#define CHECKS_EXPECTATION_H

#include "checks/judgement.h"

/* Refuses a cause that no finding can have. The scenario may be NULL. */
MUST_USE bool expectation_check(const struct scenario *scenario, struct error *error);

/* If the scenario expects anything, adds the check `expect`, whose ruling becomes the run's. */
void expectation_apply(struct judgement *judgement, const struct expectation *expectation);

#endif
