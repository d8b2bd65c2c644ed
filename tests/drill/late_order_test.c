#include "drill/late_order.h"

#include "support/instant.h"
#include "support/rows.h"
#include "support/setup.h"

#define HOURLY "window: {size: 1h}, lateness: {allowed: 10m, policy: drop}"

/* Sends of one day, as a partition's letter and a time. A star marks each that needs a sync before it, and a
 * bar each that has had one. */
static const struct row {
    const char *name;
    const char *scope;
    const char *metric;
    const char *sends;
} rows[] = {
    {"events in order need none", "min", HOURLY, "a10:50 b10:55 a11:20 b11:21 a12:30 b12:31"},
    {"nor does a little disorder", "min", HOURLY, "a10:50 b10:55 a11:01 a10:59 b11:21 a11:22"},
    {"nor a partition that is behind, but in order", "min", HOURLY, "a10:00 b10:00 a13:00 b10:30 b11:30"},
    {"a late event waits for the close before it", "min", HOURLY, "a11:12 b11:13 *a10:30 a10:31 b10:32"},
    {"unless a sync came between", "min", HOURLY, "a11:12 b11:13 |a11:14 a10:30"},
    {"the close waits for an event that is just in time", "min", HOURLY,
     "b11:06 a11:12 |a10:30 b11:09:59.999 *b11:10 *a10:40"},
    {"only the last partition closes the window", "min", HOURLY,
     "b11:06 c11:06 a11:12 |a10:30 b11:11 *c11:11"},
    {"half the lateness counts as a close", "min", HOURLY, "b11:01 a11:06 |a10:30 *b11:05 *a10:31"},
    {"the close of a later window is nothing to it", "min", HOURLY, "a11:30 b11:30 |a12:30 b12:30 a10:30"},
    {"a partition with no event holds nothing back", "min", HOURLY, "a11:12 c11:13 *c10:30"},
    {"the horizon closes too", "min",
     "window: {size: 1h}, lateness: {allowed: 10m, policy: restate, horizon: 30m}",
     "a11:20 b11:20 |a11:31 a10:30 *b11:30 *a10:31"},
    {"each hopping window closes", "min",
     "window: {size: 1h, every: 30m}, lateness: {allowed: 10m, policy: drop}",
     "a11:20 b11:20 |a11:45 b11:45 a10:20 *a10:40"},
    {"under max one partition closes it", "max", HOURLY, "b10:20 a11:12 *b10:30 b10:31"},
    {"to a query an event is late once its lateness has passed", "max",
     "sql: select 1, lateness: {allowed: 10m}", "a10:00 |a10:30 b10:20 *b10:19:59.999 b10:10"},
    {"a clock for each partition sees one order", "partition", HOURLY, "a11:12 b11:13 a10:30"},
};

static void check_row(void **state)
{
    const struct row *row = *state;
    struct arena arena = {0};
    struct setup *setup = setup_from_texts(
        NULL, arena_printf(&arena, "{command: job, watermark: {scope: %s}}", row->scope),
        arena_printf(&arena, "{contract: c, events: {time: at}, metrics: [{name: m, %s%s}]}",
                     strstr(row->metric, "sql") == NULL ? "measures: {n: count}, " : "", row->metric));
    struct late_order order = late_order_of(setup, 3, &arena);
    struct buffer found = {0};
    for (struct span rest = span_of(row->sends); rest.data != NULL;) {
        struct span send = span_split(&rest, ' ');
        bool is_synced = span_starts(send, "|");
        send = span_after(send, is_synced || span_starts(send, "*"));
        int64_t time_ms = instant_ms(arena_printf(&arena, "2026-03-01 %.*s", SPAN_ARGS(span_after(send, 1))));
        assert_false(late_order_needs_sync(&order, 0, TIME_NONE, false));
        bool needs_sync = late_order_needs_sync(&order, (size_t)(send.data[0] - 'a'), time_ms, is_synced);
        buffer_separate(&found, " ");
        buffer_printf(&found, "%s%s%.*s", is_synced ? "|" : "", needs_sync ? "*" : "", SPAN_ARGS(send));
    }
    assert_span_is(buffer_span(&found), row->sends);
    buffer_free(&found);
    setup_free(setup);
    arena_free(&arena);
}

int main(void)
{
    return RUN_ROWS(rows, check_row);
}
