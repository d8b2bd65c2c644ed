#include "events/filter.h"

enum {
    FEW_LITERALS = 3
};

/* Numbers compare as numbers, anything else as text. Requires that neither is null. */
static int compare(const struct input *input, const struct event *event, int field,
                   const struct literal *literal)
{
    struct decimal number = event->numbers[field];
    if (decimal_is_null(literal->number)) {
        return span_compare(event->values[field].text, literal->text);
    }
    if (input->fields[field].type == FIELD_ANY && !literal->quoted) {
        (void)decimal_parse(event->values[field].text, &number);
    }
    return decimal_is_null(number) ? span_compare(event->values[field].text, literal->text)
                                   : decimal_compare(number, literal->number);
}

ALWAYS_INLINE bool equals(const struct input *input, const struct event *event, int field,
                          const struct literal *literal)
{
    const struct decimal *number = &event->numbers[field];
    if (decimal_is_null(literal->number)) {
        return span_equal(event->values[field].text, literal->text);
    }
    return number->scale == literal->number.scale && input->fields[field].type != FIELD_ANY
               ? number->units == literal->number.units
               : compare(input, event, field, literal) == 0;
}

ALWAYS_INLINE bool is_listed(const struct input *input, const struct event *event, int field,
                             const struct literal_list *literals)
{
    bool null = value_is_null(&event->values[field]);
    bool found = false;
    /* Which of a few literals it is cannot be predicted, so a short list is gone through to its end. */
    for (size_t i = 0; i < literals->count && (i < FEW_LITERALS || !found); i++) {
        const struct literal *literal = &literals->items[i];
        found |= literal->text.data == NULL ? null : !null && equals(input, event, field, literal);
    }
    return found;
}

bool filter_is_listed(const struct input *input, const struct event *event, int field,
                      const struct literal_list *literals)
{
    return is_listed(input, event, field, literals);
}

static bool holds(const struct input *input, const struct event *event, const struct condition *condition)
{
    int field = condition->field;
    bool null = value_is_null(&event->values[field]);
    if ((condition->tests_existence && condition->exists == null) ||
        (condition->any_of.count > 0 && !is_listed(input, event, field, &condition->any_of)) ||
        (condition->none_of.count > 0 &&
         (null || filter_is_listed(input, event, field, &condition->none_of)))) {
        return false;
    }
    return (condition->least.text.data == NULL ||
            (!null && compare(input, event, field, &condition->least) >= 0)) &&
           (condition->most.text.data == NULL ||
            (!null && compare(input, event, field, &condition->most) <= 0));
}

bool filter_passes(const struct input *input, const struct event *event, const struct filter *filter)
{
    for (size_t i = 0; i < filter->count; i++) {
        if (!holds(input, event, &filter->items[i])) {
            return false;
        }
    }
    return true;
}

bool filter_counts(const struct contract *contract, const struct event *event)
{
    const struct input *input = event->input;
    if (event->class != EVENT_ACCEPTED || !filter_passes(input, event, &input->where)) {
        return false;
    }
    for (size_t i = 0; i < contract->metric_count; i++) {
        const struct metric *metric = &contract->metrics[i];
        if (metric->query != NULL ||
            (metric->input->index == input->index && filter_passes(input, event, &metric->where))) {
            return true;
        }
    }
    return false;
}
