/* A window's panes are a range that only moves forwards. Nothing is subtracted as it moves, since a least or
 * a greatest value cannot be. The range is kept in two parts: for each pane of the earlier part, the totals
 * from it to the end of that part; and one set of totals for the whole later part. Once the earlier part is
 * used up, the later takes its place. */
#include "recompute/panes.h"

#include "base/clock.h"

struct run_of_panes {
    int64_t events;
    struct total totals[MEASURES_MAX];
};

struct pane_slider {
    struct cell_table *panes;
    size_t width;
    const uint32_t *order;     /* of the panes, by group and then time */
    size_t begin, middle, end; /* in that order: the earlier part, and the later */
    /* From the last pane of the earlier part backwards. */
    LIST(int64_t) suffix_events;
    LIST(struct total) suffix_totals;
    struct run_of_panes later;
    merged_cell_visitor *visit;
    void *context;
};

bool panes_suit(const struct metric *metric)
{
    bool suits = metric->query == NULL && grid_overlap(&metric->grid) > 1;
    for (size_t i = 0; i < metric->measure_count; i++) {
        suits &= metric->measures[i].kind != MEASURE_COUNT_DISTINCT;
    }
    return suits;
}

static const struct cell *pane_at(const struct pane_slider *slider, size_t place)
{
    return &slider->panes->cells.items[slider->order[place]];
}

static bool merge(const struct pane_slider *slider, struct run_of_panes *run, int64_t events,
                  const struct total *totals, struct error *error)
{
    const struct metric *metric = slider->panes->metric;
    run->events += events;
    for (size_t i = 0; i < slider->width; i++) {
        if (!total_merge(&run->totals[i], metric->measures[i].kind, &totals[i])) {
            return measure_refuse_overflow(metric, &metric->measures[i], error);
        }
    }
    return true;
}

static bool merge_pane(const struct pane_slider *slider, struct run_of_panes *run, size_t place,
                       struct error *error)
{
    return merge(slider, run, pane_at(slider, place)->events,
                 cell_table_totals(slider->panes, slider->order[place]), error);
}

static void empty_run(const struct pane_slider *slider, struct run_of_panes *run)
{
    run->events = 0;
    memset(run->totals, 0, slider->width * sizeof *run->totals);
}

static bool turn_over(struct pane_slider *slider, struct error *error)
{
    struct run_of_panes *run = &slider->later;
    empty_run(slider, run);
    slider->suffix_events.count = slider->suffix_totals.count = 0;
    slider->middle = slider->end = GREATER(slider->end, slider->begin + 1);
    for (size_t place = slider->end; place-- > slider->begin;) {
        if (!merge_pane(slider, run, place, error)) {
            return false;
        }
        LIST_PUSH(slider->suffix_events, run->events);
        for (size_t i = 0; i < slider->width; i++) {
            LIST_PUSH(slider->suffix_totals, run->totals[i]);
        }
    }
    empty_run(slider, run);
    return clock_check(error);
}

/* Requires that the window's first pane is the one at `begin`. */
static bool visit_window(struct pane_slider *slider, struct window window, struct error *error)
{
    uint32_t group = pane_at(slider, slider->begin)->group;
    /* Where the clocks go back, a window may end before the one before it. */
    if (slider->end > slider->begin && pane_at(slider, slider->end - 1)->window.start_ms >= window.end_ms) {
        slider->middle = slider->end = slider->begin;
    }
    if (slider->begin >= slider->middle && !turn_over(slider, error)) {
        return false;
    }
    for (; slider->end < slider->panes->cells.count && pane_at(slider, slider->end)->group == group &&
           pane_at(slider, slider->end)->window.start_ms < window.end_ms;
         slider->end++) {
        if (!merge_pane(slider, &slider->later, slider->end, error)) {
            return false;
        }
    }
    size_t suffix = slider->middle - 1 - slider->begin;
    struct run_of_panes whole;
    whole.events = slider->suffix_events.items[suffix];
    memcpy(whole.totals, &slider->suffix_totals.items[suffix * slider->width],
           slider->width * sizeof *whole.totals);
    return merge(slider, &whole, slider->later.events, slider->later.totals, error) &&
           slider->visit(slider->context, &(struct cell){window, group, whole.events}, whole.totals, error);
}

/* Visits the windows whose first pane is the one at `begin`: those that start after the pane before it. */
static bool visit_windows(struct pane_slider *slider, struct error *error)
{
    const struct cell *pane = pane_at(slider, slider->begin);
    const struct cell *before = slider->begin > 0 ? pane_at(slider, slider->begin - 1) : NULL;
    int64_t after_ms = before != NULL && before->group == pane->group ? before->window.start_ms : TIME_NONE;
    struct window_finder *finder = &slider->panes->finder;
    window_finder_seek(finder, pane->window.start_ms);
    size_t count = 0;
    while (count < finder->found.count && finder->found.items[count].start_ms > after_ms) {
        count++;
    }
    bool ok = true;
    for (size_t i = count; ok && i-- > 0;) {
        ok = visit_window(slider, finder->found.items[i], error);
    }
    return ok;
}

static int by_group_and_time(const void *left, const void *right, void *context)
{
    const struct cell *a = (const struct cell *)context + *(const uint32_t *)left;
    const struct cell *b = (const struct cell *)context + *(const uint32_t *)right;
    return a->group != b->group ? ORDER(a->group, b->group) : ORDER(a->window.start_ms, b->window.start_ms);
}

bool panes_merge(struct cell_table *panes, merged_cell_visitor *visit, void *context, struct error *error)
{
    uint32_t *order = memory_new(panes->cells.count, sizeof *order);
    for (uint32_t i = 0; i < panes->cells.count; i++) {
        order[i] = i;
    }
    qsort_r(order, panes->cells.count, sizeof *order, by_group_and_time, panes->cells.items);
    struct pane_slider slider = {panes, panes->metric->measure_count, order, .visit = visit, context};
    bool ok = true;
    for (; ok && slider.begin < panes->cells.count; slider.begin++) {
        ok = visit_windows(&slider, error);
    }
    free(slider.suffix_events.items);
    free(slider.suffix_totals.items);
    free(order);
    return ok;
}
