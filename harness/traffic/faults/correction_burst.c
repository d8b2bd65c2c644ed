#include "traffic/draw.h"
#include "traffic/edit.h"
#include "traffic/recent.h"

struct corrections {
    struct fault fault;
    int64_t age_ms;
    bool names_fields;
    bool named[FIELDS_MAX];
    struct recent recent;
    struct edit edit;
    struct arena source;
};

static bool read_fields(struct reader *reader, const struct node *node, const struct key *key, void *target)
{
    struct corrections *burst = target;
    for (const struct node *item = keys_first(node); item != NULL; item = keys_next(node, item)) {
        int field = FIELD_NONE;
        if (!read_fault_field(reader, item, key, &field)) {
            return false;
        }
        if (edit_is_structural(burst->fault.from, field)) {
            return node_error(
                item, reader->error,
                "a correction cannot change %s: it identifies, dates, ranks or routes the event",
                item->text.data);
        }
        burst->names_fields = burst->named[field] = true;
    }
    return true;
}

static const struct key keys[] = {
    FAULT_KEY_INPUT,
    FAULT_KEY_AT,
    {"events", read_integer, offsetof(struct corrections, recent.limit),
     "how many events are corrected; 100 by default", .most = 10000000},
    {"age", read_duration, offsetof(struct corrections, age_ms),
     "correct the latest events that were sent at least this long before `at`; 0 by default"},
    {"fields", read_fields, 0, "the fields that get new values; by default, those that the measures read"},
    FAULT_KEY_PARTITION("the only partition whose events are corrected"),
    {0},
};

static void prepare(struct fault *fault)
{
    ((struct corrections *)fault)->recent.limit = 100;
}

static const char *fit(struct fault *fault)
{
    struct corrections *burst = (struct corrections *)fault;
    const struct contract *contract = fault->plan->contract;
    for (size_t i = 0; i < contract->input_count; i++) {
        const struct dedup *dedup = &contract->inputs[i].dedup;
        if (!fault_aims_at_input(fault, i) || dedup->by.count == 0) {
            continue;
        }
        if (dedup->within_ms > 0 && burst->age_ms > dedup->within_ms / 2) {
            burst->age_ms = dedup->within_ms / 2;
            fault->note =
                "`age` was cut to half of the contract's dedup.within, so that the IDs are remembered";
        }
        if (dedup->keep == KEEP_FIRST) {
            fault->note =
                "the contract keeps an event's first version, so the corrections must change nothing";
        }
    }
    return fault_meets_dedup(fault) ? NULL : "the contract has no dedup, so one event cannot correct another";
}

static bool take(struct fault *fault, const struct step *send, struct error *error)
{
    struct corrections *burst = (struct corrections *)fault;
    const struct plan_state *plan = fault->plan;
    bool too_young = burst->age_ms > 0 && plan->clock_ms > plan->start_ms + fault->at_ms - burst->age_ms;
    bool has_dedup = plan->contract->inputs[send->record.input].dedup.by.count > 0;
    return (too_young || !has_dedup || recent_offer(&burst->recent, fault, send, error)) &&
           fault_forward(fault, send, error);
}

/* New values come from a fresh event, and so keep to the contract's hints and filters. */
static bool draw_values(struct corrections *burst, struct input_plan *from, struct value *values,
                        struct error *error)
{
    struct plan_state *plan = burst->fault.plan;
    struct step source;
    struct event event;
    if (!input_plan_make(from, PARTITION_NONE, plan->clock_ms, METRIC_ANY, &source, error) ||
        !event_decode(from->decoder, &source.record, &event, error)) {
        return false;
    }
    arena_reset(&burst->source);
    for (size_t i = 0; i < from->input->field_count; i++) {
        values[i] = (struct value){event.values[i].kind, arena_span(&burst->source, event.values[i].text)};
    }
    return true;
}

static bool raise_rank(struct edit *edit, bool *raised, struct error *error)
{
    const struct input *input = edit->from->input;
    const struct field *field = &input->fields[input->dedup.rank];
    struct decimal rank = edit->event.numbers[input->dedup.rank];
    int64_t step = field->type == FIELD_TIMESTAMP ? timestamp_resolution_ms(&field->format) : 1;
    int before = edit->changes;
    if (decimal_add(decimal_is_null(rank) ? decimal_of(0) : rank, decimal_of(step), &rank) &&
        !edit_set_number(edit, input->dedup.rank, rank, error)) {
        return false;
    }
    *raised = edit->changes > before;
    return true;
}

static bool correct(struct corrections *burst, const struct step *original, struct error *error)
{
    struct fault *fault = &burst->fault;
    struct input_plan *from = plan_state_input(fault->plan, original);
    const struct input *input = from->input;
    struct edit *edit = &burst->edit;
    struct value values[FIELDS_MAX];
    bool outranks = true;
    if (!draw_values(burst, from, values, error) || !edit_open(edit, fault->plan, original, error) ||
        (input->dedup.keep == KEEP_HIGHEST && !raise_rank(edit, &outranks, error))) {
        return false;
    }
    if (!outranks) {
        fault->note = "events with no rank in their value to raise were not corrected";
        return true;
    }
    for (int i = 0; i < (int)input->field_count; i++) {
        bool changes = burst->names_fields ? burst->named[i]
                                           : edit_is_measured(fault->plan->contract, input, i) &&
                                                 !edit_is_structural(from, i);
        if (changes && !edit_set(edit, i, &values[i], error)) {
            return false;
        }
    }
    fault->hits++;
    fault_delay(fault, &edit->send);
    return fault_forward(fault, &edit->send, error);
}

static bool end(struct fault *fault, struct error *error)
{
    struct corrections *burst = (struct corrections *)fault;
    for (size_t i = 0; i < burst->recent.slots.count; i++) {
        struct step original = recent_at(&burst->recent, i);
        if (recent_may_be_forgotten(fault->plan, &original)) {
            fault->note = "events older than the contract's dedup.within were not corrected";
        } else if (!correct(burst, &original, error)) {
            return false;
        }
    }
    return fault_announce(fault, STEP_FAULT_END, error);
}

static void release(struct fault *fault)
{
    struct corrections *burst = (struct corrections *)fault;
    recent_free(&burst->recent);
    edit_free(&burst->edit);
    arena_free(&burst->source);
}

static void draw_options(struct draw *draw)
{
    draw_add_number(draw, "events", 1, 200, "");
}

const struct fault_kind fault_correction_burst = {
    .name = "correction_burst",
    .summary = "Earlier events are sent again with new values and a higher rank, to replace the old ones.",
    .keys = keys,
    .size = sizeof(struct corrections),
    .order = ORDER_ADDS,
    .no_hits_note = "there was nothing to correct; move `at` past some events that count, or lower `age`",
    .prepare = prepare,
    .fit = fit,
    .take = take,
    .end = end,
    .release = release,
    .is_drawn = true,
    .draw = draw_options,
};
