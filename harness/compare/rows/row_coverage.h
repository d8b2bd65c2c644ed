/* Which of a query's rows the snapshot can judge. We know nothing of the query, so we ask it: a row that is
 * the same with and without the doubtful events does not depend on them.
 *
 *     first tenth | ------------------ the snapshot ------------------ | closing or unsettled events
 *     stands for what came before it                                    may not be in the results yet */
#ifndef COMPARE_ROWS_ROW_COVERAGE_H
#define COMPARE_ROWS_ROW_COVERAGE_H

#include "compare/coverage/coverage.h"
#include "compare/rows/row_comparison.h"

/* Gives every cell its state. A wrong one may have a reason that will excuse it, unless it is explained. */
MUST_USE bool row_coverage_decide(struct row_comparison *rows, struct error *error);

/* Once the cells that can be explained are: withdraws those that are excused, and sets the period and holes.
 */
void row_coverage_finish(struct row_comparison *rows);

/* Excuses every wrong cell, since the rows are those of an earlier moment. */
void row_coverage_excuse_lag(struct row_comparison *rows);

/* Whether the run asks about a row of this key and time. */
bool row_coverage_selects(const struct row_comparison *rows, uint32_t key, int64_t time_ms);

/* For the files of this folder. Each cell's reason is an index, and the first reason is none. */
uint32_t row_coverage_add_reason(struct row_comparison *rows, struct hole_reason reason);

/* Takes a wrong cell out of the judgement; with `awaits_cause`, only if it is not explained. */
void row_coverage_excuse(struct row_comparison *rows, uint32_t cell, uint32_t reason, bool awaits_cause);

/* Excuses the wrong cells that records which the snapshot lacks could account for. */
MUST_USE bool row_coverage_find_gaps(struct row_comparison *rows, struct error *error);

/* Likewise for a query with no `time`, whose files may lack their first or last events. */
MUST_USE bool row_coverage_excuse_untimed(struct row_comparison *rows, struct error *error);

#endif
