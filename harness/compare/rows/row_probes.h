/* What more events would do to a query's rows, found by running it on fewer. */
#ifndef COMPARE_ROWS_ROW_PROBES_H
#define COMPARE_ROWS_ROW_PROBES_H

#include "compare/rows/row_comparison.h"

/* Whether more events add rows and change none, as under a map or an inner join. It costs a question. */
MUST_USE bool row_probe_only_adds(struct row_comparison *rows, bool *only_adds, struct error *error);

/* What it does to the rows to take the first events away. */
struct start_effect {
    bool only_removes; /* so earlier events would only add rows */
    int64_t until_ms;  /* the time of the last row that it changes; INT64_MAX if it reaches far, or rows have
                          no time */
};

MUST_USE bool row_probe_later_start(struct row_comparison *rows, struct start_effect *effect,
                                    struct error *error);

#endif
