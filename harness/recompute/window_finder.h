/* The windows that hold a time. It remembers those around, so that a step to a nearby time costs the same
 * however many windows overlap. */
#ifndef RECOMPUTE_WINDOW_FINDER_H
#define RECOMPUTE_WINDOW_FINDER_H

#include "recompute/cell_key.h"
#include "spec/window_grid.h"

/* Zero it and set the grid. */
struct window_finder {
    struct grid grid;
    struct {
        const struct window *items; /* latest first; they last until the next move */
        size_t count;
    } found;
    int64_t from_ms, to_ms; /* the times that give the same answer: a pane */

    /* Consecutive windows, latest first, with room on both sides. */
    struct window *known;
    size_t capacity, first, end;
    bool ends_are_unordered;    /* where the clocks go back, a later window may end earlier */
    LIST(struct window) picked; /* those found, if so */
};

void window_finder_move(struct window_finder *finder, int64_t time_ms);
void window_finder_release(struct window_finder *finder);

static inline void window_finder_seek(struct window_finder *finder, int64_t time_ms)
{
    if (time_ms < finder->from_ms || time_ms >= finder->to_ms) {
        window_finder_move(finder, time_ms);
    }
}

static inline struct window window_finder_pane(const struct window_finder *finder)
{
    return (struct window){finder->from_ms, finder->to_ms};
}

#endif
