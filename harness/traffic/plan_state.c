#include "traffic/plan_state.h"

#include "events/filter.h"
#include "traffic/row_changes.h"

enum {
    SPOOL_BUDGET_BYTES = 16 << 20
};

bool plan_state_open(struct plan_state *plan, const struct setup *setup, const int32_t *partition_counts,
                     struct error *error)
{
    *plan = (struct plan_state){
        .setup = setup,
        .contract = setup->contract,
        .traffic = &setup->scenario->traffic,
        .partners = partners_list_of(setup->contract),
        .choice_of_input = random_seeded((uint64_t)setup->scenario->seed, SEED_STREAM_CHOICE_OF_INPUT),
        .latest_ms = TIME_NONE,
        .skewed_to_ms = TIME_NONE,
        .pool.budget_bytes = SPOOL_BUDGET_BYTES,
    };
    for (size_t i = 0; i < plan->contract->input_count; i++) {
        const struct input *input = &plan->contract->inputs[i];
        struct input_plan *from = &plan->inputs[i];
        *from = (struct input_plan){input, .key_field = generator_key_field(setup, input),
                                    .precision = time_precision_of(input),
                                    .wanted_count = GREATER(partition_counts[i], 1)};
        plan->precision =
            from->precision.step_ms > plan->precision.step_ms ? from->precision : plan->precision;
        if (!event_decoder_new(&from->decoder, input, error) ||
            !generator_new(&from->generator, setup, input, &plan->partners, error)) {
            return false;
        }
    }
    return true;
}

void plan_state_free(struct plan_state *plan)
{
    for (struct input_plan *from = plan->inputs; from < plan->inputs + INPUTS_MAX; from++) {
        generator_free(from->generator);
        row_changes_free(from->changes);
        event_decoder_free(from->decoder);
        free(from->partitions);
        free(from->timed_keys.items);
        interner_free(&from->timed_key_names);
    }
    partners_list_free(&plan->partners);
    buffer_free(&plan->scratch);
    spool_pool_close(&plan->pool);
    arena_free(&plan->arena);
}

void plan_state_want_partitions(struct plan_state *plan, const int32_t *partition_counts)
{
    for (size_t i = 0; i < plan->contract->input_count; i++) {
        plan->inputs[i].wanted_count = GREATER(plan->inputs[i].wanted_count, partition_counts[i]);
    }
}

int32_t plan_state_count_partitions(const struct plan_state *plan, const struct input_plan *from)
{
    int32_t count = from != NULL ? from->wanted_count : INT32_MAX;
    for (size_t i = 0; from == NULL && i < plan->contract->input_count; i++) {
        count = LESSER(count, plan->inputs[i].wanted_count);
    }
    return count;
}

bool plan_state_begin(struct plan_state *plan, struct step_sink sink, struct error *error)
{
    plan->sink = sink;
    for (size_t i = 0; i < plan->contract->input_count; i++) {
        struct input_plan *from = &plan->inputs[i];
        from->partition_count = GREATER(from->wanted_count, sink.partition_counts[i]);
        from->partitions = memory_new((size_t)from->partition_count, sizeof *from->partitions);
        from->placement = (struct key_placement){plan->setup->pipeline->partitioner, from->partition_count,
                                                 from->wanted_count, sink};
        if (from->input->changes != CHANGES_NONE && !(traffic_is_given(plan->traffic))) {
            from->changes = row_changes_new(plan, from);
        }
        if (!generator_begin(from->generator, &from->placement, error)) {
            return false;
        }
    }
    return true;
}

static void keep_field(struct plan_state *plan, const struct input *input, const struct event *event,
                       int field, struct value *fields)
{
    int lookup = input->fields[field].lookup;
    field = lookup >= 0 ? input->lookups[lookup].on : field;
    const struct value *value = &event->values[field];
    fields[field] = value_is_null(value) ? (struct value){VALUE_NULL}
                                         : (struct value){value->kind, arena_span(&plan->arena, value->text)};
}

static void note_timed_key(struct plan_state *plan, const struct record *record, const struct event *event,
                           int metric)
{
    struct input_plan *from = &plan->inputs[record->input];
    struct field_list group =
        metric != METRIC_ANY ? plan->contract->metrics[metric].group_by : (struct field_list){0};
    plan->scratch.length = 0;
    pack_signed(&plan->scratch, record->partition);
    pack_signed(&plan->scratch, metric);
    pack_span(&plan->scratch, metric == METRIC_ANY ? record->key : (struct span){0});
    event_pack_fields(&plan->scratch, from->input, event, &group);
    if (interner_add(&from->timed_key_names, buffer_span(&plan->scratch)) < from->timed_keys.count) {
        return;
    }
    struct value *fields = arena_new(&plan->arena, from->input->field_count, sizeof *fields);
    if (from->key_field != FIELD_NONE) {
        keep_field(plan, from->input, event, from->key_field, fields);
    }
    for (size_t i = 0; i < group.count; i++) {
        keep_field(plan, from->input, event, group.items[i], fields);
    }
    LIST_PUSH(from->timed_keys,
              (struct timed_key){record->partition, metric, arena_span(&plan->arena, record->key), fields});
}

/* Closing events must reach every key that keeps its own time, which after re-keying is every group. Those
 * of a query are not known, so its Kafka keys stand in where time is kept by key. */
static bool note_timed_keys(struct plan_state *plan, const struct record *record, struct error *error)
{
    const struct pipeline *pipeline = plan->setup->pipeline;
    const struct contract *contract = plan->contract;
    bool by_group = pipeline_keys_by_group(pipeline);
    if (!plan->traffic->closing || (record->marks & MARK_CLOSING) != 0 ||
        !(pipeline->scope == SCOPE_KEY || (pipeline->scope != SCOPE_MIN && by_group))) {
        return true;
    }
    struct event event;
    if (!event_decode(plan->inputs[record->input].decoder, record, &event, error)) {
        return false;
    }
    bool by_key = !by_group || (pipeline->scope == SCOPE_KEY && contract_has_query(contract));
    if (by_key && event.class == EVENT_ACCEPTED) {
        note_timed_key(plan, record, &event, METRIC_ANY);
    }
    for (int i = 0; by_group && i < (int)contract->metric_count; i++) {
        const struct metric *metric = &contract->metrics[i];
        if (metric->query == NULL && metric->input->index == record->input &&
            filter_counts(contract, &event) && filter_passes(metric->input, &event, &metric->where)) {
            note_timed_key(plan, record, &event, i);
        }
    }
    return true;
}

bool plan_state_send(struct plan_state *plan, const struct step *send, struct error *error)
{
    struct row_changes *changes = plan_state_input(plan, send)->changes;
    return changes != NULL && send->kind == STEP_SEND && (send->record.marks & MARK_CLOSING) == 0
               ? row_changes_send(changes, send, error)
               : plan_state_emit(plan, send, error);
}

bool plan_state_emit(struct plan_state *plan, const struct step *send, struct error *error)
{
    struct step step = *send;
    step.due_ms = LESSER(plan->clock_ms, plan->end_ms);
    if (step.event_time_ms != TIME_NONE && step.event_time_ms < plan->skewed_to_ms) {
        step.record.marks |= MARK_LATE_ON_PURPOSE;
    }
    plan->latest_ms = GREATER(plan->latest_ms, step.event_time_ms);
    if (plan->traffic->timestamp == TIMESTAMP_EVENT) {
        plan->latest_ms = GREATER(plan->latest_ms, step.record.timestamp_ms);
    }
    plan_state_input(plan, send)->partitions[step.record.partition].has_traffic = true;
    return note_timed_keys(plan, &step.record, error) && plan->sink.take(plan->sink.context, &step, error);
}

bool plan_state_act(struct plan_state *plan, enum step_kind kind, int64_t argument, struct error *error)
{
    struct step step = {kind, argument, .event_time_ms = TIME_NONE,
                        .due_ms = LESSER(plan->clock_ms, plan->end_ms)};
    return plan->sink.take(plan->sink.context, &step, error);
}

struct input_plan *plan_state_choose_input(struct plan_state *plan)
{
    size_t count = plan->contract->input_count;
    while (count > 1) {
        uint64_t number = random_below(&plan->choice_of_input, 2 * count);
        bool is_chosen = number < count;
        for (size_t i = 0; i < plan->partners.count; i++) {
            const struct partners *partners = &plan->partners.items[i];
            const struct input *input = partners->input;
            /* Where the field is the ID, no partner has more than one. */
            is_chosen |= input->index == number % count && partners->refers->input != input->index &&
                         partners->field != input->id;
        }
        if (is_chosen) {
            return &plan->inputs[number % count];
        }
    }
    return plan->inputs;
}

bool plan_state_decode(struct plan_state *plan, const struct step *send, struct event *event,
                       struct error *error)
{
    return event_decode(plan_state_input(plan, send)->decoder, &send->record, event, error);
}

int32_t input_plan_next_with_keys(const struct input_plan *from, int32_t partition)
{
    for (int32_t i = 0; i < from->partition_count && !generator_has_keys_on(from->generator, partition);
         i++) {
        partition = (partition + 1) % from->partition_count;
    }
    return partition;
}

/* An engine that takes the least of its partitions' watermarks also needs those that no key lives on. A
 * running pipeline's topic may have other readers, which rely on each key having one partition. */
bool input_plan_paces(const struct plan_state *plan, const struct input_plan *from, int32_t partition)
{
    const struct pipeline *pipeline = plan->setup->pipeline;
    bool needs_all = pipeline->scope == SCOPE_MIN && !pipeline_is_attached(pipeline);
    return (needs_all && partition < from->placement.wanted_count) ||
           generator_has_keys_on(from->generator, partition);
}

bool input_plan_make(struct input_plan *from, int32_t partition, int64_t time_ms, int metric,
                     struct step *send, struct error *error)
{
    uint64_t metrics = 0;
    struct event_request request = {time_ms, partition, .must_count = true, .metric = metric};
    return generator_make(from->generator, &request, send, &metrics, error);
}

void step_pack(struct buffer *out, const struct step *step)
{
    pack_unsigned(out, step->kind);
    pack_signed(out, step->argument);
    pack_signed(out, step->event_time_ms);
    record_pack(out, &step->record, &(struct record_trail){0});
}

struct step step_unpack(struct unpacker *in)
{
    struct step step = {.kind = (enum step_kind)unpack_unsigned(in)};
    step.argument = unpack_signed(in);
    step.event_time_ms = unpack_signed(in);
    record_unpack(in, &step.record, &(struct record_trail){0});
    return step;
}
