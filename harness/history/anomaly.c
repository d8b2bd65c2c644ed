/* Each window is tested alone. A count is also tested with the 2, 8 and 26 windows before it, since a shift
 * that chance hides in one window stands out when it lasts. The windows that follow an anomaly belong to it
 * for as long as they stay shifted, and are not tested again. */
#include "history/anomaly.h"

#include <math.h>

#include "history/usual_level.h"

const int64_t anomaly_seasons_ms[SEASON_COUNT] = {14 * DAY_MS, 7 * DAY_MS, 2 * DAY_MS, DAY_MS};

static const double LEAST_CHANGE = 0.25;

enum {
    SPAN_FACTOR = 3,
    /* This many usual windows end an anomaly. */
    QUIET_WINDOWS = 3
};

/* A trend's points without its gaps. */
struct window_series {
    const struct trend *trend;
    struct point_list points;
    double *sums; /* of the values before each index */
};

/* The windows from `first` up to `end`, whose mean is at this distance from the usual. */
struct shift {
    size_t first, end;
    struct usual_level usual;
    double distance;
};

static bool is_gap(const struct trend *trend, const struct point *point)
{
    return trend->kind == TREND_VOLUME && point->value == 0;
}

static double mean_of(const struct window_series *series, size_t first, size_t count)
{
    return count == 1 ? series->points.items[first].value
                      : (series->sums[first + count] - series->sums[first]) / (double)count;
}

/* Of the means of `span` windows. At the start of a history, later windows stand in for those that one lacks
 * before it. False if there are too few. */
static bool find_usual(const struct window_series *series, size_t first, size_t span,
                       struct usual_level *usual)
{
    double values[BASELINE_MOST];
    size_t count = 0;
    for (size_t end = first; end >= span && count < BASELINE_MOST; end--) {
        values[count++] = mean_of(series, end - span, span);
    }
    size_t wanted = span == 1 && count < BASELINE_LEAST ? BASELINE_MOST : count;
    for (size_t i = first + 1; i < series->points.count && count < wanted; i++) {
        values[count++] = series->points.items[i].value;
    }
    if (count < BASELINE_LEAST || count < 2 * span) {
        return false;
    }
    const struct point *point = &series->points.items[first];
    double overlap = (double)(point->until_ms - point->since_ms) / (double)series->trend->every_ms;
    *usual = usual_level_of(series->trend, values, count, fmax((double)span / fmax(overlap, 1), 1));
    return true;
}

/* The last point that begins at or before the time, or else the first. */
static size_t find_point(const struct point *points, size_t count, int64_t time_ms)
{
    size_t low = 0;
    for (size_t high = count; high - low > 1;) {
        size_t middle = low + (high - low) / 2;
        *(points[middle].since_ms <= time_ms ? &low : &high) = middle;
    }
    return low;
}

/* Whether the same time of an earlier day was shifted at least half as far, the same way. */
static bool was_shifted(const struct window_series *series, const struct shift *shift, int64_t ago_ms)
{
    const struct point *points = series->points.items;
    int64_t since_ms = points[shift->first].since_ms - ago_ms;
    size_t earlier = find_point(points, shift->first + 1, since_ms);
    double mean = mean_of(series, earlier, shift->end - shift->first);
    return points[earlier].since_ms <= since_ms && points[earlier].until_ms > since_ms &&
           2 * usual_level_distance(&shift->usual, mean) / shift->distance >= 1;
}

/* Whether an earlier day had a gap over at least half of the same time. */
static bool was_empty(const struct trend *trend, size_t index, int64_t ago_ms)
{
    const struct point *gap = &trend->points.items[index];
    int64_t length_ms = gap->until_ms - gap->since_ms;
    const struct point *earlier =
        &trend->points
             .items[find_point(trend->points.items, index + 1, gap->since_ms + length_ms / 2 - ago_ms)];
    return is_gap(trend, earlier) && 2 * (LESSER(earlier->until_ms, gap->until_ms - ago_ms) -
                                          GREATER(earlier->since_ms, gap->since_ms - ago_ms)) >=
                                         length_ms;
}

/* Twice, so that a fault which comes back the next day is still reported. With no shift, it is of the gap at
 * the trend's index. */
static bool is_seasonal(const struct window_series *series, const struct shift *shift, size_t gap)
{
    bool was_alike[SEASON_COUNT] = {0};
    for (size_t i = 0; series->trend->is_calendar && i < SEASON_COUNT; i++) {
        was_alike[i] = shift != NULL ? was_shifted(series, shift, anomaly_seasons_ms[i])
                                     : was_empty(series->trend, gap, anomaly_seasons_ms[i]);
    }
    return (was_alike[0] && was_alike[1]) || (was_alike[2] && was_alike[3]);
}

static bool is_anomaly(const struct window_series *series, struct shift *shift)
{
    double mean = mean_of(series, shift->first, shift->end - shift->first);
    bool is_cut = false;
    for (size_t i = shift->first; i < shift->end; i++) {
        is_cut |= series->points.items[i].cut;
    }
    shift->distance = usual_level_distance(&shift->usual, mean);
    return fabs(shift->distance) > shift->usual.limit &&
           fabs(mean - shift->usual.median) > LEAST_CHANGE * fabs(shift->usual.median) &&
           !(is_cut && series->trend->kind != TREND_LEVEL && shift->distance < 0);
}

/* From 1 for a window that is as far out as the shift, to -1 for one that is usual. */
static double score_window(const struct window_series *series, const struct shift *shift, size_t index)
{
    double reach = fmin(fabs(shift->distance), 2 * shift->usual.limit);
    double value = series->points.items[index].value;
    double distance = usual_level_distance(&shift->usual, value) * (shift->distance > 0 ? 1 : -1);
    bool matters = fabs(value - shift->usual.median) > LEAST_CHANGE * fabs(shift->usual.median);
    return !matters || distance <= 0 ? -1 : distance >= reach ? 1 : 2 * distance / reach - 1;
}

/* Moves each end to where the scores add up to the most. */
static void fit_ends(const struct window_series *series, struct shift *shift)
{
    const struct point *points = series->points.items;
    size_t last = shift->end - 1;
    size_t least = shift->first;
    double sum = 0;
    double best = -INFINITY;
    for (size_t i = last + 1; i-- > least;) {
        sum += score_window(series, shift, i);
        shift->first = sum > best ? i : shift->first;
        best = fmax(best, sum);
    }
    sum = best = 0;
    for (size_t i = last + 1; i < series->points.count && i < shift->first + ANOMALY_MOST &&
                              points[i].since_ms <= points[i - 1].until_ms && sum > best - QUIET_WINDOWS;
         i++) {
        sum += score_window(series, shift, i);
        shift->end = sum > best ? i + 1 : shift->end;
        best = fmax(best, sum);
    }
}

static struct anomaly describe(const struct window_series *series, const struct shift *shift)
{
    const struct point *points = series->points.items;
    struct anomaly anomaly = {false, points[shift->first].since_ms, points[shift->end - 1].until_ms,
                              shift->usual.median, shift->usual.median};
    for (size_t i = shift->first; i < shift->end; i++) {
        anomaly.value = (shift->distance > 0 ? fmax : fmin)(anomaly.value, points[i].value);
    }
    return anomaly;
}

/* It begins among the stored points, so that an anomaly which goes on is the same one. */
static size_t find_shifts(const struct window_series *series, size_t first_new, struct anomalies *found)
{
    size_t most_span = series->trend->kind == TREND_LEVEL ? 1 : SPAN_MOST;
    size_t untested = first_new - LESSER(first_new, (size_t)ANOMALY_MOST + SPAN_MOST);
    size_t compared = 0;
    for (size_t end = untested + 1; first_new < series->points.count && end <= series->points.count; end++) {
        for (size_t span = 1; span <= most_span && untested + span <= end; span *= SPAN_FACTOR) {
            struct shift shift = {end - span, end};
            if (!find_usual(series, shift.first, span, &shift.usual)) {
                break;
            }
            compared += span == 1 && end > first_new;
            if (!is_anomaly(series, &shift)) {
                continue;
            }
            if (!is_seasonal(series, &shift, 0)) {
                fit_ends(series, &shift);
                if (shift.end > first_new) {
                    LIST_PUSH(*found, describe(series, &shift));
                }
            }
            untested = shift.end;
        }
    }
    return compared;
}

/* Poisson traffic leaves n windows of m events empty with a probability of exp(-n m). The median overstates m
 * where many windows are empty, and the mean after a burst. */
static void find_gaps(const struct window_series *series, struct anomalies *found)
{
    const struct trend *trend = series->trend;
    for (size_t i = trend->first_new; i < trend->points.count && series->points.count > 0; i++) {
        const struct point *gap = &trend->points.items[i];
        if (!is_gap(trend, gap)) {
            continue;
        }
        size_t last = find_point(series->points.items, series->points.count, gap->since_ms);
        size_t first = last + 1 - LESSER(last + 1, (size_t)BASELINE_MOST);
        last = last + 1 < BASELINE_LEAST ? LESSER(series->points.count, (size_t)BASELINE_MOST) - 1 : last;
        size_t count = last + 1 - first;
        double values[BASELINE_MOST];
        int64_t empty_ms = 0;
        for (size_t j = 0; j < count; j++) {
            values[j] = series->points.items[first + j].value;
        }
        for (size_t j = i;
             j-- > 0 && trend->points.items[j].since_ms > series->points.items[first].since_ms;) {
            const struct point *other = &trend->points.items[j];
            empty_ms += is_gap(trend, other) ? other->until_ms - other->since_ms : 0;
        }
        if (count < BASELINE_LEAST) {
            continue;
        }
        double every_ms = (double)trend->every_ms;
        double median = usual_level_of(trend, values, count, 1).median;
        double mean =
            mean_of(series, first, count) * (double)count / ((double)count + (double)empty_ms / every_ms);
        double windows =
            1 + (double)(gap->until_ms - gap->since_ms - trend->every_ms) /
                    (double)(series->points.items[last].until_ms - series->points.items[last].since_ms);
        if (fmin(median, mean) * windows > trend_least_surprise(trend) && !is_seasonal(series, NULL, i)) {
            LIST_PUSH(*found, (struct anomaly){true, gap->since_ms, gap->until_ms, 0, median});
        }
    }
}

size_t anomaly_find(const struct trend *trend, struct anomalies *found)
{
    struct window_series series = {trend, .sums = memory_new(trend->points.count + 1, sizeof(double))};
    size_t first_new = 0;
    for (size_t i = 0; i < trend->points.count; i++) {
        const struct point *point = &trend->points.items[i];
        if (!is_gap(trend, point)) {
            series.sums[series.points.count + 1] = series.sums[series.points.count] + point->value;
            LIST_PUSH(series.points, *point);
            first_new += i < trend->first_new;
        }
    }
    find_gaps(&series, found);
    size_t compared = find_shifts(&series, first_new, found);
    free(series.points.items);
    free(series.sums);
    return compared;
}
