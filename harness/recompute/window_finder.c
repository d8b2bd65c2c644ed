#include "recompute/window_finder.h"

#include <assert.h>

enum {
    /* The room on each side, in lengths of a window. */
    REACH = 16
};

static void start_at(struct window_finder *finder, int64_t time_ms)
{
    if (finder->known == NULL) {
        finder->capacity = (size_t)(grid_overlap(&finder->grid) + 2) * 2 * REACH;
        finder->known = memory_new(finder->capacity, sizeof *finder->known);
    }
    int64_t start_ms = grid_floor(&finder->grid, time_ms);
    finder->first = finder->capacity / 2;
    finder->end = finder->first + 1;
    finder->known[finder->first] = (struct window){start_ms, grid_end(&finder->grid, start_ms)};
    finder->ends_are_unordered = false;
}

/* A window that ends by this time shows that all the earlier ones have ended by `time_ms`. Only windows of
 * whole days end by the local clock, and no clock has gone back by more than a day. */
static int64_t surely_ended_ms(const struct grid *grid, int64_t time_ms)
{
    return time_ms - (grid->size_ms % DAY_MS == 0 && grid->every_ms % DAY_MS != 0 ? DAY_MS : 0);
}

/* Until it knows a window that starts after the time, and all that hold it. False if there is no room. */
static bool extend_to(struct window_finder *finder, int64_t time_ms)
{
    const struct grid *grid = &finder->grid;
    struct window *known = finder->known;
    for (; known[finder->first].start_ms <= time_ms; finder->first--) {
        if (finder->first == 0) {
            return false;
        }
        int64_t start_ms = grid_next(grid, known[finder->first].start_ms);
        known[finder->first - 1] = (struct window){start_ms, grid_end(grid, start_ms)};
        finder->ends_are_unordered |= known[finder->first - 1].end_ms < known[finder->first].end_ms;
    }
    for (; known[finder->end - 1].end_ms > surely_ended_ms(grid, time_ms); finder->end++) {
        if (finder->end == finder->capacity) {
            return false;
        }
        int64_t start_ms = grid_floor(grid, known[finder->end - 1].start_ms - 1);
        known[finder->end] = (struct window){start_ms, grid_end(grid, start_ms)};
        finder->ends_are_unordered |= known[finder->end - 1].end_ms < known[finder->end].end_ms;
    }
    return true;
}

static bool is_near(const struct window_finder *finder, int64_t time_ms)
{
    int64_t reach_ms = 2 * (finder->grid.size_ms + finder->grid.every_ms);
    return finder->known != NULL && time_ms - reach_ms < finder->known[finder->first].start_ms &&
           time_ms + reach_ms > finder->known[finder->end - 1].end_ms;
}

/* The last window to start by the time. */
static const struct window *find_latest(const struct window_finder *finder, int64_t time_ms)
{
    const struct window *first = &finder->known[finder->first];
    size_t steps = (size_t)((first->start_ms - time_ms - 1) / finder->grid.every_ms) + 1;
    const struct window *latest = first + LESSER(steps, finder->end - finder->first - 1);
    while (latest->start_ms > time_ms) {
        latest++;
    }
    while (latest[-1].start_ms <= time_ms) {
        latest--;
    }
    return latest;
}

/* There are about as many as for the time before. */
static void count_windows(struct window_finder *finder, const struct window *latest, int64_t time_ms)
{
    size_t count = LESSER(finder->found.count, (size_t)(&finder->known[finder->end - 1] - latest));
    while (count > 0 && latest[count - 1].end_ms <= time_ms) {
        count--;
    }
    while (latest[count].end_ms > time_ms) {
        count++;
    }
    finder->from_ms = GREATER(finder->from_ms, latest[count].end_ms);
    finder->to_ms = count > 0 ? LESSER(finder->to_ms, latest[count - 1].end_ms) : finder->to_ms;
    finder->found.items = latest;
    finder->found.count = count;
}

static void pick_windows(struct window_finder *finder, const struct window *latest, int64_t time_ms)
{
    int64_t ended_ms = surely_ended_ms(&finder->grid, time_ms);
    finder->picked.count = 0;
    for (const struct window *window = latest;; window++) {
        if (window->end_ms > time_ms) {
            finder->to_ms = LESSER(finder->to_ms, window->end_ms);
            LIST_PUSH(finder->picked, *window);
        } else {
            finder->from_ms = GREATER(finder->from_ms, window->end_ms);
        }
        if (window->end_ms <= ended_ms) {
            break;
        }
    }
    finder->found.items = finder->picked.items;
    finder->found.count = finder->picked.count;
}

void window_finder_move(struct window_finder *finder, int64_t time_ms)
{
    static const struct window all_time = {TIME_NONE, TIME_NEVER};
    if (!grid_has_windows(&finder->grid)) {
        *finder = (struct window_finder){finder->grid, {&all_time, 1}, all_time.start_ms, all_time.end_ms};
        return;
    }
    if (!is_near(finder, time_ms) || !extend_to(finder, time_ms)) {
        start_at(finder, time_ms);
        bool has_room = extend_to(finder, time_ms);
        assert(has_room);
    }
    const struct window *latest = find_latest(finder, time_ms);
    finder->from_ms = latest->start_ms;
    finder->to_ms = latest[-1].start_ms;
    (finder->ends_are_unordered ? pick_windows : count_windows)(finder, latest, time_ms);
}

void window_finder_release(struct window_finder *finder)
{
    free(finder->known);
    free(finder->picked.items);
}
