#include "sql/windows.h"

/* A stretch's values. */
enum {
    FIRST_START,
    LAST_START,
    LENGTH
};

struct runs {
    struct stretch *items;
    size_t count, capacity;
};

static void add_windows(struct runs *runs, const struct grid *grid, int64_t first_ms, int64_t last_ms,
                        int64_t length_ms)
{
    int64_t *run = runs->count > 0 ? runs->items[runs->count - 1].values : NULL;
    if (run != NULL && run[LENGTH] == length_ms && run[LAST_START] + grid->every_ms == first_ms) {
        run[LAST_START] = last_ms;
    } else {
        LIST_PUSH(*runs, (struct stretch){.values = {first_ms, last_ms, length_ms}});
    }
}

static void walk(struct runs *runs, const struct grid *grid, int64_t from_ms, int64_t to_ms)
{
    int64_t start_ms = grid_floor(grid, from_ms);
    int64_t earliest_ms = start_ms - calendar_floor(start_ms - TIME_FIRST_MS + grid->size_ms, grid->every_ms);
    add_windows(runs, grid, earliest_ms, start_ms - grid->every_ms, grid->size_ms);
    while (start_ms < to_ms) {
        struct zone_period period = zone_period_at(grid->zone, start_ms);
        int64_t room_ms = LESSER(period.end_ms, TIME_LAST_MS) - 1 - grid->size_ms - start_ms;
        /* Between two changes of the clocks, every window is like the last. */
        bool regular = start_ms > period.start_ms && room_ms > 0;
        int64_t last_ms = start_ms + (regular ? calendar_floor(room_ms, grid->every_ms) : 0);
        add_windows(runs, grid, start_ms, last_ms, grid_end(grid, start_ms) - start_ms);
        start_ms = grid_next(grid, last_ms);
    }
    add_windows(runs, grid, start_ms,
                start_ms + calendar_floor(GREATER(TIME_LAST_MS - start_ms, 0), grid->every_ms),
                grid->size_ms);
}

/* Months differ in length, so each window is listed. An event outside the list stops the query, unless its
 * windows were not asked for. */
static void place_in_months(struct sql_script *script, const struct grid *grid, const char *time,
                            int64_t since_ms, int64_t until_ms)
{
    struct runs runs = {0};
    int64_t from_ms = since_ms != TIME_NONE ? since_ms : LESSER(SQL_FIRST_MS, until_ms - 1);
    int64_t to_ms = until_ms != INT64_MAX ? until_ms : GREATER(SQL_LAST_MS, since_ms + 1);
    for (int64_t start_ms = grid_first(grid, from_ms); start_ms < to_ms;
         start_ms = grid_next(grid, start_ms)) {
        LIST_PUSH(runs, (struct stretch){start_ms, grid_end(grid, start_ms), {start_ms}});
    }
    script_join_stretches(script, "run", time, runs.items, runs.count);
    free(runs.items);
    const char *message =
        "'an event lies outside the years 1970 to 2099; give batch --sql both --since and --until'";
    script_step(script,
                SQL(script, "*, CASE WHEN %s < %lld OR %s >= %lld THEN %s ELSE run_0 END AS start_ms", time,
                    (long long)(since_ms == TIME_NONE ? from_ms : TIME_FIRST_MS), time,
                    (long long)(until_ms == INT64_MAX ? to_ms : TIME_LAST_MS + 1),
                    script_fill(script, script->dialect->fail, message, NULL)),
                "");
}

void windows_place(struct sql_script *script, const struct grid *grid, const char *time, int64_t since_ms,
                   int64_t until_ms)
{
    if (grid->size_months > 0) {
        place_in_months(script, grid, time, since_ms, until_ms);
        return;
    }
    struct runs runs = {0};
    walk(&runs, grid, since_ms != TIME_NONE ? since_ms : LESSER(SQL_FIRST_MS, until_ms - 1),
         until_ms != INT64_MAX ? until_ms : GREATER(SQL_LAST_MS, since_ms + 1));
    for (struct stretch *run = runs.items; run < runs.items + runs.count; run++) {
        run->from_ms = run->values[FIRST_START];
        run->to_ms = run->values[LAST_START] + run->values[LENGTH];
    }
    const int64_t *only = runs.items[0].values;
    if (runs.count > 1) {
        script_join_stretches(script, "run", time, runs.items, runs.count);
    } else {
        script_step(script,
                    SQL(script, "*, %lld AS run_0, %lld AS run_1, %lld AS run_2",
                        (long long)only[FIRST_START], (long long)only[LAST_START], (long long)only[LENGTH]),
                    "");
    }
    free(runs.items);
    const char *every = SQL(script, "%lld", (long long)grid->every_ms);
    const char *last =
        script_fill(script, script->dialect->quotient, SQL(script, "least(%s, run_1) - run_0", time), every);
    const char *first = script_fill(script, script->dialect->quotient,
                                    SQL(script, "greatest(%s - run_2 - run_0 + %s, 0)", time, every), every);
    script_step(script,
                SQL(script, "*, %s AS hop",
                    grid->every_ms == grid->size_ms
                        ? last
                        : script_fill(script, script->dialect->count_up,
                                      SQL(script, "least(%s, %s)", first, last), last)),
                "");
    script_step(script, SQL(script, "*, run_0 + hop * %s AS start_ms", every),
                SQL(script, "WHERE %s < run_0 + hop * %s + run_2", time, every));
}
