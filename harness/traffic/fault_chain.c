#include "traffic/fault_chain.h"

#include "traffic/faults/random.h"

static void link_fault(struct chain *chain, struct fault *fault)
{
    struct fault **place = &chain->first;
    while (*place != NULL && (*place)->kind->order <= fault->kind->order) {
        place = &(*place)->next;
    }
    fault->next = *place;
    *place = fault;
    fault->index = chain->count;
    fault->random =
        random_seeded((uint64_t)chain->plan->setup->scenario->seed, SEED_STREAM_FAULTS + fault->index);
    chain->faults[chain->count++] = fault;
}

static bool read_item(struct chain *chain, const struct node *item, struct reader *reader)
{
    struct fault *fault = NULL;
    if (!fault_read(&fault, chain->plan, item, reader)) {
        return false;
    }
    if (fault->kind == &fault_random && !random_draw(&fault, chain->count, reader)) {
        return false;
    }
    for (struct fault *next = NULL; fault != NULL; fault = next) {
        if (chain->count == FAULTS_MAX) {
            return node_error(item, reader->error,
                              "more than the limit of %d faults, with those that `random` draws", FAULTS_MAX);
        }
        next = fault->next;
        link_fault(chain, fault);
    }
    return true;
}

bool chain_read(struct chain *chain, struct plan_state *plan, struct error *error)
{
    const struct scenario *scenario = plan->setup->scenario;
    struct reader reader = {.arena = &plan->arena, .scale = &scenario->scale, .error = error};
    *chain = (struct chain){.plan = plan};
    for (const struct node *item = scenario->faults != NULL ? scenario->faults->first : NULL; item != NULL;
         item = item->next) {
        if (!read_item(chain, item, &reader)) {
            return false;
        }
    }
    return true;
}

void chain_free(struct chain *chain)
{
    for (size_t i = 0; i < chain->count; i++) {
        if (chain->faults[i]->kind->release != NULL) {
            chain->faults[i]->kind->release(chain->faults[i]);
        }
    }
}

static int64_t next_edge_ms(const struct fault *fault)
{
    return fault->plan->start_ms + fault->at_ms + (fault->begun ? fault->for_ms : 0);
}

static bool timer_is_next(const struct fault *fault)
{
    return fault->timer_ms != TIME_NONE && fault->timer_ms < next_edge_ms(fault);
}

static int64_t next_moment_ms(const struct fault *fault)
{
    return timer_is_next(fault) ? fault->timer_ms : next_edge_ms(fault);
}

static bool on_timer(struct fault *fault, struct error *error)
{
    fault->timer_ms = TIME_NONE;
    return fault->kind->on_timer(fault, error);
}

static bool cross_edge(struct fault *fault, struct error *error)
{
    if (!fault->begun) {
        fault->begun = true;
        return fault->kind->begin != NULL ? fault->kind->begin(fault, error)
                                          : fault_announce(fault, STEP_FAULT_BEGIN, error);
    }
    fault->ended = true;
    return fault->kind->end != NULL ? fault->kind->end(fault, error)
                                    : fault_announce(fault, STEP_FAULT_END, error);
}

bool chain_place(struct chain *chain, size_t index, const struct node *begin, struct error *error)
{
    if (index >= chain->count) {
        return node_error(begin, error, "the scenario has no fault %zu", index + 1);
    }
    struct fault *fault = chain->faults[index];
    /* The others depend on their span in event time. */
    if (fault->kind->order < ORDER_HOLDS || fault->kind->order == ORDER_FOLLOWS) {
        return node_error(
            begin, error,
            "a script can place only a pause, or a fault in the pipeline or the cluster; give %s an `at`",
            fault->kind->name);
    }
    if (node_find(fault->item->first, "at") != NULL || node_find(fault->item->first, "for") != NULL) {
        return node_error(begin, error, "fault %zu is placed by the script, so it takes no `at` or `for`",
                          index + 1);
    }
    fault->at_ms = fault->for_ms = FOR_THE_REST;
    return true;
}

bool chain_cross(struct chain *chain, size_t index, struct error *error)
{
    return chain->faults[index]->ended || cross_edge(chain->faults[index], error);
}

bool chain_advance(struct chain *chain, int64_t time_ms, struct error *error)
{
    struct plan_state *plan = chain->plan;
    for (;;) {
        struct fault *due = NULL;
        for (size_t i = 0; i < chain->count; i++) {
            struct fault *fault = chain->faults[i];
            if (!fault->ended && next_moment_ms(fault) <= time_ms &&
                (due == NULL || next_moment_ms(fault) < next_moment_ms(due))) {
                due = fault;
            }
        }
        plan->clock_ms = GREATER(plan->clock_ms, due != NULL ? next_moment_ms(due) : time_ms);
        if (due == NULL) {
            return true;
        }
        if (!(timer_is_next(due) ? on_timer(due, error) : cross_edge(due, error))) {
            return false;
        }
    }
}

bool chain_send(struct chain *chain, const struct step *send, struct error *error)
{
    return fault_deliver(chain->first, chain->plan, send, error);
}

bool chain_finish(struct chain *chain, struct error *error)
{
    for (struct fault *fault = chain->first; fault != NULL; fault = fault->next) {
        if (fault->begun && !fault->ended && !cross_edge(fault, error)) {
            return false;
        }
        if (!fault->ended) {
            fault->note = "the traffic ended before `at`; begin it sooner, or lengthen traffic.span";
        } else if (fault->hits == 0 && fault->note == NULL) {
            fault->note =
                fault->kind->no_hits_note != NULL ? fault->kind->no_hits_note : "it was asked for no events";
        }
        if (fault->drawn != NULL) {
            fault->note =
                arena_printf(&chain->plan->arena, "drawn as %s%s%s", fault->drawn,
                             fault->note != NULL ? "; " : "", fault->note != NULL ? fault->note : "");
        }
    }
    return true;
}

bool chain_disturbs(const struct chain *chain, int64_t since_ms, int64_t until_ms)
{
    for (size_t i = 0; i < chain->count; i++) {
        const struct fault *fault = chain->faults[i];
        int64_t begin_ms = chain->plan->start_ms + fault->at_ms;
        if (fault->moves_watermark && begin_ms <= until_ms &&
            since_ms <= begin_ms + fault->for_ms + fault->lingers_ms) {
            return true;
        }
    }
    return false;
}
