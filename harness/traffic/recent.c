#include "traffic/recent.h"

#include "events/filter.h"

bool recent_offer(struct recent *recent, const struct fault *fault, const struct step *send,
                  struct error *error)
{
    struct event event;
    if (recent->limit == 0 || !fault_aims_at(fault, send)) {
        return true;
    }
    if (!plan_state_decode(fault->plan, send, &event, error)) {
        return false;
    }
    if (filter_counts(fault->plan->contract, &event)) {
        if (recent->slots.count < (size_t)recent->limit) {
            LIST_PUSH(recent->slots, (struct buffer){0});
        }
        struct buffer *slot = &recent->slots.items[recent->seen++ % (size_t)recent->limit];
        slot->length = 0;
        step_pack(slot, send);
    }
    return true;
}

struct step recent_at(const struct recent *recent, size_t index)
{
    struct unpacker in =
        unpacker_of(buffer_span(&recent->slots.items[(recent->seen + index) % recent->slots.count]));
    return step_unpack(&in);
}

void recent_free(struct recent *recent)
{
    for (size_t i = 0; i < recent->slots.count; i++) {
        buffer_free(&recent->slots.items[i]);
    }
    free(recent->slots.items);
}

bool recent_may_be_forgotten(const struct plan_state *plan, const struct step *send)
{
    int64_t within_ms = plan->contract->inputs[send->record.input].dedup.within_ms;
    return within_ms > 0 && send->event_time_ms + within_ms < plan->latest_ms;
}
