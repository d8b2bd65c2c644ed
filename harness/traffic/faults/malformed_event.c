#include "events/event_encoder.h"
#include "traffic/fault.h"

enum {
    EVENTS_BY_DEFAULT = 8
};

struct malformed {
    struct fault fault;
    int64_t events;
    unsigned kinds; /* a bit for each enum damage; 0 for all */
    struct buffer bytes;
};

static bool read_kinds(struct reader *reader, const struct node *node, const struct key *key, void *target)
{
    for (const struct node *item = keys_first(node); item != NULL; item = keys_next(node, item)) {
        int damage = 0;
        if (!read_choice(reader, item, &(struct key){.name = "kind", .choices = key->choices}, &damage)) {
            return false;
        }
        *(unsigned *)target |= 1U << damage;
    }
    return true;
}

static const struct key keys[] = {
    FAULT_KEY_INPUT,
    FAULT_KEY_AT,
    {"events", read_integer, offsetof(struct malformed, events),
     "how many bad records are added to each input; 8 by default", .most = 100000000},
    {"kinds", read_kinds, offsetof(struct malformed, kinds),
     "the kinds of damage to take turns with; all by default", .choices = damage_names},
    FAULT_KEY_PARTITION("the partition that gets them; any by default"),
    {0},
};

static void prepare(struct fault *fault)
{
    fault->irreversible = true;
    ((struct malformed *)fault)->events = EVENTS_BY_DEFAULT;
}

/* The decoder decides: where fields come from the key or headers, a damaged value may be legal. */
static bool make_malformed(struct malformed *malformed, struct input_plan *from, enum damage damage,
                           struct step *send, bool *is_malformed, struct error *error)
{
    struct plan_state *plan = malformed->fault.plan;
    struct event event;
    *is_malformed = false;
    if (!input_plan_make(from, (int32_t)malformed->fault.partition, LESSER(plan->clock_ms, plan->end_ms),
                         METRIC_ANY, send, error) ||
        !plan_state_decode(plan, send, &event, error)) {
        return false;
    }
    if (!event_damage(from->input, &event, damage, &send->record, &malformed->bytes)) {
        return true;
    }
    if (!plan_state_decode(plan, send, &event, error)) {
        return false;
    }
    *is_malformed = event.class != EVENT_ACCEPTED;
    send->event_time_ms = event.time_ms;
    send->record.faults = UINT64_C(1) << malformed->fault.index;
    return true;
}

static void note_impossible(struct fault *fault, const struct input *input, enum damage damage)
{
    struct arena *arena = &fault->plan->arena;
    fault->note =
        fault->note == NULL
            ? arena_printf(arena, "the contract leaves no room for %s%s", input->prefix, damage_names[damage])
            : arena_printf(arena, "%s, %s%s", fault->note, input->prefix, damage_names[damage]);
}

static bool send_malformed(struct malformed *malformed, struct input_plan *from, int64_t hits,
                           struct error *error)
{
    struct fault *fault = &malformed->fault;
    unsigned count = damage_count(from->input);
    unsigned kinds = malformed->kinds != 0 ? malformed->kinds : (1U << count) - 1;
    count = kinds >> count != 0 ? DAMAGE_COUNT : count;
    /* The seed picks the first kind, so that a few records over many seeds try them all. */
    for (uint64_t turn = (uint64_t)fault->plan->setup->scenario->seed; kinds != 0 && fault->hits < hits;
         turn++) {
        enum damage damage = (enum damage)(turn % count);
        struct step send;
        bool is_malformed = false;
        if ((kinds & 1U << damage) == 0) {
            continue;
        }
        if (!make_malformed(malformed, from, damage, &send, &is_malformed, error) ||
            (is_malformed && !fault_forward(fault, &send, error))) {
            return false;
        }
        fault->hits += is_malformed;
        if (!is_malformed) {
            kinds &= ~(1U << damage);
            note_impossible(fault, from->input, damage);
        }
    }
    return true;
}

/* Each input gets them all, since each has a reader of its own to try. */
static bool end(struct fault *fault, struct error *error)
{
    struct malformed *malformed = (struct malformed *)fault;
    for (size_t i = 0; i < fault->plan->contract->input_count; i++) {
        if (fault_aims_at_input(fault, i) &&
            !send_malformed(malformed, &fault->plan->inputs[i], fault->hits + malformed->events, error)) {
            return false;
        }
    }
    return fault_announce(fault, STEP_FAULT_END, error);
}

static void release(struct fault *fault)
{
    buffer_free(&((struct malformed *)fault)->bytes);
}

const struct fault_kind fault_malformed_event = {
    .name = "malformed_event",
    .summary = "Records that no pipeline should count are slipped into the traffic.",
    .keys = keys,
    .size = sizeof(struct malformed),
    .order = ORDER_ADDS,
    .prepare = prepare,
    .end = end,
    .release = release,
    .is_drawn = true,
};
