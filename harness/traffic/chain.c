#include "traffic/chain.h"

bool chain_read(struct chain *chain, struct scene *scene, struct error *error)
{
    const struct scenario *scenario = scene->setup->scenario;
    struct reader reader = {.arena = &scene->arena, .scale = &scenario->scale, .error = error};
    *chain = (struct chain){.scene = scene};
    for (const struct node *item = scenario->faults != NULL ? scenario->faults->first : NULL; item != NULL;
         item = item->next) {
        struct fault *fault = NULL;
        if (!fault_read(&fault, scene, item, &reader)) {
            return false;
        }
        struct fault **place = &chain->first;
        while (*place != NULL && (*place)->kind->order <= fault->kind->order) {
            place = &(*place)->next;
        }
        fault->next = *place;
        *place = fault;
        fault->index = chain->count;
        chain->faults[chain->count++] = fault;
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
    return fault->scene->start_ms + fault->at_ms + (fault->begun ? fault->for_ms : 0);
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

bool chain_advance(struct chain *chain, int64_t time_ms, struct error *error)
{
    struct scene *scene = chain->scene;
    for (;;) {
        struct fault *due = NULL;
        for (size_t i = 0; i < chain->count; i++) {
            struct fault *fault = chain->faults[i];
            if (!fault->ended && next_edge_ms(fault) <= time_ms &&
                (due == NULL || next_edge_ms(fault) < next_edge_ms(due))) {
                due = fault;
            }
        }
        scene->clock_ms = GREATER(scene->clock_ms, due != NULL ? next_edge_ms(due) : time_ms);
        if (due == NULL) {
            return true;
        }
        if (!cross_edge(due, error)) {
            return false;
        }
    }
}

bool chain_send(struct chain *chain, const struct step *send, struct error *error)
{
    return fault_deliver(chain->first, chain->scene, send, error);
}

bool chain_finish(struct chain *chain, struct error *error)
{
    for (struct fault *fault = chain->first; fault != NULL; fault = fault->next) {
        if (fault->begun && !fault->ended && !cross_edge(fault, error)) {
            return false;
        }
        if (!fault->begun) {
            fault->note = "the traffic ended before `at`; begin it sooner, or lengthen traffic.span";
        } else if (fault->hits == 0 && fault->note == NULL) {
            fault->note =
                fault->kind->untouched != NULL ? fault->kind->untouched : "it was asked for no events";
        }
    }
    return true;
}

bool chain_disturbs(const struct chain *chain, int64_t since_ms, int64_t until_ms)
{
    for (size_t i = 0; i < chain->count; i++) {
        const struct fault *fault = chain->faults[i];
        int64_t begin_ms = chain->scene->start_ms + fault->at_ms;
        if (fault->moves_clock && begin_ms <= until_ms &&
            since_ms <= begin_ms + fault->for_ms + fault->wake_ms) {
            return true;
        }
    }
    return false;
}
