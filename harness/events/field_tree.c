#include "events/field_tree.h"

#include <strings.h>

#include "events/event.h"
#include "wire/json/scan.h"
#include "wire/json/write.h"

#define LIST_MARK "[]"

static bool is_same_name(struct span a, struct span b)
{
    return a.length == b.length && strncasecmp(a.data, b.data, a.length) == 0;
}

static struct span path_in_value(const char *path)
{
    struct span text = span_of(path);
    return span_starts(text, "@value.") ? span_after(text, strlen("@value.")) : text;
}

/* Takes the next name off the path. That of an element is empty. */
static struct span next_step(struct span *rest)
{
    if (span_starts(*rest, LIST_MARK)) {
        *rest = span_after(*rest, strlen(LIST_MARK));
        return span_of("");
    }
    *rest = span_after(*rest, span_starts(*rest, "."));
    struct span name = {rest->data, 0};
    while (rest->length > 0 && rest->data[0] != '.' && !span_starts(*rest, LIST_MARK)) {
        name.length++;
        *rest = span_after(*rest, 1);
    }
    return name;
}

static bool add_path(struct field_node *node, const struct input *input, int field, struct arena *arena,
                     struct error *error)
{
    const char *path = input->fields[field].path;
    for (struct span rest = path_in_value(path); rest.length > 0;) {
        struct span name = next_step(&rest);
        bool is_list = span_starts(rest, LIST_MARK);
        struct field_node **child = &node->first;
        while (*child != NULL && !is_same_name((*child)->name, name)) {
            child = &(*child)->next;
        }
        if (*child == NULL) {
            *child = arena_new(arena, 1, sizeof **child);
            **child =
                (struct field_node){name, arena_text(arena, span_between(path, rest.data)), field, is_list};
        } else if ((*child)->first == NULL || rest.length == 0 || (*child)->is_list != is_list) {
            return error_set(error, "%s and %s cannot both be columns of one table",
                             input->fields[(*child)->field].path, path);
        }
        node = *child;
    }
    return true;
}

bool field_tree_build(const struct field_node **out, const struct input *input, struct arena *arena,
                      struct error *error)
{
    struct field_node *root = arena_new(arena, 1, sizeof *root);
    for (int i = 0; i < (int)input->field_count; i++) {
        if (!add_path(root, input, i, arena, error)) {
            return false;
        }
    }
    *out = root;
    return true;
}

/* A table's cell holds a list as the text of its JSON. */
static struct value as_list(const struct value *value, struct arena *scratch)
{
    struct value parsed;
    return value->kind == VALUE_STRING && json_parse(value->text, 0, &parsed, scratch) == NULL ? parsed
                                                                                               : *value;
}

static struct value find_member(const struct value *object, struct span wanted, struct arena *scratch)
{
    struct json_items items = json_items_of(object);
    struct value found = {0};
    struct value item;
    for (struct span name; items.named && json_items_next(&items, &name, &item, scratch);) {
        found = is_same_name(name, wanted) ? item : found;
    }
    return found;
}

static bool fits(const struct field *field, struct span rest, const struct value *value,
                 struct arena *scratch)
{
    struct decimal number;
    if (value_is_null(value) || rest.length == 0) {
        return event_type_value(field, value, &number) == DECIMAL_OK;
    }
    bool is_list = span_starts(rest, LIST_MARK);
    struct span name = next_step(&rest);
    struct value item;
    if (!is_list) {
        item = find_member(value, name, scratch);
        return value->kind == VALUE_OBJECT && fits(field, rest, &item, scratch);
    }
    struct value list = as_list(value, scratch);
    bool ok = list.kind == VALUE_ARRAY;
    for (struct json_items items = json_items_of(&list);
         ok && json_items_next(&items, &name, &item, scratch);) {
        ok = fits(field, rest, &item, scratch);
    }
    return ok;
}

bool field_tree_list_fits(const struct field *field, const struct value *list, struct arena *scratch)
{
    return fits(field, span_of(strstr(field->path, LIST_MARK)), list, scratch);
}

void field_writer_add_leaf(const struct field_writer *writer, int field, const struct value *value,
                           struct decimal number)
{
    enum field_type type = writer->input->fields[field].type;
    struct buffer *out = writer->out;
    bool is_true_or_false = span_is(value->text, "true") || span_is(value->text, "false");
    if (value_is_null(value)) {
        buffer_add_text(out, "null");
    } else if (type == FIELD_STRING || type == FIELD_ANY) {
        json_write_string(out, value->text);
    } else if (type == FIELD_BOOLEAN || decimal_is_null(number)) {
        buffer_add(out, type == FIELD_BOOLEAN && is_true_or_false ? value->text : span_of("null"));
    } else {
        buffer_add_char(out, '"');
        if (type == FIELD_TIMESTAMP) {
            calendar_write(out, (int64_t)number.units, false);
        } else {
            decimal_write(out, decimal_trim(number));
        }
        buffer_add_char(out, '"');
    }
    if (writer->extents != NULL && !decimal_is_null(number)) {
        struct number_extent *extent = &writer->extents[field];
        extent->scale = GREATER(extent->scale, number.scale);
        if (decimal_compare(decimal_abs(number), extent->greatest) > 0) {
            extent->greatest = decimal_abs(number);
        }
    }
}

void field_writer_add(const struct field_writer *writer, const struct field_node *node,
                      const struct value *value)
{
    struct buffer *out = writer->out;
    struct value item = node->is_list ? as_list(value, writer->scratch) : *value;
    if (node->first == NULL) {
        struct decimal number;
        (void)event_type_value(&writer->input->fields[node->field], value, &number);
        field_writer_add_leaf(writer, node->field, value, number);
    } else if (item.kind != (node->is_list ? VALUE_ARRAY : VALUE_OBJECT)) {
        buffer_add_text(out, "null");
    } else if (node->is_list) {
        struct json_items items = json_items_of(&item);
        buffer_add_char(out, '[');
        for (struct span name; json_items_next(&items, &name, &item, writer->scratch);) {
            json_put(out, NULL);
            field_writer_add(writer, node->first, &item);
        }
        buffer_add_char(out, ']');
    } else {
        buffer_add_char(out, '{');
        for (const struct field_node *child = node->first; child != NULL; child = child->next) {
            item = find_member(value, child->name, writer->scratch);
            json_put_span(out, NULL, child->name);
            buffer_add_char(out, ':');
            field_writer_add(writer, child, &item);
        }
        buffer_add_char(out, '}');
    }
}
