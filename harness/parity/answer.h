/* One metric's batch answer, cell by cell in order of window and group, however many cells there are.
 *
 *     entries -> one sheet -> a sorted run                                      while the cells fit in memory
 *     entries -> buckets by hash of the cell -> a sheet and a run for each -> merged              past that
 */
#ifndef PARITY_ANSWER_H
#define PARITY_ANSWER_H

#include "parity/sheet.h"

struct answer_cell {
    struct window window;
    struct span group;
    struct decimal figures[MEASURES_MAX];
};

struct answer;

/* Computes every cell, so an overflow is known before the first is read. Borrows the ledger. */
MUST_USE bool answer_new(struct answer **out, struct ledger *ledger, size_t metric, struct error *error);
void answer_free(struct answer *answer);

enum read_result answer_next(struct answer *answer, struct answer_cell *cell, struct error *error);

#endif
