/* How well a draft fits the sample's results. The search tries thousands of drafts, so this is quick and
 * approximate: the one that is written is then judged exactly.
 *
 * The events are sorted by group and time, which makes those of any window a range. */
#ifndef INFER_FIT_H
#define INFER_FIT_H

#include "infer/draft.h"

struct fit_event {
    uint32_t group;
    int64_t time_ms;
    size_t record;
};

/* The last row of a cell, and its range of events. */
struct fit_row {
    size_t record;
    size_t first, end;
    bool is_in_period;
};

/* Set the draft, which must have its groups, and the columns. */
struct sample_fit {
    const struct draft *draft;
    LIST(const struct sample_column *) columns; /* of the results: those that may be measures */
    LIST(struct draft_measure) measures;        /* that each column is tried as */
    size_t *matches;                            /* of the last score: by column, then by measure */
    LIST(struct fit_event) events;
    LIST(struct fit_row) rows; /* but for those outside the period of the events */
    size_t cell_count;         /* with those */
    size_t repeated_rows;
    LIST(size_t) rowless; /* records in the results' period that are in no row */
    bool rows_are_updated;
    size_t work;                            /* how many values have been read */
    uint32_t *event_groups, *row_groups;    /* by record */
    LIST(size_t) passing;                   /* the records of one row */
    size_t *seen_in, distinct_count_number; /* by value: the last distinct count that met it */
};

struct fit_score {
    double total;       /* the share of the figures that match, and a little more if no row is missing */
    double best_column; /* the share of the rows that match in it */
    size_t best_column_rows;
    bool is_perfect;
};

void fit_begin(struct sample_fit *fit);
void fit_free(struct sample_fit *fit);

/* After a change of the draft's time or ID. Then place the rows. */
void fit_sort_events(struct sample_fit *fit);

/* After a change of its window. */
void fit_place_rows(struct sample_fit *fit);

struct fit_score fit_score(struct sample_fit *fit);

/* The matching figures in a few rows: enough to rule most drafts out. */
size_t fit_probe(struct sample_fit *fit);

bool fit_filter_passes(const struct draft_filter *filter, size_t record);

#endif
