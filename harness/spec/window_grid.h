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

/* A zeroed grid has no windows: its one cell for each group covers all time. */
struct grid {
    int64_t size_ms;
    int64_t every_ms;  /* equal to the size if the windows tumble */
    int64_t offset_ms; /* shifts the grid from local midnight of 1 January 1970 */
    const struct zone *zone;
};

static inline bool grid_has_windows(const struct grid *grid)
{
    return grid->size_ms > 0;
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

#endif
