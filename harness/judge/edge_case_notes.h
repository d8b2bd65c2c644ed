/* Says which of a drill's edge cases a failure is about, and which hint would rule each out. */
#ifndef JUDGE_EDGE_CASE_NOTES_H
#define JUDGE_EDGE_CASE_NOTES_H

#include "compare/comparison.h"

/* Adds a line for each of the first few that have a wrong cell in their windows, or at which the pipeline
 * died. Adds none if the ordinary traffic before them went wrong too. */
void edge_case_notes_write(const struct analysis *analysis, struct buffer *notes);

#endif
