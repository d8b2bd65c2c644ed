/* How far a metric's judged cells are from the expected figures, at worst over any period of event time. */
#ifndef JUDGE_HEALTH_CORRECTNESS_H
#define JUDGE_HEALTH_CORRECTNESS_H

#include "compare/comparison.h"

struct correctness {
    bool is_observed;
    /* The cells' differences, each taken as positive; for a relative limit, over the sum of their expected
     * figures. Where that sum is zero, any difference counts as 1. For a query: how many keys are wrong, or
     * their share of those judged. */
    double error;
    size_t measure;
    struct window period;
};

/* By the metric's sla.correctness. */
struct correctness correctness_of(const struct comparison *comparison);

#endif
