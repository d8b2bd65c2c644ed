/* Recomputes wrong cells from the right events with other arithmetic, to see whether that is what the
 * pipeline does. */
#ifndef EXPLAIN_ALTERNATIVE_MEASURES_H
#define EXPLAIN_ALTERNATIVE_MEASURES_H

#include "explain/cause.h"

struct alternative_measure {
    const char *detail; /* follows "MEASURE is what comes out if" */
    /* Each is optional. The first gives what an event adds in place of `value`, which may be null; the events
     * that it changes are named. The second changes the total of them all. */
    struct decimal (*change_value)(const struct alternative_measure *self, enum measure_kind kind,
                                   struct decimal value);
    void (*change_total)(const struct alternative_measure *self, enum measure_kind kind, struct total *total);
    int places; /* for those two */
    int bits;
    bool is_unsigned;
    bool is_subtle; /* it changes so little that one cell may fit by luck */
};

/* Concludes the cells in which every wrong measure fits the alternative. */
void alternative_measure_try(struct explainer *explainer, const struct cause *cause,
                             const struct alternative_measure *alternative);

#endif
