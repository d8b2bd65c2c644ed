/* The inputs that a query reads, in event time: what each holds, and whether its order can be believed. */
#ifndef COMPARE_ROWS_ROW_INPUTS_H
#define COMPARE_ROWS_ROW_INPUTS_H

#include "compare/rows/row_comparison.h"

/* Sets rows->held and rows->unordered, and adds the reasons that stop a pass even if every row agrees.
 * Requires that the first reason has been added. */
MUST_USE bool row_inputs_survey(struct row_comparison *rows, struct error *error);

#endif
