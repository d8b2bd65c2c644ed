#include "base/timestamp.h"
#include "support/instant.h"
#include "support/rows.h"

#define TEN "2024-03-01 10:00"

static const struct read_row {
    const char *name;
    struct time_format format;
    const char *text, *expected; /* NULL if refused */
} readings[] = {
    {"UTC", {TIME_ISO8601}, "2024-03-01T10:00:00Z", TEN},
    {"a space and no zone", {TIME_ISO8601}, "2024-03-01 10:00:00", TEN},
    {"no seconds", {TIME_ISO8601}, "2024-03-01T10:00Z", TEN},
    {"a date alone", {TIME_ISO8601}, "2024-03-01", "2024-03-01 00:00"},
    {"an offset", {TIME_ISO8601}, "2024-03-01T15:30:00+05:30", TEN},
    {"PostgreSQL's offset", {TIME_ISO8601}, "2024-03-01 02:00:00-08", TEN},
    {"BigQuery's zone", {TIME_ISO8601}, "2024-03-01 10:00:00 UTC", TEN},
    {"Java's zone", {TIME_ISO8601}, "2024-03-01T11:00+01:00[Europe/Paris]", TEN},
    {"a short fraction", {TIME_ISO8601}, "2024-03-01 10:00:00.5", TEN ":00.500"},
    {"nanoseconds are cut, not rounded", {TIME_ISO8601}, "2024-03-01T10:00:59.999999999Z", TEN ":59.999"},
    {"a leap second stays in its minute", {TIME_ISO8601}, "2016-12-31T23:59:60Z", "2016-12-31 23:59:59"},
    {"30 February", {TIME_ISO8601}, "2024-02-30T10:00:00Z", NULL},
    {"text after the time", {TIME_ISO8601}, "2024-03-01T10:00:00Z!", NULL},
    {"a zone's abbreviation", {TIME_ISO8601}, "2024-03-01 10:00:00 CST", NULL},
    {"a number is not ISO 8601", {TIME_ISO8601}, "1709287200000", NULL},
    {"empty", {TIME_ISO8601}, "", NULL},
    {"seconds", {TIME_EPOCH_S}, "1709287200", TEN},
    {"seconds with a fraction", {TIME_EPOCH_S}, "1709287200.2509", TEN ":00.250"},
    {"seconds as a Java double", {TIME_EPOCH_S}, "1.7092872E9", TEN},
    {"milliseconds read as seconds", {TIME_EPOCH_S}, "1709287200000", NULL},
    {"milliseconds", {TIME_EPOCH_MS}, "1709287200001", TEN ":00.001"},
    {"microseconds", {TIME_EPOCH_US}, "1709287200001999", TEN ":00.001"},
    {"microseconds before 1970 go down", {TIME_EPOCH_US}, "-1", "1969-12-31 23:59:59.999"},
    {"nanoseconds", {TIME_EPOCH_NS}, "1709287200001999999", TEN ":00.001"},
    {"a number past 64 bits", {TIME_EPOCH_MS}, "1e30", NULL},
    {"either: text", {TIME_AUTO}, "2024-03-01T10:00:00Z", TEN},
    {"either: a number", {TIME_AUTO}, "1709287200000", TEN},
    {"day first", {TIME_PATTERN, "%d/%m/%Y %H:%M"}, "1/3/2024 10:00", TEN},
    {"an access log", {TIME_PATTERN, "%d/%b/%Y:%T %z"}, "01/Mar/2024:11:00:00 +0100", TEN},
    {"names in full", {TIME_PATTERN, "%A, %B %e %y"}, "Friday, March  1 24", "2024-03-01 00:00"},
    {"12 AM is midnight", {TIME_PATTERN, "%F %I:%M %p"}, "2024-03-01 12:05 AM", "2024-03-01 00:05"},
    {"12 PM is noon", {TIME_PATTERN, "%F %I:%M %p"}, "2024-03-01 12:05 PM", "2024-03-01 12:05"},
    {"13 PM", {TIME_PATTERN, "%F %I:%M %p"}, "2024-03-01 13:05 PM", NULL},
    {"no separators", {TIME_PATTERN, "%Y%m%d%H%M%S"}, "20240301100000", TEN},
    {"seconds may carry a fraction", {TIME_PATTERN, "%F %T"}, "2024-03-01 10:00:00.12", TEN ":00.120"},
    {"a stated fraction", {TIME_PATTERN, "%F %H:%M:%S.%f"}, "2024-03-01 10:00:00.12", TEN ":00.120"},
    {"a stated fraction after %T", {TIME_PATTERN, "%F %T.%f"}, "2024-03-01 10:00:00.12", TEN ":00.120"},
};

static void check_reading(void **state)
{
    const struct read_row *row = *state;
    int64_t time_ms = 0;
    assert_int_equal(timestamp_parse(&row->format, span_of(row->text), &time_ms), row->expected != NULL);
    if (row->expected != NULL) {
        assert_int_equal(time_ms, instant_ms(row->expected));
    }
}

static const struct write_row {
    const char *name;
    struct time_format format;
    const char *expected;
    int64_t resolution_ms;
} writings[] = {
    {"ISO 8601", {TIME_ISO8601}, "2024-03-01T10:00:07.250Z", 1},
    {"seconds", {TIME_EPOCH_S}, "1709287207", 1000},
    {"microseconds", {TIME_EPOCH_US}, "1709287207250000", 1},
    {"nanoseconds", {TIME_EPOCH_NS}, "1709287207250000000", 1},
    {"a pattern is in the zone's time", {TIME_PATTERN, "%d %b %Y %R"}, "01 Mar 2024 06:30", 60000},
    {"a pattern with an offset", {TIME_PATTERN, "%FT%T.%f%z"}, "2024-03-01T06:30:07.250-0330", 1},
};

static void check_writing(void **state)
{
    const struct write_row *row = *state;
    struct arena arena = {0};
    struct buffer text = {0};
    struct time_format format = row->format;
    format.zone = zone_fixed(&arena, -210 * MINUTE_MS);
    int64_t time_ms = instant_ms(TEN ":07.250");
    timestamp_write(&text, &format, time_ms);
    assert_string_equal(buffer_text(&text), row->expected);
    assert_int_equal(timestamp_resolution_ms(&format), row->resolution_ms);
    int64_t read_ms = 0;
    assert_true(timestamp_parse(&format, buffer_span(&text), &read_ms));
    assert_int_equal(read_ms, time_ms - time_ms % row->resolution_ms);
    buffer_free(&text);
    arena_free(&arena);
}

static const struct guess_row {
    const char *name, *text, *format;
} guesses[] = {
    {"ten digits", "1709287200", "epoch_s"},
    {"thirteen digits", "1709287200000", "epoch_ms"},
    {"sixteen digits", "1709287200000000", "epoch_us"},
    {"ISO 8601", "2024-03-01 10:00:00", "iso8601"},
    {"month first", "03/25/2024 10:00", "%m/%d/%Y %H:%M"},
    {"a small number", "42", NULL},
};

static void check_guess(void **state)
{
    const struct guess_row *row = *state;
    assert_span_is(span_of(timestamp_guess_format(span_of(row->text))), row->format);
}

static void a_pattern_needs_a_date_and_known_directives(void **state)
{
    (void)state;
    assert_true(timestamp_pattern_is_valid("%F %T%%"));
    assert_false(timestamp_pattern_is_valid("%H:%M"));
    assert_false(timestamp_pattern_is_valid("%F %j"));
    assert_false(timestamp_pattern_is_valid("%F %"));
}

/* A time that ends in Z is read by position, and one that ends in z by the general reader. */
static void any_one_changed_byte_is_read_alike_by_both_readers(void **state)
{
    (void)state;
    static const char *const usual[] = {"2024-02-29T23:59:58.987Z", "1969-12-31T10:20:30Z"};
    const struct time_format format = {TIME_ISO8601};
    int accepted = 0;
    for (size_t i = 0; i < COUNT_OF(usual); i++) {
        size_t length = strlen(usual[i]);
        for (size_t change = 0; change < (length - 1) * 256; change++) {
            char text[32];
            int64_t times_ms[2] = {0};
            memcpy(text, usual[i], length + 1);
            text[change / 256] = (char)(change % 256);
            bool ok = timestamp_parse(&format, (struct span){text, length}, &times_ms[0]);
            text[length - 1] = 'z';
            assert_int_equal(timestamp_parse(&format, (struct span){text, length}, &times_ms[1]), ok);
            assert_int_equal(times_ms[0], times_ms[1]);
            accepted += ok;
        }
    }
    assert_true(accepted > 150);
}

int main(void)
{
    return RUN_ROWS(readings, check_reading) + RUN_ROWS(writings, check_writing) +
           RUN_ROWS(guesses, check_guess) +
           RUN_TESTS(cmocka_unit_test(a_pattern_needs_a_date_and_known_directives),
                     cmocka_unit_test(any_one_changed_byte_is_read_alike_by_both_readers));
}
