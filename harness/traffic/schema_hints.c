#include "traffic/schema_hints.h"

#include "events/change_reader.h"
#include "wire/schema_frame.h"

static bool hint_field(struct field *field, const struct input *input, struct arena *arena,
                       struct error *error)
{
    struct span path = span_of(change_field_path(input, field->path, arena));
    enum record_part part = span_starts(path, "@key") ? PART_KEY : PART_VALUE;
    const struct encoding *encoding = wire_part(&input->wire, part);
    if (field->lookup >= 0 || encoding->format == NULL || span_is(path, "@timestamp") ||
        span_starts(path, "@header.")) {
        return true;
    }
    if (span_starts(path, "@")) {
        (void)span_split(&path, '.');
    }
    return encoding->format->hint_field(field, encoding->model->schema, path, arena, error) ||
           error_prefix(error, "the contract's field %s cannot be generated", field->path);
}

static bool hint_input(struct input *input, struct arena *arena, struct error *error)
{
    const char *place = input->is_one_of_several ? arena_printf(arena, "inputs.%s", input->name) : "events";
    for (enum record_part part = 0; part < PART_COUNT; part++) {
        const struct encoding *encoding = wire_part(&input->wire, part);
        if (encoding->format != NULL && encoding->model == NULL) {
            return error_set(error,
                             "to generate %s, the contract needs a schema: a file in `%s.%s%s`, or "
                             "`%s.registry` and the `%s.subject` to take it from",
                             encoding->format->title, place, part == PART_KEY ? "key_" : "",
                             encoding->format->schema_key, place, place);
        }
    }
    input->fields = arena_copy(arena, input->fields, input->field_count, sizeof *input->fields);
    for (size_t i = 0; i < input->field_count; i++) {
        if (!hint_field(&input->fields[i], input, arena, error)) {
            return false;
        }
    }
    return true;
}

bool schema_hints_contract(const struct contract **out, const struct contract *contract, struct arena *arena,
                           struct error *error)
{
    struct contract *copy = contract_copy(contract, arena);
    for (size_t i = 0; i < copy->input_count; i++) {
        if (!hint_input(&copy->inputs[i], arena, error)) {
            return false;
        }
    }
    *out = copy;
    return true;
}
