/* Reads a comparison's stream into the history of each cell, and works out which row is current. */
#ifndef COMPARE_PUBLISHED_ROWS_H
#define COMPARE_PUBLISHED_ROWS_H

#include "compare/comparison.h"

#define CAUSE_UNREADABLE_ROW "unreadable_row"

/* An unreadable row is a finding. Fails if the layout fits no row, which is a mistake in the pipeline file.
 */
MUST_USE bool published_rows_read(struct comparison *comparison, struct error *error);

/* Moves each cell's newest row, so that they lie in memory in the order of the cells. */
void published_rows_lay_out(struct comparison *comparison);

bool published_rows_same_figures(const struct metric *metric, const struct decimal *a,
                                 const struct decimal *b);

/* Whether readers see this row in place of an earlier one, which may be NULL. */
bool published_row_supersedes(const struct published_row *row, const struct published_row *earlier);

/* Zero it and set the comparison. */
struct unreadable_rows {
    struct comparison *comparison;
    int64_t count;
    const char *first_problem;
};

/* Makes a finding of such a row. Its context is a struct unreadable_rows. */
row_visitor published_rows_note_unreadable;

#endif
