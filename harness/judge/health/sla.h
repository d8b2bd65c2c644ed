/* The service levels that a contract states, measured. docs/staging.md defines each, with its clock. */
#ifndef JUDGE_HEALTH_SLA_H
#define JUDGE_HEALTH_SLA_H

#include "judge/health/health.h"

/* Fills health->slas. Requires its lags and recoveries. */
MUST_USE bool sla_measure(struct health *health, const struct analysis *analysis, struct arena *arena,
                          struct error *error);

/* False if no run can measure this level of such a metric. */
bool sla_is_measurable(const struct metric *metric, enum sla_kind kind);

#endif
