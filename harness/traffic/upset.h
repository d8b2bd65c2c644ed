/* The timing that the kinds of fault with a disruption share:
 *
 *     at --- `events` in flight --> inject --- the rest of `for` --> `hold` --> heal
 *
 * Their hits are the events that count from `at` to the heal. */
#ifndef TRAFFIC_UPSET_H
#define TRAFFIC_UPSET_H

#include "traffic/fault.h"

struct upset {
    struct fault fault;
    struct disruption disruption;
    int64_t events;
    bool injected;
};

#define UPSET_KEY_HOLD(help)                                                                                 \
    {                                                                                                        \
        "hold", read_duration, offsetof(struct upset, disruption.hold_ms), help                              \
    }
#define UPSET_KEY_EVENTS(help)                                                                               \
    {                                                                                                        \
        "events", read_integer, offsetof(struct upset, events), help, .most = 100000                         \
    }

/* It lasts to the end of the traffic, and holds for past_idle. */
struct upset *upset_prepare(struct fault *fault, enum disruption_kind kind);

/* For a kind's table. The last is how a fault is known to be one of these. */
MUST_USE bool upset_begin(struct fault *fault, struct error *error);
MUST_USE bool upset_take(struct fault *fault, const struct step *send, struct error *error);
MUST_USE bool upset_end(struct fault *fault, struct error *error);

#define UPSET_UNTOUCHED "no event that counts came during its span; lengthen `for`"

#endif
