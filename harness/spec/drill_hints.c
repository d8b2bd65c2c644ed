#include "spec/drill_hints.h"

#include "spec/fields.h"

/* A pipeline is waited for about once for each allowed lateness of event time. */
enum {
    LATENESSES_PER_WINDOW = 6
};

static bool holds_values_of(const struct field *field, const struct field *other)
{
    switch (field->type) {
    case FIELD_STRING:
        return other->type != FIELD_TIMESTAMP;
    case FIELD_DECIMAL:
        return field_is_numeric(other);
    case FIELD_INTEGER:
        return other->type == FIELD_INTEGER;
    default:
        return false;
    }
}

static bool resolve_reference(const struct contract *contract, struct field *field, struct reader *reader)
{
    const struct node *node = field->refers.node;
    if (!keys_expect(reader, node, NODE_SCALAR)) {
        return false;
    }
    struct span path = node->text;
    int index = contract_find_input(contract, span_split(&path, '.'));
    if (index < 0 || path.data == NULL) {
        return node_error(node, reader->error, "refers must be INPUT.FIELD, and the inputs are: %s",
                          contract_input_names(contract, reader->arena));
    }
    const struct input *input = &contract->inputs[index];
    field->refers.input = input->index;
    field->refers.field = fields_find(input, path);
    if (field->refers.field == FIELD_NONE) {
        return node_error(node, reader->error, "the input %s has no field '%.*s'; declare it in its `fields`",
                          input->name, SPAN_SHORT(path));
    }
    const struct field *other = &input->fields[field->refers.field];
    if (field->lookup >= 0 || other->lookup >= 0) {
        return node_error(node, reader->error,
                          "a field that a lookup supplies is not generated, so it has no part in `refers`");
    }
    if (other->list_path != NULL) {
        return node_error(node, reader->error,
                          "a field in a list can refer to another, but cannot be referred to");
    }
    return holds_values_of(field, other) ||
           node_error(node, reader->error,
                      "%s is declared as %s, and cannot hold the values of %.*s; declare both as string, or "
                      "both as integer",
                      field->path, field_type_names[field->type], SPAN_SHORT(node->text));
}

/* The longest stretch of event time that the contract tells of; 0 if it tells of none. */
static int64_t find_timescale_ms(const struct contract *contract)
{
    int64_t longest_ms = 0;
    for (size_t i = 0; i < contract->metric_count; i++) {
        longest_ms = GREATER(longest_ms, contract->metrics[i].drill_grid.size_ms);
    }
    for (size_t i = 0; i < contract->input_count; i++) {
        for (size_t j = 0; j < contract->inputs[i].field_count; j++) {
            longest_ms = GREATER(longest_ms, contract->inputs[i].fields[j].refers.within_ms);
        }
    }
    return longest_ms;
}

static void choose_grids(struct contract *contract)
{
    struct metric *end = contract->metrics + contract->metric_count;
    for (struct metric *metric = contract->metrics; metric < end; metric++) {
        metric->drill_grid = grid_has_windows(&metric->grid) ? metric->grid : metric->drill_grid;
    }
    int64_t told_ms = find_timescale_ms(contract);
    for (struct metric *metric = contract->metrics; metric < end; metric++) {
        struct grid *grid = &metric->drill_grid;
        int64_t lateness_ms = metric->lateness.allowed_ms;
        if (grid->size_ms == 0) {
            grid->size_ms = told_ms > 0       ? GREATER(told_ms, lateness_ms)
                            : lateness_ms > 0 ? LATENESSES_PER_WINDOW * lateness_ms
                                              : MINUTE_MS;
        }
        grid->every_ms = grid_has_windows(&metric->grid) ? grid->every_ms : grid->size_ms;
    }
}

bool drill_hints_resolve(struct contract *contract, struct reader *reader)
{
    for (size_t i = 0; i < contract->input_count; i++) {
        for (size_t j = 0; j < contract->inputs[i].field_count; j++) {
            struct field *field = &contract->inputs[i].fields[j];
            if (field->refers.node != NULL && !resolve_reference(contract, field, reader)) {
                return false;
            }
        }
    }
    choose_grids(contract);
    return true;
}
