/* Whether the pipeline should have published the final row of a cell by now, and if not, what holds it open.
 */
#ifndef COMPARE_COVERAGE_CLOSURE_H
#define COMPARE_COVERAGE_CLOSURE_H

#include "compare/comparison.h"

/* Zero it and set the comparison. */
struct window_closure {
    struct comparison *comparison;
    struct group_rows {
        int64_t finalized_ms, latest_ms; /* the starts of its latest final row, and of its latest row */
    } * groups;
    int64_t
        *key_watermarks_ms; /* by cell: the least among its events' keys; NULL if none may trail the input */
};

/* Requires a finished timeline. Sets the coverage's `published`. */
MUST_USE bool closure_prepare(struct window_closure *closure, struct error *error);
void closure_release(struct window_closure *closure);

bool closure_is_closed(const struct window_closure *closure, uint32_t cell);

/* Adds the reasons for which a cell may be open, and gives every cell one of them. */
void closure_explain_open_cells(const struct window_closure *closure);

bool closure_is_latest_of_group(const struct window_closure *closure, uint32_t cell);

bool closure_group_has_rows(const struct window_closure *closure, uint32_t cell);

/* The row may be NULL. */
bool closure_row_is_final(const struct comparison *comparison, const struct published_row *row);

#endif
