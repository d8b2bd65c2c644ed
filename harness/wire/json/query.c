/* The paths that the scanner looks for. */
#include "wire/json/layout.h"
#include "wire/json/scan.h"

static struct json_step *add_step(struct json_query *query, struct json_step *parent, struct span name)
{
    const char *text = arena_text(&query->arena, name);
    struct json_step **link = &parent->children;
    unsigned position = 0;
    while (*link != NULL && !((query->options & JSON_FOLD_CASE) != 0 ? span_is_folded((*link)->name, text)
                                                                     : span_equal((*link)->name, name))) {
        link = &(*link)->sibling;
        position++;
    }
    if (*link == NULL) {
        *link = arena_new(&query->arena, 1, sizeof **link);
        (*link)->name = (struct span){text, name.length};
        (*link)->bit = UINT64_C(1) << position % 64;
    }
    return *link;
}

size_t json_query_add(struct json_query *query, struct span path)
{
    if (query->root == NULL) {
        query->root = arena_new(&query->arena, 1, sizeof *query->root);
        query->layouts = arena_new(&query->arena, 1, sizeof *query->layouts);
    }
    json_layouts_forget(query->layouts);
    struct json_step *step = query->root;
    struct span rest = path;
    for (bool more = path.length > 0; more; more = rest.data != NULL) {
        step = add_step(query, step, span_split(&rest, '.'));
    }
    if (step->slot_plus_one == 0) {
        step->slot_plus_one = ++query->slot_count;
    }
    if (path.length > 0) {
        add_step(query, query->root, path)->slot_plus_one = step->slot_plus_one;
    }
    struct span first = span_split(&path, '.');
    if ((query->options & JSON_INNER_DOTS) != 0 && path.data != NULL) {
        add_step(query, add_step(query, query->root, first), path)->slot_plus_one = step->slot_plus_one;
    }
    return step->slot_plus_one - 1;
}

void json_query_free(struct json_query *query)
{
    if (query->layouts != NULL) {
        json_layouts_forget(query->layouts);
        query->layouts = NULL;
    }
    arena_free(&query->arena);
}
