/* What more events would do to a query's rows, found by running it on other events. */
#ifndef COMPARE_ROWS_ROW_PROBES_H
#define COMPARE_ROWS_ROW_PROBES_H

#include "compare/rows/row_comparison.h"

/* Sets rows->growth, unless it is set. It costs one question or two. */
MUST_USE bool row_probe_growth(struct row_comparison *rows, struct error *error);

/* Whether the key's published row counts more events than its expected one. False if the growth has no
 * counter that tells. */
bool row_probe_surplus(const struct row_comparison *rows, uint32_t key, bool *has_surplus);

/* What it does to the rows to take the first events away. */
struct start_effect {
    bool only_removes; /* so earlier events would only add rows */
    int64_t until_ms;  /* the time of the last row that it changes; INT64_MAX if it reaches far, or rows have
                          no time */
};

MUST_USE bool row_probe_later_start(struct row_comparison *rows, struct start_effect *effect,
                                    struct error *error);

#endif
