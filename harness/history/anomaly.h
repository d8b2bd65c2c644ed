/* Finding gaps and sudden shifts in one signal of one metric, by the median and the median absolute deviation
 * (MAD) of the windows before. A pure function of the points; docs/history.md gives the rules. */
#ifndef HISTORY_ANOMALY_H
#define HISTORY_ANOMALY_H

#include "base/calendar.h"

enum {
    BASELINE_LEAST = 5,
    BASELINE_MOST = 120,
    SPAN_MOST = 27,                   /* the most windows whose counts are tested together */
    ANOMALY_MOST = BASELINE_MOST / 2, /* a level that lasts for longer is the usual one */
    /* How many windows before the new ones can bear on them, daily and weekly patterns aside. */
    ANOMALY_REACH = BASELINE_MOST + 2 * SPAN_MOST + ANOMALY_MOST,
    SEASON_COUNT = 4
};

/* How long ago a pattern is looked for, the longest first: each period twice, and then once. */
extern const int64_t anomaly_seasons_ms[SEASON_COUNT];

enum trend_kind {
    TREND_VOLUME, /* a count, in which a point of 0 stands for a whole run of empty windows */
    TREND_COUNT,
    TREND_LEVEL, /* a mean, or a least or greatest value */
};

struct point {
    int64_t since_ms, until_ms;
    double value;
    bool cut; /* the snapshot may hold only part of the window */
};

struct point_list {
    struct point *items;
    size_t count, capacity;
};

struct trend {
    enum trend_kind kind;
    struct point_list points; /* in order */
    size_t first_new;         /* those before it are only compared with */
    bool is_calendar;         /* its times are real, so that days and weeks may repeat */
    int64_t every_ms;         /* from one window to the next */
    double tests_per_day;     /* of all signals of all metrics, which share the chance of a false alarm */
};

/* A gap, or windows in a row that are too high or too low. */
struct anomaly {
    bool is_gap;
    int64_t since_ms, until_ms;
    double value;  /* the farthest from the usual */
    double median; /* before it began */
};

struct anomalies {
    struct anomaly *items;
    size_t count, capacity;
};

/* Adds those that reach into the new points to `found`, and returns how many new points had enough others to
 * be compared with. */
size_t anomaly_find(const struct trend *trend, struct anomalies *found);

#endif
