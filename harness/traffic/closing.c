#include "traffic/closing.h"

/* After re-keying, so many events with keys of their own reach every partition, all but surely. */
enum {
    REKEYED_EVENTS = 4
};

/* What a query holds back is not known, and may be a day's window in any zone. A broker refuses a timestamp
 * that is far ahead of its clock, so traffic that keeps to the clock closes only what the hints tell. */
static int64_t query_reach_ms(const struct setup *setup)
{
    if (!contract_has_query(setup->contract)) {
        return 0;
    }
    int64_t hinted_ms = 2 * setup->scenario->scale.window_ms;
    return setup->scenario->traffic.start_ms == START_NOW ? hinted_ms : GREATER(hinted_ms, 2 * DAY_MS);
}

int64_t closing_reach_ms(const struct setup *setup)
{
    const struct scale *scale = &setup->scenario->scale;
    return query_reach_ms(setup) + 2 * scale->lateness_ms + (CLOSING_ROUNDS + 1) * scale->window_ms;
}

static int64_t first_time_ms(const struct plan_state *plan)
{
    const struct contract *contract = plan->contract;
    int64_t latest_ms = plan->latest_ms != TIME_NONE ? plan->latest_ms : plan->start_ms;
    int64_t end_ms = latest_ms + query_reach_ms(plan->setup);
    int64_t lateness_ms = 0;
    for (size_t i = 0; i < contract->metric_count; i++) {
        const struct grid *grid = &contract->metrics[i].drill_grid;
        end_ms = GREATER(end_ms, grid_end(grid, grid_floor(grid, latest_ms)));
        lateness_ms = GREATER(lateness_ms, contract->metrics[i].lateness.allowed_ms);
    }
    return end_ms + 2 * lateness_ms + plan->setup->scenario->scale.window_ms;
}

/* As few events as reach every metric: an engine may filter before it looks at the time. */
static bool close_key(struct plan_state *plan, struct input_plan *from, int32_t partition,
                      const struct timed_key *timed_key, int64_t time_ms, struct error *error)
{
    const struct contract *contract = plan->contract;
    uint64_t reached = 0;
    /* An ID must not come twice. */
    bool keeps_key =
        timed_key != NULL && (from->key_field == FIELD_NONE || from->key_field != from->input->id);
    for (int metric = 0; metric < (int)contract->metric_count; metric++) {
        struct event_request request = {time_ms,
                                        partition,
                                        .must_count = true,
                                        .metric = metric,
                                        .fixed = timed_key != NULL ? timed_key->fields : NULL,
                                        .is_unrelated = contract_has_query(contract)};
        struct step send;
        uint64_t metrics = 0;
        if ((reached >> metric & 1) != 0 || !metric_reads(&contract->metrics[metric], from->input) ||
            (timed_key != NULL && timed_key->metric != METRIC_ANY && timed_key->metric != metric)) {
            continue;
        }
        if (!generator_make(from->generator, &request, &send, &metrics, error)) {
            return false;
        }
        reached |= metrics;
        send.record.marks = MARK_CLOSING;
        send.record.key = keeps_key ? timed_key->key : send.record.key;
        if (!plan_state_send(plan, &send, error)) {
            return false;
        }
    }
    return true;
}

static bool close_input(struct plan_state *plan, struct input_plan *from, int64_t time_ms,
                        struct error *error)
{
    const struct pipeline *pipeline = plan->setup->pipeline;
    for (size_t i = 0; i < from->timed_keys.count; i++) {
        const struct timed_key *timed_key = &from->timed_keys.items[i];
        if (!close_key(plan, from, timed_key->partition, timed_key, time_ms, error)) {
            return false;
        }
    }
    bool has_query = contract_has_query(plan->contract);
    int each =
        has_query ? (pipeline_keys_by_group(pipeline) ? REKEYED_EVENTS : 1) : from->timed_keys.count == 0;
    for (int32_t i = 0; i < from->partition_count; i++) {
        /* Only an engine that waits for every partition needs a borrowed key on an empty one, and so may a
         * join, whose other input has keys there. */
        bool needed = from->partitions[i].has_traffic || generator_has_keys_on(from->generator, i) ||
                      ((pipeline->scope == SCOPE_MIN || has_query) && i < from->placement.wanted_count);
        for (int sent = 0; needed && sent < each; sent++) {
            if (!close_key(plan, from, i, NULL, time_ms, error)) {
                return false;
            }
        }
    }
    return true;
}

static bool send_round(struct plan_state *plan, int64_t time_ms, struct error *error)
{
    for (size_t i = 0; i < plan->contract->input_count; i++) {
        if (!close_input(plan, &plan->inputs[i], time_ms, error)) {
            return false;
        }
    }
    return true;
}

bool closing_send(struct plan_state *plan, struct error *error)
{
    int64_t pause_ms = plan->setup->pipeline->engine->closing_pause_ms;
    int64_t window_ms = plan->setup->scenario->scale.window_ms;
    int64_t first_ms = first_time_ms(plan);
    if (first_ms + CLOSING_ROUNDS * window_ms > TIME_LAST_MS) {
        return error_set(error, "closing events would lie past the year 9999; set traffic.closing to false");
    }
    for (int round = 0; round < CLOSING_ROUNDS; round++) {
        if (!plan_state_act(plan, STEP_SYNC, 0, error) ||
            (round > 0 && pause_ms > 0 && !plan_state_act(plan, STEP_WAIT, pause_ms, error)) ||
            !send_round(plan, time_round_up(plan->precision, first_ms + round * window_ms), error)) {
            return false;
        }
    }
    return true;
}
