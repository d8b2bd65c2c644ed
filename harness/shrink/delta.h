/* Delta debugging: removes ever smaller runs of parts, as long as what is left still fails. */
#ifndef SHRINK_DELTA_H
#define SHRINK_DELTA_H

#include <stddef.h>

#include "base/error.h"

enum delta_answer {
    DELTA_ENOUGH, /* the parts that are kept still fail */
    DELTA_TOO_FEW,
    DELTA_STOP, /* ask no more */
    DELTA_ERROR
};

typedef enum delta_answer delta_test(void *context, const bool *kept, struct error *error);

/* `kept` has `count` parts, and ends as the last set that was enough. Of two parts that would do, the later
 * stays. Unless the test stops it, no single part can then be removed. */
MUST_USE bool delta_minimise(bool *kept, size_t count, delta_test *test, void *context, struct error *error);

#endif
