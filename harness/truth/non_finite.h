/* DuckDB and Python print NaN and Infinity bare, which JSON does not allow. This sink puts them in quotes. */
#ifndef TRUTH_NON_FINITE_H
#define TRUTH_NON_FINITE_H

#include "base/buffer.h"
#include "wire/record.h"

/* Set the sink, and free the text afterwards. */
struct non_finite_quoter {
    struct record_sink sink;
    struct buffer text;
};

struct record_sink non_finite_sink(struct non_finite_quoter *quoter);

#endif
