#include "events/filter.h"
#include "traffic/draw.h"
#include "traffic/edit.h"

struct hot_key {
    struct fault fault;
    double share;
    int field;
    bool is_kafka_key; /* else a group, which leaves each event on its partition */
    uint64_t salt;
    /* Of the first event that counts. */
    bool chosen;
    struct value value;
    struct span key;
    int32_t partition;
    struct edit edit;
};

static const struct key keys[] = {
    FAULT_KEY_INPUT,
    FAULT_KEY_AT,
    FAULT_KEY_FOR,
    {"share", read_share, offsetof(struct hot_key, share),
     "the share of events that get the hot key; 80% by default"},
    FAULT_KEY_PARTITION("the partition that the hot key is taken from; any by default"),
    {0},
};

static void prepare(struct fault *fault)
{
    fault->for_ms = FOR_THE_REST;
    fault->moves_watermark = true;
    ((struct hot_key *)fault)->share = 0.8;
}

/* Events that shared this field would be duplicates of each other, or lose their time. */
static bool tells_events_apart(const struct input *input, int field)
{
    return field == input->id || field == input->time ||
           (input->dedup.by.count == 1 && input->dedup.by.items[0] == field);
}

static bool try_group(struct hot_key *hot, const struct input_plan *from, int field)
{
    int lookup = from->input->fields[field].lookup;
    hot->field = lookup < 0 ? field : from->input->lookups[lookup].on;
    if (edit_is_structural(from, hot->field)) {
        return false;
    }
    hot->fault.note =
        arena_printf(&hot->fault.plan->arena, "events share no Kafka key, so one value of %s is made hot",
                     from->input->fields[hot->field].path);
    return true;
}

static bool try_input(struct hot_key *hot, const struct input_plan *from)
{
    const struct contract *contract = hot->fault.plan->contract;
    const struct input *input = from->input;
    hot->field = from->key_field;
    hot->is_kafka_key =
        hot->field != FIELD_NONE && !tells_events_apart(input, hot->field) &&
        (input->id == FIELD_NONE || !span_starts(span_of(input->fields[input->id].path), "@key"));
    bool fits = hot->is_kafka_key;
    for (size_t i = 0; i < contract->metric_count; i++) {
        const struct metric *metric = &contract->metrics[i];
        for (size_t j = 0; !fits && metric_reads(metric, input) && j < metric->group_by.count; j++) {
            fits = try_group(hot, from, metric->group_by.items[j]);
        }
    }
    /* A query's groups are not known, so any text or reference may be one. */
    for (int i = 0; !fits && contract_has_query(contract) && i < (int)input->field_count; i++) {
        const struct field *field = &input->fields[i];
        fits = (field->type == FIELD_STRING || field->refers.node != NULL) && field->list_path == NULL &&
               try_group(hot, from, i);
    }
    return fits;
}

/* One input only: were both sides of a join hot, its rows would be the square of the events. */
static const char *fit(struct fault *fault)
{
    for (size_t i = 0; i < fault->plan->contract->input_count; i++) {
        if (fault_aims_at_input(fault, i) && try_input((struct hot_key *)fault, &fault->plan->inputs[i])) {
            fault->from = &fault->plan->inputs[i];
            return NULL;
        }
    }
    return "the contract has no events.key or group_by that many events could share";
}

static void choose(struct hot_key *hot)
{
    struct arena *arena = &hot->fault.plan->arena;
    const struct value *value = &hot->edit.event.values[hot->field];
    hot->chosen = true;
    hot->value = (struct value){value->kind, arena_span(arena, value->text)};
    hot->key = arena_span(arena, hot->edit.send.record.key);
    hot->partition = hot->edit.send.record.partition;
    hot->salt = random_next(&hot->fault.random);
}

/* Duplicates of an event move together: on two partitions, which came first would be a race. */
static bool is_picked(struct hot_key *hot)
{
    const struct input *input = hot->fault.from->input;
    struct buffer *identity = &hot->edit.text;
    if (input->dedup.by.count == 0) {
        return random_chance(&hot->fault.random, hot->share);
    }
    identity->length = 0;
    event_pack_fields(identity, input, &hot->edit.event, &input->dedup.by);
    struct random own = {hot->salt};
    for (size_t i = 0; i < identity->length; i++) {
        own.state = random_mix(own.state + (unsigned char)identity->data[i]);
    }
    return random_chance(&own, hot->share);
}

static bool take(struct fault *fault, const struct step *send, struct error *error)
{
    struct hot_key *hot = (struct hot_key *)fault;
    struct edit *edit = &hot->edit;
    const struct contract *contract = fault->plan->contract;
    if (!fault->begun || !fault_aims_at_input(fault, send->record.input)) {
        return fault_forward(fault, send, error);
    }
    if (!edit_open(edit, fault->plan, send, error)) {
        return false;
    }
    if (!hot->chosen && fault_covers(fault, send) && filter_counts(contract, &edit->event) &&
        value_is_scalar(&edit->event.values[hot->field])) {
        choose(hot);
    }
    if (!hot->chosen || edit->event.class != EVENT_ACCEPTED || !is_picked(hot)) {
        return fault_forward(fault, send, error);
    }
    if (!edit_set(edit, hot->field, &hot->value, error)) {
        return false;
    }
    bool in_key =
        hot->is_kafka_key && span_starts(span_of(fault->from->input->fields[hot->field].path), "@key");
    if (!in_key && !span_equal(edit->event.values[hot->field].text, hot->value.text)) {
        fault->note = "only a field in the record's value or its Kafka key can be made hot";
        return fault_forward(fault, send, error);
    }
    if (hot->is_kafka_key) {
        edit->send.record.key = hot->key;
        edit->send.record.partition = hot->partition;
    }
    return fault_hit(fault, &edit->send, error) && fault_forward(fault, &edit->send, error);
}

static void release(struct fault *fault)
{
    edit_free(&((struct hot_key *)fault)->edit);
}

static void draw_options(struct draw *draw)
{
    draw_add_number(draw, "share", 30, 100, "%");
}

const struct fault_kind fault_hot_key = {
    .name = "hot_key",
    .summary = "Most events get one key, so one partition and one group take the load while the rest starve.",
    .keys = keys,
    .size = sizeof(struct hot_key),
    .order = ORDER_REWRITES,
    .no_hits_note = "no event that counts fell in its span; lengthen `for`, or raise `share`",
    .prepare = prepare,
    .fit = fit,
    .take = take,
    .release = release,
    .is_drawn = true,
    .draw = draw_options,
};
