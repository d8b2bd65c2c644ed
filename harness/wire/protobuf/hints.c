/* What a Protobuf type allows becomes the generator's hints for its field. */
#include "base/text.h"
#include "spec/input.h"
#include "wire/protobuf/format.h"
#include "wire/protobuf/path.h"

static bool refuse_path(const struct proto_path *path, struct arena *arena, struct error *error)
{
    struct nearest nearest = {.word = arena_text(arena, path->missing)};
    for (size_t i = 0; path->lacking != NULL && i < path->lacking->field_count; i++) {
        nearest_offer(&nearest, path->lacking->fields[i].name.data);
    }
    return error_set(
        error, "the Protobuf %s %s has no field '%s'%s%s%s", path->lacking != NULL ? "message" : "field",
        path->lacking != NULL ? path->lacking->schema.name : path->steps[path->count - 1].field->name.data,
        nearest.word, nearest.best != NULL ? "; the nearest is '" : "",
        nearest.best != NULL ? nearest.best : "", nearest.best != NULL ? "'" : "");
}

static void list_symbols(struct field *field, const struct proto_enum *symbols, struct arena *arena)
{
    size_t count = field->distinct > 0 ? LESSER((size_t)field->distinct, symbols->count) : symbols->count;
    field->values = (struct literal_list){arena_new(arena, count, sizeof *field->values.items), count};
    for (size_t i = 0; i < count; i++) {
        const struct proto_symbol *symbol = &symbols->symbols[i];
        field->values.items[i] = field->type == FIELD_INTEGER
                                     ? (struct literal){span_of(arena_printf(arena, "%d", symbol->number)),
                                                        decimal_of(symbol->number)}
                                     : (struct literal){symbol->name, DECIMAL_NULL, .quoted = true};
    }
}

/* The type of a contract that holds every value of this one; FIELD_ANY for text and for what is no scalar. */
static enum field_type natural_type(const struct proto_field *type)
{
    enum proto_meaning meaning = type->message != NULL ? type->message->meaning : PROTO_PLAIN;
    return meaning == PROTO_TIMESTAMP ? FIELD_TIMESTAMP
           : meaning > PROTO_TIMESTAMP || type->type == PROTO_DOUBLE || type->type == PROTO_FLOAT
               ? FIELD_DECIMAL
           : type->type == PROTO_BOOL                       ? FIELD_BOOLEAN
           : proto_is_number(type) && type->symbols == NULL ? FIELD_INTEGER
                                                            : FIELD_ANY;
}

bool proto_hint_field(struct field *field, const struct schema *schema, struct span text, struct arena *arena,
                      struct error *error)
{
    struct proto_path path = proto_path_find(schema->root, text, false, arena);
    if (path.missing.data != NULL) {
        return refuse_path(&path, arena, error);
    }
    const struct proto_field whole = {.type = PROTO_MESSAGE, PROTO_WIRE_BYTES, .message = schema->root};
    const struct proto_field *type = path.count > 0 ? proto_step_field(&path.steps[path.count - 1]) : &whole;
    type =
        type->message != NULL && type->message->meaning == PROTO_WRAPPER ? &type->message->fields[0] : type;
    enum field_type natural = natural_type(type);
    bool is_number = natural == FIELD_INTEGER || natural == FIELD_DECIMAL;
    if (field->type == FIELD_TIMESTAMP && natural != FIELD_TIMESTAMP && type->type != PROTO_STRING &&
        !(is_number && timestamp_is_number(&field->format))) {
        return error_set(error, "a time in the format %s does not fit a Protobuf %s%s",
                         timestamp_format_name(&field->format), proto_type_name(type),
                         is_number ? "; give it a `format` such as epoch_ms" : "");
    }
    if (type->symbols != NULL && field->values.count == 0) {
        list_symbols(field, type->symbols, arena);
    }
    if (field->type == FIELD_ANY ||
        (natural == FIELD_INTEGER && (field->type == FIELD_DECIMAL || field->type == FIELD_STRING))) {
        field->type = natural;
    }
    return true;
}
