#include "base/timestamp.h"

#include <ctype.h>
#include <strings.h>
#include <time.h>

#include "base/decimal.h"
#include "base/usual_time.h"

const char *const time_style_names[] = {"iso8601", "epoch_s", "epoch_ms", "epoch_us", "epoch_ns", NULL};

/* A time being read from text. */
struct time_reading {
    struct span rest;
    struct civil civil;
    bool has_offset;
    int64_t offset_ms;
    bool twelve_hour;
    bool afternoon;
};

static bool take_number(struct time_reading *in, size_t least, size_t most, int *out)
{
    size_t length = 0;
    int value = 0;
    for (; length < most && length < in->rest.length && (unsigned)(in->rest.data[length] - '0') < 10;
         length++) {
        value = value * 10 + (in->rest.data[length] - '0');
    }
    if (length < least) {
        return false;
    }
    in->rest = span_after(in->rest, length);
    *out = value;
    return true;
}

static bool take(struct time_reading *in, char byte)
{
    bool found = in->rest.length > 0 && in->rest.data[0] == byte;
    if (found) {
        in->rest = span_after(in->rest, 1);
    }
    return found;
}

static bool take_word(struct time_reading *in, const char *word, size_t length)
{
    bool found = in->rest.length >= length && strncasecmp(in->rest.data, word, length) == 0;
    if (found) {
        in->rest = span_after(in->rest, length);
    }
    return found;
}

static bool take_fraction(struct time_reading *in)
{
    size_t digits = 0;
    for (int digit = 0, place = 100; take_number(in, 1, 1, &digit); place /= 10, digits++) {
        in->civil.millisecond += digit * place;
    }
    return digits > 0;
}

static bool take_offset(struct time_reading *in)
{
    in->has_offset = true;
    if (take(in, 'Z') || take(in, 'z')) {
        return true;
    }
    bool named = take_word(in, "UTC", 3) || take_word(in, "GMT", 3);
    int sign = take(in, '-') ? -1 : take(in, '+') ? 1 : 0;
    if (sign == 0) {
        return named;
    }
    int hours = 0;
    int minutes = 0;
    if (!take_number(in, 2, 2, &hours)) {
        return false;
    }
    bool colon = take(in, ':');
    if (!take_number(in, 2, 2, &minutes) && colon) {
        return false;
    }
    in->offset_ms = sign * (hours * HOUR_MS + minutes * MINUTE_MS);
    return hours < 24 && minutes < 60;
}

static bool take_year(struct time_reading *in, size_t digits)
{
    int year = 0;
    bool ok = take_number(in, digits, digits, &year);
    in->civil.year = digits == 4 ? year : year < 69 ? 2000 + year : 1900 + year;
    return ok;
}

static bool read_iso8601(struct time_reading *in)
{
    struct civil *civil = &in->civil;
    if (!take_year(in, 4) || !take(in, '-') || !take_number(in, 2, 2, &civil->month) || !take(in, '-') ||
        !take_number(in, 2, 2, &civil->day)) {
        return false;
    }
    if (in->rest.length == 0) {
        return true;
    }
    if (!(take(in, 'T') || take(in, ' ') || take(in, 't')) || !take_number(in, 2, 2, &civil->hour) ||
        !take(in, ':') || !take_number(in, 2, 2, &civil->minute)) {
        return false;
    }
    if (take(in, ':') && (!take_number(in, 2, 2, &civil->second) ||
                          ((take(in, '.') || take(in, ',')) && !take_fraction(in)))) {
        return false;
    }
    if (in->rest.length == 0) {
        return true;
    }
    (void)take(in, ' ');
    if (!take_offset(in)) {
        return false;
    }
    /* Java's ZonedDateTime adds [Europe/Paris], which says no more than the offset. */
    if (in->rest.length > 2 && in->rest.data[0] == '[' && in->rest.data[in->rest.length - 1] == ']') {
        in->rest.length = 0;
    }
    return true;
}

static bool take_name(struct time_reading *in, const char *const *names, int count, int *number)
{
    for (int i = 0; i < count; i++) {
        if (take_word(in, names[i], strlen(names[i])) || take_word(in, names[i], 3)) {
            *number = i + 1;
            return true;
        }
    }
    return false;
}

static bool read_pattern(struct time_reading *in, const char *pattern);

static bool read_directive(struct time_reading *in, char directive)
{
    static const char *const months[] = {"January",   "February", "March",    "April",
                                         "May",       "June",     "July",     "August",
                                         "September", "October",  "November", "December"};
    static const char *const weekdays[] = {"Monday", "Tuesday",  "Wednesday", "Thursday",
                                           "Friday", "Saturday", "Sunday"};
    int weekday = 0;
    switch (directive) {
    case 'Y':
    case 'y':
        return take_year(in, directive == 'Y' ? 4 : 2);
    case 'm':
        return take_number(in, 1, 2, &in->civil.month);
    case 'b':
    case 'B':
        return take_name(in, months, 12, &in->civil.month);
    case 'a':
    case 'A':
        return take_name(in, weekdays, 7, &weekday);
    case 'd':
    case 'e':
        (void)take(in, ' ');
        return take_number(in, 1, 2, &in->civil.day);
    case 'H':
    case 'I':
        in->twelve_hour = directive == 'I';
        return take_number(in, 1, 2, &in->civil.hour);
    case 'M':
        return take_number(in, 1, 2, &in->civil.minute);
    case 'S':
        return take_number(in, 1, 2, &in->civil.second);
    case 'f':
        return take_fraction(in);
    case 'p':
        in->afternoon = take_word(in, "PM", 2);
        return in->afternoon || take_word(in, "AM", 2);
    case 'z':
    case 'Z':
        return take_offset(in);
    case 'F':
        return read_pattern(in, "%Y-%m-%d");
    case 'T':
        return read_pattern(in, "%H:%M:") && read_directive(in, 'S');
    case 'R':
        return read_pattern(in, "%H:%M");
    default:
        return directive == '%' && take(in, '%');
    }
}

static bool read_pattern(struct time_reading *in, const char *pattern)
{
    for (; *pattern != '\0'; pattern++) {
        bool directive = *pattern == '%';
        pattern += directive;
        if (!(directive ? read_directive(in, *pattern) : take(in, *pattern))) {
            return false;
        }
        /* Engines write a fraction only when there is one, so seconds may always carry it. */
        bool seconds = directive && (*pattern == 'S' || *pattern == 'T');
        if (seconds && pattern[1] != '.' && take(in, '.') && !take_fraction(in)) {
            return false;
        }
    }
    return true;
}

static bool parse_epoch(enum time_style style, struct span text, int64_t *time_ms)
{
    static const int scales[] = {
        [TIME_EPOCH_S] = -3, [TIME_EPOCH_MS] = 0, [TIME_EPOCH_US] = 3, [TIME_EPOCH_NS] = 6};
    struct decimal value;
    if (style == TIME_EPOCH_MS && span_to_integer(text, time_ms)) {
        return true;
    }
    if (!decimal_parse_nearest(text, &value)) {
        return false;
    }
    value.scale += GREATER(scales[style], 0);
    if (!decimal_divide(value, 1, GREATER(-scales[style], 0), ROUND_DOWN, &value) ||
        value.units != (int64_t)value.units) {
        return false;
    }
    *time_ms = (int64_t)value.units;
    return true;
}

static bool parse_text(const struct time_format *format, struct span text, int64_t *time_ms)
{
    struct time_reading in = {.rest = text, .civil = {.month = 1, .day = 1}};
    if (!(format->style == TIME_PATTERN ? read_pattern(&in, format->pattern) : read_iso8601(&in)) ||
        in.rest.length > 0) {
        return false;
    }
    if (in.twelve_hour) {
        if (in.civil.hour < 1 || in.civil.hour > 12) {
            return false;
        }
        in.civil.hour = in.civil.hour % 12 + (in.afternoon ? 12 : 0);
    }
    int64_t local_ms = 0;
    if (!calendar_join(&in.civil, &local_ms)) {
        return false;
    }
    *time_ms = in.has_offset ? local_ms - in.offset_ms : zone_to_utc(format->zone, local_ms);
    return true;
}

bool timestamp_parse(const struct time_format *format, struct span text, int64_t *time_ms)
{
    int64_t parsed_ms = 0;
    bool ok = timestamp_is_number(format)
                  ? parse_epoch(format->style, text, &parsed_ms)
                  : (format->style != TIME_PATTERN &&
                     usual_time_parse(&(struct usual_hour){0}, text, &parsed_ms)) ||
                        parse_text(format, text, &parsed_ms) ||
                        (format->style == TIME_AUTO && parse_epoch(TIME_EPOCH_MS, text, &parsed_ms));
    if (!ok || parsed_ms < TIME_FIRST_MS || parsed_ms > TIME_LAST_MS) {
        return false;
    }
    *time_ms = parsed_ms;
    return true;
}

bool timestamp_begins_as(const char *pattern, struct span text)
{
    return read_pattern(&(struct time_reading){.rest = text}, pattern);
}

static void write_pattern(struct buffer *out, const struct time_format *format, int64_t time_ms)
{
    int64_t offset_ms = zone_period_at(format->zone, time_ms).offset_ms;
    time_t seconds = (time_t)(calendar_floor(time_ms + offset_ms, SECOND_MS) / SECOND_MS);
    struct tm parts = {0};
    (void)gmtime_r(&seconds, &parts);
    for (const char *at = format->pattern; *at != '\0'; at++) {
        if (*at != '%') {
            buffer_add_char(out, *at);
        } else if (*++at == 'f') {
            buffer_printf(out, "%03d", calendar_split(time_ms).millisecond);
        } else if (*at == 'z' || *at == 'Z') {
            int minutes = (int)(llabs(offset_ms) / MINUTE_MS);
            buffer_printf(out, "%c%02d%02d", offset_ms < 0 ? '-' : '+', minutes / 60, minutes % 60);
        } else {
            const char directive[] = {'%', *at, '\0'};
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral" /* timestamp_pattern_is_valid has checked it. */
            out->length += strftime(buffer_reserve(out, 32), 32, directive, &parts);
#pragma GCC diagnostic pop
        }
    }
}

void timestamp_write(struct buffer *out, const struct time_format *format, int64_t time_ms)
{
    if (format->style == TIME_PATTERN) {
        write_pattern(out, format, time_ms);
    } else if (!timestamp_is_number(format)) {
        calendar_write(out, time_ms, true);
    } else if (format->style == TIME_EPOCH_S) {
        buffer_add_integer(out, calendar_floor(time_ms, SECOND_MS) / SECOND_MS);
    } else {
        buffer_add_integer(out, time_ms);
        if (time_ms != 0 && format->style != TIME_EPOCH_MS) {
            buffer_add_text(out, format->style == TIME_EPOCH_US ? "000" : "000000");
        }
    }
}

bool timestamp_is_number(const struct time_format *format)
{
    return format->style >= TIME_EPOCH_S && format->style <= TIME_EPOCH_NS;
}

static bool has_directive(const char *pattern, const char *directives)
{
    for (const char *at = strchr(pattern, '%'); at != NULL && at[1] != '\0'; at = strchr(at + 2, '%')) {
        if (strchr(directives, at[1]) != NULL) {
            return true;
        }
    }
    return false;
}

int64_t timestamp_resolution_ms(const struct time_format *format)
{
    if (format->style != TIME_PATTERN) {
        return format->style == TIME_EPOCH_S ? SECOND_MS : 1;
    }
    const char *pattern = format->pattern;
    return has_directive(pattern, "f")    ? 1
           : has_directive(pattern, "ST") ? SECOND_MS
           : has_directive(pattern, "MR") ? MINUTE_MS
           : has_directive(pattern, "HI") ? HOUR_MS
                                          : DAY_MS;
}

const char *timestamp_format_name(const struct time_format *format)
{
    return format->style == TIME_PATTERN ? format->pattern
           : format->style == TIME_AUTO  ? "iso8601 or epoch_ms"
                                         : time_style_names[format->style];
}

bool timestamp_pattern_is_valid(const char *pattern)
{
    for (const char *at = strchr(pattern, '%'); at != NULL; at = strchr(at + 2, '%')) {
        if (at[1] == '\0' || strchr("YymbBaAdeHIMSfpzZFTR%", at[1]) == NULL) {
            return false;
        }
    }
    return has_directive(pattern, "YyF") && has_directive(pattern, "mbBF") && has_directive(pattern, "deF");
}

const char *timestamp_guess_format(struct span text)
{
    static const char *const patterns[] = {
        "%d/%m/%Y %H:%M:%S", "%m/%d/%Y %H:%M:%S", "%d.%m.%Y %H:%M:%S",        "%Y/%m/%d %H:%M:%S",
        "%d/%m/%Y %H:%M",    "%m/%d/%Y %H:%M",    "%a, %d %b %Y %H:%M:%S %z", "%d/%b/%Y:%H:%M:%S %z"};
    const int64_t earliest_ms = calendar_days(1990, 1, 1) * DAY_MS;
    const int64_t latest_ms = calendar_days(2200, 1, 1) * DAY_MS;
    for (size_t i = 0; i < TIME_PATTERN + COUNT_OF(patterns); i++) {
        struct time_format format = {.style = (enum time_style)LESSER(i, TIME_PATTERN),
                                     .pattern = i < TIME_PATTERN ? NULL : patterns[i - TIME_PATTERN]};
        int64_t time_ms = 0;
        if (timestamp_parse(&format, text, &time_ms) &&
            (!timestamp_is_number(&format) || (time_ms >= earliest_ms && time_ms < latest_ms))) {
            return timestamp_format_name(&format);
        }
    }
    return NULL;
}

bool timestamp_parse_offset(struct span text, int64_t *offset_ms)
{
    struct time_reading in = {.rest = text};
    bool ok = take_offset(&in) && in.rest.length == 0;
    *offset_ms = in.offset_ms;
    return ok;
}
