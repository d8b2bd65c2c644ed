#include "results/row_window.h"

enum {
    READINGS = 4
};

static int64_t wall_clock(const struct row_end *end, int64_t time_ms)
{
    return time_ms + zone_period_at(end->format->zone, time_ms).offset_ms;
}

bool row_window_is_date(const struct time_format *format, struct span text)
{
    return (text.length == strlen("2026-03-01") && text.data[4] == '-') ||
           (format->style == TIME_PATTERN && timestamp_resolution_ms(format) == DAY_MS);
}

const char *row_window_label_pattern(const struct grid *grid, const struct time_format *format,
                                     struct span text)
{
    if (grid->size_months == 0 || format->style != TIME_AUTO) {
        return NULL;
    }
    return text.length == strlen("2026-03") && text.data[4] == '-'         ? "%Y-%m"
           : text.length == strlen("2026") && grid->every_months % 12 == 0 ? "%Y"
                                                                           : NULL;
}

/* The exclusive ends that it may stand for, itself first. */
static void list_readings(const struct grid *grid, const struct row_end *end, int64_t ends_ms[READINGS])
{
    bool is_date = row_window_is_date(end->format, end->text);
    const int64_t steps_ms[READINGS] = {0, 1, SECOND_MS,
                                        is_date ? DAY_MS : timestamp_resolution_ms(end->format)};
    for (size_t i = 0; i < READINGS; i++) {
        bool is_day = steps_ms[i] == DAY_MS;
        ends_ms[i] = is_day ? zone_to_utc(end->format->zone, wall_clock(end, end->time_ms) + DAY_MS)
                            : end->time_ms + (steps_ms[i] < grid->size_ms ? steps_ms[i] : 0);
    }
}

int64_t row_window_start(const struct grid *grid, const struct row_end *end)
{
    int64_t ends_ms[READINGS];
    list_readings(grid, end, ends_ms);
    for (size_t i = 0; i < READINGS; i++) {
        int64_t start_ms = grid_first(grid, ends_ms[i] - 1);
        if (grid_end(grid, start_ms) == ends_ms[i]) {
            return start_ms;
        }
    }
    return grid_start_for_end(grid, end->time_ms);
}

bool row_window_ends_at(const struct grid *grid, int64_t start_ms, const struct row_end *end)
{
    int64_t true_end_ms = grid_end(grid, start_ms);
    if (end->time_ms == true_end_ms) {
        return true;
    }
    int64_t ends_ms[READINGS];
    list_readings(grid, end, ends_ms);
    /* Local time cannot tell the two passes of a repeated hour apart, and Flink adds the size to it. */
    bool fits = false;
    for (size_t i = 0; i < READINGS; i++) {
        int64_t shown_ms = wall_clock(end, ends_ms[i]);
        fits |=
            shown_ms == wall_clock(end, true_end_ms) || shown_ms == wall_clock(end, start_ms) + grid->size_ms;
    }
    return fits;
}

bool row_window_is_in_seconds(const struct grid *grid, struct span text, int64_t time_ms)
{
    return time_ms > 0 && time_ms < TIME_LAST_MS / SECOND_MS && grid_floor(grid, time_ms) != time_ms &&
           span_is(span_of(timestamp_guess_format(text)), time_style_names[TIME_EPOCH_S]);
}
