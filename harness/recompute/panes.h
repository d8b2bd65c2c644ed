/* Overlapping windows, at the cost of tumbling ones. The starts and ends of the windows cut time into panes,
 * and an entry is added to its pane alone. Each window's totals are then made from those of its panes, in
 * three steps on average however many it has.
 *
 *     panes     | a | b | c | d |
 *     windows   |a + b + c  |
 *                   |b + c + d  |
 *
 * The panes are the cells of a cell table of their own. */
#ifndef RECOMPUTE_PANES_H
#define RECOMPUTE_PANES_H

#include "recompute/cell_table.h"

/* Whether its windows overlap, and its totals can be merged. Those of a distinct count cannot. */
bool panes_suit(const struct metric *metric);

typedef bool merged_cell_visitor(void *context, const struct cell *cell, const struct total *totals,
                                 struct error *error);

/* Visits the cell of each window that has a pane, a group at a time. Fails on overflow. */
MUST_USE bool panes_merge(struct cell_table *panes, merged_cell_visitor *visit, void *context,
                          struct error *error);

#endif
