/* A scenario's `only_metrics`: the part of the contract that it drills and judges. */
#ifndef SPEC_METRIC_CHOICE_H
#define SPEC_METRIC_CHOICE_H

#include "spec/setup.h"

/* Leaves only the named metrics in the contract and in the pipeline's layouts, and lists the others in the
 * setup. Does nothing if `names` is NULL. */
MUST_USE bool metric_choice_apply(struct setup *setup, struct contract *contract, const struct node *names,
                                  struct reader *reader);

#endif
