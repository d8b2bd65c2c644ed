/* Finds the hypotheses of a family, or of two at once, that reproduce a cell.
 *
 * A hypothesis picks one option from each of several choices: a suffix for this partition, another for that.
 * Options add up in count and in one sum, so the search meets in the middle:
 *
 *     choices:  A B | C D      all A x B, sorted  <--- look up (target - each of C x D)
 *
 * What matches there is then recomputed in every measure. The number of hypotheses with the right count is
 * kept, since it tells how likely a match was by luck. */
#ifndef EXPLAIN_SUBSET_SEARCH_H
#define EXPLAIN_SUBSET_SEARCH_H

#include "explain/wrong_cell.h"

/* The difference to account for, in whole steps of the cell's finest scale. */
struct target {
    int count_measure; /* -1 if there is none */
    int sum_measure;
    int64_t count;
    int128 sum;
    int128 slack;
    int128 tolerance; /* the slack to try if nothing fits without */
    int128 *amounts;  /* for each record */
};

struct fit {
    const struct family *families[2]; /* the second is NULL for a single cause */
    struct moves parts[2];
    uint64_t set;    /* equal for fits that move the same events by the same amounts */
    double space;    /* the hypotheses that were tried with the same count */
    double chance;   /* of one of them matching */
    bool is_counted; /* the metric has a count, which vouches for the number of events */
    bool crowded;    /* its family has more fits than were kept */
};

struct fits {
    struct fit *items;
    size_t count;
    size_t capacity;
};

/* The first measure of this kind, or -1. */
int search_find_measure(const struct metric *metric, enum measure_kind kind);

/* False if no set of events could make the difference, as when it has more decimals than they do. */
bool search_set_target(struct wrong_cell *cell, struct target *target);

/* How many hypotheses the family holds, whatever their count. */
double search_size(const struct family *family);

/* `second` may be NULL. False if the search was too large to finish. */
bool search_run(struct wrong_cell *cell, const struct target *target, const struct family *first,
                const struct family *second, struct fits *fits);

#endif
