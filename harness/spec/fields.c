#include "spec/fields.h"

const char *const field_type_names[] = {"string", "integer", "decimal", "boolean", "timestamp", NULL};

bool fields_check_path(const char *path, struct error *error)
{
    struct span text = span_of(path);
    if (path[0] == '@' && !span_is(text, "@key") && !span_is(text, "@value") &&
        !span_is(text, "@timestamp") && !span_starts(text, "@key.") && !span_starts(text, "@value.") &&
        !span_starts(text, "@header.")) {
        return error_set(
            error,
            "unknown field '%s': those that start with @ are @key, @key.NAME, @value, @timestamp and "
            "@header.NAME; write @value.%s for a JSON field of that name",
            path, path);
    }
    return true;
}

int fields_find(const struct input *input, struct span path)
{
    for (size_t i = 0; i < input->field_count; i++) {
        if (span_is(path, input->fields[i].path)) {
            return (int)i;
        }
    }
    return FIELD_NONE;
}

int fields_intern(struct input *input, const char *path, struct error *error)
{
    int known = fields_find(input, span_of(path));
    if (known != FIELD_NONE) {
        return known;
    }
    if (input->field_count == FIELDS_MAX) {
        error_write(error, ERROR_INPUT, "the contract uses more than the limit of %d fields", FIELDS_MAX);
        return -1;
    }
    if (!fields_check_path(path, error)) {
        return -1;
    }
    input->fields[input->field_count] = (struct field){.path = path,
                                                       .type = FIELD_ANY,
                                                       .lookup = -1,
                                                       .places = -1,
                                                       .is_nullable = true,
                                                       .least = DECIMAL_NULL,
                                                       .most = DECIMAL_NULL};
    return (int)input->field_count++;
}

bool read_field(struct reader *reader, const struct node *node, const struct key *key, void *target)
{
    const char *path = NULL;
    if (!read_text(reader, node, key, &path)) {
        return false;
    }
    *(int *)target = fields_intern(reader->input, path, reader->error);
    return *(int *)target >= 0 || node_error(node, reader->error, "%s", reader->error->message);
}

bool read_field_list(struct reader *reader, const struct node *node, const struct key *key, void *target)
{
    struct field_list *list = target;
    *list = (struct field_list){arena_new(reader->arena, node->count + 1, sizeof *list->items), 0};
    for (const struct node *item = keys_first(node); item != NULL;
         item = keys_next(node, item), list->count++) {
        if (!read_field(reader, item, key, &list->items[list->count])) {
            return false;
        }
        for (size_t i = 0; i < list->count; i++) {
            if (list->items[i] == list->items[list->count]) {
                return node_error(item, reader->error, "'%s' is listed twice", item->text.data);
            }
        }
    }
    return true;
}

static bool read_literal(struct reader *reader, const struct node *node, const struct key *key, void *target)
{
    struct literal *literal = target;
    const char *text = NULL;
    *literal = (struct literal){.number = DECIMAL_NULL, .quoted = node->quoted};
    if (node->kind == NODE_NULL) {
        return true;
    }
    if (!(node->quoted && node->text.length == 0) && !read_text(reader, node, key, &text)) {
        return false;
    }
    literal->text = node->text;
    (void)decimal_parse(node->text, &literal->number);
    return true;
}

bool read_literals(struct reader *reader, const struct node *node, const struct key *key, void *target)
{
    struct literal_list *list = target;
    *list = (struct literal_list){arena_new(reader->arena, node->count + 1, sizeof *list->items), 0};
    for (const struct node *item = keys_first(node); item != NULL; item = keys_next(node, item)) {
        if (!read_literal(reader, item, key, &list->items[list->count++])) {
            return false;
        }
    }
    return list->count > 0 || node_error(node, reader->error, "the list is empty");
}

#define FIELD(member) offsetof(struct field, member)
const struct key field_keys[] = {
    {"type", read_choice, FIELD(type), "the type that a value must have", .required = true,
     .choices = field_type_names},
    {"format", read_time_format, FIELD(format), "how a timestamp is written"},
    {"zone", read_zone, FIELD(format.zone), "the zone of a timestamp that names none"},
    {"values", read_literals, FIELD(values), "the values to generate"},
    {"distinct", read_integer, FIELD(distinct), "how many different values to generate", .least = 1,
     .most = 100000000},
    {"refers", read_node, FIELD(refers.node), "INPUT.FIELD, whose values most generated events take"},
    {"within", read_duration, FIELD(refers.within_ms),
     "how long after the event that it refers to one may be dated", .least = 1},
    {"min", read_decimal, FIELD(least), "the least number to generate"},
    {"max", read_decimal, FIELD(most), "the greatest number to generate"},
    {"places", read_integer, FIELD(places), "the most decimal places to generate",
     .most = DECIMAL_PLACES_KEPT},
    {"nullable", read_boolean, FIELD(is_nullable), "false never generates a null, or leaves the field out"},
    {"plain", read_boolean, FIELD(is_plain),
     "true generates only simple ASCII text, and numbers and times in one spelling"},
    {0},
};

bool read_declarations(struct reader *reader, const struct node *node, const struct key *key, void *target)
{
    (void)target;
    struct input *input = reader->input;
    if (!keys_expect(reader, node, NODE_MAP)) {
        return false;
    }
    for (const struct node *value = node->first; value != NULL; value = value->next) {
        int index = 0;
        if (!read_field(reader, value->name, key, &index)) {
            return false;
        }
        struct field *field = &input->fields[index];
        const char *mark = strstr(field->path, "[]");
        field->declared = true;
        field->list_path = mark != NULL ? arena_text(reader->arena, span_between(field->path, mark)) : NULL;
        if (!(value->kind == NODE_MAP ? keys_read(reader, value, field_keys, field)
                                      : read_choice(reader, value, &field_keys[0], &field->type))) {
            return false;
        }
        if (field->refers.within_ms > 0 && field->refers.node == NULL) {
            return node_error(value, reader->error, "`within` needs `refers: INPUT.FIELD`");
        }
        if (!decimal_is_null(field->least) && !decimal_is_null(field->most) &&
            decimal_compare(field->least, field->most) > 0) {
            return node_error(value, reader->error, "min is above max");
        }
    }
    return true;
}

#define CONDITION(member) offsetof(struct condition, member)
const struct key condition_keys[] = {
    {"not", read_literals, CONDITION(none_of), "a value or values that the field must not have"},
    {"min", read_literal, CONDITION(least), "the least value that passes"},
    {"max", read_literal, CONDITION(most), "the greatest value that passes"},
    {"exists", read_boolean, CONDITION(exists), "whether the field must be present and not null"},
    {0},
};

/* A literal that the field's type cannot equal would filter everything out, silently. */
static bool fit_literals(struct reader *reader, const struct node *node, const struct field *field,
                         struct literal *literals, size_t count)
{
    for (struct literal *literal = literals; count > 0; count--, literal++) {
        int64_t time_ms = 0;
        bool fits = true;
        if (literal->text.data == NULL) {
            continue;
        }
        if (field->type == FIELD_TIMESTAMP) {
            fits = timestamp_parse(&field->format, literal->text, &time_ms) ||
                   timestamp_parse(&(struct time_format){0}, literal->text, &time_ms);
            literal->number = decimal_of(time_ms);
        } else if (field->type == FIELD_BOOLEAN) {
            bool truth = span_is_folded(literal->text, "true");
            fits = truth || span_is_folded(literal->text, "false");
            literal->text = fits ? span_of(truth ? "true" : "false") : literal->text;
        } else if (field_is_numeric(field)) {
            fits = !decimal_is_null(literal->number);
        }
        if (!fits) {
            return node_error(node, reader->error, "'%.*s' is no %s, which is the type of %s",
                              SPAN_SHORT(literal->text), field_type_names[field->type], field->path);
        }
    }
    return true;
}

static bool read_condition(struct reader *reader, const struct node *node, const struct key *key,
                           struct condition *condition)
{
    const struct input *input = reader->input;
    if (!read_field(reader, node->name, key, &condition->field) ||
        !(node->kind == NODE_MAP ? keys_read(reader, node, condition_keys, condition)
                                 : read_literals(reader, node, key, &condition->any_of))) {
        return false;
    }
    const struct node *exists = node_find(node, "exists");
    const struct node *excluded = node_find(node, "not");
    condition->tests_existence = exists != NULL && exists->kind != NODE_NULL;
    if (excluded != NULL && excluded->kind == NODE_NULL) {
        condition->tests_existence = condition->exists = true;
    }
    const struct field *field = &input->fields[condition->field];
    return fit_literals(reader, node, field, condition->any_of.items, condition->any_of.count) &&
           fit_literals(reader, node, field, condition->none_of.items, condition->none_of.count) &&
           fit_literals(reader, node, field, &condition->least, 1) &&
           fit_literals(reader, node, field, &condition->most, 1);
}

bool read_filter(struct reader *reader, const struct node *node, const struct key *key, void *target)
{
    struct filter *filter = target;
    if (!keys_expect(reader, node, NODE_MAP)) {
        return false;
    }
    *filter = (struct filter){arena_new(reader->arena, node->count, sizeof *filter->items), 0};
    for (const struct node *value = node->first; value != NULL; value = value->next) {
        if (!read_condition(reader, value, key, &filter->items[filter->count++])) {
            return false;
        }
    }
    return true;
}
