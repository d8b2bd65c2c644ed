/* Explains cells by what their events have in common (traits.h). The events that were counted rightly are the
 * counter-evidence: a trait that one of them has explains nothing. */
#ifndef EXPLAIN_TRAIT_RULES_H
#define EXPLAIN_TRAIT_RULES_H

#include "explain/cause.h"

/* Concludes the cells that fit "every event with this trait was left out" (a `sign` of -1), or "was counted
 * N times" (+1), if such a rule holds across the metric. */
MUST_USE bool trait_rules_explain(struct explainer *explainer, int sign, struct error *error);

/* Offers the events that those rules leave out, for a cell that has some other fault as well. */
void trait_rules_offer(struct wrong_cell *cell);

/* If the events that cells lack are the greatest or least of all, gives those a trait (trait_ranges.c). */
MUST_USE bool trait_ranges_find(struct explainer *explainer, struct error *error);

/* What the events that findings name as absent have, and no counted event has. Each may be NULL. */
struct shared_traits {
    const char *by_all;  /* "A, or B" */
    const char *by_some; /* one spelling of a time */
};

enum absence {
    ABSENT_EVENTS, /* the events of events_lost and events_missing */
    ABSENT_ROWS    /* those of window_missing */
};

/* In a run of offsets, events share ordinary values by chance, so those count only if `is_scattered`
 * (shared_traits.c). */
MUST_USE bool shared_traits_find(struct explainer *explainer, enum absence absence, bool is_scattered,
                                 struct shared_traits *shared, struct error *error);

#endif
