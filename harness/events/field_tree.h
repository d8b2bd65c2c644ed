/* An input's fields as the nested value that their paths describe:
 *
 *     id, item.price, lines[].sku      root -> id
 *                                           -> item -> price
 *                                           -> lines -> (each element) -> sku */
#ifndef EVENTS_FIELD_TREE_H
#define EVENTS_FIELD_TREE_H

#include "spec/input.h"
#include "wire/value.h"

struct field_node {
    struct span name; /* empty for a list's element */
    const char *path; /* up to here */
    int field;        /* of a leaf; else of the first leaf below */
    bool is_list;     /* its one child is its element */
    struct field_node *first, *next;
};

/* Fails where two paths give one name two meanings, as `a` and `a.b` do. Names ignore ASCII case. */
MUST_USE bool field_tree_build(const struct field_node **out, const struct input *input, struct arena *arena,
                               struct error *error);

/* Whether each value that the list holds for this field has the field's type. */
bool field_tree_list_fits(const struct field *field, const struct value *list, struct arena *scratch);

struct number_extent {
    struct decimal greatest; /* in size */
    int scale;               /* the greatest */
};

/* Writes values as JSON in which equal ones have equal bytes: members in the tree's order, and numbers and
 * times as strings. A value of the wrong type is null. */
struct field_writer {
    const struct input *input;
    struct buffer *out;
    struct arena *scratch;
    struct number_extent *extents; /* may be NULL; one for each field */
};

void field_writer_add_leaf(const struct field_writer *writer, int field, const struct value *value,
                           struct decimal number);
void field_writer_add(const struct field_writer *writer, const struct field_node *node,
                      const struct value *value);

#endif
