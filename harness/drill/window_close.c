#include "drill/window_close.h"

/* A wait takes a commit of the pipeline's, so there are only so many in a window. */
enum {
    WAITS_WITHOUT_LATENESS = 4,
    WAITS_MAX = 64
};

static int64_t stride_of(const struct metric *metric)
{
    int64_t window_ms = metric->drill_grid.size_ms;
    int64_t lateness_ms = metric->lateness.allowed_ms;
    return GREATER(lateness_ms > 0 ? GREATER(lateness_ms, window_ms / WAITS_MAX)
                                   : window_ms / WAITS_WITHOUT_LATENESS,
                   1);
}

struct window_close window_close_of(const struct contract *contract, int64_t early_ms)
{
    struct window_close closes = {contract, early_ms, TIME_NONE, .greatest_ms = TIME_NONE};
    for (const struct metric *metric = contract->metrics; metric < contract->metrics + contract->metric_count;
         metric++) {
        if (metric->query != NULL && (closes.stride_ms == 0 || stride_of(metric) < closes.stride_ms)) {
            closes.stride_ms = stride_of(metric);
        }
    }
    return closes;
}

static int64_t next_closing(const struct grid *grid, int64_t delay_ms, int64_t time_ms)
{
    return grid_end(grid, grid_first(grid, time_ms - delay_ms)) + delay_ms;
}

static void find_next_window_close(struct window_close *closes, int64_t time_ms)
{
    closes->next_ms = INT64_MAX;
    for (size_t i = 0; i < closes->contract->metric_count; i++) {
        const struct metric *metric = &closes->contract->metrics[i];
        int64_t limit_ms = lateness_limit_ms(&metric->lateness);
        const int64_t delays_ms[] = {metric->lateness.allowed_ms,
                                     limit_ms != INT64_MAX ? limit_ms : metric->lateness.allowed_ms};
        for (size_t j = 0; grid_has_windows(&metric->grid) && j < COUNT_OF(delays_ms); j++) {
            int64_t point_ms = next_closing(&metric->grid, delays_ms[j] - closes->early_ms, time_ms);
            closes->next_ms = LESSER(closes->next_ms, point_ms);
        }
    }
}

bool window_close_passes(struct window_close *closes, int64_t time_ms)
{
    if (time_ms == TIME_NONE) {
        return false;
    }
    bool passes = time_ms >= closes->next_ms && closes->next_ms != TIME_NONE;
    closes->greatest_ms = GREATER(closes->greatest_ms, time_ms);
    if (time_ms >= closes->next_ms) {
        find_next_window_close(closes, time_ms);
    }
    int64_t own_ms = time_ms + closes->stride_ms + 1;
    if (closes->stride_ms > 0 && own_ms > closes->greatest_ms) {
        closes->next_ms = LESSER(closes->next_ms, own_ms);
    }
    return passes;
}
