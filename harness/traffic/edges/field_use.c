#include "traffic/edges/field_use.h"

#include "traffic/unique_value.h"

static bool is_listed(const struct field_list *list, int field)
{
    bool found = false;
    for (size_t i = 0; i < list->count; i++) {
        found |= list->items[i] == field;
    }
    return found;
}

static unsigned use_in_measure(const struct measure *measure, int field)
{
    if (measure->kind == MEASURE_COUNT || measure->kind == MEASURE_COUNT_DISTINCT) {
        return measure->field != field          ? 0
               : measure->kind == MEASURE_COUNT ? USE_COUNT
                                                : USE_COUNT | USE_DISTINCT;
    }
    unsigned use = (measure->kind == MEASURE_AVG ? USE_AVERAGE : 0) |
                   (measure->tolerance.value.units > 0 ? USE_TOLERANCE : 0);
    for (size_t i = 0; i < measure->expression.count; i++) {
        const struct term *term = &measure->expression.terms[i];
        use |= term->operation == '*' ? USE_PRODUCT : 0;
        use |= term->operation == 'n' && term->name == field ? USE_AMOUNT : 0;
    }
    return (use & USE_AMOUNT) != 0 ? use : 0;
}

static unsigned use_in_metrics(const struct contract *contract, const struct input *input, int field)
{
    unsigned use = 0;
    for (const struct metric *metric = contract->metrics; metric < contract->metrics + contract->metric_count;
         metric++) {
        if (!metric_reads(metric, input)) {
            continue;
        }
        use |=
            (metric->query != NULL ? USE_QUERY : 0) | (is_listed(&metric->group_by, field) ? USE_GROUP : 0);
        for (size_t i = 0; i < metric->measure_count; i++) {
            use |= use_in_measure(&metric->measures[i], field);
        }
    }
    struct condition_list conditions = field_use_conditions(contract, input, field);
    free(conditions.items);
    return use | (conditions.count > 0 ? USE_FILTER : 0);
}

unsigned field_use_of(const struct plan_state *plan, const struct input_plan *from, int field)
{
    const struct input *input = from->input;
    const struct field *declared = &input->fields[field];
    if (declared->lookup >= 0 || strstr(declared->path, "[]") != NULL ||
        strcmp(declared->path, "@timestamp") == 0 || strcmp(declared->path, "@value") == 0) {
        return 0;
    }
    unsigned use = use_in_metrics(plan->contract, input, field);
    for (int i = 0; i < (int)input->field_count; i++) {
        if (input->fields[i].lookup >= 0 && input->lookups[input->fields[i].lookup].on == field) {
            use |= USE_LOOKUP | (use_in_metrics(plan->contract, input, i) & USE_GROUP);
        }
    }
    bool is_unique =
        field == input->id || field == unique_value_choose_field(plan->contract, input, from->key_field);
    return use | (field == input->time ? USE_TIME : 0) | (field == input->id ? USE_ID : 0) |
           (is_unique ? USE_UNIQUE : 0) | (is_listed(&input->dedup.by, field) ? USE_DEDUP : 0) |
           (field == input->dedup.rank ? USE_RANK : 0) | (field == input->schema ? USE_VERSION : 0) |
           (field == from->key_field ? USE_KEY : 0) | (declared->refers.node != NULL ? USE_REFERS : 0);
}

static void add_conditions(struct condition_list *list, const struct filter *filter, int field)
{
    for (size_t i = 0; i < filter->count; i++) {
        if (filter->items[i].field == field) {
            LIST_PUSH(*list, &filter->items[i]);
        }
    }
}

struct condition_list field_use_conditions(const struct contract *contract, const struct input *input,
                                           int field)
{
    struct condition_list list = {0};
    add_conditions(&list, &input->where, field);
    for (const struct metric *metric = contract->metrics; metric < contract->metrics + contract->metric_count;
         metric++) {
        if (metric->input->index != input->index) {
            continue;
        }
        add_conditions(&list, &metric->where, field);
        for (size_t i = 0; i < metric->measure_count; i++) {
            add_conditions(&list, &metric->measures[i].where, field);
        }
    }
    return list;
}

bool field_allows(const struct field *field, const struct value *value)
{
    struct decimal number = DECIMAL_NULL;
    if (value_is_null(value)) {
        return field->is_nullable;
    }
    if (event_type_value(field, value, &number) != DECIMAL_OK) {
        return false;
    }
    bool is_number = field->type != FIELD_TIMESTAMP &&
                     (field_is_numeric(field) || value->kind == VALUE_NUMBER) &&
                     decimal_parse(value->text, &number) == DECIMAL_OK;
    bool is_a_choice = field->values.count == 0;
    for (const struct literal *each = field->values.items;
         !is_a_choice && each < field->values.items + field->values.count; each++) {
        is_a_choice = is_number ? decimal_same(each->number, number)
                                : each->text.data != NULL && span_equal(each->text, value->text);
    }
    return is_a_choice &&
           (!is_number || ((decimal_is_null(field->least) || decimal_compare(number, field->least) >= 0) &&
                           (decimal_is_null(field->most) || decimal_compare(number, field->most) <= 0) &&
                           (field->places < 0 || decimal_trim(number).scale <= field->places)));
}
