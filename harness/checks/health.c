#include "checks/health.h"

const char *const alert_state_names[] = {"not observed", "quiet", "pending", "firing", "cleared"};
const char *const sla_kind_names[] = {"freshness", "correctness", "availability", "restatement", "recovery"};
