/* A scenario's `expect`, which pins a known weakness. It judges the other checks' outcome, and replaces it.
 */
#ifndef JUDGE_EXPECTATION_H
#define JUDGE_EXPECTATION_H

#include "judge/check.h"
#include "spec/setup.h"

/* Refuses a cause that no finding can have. Looks in the scenario and in the pipeline file. */
MUST_USE bool expectation_check(const struct setup *setup, struct error *error);

/* Concludes whether the run's `actual` outcome is the expected one. Returns true. */
bool expectation_judge(struct check_context *context, const struct expectation *expectation,
                       struct check_outcome actual);

#endif
