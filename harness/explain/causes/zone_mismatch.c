/* A wrong zone shifts the grid, the events or the labels. All come to this: the row labelled S holds the
 * events from S + shift. One row is tested against every shift, and only those that fit it are tried in full.
 */
#include "explain/alternative_windows.h"

#define SHIFT_STEP_MS (15 * MINUTE_MS)
enum {
    STEPS_EACH_WAY = 56,
    SHIFT_COUNT = 2 * STEPS_EACH_WAY + 1,
    FULL_TRIALS_MAX = 6
};

struct shift_probe {
    const struct metric *metric;
    struct cell cell;
    struct total totals[SHIFT_COUNT][MEASURES_MAX];
};

static int64_t shift_of(int index)
{
    /* Smallest first: 0, +1, -1, +2... */
    return (index % 2 == 1 ? (index + 1) / 2 : -index / 2) * SHIFT_STEP_MS;
}

static bool add_entry(void *context, const struct ledger_entry *entry, struct error *error)
{
    (void)error;
    struct shift_probe *probe = context;
    for (int i = 0; entry->group == probe->cell.group && entry_counts(entry) && i < SHIFT_COUNT; i++) {
        int64_t time_ms = entry->time_ms - shift_of(i);
        for (size_t j = 0; time_ms >= probe->cell.window.start_ms && time_ms < probe->cell.window.end_ms &&
                           j < probe->metric->measure_count;
             j++) {
            if (!total_add(&probe->totals[i][j], probe->metric->measures[j].kind, entry->values[j])) {
                break; /* This shift then fails to fit, which is all that is asked of it. */
            }
        }
    }
    return true;
}

static bool fits(const struct shift_probe *probe, int shift, const struct decimal *published)
{
    bool any = false;
    for (size_t i = 0; i < probe->metric->measure_count; i++) {
        const struct measure *measure = &probe->metric->measures[i];
        any |= probe->totals[shift][i].count > 0;
        if (measure->kind != MEASURE_COUNT_DISTINCT &&
            total_compare(&probe->totals[shift][i], measure, published[i]) == DIFFERS) {
            return false;
        }
    }
    return any;
}

/* In sparse traffic, every shift up to `farthest_ms` may fit as well. */
static bool try_shift(struct explainer *explainer, int64_t start_ms, int64_t shift_ms, int64_t farthest_ms,
                      struct error *error)
{
    struct arena *arena = &explainer->comparison->analysis->arena;
    const struct grid *grid = &explainer->comparison->metric->grid;
    struct alternative alternative = {*grid, .shift_ms = shift_ms, .tries = SHIFT_COUNT, .least_percent = 70};
    const char *amount = calendar_duration_text(arena, llabs(shift_ms));
    if (farthest_ms != shift_ms) {
        amount = llabs(farthest_ms) == STEPS_EACH_WAY * SHIFT_STEP_MS
                     ? arena_printf(arena, "at least %s", amount)
                     : arena_printf(arena, "between %s and %s", amount,
                                    calendar_duration_text(arena, llabs(farthest_ms)));
    }
    alternative.detail =
        arena_printf(arena,
                     "each row holds the events of %s %s than its label says, as when a local time is taken "
                     "for UTC or the reverse",
                     amount, shift_ms > 0 ? "later" : "earlier");
    if (shift_ms == 12 * HOUR_MS) {
        alternative.detail =
            arena_printf(arena, "%s, or the hour is written on a 12-hour clock", alternative.detail);
    }
    if (grid_floor(grid, start_ms) != start_ms) {
        alternative.grid = grid_through(grid, start_ms);
        int64_t offset_ms = -alternative.grid.offset_ms;
        if (shift_ms == 0) {
            alternative.detail = arena_printf(
                arena, "the rows fit windows cut in %s, and the contract cuts them in %s",
                offset_ms == 0 ? "UTC" : zone_name(zone_fixed(arena, offset_ms)), zone_name(grid->zone));
        }
    }
    return alternative_try(explainer, &cause_zone_mismatch, &alternative, error);
}

/* The wrong row in the middle, since those at the ends may be cut short. INTERNER_ABSENT if there is none. */
static uint32_t pick_row(const struct comparison *comparison)
{
    LIST(uint32_t) rows = {0};
    for (uint32_t i = 0; i < comparison->cells.count; i++) {
        const struct compared_cell *compared = &comparison->cells.items[i];
        if (cell_awaits_cause(compared) && compared->current != NULL) {
            LIST_PUSH(rows, i);
        }
    }
    uint32_t row = rows.count > 0 ? rows.items[rows.count / 2] : INTERNER_ABSENT;
    free(rows.items);
    return row;
}

/* The zone's other offset within a year of the time; its own if the clocks do not change. */
static int64_t other_offset(const struct zone *zone, int64_t time_ms)
{
    struct zone_period period = zone_period_at(zone, time_ms);
    int64_t other_ms = period.start_ms > time_ms - 366 * DAY_MS ? period.start_ms - 1
                       : period.end_ms < time_ms + 366 * DAY_MS ? period.end_ms
                                                                : time_ms;
    return zone_period_at(zone, other_ms).offset_ms;
}

/* A fixed offset is right for half the year, so the shift of one row does not hold for the others. */
static bool try_daylight_saving(struct explainer *explainer, struct window window, struct error *error)
{
    struct arena *arena = &explainer->comparison->analysis->arena;
    const struct grid *grid = &explainer->comparison->metric->grid;
    const int64_t offsets_ms[] = {other_offset(grid->zone, window.start_ms),
                                  zone_period_at(grid->zone, window.start_ms).offset_ms};
    bool ok = true;
    for (size_t i = 0; ok && offsets_ms[0] != offsets_ms[1] && i < COUNT_OF(offsets_ms); i++) {
        const struct zone *fixed = zone_fixed(arena, offsets_ms[i]);
        struct alternative moved = {*grid, .tries = 4, .least_rows = 2, .least_percent = 70};
        moved.detail = arena_printf(arena,
                                    "the rows fit windows cut at %s all year, but the clocks of %s change "
                                    "for daylight saving",
                                    zone_name(fixed), zone_name(grid->zone));
        struct alternative labelled = moved;
        moved.grid.zone = labelled.clock = fixed;
        ok = alternative_try(explainer, &cause_zone_mismatch, &moved, error) &&
             alternative_try(explainer, &cause_zone_mismatch, &labelled, error);
    }
    int64_t excess_ms = llabs(window.end_ms - window.start_ms - grid->size_ms);
    return ok &&
           (excess_ms == 0 || grid->size_months > 0 ||
            alternative_try(
                explainer, &cause_zone_mismatch,
                &(struct alternative){
                    *grid, .bounds = BOUNDS_FIXED_LENGTH, .least_percent = 70,
                    .detail = "the rows fit windows of a fixed length, but one in which the clocks change "
                              "for daylight saving is longer or shorter"},
                error));
}

static bool explain_metric(struct explainer *explainer, struct error *error)
{
    const struct comparison *comparison = explainer->comparison;
    uint32_t row = pick_row(comparison);
    if (row == INTERNER_ABSENT || !grid_has_windows(&comparison->metric->grid)) {
        return true;
    }
    struct shift_probe *probe = memory_new(1, sizeof *probe);
    probe->metric = comparison->metric;
    probe->cell = comparison->expected.cells.items[row];
    bool ok = try_daylight_saving(explainer, probe->cell.window, error) &&
              wrong_groups_walk(&explainer->wrong_groups, add_entry, probe, error);
    for (int i = probe->cell.events > 0, trials = 0; ok && i < SHIFT_COUNT && trials < FULL_TRIALS_MAX; i++) {
        if (!comparison->cells.items[row].explained &&
            fits(probe, i, comparison_published(comparison, row))) {
            int farthest = i;
            while (i > 0 && farthest + 2 < SHIFT_COUNT &&
                   fits(probe, farthest + 2, comparison_published(comparison, row))) {
                farthest += 2;
            }
            trials++;
            ok = try_shift(explainer, probe->cell.window.start_ms, shift_of(i), shift_of(farthest), error);
        }
    }
    free(probe);
    return ok;
}

const struct cause cause_zone_mismatch = {
    .name = "zone_mismatch",
    .title = "periods were cut in another time zone",
    .summary = "windows were cut, or labelled, in another time zone",
    .remedy = "Give the engine the contract's zone; if only the labels are local, set zone: on window_start "
              "in the pipeline file.",
    .explain_metric = explain_metric,
};
