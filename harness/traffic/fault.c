#include "traffic/fault.h"

#include "events/filter.h"
#include "spec/fields.h"

bool read_fault_input(struct reader *reader, const struct node *node, const struct key *key, void *target)
{
    (void)key;
    struct plan_state *plan = ((struct fault *)reader->context)->plan;
    int index = 0;
    bool ok = contract_read_input_name(plan->contract, reader, node, &index);
    *(struct input_plan **)target = &plan->inputs[index];
    return ok;
}

bool read_fault_partition(struct reader *reader, const struct node *node, const struct key *key, void *target)
{
    const struct fault *fault = reader->context;
    int32_t count = plan_state_count_partitions(fault->plan, fault->from);
    if (!read_integer(reader, node, key, target)) {
        return false;
    }
    return *(int64_t *)target < count ||
           node_error(node, reader->error,
                      "there is no partition %s: the input has partitions 0 to %d; raise traffic.partitions",
                      node->text.data, count - 1);
}

bool read_fault_field(struct reader *reader, const struct node *node, const struct key *key, void *target)
{
    (void)key;
    struct fault *fault = reader->context;
    for (size_t i = 0; fault->from == NULL && i < fault->plan->contract->input_count; i++) {
        struct input_plan *from = &fault->plan->inputs[i];
        fault->from = fields_find(from->input, node->text) != FIELD_NONE ? from : NULL;
    }
    const struct input *input = fault_first_input(fault)->input;
    const char **paths = arena_new(reader->arena, input->field_count + 1, sizeof *paths);
    for (size_t i = 0; i < input->field_count; i++) {
        paths[i] = input->fields[i].path;
    }
    return read_choice(reader, node, &(struct key){.name = "field", .choices = paths}, target);
}

const struct fault_kind *fault_kind_named(struct span name)
{
    const struct fault_kind *const *kind = fault_kinds;
    while (*kind != NULL && !span_is(name, (*kind)->name)) {
        kind++;
    }
    return *kind;
}

const struct fault_kind *fault_read_kind(const struct node *name, struct reader *reader)
{
    size_t count = 0;
    while (fault_kinds[count] != NULL) {
        count++;
    }
    const char **names = arena_new(reader->arena, count + 1, sizeof *names);
    for (size_t i = 0; i < count; i++) {
        names[i] = fault_kinds[i]->name;
    }
    int index = 0;
    return read_choice(reader, name, &(struct key){.name = "fault", .choices = names}, &index)
               ? fault_kinds[index]
               : NULL;
}

bool fault_read(struct fault **out, struct plan_state *plan, const struct node *item, struct reader *reader)
{
    if (item->kind != NODE_MAP || item->count != 1) {
        return node_error(item, reader->error,
                          "a fault is one name with its options, as in `- duplicate_burst: {at: 2 windows}`");
    }
    const struct fault_kind *kind = fault_read_kind(item->first->name, reader);
    if (kind == NULL) {
        return false;
    }
    struct fault *fault = arena_new(reader->arena, 1, kind->size);
    *fault = (struct fault){
        .kind = kind, .plan = plan, .partition = PARTITION_NONE, .timer_ms = TIME_NONE, .item = item};
    if (kind->prepare != NULL) {
        kind->prepare(fault);
    }
    reader->context = fault;
    if (!keys_read(reader, item->first, kind->keys, fault)) {
        return false;
    }
    const char *reason = kind->fit != NULL ? kind->fit(fault) : NULL;
    if (reason != NULL) {
        fault->note = reason;
        fault->ended = true;
        fault->irreversible = fault->moves_watermark = false;
    }
    *out = fault;
    return true;
}

bool fault_deliver(struct fault *fault, struct plan_state *plan, const struct step *send, struct error *error)
{
    while (fault != NULL && (fault->ended || fault->kind->take == NULL)) {
        fault = fault->next;
    }
    return fault != NULL ? fault->kind->take(fault, send, error) : plan_state_send(plan, send, error);
}

bool fault_forward(struct fault *fault, const struct step *send, struct error *error)
{
    return fault_deliver(fault->next, fault->plan, send, error);
}

bool fault_announce(struct fault *fault, enum step_kind kind, struct error *error)
{
    return plan_state_act(fault->plan, kind, (int64_t)fault->index, error);
}

struct input_plan *fault_first_input(const struct fault *fault)
{
    return fault->from != NULL ? fault->from : fault->plan->inputs;
}

bool fault_aims_at_input(const struct fault *fault, size_t input)
{
    return fault->from == NULL || fault->from->input->index == input;
}

bool fault_aims_at(const struct fault *fault, const struct step *send)
{
    return fault_aims_at_input(fault, send->record.input) &&
           (fault->partition == PARTITION_NONE || fault->partition == send->record.partition);
}

bool fault_meets_dedup(const struct fault *fault)
{
    const struct contract *contract = fault->plan->contract;
    bool meets = false;
    for (size_t i = 0; i < contract->input_count; i++) {
        meets |= fault_aims_at_input(fault, i) && contract->inputs[i].dedup.by.count > 0;
    }
    return meets;
}

bool fault_make(struct fault *fault, int64_t time_ms, int metric, struct step *send, struct error *error)
{
    struct plan_state *plan = fault->plan;
    struct input_plan *from = fault->from;
    if (from == NULL && metric != METRIC_ANY && plan->contract->metrics[metric].query == NULL) {
        from = &plan->inputs[plan->contract->metrics[metric].input->index];
    }
    return input_plan_make(from != NULL ? from : plan_state_choose_input(plan), (int32_t)fault->partition,
                           time_ms, metric, send, error);
}

bool fault_covers(const struct fault *fault, const struct step *send)
{
    return fault->begun && fault_aims_at(fault, send);
}

void fault_touch(const struct fault *fault, struct step *send)
{
    send->record.faults |= UINT64_C(1) << fault->index;
}

bool fault_count(struct fault *fault, const struct step *send, struct error *error)
{
    struct event event;
    if (!plan_state_decode(fault->plan, send, &event, error)) {
        return false;
    }
    fault->hits +=
        fault_aims_at_input(fault, send->record.input) && filter_counts(fault->plan->contract, &event);
    return true;
}

bool fault_hit(struct fault *fault, struct step *send, struct error *error)
{
    fault_touch(fault, send);
    return fault_count(fault, send, error);
}

void fault_delay(const struct fault *fault, struct step *send)
{
    fault_touch(fault, send);
    send->record.marks |= MARK_LATE_ON_PURPOSE;
}
