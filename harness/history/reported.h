/* The failures that continuous reconciliation has reported, and may see again: those of windows that are
 * judged more than once, and of metrics with no windows. Only hashes are kept. */
#ifndef HISTORY_REPORTED_H
#define HISTORY_REPORTED_H

#include "history/record_run.h"

/* Each remembers a failure, and says whether it is this run that first saw it. */
bool reported_add_bug(const struct run_entry *entry, const struct bug *bug);
bool reported_add_check(const struct run_entry *entry, const char *check);

/* Forgets those that this run did not add, unless it left their cells unjudged. So a cell that is put right
 * and goes wrong again is reported again. */
void reported_forget_others(const struct run_entry *entry);

#endif
