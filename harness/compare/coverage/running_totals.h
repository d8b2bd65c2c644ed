/* What keeps a metric with `window: none` from being judged. Its cells never close, so the snapshot must hold
 * the input from its beginning, and the rows must have had time to reflect all of it. */
#ifndef COMPARE_COVERAGE_RUNNING_TOTALS_H
#define COMPARE_COVERAGE_RUNNING_TOTALS_H

#include "compare/comparison.h"

/* Adds the reasons that lie at the two ends of the snapshot. */
MUST_USE bool running_totals_find_reasons(struct comparison *comparison, struct error *error);

/* Whether the events that an exact finding names are merely the last ones of its cell. */
bool running_totals_is_lag(const struct comparison *comparison, uint32_t cell, const struct finding *finding);

#endif
