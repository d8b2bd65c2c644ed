/* Rows that have the right figures, and were published under another window than their own. */
#ifndef EXPLAIN_MOVED_ROWS_H
#define EXPLAIN_MOVED_ROWS_H

#include "explain/cause.h"

/* Concludes the cells whose row is that of a cell with none, and those cells. */
void moved_rows_explain(struct explainer *explainer, const struct cause *cause);

#endif
