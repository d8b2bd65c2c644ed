#include "reference/windowing.h"

/* While beginnings are listed, end_ms holds the local time that each stands for. */
static int compare_beginnings(const void *a, const void *b)
{
    const struct interval *left = a;
    const struct interval *right = b;
    return left->start_ms != right->start_ms ? ORDER(left->start_ms, right->start_ms)
                                             : ORDER(left->end_ms, right->end_ms);
}

static void list_beginnings(struct windowing *out, const struct grid *grid, int64_t time_ms)
{
    int64_t reach_ms = grid->size_ms + 2 * DAY_MS;
    int64_t least_offset_ms = INT64_MAX;
    int64_t most_offset_ms = INT64_MIN;
    for (int64_t at_ms = time_ms - reach_ms; at_ms < time_ms + reach_ms;) {
        struct zone_period period = zone_period_at(grid->zone, at_ms);
        least_offset_ms = LESSER(least_offset_ms, period.offset_ms);
        most_offset_ms = GREATER(most_offset_ms, period.offset_ms);
        at_ms = period.end_ms;
    }
    int64_t lowest_ms = time_ms + least_offset_ms - grid->size_ms - grid->every_ms;
    int64_t highest_ms = time_ms + most_offset_ms + grid->every_ms;
    for (int64_t local_ms = calendar_floor(lowest_ms - grid->offset_ms, grid->every_ms) + grid->offset_ms;
         local_ms <= highest_ms; local_ms += grid->every_ms) {
        int64_t first_ms = 0;
        int64_t last_ms = 0;
        int count = zone_instants(grid->zone, local_ms, &first_ms, &last_ms);
        LIST_PUSH(out->windows, (struct interval){first_ms, local_ms});
        /* An hour can begin twice, but a day cannot. */
        if (count == 2 && grid->every_ms % DAY_MS != 0) {
            LIST_PUSH(out->windows, (struct interval){last_ms, local_ms});
        }
    }
    LIST_SORT(out->windows, compare_beginnings);
}

static int64_t end_of(const struct grid *grid, struct interval beginning, int64_t next_start_ms)
{
    if (grid->every_ms == grid->size_ms) {
        return next_start_ms;
    }
    int64_t first_ms = beginning.start_ms + grid->size_ms;
    int64_t last_ms = 0;
    if (grid->size_ms % DAY_MS == 0) {
        (void)zone_instants(grid->zone, beginning.end_ms + grid->size_ms, &first_ms, &last_ms);
    }
    return first_ms;
}

static void narrow(struct interval *valid, int64_t boundary_ms, int64_t time_ms)
{
    if (boundary_ms <= time_ms) {
        valid->start_ms = GREATER(valid->start_ms, boundary_ms);
    } else {
        valid->end_ms = LESSER(valid->end_ms, boundary_ms);
    }
}

/* When the month that is this many after the date's first begins on the grid's clocks. */
static int64_t month_begins_ms(const struct grid *grid, struct civil date, int months)
{
    for (date.month += months; date.month < 1; date.month += 12) {
        date.year--;
    }
    for (; date.month > 12; date.month -= 12) {
        date.year++;
    }
    int64_t first_ms = 0;
    int64_t last_ms = 0;
    (void)zone_instants(grid->zone, calendar_days(date.year, date.month, 1) * DAY_MS + grid->offset_ms,
                        &first_ms, &last_ms);
    return first_ms;
}

/* The zone and the offset move a beginning by less than two months. */
static void find_months(struct windowing *out, const struct grid *grid, int64_t time_ms)
{
    struct civil date = calendar_split(time_ms);
    for (int months = -grid->size_months - 2; months <= 2; months++) {
        struct interval window = {month_begins_ms(grid, date, months),
                                  month_begins_ms(grid, date, months + grid->size_months)};
        narrow(&out->valid, window.start_ms, time_ms);
        bool is_on_grid =
            ((date.year - 1970) * 12 + date.month - 1 + months - grid->offset_months) % grid->every_months ==
            0;
        if (is_on_grid && window.start_ms <= time_ms && time_ms < window.end_ms) {
            LIST_PUSH(out->windows, window);
        }
    }
}

static void find_durations(struct windowing *out, const struct grid *grid, int64_t time_ms)
{
    list_beginnings(out, grid, time_ms);
    struct interval *items = out->windows.items;
    size_t kept = 0;
    for (size_t i = 0; i + 1 < out->windows.count && items[i].start_ms <= time_ms; i++) {
        int64_t next_start_ms = items[i + 1].start_ms;
        /* Beginnings that the clocks skip fall together; only the last of them is kept. */
        if (next_start_ms == items[i].start_ms) {
            continue;
        }
        struct interval window = {items[i].start_ms, end_of(grid, items[i], next_start_ms)};
        narrow(&out->valid, window.start_ms, time_ms);
        narrow(&out->valid, window.end_ms, time_ms);
        narrow(&out->valid, next_start_ms, time_ms);
        if (time_ms < window.end_ms) {
            items[kept++] = window;
        }
    }
    out->windows.count = kept;
}

void windowing_find(struct windowing *out, const struct grid *grid, int64_t time_ms)
{
    out->windows.count = 0;
    out->valid = (struct interval){INT64_MIN, INT64_MAX};
    if (grid->size_months > 0) {
        find_months(out, grid, time_ms);
    } else if (grid->size_ms > 0) {
        find_durations(out, grid, time_ms);
    } else {
        LIST_PUSH(out->windows, (struct interval){TIME_NONE, TIME_NEVER});
    }
}
