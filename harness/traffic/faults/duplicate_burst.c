#include "codec/filter.h"
#include "traffic/fault.h"

enum {
    DEFAULT_EVENTS = 100
};

struct burst {
    struct fault fault;
    int64_t events;
    int64_t copies;
    LIST(struct buffer) recent; /* a ring of packed sends */
    size_t seen;
};

static const struct key keys[] = {
    FAULT_KEY_AT,
    {"events", read_integer, offsetof(struct burst, events), "how many of the latest events are sent again",
     .most = 10000000},
    {"copies", read_integer, offsetof(struct burst, copies), "how many more times each is sent",
     .most = 100000},
    FAULT_KEY_PARTITION("the only partition whose events are copied"),
    {0},
};

static void prepare(struct fault *fault)
{
    struct burst *burst = (struct burst *)fault;
    burst->events = DEFAULT_EVENTS;
    burst->copies = 1;
    if (fault->scene->contract->dedup.by.count == 0) {
        fault->note = "the contract has no dedup, so the copies count as events of their own";
    }
}

static bool take(struct fault *fault, const struct step *send, struct error *error)
{
    struct burst *burst = (struct burst *)fault;
    struct event event;
    if (!event_decode(fault->scene->decoder, &send->record, &event, error)) {
        return false;
    }
    if (burst->events > 0 && filter_counts(fault->scene->contract, &event) &&
        (fault->partition == PARTITION_NONE || fault->partition == send->record.partition)) {
        if (burst->recent.count < (size_t)burst->events) {
            LIST_PUSH(burst->recent, (struct buffer){0});
        }
        struct buffer *slot = &burst->recent.items[burst->seen++ % (size_t)burst->events];
        slot->length = 0;
        scene_pack_step(slot, send);
    }
    return fault_forward(fault, send, error);
}

/* When an ID is forgotten depends on how partitions race, so a copy past that point has no one right fate. */
static bool may_be_forgotten(const struct scene *scene, const struct step *send)
{
    int64_t within_ms = scene->contract->dedup.within_ms;
    return within_ms > 0 && send->event_time_ms + within_ms < scene->latest_ms;
}

static bool end(struct fault *fault, struct error *error)
{
    struct burst *burst = (struct burst *)fault;
    for (int64_t copy = 0; copy < burst->copies; copy++) {
        for (size_t i = 0; i < burst->recent.count; i++) {
            struct unpacker in =
                unpacker_of(buffer_span(&burst->recent.items[(burst->seen + i) % burst->recent.count]));
            struct step send = scene_unpack_step(&in);
            if (may_be_forgotten(fault->scene, &send)) {
                fault->note = "events older than the contract's dedup.within were not copied";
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
    struct burst *burst = (struct burst *)fault;
    for (size_t i = 0; i < burst->recent.count; i++) {
        buffer_free(&burst->recent.items[i]);
    }
    free(burst->recent.items);
}

const struct fault_kind fault_duplicate_burst = {
    .name = "duplicate_burst",
    .summary = "The latest events are sent again, byte for byte, as by a producer that retries.",
    .keys = keys,
    .size = sizeof(struct burst),
    .order = ORDER_ADDS,
    .untouched = "there was nothing to copy; move `at` past some events that count",
    .prepare = prepare,
    .take = take,
    .end = end,
    .release = release,
};
