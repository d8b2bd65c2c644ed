#include "workflow/gate.h"

#include "kafka/local/persistent.h"
#include "traffic/fault.h"

bool gate_check_expectations(const struct setup *setup, struct error *error)
{
    const struct node *expect = node_find(setup->roots[DOCUMENT_PIPELINE], "expect");
    struct arena arena = {0};
    struct found_scenarios stock = {0};
    find_scenarios_of_gate(&stock, &arena);
    const char **names = arena_new(&arena, stock.count + 1, sizeof *names);
    for (size_t i = 0; i < stock.count; i++) {
        names[i] = stock.items[i].operand;
    }
    struct reader reader = {.arena = &arena, .error = error};
    bool ok = true;
    for (const struct node *item = expect != NULL ? expect->first : NULL; ok && item != NULL;
         item = item->next) {
        int index = 0;
        ok = read_choice(&reader, item->name, &(struct key){"stock scenario", .choices = names}, &index);
    }
    free(stock.items);
    arena_free(&arena);
    return ok;
}

bool gate_check(const struct setup *setup, struct error *error)
{
    return gate_check_expectations(setup, error) &&
           (!pipeline_is_attached(setup->pipeline) ||
            error_set(error,
                      "the gate starts the pipeline afresh for each scenario, since they all send the same "
                      "hours, and '%s' has no `command:`. Give it one; or, to drill a pipeline that is "
                      "running, name a scenario, such as staging",
                      setup->pipeline->name));
}

const char *gate_why_left_out(const struct scenario_run *run)
{
    const char *reason = run->setup->scenario->not_in_gate;
    for (size_t i = 0; reason == NULL && i < plan_fault_count(run->plan); i++) {
        /* Only one that does not fit has ended before the plan is run. */
        const struct fault *fault = plan_fault_at(run->plan, i);
        reason = fault->ended ? fault->note : NULL;
    }
    return reason;
}

bool gate_check_cluster(const struct scenario_run *run, enum cluster_kind kind, struct arena *arena,
                        const char **reason, struct error *error)
{
    struct persistent_cluster persistent = {0};
    if (kind == CLUSTER_LOCAL && run->needs.ends_broker &&
        !persistent_cluster_find(&persistent, arena, error)) {
        return false;
    }
    if (kind == CLUSTER_EMBEDDED && run->needs.real_kafka != NULL) {
        *reason = arena_printf(arena, "the embedded cluster %s; use --cluster local", run->needs.real_kafka);
    } else if (kind == CLUSTER_EXTERNAL && run->needs.ends_broker) {
        *reason = "a drill ends no broker of your own cluster; use --cluster local";
    } else if (persistent.id != 0 && persistent.brokers.count < BROKERS_MAX) {
        *reason = "it needs three brokers, and the local cluster that is up has fewer; run `paritydrill "
                  "cluster down` first";
    }
    return true;
}

/* Scenarios of one group tend to be run, or left out, together. */
enum shard_group {
    RUNS_ANYWHERE,
    NEEDS_REAL_KAFKA,
    ENDS_BROKER,
    LEFT_OUT,
    SHARD_GROUP_COUNT
};

static enum shard_group group_of(const struct scenario_run *run)
{
    return gate_why_left_out(run) != NULL  ? LEFT_OUT
           : run->needs.ends_broker        ? ENDS_BROKER
           : run->needs.real_kafka != NULL ? NEEDS_REAL_KAFKA
                                           : RUNS_ANYWHERE;
}

void gate_deal_shards(const struct scenario_run *runs, size_t count, size_t shard_count, size_t *shards)
{
    size_t dealt = 0;
    for (enum shard_group group = 0; group < SHARD_GROUP_COUNT; group++) {
        for (size_t i = 0; i < count; i++) {
            if (group_of(&runs[i]) == group) {
                shards[i] = dealt++ % shard_count;
            }
        }
    }
}
