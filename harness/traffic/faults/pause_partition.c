#include "traffic/draw.h"

enum {
    HOLD_SLICES = 10
};

struct pause {
    struct fault fault;
    int64_t hold_ms;
    bool releases;
    struct spool held;
};

static const struct key keys[] = {
    FAULT_KEY_INPUT,
    FAULT_KEY_AT,
    FAULT_KEY_FOR,
    FAULT_KEY_PARTITION("the partition that falls silent; 0 by default"),
    {"hold", read_duration, offsetof(struct pause, hold_ms),
     "the wall time that it stays silent at the end of its span; past_idle by default"},
    {"release", read_boolean, offsetof(struct pause, releases),
     "true to send the held events afterwards, or never"},
    {0},
};

static void prepare(struct fault *fault)
{
    struct pause *pause = (struct pause *)fault;
    fault->partition = 0;
    fault->for_ms = FOR_THE_REST;
    fault->moves_watermark = true;
    pause->hold_ms = fault->plan->setup->scenario->scale.past_idle_ms;
    pause->releases = true;
    pause->held.pool = &fault->plan->pool;
}

static void count_pause(struct fault *fault, int change)
{
    for (size_t i = 0; i < fault->plan->contract->input_count; i++) {
        struct input_plan *from = &fault->plan->inputs[i];
        if (fault_aims_at_input(fault, i) && fault->partition < from->partition_count) {
            from->partitions[fault->partition].pauses += change;
        }
    }
}

static bool begin(struct fault *fault, struct error *error)
{
    count_pause(fault, 1);
    return plan_state_act(fault->plan, STEP_SYNC, 0, error) && fault_announce(fault, STEP_FAULT_BEGIN, error);
}

static bool take(struct fault *fault, const struct step *send, struct error *error)
{
    struct pause *pause = (struct pause *)fault;
    if (!fault_covers(fault, send)) {
        return fault_forward(fault, send, error);
    }
    if (!fault_count(fault, send, error)) {
        return false;
    }
    if (pause->releases) {
        step_pack(&pause->held.open, send);
    }
    return spool_end_row(&pause->held, error);
}

/* The other partitions must stay busy through the hold: where all are idle, an engine's watermark stands
 * still. */
static bool pace_others(struct fault *fault, struct error *error)
{
    struct plan_state *plan = fault->plan;
    int64_t time_ms = LESSER(plan->clock_ms, plan->end_ms);
    for (struct input_plan *from = plan->inputs; from < plan->inputs + plan->contract->input_count; from++) {
        for (int32_t i = 0; i < from->partition_count; i++) {
            struct step filler;
            if (from->partitions[i].has_traffic && from->partitions[i].pauses == 0 &&
                !(input_plan_make(from, i, time_ms, METRIC_ANY, &filler, error) &&
                  fault_forward(fault, &filler, error))) {
                return false;
            }
        }
    }
    return true;
}

static bool hold(struct pause *pause, struct error *error)
{
    for (int64_t i = 0; i < HOLD_SLICES; i++) {
        int64_t slice_ms = pause->hold_ms * (i + 1) / HOLD_SLICES - pause->hold_ms * i / HOLD_SLICES;
        if (slice_ms > 0 && !(plan_state_act(pause->fault.plan, STEP_WAIT, slice_ms, error) &&
                              pace_others(&pause->fault, error))) {
            return false;
        }
    }
    return true;
}

static bool send_held(struct pause *pause, struct error *error)
{
    struct spool_reader reader = {.spool = &pause->held};
    enum read_result result = READ_OK;
    while (result == READ_OK && (result = spool_next_row(&reader, error)) == READ_OK) {
        struct step send = step_unpack(&reader.in);
        /* The partition keeps its order, so nothing in it is late unless the pipeline fails to wait. */
        fault_touch(&pause->fault, &send);
        result = fault_forward(&pause->fault, &send, error) ? READ_OK : READ_FAILED;
    }
    spool_reader_close(&reader);
    spool_clear(&pause->held);
    return result == READ_END;
}

static bool end(struct fault *fault, struct error *error)
{
    struct pause *pause = (struct pause *)fault;
    struct plan_state *plan = fault->plan;
    if (!hold(pause, error) || !plan_state_act(plan, STEP_SYNC, 0, error) ||
        !fault_announce(fault, STEP_FAULT_END, error)) {
        return false;
    }
    count_pause(fault, -1);
    return send_held(pause, error) && plan_state_act(plan, STEP_SYNC, 0, error);
}

static void release(struct fault *fault)
{
    spool_clear(&((struct pause *)fault)->held);
}

static void draw_options(struct draw *draw)
{
    draw_add_number(draw, "partition", 0, plan_state_count_partitions(draw->plan, NULL) - 1, "");
}

const struct fault_kind fault_pause_partition = {
    .name = "pause_partition",
    .summary = "One partition falls silent while the others go on; its events come afterwards, or never.",
    .keys = keys,
    .size = sizeof(struct pause),
    .order = ORDER_HOLDS,
    .pauses = true,
    .no_hits_note =
        "the partition had no event that counts during the pause; lengthen `for`, or pick another",
    .prepare = prepare,
    .begin = begin,
    .take = take,
    .end = end,
    .release = release,
    .is_drawn = true,
    .draw = draw_options,
};
