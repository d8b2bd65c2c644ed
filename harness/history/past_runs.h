/* A metric's verdict and totals in each run, which show its drift over time. */
#ifndef HISTORY_PAST_RUNS_H
#define HISTORY_PAST_RUNS_H

#include "history/catalog.h"
#include "history/record_run.h"

/* A count or sum over the judged cells, as exact decimals. The first two may be NULL. */
struct past_total {
    const char *measure;
    const char *expected, *published;
    const char *over, *under;
};

struct past_run {
    struct catalog_verdict verdict; /* its packet is NULL once that is pruned */
    const char *summary;
    const struct past_total *totals; /* sums first; none for a run of history format 1 */
    size_t total_count;
};

/* The oldest first. It lives as long as the history. */
struct past_runs {
    struct past_run *items;
    size_t count;
    bool is_cut; /* there are older ones */
};

void past_runs_add_totals(const struct run_entry *entry);

/* The newest drills of the metric, or its newest reconciliations. */
struct past_runs past_runs_read(struct history *history, const struct catalog_entry *entry, bool drills,
                                size_t most);

#endif
