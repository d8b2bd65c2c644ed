#include "traffic/lateness_probes.h"

enum {
    STRAGGLERS_PER_ROUND = 3,
    WINDOWS_TRIED = 16
};

static int compare_rounds(const void *a, const void *b)
{
    const struct straggler_round *left = a;
    const struct straggler_round *right = b;
    return left->due_ms != right->due_ms ? ORDER(left->due_ms, right->due_ms)
           : left->late != right->late   ? ORDER(left->late, right->late)
                                         : ORDER(left->window_end_ms, right->window_end_ms);
}

/* The window end nearest to the time that no fault disturbs; failing that, the nearest. */
static int64_t choose_end(const struct chain *chain, const struct metric *metric, int64_t near_ms)
{
    const struct plan_state *plan = chain->plan;
    const struct grid *grid = &metric->drill_grid;
    int64_t lateness_ms = metric->lateness.allowed_ms;
    for (int64_t i = 0; i < WINDOWS_TRIED; i++) {
        int64_t time_ms = near_ms + (i % 2 == 0 ? i / 2 : -(i + 1) / 2) * grid->size_ms;
        if (time_ms < plan->start_ms || time_ms >= plan->end_ms) {
            continue;
        }
        int64_t end_ms = grid_end(grid, grid_first(grid, time_ms));
        if (!chain_disturbs(chain, end_ms - 1, end_ms + lateness_ms + lateness_ms / 10)) {
            return end_ms;
        }
    }
    return grid_end(grid, grid_first(grid, near_ms));
}

void stragglers_choose(struct stragglers *stragglers, const struct chain *chain)
{
    const struct plan_state *plan = chain->plan;
    const struct metric *metrics = plan->contract->metrics;
    for (int i = 1; i < (int)plan->contract->metric_count; i++) {
        if (metrics[i].lateness.allowed_ms < metrics[stragglers->metric].lateness.allowed_ms) {
            stragglers->metric = i;
        }
    }
    int64_t lateness_ms = metrics[stragglers->metric].lateness.allowed_ms;
    int64_t count = plan->traffic->stragglers;
    for (int64_t i = 1; i <= count; i++) {
        int64_t near_ms = plan->start_ms + (plan->end_ms - plan->start_ms) * i / (count + 1);
        int64_t end_ms = choose_end(chain, &metrics[stragglers->metric], near_ms);
        if (lateness_ms > 0) {
            LIST_PUSH(stragglers->rounds,
                      (struct straggler_round){end_ms + lateness_ms * 9 / 10, end_ms, false});
        }
        LIST_PUSH(stragglers->rounds,
                  (struct straggler_round){
                      time_round_up(plan->precision, end_ms + lateness_ms + lateness_ms / 10), end_ms, true});
    }
    LIST_SORT(stragglers->rounds, compare_rounds);
}

static bool send_pacers(struct chain *chain, struct input_plan *from, const struct straggler_round *round,
                        int metric, struct error *error)
{
    for (int32_t i = 0; i < from->partition_count; i++) {
        struct step send;
        if (input_plan_paces(chain->plan, from, i) &&
            !(input_plan_make(from, i, round->due_ms, metric, &send, error) &&
              chain_send(chain, &send, error))) {
            return false;
        }
    }
    return true;
}

static bool send_stragglers(struct chain *chain, struct input_plan *from, const struct straggler_round *round,
                            int metric, struct error *error)
{
    for (int32_t i = 0; i < STRAGGLERS_PER_ROUND; i++) {
        struct step send;
        int32_t partition = input_plan_next_with_keys(from, i % from->partition_count);
        if (!input_plan_make(from, partition, round->window_end_ms - 1, metric, &send, error)) {
            return false;
        }
        send.record.marks |= round->late ? MARK_LATE_ON_PURPOSE : 0;
        if (!chain_send(chain, &send, error)) {
            return false;
        }
    }
    return true;
}

static bool send_round(struct chain *chain, const struct straggler_round *round, int metric,
                       struct error *error)
{
    struct plan_state *plan = chain->plan;
    const struct contract *contract = plan->contract;
    bool ok = true;
    for (size_t i = 0; ok && i < contract->input_count; i++) {
        ok = !metric_reads(&contract->metrics[metric], &contract->inputs[i]) ||
             send_pacers(chain, &plan->inputs[i], round, metric, error);
    }
    ok = ok && plan_state_act(plan, STEP_SYNC, 0, error);
    for (size_t i = 0; ok && i < contract->input_count; i++) {
        ok = !metric_reads(&contract->metrics[metric], &contract->inputs[i]) ||
             send_stragglers(chain, &plan->inputs[i], round, metric, error);
    }
    return ok && (round->late || plan_state_act(plan, STEP_SYNC, 0, error));
}

bool stragglers_send(struct stragglers *stragglers, struct chain *chain, int64_t time_ms, struct error *error)
{
    while (stragglers->sent < stragglers->rounds.count &&
           stragglers->rounds.items[stragglers->sent].due_ms <= time_ms) {
        const struct straggler_round *round = &stragglers->rounds.items[stragglers->sent++];
        if (!chain_advance(chain, round->due_ms, error) ||
            !send_round(chain, round, stragglers->metric, error)) {
            return false;
        }
    }
    return true;
}
