#include "base/calendar.h"

#include <inttypes.h>

static bool is_leap(int64_t year)
{
    return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
}

int calendar_month_length(int64_t year, int month)
{
    static const int lengths[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    return lengths[month - 1] + (month == 2 && is_leap(year));
}

static int64_t leap_days_through(int64_t year)
{
    if (year >= 0 && year <= UINT32_MAX) {
        uint32_t centuries = (uint32_t)year / 100;
        return (uint32_t)year / 4 - centuries + centuries / 4;
    }
    return calendar_floor(year, 4) / 4 - calendar_floor(year, 100) / 100 + calendar_floor(year, 400) / 400;
}

int64_t calendar_days(int64_t year, int month, int day)
{
    static const int before[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334};
    enum {
        LEAP_DAYS_BEFORE_1970 = 477
    };
    return (year - 1970) * 365 + leap_days_through(month > 2 ? year : year - 1) - LEAP_DAYS_BEFORE_1970 +
           before[month - 1] + day - 1;
}

bool calendar_join(const struct civil *civil, int64_t *time_ms)
{
    if (civil->year < 1 || civil->year > 9999 || civil->month < 1 || civil->month > 12 || civil->day < 1 ||
        (civil->day > 28 && civil->day > calendar_month_length(civil->year, civil->month)) ||
        civil->hour > 23 || civil->minute > 59 || civil->second > 60) {
        return false;
    }
    /* A leap second belongs to the minute that it ends. */
    *time_ms = calendar_days(civil->year, civil->month, civil->day) * DAY_MS + civil->hour * HOUR_MS +
               civil->minute * MINUTE_MS + LESSER(civil->second, 59) * SECOND_MS + civil->millisecond;
    return true;
}

struct civil calendar_split(int64_t time_ms)
{
    int64_t days = calendar_floor(time_ms, DAY_MS) / DAY_MS;
    int rest = (int)(time_ms - days * DAY_MS);
    struct civil civil = {.year = 1971 + days * 400 / 146097, .month = 1};
    while (calendar_days(civil.year, 1, 1) > days) {
        civil.year--;
    }
    civil.day = (int)(days - calendar_days(civil.year, 1, 1)) + 1;
    while (civil.month < 12 && civil.day > calendar_month_length(civil.year, civil.month)) {
        civil.day -= calendar_month_length(civil.year, civil.month++);
    }
    civil.hour = rest / 3600000;
    civil.minute = rest / 60000 % 60;
    civil.second = rest / 1000 % 60;
    civil.millisecond = rest % 1000;
    return civil;
}

static void add_padded(struct buffer *out, char before, int value, size_t width)
{
    char *text = buffer_reserve(out, width + 1);
    text[0] = before;
    for (size_t at = width; at > 0; at--, value /= 10) {
        text[at] = (char)('0' + value % 10);
    }
    out->length += width + 1;
}

void calendar_write(struct buffer *out, int64_t time_ms, bool always_fraction)
{
    struct civil civil = calendar_split(time_ms);
    if (civil.year >= 1000) {
        buffer_add_integer(out, civil.year);
    } else {
        buffer_printf(out, "%04" PRId64, civil.year);
    }
    add_padded(out, '-', civil.month, 2);
    add_padded(out, '-', civil.day, 2);
    add_padded(out, 'T', civil.hour, 2);
    add_padded(out, ':', civil.minute, 2);
    add_padded(out, ':', civil.second, 2);
    if (always_fraction || civil.millisecond != 0) {
        add_padded(out, '.', civil.millisecond, 3);
    }
    buffer_add_char(out, 'Z');
}

const char *calendar_text(struct arena *arena, int64_t time_ms)
{
    struct buffer text = {0};
    calendar_write(&text, time_ms, false);
    const char *copy = arena_text(arena, buffer_span(&text));
    buffer_free(&text);
    return copy;
}

const char *calendar_duration_text(struct arena *arena, int64_t duration_ms)
{
    static const struct {
        int64_t size_ms;
        const char *name;
    } units[] = {{DAY_MS, "d"}, {HOUR_MS, "h"}, {MINUTE_MS, "m"}, {SECOND_MS, "s"}, {1, "ms"}};
    const char *text = duration_ms < 0 ? "-" : "";
    int64_t rest = llabs(duration_ms);
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (rest >= units[i].size_ms) {
            text = arena_printf(arena, "%s%" PRId64 "%s", text, rest / units[i].size_ms, units[i].name);
            rest %= units[i].size_ms;
        }
    }
    return duration_ms == 0 ? "0s" : text;
}
