/* Where windows begin and end.
 *
 * A window begins whenever the zone's clocks show a multiple of the step. So a repeated hour begins a window
 * twice, a local day is 23 or 25 hours, and a beginning that the clocks skip falls at the moment of the skip.
 * The reference pipeline must not use this file: its agreement with the judge would then prove nothing. */
#ifndef SPEC_WINDOW_GRID_H
#define SPEC_WINDOW_GRID_H

#include "base/zone.h"

enum {
    WINDOWS_PER_EVENT_MAX = 1440
};

#define MONTH_MS_MAX (31 * DAY_MS)

/* A zeroed grid has no windows: its one cell for each group covers all time. Every function below gives
 * TIME_NONE for its beginning, and TIME_NEVER for its end and for the next beginning. */
struct grid {
    int64_t size_ms;
    int64_t every_ms;  /* equal to the size if the windows tumble */
    int64_t offset_ms; /* shifts the grid from local midnight of 1 January 1970 */
    const struct zone *zone;
    /* Calendar windows count in months, and their size_ms and every_ms take each month for the longest. */
    int size_months, every_months, offset_months;
};

static inline bool grid_has_windows(const struct grid *grid)
{
    return grid->size_ms > 0;
}

/* The most windows that hold one time. */
static inline int64_t grid_overlap(const struct grid *grid)
{
    return grid_has_windows(grid) ? (grid->size_ms + grid->every_ms - 1) / grid->every_ms : 1;
}

/* The latest beginning at or before the time. */
int64_t grid_floor(const struct grid *grid, int64_t time_ms);

/* The earliest beginning after the time. */
int64_t grid_next(const struct grid *grid, int64_t time_ms);
int64_t grid_end(const struct grid *grid, int64_t start_ms);

/* The beginning of the window with this end. For an end that is off the grid, the end less the size. */
int64_t grid_start_for_end(const struct grid *grid, int64_t end_ms);

/* The beginning of the earliest window that holds the time. */
int64_t grid_first(const struct grid *grid, int64_t time_ms);

/* The same windows in UTC, shifted so that one begins at this time. The shift is its offset_ms. */
struct grid grid_through(const struct grid *grid, int64_t start_ms);

/* As a contract would spell them: 1h30m, 3mo, none. */
const char *grid_size_text(struct arena *arena, const struct grid *grid);
const char *grid_every_text(struct arena *arena, const struct grid *grid);

#endif
