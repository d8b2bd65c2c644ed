/* What a cell's view cannot show of a query's key: all of its rows, and the records that made them. */
#ifndef COMPARE_ROWS_ROW_VIEW_H
#define COMPARE_ROWS_ROW_VIEW_H

#include "compare/comparison.h"

/* The figures of some rows, with an item for each copy. They live as long as the analysis. */
struct row_copies {
    const struct decimal **items;
    size_t count, capacity;
};

/* Replaces what the list holds by the key's expected or published rows. */
void row_view_copies(struct row_copies *out, const struct comparison *comparison, uint32_t cell,
                     bool published);

int64_t row_view_count(const struct comparison *comparison, uint32_t cell, bool published);

/* TIME_NONE if it has none. */
int64_t row_view_time(const struct comparison *comparison, uint32_t cell);

/* Whether the contract gives a key. If not, the rows are a multiset. */
bool row_view_is_keyed(const struct comparison *comparison);

bool row_view_has_tolerance(const struct comparison *comparison, size_t figure);

/* The figures of a row with these values, packed. */
const struct decimal *row_view_figures(const struct comparison *comparison, struct span values);

/* Whether a row with the second figures is right, where one with the first is expected. */
bool row_view_agrees(const struct comparison *comparison, const struct decimal *expected,
                     const struct decimal *published);

/* A record that set or deleted a row. */
struct row_record {
    uint32_t cell;
    const struct record *record;
    const struct row *row;
    const struct decimal *figures; /* NULL for a delete */
};

typedef void row_record_visitor(void *context, const struct row_record *change);

/* Visits those of the cells that are marked, in the order in which they were applied. */
MUST_USE bool row_view_history(const struct comparison *comparison, const bool *is_wanted,
                               row_record_visitor *visit, void *context, struct error *error);

#endif
