#include "spec/contract.h"

#include "spec/drill_hints.h"
#include "spec/metric.h"
#include "spec/sla.h"

#define CONTRACT(member) offsetof(struct contract, member)

static const struct key owner_keys[] = {
    {"team", read_text, CONTRACT(owner_team), "who answers for the numbers"},
    {"contact", read_text, CONTRACT(owner_contact), "how to reach them"},
    {0},
};

static bool read_owner(struct reader *reader, const struct node *node, const struct key *key, void *target)
{
    return node->kind == NODE_MAP ? read_mapping(reader, node, key, target)
                                  : read_text(reader, node, key, &((struct contract *)target)->owner_team);
}

#define ALERT(member) offsetof(struct alert, member)
static const struct key alert_keys[] = {
    {"name", read_text, ALERT(name), "the alert's name", .required = true},
    {"when", read_threshold, ALERT(when), "its signal and threshold", .required = true,
     .choices = signal_names, .keys = threshold_keys},
    {"owner", read_text, ALERT(owner), "who is told"},
    {"diagnose", read_texts, ALERT(diagnose), "what to look at"},
    {"action", read_text, ALERT(action), "what is safe to do"},
    {0},
};

static bool read_alerts(struct reader *reader, const struct node *node, const struct key *key, void *target)
{
    struct contract *contract = target;
    void *alerts = NULL;
    if (node->count > ALERTS_MAX) {
        return node_error(node, reader->error, "more than the limit of %d alerts", ALERTS_MAX);
    }
    if (!keys_read_list(reader, node, key->keys, sizeof(struct alert), NULL, &alerts)) {
        return false;
    }
    contract->alerts = alerts;
    for (const struct node *item = node->first; item != NULL; item = item->next, contract->alert_count++) {
        struct alert *alert = &contract->alerts[contract->alert_count];
        alert->owner = alert->owner != NULL ? alert->owner : contract->owner_team;
        for (const struct alert *other = contract->alerts; other < alert; other++) {
            if (strcmp(other->name, alert->name) == 0) {
                return node_error(item, reader->error, "there are two alerts named %s", alert->name);
            }
        }
    }
    return true;
}

static bool read_events(struct reader *reader, const struct node *node, const struct key *key, void *target)
{
    struct contract *contract = target;
    contract->inputs = arena_new(reader->arena, 1, sizeof *contract->inputs);
    contract->input_count = 1;
    return input_read(contract->inputs, "events", 0, node, key, reader);
}

/* The name is also a table's, and part of an environment variable's. */
static bool read_input_name(struct reader *reader, const struct node *node, const char **name)
{
    static const char legal[] = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_";
    const struct contract *contract = reader->context;
    if (!read_name(reader, node, NULL, name)) {
        return false;
    }
    if (strspn(*name, legal) != node->text.length || strspn(*name, "0123456789") > 0) {
        return node_error(node, reader->error,
                          "an input's name is letters, digits and '_', and begins with no digit");
    }
    for (size_t i = 0; i < contract->input_count; i++) {
        if (span_is_folded(node->text, contract->inputs[i].name)) {
            return node_error(node, reader->error, "the inputs %s and %s differ only by case",
                              contract->inputs[i].name, *name);
        }
    }
    return true;
}

static bool read_inputs(struct reader *reader, const struct node *node, const struct key *key, void *target)
{
    struct contract *contract = target;
    if (contract->input_count > 0) {
        return node_error(node->name, reader->error, "give events or inputs, not both");
    }
    if (!keys_expect(reader, node, NODE_MAP)) {
        return false;
    }
    if (node->count == 0 || node->count > INPUTS_MAX) {
        return node_error(node, reader->error, "a contract needs at least one input, and the limit is %d",
                          INPUTS_MAX);
    }
    contract->inputs = arena_new(reader->arena, node->count, sizeof *contract->inputs);
    for (const struct node *value = node->first; value != NULL;
         value = value->next, contract->input_count++) {
        const char *name = NULL;
        size_t index = contract->input_count;
        if (!read_input_name(reader, value->name, &name) ||
            !input_read(&contract->inputs[index], name, index, value, key, reader)) {
            return false;
        }
        const char *own = contract->inputs[index].registry;
        const char *earlier = contract_registry(contract);
        if (own != NULL && earlier != NULL && strcmp(own, earlier) != 0) {
            return node_error(node_find(value, "registry"), reader->error,
                              "all inputs must use the same schema registry");
        }
    }
    return true;
}

const struct key contract_keys[] = {
    {"contract", read_text, CONTRACT(name), "the contract's name"},
    {"version", read_text, CONTRACT(version), "its version"},
    {"owner", read_owner, 0, "who answers for it", .keys = owner_keys},
    {"events", read_events, 0, "what an event is, if there is one input", .keys = input_keys},
    {"inputs", read_inputs, 0, "for each of several inputs, what its events are", .keys = input_keys},
    {"classes", read_classes, 0, "for each class of metrics, the service levels that they share",
     .keys = class_keys},
    {"metrics", read_metrics, 0, "the list of metrics", .required = true, .keys = metric_keys},
    {"alerts", read_alerts, 0, "the list of alerts", .keys = alert_keys},
    {0},
};

bool contract_read(struct contract *contract, const struct node *root, struct reader *reader)
{
    *contract = (struct contract){.name = "contract"};
    reader->context = contract;
    if (!keys_read(reader, root, contract_keys, contract)) {
        return false;
    }
    for (size_t i = 0; contract->input_count > 1 && i < contract->input_count; i++) {
        contract->inputs[i].is_one_of_several = true;
        contract->inputs[i].prefix = arena_printf(reader->arena, "%s/", contract->inputs[i].name);
    }
    for (size_t i = 0; i < contract->metric_count; i++) {
        const struct metric *metric = &contract->metrics[i];
        contract->inputs[metric->input->index].uses_kafka_time |= metric->clock == CLOCK_PROCESSING;
    }
    return drill_hints_resolve(contract, reader);
}

const char *contract_registry(const struct contract *contract)
{
    for (size_t i = 0; i < contract->input_count; i++) {
        if (contract->inputs[i].registry != NULL) {
            return contract->inputs[i].registry;
        }
    }
    return NULL;
}

const char *contract_input_names(const struct contract *contract, struct arena *arena)
{
    const char *names = contract->inputs[0].name;
    for (size_t i = 1; i < contract->input_count; i++) {
        names = arena_printf(arena, "%s, %s", names, contract->inputs[i].name);
    }
    return names;
}

int contract_find_input(const struct contract *contract, struct span name)
{
    for (size_t i = 0; i < contract->input_count; i++) {
        if (span_is(name, contract->inputs[i].name)) {
            return (int)i;
        }
    }
    return -1;
}

bool contract_read_input_name(const struct contract *contract, struct reader *reader, const struct node *node,
                              int *index)
{
    const char *names[INPUTS_MAX + 1] = {0};
    for (size_t i = 0; i < contract->input_count; i++) {
        names[i] = contract->inputs[i].name;
    }
    return read_choice(reader, node, &(struct key){.name = "input", .choices = names}, index);
}

bool contract_has_query(const struct contract *contract)
{
    bool has_query = false;
    for (size_t i = 0; i < contract->metric_count; i++) {
        has_query |= contract->metrics[i].query != NULL;
    }
    return has_query;
}

int contract_find_metric(const struct contract *contract, struct span name)
{
    for (size_t i = 0; i < contract->metric_count; i++) {
        if (span_is(name, contract->metrics[i].name)) {
            return (int)i;
        }
    }
    return -1;
}

struct scale contract_scale(const struct contract *contract)
{
    struct scale scale = {.lateness_ms = INT64_MAX};
    for (size_t i = 0; i < contract->metric_count; i++) {
        scale.window_ms = GREATER(scale.window_ms, contract->metrics[i].drill_grid.size_ms);
        scale.lateness_ms = LESSER(scale.lateness_ms, contract->metrics[i].lateness.allowed_ms);
    }
    return scale;
}

struct contract *contract_copy(const struct contract *contract, struct arena *arena)
{
    struct contract *copy = arena_copy(arena, contract, 1, sizeof *contract);
    copy->inputs = arena_copy(arena, contract->inputs, contract->input_count, sizeof *copy->inputs);
    copy->metrics = arena_copy(arena, contract->metrics, contract->metric_count, sizeof *copy->metrics);
    for (size_t i = 0; i < copy->metric_count; i++) {
        copy->metrics[i].input = &copy->inputs[contract->metrics[i].input->index];
    }
    return copy;
}

int64_t lateness_drop_budget(const struct lateness *lateness, int64_t events)
{
    struct decimal budget = lateness->max_dropped.value;
    bool fits = (!lateness->max_dropped.relative || decimal_multiply(budget, decimal_of(events), &budget)) &&
                decimal_divide(budget, 1, 0, ROUND_DOWN, &budget) && budget.units <= INT64_MAX;
    return fits ? (int64_t)budget.units : INT64_MAX;
}
