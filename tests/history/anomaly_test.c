#include "history/anomaly.h"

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
    /* The roots of 9 and 25 are 2 apart. */
    {"a small count may vary by chance", TREND_COUNT, "9 9 9 9 9 25", ""},
    {"but no farther", TREND_COUNT, "9 9 9 9 9 26", "5-6:26/9 "},
    {"a quarter is too little", TREND_LEVEL, "8 8 8 8 8 10", ""},
    {"more than a quarter is enough", TREND_LEVEL, "8 8 8 8 8 10.1", "5-6:10.1/8 "},
    /* The median is 100 and the MAD 10, so the limit is 100 + 5 * 14.826. */
    {"within five deviations", TREND_LEVEL, "80 90 100 110 120 | 174", ""},
    {"beyond five deviations", TREND_LEVEL, "80 90 100 110 120 | 175", "5-6:175/100 "},
    {"an extreme within twenty", TREND_EXTREME, "80 90 100 110 120 | 396", ""},
    {"an extreme beyond twenty", TREND_EXTREME, "80 90 100 110 120 | 397", "5-6:397/100 "},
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
    struct trend trend = {row->kind};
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
    struct trend trend = {TREND_VOLUME, .is_calendar = habit->is_calendar};
    for (int hour = 0; hour < 24 * habit->days; hour++) {
        add_hour(&trend, hour % (24 * habit->period_days) == 3 ? habit->odd_value : 100, false);
    }
    expect_found(&trend, habit->expected);
}

int main(void)
{
    return RUN_ROWS(rows, check_row) + RUN_ROWS(habits, check_habit);
}
