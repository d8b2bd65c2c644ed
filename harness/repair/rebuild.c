#include "repair/rebuild.h"

#include "compare/cell_view.h"
#include "compare/coverage/coverage.h"
#include "compare/rows/row_comparison.h"
#include "compare/rows/row_view.h"

#define DOUBLE_UNITS_LIMIT INT64_C(1000000000000000) /* any 15 digits survive a double */

enum cell_mark {
    MARKED_ACCEPTED = 1,
    MARKED_WRONG = 2,
    MARKED_UNSURE = 4 /* it is wrong, and no events account for that exactly */
};

/* Every window of the cell table, and what the findings say of each cell. */
struct window_candidates {
    LIST(struct rebuilt_window) windows;
    unsigned char *marks;
    bool allows_losses; /* no failure of the whole metric, such as too many drops, overrules an accepted loss
                         */
};

/* An average is cut to what a floating-point column can hold, since it has no exact value anyway. */
static struct decimal shorten_average(const struct total *total, struct decimal average)
{
    for (int scale = average.scale - 1;
         scale >= total->value.scale && decimal_abs(average).units >= DOUBLE_UNITS_LIMIT; scale--) {
        if (!decimal_divide(total->value, total->count, scale, ROUND_HALF_AWAY, &average)) {
            break;
        }
    }
    return average;
}

bool rebuild_figures(const struct rebuild *rebuild, uint32_t cell, struct decimal *figures)
{
    const struct metric *metric = rebuild->comparison->metric;
    struct cell_view view = cell_at(rebuild->comparison, cell);
    if (view.expected_row != NULL) {
        figures[0] = *view.expected_row;
        return view.events > 0;
    }
    /* A right row stays as it is, even if it is only within the tolerance, or is a zero for no events. */
    const struct decimal *right = view.state == CELL_RIGHT ? view.published : NULL;
    const struct decimal *source = right != NULL ? right : cell_expected(&view, figures);
    for (size_t i = 0; source != NULL && i < metric->measure_count; i++) {
        figures[i] = right == NULL && metric->measures[i].kind == MEASURE_AVG
                         ? shorten_average(&view.totals[i], source[i])
                         : source[i];
    }
    return source != NULL;
}

int64_t rebuild_copies(const struct rebuild *rebuild, uint32_t cell)
{
    return rebuild_is_by_key(rebuild) ? row_view_count(rebuild->comparison, cell, false) : 1;
}

static int compare_start(const void *start_ms, const void *item)
{
    return ORDER(*(const int64_t *)start_ms, ((const struct rebuilt_window *)item)->window.start_ms);
}

static struct rebuilt_window *find_window(struct rebuilt_window *windows, size_t count, int64_t start_ms)
{
    return count > 0 ? bsearch(&start_ms, windows, count, sizeof *windows, compare_start) : NULL;
}

bool rebuild_includes(const struct rebuild *rebuild, int64_t start_ms)
{
    return find_window(rebuild->windows.items, rebuild->windows.count, start_ms) != NULL;
}

void rebuild_add_cause(struct text_list *causes, const char *cause, struct arena *arena)
{
    for (size_t i = 0; i < causes->count; i++) {
        if (strcmp(causes->items[i], cause) == 0) {
            return;
        }
    }
    const char **items = arena_new(arena, causes->count + 1, sizeof *items);
    for (size_t i = 0; i < causes->count; i++) {
        items[i] = causes->items[i];
    }
    items[causes->count] = cause;
    *causes = (struct text_list){items, causes->count + 1};
}

static void list_windows(const struct rebuild *rebuild, struct window_candidates *candidates)
{
    const struct comparison *comparison = rebuild->comparison;
    for (uint32_t i = 0; i < cell_count(comparison); i++) {
        struct window window = cell_at(comparison, rebuild->order[i]).key.window;
        size_t count = candidates->windows.count;
        if (count == 0 || candidates->windows.items[count - 1].window.start_ms != window.start_ms) {
            LIST_PUSH(candidates->windows, (struct rebuilt_window){window, i});
        }
        candidates->windows.items[candidates->windows.count - 1].count++;
    }
}

static bool in_range(struct time_range range, int64_t start_ms)
{
    return start_ms >= range.since_ms && start_ms < range.until_ms;
}

static void want_range(struct window_candidates *candidates, struct time_range range)
{
    for (size_t i = 0; i < candidates->windows.count; i++) {
        candidates->windows.items[i].wanted |= in_range(range, candidates->windows.items[i].window.start_ms);
    }
}

static void read_finding(struct rebuild *rebuild, struct window_candidates *candidates,
                         const struct finding *finding)
{
    const struct comparison *comparison = rebuild->comparison;
    bool about_versions = strcmp(finding->check, "versions") == 0;
    if (finding->metric != comparison->metric ||
        (!about_versions && strcmp(finding->check, comparison->check) != 0)) {
        return;
    }
    struct rebuilt_window *window =
        find_window(candidates->windows.items, candidates->windows.count, finding->cell.window.start_ms);
    rebuild_add_cause(window != NULL ? &window->causes : &rebuild->causes, finding->cause, &rebuild->arena);
    if (about_versions) {
        for (size_t i = 0; finding->severity == SEVERITY_FAIL && i < comparison->layout->rebuilt_count; i++) {
            if (comparison->layout->rebuilt[i].since_ms == finding->cell.window.start_ms) {
                want_range(candidates, comparison->layout->rebuilt[i]);
            }
        }
    } else if (window == NULL || finding->cell.group.data == NULL) {
        candidates->allows_losses &= finding->severity != SEVERITY_FAIL;
    } else {
        uint32_t cell = cell_of_finding(comparison, finding);
        if (cell != INTERNER_ABSENT) {
            candidates->marks[cell] |= finding->severity == SEVERITY_ACCEPTED ? MARKED_ACCEPTED
                                       : finding->evidence < EVIDENCE_CANDIDATES
                                           ? MARKED_WRONG
                                           : MARKED_WRONG | MARKED_UNSURE;
        }
    }
}

/* The starts of the windows that the events cover. Rows from before every event show that the snapshot is
 * shorter than the table, even if its offsets begin at 0, as those of a copied topic do; then its first
 * window may be cut too. Nothing overrides this, since --complete is only the user's claim. */
static struct time_range range_with_events(const struct comparison *comparison)
{
    struct time_range range = {INT64_MAX, TIME_NONE};
    int64_t first_row_ms = INT64_MAX;
    for (uint32_t i = 0; i < cell_count(comparison); i++) {
        struct cell_view cell = cell_at(comparison, i);
        const struct decimal *figures = cell.published;
        if (cell.events > 0) {
            range.since_ms = LESSER(range.since_ms, cell.key.window.start_ms);
            range.until_ms = GREATER(range.until_ms, cell.key.window.start_ms + 1);
        } else if (figures != NULL && !comparison_is_zero(comparison->metric, figures)) {
            first_row_ms = LESSER(first_row_ms, cell.key.window.start_ms);
        }
    }
    int64_t first_ms = comparison->coverage->timeline.extent.first_ms;
    if (first_row_ms < range.since_ms && first_ms != TIME_NONE) {
        range.since_ms = first_ms + comparison->metric->lateness.allowed_ms + 1;
    }
    return range;
}

/* Why some of these windows were not judged, if that kept the run from passing. */
static const char *find_unjudged(const struct coverage *coverage, struct time_range range)
{
    for (size_t i = 0; i < coverage->holes.count; i++) {
        const struct hole *hole = &coverage->holes.items[i];
        if (hole->stops_pass && hole->times.start_ms < range.until_ms &&
            (hole->times.end_ms == TIME_NONE || hole->times.end_ms > range.since_ms)) {
            return hole->reason->detail;
        }
    }
    return NULL;
}

static void count_cells(const struct rebuild *rebuild, const struct window_candidates *candidates,
                        struct rebuilt_window *window)
{
    for (size_t i = window->first; i < window->first + window->count; i++) {
        uint32_t cell = rebuild->order[i];
        struct cell_view view = cell_at(rebuild->comparison, cell);
        struct decimal figures[MEASURES_MAX];
        bool has_row = rebuild_figures(rebuild, cell, figures);
        window->rows += has_row;
        window->rows_before += view.current != NULL;
        window->wrong += view.state == CELL_WRONG &&
                         !(candidates->allows_losses && candidates->marks[cell] == MARKED_ACCEPTED);
        if (!view.is_judged && (has_row || view.current != NULL)) {
            window->held = view.state == CELL_PARTIAL ? "the snapshot may lack some of its events"
                           : view.state == CELL_OPEN  ? "some of its cells are still open"
                                                      : "it was not judged";
        } else if (window->held == NULL && ((candidates->marks[cell] & MARKED_UNSURE) != 0 ||
                                            cell_has_conflicting_rows(rebuild->comparison, cell))) {
            window->held = coverage_why_row_may_be_right(rebuild->comparison, cell);
        }
    }
    window->wanted |= window->wrong > 0;
}

/* A range that the pipeline file calls rebuilt must keep one version, so it is rebuilt whole or not at all.
 * Returns whether that changed anything. */
static bool join_range(struct window_candidates *candidates, struct time_range range)
{
    bool wanted = false;
    bool held = false;
    bool changed = false;
    for (size_t i = 0; i < candidates->windows.count; i++) {
        const struct rebuilt_window *window = &candidates->windows.items[i];
        wanted |= in_range(range, window->window.start_ms) && window->wanted;
        held |= in_range(range, window->window.start_ms) && window->held != NULL;
    }
    for (size_t i = 0; wanted && i < candidates->windows.count; i++) {
        struct rebuilt_window *window = &candidates->windows.items[i];
        if (in_range(range, window->window.start_ms) && (!window->wanted || (held && window->held == NULL))) {
            window->wanted = changed = true;
            window->held =
                held && window->held == NULL ? "its `rebuilt` range cannot be rebuilt whole" : window->held;
        }
    }
    return changed;
}

static void take_window(struct rebuild *rebuild, const struct rebuilt_window *window)
{
    LIST_PUSH(rebuild->windows, *window);
    rebuild->rows += window->rows;
    rebuild->rows_before += window->rows_before;
    for (size_t i = 0; i < window->count; i++) {
        LIST_PUSH(rebuild->cells, rebuild->order[window->first + i]);
    }
    for (size_t i = 0; i < window->causes.count; i++) {
        rebuild_add_cause(&rebuild->causes, window->causes.items[i], &rebuild->arena);
    }
}

static void choose_windows(struct rebuild *rebuild, struct window_candidates *candidates,
                           const struct rebuild_choice *choice)
{
    const struct comparison *comparison = rebuild->comparison;
    struct time_range with_events = range_with_events(comparison);
    for (size_t i = 0; i < candidates->windows.count; i++) {
        struct rebuilt_window *window = &candidates->windows.items[i];
        count_cells(rebuild, candidates, window);
        const char *not_whole = coverage_why_not_whole(comparison, window->window);
        window->held = not_whole != NULL ? not_whole : window->held;
        if (window->held == NULL && !in_range(with_events, window->window.start_ms)) {
            window->held = "the table reaches further than the snapshot's events";
        }
        window->wanted = (window->wanted || (choice->all && window->held == NULL)) &&
                         in_range(choice->range, window->window.start_ms);
    }
    for (bool changed = true; changed;) {
        changed = false;
        for (size_t i = 0; i < comparison->layout->rebuilt_count; i++) {
            changed |= join_range(candidates, comparison->layout->rebuilt[i]);
        }
    }
    for (size_t i = 0; i < candidates->windows.count; i++) {
        const struct rebuilt_window *window = &candidates->windows.items[i];
        if (window->wanted && window->held == NULL) {
            take_window(rebuild, window);
        } else if (window->wanted) {
            LIST_PUSH(rebuild->held, *window);
        }
        for (size_t j = 0; !window->wanted && window->wrong == 0 && j < window->count; j++) {
            rebuild->accepted += cell_at(comparison, rebuild->order[window->first + j]).state == CELL_WRONG;
        }
    }
}

static bool choose_version(struct rebuild *rebuild, const struct rebuild_choice *choice, struct error *error)
{
    const struct comparison *comparison = rebuild->comparison;
    if (comparison->layout->version_path == NULL) {
        return decimal_is_null(choice->version) ||
               error_set(error,
                         "--version: the rows of %s have no version; name its field with --set "
                         "pipeline.results.%s.version=FIELD",
                         comparison->metric->name, comparison->metric->name);
    }
    struct decimal greatest =
        rebuild_is_by_key(rebuild) ? comparison->rows->published.greatest_version : decimal_of(0);
    for (uint32_t i = 0; i < cell_count(comparison); i++) {
        for (const struct published_row *row = cell_at(comparison, i).newest; row != NULL;
             row = row->earlier) {
            if (!decimal_is_null(row->version) && decimal_compare(row->version, greatest) > 0) {
                greatest = row->version;
            }
        }
    }
    if (!decimal_is_null(choice->version)) {
        rebuild->version = choice->version;
        return decimal_compare(choice->version, greatest) > 0 ||
               error_set(error, "--version must be later than every version that was published");
    }
    int64_t step = choice->version_is_time ? SECOND_MS : 1;
    struct decimal steps;
    return (decimal_divide(greatest, step, 0, ROUND_DOWN, &steps) &&
            decimal_add(steps, decimal_of(1), &steps) &&
            decimal_multiply(steps, decimal_of(step), &rebuild->version)) ||
           error_set(error, "overflow: no version of %d digits is later than those that were published",
                     DECIMAL_DIGITS_MAX);
}

bool rebuild_plan(struct rebuild *rebuild, const struct comparison *comparison,
                  const struct rebuild_choice *choice, struct error *error)
{
    const struct analysis *analysis = comparison->analysis;
    *rebuild = (struct rebuild){comparison, .version = DECIMAL_NULL};
    if (analysis->unfinished != NULL) {
        return error_set(error, "%s cannot be used for a repair: %s", packet_path(analysis->packet),
                         analysis->unfinished);
    }
    rebuild->order = cell_order(comparison);
    rebuild->unjudged = find_unjudged(comparison->coverage, choice->range);
    if (rebuild_is_by_key(rebuild)) {
        rebuild_choose_keys(rebuild, choice);
        return choose_version(rebuild, choice, error);
    }
    if (facts_text(analysis->facts, META_SAMPLE) != NULL) {
        return error_set(error,
                         "%s judges only a sample of the groups, and windows are rebuilt whole; reconcile "
                         "again without --sample",
                         packet_path(analysis->packet));
    }
    struct window_candidates candidates = {.marks = memory_new(cell_count(comparison), 1),
                                           .allows_losses = true};
    list_windows(rebuild, &candidates);
    for (size_t i = 0; i < analysis->findings.count; i++) {
        read_finding(rebuild, &candidates, &analysis->findings.items[i]);
    }
    choose_windows(rebuild, &candidates, choice);
    free(candidates.windows.items);
    free(candidates.marks);
    return choose_version(rebuild, choice, error);
}

void rebuild_release(struct rebuild *rebuild)
{
    free(rebuild->order);
    free(rebuild->windows.items);
    free(rebuild->held.items);
    free(rebuild->cells.items);
    arena_free(&rebuild->arena);
    *rebuild = (struct rebuild){0};
}
