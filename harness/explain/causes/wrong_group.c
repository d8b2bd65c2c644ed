#include "explain/moved_events.h"

static bool explain_together(struct explainer *explainer, struct error *error)
{
    (void)error;
    moved_events_explain(explainer, &cause_wrong_group, BETWEEN_GROUPS);
    return true;
}

const struct cause cause_wrong_group = {
    .name = "wrong_group",
    .title = "events were counted under the wrong group",
    .summary = "events were counted under another group than their own",
    .remedy = "Check how the pipeline gets the group: a default for a missing value, a change of case or "
              "encoding, or a lookup table that is stale or not yet loaded.",
    .explain_together = explain_together,
};
