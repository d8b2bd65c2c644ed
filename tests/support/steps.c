#include "support/steps.h"

#include <json-c/json.h>

#include "support/rows.h"
#include "support/setup.h"

const char steps_contract[] =
    "events:\n"
    "  id: id\n"
    "  time: {field: t, format: epoch_ms}\n"
    "  key: k\n"
    "  fields: {k: {type: string, distinct: 8}, n: integer, v: integer}\n"
    "  schema: {field: v, accept: [1, null]}\n"
    "  dedup: {by: id}\n"
    "  where: {n: {not: 0}}\n"
    "metrics: [{name: m, window: 1m, group_by: k, measures: {total: {sum: n}}, lateness: {allowed: 10s}}]\n";

static bool keep(void *context, const struct step *step, struct error *error)
{
    (void)error;
    struct steps *steps = context;
    struct step copy = *step;
    copy.record.key = arena_span(&steps->arena, step->record.key);
    copy.record.value = arena_span(&steps->arena, step->record.value);
    copy.record.headers = arena_span(&steps->arena, step->record.headers);
    copy.text = arena_span(&steps->arena, span_of(step->text)).data;
    LIST_PUSH(steps->all, copy);
    if (step->kind == STEP_SEND) {
        LIST_PUSH(steps->sends, copy);
    }
    return true;
}

struct steps steps_of(const char *scenario, const char *pipeline, const char *contract)
{
    struct error error;
    struct steps steps = {setup_from_texts(scenario, pipeline != NULL ? pipeline : "engine: reference",
                                           contract != NULL ? contract : steps_contract)};
    assert_ok(plan_new(&steps.plan, steps.setup, STEPS_NOW_MS, &error), &error);
    assert_ok(plan_run(steps.plan, (struct step_sink){keep, &steps}, &error), &error);
    return steps;
}

void steps_free(struct steps *steps)
{
    plan_free(steps->plan);
    setup_free(steps->setup);
    free(steps->all.items);
    free(steps->sends.items);
    arena_free(&steps->arena);
}

const char *steps_field(struct steps *steps, const struct step *send, const char *name)
{
    struct json_object *root =
        send->record.value.data != NULL ? json_tokener_parse(send->record.value.data) : NULL;
    const char *text =
        arena_span(&steps->arena, span_of(json_object_get_string(json_object_object_get(root, name)))).data;
    json_object_put(root);
    return text;
}

int64_t steps_integer(struct steps *steps, const struct step *send, const char *name)
{
    int64_t value = 0;
    if (!span_to_integer(span_of(steps_field(steps, send, name)), &value)) {
        FAIL("no integer %s in %.*s", name, SPAN_ARGS(send->record.value));
    }
    return value;
}

const char *steps_outline(struct steps *steps)
{
    struct buffer out = {0};
    for (size_t i = 0; i < steps->all.count; i++) {
        const struct step *step = &steps->all.items[i];
        buffer_separate(&out, " ");
        if (step->kind != STEP_SEND) {
            buffer_add_text(&out, step_kind_names[step->kind]);
            continue;
        }
        const char *id = steps_field(steps, step, "id");
        buffer_add_text(&out, id == NULL ? "?" : strchr(id, '-') != NULL ? "+" : id);
        buffer_add_text(&out, (step->record.marks & MARK_LATE_ON_PURPOSE) != 0 ? "!" : "");
    }
    const char *text = arena_text(&steps->arena, buffer_span(&out));
    buffer_free(&out);
    return text;
}
