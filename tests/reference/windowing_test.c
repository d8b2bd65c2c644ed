#include "reference/windowing.h"
#include "support/rows.h"
#include "support/setup.h"

static const struct row {
    const char *name;
    const char *window;
    const char *time;
    const char *windows;
} rows[] = {
    {"a start is inside", "1h", "2026-03-01T10:00:00Z", "2026-03-01T10:00:00Z 1h"},
    {"before 1970", "1h", "1969-12-31T23:59:59.999Z", "1969-12-31T23:00:00Z 1h"},
    {"a step that does not divide the size", "{size: 25m, every: 10m}", "2026-03-01T10:25:00Z",
     "2026-03-01T10:10:00Z 25m, 2026-03-01T10:20:00Z 25m"},
    {"a zone of half hours", "{size: 1h, zone: Asia/Kolkata}", "2026-03-01T10:00:00Z",
     "2026-03-01T09:30:00Z 1h"},
    {"a short day", "{size: 1d, zone: Europe/Berlin}", "2024-03-31T12:00:00Z", "2024-03-30T23:00:00Z 23h"},
    {"a long day", "{size: 1d, zone: Europe/Berlin}", "2024-10-27T22:30:00Z", "2024-10-26T22:00:00Z 1d1h"},
    {"a repeated hour, the first time", "{size: 1h, zone: Europe/Berlin}", "2024-10-27T00:30:00Z",
     "2024-10-27T00:00:00Z 1h"},
    {"a repeated hour, the second time", "{size: 1h, zone: Europe/Berlin}", "2024-10-27T01:30:00Z",
     "2024-10-27T01:00:00Z 1h"},
    {"a day whose midnight is skipped", "{size: 1d, zone: America/Havana}", "2024-03-10T12:00:00Z",
     "2024-03-10T05:00:00Z 23h"},
    {"a day whose midnight is repeated", "{size: 1d, zone: America/Havana}", "2024-11-03T05:30:00Z",
     "2024-11-03T04:00:00Z 1d1h"},
};

static struct setup *setup_of(const char *window)
{
    struct buffer text = {0};
    buffer_printf(&text, "events: {time: t}\nmetrics: [{name: m, window: %s, measures: {n: count}}]", window);
    struct setup *setup = setup_from_texts(NULL, NULL, buffer_text(&text));
    buffer_free(&text);
    return setup;
}

static int64_t time_of(const char *text)
{
    int64_t time_ms = 0;
    assert_true(timestamp_parse(&(struct time_format){0}, span_of(text), &time_ms));
    return time_ms;
}

static void check_row(void **state)
{
    const struct row *row = *state;
    struct setup *setup = setup_of(row->window);
    struct windowing found = {0};
    struct buffer text = {0};
    windowing_find(&found, &setup->contract->metrics[0].grid, time_of(row->time));
    for (size_t i = 0; i < found.windows.count; i++) {
        struct interval window = found.windows.items[i];
        buffer_separate(&text, ", ");
        buffer_printf(&text, "%s %s", calendar_text(&setup->arena, window.start_ms),
                      calendar_duration_text(&setup->arena, window.end_ms - window.start_ms));
    }
    assert_string_equal(buffer_text(&text), row->windows);
    free(found.windows.items);
    buffer_free(&text);
    setup_free(setup);
}

static const struct change {
    const char *zone;
    const char *time;
} changes[] = {
    {"Europe/Berlin", "2024-03-31T01:00:00Z"},       {"Europe/Berlin", "2024-10-27T01:00:00Z"},
    {"America/Havana", "2024-03-10T05:00:00Z"},      {"America/Havana", "2024-11-03T05:00:00Z"},
    {"Australia/Lord_Howe", "2024-04-06T15:00:00Z"}, {"Australia/Lord_Howe", "2024-10-05T15:30:00Z"},
    {"America/Santiago", "2024-04-07T03:00:00Z"},    {"Pacific/Apia", "2011-12-30T10:00:00Z"},
};

static void compare_with_grid(const struct grid *grid, const struct windowing *found, int64_t time_ms,
                              const char *window)
{
    size_t count = 0;
    bool agrees = true;
    for (int64_t start_ms = grid_first(grid, time_ms); start_ms <= time_ms;
         start_ms = grid_next(grid, start_ms)) {
        if (grid_end(grid, start_ms) > time_ms) {
            agrees &= count < found->windows.count && found->windows.items[count].start_ms == start_ms &&
                      found->windows.items[count].end_ms == grid_end(grid, start_ms);
            count++;
        }
    }
    if (!agrees || count != found->windows.count) {
        FAIL("%s differs at %lld", window, (long long)time_ms);
    }
}

/* The two were written apart, so each checks the other where the clocks change. */
static void agrees_with_the_judge(void **state)
{
    static const char *const shapes[] = {"size: 20m",
                                         "size: 1h",
                                         "size: 2h",
                                         "size: 1d",
                                         "size: 7d",
                                         "size: 1h, every: 15m",
                                         "size: 3h, every: 2h",
                                         "size: 2d, every: 1d",
                                         "size: 1d, every: 6h"};
    const struct change *change = *state;
    struct windowing found = {0};
    struct arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        const char *window = arena_printf(&arena, "{%s, zone: %s}", shapes[i], change->zone);
        struct setup *setup = setup_of(window);
        const struct grid *grid = &setup->contract->metrics[0].grid;
        for (int64_t time_ms = time_of(change->time) - 2 * DAY_MS;
             time_ms < time_of(change->time) + 2 * DAY_MS; time_ms += 10 * MINUTE_MS) {
            windowing_find(&found, grid, time_ms);
            compare_with_grid(grid, &found, time_ms, window);
            compare_with_grid(grid, &found, found.valid.start_ms, window);
            compare_with_grid(grid, &found, found.valid.end_ms - 1, window);
        }
        setup_free(setup);
    }
    free(found.windows.items);
    arena_free(&arena);
}

int main(void)
{
    return RUN_ROWS(rows, check_row) + RUN_ROWS(changes, agrees_with_the_judge);
}
