#include "repair/rebuild.h"

#include "compare/cell_view.h"
#include "compare/coverage/coverage.h"
#include "compare/rows/row_comparison.h"
#include "compare/rows/row_view.h"

#define DOUBLE_UNITS_LIMIT INT64_C(1000000000000000) /* any 15 digits survive a double */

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

struct start_search {
    const struct comparison *comparison;
    int64_t start_ms;
};

static int compare_start(const void *wanted, const void *cell)
{
    const struct start_search *search = wanted;
    int64_t start_ms = cell_at(search->comparison, *(const uint32_t *)cell).key.window.start_ms;
    return ORDER(search->start_ms, start_ms);
}

bool rebuild_includes(const struct rebuild *rebuild, int64_t start_ms)
{
    return rebuild->first_cells.count > 0 &&
           bsearch(&(struct start_search){rebuild->comparison, start_ms}, rebuild->first_cells.items,
                   rebuild->first_cells.count, sizeof(uint32_t), compare_start) != NULL;
}

/* It is spooled as it is, since what it points to lasts as long as the rebuild. */
void rebuild_add_window(struct rebuild *rebuild, const struct rebuilt_window *window)
{
    struct rebuilt_windows *list = window->held == NULL ? &rebuild->windows : &rebuild->held;
    if (window->held == NULL) {
        rebuild->extent.start_ms = list->count == 0 ? window->window.start_ms : rebuild->extent.start_ms;
        rebuild->extent.end_ms = window->window.end_ms;
        rebuild->rows += window->rows;
        rebuild->rows_before += window->rows_before;
    }
    buffer_add(&list->spool.open, (struct span){(const char *)window, sizeof *window});
    spill_end_row(rebuild->spill, &list->spool);
    list->count++;
}

bool rebuild_next_window(const struct rebuild *rebuild, struct spool_reader *reader,
                         struct rebuilt_window *window)
{
    if (!spill_next_row(rebuild->spill, reader)) {
        return false;
    }
    memcpy(window, reader->in.at, sizeof *window);
    reader->in.at += sizeof *window;
    return true;
}

bool rebuild_has_cause(struct text_list causes, const char *cause)
{
    for (size_t i = 0; i < causes.count; i++) {
        if (strcmp(causes.items[i], cause) == 0) {
            return true;
        }
    }
    return false;
}

void rebuild_add_cause(struct text_list *causes, const char *cause, struct arena *arena)
{
    if (rebuild_has_cause(*causes, cause)) {
        return;
    }
    const char **items = arena_new(arena, causes->count + 1, sizeof *items);
    for (size_t i = 0; i < causes->count; i++) {
        items[i] = causes->items[i];
    }
    items[causes->count] = cause;
    *causes = (struct text_list){items, causes->count + 1};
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
    *rebuild = (struct rebuild){comparison,
                                choice->spill,
                                {{&choice->spill->pool}},
                                {{&choice->spill->pool}},
                                .version = DECIMAL_NULL};
    if (analysis->unfinished != NULL) {
        return error_set(error, "%s cannot be used for a repair: %s", packet_path(analysis->packet),
                         analysis->unfinished);
    }
    if (!rebuild_is_by_key(rebuild) && facts_text(analysis->facts, META_SAMPLE) != NULL) {
        return error_set(error,
                         "%s judges only a sample of the groups, and windows are rebuilt whole; reconcile "
                         "again without --sample",
                         packet_path(analysis->packet));
    }
    uint32_t *order = cell_order(comparison);
    rebuild->unjudged = find_unjudged(comparison->coverage, choice->range);
    (rebuild_is_by_key(rebuild) ? rebuild_choose_keys : rebuild_choose_windows)(rebuild, choice, order);
    free(order);
    return spill_check(rebuild->spill, error) && choose_version(rebuild, choice, error);
}

void rebuild_release(struct rebuild *rebuild)
{
    spool_clear(&rebuild->windows.spool);
    spool_clear(&rebuild->held.spool);
    free(rebuild->first_cells.items);
    free(rebuild->cells.items);
    arena_free(&rebuild->arena);
    *rebuild = (struct rebuild){0};
}
