#include "traffic/upset.h"

#include "codec/filter.h"

struct upset *upset_prepare(struct fault *fault, enum disruption_kind kind)
{
    struct upset *upset = (struct upset *)fault;
    fault->for_ms = FOR_THE_REST;
    upset->disruption =
        (struct disruption){kind, fault->scene->setup->scenario->scale.past_idle_ms, fault->kind->name};
    return upset;
}

static bool inject(struct upset *upset, struct error *error)
{
    upset->injected = true;
    return fault_announce(&upset->fault, STEP_INJECT, error);
}

bool upset_begin(struct fault *fault, struct error *error)
{
    struct upset *upset = (struct upset *)fault;
    return fault_announce(fault, STEP_FAULT_BEGIN, error) && (upset->events > 0 || inject(upset, error));
}

bool upset_take(struct fault *fault, const struct step *send, struct error *error)
{
    struct upset *upset = (struct upset *)fault;
    struct event event;
    if (!fault->begun) {
        return fault_forward(fault, send, error);
    }
    if (!event_decode(fault->scene->decoder, &send->record, &event, error)) {
        return false;
    }
    fault->hits += filter_counts(fault->scene->contract, &event);
    return fault_forward(fault, send, error) &&
           (upset->injected || fault->hits < upset->events || inject(upset, error));
}

bool upset_end(struct fault *fault, struct error *error)
{
    struct upset *upset = (struct upset *)fault;
    /* An outage has its hold within the injection, since a cluster of one broker can then take nothing. */
    int64_t hold_ms = upset->disruption.kind == DISRUPTION_OUTAGE ? 0 : upset->disruption.hold_ms;
    return (upset->injected || inject(upset, error)) &&
           (hold_ms == 0 || scene_act(fault->scene, STEP_WAIT, hold_ms, error)) &&
           fault_announce(fault, STEP_HEAL, error) && fault_announce(fault, STEP_FAULT_END, error);
}
