/* Reads the wanted fields of a body. The plan has cells ready for each message on the way to one, so the pass
 * that validates the body finds them all, and nothing is allocated. */
#include "wire/protobuf/format.h"
#include "wire/protobuf/message.h"
#include "wire/protobuf/path.h"

struct proto_wanted {
    struct field_slot *slot;
    struct proto_path path;
};

struct proto_plan {
    const struct proto_message *root;
    struct proto_cell *cells;
    struct proto_wanted *wanted;
    size_t count;
};

struct proto_path proto_path_find(const struct proto_message *root, struct span text, bool folds_case,
                                  struct arena *arena)
{
    struct proto_path path = {arena_new(arena, text.length / 2 + 1, sizeof *path.steps)};
    const struct proto_message *message = root;
    for (struct span rest = text.length > 0 ? text : (struct span){0}; rest.data != NULL;) {
        struct span name = span_split(&rest, '.');
        bool enters_list = name.length > 2 && span_is(span_after(name, name.length - 2), "[]");
        name.length -= enters_list ? 2 : 0;
        const struct proto_field *field =
            message != NULL ? proto_field_named(message, name, folds_case) : NULL;
        if (field == NULL) {
            path.missing = name;
            path.lacking = message;
            break;
        }
        struct proto_path_step *step = &path.steps[path.count++];
        *step = (struct proto_path_step){field, (size_t)(field - message->fields)};
        if (proto_is_map(field) && rest.data != NULL) {
            /* A key may hold a dot, so a path that ends in one value is one key. */
            const struct proto_message *inner = field->message->fields[1].message;
            bool is_last =
                inner == NULL || (inner->meaning >= PROTO_WRAPPER && inner->meaning != PROTO_MONEY);
            step->key = is_last ? rest : span_split(&rest, '.');
            rest = is_last ? (struct span){0} : rest;
        }
        message =
            proto_step_field(step)->is_repeated && !enters_list ? NULL : proto_step_field(step)->message;
    }
    return path;
}

static void prepare_cells(struct proto_cell *cells, const struct proto_path *path, struct arena *arena)
{
    for (size_t i = 0; i < path->count; i++) {
        const struct proto_field *field = path->steps[i].field;
        struct proto_cell *cell = &cells[path->steps[i].index];
        if (field->message == NULL || field->is_repeated) {
            return;
        }
        if (cell->inner == NULL) {
            cell->inner = arena_new(arena, field->message->field_count, sizeof *cell->inner);
        }
        cells = cell->inner;
    }
}

const void *proto_plan_reading(const struct reading_request *request, struct arena *arena,
                               struct error *error)
{
    struct proto_plan *plan = arena_new(arena, 1, sizeof *plan);
    plan->root = request->writer->root;
    plan->cells = arena_new(arena, plan->root->field_count, sizeof *plan->cells);
    plan->wanted = arena_new(arena, request->slot_count, sizeof *plan->wanted);
    for (size_t i = 0; i < request->slot_count; i++) {
        struct field_slot *slot = &request->slots[i];
        struct proto_path path = proto_path_find(plan->root, slot->path, request->folds_case, arena);
        if (path.lacking != NULL && path.lacking->meaning == PROTO_UNDECLARED) {
            error_write(error, ERROR_INPUT,
                        "does not declare %s, which %.*s is in; give `proto` a file that imports it",
                        path.lacking->schema.name, SPAN_SHORT(slot->path));
            return NULL;
        }
        /* The elements of a list are read from its JSON, by whoever asks for the list. */
        if (path.missing.data == NULL && !span_contains(slot->path, span_of("[]"))) {
            prepare_cells(plan->cells, &path, arena);
            plan->wanted[plan->count++] = (struct proto_wanted){slot, path};
        }
    }
    return plan;
}

static struct proto_cell *find_entry(const struct proto_path_step *step, const struct proto_cell *cell,
                                     const struct proto_output *output)
{
    struct proto_entry *entries = NULL;
    for (size_t i = proto_entries(&entries, step->field, cell, output->text, output->scratch); i-- > 0;) {
        if (span_equal(entries[i].key, step->key)) {
            return entries[i].value;
        }
    }
    return NULL;
}

static inline void follow(struct value *out, const struct proto_plan *plan, const struct proto_path *path,
                          const struct proto_output *output)
{
    struct proto_cell *cells = plan->cells;
    for (size_t i = 0; i < path->count; i++) {
        const struct proto_path_step *step = &path->steps[i];
        const struct proto_field *field = proto_step_field(step);
        struct proto_cell *cell =
            step->key.data != NULL ? find_entry(step, &cells[step->index], output) : &cells[step->index];
        if (cell == NULL || (cell->count == 0 && field->is_nullable)) {
            *out = PROTO_NULL;
            return;
        }
        if (i + 1 == path->count) {
            proto_set_value(out, field, cell, output);
            return;
        }
        cells = proto_open(field->message, cell, output->scratch);
    }
    *out = proto_message_value(plan->root, cells, output);
}

const char *proto_read_wanted(const void *compiled, struct span body, struct arena *scratch)
{
    const struct proto_plan *plan = compiled;
    const char *problem = proto_scan(plan->root, body, plan->cells);
    for (size_t i = 0; problem == NULL && i < plan->count; i++) {
        const struct proto_wanted *wanted = &plan->wanted[i];
        struct field_slot *slot = wanted->slot;
        slot->text.length = 0;
        follow(slot->value, plan, &wanted->path, &(struct proto_output){slot->request, &slot->text, scratch});
        /* To replace a field, the lengths of all the messages around it are written again. */
        slot->type = &wanted->path;
        slot->bytes = body;
        problem = slot->text.length > PROTO_JSON_BYTES_MAX ? PROTO_TOO_BIG : NULL;
    }
    return problem;
}
