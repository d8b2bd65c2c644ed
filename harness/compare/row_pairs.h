/* Rows that were cut in another time zone begin where no window of the contract does. So each is a wrong cell
 * with no events, beside a wrong cell with no row, and the sum of those differences means nothing. For totals
 * and charts, such a row is paired with the window that it stands for. The verdict does not change. */
#ifndef COMPARE_ROW_PAIRS_H
#define COMPARE_ROW_PAIRS_H

#include "compare/cell_view.h"

/* A zeroed one pairs nothing. */
struct row_pairs {
    /* By cell: the other of its pair; itself, for a row whose window has no cell; or INTERNER_ABSENT. */
    const uint32_t *partners;
};

struct row_pairs row_pairs_find(const struct comparison *comparison, struct arena *arena);

/* As cell_at, but a paired row is in the cell of its window, and its own cell is left out. */
struct cell_view row_pairs_cell(struct row_pairs pairs, const struct comparison *comparison, uint32_t index);

#endif
