#include "drill/crossing.h"

struct crossing crossing_of(const struct contract *contract, int64_t early_ms)
{
    return (struct crossing){contract, early_ms, TIME_NONE};
}

static int64_t next_closing(const struct grid *grid, int64_t delay_ms, int64_t time_ms)
{
    return grid_end(grid, grid_first(grid, time_ms - delay_ms)) + delay_ms;
}

bool crossing_passes(struct crossing *crossing, int64_t time_ms)
{
    if (time_ms == TIME_NONE || time_ms < crossing->next_ms) {
        return false;
    }
    bool first = crossing->next_ms == TIME_NONE;
    crossing->next_ms = INT64_MAX;
    for (size_t i = 0; i < crossing->contract->metric_count; i++) {
        const struct metric *metric = &crossing->contract->metrics[i];
        int64_t limit_ms = lateness_limit_ms(&metric->lateness);
        const int64_t delays_ms[] = {metric->lateness.allowed_ms,
                                     limit_ms != INT64_MAX ? limit_ms : metric->lateness.allowed_ms};
        for (size_t j = 0; j < COUNT_OF(delays_ms); j++) {
            int64_t point_ms = next_closing(&metric->grid, delays_ms[j] - crossing->early_ms, time_ms);
            crossing->next_ms = LESSER(crossing->next_ms, point_ms);
        }
    }
    return !first;
}
