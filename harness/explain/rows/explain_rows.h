/* Gives every wrong row of a query its findings, and finishes the comparison's coverage. */
#ifndef EXPLAIN_ROWS_EXPLAIN_ROWS_H
#define EXPLAIN_ROWS_EXPLAIN_ROWS_H

#include "compare/rows/row_comparison.h"

MUST_USE bool explain_rows(struct row_comparison *rows, struct error *error);

#endif
