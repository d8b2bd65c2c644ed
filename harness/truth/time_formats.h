/* A pipeline that copies a time from its input leaves it in the input's format and zone. Where that differs
 * from the usual one, the published rows show which of the two each column is in. */
#ifndef TRUTH_TIME_FORMATS_H
#define TRUTH_TIME_FORMATS_H

#include "truth/arrivals.h"
#include "truth/row_table.h"

/* Sets a copy of the request's layout, in which each column of times that states no format has the one that
 * gives most of the expected times. One format holds for a whole column. */
MUST_USE bool time_formats_choose(const struct layout **out, const struct row_table *expected,
                                  const struct row_fold_request *request, struct record_source published,
                                  struct arena *arena, struct error *error);

/* Fails if a column with no stated format seems to hold epoch seconds. `section` is the layout's, in the
 * pipeline file. */
MUST_USE bool time_formats_check_units(const struct row_table *expected, const struct row_table *published,
                                       const struct layout *layout, const char *section, struct error *error);

#endif
