/* Follows a drill's input and results as they come, and infers from them the signals that no broker gives:
 * the watermark lag, the publication delay and the counts. Its memory is bounded but for the backlog. */
#ifndef WATCH_TRACKER_H
#define WATCH_TRACKER_H

#include "codec/record.h"
#include "spec/setup.h"
#include "watch/sample.h"

struct tracker;

/* Borrows the setup. */
MUST_USE bool tracker_new(struct tracker **out, const struct setup *setup, size_t partition_count,
                          struct error *error);
void tracker_free(struct tracker *tracker);

/* In the order of arrival, with marks and seen_ms. A record that cannot be read is the judge's to report. */
void tracker_take_input(struct tracker *tracker, const struct record *record);
void tracker_take_result(struct tracker *tracker, size_t metric, const struct record *record);

/* Where event time ought to stand. */
struct tracker_clock {
    int64_t now_ms; /* TIME_NONE before the traffic begins */
    /* Where it stood when the drill's own traffic ended, past which a silence is no lag; else INT64_MAX. */
    int64_t ended_ms;
};

/* Adds its signals to a sample that has the backlogs and the end offsets. */
void tracker_fill(struct tracker *tracker, struct tracker_clock clock, struct sample *sample);

#endif
