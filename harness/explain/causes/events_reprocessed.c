#include "explain/causes/offset_runs.h"
#include "explain/offset_order.h"

static bool explain_together(struct explainer *explainer, struct error *error)
{
    (void)error;
    offset_order_mark_runs(explainer, +1);
    return true;
}

static void propose(struct wrong_cell *cell)
{
    offset_runs_offer(cell, &cause_events_reprocessed, +1);
}

/* A restart reads a run of offsets again. Scattered events are counted twice for some other reason. */
static bool review(struct explainer *explainer, struct error *error)
{
    (void)error;
    const struct cause *self = &cause_events_reprocessed;
    struct findings *findings = &explainer->comparison->analysis->findings;
    bool has_own = false;
    for (size_t i = explainer->first_finding; i < findings->count; i++) {
        has_own |= findings->items[i].cause == self->name;
    }
    bool is_scattered = has_own && offset_order_is_scattered(explainer, self, NULL);
    for (size_t i = explainer->first_finding; is_scattered && i < findings->count; i++) {
        struct finding *finding = &findings->items[i];
        if (finding->cause == self->name) {
            finding->evidence = EVIDENCE_CANDIDATES;
            finding->detail =
                "records that are in the topic once seem to be counted twice, but they are no run of offsets";
            finding->remedy =
                "Look for a retry inside the pipeline, or for a join that finds two rows for some events.";
        }
    }
    return true;
}

const struct cause cause_events_reprocessed = {
    .name = "events_reprocessed",
    .title = "events were read again and counted twice",
    .summary = "records that are in the topic once were counted twice",
    .remedy = "Store offsets and state in one checkpoint or transaction, so that a restart or a rebalance "
              "does not read records that the state already counts.",
    .restart_symptom = SYMPTOM_REPROCESSED,
    .explain_together = explain_together,
    .review = review,
    .propose = propose,
    .describe = offset_runs_describe,
};
