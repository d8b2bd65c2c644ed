/* The service levels that a contract states, measured. docs/staging.md defines each, with its clock. */
#ifndef CHECKS_SLA_H
#define CHECKS_SLA_H

#include "checks/health.h"

/* Fills health->slas. Requires its lags and recoveries. */
MUST_USE bool sla_measure(struct health *health, struct analysis *analysis, struct error *error);

#endif
