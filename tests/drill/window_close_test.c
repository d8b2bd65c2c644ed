#include "drill/window_close.h"

#include "support/instant.h"
#include "support/rows.h"
#include "support/setup.h"

/* Times of one day, in the order sent. A star marks each that passes a closing point. */
static const struct row {
    const char *name;
    const char *metric;
    int64_t early_ms;
    const char *times;
} rows[] = {
    {"a window closes its lateness after its end",
     "window: {size: 1h}, lateness: {allowed: 5m, policy: drop}", 0,
     "10:10 11:00 11:04:59.999 *11:05 11:06 *12:05"},
    {"a time that falls back passes nothing again",
     "window: {size: 1h}, lateness: {allowed: 5m, policy: drop}", 0, "10:10 *11:05 10:30 11:05"},
    {"a leap passes once", "window: {size: 1h}, lateness: {allowed: 5m, policy: drop}", 0,
     "10:10 *15:30 16:04 *16:05"},
    {"an engine may close early", "window: {size: 1h}, lateness: {allowed: 5m, policy: drop}", 1,
     "10:10 11:04:59.998 *11:04:59.999 11:05"},
    {"the horizon closes too", "window: {size: 1h}, lateness: {allowed: 5m, policy: restate, horizon: 30m}",
     0, "10:40 *11:05 11:29 *11:30"},
    {"hopping windows close at every step",
     "window: {size: 1h, every: 20m}, lateness: {allowed: 1m, policy: drop}", 0, "10:02 10:20 *10:21 *10:41"},
    {"the grid is the zone's",
     "window: {size: 1h, zone: Asia/Kolkata}, lateness: {allowed: 5m, policy: drop}", 0,
     "10:00 10:34 *10:35 11:05"},
    {"a running total never closes", "window: none", 0, "10:00 12:00 23:00"},
    {"a query may let go of an event its lateness after it", "sql: select 1, lateness: {allowed: 5m}", 0,
     "10:00 10:05 *10:05:00.001 10:10 *10:11"},
    {"and so sooner of one that is out of order", "sql: select 1, lateness: {allowed: 5m}", 0,
     "10:00 *10:10 10:06 10:11 *10:12"},
    {"but one that is late already holds nothing back", "sql: select 1, lateness: {allowed: 5m}", 0,
     "10:00 *10:10 10:04 10:15 *10:16"},
    {"with no lateness, four times in its timescale", "sql: select 1, timescale: 1h", 0,
     "10:00 10:15 *10:16"},
};

static void check_row(void **state)
{
    const struct row *row = *state;
    struct arena arena = {0};
    struct setup *setup = setup_from_texts(
        NULL, NULL,
        arena_printf(&arena, "{contract: c, events: {time: at}, metrics: [{name: m, %s%s}]}",
                     strstr(row->metric, "sql") == NULL ? "measures: {n: count}, " : "", row->metric));
    struct window_close window_close = window_close_of(setup->contract, row->early_ms);
    struct buffer found = {0};
    for (struct span rest = span_of(row->times); rest.data != NULL;) {
        struct span time = span_split(&rest, ' ');
        time = span_after(time, span_starts(time, "*"));
        assert_false(window_close_passes(&window_close, TIME_NONE));
        bool passes = window_close_passes(
            &window_close, instant_ms(arena_printf(&arena, "2026-03-01 %.*s", SPAN_ARGS(time))));
        buffer_separate(&found, " ");
        buffer_printf(&found, "%s%.*s", passes ? "*" : "", SPAN_ARGS(time));
    }
    assert_span_is(buffer_span(&found), row->times);
    buffer_free(&found);
    setup_free(setup);
    arena_free(&arena);
}

int main(void)
{
    return RUN_ROWS(rows, check_row);
}
