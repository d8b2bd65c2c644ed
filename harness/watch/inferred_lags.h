/* Follows a drill's input and results as they come, and infers from them the signals that no broker gives:
 * the watermark lag, the publication delay and the counts. Its memory is bounded but for the backlog. */
#ifndef WATCH_INFERRED_LAGS_H
#define WATCH_INFERRED_LAGS_H

#include "spec/setup.h"
#include "watch/sample.h"
#include "wire/record.h"

struct inferred_lags;

/* Borrows the setup. */
MUST_USE bool inferred_lags_new(struct inferred_lags **out, const struct setup *setup,
                                struct partition_index partitions, struct error *error);
void inferred_lags_free(struct inferred_lags *lags);

/* In the order of arrival, with marks and seen_ms. A record that cannot be read is the judge's to report. */
void inferred_lags_take_input(struct inferred_lags *lags, const struct record *record);
void inferred_lags_take_result(struct inferred_lags *lags, size_t metric, const struct record *record);

/* Where event time ought to stand. */
struct inferred_lags_clock {
    int64_t now_ms; /* TIME_NONE before the traffic begins */
    /* Where it stood when the drill's own traffic ended, past which a silence is no lag; else INT64_MAX. */
    int64_t ended_ms;
};

/* Adds its signals to a sample that has the backlogs and the end offsets. */
void inferred_lags_fill(struct inferred_lags *lags, struct inferred_lags_clock clock, struct sample *sample);

#endif
