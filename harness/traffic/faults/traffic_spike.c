#include "traffic/draw.h"

struct spike {
    struct fault fault;
    int64_t times;
    int64_t previous_ms; /* the clock at the last send */
    struct buffer waiting;
};

static const struct key keys[] = {
    FAULT_KEY_INPUT,
    FAULT_KEY_AT,
    FAULT_KEY_FOR,
    {"times", read_integer, offsetof(struct spike, times), "how many times the usual rate; 10 by default",
     .least = 2, .most = 100000},
    {0},
};

static void prepare(struct fault *fault)
{
    fault->for_ms = FOR_THE_REST;
    ((struct spike *)fault)->times = 10;
}

static bool begin(struct fault *fault, struct error *error)
{
    ((struct spike *)fault)->previous_ms = time_round_up(fault->plan->precision, fault->plan->clock_ms);
    return fault_announce(fault, STEP_FAULT_BEGIN, error);
}

/* The added events fill the time since the last send evenly, so none of them is late. */
static bool take(struct fault *fault, const struct step *send, struct error *error)
{
    struct spike *spike = (struct spike *)fault;
    struct plan_state *plan = fault->plan;
    if (!fault_covers(fault, send) || plan->clock_ms < spike->previous_ms) {
        return fault_forward(fault, send, error);
    }
    /* The send's bytes may be the generator's, which the next event overwrites. */
    spike->waiting.length = 0;
    step_pack(&spike->waiting, send);
    spike->previous_ms = GREATER(spike->previous_ms, LESSER(plan->latest_ms, plan->clock_ms));
    int64_t gap_ms = plan->clock_ms - spike->previous_ms;
    for (int64_t i = 1; i < spike->times; i++) {
        struct step added;
        int64_t time_ms = spike->previous_ms + (int64_t)((int128)gap_ms * i / spike->times);
        if (!fault_make(fault, time_ms, METRIC_ANY, &added, error) || !fault_hit(fault, &added, error) ||
            !fault_forward(fault, &added, error)) {
            return false;
        }
    }
    spike->previous_ms = plan->clock_ms;
    struct unpacker in = unpacker_of(buffer_span(&spike->waiting));
    struct step original = step_unpack(&in);
    return fault_forward(fault, &original, error);
}

static void release(struct fault *fault)
{
    buffer_free(&((struct spike *)fault)->waiting);
}

static void draw_options(struct draw *draw)
{
    draw_add_number(draw, "times", 2, 6, "");
}

const struct fault_kind fault_traffic_spike = {
    .name = "traffic_spike",
    .summary = "Events come at many times their usual rate.",
    .keys = keys,
    .size = sizeof(struct spike),
    .order = ORDER_MULTIPLIES,
    .no_hits_note = "there was no traffic in its span to multiply; lengthen `for`",
    .prepare = prepare,
    .begin = begin,
    .take = take,
    .release = release,
    .is_drawn = true,
    .draw = draw_options,
};
