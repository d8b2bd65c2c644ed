#include "spec/metric_choice.h"

static bool read_chosen(const struct contract *contract, const struct node *names, struct reader *reader,
                        bool *chosen)
{
    const char **known = arena_new(reader->arena, contract->metric_count + 1, sizeof *known);
    for (size_t i = 0; i < contract->metric_count; i++) {
        known[i] = contract->metrics[i].name;
    }
    for (const struct node *name = keys_first(names); name != NULL; name = keys_next(names, name)) {
        int index = 0;
        if (!read_choice(reader, name, &(struct key){"metric", .choices = known}, &index)) {
            return false;
        }
        chosen[index] = true;
    }
    return keys_first(names) != NULL || node_error(names, reader->error, "name at least one metric");
}

bool metric_choice_apply(struct setup *setup, struct contract *contract, const struct node *names,
                         struct reader *reader)
{
    bool chosen[METRICS_MAX] = {0};
    if (names == NULL || names->kind == NODE_NULL) {
        return true;
    }
    if (!read_chosen(contract, names, reader, chosen)) {
        return false;
    }
    struct pipeline *pipeline = setup->pipeline;
    size_t kept = 0;
    setup->undrilled = arena_new(reader->arena, contract->metric_count, sizeof *setup->undrilled);
    for (size_t i = 0; i < contract->metric_count; i++) {
        if (!chosen[i]) {
            setup->undrilled[setup->undrilled_count++] =
                (struct undrilled_metric){contract->metrics[i].name, i == 0, pipeline->results[i]};
            continue;
        }
        contract->metrics[kept] = contract->metrics[i];
        pipeline->results[kept] = pipeline->results[i];
        pipeline->baselines[kept++] = pipeline->baselines[i];
    }
    contract->metric_count = kept;
    return true;
}
