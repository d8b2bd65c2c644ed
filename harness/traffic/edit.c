#include "traffic/edit.h"

#include "events/event_encoder.h"

bool edit_open(struct edit *edit, struct plan_state *plan, const struct step *send, struct error *error)
{
    edit->from = plan_state_input(plan, send);
    edit->send = *send;
    edit->changes = 0;
    return event_decode(edit->from->decoder, &edit->send.record, &edit->event, error);
}

void edit_free(struct edit *edit)
{
    buffer_free(&edit->bytes[0]);
    buffer_free(&edit->bytes[1]);
    buffer_free(&edit->text);
}

bool edit_set(struct edit *edit, int field, const struct value *value, struct error *error)
{
    const struct value *old = &edit->event.values[field];
    if ((old->kind == value->kind && span_equal(old->text, value->text)) ||
        !event_replace(&edit->event, field, value, &edit->send.record, &edit->bytes[edit->changes % 2])) {
        return true;
    }
    edit->changes++;
    if (!event_decode(edit->from->decoder, &edit->send.record, &edit->event, error)) {
        return false;
    }
    edit->send.event_time_ms = edit->event.time_ms;
    return true;
}

bool edit_set_number(struct edit *edit, int field, struct decimal number, struct error *error)
{
    const struct field *declared = &edit->from->input->fields[field];
    struct value value = {edit->event.values[field].kind == VALUE_STRING ? VALUE_STRING : VALUE_NUMBER};
    if (declared->type == FIELD_TIMESTAMP) {
        value = event_time_value(declared, (int64_t)number.units, &edit->text);
    } else {
        edit->text.length = 0;
        decimal_write(&edit->text, declared->type == FIELD_INTEGER ? decimal_trim(number) : number);
        value.text = buffer_span(&edit->text);
    }
    return edit_set(edit, field, &value, error);
}

bool edit_is_structural(const struct input_plan *from, int field)
{
    const struct input *input = from->input;
    for (size_t i = 0; i < input->dedup.by.count; i++) {
        if (input->dedup.by.items[i] == field) {
            return true;
        }
    }
    return field == input->id || field == input->time || field == input->schema ||
           field == input->dedup.rank || field == from->key_field;
}

bool edit_is_measured(const struct contract *contract, const struct input *input, int field)
{
    const struct field *declared = &input->fields[field];
    if (contract_has_query(contract) && field_is_numeric(declared) && declared->refers.node == NULL &&
        declared->distinct == 0 && declared->list_path == NULL) {
        return true;
    }
    for (size_t i = 0; i < contract->metric_count; i++) {
        for (size_t j = 0;
             metric_reads(&contract->metrics[i], input) && j < contract->metrics[i].measure_count; j++) {
            const struct expression *expression = &contract->metrics[i].measures[j].expression;
            for (size_t k = 0; k < expression->count; k++) {
                if (expression->terms[k].operation == 'n' && expression->terms[k].name == field) {
                    return true;
                }
            }
        }
    }
    return false;
}
