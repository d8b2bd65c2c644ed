#include "traffic/bursts.h"

enum {
    SIZE_RATIO_EVEN_MAX = 100,
    WINDOWS_EVEN_MAX = 1200,
    SLOTS_IN_WINDOW_LEAST = 8,
    SLOTS_IN_SPAN_LEAST = 96
};

struct bursts bursts_of(const struct plan_state *plan)
{
    const struct contract *contract = plan->contract;
    const struct traffic *traffic = plan->traffic;
    const struct grid *largest = &contract->metrics[0].drill_grid;
    int64_t step_ms = largest->every_ms;
    for (size_t i = 1; i < contract->metric_count; i++) {
        const struct grid *grid = &contract->metrics[i].drill_grid;
        largest = grid->size_ms > largest->size_ms ? grid : largest;
        step_ms = LESSER(step_ms, grid->every_ms);
    }
    bool packs = traffic->speed <= 0 && traffic->script == NULL && traffic->from[0] == NULL &&
                 largest->size_ms > SIZE_RATIO_EVEN_MAX * step_ms &&
                 traffic->span_ms > WINDOWS_EVEN_MAX * step_ms;
    int64_t slot_ms =
        LESSER(largest->size_ms / SLOTS_IN_WINDOW_LEAST, traffic->span_ms / SLOTS_IN_SPAN_LEAST);
    return packs ? (struct bursts){largest, step_ms, slot_ms / step_ms * step_ms, {TIME_NONE, TIME_NONE}}
                 : (struct bursts){0};
}

static void cut(struct time_range *slot, int64_t time_ms, int64_t at_ms)
{
    if (at_ms <= time_ms) {
        slot->since_ms = GREATER(slot->since_ms, at_ms);
    } else {
        slot->until_ms = LESSER(slot->until_ms, at_ms);
    }
}

static struct time_range find_slot(const struct bursts *bursts, const struct chain *chain, int64_t time_ms)
{
    const struct plan_state *plan = chain->plan;
    const struct grid *grid = bursts->largest;
    /* Hopping windows begin too often to cut at each. */
    bool tumbles = grid->every_ms == grid->size_ms;
    int64_t origin_ms = grid_floor(grid, tumbles ? time_ms : plan->start_ms);
    int64_t since_ms = time_ms - (time_ms - origin_ms) % bursts->slot_ms;
    struct time_range slot = {since_ms, since_ms + bursts->slot_ms};
    cut(&slot, time_ms, plan->start_ms);
    cut(&slot, time_ms, plan->start_ms + plan->traffic->span_ms);
    if (tumbles) {
        cut(&slot, time_ms, grid_next(grid, time_ms));
    }
    for (size_t i = 0; i < chain->count; i++) {
        cut(&slot, time_ms, plan->start_ms + chain->faults[i]->at_ms);
    }
    return slot;
}

int64_t bursts_place(struct bursts *bursts, const struct chain *chain, int64_t time_ms)
{
    if (bursts->length_ms == 0) {
        return time_ms;
    }
    if (time_ms >= bursts->slot.until_ms) {
        bursts->slot = find_slot(bursts, chain, time_ms);
    }
    struct time_range slot = bursts->slot;
    int64_t width_ms = slot.until_ms - slot.since_ms;
    int64_t length_ms = LESSER(bursts->length_ms, width_ms);
    int64_t into_ms = (int64_t)((int128)(time_ms - slot.since_ms) * length_ms / width_ms);
    return into_ms < length_ms / 2 ? slot.since_ms + into_ms : slot.until_ms - length_ms + into_ms;
}
