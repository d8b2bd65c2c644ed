/* What a change stream adds to the reasons: a change may take a row out of a cell of any age. */
#ifndef COMPARE_COVERAGE_CHANGE_STREAM_HOLES_H
#define COMPARE_COVERAGE_CHANGE_STREAM_HOLES_H

#include "compare/comparison.h"

MUST_USE bool change_stream_find_reasons(struct comparison *comparison, struct error *error);

#endif
