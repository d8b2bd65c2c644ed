#include "events/event_encoder.h"
#include "events/filter.h"
#include "traffic/draw.h"

struct skew {
    struct fault fault;
    int64_t by_ms;
    double share;
    struct buffer time_text;
    struct buffer bytes;
};

static bool read_by(struct reader *reader, const struct node *node, const struct key *key, void *target)
{
    struct skew *skew = target;
    if (!read_duration(reader, node, key, &skew->by_ms)) {
        return false;
    }
    skew->fault.irreversible = skew->fault.moves_watermark = skew->by_ms > 0;
    skew->fault.lingers_ms = GREATER(skew->by_ms, 0);
    return true;
}

static const struct key keys[] = {
    FAULT_KEY_INPUT,
    FAULT_KEY_AT,
    FAULT_KEY_FOR,
    FAULT_KEY_PARTITION("the only partition whose clock is wrong"),
    {"share", read_share, offsetof(struct skew, share),
     "the share of events with the wrong time; 100% by default"},
    {"by", read_by, 0, "how far the clock is ahead; negative for behind", .required = true, .least = -1},
    {0},
};

static void prepare(struct fault *fault)
{
    fault->for_ms = FOR_THE_REST;
    ((struct skew *)fault)->share = 1;
}

static bool rewrite(struct skew *skew, const struct event *event, struct step *send)
{
    const struct plan_state *plan = skew->fault.plan;
    const struct input_plan *from = &plan->inputs[send->record.input];
    const struct field *field = &from->input->fields[from->input->time];
    int64_t time_ms = time_round_down(from->precision, event->time_ms + skew->by_ms);
    if (time_ms == event->time_ms || time_ms < TIME_FIRST_MS || time_ms > TIME_LAST_MS) {
        skew->fault.note = "the contract's time format cannot show a skew of this size";
        return false;
    }
    struct value time = event_time_value(field, time_ms, &skew->time_text);
    if (strcmp(field->path, "@timestamp") != 0 &&
        !event_replace(event, from->input->time, &time, &send->record, &skew->bytes)) {
        skew->fault.note = "only a time in the record's value or its Kafka timestamp can be skewed";
        return false;
    }
    send->event_time_ms = time_ms;
    if (plan->traffic->timestamp == TIMESTAMP_EVENT) {
        send->record.timestamp_ms = time_ms;
    }
    return true;
}

static bool take(struct fault *fault, const struct step *send, struct error *error)
{
    struct skew *skew = (struct skew *)fault;
    struct plan_state *plan = fault->plan;
    struct event event;
    if (!fault_covers(fault, send) || !random_chance(&fault->random, skew->share)) {
        return fault_forward(fault, send, error);
    }
    if (!plan_state_decode(plan, send, &event, error)) {
        return false;
    }
    struct step skewed = *send;
    if (event.class == EVENT_ACCEPTED && rewrite(skew, &event, &skewed)) {
        fault->hits += filter_counts(plan->contract, &event);
        fault_delay(fault, &skewed);
        if (skew->by_ms > 0) {
            plan->skewed_to_ms = GREATER(plan->skewed_to_ms, skewed.event_time_ms);
        }
    }
    return fault_forward(fault, &skewed, error);
}

static void release(struct fault *fault)
{
    buffer_free(&((struct skew *)fault)->time_text);
    buffer_free(&((struct skew *)fault)->bytes);
}

static void draw_options(struct draw *draw)
{
    /* A jump ahead would make a pipeline forget IDs at a point that depends on how its partitions race. */
    bool ahead = draw_between(draw, 0, 3) == 0;
    for (size_t i = 0; i < draw->plan->contract->input_count; i++) {
        ahead &= draw->plan->contract->inputs[i].dedup.within_ms == 0;
    }
    draw_add_duration(draw, "by", draw_delay_ms(draw) * (ahead ? 1 : -1));
    draw_add_number(draw, "share", 10, 100, "%");
}

const struct fault_kind fault_clock_skew = {
    .name = "clock_skew",
    .summary = "Events state a time that is ahead or behind, as from a device with a wrong clock.",
    .keys = keys,
    .size = sizeof(struct skew),
    .order = ORDER_REWRITES,
    .no_hits_note = "no event that counts fell in its span; lengthen `for`, or raise `share`",
    .prepare = prepare,
    .take = take,
    .release = release,
    .is_drawn = true,
    .draw = draw_options,
};
