/* Cutting a reel down: first whole faults, then single actions, then records, until nothing more can go.
 *
 * A trial can fail by luck. So a cut that takes time away must fail three times, and a result that is not
 * confirmed is given up for the last one that is, from which every cut must fail three times. */
#ifndef SHRINK_WHITTLE_H
#define SHRINK_WHITTLE_H

#include "shrink/sketch.h"

enum {
    WHITTLE_CONFIRMATIONS = 3
};

struct oracle {
    void *context;
    /* Drills once, and says whether the failure came. */
    bool (*try)(void *context, const struct sketch *sketch, bool *fails, struct error *error);
    /* The same WHITTLE_CONFIRMATIONS times, as it would be handed over. */
    bool (*confirm)(void *context, const struct sketch *sketch, bool *fails, struct error *error);
    bool (*has_time)(void *context);
    void (*tell)(void *context, const struct sketch *smaller);
};

struct whittled {
    struct sketch sketch; /* the best so far, even after an error; the caller frees it */
    bool confirmed;
    bool minimal; /* time did not run out */
};

/* Requires a reel that has failed as a whole. */
MUST_USE bool whittle_run(struct whittled *result, const struct reel *reel, const struct oracle *oracle,
                          struct error *error);

#endif
