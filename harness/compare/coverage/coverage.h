/* Which of a metric's windows the snapshot can judge, and why not the others.
 *
 *     entries -> timeline -> reasons -> each cell's state -> (explanations) -> the period and its holes
 *
 *      first window |          judged           | a hole |   judged   | newest windows
 *      -- partial --|---------------------------|--------|------------|---- open ----
 *
 * The two ends do not stop a pass. A hole between them, or beyond them, makes the run inconclusive. */
#ifndef COMPARE_COVERAGE_COVERAGE_H
#define COMPARE_COVERAGE_COVERAGE_H

#include "compare/coverage/holes.h"
#include "compare/coverage/timeline.h"

/* Set if --since was a duration: the wall time up to which windows were asked for. */
#define META_UP_TO_NOW "up_to_now_ms"

/* A pipeline that is running has published what it has read within this time. */
#define COVERAGE_QUIET_MS (5 * MINUTE_MS)

struct coverage {
    struct window selected; /* the starts of the windows that were asked for; TIME_NONE, INT64_MAX for all */
    int64_t asked_until_ms; /* how far they were meant to reach; INT64_MAX for as far as the events do */
    int64_t now_ms;         /* the wall time of the run, if the packet has it; else INT64_MAX */
    bool complete;          /* the user says that the files lack nothing */
    bool is_continuous;     /* a later pass will judge what is not yet due */
    bool is_drilled;        /* the events are a drill's */
    bool is_live;           /* they were read from the topic, to its end */
    bool knows_gaps;        /* and the packet records all that the topic had lost */
    bool is_pinned;         /* an earlier packet says which cells to judge */
    const char *input_stream; /* that names the gaps of the metric's input */
    struct timeline timeline;
    struct window published;  /* the first and last starts among the rows */
    int64_t first_windows_ms; /* a window that begins up to this may be cut by the snapshot's start */
    struct hole_reasons reasons;
    uint32_t *cell_reasons; /* for each cell: the reason that keeps it, or may keep it, from being judged */

    /* Set by coverage_finish. */
    struct window period; /* from the first judged window's start to the last one's end; TIME_NONE if none */
    int64_t unjudged_in_period;
    LIST(struct hole) holes; /* those that stop a pass come first */
};

struct coverage *coverage_new(const struct comparison *comparison);
void coverage_free(struct coverage *coverage);

/* Gives every cell a state; one that can be judged is CELL_RIGHT until it is compared. Requires that the
 * timeline has had every entry, and that the rows have been read. */
MUST_USE bool coverage_decide(struct comparison *comparison, struct error *error);

/* Once the wrong cells are explained: withdraws those that missing events may account for and nothing else
 * does, with their findings, and sets the period and the holes. */
void coverage_finish(struct comparison *comparison);

/* NULL if the records show that every event of the window is in the snapshot, so that it may be rebuilt; else
 * why not, as a clause. It asks more than judging does, and says nothing of the rows: check the states of the
 * window's cells too. Requires comparison_run. */
const char *coverage_why_not_whole(const struct comparison *comparison, struct window window);

/* NULL unless the cell's row may be right because it counts events that the snapshot lacks; then why, as a
 * clause. It asks more than judging does: only offsets or --complete show that a file is whole. */
const char *coverage_why_row_may_be_right(const struct comparison *comparison, uint32_t cell);

/* In how many windows, up to two, rows with no events lie beyond HOLE_INPUT_START or HOLE_INPUT_END. */
int coverage_count_windows_beyond(const struct comparison *comparison, enum hole_kind end);

/* Whether the input has gone so far past the window that it is not one of the newest. */
bool coverage_is_overdue(const struct comparison *comparison, struct window window);

/* Whether the window begins well after the input's last event, stray ones aside. */
bool coverage_is_ahead(const struct comparison *comparison, struct window window);

/* The unit in which stretches of the input are long or short: the window, or an hour if there is none. */
static inline int64_t coverage_window_ms(const struct metric *metric)
{
    return grid_has_windows(&metric->grid) ? metric->grid.size_ms : HOUR_MS;
}

/* The most by which event time rises from one record to the next, unless there is a pause or a wrong clock.
 */
static inline int64_t coverage_step_ms(const struct metric *metric)
{
    return coverage_window_ms(metric) + metric->lateness.allowed_ms;
}

#endif
