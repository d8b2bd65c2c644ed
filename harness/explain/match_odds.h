/* How likely a set of events is to match a difference by luck, judged from a sample of the metric's own
 * values. Amounts that range widely make a matching sum strong evidence; five prices, or no sum at all, make
 * it weak.
 */
#ifndef EXPLAIN_MATCH_ODDS_H
#define EXPLAIN_MATCH_ODDS_H

#include "recompute/ledger.h"

/* Zero it and set the metric. */
struct odds {
    const struct metric *metric;
    LIST(struct decimal) sample; /* rows of a value for each measure */
    int64_t seen;
    int64_t stride;
    double width;  /* of the range over which sums of one event mostly lie; 0 if unknown */
    double single; /* the chance for one event; set by odds_settle */
};

void odds_add(struct odds *odds, const struct ledger_entry *entry);
void odds_settle(struct odds *odds);
void odds_free(struct odds *odds);

/* The chance that one set of this many events, with the right count, also has the right sums. */
double odds_of_match(const struct odds *odds, size_t events);

/* The same, if a sum may be off by this much. */
double odds_of_near_match(const struct odds *odds, size_t events, double slack);

static inline bool odds_measure_is_sum(const struct measure *measure)
{
    return measure->kind == MEASURE_SUM || measure->kind == MEASURE_AVG;
}

#endif
