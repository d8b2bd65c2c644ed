/* The rows that a changelog's table holds now, by cell. A table whose primary key is not the window and group
 * can hold several for one cell. Rows are told apart by their Kafka key, or else by their extra columns. */
#ifndef COMPARE_LIVE_ROWS_H
#define COMPARE_LIVE_ROWS_H

#include "compare/comparison.h"

struct live_cell;

/* Zero it and set the first two. */
struct live_rows {
    struct comparison *comparison;
    const struct row_decoder *decoder;
    PAGED_LIST(struct live_cell) cells; /* in the pager of the arena */
    LIST(uint64_t) columns;
    struct arena arena;
    struct arena scratch;
};

/* Adds the cell's newest row, in place of the one that it repeats or updates. */
void live_rows_add(struct live_rows *live, uint32_t cell, const struct row *row, const struct record *record);

/* Takes out what the delete means. Returns the row that readers then see, or NULL if none is left. */
const struct published_row *live_rows_remove(struct live_rows *live, uint32_t cell, const struct row *row,
                                             const struct record *record);

/* Marks as repeated each cell that is left with two rows of its current version. */
void live_rows_mark_repeats(const struct live_rows *live);

void live_rows_free(struct live_rows *live);

#endif
