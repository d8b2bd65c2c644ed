/* One metric's expected cells in order of window and group, however many there are.
 *
 *     if they fit in memory:  entries -> one cell table -> a sorted run
 *     if not:                 entries -> buckets by hash -> a table and a run for each -> merged
 *
 * Where panes suit the metric, they come before each cell table, and may fill several.
 */
#ifndef RECOMPUTE_SORTED_CELLS_H
#define RECOMPUTE_SORTED_CELLS_H

#include "recompute/cell_table.h"

struct sorted_cell {
    struct cell_key key;
    struct decimal figures[MEASURES_MAX];
};

struct sorted_cells;

/* Computes every cell, so an overflow is known before the first is read. Borrows the ledger. */
MUST_USE bool sorted_cells_new(struct sorted_cells **out, struct ledger *ledger, size_t metric,
                               struct error *error);
void sorted_cells_free(struct sorted_cells *sorted);

enum read_result sorted_cells_next(struct sorted_cells *sorted, struct sorted_cell *cell,
                                   struct error *error);

#endif
