#include "history/anomaly.h"

#include <math.h>

#include "support/rows.h"

/* Values are of hours in a row; a `~` marks a cut window, and a `|` ends the stored ones. What is expected
 * reads "FIRST-END:FARTHEST/MEDIAN", in hours. */
static const struct row {
    const char *name;
    enum trend_kind kind;
    const char *values;
    const char *expected;
} rows[] = {
    {"steady volume", TREND_VOLUME, "100 104 97 101 99 103 96", ""},
    {"a rise", TREND_VOLUME, "100 100 100 100 100 300", "5-6:300/100 "},
    {"a fall", TREND_VOLUME, "100 100 100 100 100 20 100", "5-6:20/100 "},
    {"windows in a row are one", TREND_VOLUME, "100 100 100 100 100 300 400 300 100", "5-8:400/100 "},
    {"a rise and then a fall are two", TREND_VOLUME, "100 100 100 100 100 300 10", "5-6:300/100 6-7:10/100 "},
    {"a gap", TREND_VOLUME, "50 50 50 50 50 0 50", "5-6:gap/50 "},
    {"a gap in a trickle is chance", TREND_VOLUME, "4 4 4 4 4 0 4", ""},
    {"gaps do not lower the median", TREND_VOLUME, "50 0 50 0 50 0 50 0 50 | 0", "9-10:gap/50 "},
    {"a count of zero is a fall", TREND_COUNT, "50 50 50 50 50 0", "5-6:0/50 "},
    /* One in 1,000 with five windows is sqrt(2 ln 1000 (1 + 1.57 / 5)) = 4.26 deviations of 1/2, and
     * (sqrt(9.375) + 2.13)^2 - 0.375 = 26.6. */
    {"a small count may vary by chance", TREND_COUNT, "9 9 9 9 9 26", ""},
    {"but no farther", TREND_COUNT, "9 9 9 9 9 27", "5-6:27/9 "},
    {"a small fall that lasts", TREND_VOLUME, "30 30 30 30 30 30 30 30 30 15 15 15 15 30", "9-13:15/30 "},
    {"the same for one window is chance", TREND_VOLUME, "30 30 30 30 30 30 30 30 30 15 30 30", ""},
    {"a count that always varies widely", TREND_VOLUME, "100 900 400 200 700 | 1500", ""},
    {"a shift that goes on is the same one", TREND_VOLUME, "100 100 100 100 100 300 | 300", "5-7:300/100 "},
    {"one that is over is not found again", TREND_VOLUME, "100 100 100 100 100 300 | 100", ""},
    {"a quarter is too little", TREND_LEVEL, "8 8 8 8 8 10", ""},
    {"more than a quarter is enough", TREND_LEVEL, "8 8 8 8 8 10.1", "5-6:10.1/8 "},
    /* The MAD of the logarithms is ln(100 / 95), and 100 exp(1.25 * 12 * 1.4826 * 0.0513) = 312.9. */
    {"within the deviations of five windows", TREND_LEVEL, "90 95 100 105 110 | 312", ""},
    {"beyond them", TREND_LEVEL, "90 95 100 105 110 | 314", "5-6:314/100 "},
    {"as far below", TREND_LEVEL, "90 95 100 105 110 | 31", "5-6:31/100 "},
    {"a level with few values", TREND_LEVEL, "5 5 3 5 4 5 5 | 3.5", ""},
    {"an earlier outlier hides nothing", TREND_LEVEL, "10 10 9000 10 10 | 20", "5-6:20/10 "},
    {"a change of sign", TREND_LEVEL, "-10 -10 -10 -10 -10 10", "5-6:10/-10 "},
    {"too few windows", TREND_VOLUME, "100 100 100 100 9000", ""},
    {"later windows stand in at the start", TREND_VOLUME, "100 900 100 100 100 100", "1-2:900/100 "},
    {"a cut window may be low", TREND_VOLUME, "10~ 100 100 100 100 100", ""},
    {"but not high", TREND_VOLUME, "900~ 100 100 100 100 100", "0-1:900/100 "},
    {"a sum of rare events", TREND_LEVEL, "0 0 7 0 0 | 9", ""},
    {"a sum that was always zero", TREND_LEVEL, "0 0 0 0 0 | 9", "5-6:9/0 "},
};

static void add_hour(struct trend *trend, double value, bool cut)
{
    int64_t since_ms = (int64_t)trend->points.count * HOUR_MS;
    LIST_PUSH(trend->points, (struct point){since_ms, since_ms + HOUR_MS, value, cut});
}

static void expect_found(struct trend *trend, const char *expected)
{
    struct anomalies found = {0};
    struct buffer text = {0};
    (void)anomaly_find(trend, &found);
    for (size_t i = 0; i < found.count; i++) {
        const struct anomaly *anomaly = &found.items[i];
        buffer_printf(&text, "%d-%d:", (int)(anomaly->since_ms / HOUR_MS),
                      (int)(anomaly->until_ms / HOUR_MS));
        buffer_printf(&text, anomaly->is_gap ? "gap" : "%g", anomaly->value);
        buffer_printf(&text, "/%g ", anomaly->median);
    }
    free(found.items);
    free(trend->points.items);
    assert_string_equal(buffer_text(&text), expected);
    buffer_free(&text);
}

static void check_row(void **state)
{
    const struct row *row = *state;
    struct trend trend = {row->kind, .every_ms = HOUR_MS};
    for (const char *at = row->values; *at != '\0'; at += strspn(at, " ~|")) {
        char *end = NULL;
        double value = strtod(at, &end);
        add_hour(&trend, value, *end == '~');
        trend.first_new = strncmp(end, " |", 2) == 0 ? trend.points.count : trend.first_new;
        at = end;
    }
    expect_found(&trend, row->expected);
}

/* Hours of 100 events, but for one at 03:00 on every day, or every seventh. */
static const struct habit {
    const char *name;
    double odd_value;
    int period_days, days;
    bool is_calendar;
    const char *expected;
} habits[] = {
    {"a nightly gap is a habit from the third day", 0, 1, 4, true, "3-4:gap/100 27-28:gap/100 "},
    {"so is a nightly batch", 900, 1, 4, true, "3-4:900/100 27-28:900/100 "},
    {"and a weekly one", 900, 7, 15, true, "3-4:900/100 171-172:900/100 "},
    {"a drill has no habits", 900, 1, 3, false, "3-4:900/100 27-28:900/100 51-52:900/100 "},
};

static void check_habit(void **state)
{
    const struct habit *habit = *state;
    struct trend trend = {TREND_VOLUME, .is_calendar = habit->is_calendar, .every_ms = HOUR_MS};
    for (int hour = 0; hour < 24 * habit->days; hour++) {
        add_hour(&trend, hour % (24 * habit->period_days) == 3 ? habit->odd_value : 100, false);
    }
    expect_found(&trend, habit->expected);
}

/* Two days of Poisson traffic with log-normal amounts, as four signals: the volume, and the mean, least and
 * greatest amount. A fault begins after 30 hours. tests/soak has more seeds. */
static const struct traffic {
    const char *name;
    int window_minutes;
    double rate, sigma; /* events a window, and the deviation of the amounts' logarithms */
    int halved_windows, hundredfold_windows;
} traffics[] = {
    {"a trickle", 5, 0.5, 1},           {"few events a minute", 1, 10, 1, 60, 1},
    {"a heavy tail", 5, 50, 1.5, 6, 1}, {"a very heavy tail", 15, 200, 2, 1, 1},
    {"hours", 60, 600, 1, 1, 1},
};

enum {
    SEEDS = 4,
    SIGNALS = 4
};

#define FAULT_MS (30 * HOUR_MS)

static double uniform(uint64_t *state)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return ((double)(*state >> 11) + 0.5) / 0x1p53;
}

static void add_random_window(struct trend *trends, struct point point, double rate, double sigma,
                              double factor, uint64_t *state)
{
    double values[SIGNALS] = {0, 0, INFINITY, 0};
    double used = -log(uniform(state));
    while (used < rate) {
        double radius = sqrt(-2 * log(uniform(state)));
        double amount = factor * round(2000 * exp(sigma * radius * cos(2 * M_PI * uniform(state)))) / 100;
        values[0]++;
        values[1] += (amount - values[1]) / values[0];
        values[2] = fmin(values[2], amount);
        values[3] = fmax(values[3], amount);
        used -= log(uniform(state));
    }
    struct point_list *volume = &trends[0].points;
    if (values[0] == 0 && volume->count > 0 && volume->items[volume->count - 1].value == 0) {
        volume->items[volume->count - 1].until_ms = point.until_ms;
        return;
    }
    for (size_t i = 0; i < (values[0] > 0 ? SIGNALS : 1); i++) {
        point.value = values[i];
        LIST_PUSH(trends[i].points, point);
    }
}

/* With faults: how many of the two were found. Without: how many anomalies there are. */
static size_t simulate(const struct traffic *traffic, uint64_t state, bool has_faults)
{
    int64_t window_ms = traffic->window_minutes * MINUTE_MS;
    int64_t faults_ms[] = {FAULT_MS, FAULT_MS + 6 * HOUR_MS};
    int64_t ends_ms[] = {faults_ms[0] + window_ms * traffic->halved_windows * has_faults,
                         faults_ms[1] + window_ms * traffic->hundredfold_windows * has_faults};
    struct trend trends[SIGNALS];
    for (size_t i = 0; i < SIGNALS; i++) {
        trends[i] =
            (struct trend){i == 0 ? TREND_VOLUME : TREND_LEVEL, .is_calendar = true, .every_ms = window_ms,
                           .tests_per_day = SIGNALS * (double)DAY_MS / (double)window_ms};
    }
    for (int64_t at_ms = has_faults ? GREATER(FAULT_MS - 200 * window_ms, 0) : 0;
         at_ms < (has_faults ? 38 : 48) * HOUR_MS; at_ms += window_ms) {
        add_random_window(trends, (struct point){at_ms, at_ms + window_ms},
                          traffic->rate / (at_ms >= faults_ms[0] && at_ms < ends_ms[0] ? 2 : 1),
                          traffic->sigma, at_ms >= faults_ms[1] && at_ms < ends_ms[1] ? 100 : 1, &state);
    }
    size_t count = 0;
    for (size_t i = 0; i < SIGNALS; i++) {
        struct anomalies found = {0};
        bool has_fault = false;
        (void)anomaly_find(&trends[i], &found);
        for (size_t j = 0; i < COUNT_OF(faults_ms) && j < found.count; j++) {
            has_fault |= found.items[j].since_ms < ends_ms[i] && found.items[j].until_ms > faults_ms[i];
        }
        count += has_faults ? has_fault : found.count;
        free(found.items);
        free(trends[i].points.items);
    }
    return count;
}

static void check_traffic(void **state)
{
    const struct traffic *traffic = *state;
    size_t false_alarms = 0;
    size_t faults = 0;
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        false_alarms += simulate(traffic, seed, false);
        faults += traffic->halved_windows > 0 ? simulate(traffic, seed, true) : 2;
    }
    assert_in_range(false_alarms, 0, SEEDS);
    assert_int_equal(faults, 2 * SEEDS);
}

int main(void)
{
    return RUN_ROWS(rows, check_row) + RUN_ROWS(habits, check_habit) + RUN_ROWS(traffics, check_traffic);
}
