#include "drill/disruptor.h"

#include "drill/faults/disruption.h"

/* Long enough for a cluster to find a new controller and new leaders. */
enum {
    FAILOVER_MS = 120000
};

struct disruptor {
    struct drill_state *drill;
    struct plan *plan;                      /* holds the faults' options; NULL until one is injected */
    struct injection *by_fault[FAULTS_MAX]; /* by fault; NULL until it is injected */
    struct injection *injected[FAULTS_MAX]; /* the same, in the order of injection */
    size_t injected_count;
    struct records_to_abort to_abort;
};

static const struct disruption_method *method_of(const struct injection *injection)
{
    return injection->options->fault.kind->disruption;
}

bool drill_add_needs(const struct drill_request *request, struct drill_needs *needs, struct error *error)
{
    struct plan *plan = NULL;
    if (!plan_read_faults(&plan, request->setup, request->feed.intent.partitions, error)) {
        return false;
    }
    for (size_t i = 0; i < plan_fault_count(plan); i++) {
        const struct disruption_method *method = plan_fault_at(plan, i)->kind->disruption;
        if (method != NULL) {
            needs->real_kafka = needs->real_kafka != NULL ? needs->real_kafka : method->not_embedded;
            needs->ends_broker |= method->ends_broker;
        }
    }
    plan_free(plan);
    return true;
}

struct disruptor *disruptor_new(struct drill_state *drill)
{
    struct disruptor *disruptor = memory_new(1, sizeof *disruptor);
    disruptor->drill = drill;
    return disruptor;
}

void disruptor_free(struct disruptor *disruptor)
{
    if (disruptor != NULL) {
        buffer_free(&disruptor->to_abort.records);
        plan_free(disruptor->plan);
        free(disruptor);
    }
}

static void update_blockage(struct disruptor *disruptor)
{
    struct drill_state *drill = disruptor->drill;
    drill->blockage = BLOCKAGE_NONE;
    for (size_t i = 0; i < disruptor->injected_count; i++) {
        const struct injection *injection = disruptor->injected[i];
        if (injection->in_force) {
            drill->blockage = GREATER(drill->blockage, method_of(injection)->blockage);
        }
    }
    pipeline_process_allow_failure(drill->process, drill->blockage != BLOCKAGE_NONE);
}

static bool inject(struct disruptor *disruptor, size_t index, struct error *error)
{
    struct drill_state *drill = disruptor->drill;
    const struct feed *feed = &drill->request->feed;
    if (disruptor->plan == NULL &&
        !plan_read_faults(&disruptor->plan, drill->request->setup, feed->intent.partitions, error)) {
        return false;
    }
    const struct fault *fault = index < LESSER(feed->fault_count, plan_fault_count(disruptor->plan))
                                    ? plan_fault_at(disruptor->plan, index)
                                    : NULL;
    if (fault == NULL || fault->kind->disruption == NULL || disruptor->by_fault[index] != NULL ||
        strcmp(fault->kind->name, feed->fault(feed->context, index).kind) != 0) {
        return error_set(
            error,
            "a step injects fault %zu of the scenario, which is not the one recorded, or is injected already",
            index + 1);
    }
    const struct disruption_method *method = fault->kind->disruption;
    if (method->may_cause_failover) {
        admin_set_timeout(drill->admin, FAILOVER_MS);
    }
    struct injection *injection = arena_new(&drill->arena, 1, method->size);
    *injection = (struct injection){drill, (const struct disruption *)fault, &disruptor->to_abort};
    disruptor->by_fault[index] = disruptor->injected[disruptor->injected_count++] = injection;
    bool ok = method->inject(injection, error);
    update_blockage(disruptor);
    return ok;
}

static bool heal(struct disruptor *disruptor, struct injection *injection, struct error *error)
{
    bool ok = method_of(injection)->heal(injection, error);
    if (!ok && injection->heal.path != NULL) {
        struct error first = *error;
        error_write(error, ERROR_ENVIRONMENT, "%s\nThe fault may still be in force; %s", first.message,
                    "`paritydrill heal` or the next drill tries again.");
    }
    pending_heal_close(&injection->heal, ok);
    injection->in_force = false;
    update_blockage(disruptor);
    return ok;
}

bool disruptor_take(struct disruptor *disruptor, const struct step *step, struct error *error)
{
    if (step->kind == STEP_SEND_ABORTED) {
        record_pack(&disruptor->to_abort.records, &step->record, &(struct record_trail){0});
        disruptor->to_abort.count++;
        return true;
    }
    if (step->argument < 0 || step->argument >= FAULTS_MAX) {
        return error_set(error, "a step names a fault that the scenario lacks");
    }
    if (step->kind == STEP_INJECT) {
        return inject(disruptor, (size_t)step->argument, error);
    }
    struct injection *injection = disruptor->by_fault[step->argument];
    if (injection == NULL || !injection->in_force) {
        return true;
    }
    const struct disruption_method *method = method_of(injection);
    return (method->observe == NULL || method->observe(injection, error)) &&
           heal(disruptor, injection, error);
}

bool disruptor_heal_all(struct disruptor *disruptor, struct error *error)
{
    struct buffer failures = {0};
    for (size_t i = disruptor->injected_count; i-- > 0;) {
        struct injection *injection = disruptor->injected[i];
        if (injection->in_force && !heal(disruptor, injection, error)) {
            buffer_separate(&failures, "\n");
            buffer_add_text(&failures, error->message);
        }
    }
    bool ok = failures.length == 0 || error_environment(error, "%s", buffer_text(&failures));
    buffer_free(&failures);
    return ok;
}

const char *disruptor_miss(const struct disruptor *disruptor, size_t index)
{
    const struct feed *feed = &disruptor->drill->request->feed;
    const struct fault_kind *kind = fault_kind_named(span_of(feed->fault(feed->context, index).kind));
    if (kind != NULL && kind->crashes) {
        return pipeline_process_crash_miss(disruptor->drill->process);
    }
    return disruptor->by_fault[index] != NULL ? disruptor->by_fault[index]->miss : NULL;
}
