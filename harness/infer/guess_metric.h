/* Works a metric out from a sample of its results. Columns are matched to the events' fields by their values,
 * and each figure is tried as every measure of every field; names decide only where the samples do not
 * overlap. */
#ifndef INFER_GUESS_METRIC_H
#define INFER_GUESS_METRIC_H

#include "infer/draft.h"

/* Sets the draft's window, filter, groups and measures. Its ID and time must be set, and may be replaced. */
MUST_USE bool guess_metric_results(struct draft *draft, struct error *error);

#endif
