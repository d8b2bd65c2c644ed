#include <time.h>

#include "base/calendar.h"
#include "base/random.h"
#include "support/rows.h"

static void expect_as_gmtime(int64_t seconds)
{
    struct tm parts;
    assert_non_null(gmtime_r(&(time_t){seconds}, &parts));
    struct civil civil = calendar_split(seconds * 1000 + 999);
    assert_int_equal(civil.year, parts.tm_year + 1900);
    assert_int_equal(civil.month, parts.tm_mon + 1);
    assert_int_equal(civil.day, parts.tm_mday);
    assert_int_equal(civil.hour, parts.tm_hour);
    assert_int_equal(civil.minute, parts.tm_min);
    assert_int_equal(civil.second, parts.tm_sec);
    int64_t joined_ms = 0;
    assert_true(calendar_join(&civil, &joined_ms));
    assert_int_equal(joined_ms, seconds * 1000 + 999);
}

static void dates_agree_with_gmtime(void **state)
{
    (void)state;
    struct random random = random_seeded(1, 0);
    for (int i = 0; i < 50000; i++) {
        expect_as_gmtime(TIME_FIRST_MS / 1000 +
                         (int64_t)random_below(&random, (TIME_LAST_MS - TIME_FIRST_MS) / 1000));
    }
    for (int64_t day = -30000; day < 50000; day++) {
        expect_as_gmtime(day * 86400 - (day & 1));
    }
    expect_as_gmtime(TIME_FIRST_MS / 1000);
    expect_as_gmtime(TIME_LAST_MS / 1000);
}

static const struct impossible_row {
    const char *name;
    struct civil civil;
} impossible[] = {
    {"29 February of a common year", {2026, 2, 29}},
    {"29 February 2100", {2100, 2, 29}},
    {"31 April", {2026, 4, 31}},
    {"month 13", {2026, 13, 1}},
    {"day 0", {2026, 1, 0}},
    {"year 0", {0, 1, 1}},
    {"hour 24", {2026, 1, 1, 24}},
    {"minute 60", {2026, 1, 1, 0, 60}},
};

static void check_impossible(void **state)
{
    const struct impossible_row *row = *state;
    int64_t time_ms = 0;
    assert_false(calendar_join(&row->civil, &time_ms));
}

static const struct text_row {
    const char *name;
    const char *(*write)(struct arena *, int64_t);
    int64_t value_ms;
    const char *expected;
} texts[] = {
    {"a whole second", calendar_text, 1709287200000, "2024-03-01T10:00:00Z"},
    {"a fraction", calendar_text, 1709287200007, "2024-03-01T10:00:00.007Z"},
    {"before 1970", calendar_text, -1, "1969-12-31T23:59:59.999Z"},
    {"the first year", calendar_text, TIME_FIRST_MS, "0001-01-01T00:00:00Z"},
    {"no duration", calendar_duration_text, 0, "0s"},
    {"every unit", calendar_duration_text, 90061001, "1d1h1m1s1ms"},
    {"a negative duration", calendar_duration_text, -5400000, "-1h30m"},
};

static void check_text(void **state)
{
    const struct text_row *row = *state;
    struct arena arena = {0};
    assert_string_equal(row->write(&arena, row->value_ms), row->expected);
    arena_free(&arena);
}

int main(void)
{
    return RUN_TESTS(cmocka_unit_test(dates_agree_with_gmtime)) + RUN_ROWS(impossible, check_impossible) +
           RUN_ROWS(texts, check_text);
}
