#include "traffic/draw.h"

struct reorder {
    struct fault fault;
    int64_t within_ms;
    struct buffer batch; /* packed sends */
    LIST(size_t) places; /* where each begins */
};

static const struct key keys[] = {
    FAULT_KEY_INPUT,
    FAULT_KEY_AT,
    FAULT_KEY_FOR,
    {"within", read_duration, offsetof(struct reorder, within_ms),
     "the event time that one shuffled batch covers; 0.8 lateness by default, or 0.1 windows if that is 0",
     .least = 1},
    FAULT_KEY_PARTITION("the only partition whose events are shuffled"),
    {0},
};

static void prepare(struct fault *fault)
{
    const struct scale *scale = &fault->plan->setup->scenario->scale;
    int64_t within_ms = scale->lateness_ms > 0 ? scale->lateness_ms * 4 / 5 : scale->window_ms / 10;
    fault->for_ms = FOR_THE_REST;
    fault->moves_watermark = true;
    ((struct reorder *)fault)->within_ms = GREATER(within_ms, 1);
}

/* Disorder matters most where a window's last events meet much later ones, so a batch is cut short to let the
 * next begin just before a window's end. */
static int64_t batch_end_ms(const struct reorder *reorder)
{
    const struct plan_state *plan = reorder->fault.plan;
    int64_t lead_ms = reorder->within_ms / 8;
    int64_t cut_ms = plan->clock_ms + reorder->within_ms;
    for (size_t i = 0; i < plan->contract->metric_count; i++) {
        const struct grid *grid = &plan->contract->metrics[i].drill_grid;
        int64_t end_ms = grid_end(grid, grid_first(grid, plan->clock_ms + lead_ms));
        if (grid->every_ms > reorder->within_ms && end_ms - lead_ms > plan->clock_ms) {
            cut_ms = LESSER(cut_ms, end_ms - lead_ms);
        }
    }
    return cut_ms;
}

static bool take(struct fault *fault, const struct step *send, struct error *error)
{
    struct reorder *reorder = (struct reorder *)fault;
    if (!fault_covers(fault, send)) {
        return fault_forward(fault, send, error);
    }
    if (reorder->places.count == 0) {
        fault->timer_ms = batch_end_ms(reorder);
    }
    LIST_PUSH(reorder->places, reorder->batch.length);
    step_pack(&reorder->batch, send);
    return true;
}

/* It touches the events that a later one overtakes. */
static bool send_shuffled(struct fault *fault, struct error *error)
{
    struct reorder *reorder = (struct reorder *)fault;
    size_t *places = reorder->places.items;
    size_t furthest = 0;
    for (size_t left = reorder->places.count; left > 0; left--) {
        size_t pick = random_below(&fault->random, left);
        size_t place = places[pick];
        places[pick] = places[left - 1];
        struct unpacker in = unpacker_of(span_after(buffer_span(&reorder->batch), place));
        struct step send = step_unpack(&in);
        bool overtaken = place < furthest;
        furthest = GREATER(furthest, place);
        /* What other faults add, and other partitions, may overtake any of the batch. */
        send.record.marks |= MARK_LATE_ON_PURPOSE;
        if ((overtaken && !fault_hit(fault, &send, error)) || !fault_forward(fault, &send, error)) {
            return false;
        }
    }
    reorder->places.count = reorder->batch.length = 0;
    return true;
}

static bool end(struct fault *fault, struct error *error)
{
    return send_shuffled(fault, error) && fault_announce(fault, STEP_FAULT_END, error);
}

static void release(struct fault *fault)
{
    buffer_free(&((struct reorder *)fault)->batch);
    free(((struct reorder *)fault)->places.items);
}

static void draw_options(struct draw *draw)
{
    draw_add_duration(draw, "within", GREATER(draw_delay_ms(draw) / 2, draw->least_ms / 8));
}

const struct fault_kind fault_reorder = {
    .name = "reorder",
    .summary = "Events are gathered in batches, and each batch is sent in a random order.",
    .keys = keys,
    .size = sizeof(struct reorder),
    .order = ORDER_DELAYS,
    .no_hits_note = "no event that counts was overtaken; lengthen `within` or `for`, or raise traffic.events",
    .prepare = prepare,
    .take = take,
    .on_timer = send_shuffled,
    .end = end,
    .release = release,
    .is_drawn = true,
    .draw = draw_options,
};
