#include "traffic/draw.h"

struct late {
    struct fault fault;
    int64_t by_ms;
    double share;
    int64_t until_ms;    /* when it stops picking events */
    struct buffer queue; /* a time of release and a packed send, again and again */
    size_t head;
};

static const struct key keys[] = {
    FAULT_KEY_INPUT,
    FAULT_KEY_AT,
    FAULT_KEY_FOR,
    {"by", read_duration, offsetof(struct late, by_ms),
     "how much event time each is delayed; by default, past the allowed lateness of all its windows",
     .least = 1},
    {"share", read_share, offsetof(struct late, share),
     "the share of events that are delayed; 5% by default"},
    FAULT_KEY_PARTITION("the only partition whose events are delayed"),
    {0},
};

static void prepare(struct fault *fault)
{
    struct late *late = (struct late *)fault;
    const struct contract *contract = fault->plan->contract;
    fault->for_ms = FOR_THE_REST;
    late->share = 0.05;
    for (size_t i = 0; i < contract->metric_count; i++) {
        const struct metric *metric = &contract->metrics[i];
        late->by_ms =
            GREATER(late->by_ms, (metric->drill_grid.size_ms + metric->lateness.allowed_ms) * 5 / 4);
    }
}

/* It lasts until the last event that it picked has been sent. */
static bool begin(struct fault *fault, struct error *error)
{
    struct late *late = (struct late *)fault;
    late->until_ms = fault->plan->clock_ms + fault->for_ms;
    fault->for_ms += late->by_ms;
    return fault_announce(fault, STEP_FAULT_BEGIN, error);
}

static bool take(struct fault *fault, const struct step *send, struct error *error)
{
    struct late *late = (struct late *)fault;
    int64_t clock_ms = fault->plan->clock_ms;
    if (!fault_covers(fault, send) || clock_ms >= late->until_ms ||
        !random_chance(&fault->random, late->share)) {
        return fault_forward(fault, send, error);
    }
    if (fault->timer_ms == TIME_NONE) {
        fault->timer_ms = clock_ms + late->by_ms;
    }
    pack_signed(&late->queue, clock_ms + late->by_ms);
    step_pack(&late->queue, send);
    return true;
}

static bool send_due(struct late *late, int64_t time_ms, struct error *error)
{
    struct fault *fault = &late->fault;
    struct buffer *queue = &late->queue;
    while (late->head < queue->length) {
        struct unpacker in = unpacker_of(span_after(buffer_span(queue), late->head));
        int64_t due_ms = unpack_signed(&in);
        if (due_ms > time_ms) {
            fault->timer_ms = due_ms;
            break;
        }
        struct step send = step_unpack(&in);
        late->head = (size_t)(in.at - queue->data);
        fault_delay(fault, &send);
        if (!fault_hit(fault, &send, error) || !fault_forward(fault, &send, error)) {
            return false;
        }
    }
    if (late->head > queue->length / 2) {
        queue->length -= late->head;
        memmove(queue->data, queue->data + late->head, queue->length);
        late->head = 0;
    }
    return true;
}

static bool on_timer(struct fault *fault, struct error *error)
{
    return send_due((struct late *)fault, fault->plan->clock_ms, error);
}

static bool end(struct fault *fault, struct error *error)
{
    struct late *late = (struct late *)fault;
    if (fault->timer_ms > fault->plan->clock_ms) {
        fault->note = "the traffic ended first, so the last events were delayed by less than `by`";
    }
    return send_due(late, INT64_MAX, error) && fault_announce(fault, STEP_FAULT_END, error);
}

static void release(struct fault *fault)
{
    buffer_free(&((struct late *)fault)->queue);
}

static void draw_options(struct draw *draw)
{
    draw_add_duration(draw, "by", draw_delay_ms(draw));
    draw_add_number(draw, "share", 10, 40, "%");
}

const struct fault_kind fault_late_events = {
    .name = "late_events",
    .summary =
        "Some events keep their true time but arrive long after it, as from a device that was offline.",
    .keys = keys,
    .size = sizeof(struct late),
    .order = ORDER_DELAYS,
    .no_hits_note = "no event that counts was picked in its span; lengthen `for`, or raise `share`",
    .prepare = prepare,
    .begin = begin,
    .take = take,
    .on_timer = on_timer,
    .end = end,
    .release = release,
    .is_drawn = true,
    .draw = draw_options,
};
