/* A row's figures as text, whatever kind of metric it is of. Those of a built-in metric are a decimal for
 * each measure. A query's row has one figure, the number of its values among those that the query holds. */
#ifndef RECOMPUTE_FIGURES_H
#define RECOMPUTE_FIGURES_H

#include "spec/contract.h"

/* The measures, or the query's columns that are not in its key. */
size_t figures_count(const struct metric *metric);
const char *figures_name(const struct metric *metric, size_t index);

/* Null for a null. It may be written in the scratch buffer, in place of what that held. */
struct span figures_text(const struct metric *metric, const struct decimal *figures, size_t index,
                         struct buffer *scratch);

bool figures_are_same(const struct metric *metric, const struct decimal *a, const struct decimal *b,
                      size_t index);

#endif
