#include "traffic/edges/value_cases.h"

enum {
    CELL_EVENTS_MIN = 9, /* odd, so that a sum of equal odd values needs every bit */
    /* A malformed value takes a turn alone, and one before its event is sent again, whole. The ordinary
     * events between them keep the window from looking unreadable. */
    ROUNDS_PER_MALFORMED = 4
};

struct edge_values {
    struct edge_run run;
    struct value_cases cases;
};

static const char *const kind_names[] = {"numbers",   "nulls",   "text", "spellings",
                                         "malformed", "restart", NULL};

static const struct key keys[] = {EDGE_KEY_KINDS(kind_names), FAULT_KEY_INPUT, {0}};

static const char *fit(struct fault *fault)
{
    struct edge_values *values = (struct edge_values *)fault;
    const char *reason = edge_fit(&values->run);
    for (size_t i = 0; reason == NULL && i < fault->plan->contract->input_count; i++) {
        if (fault_aims_at_input(fault, i)) {
            value_cases_add(&values->cases, &values->run, &fault->plan->inputs[i]);
        }
    }
    return reason != NULL || values->cases.count > 0 ? reason
           : values->run.kinds == 1U << VALUES_RESTART && !pipeline_can_restart(fault->plan->setup->pipeline)
               ? EDGE_CANNOT_RESTART
               : "the contract's fields, with their hints and schema, leave no room for such values";
}

static bool take_turn(struct edge_run *run, const struct value_case *item, const struct value_turn *turn,
                      struct edge_event *event, struct error *error)
{
    if (turn->sets_value) {
        event->values[item->field] = turn->value;
    }
    if (turn->sets_value && item->second != FIELD_NONE) {
        event->values[item->second] = turn->second;
    }
    if (turn->spelling != SPELLED_USUALLY) {
        if (turn->spelling == SPELLED_WITHOUT_FRACTION && item->field == item->from->input->time) {
            edge_set_time(run, event, calendar_floor(event->time_ms + SECOND_MS - 1, SECOND_MS));
        }
        struct value *value = &event->values[item->field];
        struct value spelled =
            value_spell(edge_field(item->from, item->field), value, turn->spelling, &run->arena);
        *value = spelled.kind != VALUE_ABSENT ? spelled : *value;
    }
    event->respelling = turn->respelling;
    event->bytes = turn->bytes;
    event->is_malformed = item->is_malformed;
    if (turn->respelling.spelling == SPELLING_NESTED) {
        struct edge_event other;
        struct step send;
        struct event_request request = {run->start_ms - 1, PARTITION_NONE, .metric = METRIC_ANY,
                                        .is_unrelated = true};
        if (!edge_draw(run, &request, &other, &send, error)) {
            return false;
        }
        event->respelling.other = arena_span(&run->arena, send.record.value);
    }
    return true;
}

static bool send_round(struct edge_run *run, const struct value_case *item, struct edge_source *source,
                       size_t round, struct error *error)
{
    struct edge_event whole;
    if (!edge_make(run, source, edge_next_time_ms(run), &whole, error)) {
        return false;
    }
    if (item->is_malformed && round % 2 == 1) {
        return edge_send(run, &whole, error);
    }
    struct edge_event event = edge_copy(run, &whole);
    size_t turn = item->is_malformed ? round / ROUNDS_PER_MALFORMED : round % item->turn_count;
    bool is_sent_again =
        item->is_malformed && round % ROUNDS_PER_MALFORMED != 0 && item->field != item->from->input->id;
    return take_turn(run, item, &item->turns[turn], &event, error) && edge_send(run, &event, error) &&
           (!is_sent_again || edge_send(run, &whole, error));
}

/* Events that differ only in the case's fields, and in any other that must be unique. */
static bool send_alike(struct edge_run *run, const struct value_case *item, struct error *error)
{
    bool is_dated_apart = (edge_use(run, item->from, item->from->input->time) & USE_DEDUP) != 0;
    struct edge_event first;
    for (size_t i = 0; i < item->turn_count; i++) {
        struct edge_event event;
        if (!edge_make(run, run->sources.items, is_dated_apart ? edge_next_time_ms(run) : run->start_ms,
                       &event, error)) {
            return false;
        }
        first = i == 0 ? edge_copy(run, &event) : first;
        for (int field = 0; field < (int)item->from->input->field_count; field++) {
            event.values[field] = (edge_use(run, item->from, field) & (USE_UNIQUE | USE_TIME)) != 0
                                      ? event.values[field]
                                      : first.values[field];
        }
        if (!take_turn(run, item, &item->turns[i], &event, error) || !edge_send(run, &event, error)) {
            return false;
        }
    }
    return true;
}

static bool send_rounds(struct edge_run *run, const struct value_case *item, struct error *error)
{
    size_t count = item->turn_count;
    size_t rounds = count * (item->is_malformed ? ROUNDS_PER_MALFORMED
                                                : GREATER((CELL_EVENTS_MIN + count - 1) / count, 2));
    for (size_t round = 0; round < rounds; round++) {
        if (item->restarts && round == (rounds + 1) / 2 && !edge_restart(run, false, error)) {
            return false;
        }
        for (size_t i = 0; i < run->sources.count; i++) {
            if (!send_round(run, item, &run->sources.items[i], round, error)) {
                return false;
            }
        }
    }
    return true;
}

static bool send_case(struct edge_run *run, const struct value_case *item, struct error *error)
{
    if (!edge_case_begin(run, item->from, item->label, item->advice, error)) {
        return false;
    }
    if (item->is_at_window_end) {
        edge_leap(run, time_round_down(item->from->precision, edge_next_boundary_ms(run) - 1));
    }
    /* A time whose offset is ignored may lie hours ahead, and must not spoil the cases that follow. */
    bool may_be_ahead = item->field == item->from->input->time && item->turns[0].spelling != SPELLED_USUALLY;
    return (item->is_alike && run->sources.count > 0 ? send_alike : send_rounds)(run, item, error) &&
           edge_close_windows(run, may_be_ahead ? DAY_MS : 0, error);
}

static bool end(struct fault *fault, struct error *error)
{
    struct edge_values *values = (struct edge_values *)fault;
    bool ok = edge_open(&values->run, error);
    for (size_t i = 0; ok && i < values->cases.count; i++) {
        ok = send_case(&values->run, &values->cases.items[i], error);
    }
    return ok && edge_close(&values->run, error);
}

static void release(struct fault *fault)
{
    free(((struct edge_values *)fault)->cases.items);
    edge_release(fault);
}

const struct fault_kind fault_edge_values = {
    .name = "edge_values",
    .summary =
        "After the traffic, each field takes the awkward values that the contract and its hints allow.",
    .keys = keys,
    .size = sizeof(struct edge_values),
    .order = ORDER_FOLLOWS,
    .crashes = true,
    .prepare = edge_prepare,
    .fit = fit,
    .begin = edge_begin,
    .end = end,
    .release = release,
};
