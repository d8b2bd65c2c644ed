#include "traffic/draw.h"
#include "traffic/recent.h"

enum {
    DEFAULT_EVENTS = 100
};

struct burst {
    struct fault fault;
    int64_t copies;
    struct recent recent;
};

static const struct key keys[] = {
    FAULT_KEY_INPUT,
    FAULT_KEY_AT,
    {"events", read_integer, offsetof(struct burst, recent.limit),
     "how many of the latest events are sent again", .most = 10000000},
    {"copies", read_integer, offsetof(struct burst, copies), "how many more times each is sent",
     .most = 100000},
    FAULT_KEY_PARTITION("the only partition whose events are duplicated"),
    {0},
};

static void prepare(struct fault *fault)
{
    struct burst *burst = (struct burst *)fault;
    burst->recent.limit = DEFAULT_EVENTS;
    burst->copies = 1;
}

static const char *fit(struct fault *fault)
{
    if (!fault_meets_dedup(fault)) {
        fault->note = "the contract has no dedup, so the duplicates count as events of their own";
    }
    return NULL;
}

static bool take(struct fault *fault, const struct step *send, struct error *error)
{
    struct burst *burst = (struct burst *)fault;
    return recent_offer(&burst->recent, fault, send, error) && fault_forward(fault, send, error);
}

static bool end(struct fault *fault, struct error *error)
{
    struct burst *burst = (struct burst *)fault;
    for (int64_t copy = 0; copy < burst->copies; copy++) {
        for (size_t i = 0; i < burst->recent.slots.count; i++) {
            struct step send = recent_at(&burst->recent, i);
            if (recent_may_be_forgotten(fault->plan, &send)) {
                fault->note = "events older than the contract's dedup.within were not duplicated";
                continue;
            }
            fault->hits++;
            fault_delay(fault, &send);
            if (!fault_forward(fault, &send, error)) {
                return false;
            }
        }
    }
    return fault_announce(fault, STEP_FAULT_END, error);
}

static void release(struct fault *fault)
{
    recent_free(&((struct burst *)fault)->recent);
}

static void draw_options(struct draw *draw)
{
    draw_add_number(draw, "events", 1, 300, "");
    draw_add_number(draw, "copies", 1, 3, "");
}

const struct fault_kind fault_duplicate_burst = {
    .name = "duplicate_burst",
    .summary = "The latest events are sent again, byte for byte, as by a producer that retries.",
    .keys = keys,
    .size = sizeof(struct burst),
    .order = ORDER_ADDS,
    .no_hits_note = "there was nothing to duplicate; move `at` past some events that count",
    .prepare = prepare,
    .fit = fit,
    .take = take,
    .end = end,
    .release = release,
    .is_drawn = true,
    .draw = draw_options,
};
