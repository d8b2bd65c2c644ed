#include "compare/comparison.h"

#include "base/paged_order.h"
#include "compare/baseline.h"
#include "compare/cell_view.h"
#include "compare/cell_walk.h"
#include "compare/coverage/coverage.h"
#include "compare/published_rows.h"
#include "compare/rows/row_comparison.h"
#include "recompute/panes.h"

enum {
    /* What every walk of the events reads at random, for each cell: its slots, its key and its state. */
    RESIDENT_BYTES_PER_CELL = 90,
    CELLS_PER_REQUEST = 4096
};

const char *const cell_state_names[] = {"left out", "open", "partial", "right", "wrong", NULL};

struct comparison *comparison_new(struct analysis *analysis, size_t metric, enum side side)
{
    const struct metric *definition = &analysis->contract->metrics[metric];
    const char *stream = arena_printf(
        &analysis->arena, "%s%s", side == SIDE_RESULTS ? STREAM_RESULTS : STREAM_BASELINE, definition->name);
    if (facts_stream(analysis->facts, stream) == NULL) {
        return NULL;
    }
    struct comparison *comparison = memory_new(1, sizeof *comparison);
    *comparison = (struct comparison){
        .analysis = analysis,
        .side = side,
        .check = side == SIDE_RESULTS ? "parity" : "baseline",
        .stream = stream,
        .metric_index = metric,
        .metric = definition,
        .layout =
            &(side == SIDE_RESULTS ? analysis->pipeline->results : analysis->pipeline->baselines)[metric],
        .watermark.pipeline = analysis->pipeline,
        .closing = {TIME_NONE, TIME_NONE},
        .arena.pager = analysis->pager,
    };
    cell_table_init(&comparison->expected, analysis->ledger, metric);
    advisor_init(&comparison->advisor, definition);
    comparison->coverage = coverage_new(comparison);
    return comparison;
}

void comparison_free(struct comparison *comparison)
{
    row_comparison_free(comparison->rows);
    cell_table_free(&comparison->expected);
    pager_free(comparison->analysis->pager, comparison->cells.items);
    watermark_release(&comparison->watermark);
    advisor_free(&comparison->advisor);
    coverage_free(comparison->coverage);
    arena_free(&comparison->arena);
    free(comparison);
}

struct compared_cell *comparison_ensure_cell(struct comparison *comparison, uint32_t cell)
{
    while (comparison->cells.count <= cell) {
        PAGED_PUSH(comparison->analysis->pager, comparison->cells, (struct compared_cell){0});
        if (comparison->cells.count % CELLS_PER_REQUEST == 0) {
            pager_allow(comparison->analysis->pager, comparison->cells.count * RESIDENT_BYTES_PER_CELL);
        }
    }
    return &comparison->cells.items[cell];
}

/* The walk that gives the expected cells. */
struct adding {
    struct comparison *comparison;
    struct cell_table *panes; /* NULL if each entry is added to its windows */
};

static bool add_to_windows(struct cell_table *table, const struct cell_walk *walk, struct error *error)
{
    for (size_t i = 0; i < walk->window_count; i++) {
        if (!cell_table_add(table, cell_table_ensure(table, walk->windows[i], walk->entry->group),
                            walk->entry, error)) {
            return false;
        }
    }
    return true;
}

static bool add_entry(void *context, struct cell_walk *walk, struct error *error)
{
    const struct adding *adding = context;
    struct comparison *comparison = adding->comparison;
    const struct ledger_entry *entry = walk->entry;
    bool closing = (entry->marks & MARK_CLOSING) != 0;
    if (closing) {
        struct window *span = &comparison->closing;
        *span = (struct window){span->start_ms == TIME_NONE ? entry->time_ms
                                                            : LESSER(span->start_ms, entry->time_ms),
                                GREATER(span->end_ms, entry->time_ms)};
    }
    timeline_add(&comparison->coverage->timeline, entry);
    for (size_t i = 0; (entry->marks & MARK_UNSETTLED) != 0 && i < walk->window_count; i++) {
        comparison_ensure_cell(comparison,
                               cell_table_ensure(&comparison->expected, walk->windows[i], entry->group))
            ->unsettled = true;
    }
    if (!entry_counts(entry) || walk->window_count == 0) {
        return true;
    }
    if (!closing) {
        advisor_add(&comparison->advisor, comparison->analysis->pipeline, entry, walk->met.greatest_ms,
                    walk->windows[walk->window_count - 1].end_ms);
    }
    struct cell_table *panes = adding->panes;
    return panes == NULL
               ? add_to_windows(&comparison->expected, walk, error)
               : cell_table_add(panes,
                                cell_table_ensure(panes, window_finder_pane(&walk->finder), entry->group),
                                entry, error);
}

static bool set_cell(void *context, const struct cell *cell, const struct total *totals, struct error *error)
{
    (void)error;
    (void)cell_table_set(context, cell, totals);
    return true;
}

static bool add_entries(struct comparison *comparison, struct error *error)
{
    struct cell_table panes;
    cell_table_init(&panes, comparison->analysis->ledger, comparison->metric_index);
    struct adding adding = {comparison, panes_suit(comparison->metric) ? &panes : NULL};
    bool ok =
        cell_walk_run(&(struct cell_walk){comparison, add_entry, &adding, &comparison->watermark}, error) &&
        panes_merge(&panes, set_cell, &comparison->expected, error);
    cell_table_free(&panes);
    if (comparison->expected.cells.count > 0) {
        (void)comparison_ensure_cell(comparison, (uint32_t)comparison->expected.cells.count - 1);
    }
    return ok;
}

const struct decimal *comparison_published(const struct comparison *comparison, uint32_t cell)
{
    const struct published_row *current = comparison->cells.items[cell].current;
    return current != NULL ? current->values : NULL;
}

bool comparison_is_zero(const struct metric *metric, const struct decimal *values)
{
    for (size_t i = 0; i < metric->measure_count; i++) {
        if (values[i].units != 0) {
            return false;
        }
    }
    return true;
}

bool comparison_agrees(const struct comparison *comparison, uint32_t cell)
{
    struct cell_view view = cell_at(comparison, cell);
    return view.published != NULL && !view.repeated && view.current->wrong_end_ms == TIME_NONE &&
           cell_agrees_with(&view, view.published);
}

bool comparison_surplus(const struct comparison *comparison, uint32_t cell, int64_t *surplus)
{
    const struct decimal *published = comparison_published(comparison, cell);
    int64_t events = comparison->expected.cells.items[cell].events;
    if (published == NULL) {
        *surplus = -events;
        return true;
    }
    for (size_t i = 0; i < comparison->metric->measure_count; i++) {
        if (measure_counts_all_events(&comparison->metric->measures[i]) && !decimal_is_null(published[i])) {
            *surplus = figure_as_count(published[i]) - events;
            return true;
        }
    }
    return false;
}

/* Every later pass then reads the cells, their rows, their records and their findings in one order. */
static bool sort_cells(struct comparison *comparison, struct error *error)
{
    struct pager *pager = comparison->analysis->pager;
    uint32_t *order = cell_table_sort(&comparison->expected);
    if (order != NULL) {
        comparison->cells.items = paged_reorder(pager, comparison->cells.items, order,
                                                comparison->cells.count, sizeof *comparison->cells.items);
        comparison->cells.room = comparison->cells.count;
        free(order);
    }
    if (pager_has_spilled(pager)) {
        published_rows_lay_out(comparison);
    }
    return pager_check(pager, error);
}

bool comparison_run(struct comparison *comparison, struct error *error)
{
    const struct analysis *analysis = comparison->analysis;
    if (!(analysis->lacks_events ? baseline_read_expected : add_entries)(comparison, error) ||
        !cell_table_settle(&comparison->expected, error) || !published_rows_read(comparison, error) ||
        !sort_cells(comparison, error) || !coverage_decide(comparison, error)) {
        return false;
    }
    for (uint32_t cell = 0; cell < comparison->cells.count; cell++) {
        struct compared_cell *compared = &comparison->cells.items[cell];
        if (cell_is_judged(compared) && !comparison_agrees(comparison, cell)) {
            /* A gap of our own making is never the pipeline's failure. */
            compared->state = analysis->unfinished != NULL ? CELL_OPEN : CELL_WRONG;
        }
        comparison->states[compared->state]++;
    }
    return true;
}

struct finding comparison_finding(const struct comparison *comparison)
{
    return (struct finding){.check = comparison->check,
                            .metric = comparison->metric,
                            .cell.window.start_ms = TIME_NONE,
                            .evidence = EVIDENCE_NONE};
}

struct finding comparison_cell_finding(const struct comparison *comparison, uint32_t cell)
{
    const struct metric *metric = comparison->metric;
    struct finding finding = comparison_finding(comparison);
    finding.cell = cell_table_key(&comparison->expected, cell);
    finding.observed = comparison_published(comparison, cell);
    finding.cell_count = 1;
    struct cell_view view = cell_at(comparison, cell);
    finding.expected = cell_expected(
        &view, arena_new(&comparison->analysis->arena, metric->measure_count, sizeof(struct decimal)));
    return finding;
}
