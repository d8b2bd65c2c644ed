#include "history/series.h"

#include "history/connection.h"

static int64_t find_series(struct history *history, const struct series_name *name)
{
    const struct sql_value *key = WITH(TEXT(name->contract), TEXT(name->metric), TEXT(name->source),
                                       TEXT(name->grid), TEXT(name->signal));
    database_execute(&history->database, "INSERT OR IGNORE INTO series VALUES (NULL, ?, ?, ?, ?, ?)", key);
    return database_integer(
        &history->database,
        "SELECT id FROM series WHERE contract = ? AND metric = ? AND source = ? AND grid = ? AND signal = ?",
        key, TIME_NONE);
}

static void store_points(struct history *history, int64_t series, int64_t first_position,
                         const struct trend *trend)
{
    const struct point *points = trend->points.items;
    if (trend->is_calendar && trend->kind == TREND_VOLUME) {
        /* Gaps that have been filled since. */
        database_execute(&history->database,
                         "DELETE FROM points WHERE series = ? AND value = 0 AND position BETWEEN ? AND ?",
                         WITH(INTEGER(series), INTEGER(first_position),
                              INTEGER(points[trend->points.count - 1].since_ms)));
    }
    for (size_t i = 0; i < trend->points.count; i++) {
        database_execute(&history->database,
                         points[i].cut ? "INSERT OR IGNORE INTO points VALUES (?, ?, ?, ?, ?)"
                                       : "INSERT OR REPLACE INTO points VALUES (?, ?, ?, ?, ?)",
                         WITH(INTEGER(series),
                              INTEGER(trend->is_calendar ? points[i].since_ms : first_position + (int64_t)i),
                              INTEGER(points[i].since_ms), INTEGER(points[i].until_ms),
                              REAL(points[i].value)));
    }
}

/* Adds points from the last before `end` backwards: at least `least` of them, and as far as one that begins
 * at or before `since_ms`. */
static void read_backwards(struct history *history, int64_t series, int64_t end, size_t least,
                           int64_t since_ms, struct point_list *points)
{
    struct rows rows = database_query(&history->database,
                                      "SELECT since_ms, until_ms, value FROM points WHERE series = ? AND "
                                      "position < ? ORDER BY position DESC",
                                      WITH(INTEGER(series), INTEGER(end)));
    while ((points->count < least || points->items[points->count - 1].since_ms > since_ms) &&
           rows_next(&rows)) {
        struct point point = {.since_ms = rows_integer(&rows)};
        point.until_ms = rows_integer(&rows);
        point.value = rows_real(&rows);
        LIST_PUSH(*points, point);
    }
    rows_close(&rows);
}

/* The latest points, and those at the same times of earlier days and weeks. */
static void put_earlier_first(struct history *history, int64_t series, int64_t first_position,
                              struct trend *trend)
{
    struct point_list earlier = {0};
    /* Every other one may be a gap. */
    read_backwards(history, series, first_position, 2 * (size_t)ANOMALY_REACH, INT64_MAX, &earlier);
    if (trend->is_calendar && earlier.count == 2 * (size_t)ANOMALY_REACH) {
        int64_t since_ms = earlier.items[earlier.count - 1].since_ms;
        int64_t until_ms = trend->points.items[trend->points.count - 1].until_ms;
        for (size_t i = SEASON_COUNT; i-- > 0;) {
            read_backwards(
                history, series,
                LESSER(earlier.items[earlier.count - 1].since_ms, until_ms - anomaly_seasons_ms[i]), 0,
                since_ms - anomaly_seasons_ms[i], &earlier);
        }
    }
    struct point_list joined = {0};
    for (size_t i = earlier.count; i-- > 0;) {
        LIST_PUSH(joined, earlier.items[i]);
    }
    for (size_t i = 0; i < trend->points.count; i++) {
        LIST_PUSH(joined, trend->points.items[i]);
    }
    free(earlier.items);
    free(trend->points.items);
    trend->first_new = earlier.count;
    trend->points = joined;
}

void series_join(struct history *history, const struct series_name *name, struct trend *trend)
{
    if (trend->points.count == 0) {
        return;
    }
    int64_t series = find_series(history, name);
    int64_t first_position =
        trend->is_calendar
            ? trend->points.items[0].since_ms
            : database_integer(&history->database,
                               "SELECT coalesce(max(position) + 1, 0) FROM points WHERE series = ?",
                               WITH(INTEGER(series)), TIME_NONE);
    store_points(history, series, first_position, trend);
    put_earlier_first(history, series, first_position, trend);
}
