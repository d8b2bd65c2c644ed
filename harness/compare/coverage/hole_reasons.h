/* Why the snapshot may not be enough to judge some cells: a file that is cut short, an open transaction, and
 * so on. Each reason has a stretch of event time, and the differences in it that missing records could
 * account for. The cells that it keeps from being judged are its holes (holes.h). */
#ifndef COMPARE_COVERAGE_HOLE_REASONS_H
#define COMPARE_COVERAGE_HOLE_REASONS_H

#include "compare/comparison.h"

enum hole_kind {
    HOLE_INPUT_START,
    HOLE_INPUT_END,
    HOLE_INPUT_GAP,
    HOLE_UNREADABLE,
    HOLE_ORDER,
    HOLE_RETENTION,
    HOLE_COMPACTION,
    HOLE_RESULTS_START,
    HOLE_RESULTS_GAP,
    HOLE_RESULTS_END,
    HOLE_OPEN_TRANSACTION,
    HOLE_GROUP_BEHIND,
    HOLE_FUTURE_EVENT,
    HOLE_STALLED_PARTITION,
    HOLE_IDLE_KEYS,
    HOLE_NO_EVENTS,
    HOLE_OPEN,
    HOLE_KIND_COUNT
};

struct hole_kind_info {
    const char *name; /* in report.json */
    enum cell_state state;
};

extern const struct hole_kind_info hole_kinds[HOLE_KIND_COUNT];

/* Which cells a reason takes out of the judgement. All but the first two leave a cell that agrees as right.
 */
enum hole_excuse {
    EXCUSES_ALL,
    EXCUSES_ALL_BUT_SHORTFALL,
    EXCUSES_DIFFERENCE,
    EXCUSES_SURPLUS, /* a row that may count events which we lack, unless our own events explain it exactly */
    EXCUSES_LAG,     /* a running total that may lack its last events, unless exactly other ones explain it */
    EXCUSES_SHORTFALL,
    EXCUSES_MISSING_ROW,
    EXCUSES_MISSING_GROUP,  /* the same, where its group has no row at all */
    EXCUSES_UNFINISHED_ROW, /* one that is missing or may yet be replaced */
    EXCUSES_LATEST_ROW,     /* the same, where its group has no later row */
    EXCUSES_NOTHING         /* coverage_decide gives it its cells */
};

/* When its hole keeps a run from passing. */
enum hole_weight {
    STOPS_INSIDE,    /* it holds a cell that is neither in the first window nor among the newest */
    STOPS_IF_COMMON, /* the same, of more than a tenth of the cells */
    STOPS_IF_MOST,   /* it holds more cells than were judged */
    STOPS_ANY_CELL,
    STOPS_ALWAYS, /* even with no cell, if it reaches into the selected windows */
    STOPS_NEVER
};

struct hole_reason {
    enum hole_kind kind;
    struct window times; /* both ends belong to it; TIME_NONE and INT64_MAX for none */
    enum hole_excuse excuses;
    enum hole_weight weight;
    bool lacks_events; /* rather than rows, or facts about them */
    bool waived;       /* by --complete */
    const char *detail, *remedy;
    int64_t events_max;      /* the most that it can hide; 0 for any number */
    bool may_hide_revisions; /* although the snapshot shows none */
    const bool *cells;       /* for each cell, whether it applies; NULL for all in its times */
};

struct hole_reasons {
    struct hole_reason *items;
    size_t count, capacity;
};

/* Adds the reasons that the records and facts show to comparison->coverage, the most specific first. */
MUST_USE bool hole_reasons_find_in_kafka(struct comparison *comparison, struct error *error);
MUST_USE bool hole_reasons_find_in_input(struct comparison *comparison, struct error *error);
void hole_reasons_find_unseen_events(struct comparison *comparison);

struct timeline;

/* One for each long stretch of unreadable records. */
void hole_reasons_add_unreadable(struct comparison *comparison, const struct timeline *timeline);

/* "--since T" that leaves out the windows up to this time, and "--until T" for those from it on. */
const char *since_flag_text(const struct comparison *comparison, int64_t time_ms);
const char *until_flag_text(const struct comparison *comparison, int64_t time_ms);

static inline void window_widen(struct window *span, struct window window)
{
    *span = (struct window){LESSER(span->start_ms, window.start_ms), GREATER(span->end_ms, window.end_ms)};
}

/* Whether a cell that it excuses is explained first, and stays wrong if the explanation is sure. */
static inline bool hole_reason_awaits_cause(const struct hole_reason *reason)
{
    return reason->excuses == EXCUSES_SURPLUS || reason->excuses == EXCUSES_LAG;
}

static inline bool hole_reason_touches(const struct hole_reason *reason, struct window window)
{
    return window.start_ms <= reason->times.end_ms && window.end_ms > reason->times.start_ms;
}

#endif
