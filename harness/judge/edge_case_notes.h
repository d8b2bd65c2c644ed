/* Says which of a drill's edge cases a failure is about, and which hint would rule each out. */
#ifndef JUDGE_EDGE_CASE_NOTES_H
#define JUDGE_EDGE_CASE_NOTES_H

#include "compare/comparison.h"

/* Puts a line before the other notes for the case at which the pipeline died, and for the few whose windows
 * have the most wrong cells, unless the ordinary traffic went wrong too. */
void edge_case_notes_write(const struct analysis *analysis, struct buffer *notes);

#endif
