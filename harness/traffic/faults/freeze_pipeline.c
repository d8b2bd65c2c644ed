#include "traffic/upset.h"

static const struct key keys[] = {
    FAULT_KEY_AT,
    FAULT_KEY_FOR,
    UPSET_KEY_HOLD("the wall time that it stays frozen at the end of its span; past_idle by default"),
    {0},
};

static void prepare(struct fault *fault)
{
    (void)upset_prepare(fault, DISRUPTION_FREEZE);
}

static bool begin(struct fault *fault, struct error *error)
{
    if (!pipeline_can_freeze(fault->scene->setup->pipeline)) {
        fault->ended = true;
        fault->note = "the pipeline is no child of the drill, and has no `freeze:` and `thaw:` commands";
        return true;
    }
    return upset_begin(fault, error);
}

const struct fault_kind fault_freeze_pipeline = {
    .name = "freeze_pipeline",
    .summary = "The pipeline stands still while events go on coming, and then has to catch up.",
    .keys = keys,
    .size = sizeof(struct upset),
    .order = ORDER_WATCHES,
    .untouched = UPSET_UNTOUCHED,
    .prepare = prepare,
    .begin = begin,
    .take = upset_take,
    .end = upset_end,
};
