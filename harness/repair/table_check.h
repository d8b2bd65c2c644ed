/* Reads the rows that a table holds in the windows of a repair as `reconcile` would, and finds any that the
 * packet never saw. */
#ifndef REPAIR_TABLE_CHECK_H
#define REPAIR_TABLE_CHECK_H

#include "repair/changes.h"

struct table_check {
    const struct restatement_plan *restatement;
    struct changes *changes;
    struct row_decoder *decoder;
    struct span
        first_unseen;       /* the first stored row that is neither the packet's nor the repair's; or null */
    int64_t *copies;        /* for each cell of a query, among the rows so far */
    struct present_row row; /* the one in hand */
    struct arena row_arena;
    struct arena arena;
};

void table_check_begin(struct table_check *check, struct changes *changes);
void table_check_release(struct table_check *check);

/* Adds one row to the changes. `json` is an object that has the repair's columns, in order, under the names
 * c0, c1... */
MUST_USE bool table_check_add(struct table_check *check, struct span json, struct span stored,
                              struct error *error);

/* Whether such a row, which needs only the columns of its key, is one of a query's that are rebuilt. */
bool table_check_includes(struct table_check *check, struct span json);

#endif
