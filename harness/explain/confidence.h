/* Searches a cell's families, and decides how much the fits are worth.
 *
 * A fit's luck is the number of hypotheses that were tried with its count, times the chance that one of them
 * has the right sums. A fit is `exact` only if it stands alone and its luck is small, or if it follows a rule
 * ("every duplicate was counted") that the metric's other cells confirm. */
#ifndef EXPLAIN_CONFIDENCE_H
#define EXPLAIN_CONFIDENCE_H

#include "explain/subset_search.h"

struct cell_search {
    struct wrong_cell cell;
    struct fits fits;
    bool knows_cause; /* and only the events are sought */
    bool undecided; /* a search that might have found a loss that the contract allows was too large to finish
                     */
};

/* Tries each of the cell's families alone, then two causes at once if none will do. */
void confidence_search(struct cell_search *search);

/* The fit of a rule family, if the rule reproduces the cell; else NULL. */
const struct fit *confidence_rule_fit(const struct cell_search *search, const struct family *family);

/* The one fit that may be stated with confidence on this cell's figures alone; or NULL. */
const struct fit *confidence_confident_fit(const struct cell_search *search);

/* For the same events, the fit that uses a known fate, or else that of the most specific cause. */
const struct fit *confidence_most_specific(const struct cell_search *search, const struct fit *fit);

/* Adds the cell's findings: for `fit` if there is one, else for all the candidates, else `unexplained`. */
void confidence_conclude(struct cell_search *search, const struct fit *fit);

#endif
