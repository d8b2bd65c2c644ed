/* What became of the original's findings, in a replay. The replay's packet carries them, so that it can be
 * judged again alone. */
#ifndef CHECKS_RECURRENCE_H
#define CHECKS_RECURRENCE_H

#include "checks/contrast.h"

struct recurrence {
    struct claims original;
    struct contrast contrast;
};

/* If the packet is a replay's, sets judgement->recurrence and adds the check `replay`. A replay that cannot
 * tell what became of the findings does not pass. The findings must not move afterwards. */
MUST_USE bool recurrence_apply(struct judgement *judgement, struct error *error);
void recurrence_free(struct recurrence *recurrence);

#endif
