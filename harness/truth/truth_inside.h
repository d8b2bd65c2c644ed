/* What the files that implement truth/truth.h share. */
#ifndef TRUTH_TRUTH_INSIDE_H
#define TRUTH_TRUTH_INSIDE_H

#include "truth/source.h"
#include "truth/truth.h"
#include "wire/record_list.h"

@@
/* The stream of an answer, or with no number that of the notes. */
const char *truth_stream_name(struct truth_inside *inside, struct span number);

/* A digest of all that the answers depend on. */
struct span truth_describe_origin(struct truth_inside *inside, const struct setup *setup, bool is_redacted);

#endif
