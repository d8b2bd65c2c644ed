/* Continuous reconciliation judges a window once, so it waits until the window is due: until the input has
 * passed it, and the pipeline has had time to publish all of its rows. */
#ifndef COMPARE_COVERAGE_DUE_WINDOWS_H
#define COMPARE_COVERAGE_DUE_WINDOWS_H

#include "compare/comparison.h"

/* Set in a pass of `--since last`: 1 if an earlier run has judged something, else 0. */
#define META_CONTINUES "continues"

/* How long the other partitions go on before a silent one is taken to have no more events for a window. */
#define DUE_SILENT_PARTITION_MS HOUR_MS

/* The event time that the whole input has passed; TIME_NONE if it has no events. */
int64_t due_input_passed_ms(const struct comparison *comparison);

/* Whether no more events are expected for the window. */
bool due_has_closed(const struct comparison *comparison, struct window window);

/* Leaves every cell of a window that is not due open. Requires that the cells have their states and reasons.
 */
void due_defer_windows(struct comparison *comparison);

/* Whether nothing of the metric was judged only because nothing is due. That is no doubt about it. */
bool due_is_waiting(const struct comparison *comparison);

#endif
