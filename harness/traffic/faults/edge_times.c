#include "traffic/edges/run.h"

enum {
    MOMENTS_MAX = 12,
    BOUNDARIES_PER_MOMENT = 4,
    /* A kill finds rows that are committed and not yet delivered only if it comes within milliseconds. */
    KILLS = 3,
    /* Engines differ by a millisecond on when a window closes. */
    MARGIN_MS = 2
};

#define RESTATED_AFTER_MS (35 * DAY_MS)

enum time_kind {
    CALENDAR,
    LATENESS,
    RESTART,
    MUCH_LATER
};

static const char *const kind_names[] = {"calendar", "lateness", "restart", "much_later", NULL};

static const struct key keys[] = {EDGE_KEY_KINDS(kind_names), {0}};

struct moment {
    int64_t time_ms;
    const char *label;
};

/* In the contract's zone. 30 December is in week 1 of the next year, as it is in 2024, in three years of
 * seven. */
static const struct date {
    int month, day, hour;
    const char *label;
} dates[] = {
    {2, 29, 0, "events around the start of a leap day"},      {3, 1, 0, "events around the end of February"},
    {5, 1, 0, "events around the end of a month of 30 days"}, {7, 15, 12, "events around noon"},
    {8, 1, 0, "events around the end of a month of 31 days"}, {1, 1, 0, "events around New Year"},
};

static bool has_windows(const struct contract *contract)
{
    bool found = false;
    for (size_t i = 0; i < contract->metric_count; i++) {
        found |= grid_has_windows(&contract->metrics[i].grid);
    }
    return found;
}

static bool sends(const struct edge_run *run, enum time_kind kind)
{
    const struct setup *setup = run->fault.plan->setup;
    return edge_wants(run, kind) &&
           (kind == CALENDAR ||
            (kind == RESTART ? pipeline_can_restart(setup->pipeline) : has_windows(setup->contract)));
}

static const char *fit(struct fault *fault)
{
    struct edge_run *run = (struct edge_run *)fault;
    const char *reason = edge_fit(run);
    return reason != NULL || sends(run, CALENDAR) || sends(run, LATENESS) || sends(run, RESTART) ||
                   sends(run, MUCH_LATER)
               ? reason
           : edge_wants(run, RESTART) ? EDGE_CANNOT_RESTART
                                      : "no metric has windows, so no event is late";
}

static int64_t next_date_ms(const struct date *date, const struct zone *zone, int64_t after_ms)
{
    for (struct civil civil = {calendar_split(after_ms).year, date->month, date->day, date->hour};;
         civil.year++) {
        int64_t local_ms = 0;
        if (calendar_join(&civil, &local_ms) && zone_to_utc(zone, local_ms) > after_ms) {
            return zone_to_utc(zone, local_ms);
        }
    }
}

/* The next two changes of the zone's clocks, if those come within a year and are not listed yet. */
static void add_clock_changes(struct moment *moments, size_t *count, const struct zone *zone,
                              int64_t after_ms)
{
    struct zone_period period = zone_period_at(zone, after_ms);
    for (int i = 0; i < 2 && *count < MOMENTS_MAX && period.end_ms < after_ms + 366 * DAY_MS; i++) {
        struct zone_period next = zone_period_at(zone, period.end_ms);
        bool is_listed = false;
        for (size_t j = 0; j < *count; j++) {
            is_listed |= moments[j].time_ms == period.end_ms;
        }
        if (!is_listed) {
            moments[(*count)++] =
                (struct moment){period.end_ms, next.offset_ms > period.offset_ms
                                                   ? "events around the day when the clocks go forward"
                                                   : "events around the day when the clocks go back"};
        }
        period = next;
    }
}

static size_t list_moments(const struct plan_state *plan, struct moment *moments)
{
    const struct contract *contract = plan->contract;
    const struct zone *home = NULL;
    size_t count = COUNT_OF(dates);
    for (size_t i = 0; i < contract->metric_count + contract->input_count; i++) {
        const struct zone *zone = i < contract->metric_count
                                      ? contract->metrics[i].drill_grid.zone
                                      : plan->inputs[i - contract->metric_count].precision.zone;
        home = home != NULL ? home : zone;
        add_clock_changes(moments, &count, zone, plan->clock_ms);
    }
    for (size_t i = 0; i < COUNT_OF(dates); i++) {
        moments[i] = (struct moment){next_date_ms(&dates[i], home, plan->clock_ms), dates[i].label};
    }
    memory_sort(moments, count, sizeof *moments, memory_order_int64);
    return count;
}

/* Events on both sides of the boundaries near the moment, and in the hours around it, which may be repeated.
 */
static bool send_moment(struct edge_run *run, const struct moment *moment, struct error *error)
{
    struct plan_state *plan = run->fault.plan;
    LIST(int64_t) times = {0};
    for (int64_t offset_ms = -HOUR_MS / 2; offset_ms < HOUR_MS; offset_ms += HOUR_MS) {
        LIST_PUSH(times, moment->time_ms + offset_ms);
    }
    for (size_t i = 0; i < plan->contract->metric_count; i++) {
        const struct grid *grid = &plan->contract->metrics[i].drill_grid;
        int64_t boundary_ms = grid_floor(grid, grid_floor(grid, moment->time_ms) - 1);
        for (int j = 0; j < BOUNDARIES_PER_MOMENT; j++, boundary_ms = grid_next(grid, boundary_ms)) {
            LIST_PUSH(times, boundary_ms - grid->every_ms / 48);
            LIST_PUSH(times, boundary_ms - 1);
            LIST_PUSH(times, boundary_ms);
        }
    }
    LIST_SORT(times, memory_order_int64);
    /* Long windows put moments so close that one's events go on in the windows of the last. */
    bool ok = (run->from != NULL && times.items[0] <= plan->clock_ms) ||
              edge_case_begin(run, plan->inputs, moment->label, NULL, error);
    for (size_t i = 0; ok && i < times.count; i++) {
        ok = time_round_down(plan->precision, times.items[i]) <= plan->clock_ms ||
             edge_send_everywhere(run, times.items[i], false, error);
    }
    free(times.items);
    return ok;
}

static bool send_calendar(struct edge_run *run, struct error *error)
{
    struct moment moments[MOMENTS_MAX] = {0};
    size_t count = list_moments(run->fault.plan, moments);
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        ok = send_moment(run, &moments[i], error);
    }
    return ok;
}

/* Begins a case, and gives a window of the metric that starts no earlier, with an event in each cell. */
static bool fill_window(struct edge_run *run, const struct metric *metric, const char *label,
                        int64_t *start_ms, int64_t *end_ms, struct error *error)
{
    struct plan_state *plan = run->fault.plan;
    if (!edge_case_begin(run, &plan->inputs[metric->input->index], label, NULL, error)) {
        return false;
    }
    int64_t boundary_ms = grid_next(&metric->drill_grid, run->start_ms - 1);
    *start_ms = time_round_up(plan->precision, boundary_ms);
    *end_ms = grid_end(&metric->drill_grid, boundary_ms);
    /* Late events have the first instant. One that shared it with these might be lost as a duplicate. */
    int64_t time_ms = *start_ms + plan->precision.step_ms;
    return edge_send_everywhere(run, time_ms < *end_ms ? time_ms : *start_ms, false, error);
}

/* A window's first and last instants, as late as they may come and still count. Then the first of the next
 * window, which may have had no event. */
static bool send_last_moment(struct edge_run *run, const struct metric *metric, int64_t wait_ms,
                             const char *what, struct error *error)
{
    struct plan_state *plan = run->fault.plan;
    const char *label = arena_printf(&plan->arena, "late events %s of %s", what, metric->name);
    int64_t start_ms = 0;
    int64_t end_ms = 0;
    if (!fill_window(run, metric, label, &start_ms, &end_ms, error)) {
        return false;
    }
    int64_t last_ms = GREATER(end_ms + wait_ms - MARGIN_MS, start_ms);
    return edge_send_everywhere(run, last_ms, false, error) && edge_sync(run, error) &&
           edge_send_everywhere(run, start_ms, true, error) &&
           edge_send_everywhere(run, GREATER(LESSER(end_ms - 1, last_ms), start_ms), true, error) &&
           (last_ms <= end_ms ||
            edge_send_everywhere(run, time_round_up(plan->precision, end_ms), true, error));
}

static bool send_lateness(struct edge_run *run, struct error *error)
{
    const struct contract *contract = run->fault.plan->contract;
    bool ok = true;
    for (const struct metric *metric = contract->metrics;
         ok && metric < contract->metrics + contract->metric_count; metric++) {
        const struct lateness *lateness = &metric->lateness;
        bool has_horizon = lateness->horizon_ms > 0;
        ok =
            !grid_has_windows(&metric->grid) ||
            (send_last_moment(run, metric, lateness->allowed_ms, "just inside the allowed lateness", error) &&
             (lateness->policy != LATENESS_RESTATE ||
              send_last_moment(run, metric, has_horizon ? lateness->horizon_ms : RESTATED_AFTER_MS,
                               has_horizon ? "just inside the horizon" : "five weeks after their window",
                               error)));
    }
    return ok;
}

/* By then a pipeline may have forgotten that the window closed, or take it for the one that is open at the
 * same time of day. */
static bool send_much_later(struct edge_run *run, const struct metric *metric, struct error *error)
{
    static const int64_t delays_ms[] = {DAY_MS, 7 * DAY_MS, RESTATED_AFTER_MS};
    struct plan_state *plan = run->fault.plan;
    const char *label = arena_printf(&plan->arena, "events that are days or weeks late for %s", metric->name);
    int64_t start_ms = 0;
    int64_t end_ms = 0;
    bool ok = fill_window(run, metric, label, &start_ms, &end_ms, error);
    for (size_t i = 0; ok && i < COUNT_OF(delays_ms); i++) {
        int64_t late_ms =
            LESSER(start_ms + (int64_t)(i + 2) * plan->precision.step_ms, GREATER(end_ms - 1, start_ms));
        int64_t now_ms = late_ms + delays_ms[i];
        /* Twice, since a pipeline may clear old windows only once its watermark has moved. */
        for (int64_t round = 0; ok && round < 2; round++) {
            ok = edge_send_everywhere(run, now_ms + round * plan->precision.step_ms, false, error) &&
                 edge_sync(run, error);
        }
        ok = ok && edge_send_everywhere(run, late_ms, true, error);
    }
    return ok;
}

static bool send_each_much_later(struct edge_run *run, struct error *error)
{
    const struct contract *contract = run->fault.plan->contract;
    bool ok = true;
    for (size_t i = 0; ok && i < contract->metric_count; i++) {
        ok = !grid_has_windows(&contract->metrics[i].grid) ||
             send_much_later(run, &contract->metrics[i], error);
    }
    return ok;
}

/* Earlier windows close first, so that the kill has only this one's rows to lose. */
static bool kill_at_close(struct edge_run *run, const struct metric *metric, bool sends_late,
                          struct error *error)
{
    const char *label =
        sends_late ? "a kill as a window closed, and then late events" : "a kill as a window closed";
    int64_t wait_ms = metric->lateness.allowed_ms + MARGIN_MS;
    int64_t start_ms = 0;
    int64_t end_ms = 0;
    if (!fill_window(run, metric, label, &start_ms, &end_ms, error)) {
        return false;
    }
    int64_t last_ms = GREATER(end_ms - 1, start_ms);
    return edge_send_everywhere(run, start_ms + (last_ms - start_ms) / 10 * 9, false, error) &&
           edge_sync(run, error) && edge_send_everywhere(run, last_ms, false, error) &&
           edge_send_everywhere(run, time_round_up(run->fault.plan->precision, end_ms + wait_ms), false,
                                error) &&
           edge_restart(run, false, error) &&
           (!sends_late || edge_send_everywhere(run, start_ms, true, error));
}

static bool send_restarts(struct edge_run *run, struct error *error)
{
    const struct contract *contract = run->fault.plan->contract;
    bool ok = true;
    for (size_t i = 0; ok && i < KILLS; i++) {
        ok = kill_at_close(run, &contract->metrics[i % contract->metric_count], i == KILLS - 1, error);
    }
    return ok;
}

static bool end(struct fault *fault, struct error *error)
{
    struct edge_run *run = (struct edge_run *)fault;
    return edge_open(run, error) && (!sends(run, LATENESS) || send_lateness(run, error)) &&
           (!sends(run, MUCH_LATER) || send_each_much_later(run, error)) &&
           (!sends(run, RESTART) || send_restarts(run, error)) &&
           (!sends(run, CALENDAR) || send_calendar(run, error)) && edge_close(run, error);
}

const struct fault_kind fault_edge_times = {
    .name = "edge_times",
    .summary = "After the traffic come the calendar's odd days, events that are just in time or weeks late, "
               "and kills as windows close.",
    .keys = keys,
    .size = sizeof(struct edge_run),
    .order = ORDER_FOLLOWS,
    .crashes = true,
    .prepare = edge_prepare,
    .fit = fit,
    .begin = edge_begin,
    .end = end,
    .release = edge_release,
};
