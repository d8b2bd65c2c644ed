/* What an Avro type allows becomes the generator's hints for its field. */
#include "base/text.h"
#include "spec/input.h"
#include "wire/avro/format.h"
#include "wire/avro/schema.h"

enum {
    /* An amount with no hints has at most this many digits before its point. */
    UNHINTED_DIGITS = 4
};

/* Sets the type at the path; NULL under a map, whose keys are free. */
static bool find_type(const struct avro_type *root, struct span path, const struct avro_type **out,
                      struct error *error)
{
    const struct avro_member *member = path.length > 0 ? avro_type_field(root, path) : NULL;
    const struct avro_type *type = avro_type_present(member != NULL ? member->type : root);
    *out = type;
    if (member != NULL || path.length == 0) {
        return true;
    }
    *out = NULL;
    struct span name = span_split(&path, '.');
    size_t depth = 0; /* of lists */
    for (; name.length > 2 && span_is(span_after(name, name.length - 2), "[]"); name.length -= 2) {
        depth++;
    }
    const struct avro_member *step = avro_type_field(root, name);
    for (; step != NULL && depth > 0; depth--) {
        const struct avro_type *list = avro_type_present(step->type);
        if (list->kind != AVRO_ARRAY) {
            return error_set(error, "the Avro field '%.*s' is no array", SPAN_SHORT(name));
        }
        step = list->members;
    }
    if (type->kind == AVRO_MAP || step != NULL) {
        return step == NULL || find_type(step->type, path, out, error);
    }
    struct arena arena = {0};
    struct nearest nearest = {.word = arena_text(&arena, name)};
    for (size_t i = 0; type->kind == AVRO_RECORD && i < type->count; i++) {
        nearest_offer(&nearest, type->members[i].name.data);
    }
    error_write(error, ERROR_INPUT, "the Avro type %s has no field '%.*s'%s%s%s", type->name,
                SPAN_SHORT(name), nearest.best != NULL ? "; the nearest is '" : "",
                nearest.best != NULL ? nearest.best : "", nearest.best != NULL ? "'" : "");
    arena_free(&arena);
    return false;
}

static void list_symbols(struct field *field, const struct avro_type *type, struct arena *arena)
{
    size_t count = field->distinct > 0 ? LESSER((size_t)field->distinct, type->count) : type->count;
    field->values = (struct literal_list){arena_new(arena, count, sizeof *field->values.items), count};
    for (size_t i = 0; i < count; i++) {
        field->values.items[i] = (struct literal){type->members[i].name, DECIMAL_NULL, .quoted = true};
    }
}

static void bound_decimal(struct field *field, const struct avro_type *type)
{
    int128 limit = 1;
    if (type->precision - type->scale >= UNHINTED_DIGITS || type->precision > DECIMAL_DIGITS_MAX ||
        !decimal_is_null(field->most)) {
        return;
    }
    for (int i = 0; i < type->precision; i++) {
        limit *= 10;
    }
    field->most = decimal_trim((struct decimal){limit - 1, type->scale});
    field->least = decimal_is_null(field->least) ? decimal_of(0) : field->least;
}

static void hint(struct field *field, const struct avro_type *type, struct arena *arena)
{
    bool is_free = field->type == FIELD_ANY || field->type == FIELD_DECIMAL;
    bool is_decimal = type->logical == AVRO_DECIMAL;
    field->is_uuid = type->logical == AVRO_UUID;
    if (type->kind == AVRO_ENUM && field->values.count == 0) {
        list_symbols(field, type, arena);
    } else if (avro_type_is_time(type)) {
        field->type = field->type == FIELD_ANY ? FIELD_TIMESTAMP : field->type;
    } else if (type->kind == AVRO_BOOLEAN) {
        field->type = field->type == FIELD_ANY ? FIELD_BOOLEAN : field->type;
    } else if (type->kind == AVRO_INT || type->kind == AVRO_LONG || (is_decimal && type->scale == 0)) {
        field->type = is_free || field->type == FIELD_STRING ? FIELD_INTEGER : field->type;
    } else if (type->kind == AVRO_FLOAT || type->kind == AVRO_DOUBLE || avro_type_is_decimal(type)) {
        field->type = is_free ? FIELD_DECIMAL : field->type;
    }
    if (is_decimal) {
        bound_decimal(field, type);
    }
}

static bool check_time(const struct field *field, const struct avro_type *type, struct error *error)
{
    bool is_number = type->kind == AVRO_LONG || type->kind == AVRO_INT || type->kind == AVRO_DOUBLE;
    return field->type != FIELD_TIMESTAMP || avro_type_is_time(type) || type->kind == AVRO_STRING ||
           (is_number && timestamp_is_number(&field->format)) ||
           error_set(error, "a time in the format %s does not fit an Avro %s%s",
                     timestamp_format_name(&field->format), avro_kind_names[type->kind],
                     is_number ? "; give it a `format` such as epoch_ms" : "");
}

bool avro_hint_field(struct field *field, const struct schema *schema, struct span path, struct arena *arena,
                     struct error *error)
{
    const struct avro_type *type = NULL;
    if (!find_type(schema->root, path, &type, error) || (type != NULL && !check_time(field, type, error))) {
        return false;
    }
    if (type != NULL) {
        hint(field, type, arena);
    }
    return true;
}
