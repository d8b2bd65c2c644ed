#include "traffic/list_draw.h"

#include "wire/json/write.h"

enum {
    ELEMENTS_MAX = 3,
    REDRAWS_MAX = 48
};

#define EMPTY_LIST_SHARE 0.1

/* A list that is being written. A query may tell its elements apart by any field, so none is repeated if that
 * can be helped. */
struct drawn_list {
    size_t count;
    uint64_t hashes[FIELDS_MAX][ELEMENTS_MAX];
};

static struct value draw_leaf(struct field_draw *draw, struct drawn_event *event, int field,
                              struct drawn_list *list)
{
    const struct partner_value *partner = event->request->partner;
    struct value value = {0};
    bool is_repeated = true;
    for (int i = 0; is_repeated && i < REDRAWS_MAX; i++) {
        bool takes_partner = partner != NULL && partner->field == field && !event->has_partner;
        value = takes_partner ? field_draw_as_reference(draw, field, partner->value)
                              : field_draw_value(draw, event, field, &draw->element_text);
        event->has_partner |= takes_partner;
        list->hashes[field][list->count] = span_hash(value.text);
        is_repeated = false;
        for (size_t j = 0; j < list->count; j++) {
            is_repeated |= list->hashes[field][j] == list->hashes[field][list->count];
        }
    }
    return value;
}

static void write_node(struct field_draw *draw, struct drawn_event *event, const struct field_node *node,
                       struct drawn_list *list, struct buffer *out)
{
    if (node->first == NULL) {
        struct value value = draw_leaf(draw, event, node->field, list);
        json_write_value(out, &value);
    } else if (node->is_list) {
        bool is_empty = !event->request->must_count && random_chance(&draw->random, EMPTY_LIST_SHARE);
        size_t count = is_empty ? 0 : 1 + random_below(&draw->random, ELEMENTS_MAX);
        struct drawn_list inner;
        buffer_add_char(out, '[');
        for (inner.count = 0; inner.count < count; inner.count++) {
            buffer_add_text(out, inner.count > 0 ? "," : "");
            write_node(draw, event, node->first, &inner, out);
        }
        buffer_add_char(out, ']');
    } else {
        for (const struct field_node *member = node->first; member != NULL; member = member->next) {
            buffer_add_char(out, member == node->first ? '{' : ',');
            json_write_string(out, member->name);
            buffer_add_char(out, ':');
            write_node(draw, event, member, list, out);
        }
        buffer_add_char(out, '}');
    }
}

/* Gives each field below the node the outermost list that holds it, which `list` is once that is reached. */
static void draw_lists(struct field_draw *draw, struct drawn_event *event, const struct field_node *node,
                       const struct buffer *list)
{
    if (list == NULL && node->is_list) {
        struct buffer *text = &draw->texts[node->field];
        text->length = 0;
        write_node(draw, event, node, &(struct drawn_list){0}, text);
        list = text;
    }
    if (list != NULL && node->first == NULL) {
        draw->values[node->field] = (struct value){VALUE_ARRAY, buffer_span(list)};
    }
    for (const struct field_node *child = node->first; child != NULL; child = child->next) {
        draw_lists(draw, event, child, list);
    }
}

void list_draw_all(struct field_draw *draw, struct drawn_event *event)
{
    draw_lists(draw, event, draw->tree, NULL);
}
