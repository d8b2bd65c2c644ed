#include "wire/avro/projection.h"

#include <strings.h>

#include "wire/avro/write.h"

enum {
    STEPS_MAX = 1 << 18
};

struct avro_step {
    const struct avro_type *type;
    struct field_slot *slot; /* that takes the whole value; then `inner`, if any, reads it again for others */
    /* For each field of a record and then its defaults, each branch of a union, or each wanted key of a map.
     * There are none if nothing inside is wanted. */
    struct avro_step *inner;
    size_t count;
    struct span bytes; /* the key in a map, or the datum of a default */
    const struct field_slot *
        *flat_slots; /* of the root, if no more than whole fields are wanted: one for each */
};

/* A slot, and what is left of its path; null once it is reached. */
struct want {
    struct field_slot *slot;
    struct span rest;
};

struct wants {
    struct want *items;
    size_t count;
};

struct compiler {
    bool folds_case;
    size_t steps;
    struct arena *arena;
};

static bool begins_with(const struct compiler *compiler, struct want want, struct span name)
{
    struct span first = want.rest.data != NULL ? span_split(&want.rest, '.') : want.rest;
    return first.data != NULL && name.data != NULL && first.length == name.length &&
           (compiler->folds_case ? strncasecmp : strncmp)(first.data, name.data, name.length) == 0;
}

/* Those that go on into a member with either name. */
static struct wants descend(const struct compiler *compiler, struct wants wants, struct span name,
                            struct span other_name)
{
    struct wants inside = {0};
    for (size_t i = 0; i < wants.count; i++) {
        struct want want = wants.items[i];
        if (begins_with(compiler, want, name) || begins_with(compiler, want, other_name)) {
            inside.items =
                inside.count > 0 ? inside.items : arena_new(compiler->arena, wants.count, sizeof want);
            (void)span_split(&want.rest, '.');
            inside.items[inside.count++] = want;
        }
    }
    return inside;
}

static const struct avro_member *find_counterpart(const struct avro_type *reader, struct span name)
{
    const struct avro_member *aliased = NULL;
    for (size_t i = 0; reader != NULL && i < reader->count; i++) {
        const struct avro_member *field = &reader->members[i];
        if (span_equal(field->name, name)) {
            return field;
        }
        for (size_t j = 0; j < field->alias_count; j++) {
            aliased = span_equal(field->aliases[j], name) ? field : aliased;
        }
    }
    return aliased;
}

static struct avro_step compile(struct compiler *compiler, const struct avro_type *type,
                                const struct avro_type *reader, struct wants wants);

static void compile_default(struct compiler *compiler, struct avro_step *step,
                            const struct avro_member *field, struct wants wants)
{
    struct buffer datum = {0};
    wants = descend(compiler, wants, field->name, field->name);
    if (wants.count > 0 && avro_write_default(&datum, field)) {
        struct avro_step *added = &step->inner[step->count++];
        *added = compile(compiler, field->type, NULL, wants);
        added->bytes = arena_span(compiler->arena, buffer_span(&datum));
    }
    buffer_free(&datum);
}

static void compile_record(struct compiler *compiler, struct avro_step *step, const struct avro_type *reader,
                           struct wants wants)
{
    const struct avro_type *type = step->type;
    reader =
        reader != NULL && avro_type_present(reader)->kind == AVRO_RECORD ? avro_type_present(reader) : NULL;
    size_t reader_count = reader != NULL ? reader->count : 0;
    bool *written = arena_new(compiler->arena, reader_count, sizeof *written);
    step->inner =
        arena_new(compiler->arena, type->count + LESSER(reader_count, wants.count), sizeof *step->inner);
    for (; step->count < type->count; step->count++) {
        const struct avro_member *field = &type->members[step->count];
        const struct avro_member *own = find_counterpart(reader, field->name);
        if (reader != NULL && own != NULL) {
            written[own - reader->members] = true;
        }
        step->inner[step->count] =
            compile(compiler, field->type, own != NULL ? own->type : NULL,
                    descend(compiler, wants, field->name, own != NULL ? own->name : field->name));
    }
    for (size_t i = 0; i < reader_count && step->count < type->count + wants.count; i++) {
        if (!written[i]) {
            compile_default(compiler, step, &reader->members[i], wants);
        }
    }
}

static void compile_map(struct compiler *compiler, struct avro_step *step, struct wants wants)
{
    step->inner = arena_new(compiler->arena, wants.count, sizeof *step->inner);
    for (size_t i = 0; i < wants.count; i++) {
        struct span rest = wants.items[i].rest;
        if (rest.data != NULL) {
            /* A key may hold a dot, so a path that ends in a scalar is one key. */
            const struct avro_type *item = step->type->members[0].type;
            bool whole = item->kind <= AVRO_STRING;
            struct span key = whole ? rest : span_split(&rest, '.');
            struct wants inside = whole ? (struct wants){&(struct want){wants.items[i].slot}, 1}
                                        : descend(compiler, wants, key, key);
            step->inner[step->count] = compile(compiler, item, NULL, inside);
            step->inner[step->count++].bytes = key;
        }
    }
}

static struct avro_step compile(struct compiler *compiler, const struct avro_type *type,
                                const struct avro_type *reader, struct wants wants)
{
    struct avro_step step = {type};
    if (wants.count == 0 || ++compiler->steps > STEPS_MAX) {
        return step;
    }
    for (size_t i = 0; i < wants.count; i++) {
        if (wants.items[i].rest.data == NULL) {
            struct wants others = {arena_copy(compiler->arena, wants.items, wants.count, sizeof *wants.items),
                                   wants.count - 1};
            others.items[i] = others.items[others.count];
            step.slot = wants.items[i].slot;
            if (others.count > 0) {
                struct avro_step again = compile(compiler, type, reader, others);
                step.inner = arena_copy(compiler->arena, &again, 1, sizeof again);
            }
            return step;
        }
    }
    if (type->kind == AVRO_RECORD) {
        compile_record(compiler, &step, reader, wants);
    } else if (type->kind == AVRO_MAP) {
        compile_map(compiler, &step, wants);
    } else if (type->kind == AVRO_UNION) {
        step.inner = arena_new(compiler->arena, type->count, sizeof *step.inner);
        for (; step.count < type->count; step.count++) {
            step.inner[step.count] = compile(compiler, type->members[step.count].type, reader, wants);
        }
    }
    compiler->steps += step.count;
    return step;
}

static const struct field_slot **list_flat_slots(const struct avro_step *root, struct arena *arena)
{
    if (root->type->kind != AVRO_RECORD || root->slot != NULL || root->count != root->type->count) {
        return NULL;
    }
    const struct field_slot **slots =
        (const struct field_slot **)arena_new(arena, root->count, sizeof *slots);
    for (size_t i = 0; i < root->count; i++) {
        if (root->inner[i].inner != NULL) {
            return NULL;
        }
        slots[i] = root->inner[i].slot;
    }
    return slots;
}

const void *avro_plan_compile(const struct schema *writer, const struct schema *reader,
                              struct field_slot *slots, size_t slot_count, bool folds_case,
                              struct arena *arena)
{
    struct compiler compiler = {folds_case, 0, arena};
    struct wants wants = {arena_new(arena, slot_count, sizeof *wants.items), slot_count};
    for (size_t i = 0; i < slot_count; i++) {
        wants.items[i] =
            (struct want){&slots[i], slots[i].path.length > 0 ? slots[i].path : (struct span){0}};
    }
    struct avro_step plan = compile(&compiler, writer->root, reader != NULL ? reader->root : NULL, wants);
    plan.flat_slots = list_flat_slots(&plan, arena);
    return compiler.steps <= STEPS_MAX ? arena_copy(arena, &plan, 1, sizeof plan) : NULL;
}

static bool run_inside(struct avro_cursor *in, const struct avro_step *step);

static inline bool run(struct avro_cursor *in, const struct avro_step *step)
{
    struct field_slot *slot = step->slot;
    if (slot == NULL) {
        return step->inner == NULL ? avro_skip(in, step->type) : run_inside(in, step);
    }
    const unsigned char *start = in->at;
    if (!avro_read_value(in, step->type, &slot->request, slot->value, &slot->text)) {
        return false;
    }
    slot->type = step->type;
    slot->bytes = span_between((const char *)start, (const char *)in->at);
    if (step->inner == NULL) {
        return true;
    }
    in->at = start;
    return run(in, step->inner);
}

static bool run_map(struct avro_cursor *in, const struct avro_step *step)
{
    bool ok = true;
    for (int64_t count = 1; ok && count > 0;) {
        ok = avro_read_block(in, &count);
        for (int64_t i = 0; ok && i < count; i++) {
            struct span key = {0};
            const unsigned char *end = NULL;
            ok = avro_read_string(in, &key);
            for (size_t j = 0; ok && j < step->count; j++) {
                if (span_equal(key, step->inner[j].bytes)) {
                    in->at = (const unsigned char *)key.data + key.length;
                    ok = run(in, &step->inner[j]);
                    end = in->at;
                }
            }
            ok = ok && (end != NULL || avro_skip(in, step->type->members[0].type));
        }
    }
    return ok;
}

static bool run_inside(struct avro_cursor *in, const struct avro_step *step)
{
    size_t index = 0;
    if (step->type->kind == AVRO_UNION) {
        return avro_read_index(in, step->type, &index) && run(in, &step->inner[index]);
    }
    if (step->type->kind == AVRO_MAP) {
        return run_map(in, step);
    }
    for (size_t fields = step->type->count; index < fields; index++) {
        if (!run(in, &step->inner[index])) {
            return false;
        }
    }
    for (; index < step->count; index++) {
        struct avro_cursor fallback = avro_cursor_of(step->inner[index].bytes);
        (void)run(&fallback, &step->inner[index]);
    }
    return true;
}

const char *avro_plan_run(const void *plan, struct span datum)
{
    struct avro_cursor in = avro_cursor_of(datum);
    (void)run(&in, plan);
    return avro_cursor_finish(&in);
}

bool avro_plan_read_row(const void *plan, struct span datum, const struct field_slot *slots,
                        struct field_column *columns, size_t row)
{
    const struct avro_step *root = plan;
    return root->flat_slots != NULL &&
           avro_flat_read(datum, root->type, root->flat_slots, slots, columns, row);
}
