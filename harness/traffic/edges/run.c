#include "traffic/edges/run.h"

#include <ctype.h>

#include "events/event_encoder.h"

bool read_edge_kinds(struct reader *reader, const struct node *node, const struct key *key, void *target)
{
    for (const struct node *item = keys_first(node); item != NULL; item = keys_next(node, item)) {
        int kind = 0;
        if (!read_choice(reader, item, &(struct key){.name = "kind", .choices = key->choices}, &kind)) {
            return false;
        }
        *(unsigned *)target |= 1U << kind;
    }
    return true;
}

void edge_prepare(struct fault *fault)
{
    fault->for_ms = FOR_THE_REST;
    fault->irreversible = true;
}

/* It is announced once the traffic is over. */
bool edge_begin(struct fault *fault, struct error *error)
{
    (void)fault;
    (void)error;
    return true;
}

void edge_release(struct fault *fault)
{
    struct edge_run *run = (struct edge_run *)fault;
    free(run->sources.items);
    free(run->key_partitions.items);
    interner_free(&run->dedup_keys);
    buffer_free(&run->bytes[0]);
    buffer_free(&run->bytes[1]);
    arena_free(&run->arena);
}

const char *edge_fit(struct edge_run *run)
{
    struct plan_state *plan = run->fault.plan;
    for (size_t i = 0; i < plan->contract->input_count; i++) {
        for (int field = 0; field < (int)plan->inputs[i].input->field_count; field++) {
            run->uses[i][field] = field_use_of(plan, &plan->inputs[i], field);
        }
    }
    return plan->traffic->speed > 0 ? "it leaps ahead in event time, which needs traffic.speed: max" : NULL;
}

bool edge_open(struct edge_run *run, struct error *error)
{
    return fault_announce(&run->fault, STEP_FAULT_BEGIN, error);
}

bool edge_can_hold(struct input_plan *from, int field, const struct value *value, bool is_exact)
{
    const struct input *input = from->input;
    if (!wire_has_schemas(&input->wire)) {
        return true;
    }
    struct value values[FIELDS_MAX] = {0};
    struct record record = {0};
    struct event event;
    struct error ignored;
    struct decimal number = DECIMAL_NULL;
    values[field] = *value;
    if (generator_encode(from->generator, values, 0, &record) != NULL ||
        !event_decode(from->decoder, &record, &event, &ignored)) {
        return false;
    }
    const struct value *held = &event.values[field];
    if (value_is_null(value)) {
        return is_exact ? held->kind == value->kind : value_is_null(held);
    }
    if (!is_exact && event_type_value(&input->fields[field], value, &number) == DECIMAL_OK &&
        !decimal_is_null(number)) {
        return decimal_same(number, event.numbers[field]);
    }
    return held->kind == value->kind && span_equal(held->text, value->text);
}

bool edge_sync(struct edge_run *run, struct error *error)
{
    return plan_state_act(run->fault.plan, STEP_SYNC, 0, error);
}

static void move_clock(struct plan_state *plan, int64_t time_ms)
{
    plan->clock_ms = GREATER(plan->clock_ms, time_ms);
    plan->end_ms = GREATER(plan->end_ms, time_ms);
}

int64_t edge_next_boundary_ms(const struct edge_run *run)
{
    const struct contract *contract = run->fault.plan->contract;
    int64_t next_ms = INT64_MAX;
    for (size_t i = 0; i < contract->metric_count; i++) {
        const struct grid *grid = &contract->metrics[i].drill_grid;
        int64_t end_ms = grid_end(grid, grid_first(grid, run->start_ms));
        next_ms = LESSER(next_ms, grid_next(grid, run->start_ms));
        next_ms = end_ms > run->start_ms ? LESSER(next_ms, end_ms) : next_ms;
    }
    return next_ms;
}

void edge_leap(struct edge_run *run, int64_t time_ms)
{
    struct plan_state *plan = run->fault.plan;
    int64_t within_ms = run->from->input->dedup.within_ms;
    run->start_ms = time_round_up(plan->precision, time_ms);
    run->room_ms = edge_next_boundary_ms(run) - run->start_ms;
    run->room_ms = within_ms > 0 ? LESSER(run->room_ms, within_ms / 4) : run->room_ms;
    run->serial = 0;
    move_clock(plan, run->start_ms);
}

int64_t edge_next_time_ms(struct edge_run *run)
{
    int64_t step_ms = run->from->precision.step_ms;
    return run->start_ms + run->serial++ % GREATER(run->room_ms / step_ms / 2, 1) * step_ms;
}

bool edge_draw(struct edge_run *run, const struct event_request *request, struct edge_event *event,
               struct step *send, struct error *error)
{
    struct input_plan *from = run->from;
    uint64_t metrics = 0;
    if (!generator_make(from->generator, request, send, &metrics, error)) {
        return false;
    }
    *event = (struct edge_event){from, (struct value *)generator_values(from->generator), send->event_time_ms,
                                 send->record.partition, arena_span(&run->arena, send->record.key)};
    *event = edge_copy(run, event);
    for (size_t i = 0; i < from->input->field_count; i++) {
        event->values[i].text = arena_span(&run->arena, event->values[i].text);
    }
    return true;
}

struct edge_event edge_copy(struct edge_run *run, const struct edge_event *event)
{
    struct edge_event copy = *event;
    copy.values =
        arena_copy(&run->arena, event->values, event->from->input->field_count, sizeof *copy.values);
    return copy;
}

/* A leap gives a metric with no windows no new cell, so its events take a group that is named after the case.
 */
static void name_group(struct edge_run *run, const struct metric *metric, struct value *values)
{
    for (size_t i = 0; !grid_has_windows(&metric->grid) && i < metric->group_by.count; i++) {
        int field = metric->group_by.items[i];
        const struct field *hinted = edge_field(run->from, field);
        if (values[field].kind == VALUE_STRING && hinted->values.count == 0 && !hinted->is_uuid &&
            hinted->type != FIELD_TIMESTAMP &&
            (edge_use(run, run->from, field) & (USE_FILTER | USE_LOOKUP)) == 0) {
            char *name = arena_copy(&run->arena, run->label, strlen(run->label) + 1, 1);
            for (char *at = name; *at != '\0'; at++) {
                *at = (char)(isalnum((unsigned char)*at) ? tolower((unsigned char)*at) : '-');
            }
            values[field].text = span_of(name);
            return;
        }
    }
}

bool edge_make(struct edge_run *run, struct edge_source *source, int64_t time_ms, struct edge_event *event,
               struct error *error)
{
    struct step send;
    struct event_request request = {time_ms, source->partition, .must_count = true, .metric = source->metric};
    if (!edge_draw(run, &request, event, &send, error)) {
        return false;
    }
    if (source->first == NULL) {
        struct value *first = edge_copy(run, event).values;
        name_group(run, &run->fault.plan->contract->metrics[source->metric], first);
        source->first = first;
    }
    for (int i = 0; i < (int)run->from->input->field_count; i++) {
        if ((edge_use(run, run->from, i) & (USE_GROUP | USE_UNIQUE | USE_TIME | USE_REFERS)) == USE_GROUP) {
            event->values[i] = source->first[i];
        }
    }
    return true;
}

void edge_set_time(struct edge_run *run, struct edge_event *event, int64_t time_ms)
{
    const struct input *input = event->from->input;
    event->time_ms = time_round_down(event->from->precision, time_ms);
    struct value time = event_time_value(&input->fields[input->time], event->time_ms, &run->bytes[0]);
    event->values[input->time] = (struct value){time.kind, arena_span(&run->arena, time.text)};
}

struct value edge_number(struct arena *arena, struct decimal number)
{
    struct buffer text = {0};
    decimal_write(&text, number);
    return (struct value){VALUE_NUMBER, span_of(buffer_move_text(&text, arena))};
}

/* The buffer that the record's value is not in, emptied. */
static struct buffer *spare_bytes(struct edge_run *run, const struct record *record)
{
    struct buffer *spare = &run->bytes[record->value.data == run->bytes[0].data];
    spare->length = 0;
    return spare;
}

static bool rewrite_value(struct edge_run *run, const struct edge_event *event, struct record *record,
                          struct error *error)
{
    const struct input *input = event->from->input;
    for (int i = 0; i < (int)input->field_count; i++) {
        struct event decoded;
        if (event->values[i].kind == VALUE_ABSENT && edge_use(run, event->from, i) != 0) {
            if (!event_decode(event->from->decoder, record, &decoded, error)) {
                return false;
            }
            (void)event_replace(&decoded, i, &event->values[i], record, spare_bytes(run, record));
        }
    }
    if (input->wire.value.format == NULL &&
        (event->respelling.spelling != SPELLING_USUAL || event->respelling.path.data != NULL)) {
        struct buffer *out = spare_bytes(run, record);
        respell_json(out, record->value, &event->respelling);
        record->value = buffer_span(out);
    }
    if (event->bytes != NULL) {
        struct buffer *out = spare_bytes(run, record);
        bool appends = event->bytes[0] == '+';
        buffer_add(out, appends ? record->value : (struct span){0});
        buffer_add_text(out, event->bytes + appends);
        record->value = buffer_span(out);
    }
    return true;
}

static bool races_a_duplicate(struct edge_run *run, const struct record *record, const struct event *event)
{
    const struct input *input = event->input;
    if (event->class != EVENT_ACCEPTED || !event_has_dedup_key(input, event)) {
        return false;
    }
    struct buffer *key = spare_bytes(run, record);
    pack_unsigned(key, input->index);
    event_pack_fields(key, input, event, &input->dedup.by);
    uint32_t number = interner_add(&run->dedup_keys, buffer_span(key));
    if (number == run->key_partitions.count) {
        LIST_PUSH(run->key_partitions, record->partition);
    }
    return run->key_partitions.items[number] != record->partition;
}

bool edge_send(struct edge_run *run, const struct edge_event *event, struct error *error)
{
    struct fault *fault = &run->fault;
    struct input_plan *from = event->from;
    struct step send = {STEP_SEND};
    struct record *record = &send.record;
    struct event decoded;
    record->partition = event->partition;
    record->marks = event->may_be_late ? MARK_LATE_ON_PURPOSE : 0;
    record->timestamp_ms = fault->plan->traffic->timestamp == TIMESTAMP_EVENT ? event->time_ms : TIME_NONE;
    if (generator_encode(from->generator, event->values, event->time_ms, record) != NULL) {
        return true;
    }
    if (!rewrite_value(run, event, record, error) || !event_decode(from->decoder, record, &decoded, error) ||
        (!span_equal(record->key, event->key) && !placement_place(&from->placement, record, error))) {
        return false;
    }
    if (event->is_malformed ? decoded.class == EVENT_ACCEPTED
                            : decoded.class != EVENT_ACCEPTED || decoded.time_ms != event->time_ms) {
        return true;
    }
    if (races_a_duplicate(run, record, &decoded) && !event->is_version) {
        return true;
    }
    send.event_time_ms = decoded.time_ms;
    move_clock(fault->plan, event->time_ms);
    fault_touch(fault, &send);
    fault->hits++;
    return fault_forward(fault, &send, error);
}

static void list_sources(struct edge_run *run, struct input_plan *from)
{
    const struct plan_state *plan = run->fault.plan;
    run->from = from;
    run->sources.count = 0;
    for (int metric = 0; metric < (int)plan->contract->metric_count; metric++) {
        for (int32_t i = 0;
             metric_reads(&plan->contract->metrics[metric], from->input) && i < from->partition_count; i++) {
            if (input_plan_paces(plan, from, i)) {
                LIST_PUSH(run->sources, (struct edge_source){metric, i});
            }
        }
    }
}

static bool send_ordinary(struct edge_run *run, int64_t time_ms, bool may_be_late, struct error *error)
{
    for (size_t i = 0; i < run->sources.count; i++) {
        struct edge_event event;
        if (!edge_make(run, &run->sources.items[i], time_ms, &event, error)) {
            return false;
        }
        event.may_be_late = may_be_late;
        if (!edge_send(run, &event, error)) {
            return false;
        }
    }
    return true;
}

static bool send_to_other_inputs(struct edge_run *run, int64_t time_ms, bool may_be_late, struct error *error)
{
    struct plan_state *plan = run->fault.plan;
    struct input_plan *own = run->from;
    struct edge_source *sources =
        arena_copy(&run->arena, run->sources.items, run->sources.count, sizeof *sources);
    bool ok = true;
    for (size_t i = 0; ok && i < plan->contract->input_count; i++) {
        list_sources(run, &plan->inputs[i]);
        ok = run->from == own || send_ordinary(run, time_ms, may_be_late, error);
    }
    list_sources(run, own);
    for (size_t i = 0; i < run->sources.count; i++) {
        run->sources.items[i] = sources[i];
    }
    return ok;
}

bool edge_send_everywhere(struct edge_run *run, int64_t time_ms, bool may_be_late, struct error *error)
{
    return send_ordinary(run, time_ms, may_be_late, error) &&
           send_to_other_inputs(run, time_ms, may_be_late, error);
}

bool edge_restart(struct edge_run *run, bool sends_meanwhile, struct error *error)
{
    struct plan_state *plan = run->fault.plan;
    if (!edge_sync(run, error) || !plan_state_act(plan, STEP_KILL, 0, error)) {
        return false;
    }
    if (!sends_meanwhile) {
        return plan_state_act(plan, STEP_RESTART, 0, error);
    }
    /* A pipeline that skips the waiting events commits nothing until more come. */
    return edge_send_everywhere(run, plan->clock_ms, false, error) &&
           plan_state_act(plan, STEP_WAIT, 0, error) && plan_state_act(plan, STEP_RESTART, 0, error) &&
           edge_send_everywhere(run, plan->clock_ms, false, error);
}

/* When every window that has had an event has ended or, with `waits`, closed. */
static int64_t last_end_ms(const struct plan_state *plan, bool waits)
{
    int64_t latest_ms = plan->latest_ms != TIME_NONE ? plan->latest_ms : plan->start_ms;
    int64_t last_ms = plan->clock_ms;
    for (size_t i = 0; i < plan->contract->metric_count; i++) {
        const struct metric *metric = &plan->contract->metrics[i];
        int64_t end_ms = grid_end(&metric->drill_grid, grid_floor(&metric->drill_grid, latest_ms));
        last_ms = GREATER(last_ms, end_ms + (waits ? metric->lateness.allowed_ms + 1 : 0));
    }
    return last_ms;
}

bool edge_close_windows(struct edge_run *run, int64_t reach_ms, struct error *error)
{
    struct plan_state *plan = run->fault.plan;
    return send_to_other_inputs(run, plan->clock_ms, false, error) &&
           edge_send_everywhere(run, time_round_up(plan->precision, last_end_ms(plan, true) + reach_ms),
                                false, error);
}

/* The events that refer to those of a case come after them. */
static bool end_case(struct edge_run *run, struct error *error)
{
    return (run->from == NULL || send_to_other_inputs(run, run->fault.plan->clock_ms, false, error)) &&
           edge_sync(run, error);
}

bool edge_case_begin(struct edge_run *run, struct input_plan *from, const char *label, const char *advice,
                     struct error *error)
{
    struct plan_state *plan = run->fault.plan;
    if (!end_case(run, error)) {
        return false;
    }
    arena_reset(&run->arena);
    list_sources(run, from);
    run->label = label;
    edge_leap(run, last_end_ms(plan, false));
    struct step step = {STEP_EDGE_CASE, run->start_ms, .event_time_ms = TIME_NONE, .due_ms = run->start_ms,
                        .text = advice != NULL ? arena_printf(&run->arena, "%s; %s", label, advice) : label};
    return plan->sink.take(plan->sink.context, &step, error) &&
           send_to_other_inputs(run, run->start_ms, false, error);
}

bool edge_close(struct edge_run *run, struct error *error)
{
    return end_case(run, error) && fault_announce(&run->fault, STEP_FAULT_END, error);
}
