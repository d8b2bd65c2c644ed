#include "traffic/bursts.h"

struct boundary {
    struct fault fault;
    int64_t events;
};

static const struct key keys[] = {
    FAULT_KEY_INPUT,
    FAULT_KEY_AT,
    FAULT_KEY_FOR,
    {"events", read_integer, offsetof(struct boundary, events),
     "how many events are added on each side of each boundary; 4 by default", .least = 1, .most = 100000},
    FAULT_KEY_PARTITION("the partition that gets them; any by default"),
    {0},
};

static void prepare(struct fault *fault)
{
    fault->for_ms = FOR_THE_REST;
    ((struct boundary *)fault)->events = 4;
}

/* The first time after this one at which a window begins or ends. */
static int64_t next_boundary_ms(const struct grid *grid, int64_t time_ms)
{
    int64_t start_ms = grid_next(grid, time_ms);
    int64_t end_ms = grid_end(grid, grid_first(grid, time_ms));
    return end_ms > time_ms ? LESSER(start_ms, end_ms) : start_ms;
}

static void set_timer(struct fault *fault, int64_t after_ms)
{
    const struct plan_state *plan = fault->plan;
    int64_t slot_ms = bursts_of(plan).slot_ms;
    int64_t next_ms = INT64_MAX;
    for (size_t i = 0; i < plan->contract->metric_count; i++) {
        const struct grid *grid = &plan->contract->metrics[i].drill_grid;
        /* Where traffic comes in bursts, a drill has no time for every small window. */
        int64_t skipped_ms = grid->every_ms < slot_ms ? slot_ms - 1 : 0;
        next_ms = LESSER(next_ms, next_boundary_ms(grid, after_ms + skipped_ms));
    }
    fault->timer_ms = next_ms < plan->end_ms ? next_ms : TIME_NONE;
}

static bool begin(struct fault *fault, struct error *error)
{
    set_timer(fault, GREATER(fault->plan->clock_ms - 1, fault->plan->start_ms));
    return fault_announce(fault, STEP_FAULT_BEGIN, error);
}

static bool add_events(struct fault *fault, int64_t boundary_ms, int64_t time_ms, struct error *error)
{
    struct plan_state *plan = fault->plan;
    for (int metric = 0; metric < (int)plan->contract->metric_count; metric++) {
        bool applies =
            (fault->from == NULL || metric_reads(&plan->contract->metrics[metric], fault->from->input)) &&
            next_boundary_ms(&plan->contract->metrics[metric].drill_grid, boundary_ms - 1) == boundary_ms;
        for (int64_t i = 0; applies && i < ((struct boundary *)fault)->events; i++) {
            struct step send;
            if (!fault_make(fault, time_ms, metric, &send, error)) {
                return false;
            }
            /* Another fault may have crossed the boundary already. */
            send.record.marks |= plan->latest_ms > time_ms ? MARK_LATE_ON_PURPOSE : 0;
            if (!fault_hit(fault, &send, error) || !fault_forward(fault, &send, error)) {
                return false;
            }
        }
    }
    return true;
}

/* The earlier side goes first, so that it is on time even where no lateness is allowed. */
static bool on_timer(struct fault *fault, struct error *error)
{
    int64_t boundary_ms = fault->plan->clock_ms;
    set_timer(fault, boundary_ms);
    if (time_round_down(fault->plan->precision, boundary_ms) != boundary_ms) {
        fault->note = "boundaries that the contract's time format cannot state were skipped";
        return true;
    }
    return add_events(fault, boundary_ms, boundary_ms - 1, error) &&
           add_events(fault, boundary_ms, boundary_ms, error);
}

const struct fault_kind fault_boundary_events = {
    .name = "boundary_events",
    .summary = "Events are dated exactly on each window's boundary, and at the last instant before it.",
    .keys = keys,
    .size = sizeof(struct boundary),
    .order = ORDER_ADDS,
    .no_hits_note = "no window begins or ends in its span; lengthen `for`",
    .prepare = prepare,
    .begin = begin,
    .on_timer = on_timer,
    .is_drawn = true,
    .needs_whole_window = true,
};
