#include "events/filter.h"
#include "traffic/edit.h"
#include "traffic/fault.h"

struct corruption {
    struct fault fault;
    int field;
    struct decimal times;
    const struct node *value;
    double share;
    struct edit edit;
};

static bool read_field(struct reader *reader, const struct node *node, const struct key *key, void *target)
{
    return read_fault_field(reader, node, key, target) &&
           (!edit_is_structural(((const struct fault *)reader->context)->from, *(int *)target) ||
            node_error(node, reader->error,
                       "%s identifies, dates, ranks or routes the event; see clock_skew, hot_key and "
                       "schema_change for such fields",
                       node->text.data));
}

static bool read_wrong_value(struct reader *reader, const struct node *node, const struct key *key,
                             void *target)
{
    struct corruption *corruption = target;
    if (corruption->value != NULL || !decimal_is_null(corruption->times)) {
        return node_error(node, reader->error, "give `times` or `value`, not both");
    }
    return strcmp(key->name, "times") == 0
               ? read_decimal(reader, node, key, &corruption->times)
               : keys_expect(reader, node, NODE_SCALAR) && read_node(reader, node, key, &corruption->value);
}

static const struct key keys[] = {
    FAULT_KEY_INPUT,
    FAULT_KEY_AT,
    FAULT_KEY_FOR,
    {"field", read_field, offsetof(struct corruption, field),
     "the field that goes wrong; by default, the first number that a measure reads"},
    {"times", read_wrong_value, 0, "what it is multiplied by; 100 by default, as with cents for dollars"},
    {"value", read_wrong_value, 0, "what it is set to, in place of multiplying it"},
    {"share", read_share, offsetof(struct corruption, share),
     "the share of events with the wrong value; 100% by default"},
    FAULT_KEY_PARTITION("the only partition whose events go wrong"),
    {0},
};

static void prepare(struct fault *fault)
{
    struct corruption *corruption = (struct corruption *)fault;
    fault->for_ms = FOR_THE_REST;
    fault->irreversible = true;
    corruption->field = FIELD_NONE;
    corruption->times = DECIMAL_NULL;
    corruption->share = 1;
}

static void choose_field(struct corruption *corruption, struct input_plan *from)
{
    const struct input *input = from->input;
    for (int i = 0; corruption->field == FIELD_NONE && i < (int)input->field_count; i++) {
        if (field_is_numeric(&input->fields[i]) && input->fields[i].lookup < 0 &&
            edit_is_measured(corruption->fault.plan->contract, input, i) && !edit_is_structural(from, i)) {
            corruption->field = i;
            corruption->fault.from = from;
        }
    }
}

static const char *fit(struct fault *fault)
{
    struct corruption *corruption = (struct corruption *)fault;
    const struct contract *contract = fault->plan->contract;
    for (size_t i = 0; i < contract->input_count; i++) {
        if (fault_aims_at_input(fault, i)) {
            choose_field(corruption, &fault->plan->inputs[i]);
        }
    }
    if (corruption->field == FIELD_NONE) {
        return "no measure of the contract reads a number; name a `field` and its wrong `value`";
    }
    if (corruption->value == NULL && !field_is_numeric(&fault->from->input->fields[corruption->field])) {
        return "the field is not a number to multiply; give its wrong `value`";
    }
    if (decimal_is_null(corruption->times)) {
        corruption->times = decimal_of(100);
    }
    for (size_t i = 0; i < contract->metric_count; i++) {
        if (contract->metrics[i].assert_count > 0) {
            return NULL;
        }
    }
    fault->note = "parity cannot see wrong values, and the contract has no `asserts` that could";
    return NULL;
}

static bool corrupt(struct corruption *corruption, struct error *error)
{
    struct edit *edit = &corruption->edit;
    struct decimal number = edit->event.numbers[corruption->field];
    if (corruption->value == NULL) {
        return decimal_is_null(number) || !decimal_multiply(number, corruption->times, &number) ||
               edit_set_number(edit, corruption->field, number, error);
    }
    struct span text = corruption->value->text;
    enum value_kind kind = edit->event.values[corruption->field].kind;
    if (kind == VALUE_NUMBER && decimal_parse(text, &number) == DECIMAL_OK) {
        return edit_set_number(edit, corruption->field, number, error);
    }
    bool is_boolean = kind == VALUE_BOOLEAN && (span_is(text, "true") || span_is(text, "false"));
    return edit_set(edit, corruption->field, &(struct value){is_boolean ? VALUE_BOOLEAN : VALUE_STRING, text},
                    error);
}

static bool take(struct fault *fault, const struct step *send, struct error *error)
{
    struct corruption *corruption = (struct corruption *)fault;
    struct edit *edit = &corruption->edit;
    if (!fault_covers(fault, send) || !random_chance(&fault->random, corruption->share)) {
        return fault_forward(fault, send, error);
    }
    if (!edit_open(edit, fault->plan, send, error)) {
        return false;
    }
    if (edit->event.class != EVENT_ACCEPTED) {
        return fault_forward(fault, send, error);
    }
    bool counted = filter_counts(fault->plan->contract, &edit->event);
    if (!corrupt(corruption, error)) {
        return false;
    }
    if (edit->event.class != EVENT_ACCEPTED) {
        fault->note = "events that the wrong value would make malformed were left alone";
    }
    if (edit->changes == 0 || edit->event.class != EVENT_ACCEPTED) {
        return fault_forward(fault, send, error);
    }
    fault->hits += counted || filter_counts(fault->plan->contract, &edit->event);
    fault_touch(fault, &edit->send);
    return fault_forward(fault, &edit->send, error);
}

static void release(struct fault *fault)
{
    edit_free(&((struct corruption *)fault)->edit);
}

const struct fault_kind fault_field_corruption = {
    .name = "field_corruption",
    .summary = "A field has values that are valid but wrong, which only the contract's asserts can notice.",
    .keys = keys,
    .size = sizeof(struct corruption),
    .order = ORDER_REWRITES,
    .no_hits_note =
        "no event that counts had the field in its value to change; lengthen `for`, or raise `share`",
    .prepare = prepare,
    .fit = fit,
    .take = take,
    .release = release,
};
