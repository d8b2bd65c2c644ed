#include "explain/trait_rules.h"

static bool explain_together(struct explainer *explainer, struct error *error)
{
    return trait_rules_explain(explainer, +1, error);
}

const struct cause cause_fan_out = {
    .name = "fan_out",
    .title = "some kinds of event were counted several times",
    .summary = "every event of one kind was counted several times",
    .remedy = "Look for a join that finds several rows for these events, such as a lookup table with a "
              "repeated key, or for two branches that both take them.",
    .explain_together = explain_together,
};
