/* Parts of a contract that are validated but not enforced. A report says so, lest silence read as a pass. */
#include "checks/check.h"

static bool judge_sla(struct analysis *analysis, struct ruling *ruling, struct error *error)
{
    (void)error;
    bool asked = false;
    for (size_t i = 0; i < analysis->contract->metric_count; i++) {
        asked |= analysis->contract->metrics[i].sla.given;
    }
    return !asked || ruling_set(ruling, analysis, VERDICT_NOT_CHECKED, "service levels are not enforced");
}

static bool judge_alerts(struct analysis *analysis, struct ruling *ruling, struct error *error)
{
    (void)error;
    return analysis->contract->alert_count == 0 ||
           ruling_set(ruling, analysis, VERDICT_NOT_CHECKED, "alerts are not evaluated");
}

const struct check check_sla = {"sla", judge_sla};
const struct check check_alerts = {"alerts", judge_alerts};
