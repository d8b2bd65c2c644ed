#include "spec/window_grid.h"

/* Months are counted from January 1970. */
static int64_t month_at(const struct grid *grid, int64_t local_ms)
{
    struct civil civil = calendar_split(local_ms - grid->offset_ms);
    return (civil.year - 1970) * 12 + civil.month - 1;
}

static int64_t month_start(const struct grid *grid, int64_t month)
{
    int64_t january = calendar_floor(month, 12);
    return calendar_days(1970 + january / 12, (int)(month - january) + 1, 1) * DAY_MS + grid->offset_ms;
}

static int64_t local_floor(const struct grid *grid, int64_t local_ms)
{
    if (grid->every_months > 0) {
        int64_t month = month_at(grid, local_ms) - grid->offset_months;
        return month_start(grid, calendar_floor(month, grid->every_months) + grid->offset_months);
    }
    return calendar_floor(local_ms - grid->offset_ms, grid->every_ms) + grid->offset_ms;
}

/* A time that is off the grid keeps its distance from the nearest beginning of a month. */
static int64_t local_add(const struct grid *grid, int64_t local_ms, int months, int64_t length_ms)
{
    if (months == 0) {
        return local_ms + length_ms;
    }
    int64_t month = month_at(grid, local_ms + MONTH_MS_MAX / 2);
    return local_ms + month_start(grid, month + months) - month_start(grid, month);
}

static int64_t local_next(const struct grid *grid, int64_t beginning_ms)
{
    return local_add(grid, beginning_ms, grid->every_months, grid->every_ms);
}

static int64_t first_instant(const struct grid *grid, int64_t local_ms)
{
    int64_t first_ms = 0;
    int64_t last_ms = 0;
    (void)zone_instants(grid->zone, local_ms, &first_ms, &last_ms);
    return first_ms;
}

int64_t grid_floor(const struct grid *grid, int64_t time_ms)
{
    if (!grid_has_windows(grid)) {
        return TIME_NONE;
    }
    struct zone_period period = zone_period_at(grid->zone, time_ms);
    int64_t local_ms = local_floor(grid, time_ms + period.offset_ms);
    if (grid->every_ms % DAY_MS == 0) {
        /* Where the clocks go back across midnight, the new day has begun for good. */
        int64_t next_ms = first_instant(grid, local_next(grid, local_ms));
        return next_ms <= time_ms ? next_ms : first_instant(grid, local_ms);
    }
    if (local_ms - period.offset_ms >= period.start_ms) {
        return local_ms - period.offset_ms;
    }
    bool skipped = local_ms >= period.start_ms + zone_period_at(grid->zone, period.start_ms - 1).offset_ms;
    return skipped ? period.start_ms : grid_floor(grid, period.start_ms - 1);
}

int64_t grid_next(const struct grid *grid, int64_t time_ms)
{
    if (!grid_has_windows(grid)) {
        return TIME_NEVER;
    }
    for (int64_t at_ms = time_ms;;) {
        struct zone_period period = zone_period_at(grid->zone, at_ms);
        at_ms = LESSER(local_next(grid, local_floor(grid, at_ms + period.offset_ms)) - period.offset_ms,
                       period.end_ms);
        if (grid_floor(grid, at_ms) == at_ms) {
            return at_ms;
        }
    }
}

int64_t grid_end(const struct grid *grid, int64_t start_ms)
{
    if (!grid_has_windows(grid) ||
        (grid->every_ms == grid->size_ms && grid_floor(grid, start_ms) == start_ms)) {
        return grid_next(grid, start_ms);
    }
    if (grid->size_ms % DAY_MS == 0) {
        int64_t local_ms = start_ms + zone_period_at(grid->zone, start_ms).offset_ms;
        bool on_grid = grid_floor(grid, start_ms) == start_ms;
        return first_instant(grid, local_add(grid, on_grid ? local_floor(grid, local_ms) : local_ms,
                                             grid->size_months, grid->size_ms));
    }
    return start_ms + grid->size_ms;
}

int64_t grid_start_for_end(const struct grid *grid, int64_t end_ms)
{
    int64_t start_ms = grid_first(grid, end_ms - 1);
    return grid_end(grid, start_ms) == end_ms ? start_ms
                                              : local_add(grid, end_ms, -grid->size_months, -grid->size_ms);
}

int64_t grid_first(const struct grid *grid, int64_t time_ms)
{
    int64_t start_ms = grid_floor(grid, time_ms);
    while (grid->every_ms != grid->size_ms) {
        int64_t earlier_ms = grid_floor(grid, start_ms - 1);
        if (grid_end(grid, earlier_ms) <= time_ms) {
            break;
        }
        start_ms = earlier_ms;
    }
    return start_ms;
}

struct grid grid_through(const struct grid *grid, int64_t start_ms)
{
    struct grid shifted = *grid;
    shifted.zone = NULL;
    shifted.offset_ms = 0;
    int64_t before_ms = local_floor(&shifted, start_ms);
    int64_t after_ms = local_next(&shifted, before_ms);
    shifted.offset_ms = start_ms - (start_ms - before_ms > after_ms - start_ms ? after_ms : before_ms);
    return shifted;
}

static const char *length_text(struct arena *arena, int months, int64_t length_ms)
{
    return length_ms == 0     ? "none"
           : months == 0      ? calendar_duration_text(arena, length_ms)
           : months % 12 == 0 ? arena_printf(arena, "%dy", months / 12)
                              : arena_printf(arena, "%dmo", months);
}

const char *grid_size_text(struct arena *arena, const struct grid *grid)
{
    return length_text(arena, grid->size_months, grid->size_ms);
}

const char *grid_every_text(struct arena *arena, const struct grid *grid)
{
    return length_text(arena, grid->every_months, grid->every_ms);
}
