#include "explain/trait_rules.h"

static void propose(struct wrong_cell *cell)
{
    struct moves moves = wrong_cell_select(cell, +1, ROLE_FILTERED, 0, 0);
    for (size_t i = 0; i < moves.count; i++) {
        moves.items[i].lane = moved_record(cell, moves, i)->filter_kind;
    }
    wrong_cell_offer_surplus(cell, &cause_filter_mismatch, ROLE_FILTERED);
    wrong_cell_offer(cell,
                     (struct family){&cause_filter_mismatch, SHAPE_ALL, SPLIT_TOGETHER, .moves = moves});
    trait_rules_offer(cell);
}

static bool explain_together(struct explainer *explainer, struct error *error)
{
    return trait_ranges_find(explainer, error) && trait_rules_explain(explainer, -1, error);
}

const struct cause cause_filter_mismatch = {
    .name = "filter_mismatch",
    .title = "the pipeline and the contract disagree on which kinds of event count",
    .summary = "events that the contract filters out were counted",
    .remedy = "Give the pipeline the same filter as the contract's `where`, or fix the contract if the "
              "pipeline is right.",
    .explain_together = explain_together,
    .propose = propose,
};
