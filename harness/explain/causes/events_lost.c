#include "explain/causes/offset_runs.h"
#include "explain/offset_order.h"

static bool explain_together(struct explainer *explainer, struct error *error)
{
    (void)error;
    offset_order_mark_runs(explainer, -1);
    return true;
}

static void propose(struct wrong_cell *cell)
{
    wrong_cell_offer(cell, (struct family){&cause_events_lost, SHAPE_ALL, .rule = ROLE_FORGOTTEN,
                                           .moves = wrong_cell_select(cell, -1, ROLE_FORGOTTEN, 0, 0)});
    offset_runs_offer(cell, &cause_events_lost, -1);
}

static void describe(struct wrong_cell *cell, struct moves moves, struct finding *finding)
{
    if (wrong_cell_count(cell, moves, ROLE_FORGOTTEN) == moves.count) {
        finding->detail = "duplicates that came after dedup.within were removed, but the contract counts "
                          "them as new events";
        finding->remedy =
            "If the pipeline is right to remember IDs for longer, raise dedup.within or leave it out.";
    }
    offset_runs_describe(cell, moves, finding);
}

const struct cause cause_events_lost = {
    .name = "events_lost",
    .title = "events that arrived on time were left out",
    .summary = "events that came on time were not counted",
    .remedy = "Commit offsets together with the state, or after it is saved. Look for a restart or a bad "
              "record just before these offsets.",
    .is_loss = true,
    .restart_symptom = SYMPTOM_LOST,
    .explain_together = explain_together,
    .propose = propose,
    .describe = describe,
};
