/* Instants and durations, both in milliseconds, and the proleptic Gregorian calendar. */
#ifndef BASE_CALENDAR_H
#define BASE_CALENDAR_H

#include "base/arena.h"
#include "base/buffer.h"

#define SECOND_MS INT64_C(1000)
#define MINUTE_MS (60 * SECOND_MS)
#define HOUR_MS (60 * MINUTE_MS)
#define DAY_MS (24 * HOUR_MS)

/* No instant. It is before every real one. */
#define TIME_NONE INT64_MIN
/* Years 1 to 9999, which leaves room to add any duration that a file may state. */
#define TIME_FIRST_MS INT64_C(-62135596800000)
#define TIME_LAST_MS INT64_C(253402300799999)

/* Later than every instant, with room to add any duration. */
#define TIME_NEVER (INT64_MAX / 2)

static inline bool calendar_is_time(int64_t time_ms)
{
    return time_ms != TIME_NONE && time_ms < TIME_NEVER;
}

struct civil {
    int64_t year;
    int month, day, hour, minute, second, millisecond;
};

static inline int64_t calendar_floor(int64_t value, int64_t step)
{
    int64_t remainder = value % step;
    return value - (remainder < 0 ? remainder + step : remainder);
}

int64_t calendar_days(int64_t year, int month, int day);
int calendar_month_length(int64_t year, int month);

/* False for a date or time that does not exist. */
MUST_USE bool calendar_join(const struct civil *civil, int64_t *time_ms);
struct civil calendar_split(int64_t time_ms);

/* 2026-03-01T10:00:00Z, with milliseconds if there are any or `always_fraction` is set. */
void calendar_write(struct buffer *out, int64_t time_ms, bool always_fraction);
const char *calendar_text(struct arena *arena, int64_t time_ms);

/* 1h30m, 250ms. */
const char *calendar_duration_text(struct arena *arena, int64_t duration_ms);

#endif
