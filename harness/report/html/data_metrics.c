/* For each comparison: its windows, its heatmap and its plot of arrivals. */
#include "compare/cell_view.h"
#include "compare/rows/row_comparison.h"
#include "report/command_lines.h"
#include "report/html/arrival_plot.h"
#include "report/html/data.h"
#include "report/text/escape.h"

enum {
    METRICS_SHOWN = 8,
    ROWS_MAX = 48,
    COLUMNS_MAX = 96,
    PERIODS_MAX = 1500,
    POINTS_MAX = 3000,
    CELLS_WITH_ALL_IDS = 24,
    /* Naming the events of a right cell means unpacking the packet again, and a plot means a walk of the
     * ledger. Past these counts of events we do none of the first, and only one of the second. */
    LISTED_EVENTS_MAX = 1000000,
    WALKED_EVENTS_MAX = 2000000,
    /* The most that these take, whatever their values. */
    FIGURE_BYTES = 44,
    PERIOD_BYTES = 140,
    TILE_BYTES = 52,
    POINT_BYTES = 56
};

struct metric_chart {
    struct page *page;
    struct buffer *out;
    const struct comparison *comparison;
    const struct metric *metric;
    const char *title;
    size_t budget_bytes;
    struct heatmap heatmap;
    struct arrival_plot arrivals;
};

/* One or more neighbouring windows, over all groups. */
struct chart_period {
    int64_t states[CELL_STATE_COUNT];
    int64_t provisional;
    struct grand_total *judged, *unjudged;
};

static void write_definition(const struct metric_chart *view, const struct grand_totals *totals)
{
    struct buffer *out = view->out;
    const struct metric *metric = view->metric;
    const struct comparison *comparison = view->comparison;
    page_put_name(out, "name", metric->name);
    json_put_boolean(out, "baseline", comparison->side == SIDE_BASELINE);
    page_put_sentence(out, "definition", metric->definition);
    page_put_name(out, "zone", zone_name(metric->grid.zone));
    json_put_integer(out, "size", metric->grid.size_ms);
    json_put_integer(out, "every", metric->grid.every_ms);
    json_put_integer(out, "sizeMonths", metric->grid.size_months);
    json_put_integer(out, "everyMonths", metric->grid.every_months);
    json_put_integer(out, "allowed", metric->lateness.allowed_ms);
    json_put_text(out, "policy", lateness_policy_names[metric->lateness.policy]);
    json_put_integer(out, "rowCount", comparison->row_count);
    json_put_integer(out, "inputs",
                     comparison->rows != NULL ? comparison->rows->truth->inputs_read
                                              : 1U << metric->input->index);
    json_put_integer(out, "rankedBy", (int64_t)ranking_measure(metric));
    json_put_boolean(out, "isPaired", totals->pairs.partners != NULL);
    page_put_sentence(out, "select", command_line_select_metric(&view->page->arena, metric));
    struct buffer paths = {0};
    for (size_t i = 0; i < metric->group_by.count; i++) {
        buffer_separate(&paths, " / ");
        buffer_add_text(&paths, metric->input->fields[metric->group_by.items[i]].path);
    }
    page_put_name(out, "groupBy", buffer_text(&paths));
    const struct text_list *neighbours[] = {&metric->upstream, &metric->downstream};
    for (size_t side = 0; side < COUNT_OF(neighbours); side++) {
        paths.length = 0;
        for (size_t i = 0; i < neighbours[side]->count; i++) {
            buffer_separate(&paths, ", ");
            buffer_add_text(&paths, neighbours[side]->items[i]);
        }
        page_put_sentence(out, side == 0 ? "upstream" : "downstream", buffer_text(&paths));
    }
    buffer_free(&paths);
    json_open(out, "measures", '[');
    for (size_t i = 0; i < metric->measure_count; i++) {
        json_open(out, NULL, '{');
        page_put_name(out, "name", metric->measures[i].name);
        json_put_text(out, "kind", measure_kind_names[metric->measures[i].kind]);
        buffer_add_char(out, '}');
    }
    buffer_add_text(out, "],\"states\":{");
    for (size_t state = 0; state < CELL_STATE_COUNT; state++) {
        json_open(out, cell_state_names[state], '{');
        json_put_integer(out, "cells", comparison->states[state]);
        json_put_integer(out, "events", totals->events[state]);
        buffer_add_char(out, '}');
    }
    buffer_add_char(out, '}');
}

/* Begins an object for `count` windows from `first` on, as far as there are any. */
static void open_span(const struct metric_chart *view, size_t first, size_t count)
{
    const struct heatmap *heatmap = &view->heatmap;
    size_t end = LESSER(first + count, heatmap->windows.count);
    int64_t start_ms = heatmap->windows.items[first].start_ms;
    json_open(view->out, NULL, '{');
    page_put_start(view->out, view->metric, start_ms);
    json_put_integer(view->out, "windows", (int64_t)(end - first));
}

/* A measure that does not add up has a figure only where there is one cell. */
static void put_sides(const struct metric_chart *view, const char *name, const struct grand_total *totals,
                      int64_t cells)
{
    if (cells == 0) {
        return;
    }
    json_open(view->out, name, '[');
    for (size_t i = 0; i < view->metric->measure_count; i++) {
        json_open(view->out, NULL, '[');
        if (!totals[i].overflowed && (cells == 1 || measure_adds_up(&view->metric->measures[i]))) {
            json_put_decimal(view->out, NULL, totals[i].expected);
            json_put_decimal(view->out, NULL, totals[i].published);
        }
        buffer_add_char(view->out, ']');
    }
    buffer_add_char(view->out, ']');
}

static void add_to_period(const struct metric_chart *view, struct chart_period *period,
                          const struct cell_view *cell)
{
    period->states[cell->state]++;
    period->provisional += cell->current != NULL && (cell->current->status == STATUS_PROVISIONAL ||
                                                     cell->current->status == STATUS_STALE);
    for (size_t i = 0; i < view->metric->measure_count; i++) {
        grand_total_add(&(cell->is_judged ? period->judged : period->unjudged)[i],
                        cell_expected_figure(cell, i), cell_published_figure(cell, i));
    }
}

static void write_periods(const struct metric_chart *view)
{
    const struct heatmap *heatmap = &view->heatmap;
    size_t measures = view->metric->measure_count;
    size_t most = LESSER(view->budget_bytes / 4 / (PERIOD_BYTES + 4 * measures * FIGURE_BYTES), PERIODS_MAX);
    size_t each = GREATER((heatmap->windows.count + most - 1) / most, 1);
    size_t count = (heatmap->windows.count + each - 1) / each;
    struct chart_period *periods = memory_new(count, sizeof *periods);
    struct grand_total *totals = memory_new(count * 2 * measures, sizeof *totals);
    for (size_t i = 0; i < count * 2 * measures; i++) {
        totals[i] = GRAND_TOTAL_EMPTY;
    }
    for (size_t i = 0; i < count; i++) {
        periods[i] =
            (struct chart_period){.judged = &totals[i * 2 * measures], &totals[(i * 2 + 1) * measures]};
    }
    for (uint32_t i = 0; count > 0 && i < cell_count(view->comparison); i++) {
        struct cell_view cell = heatmap_cell(heatmap, i);
        if (cell.state != CELL_LEFT_OUT) {
            add_to_period(view, &periods[heatmap_find_window(heatmap, cell.key.window.start_ms) / each],
                          &cell);
        }
    }
    json_open(view->out, "periods", '[');
    for (size_t i = 0; i < count; i++) {
        const int64_t *states = periods[i].states;
        open_span(view, i * each, each);
        for (size_t state = CELL_OPEN; state < CELL_STATE_COUNT; state++) {
            json_put_integer(view->out, cell_state_names[state], states[state]);
        }
        json_put_integer(view->out, "provisional", periods[i].provisional);
        put_sides(view, "judged", periods[i].judged, states[CELL_RIGHT] + states[CELL_WRONG]);
        put_sides(view, "unjudged", periods[i].unjudged, states[CELL_OPEN] + states[CELL_PARTIAL]);
        buffer_add_char(view->out, '}');
    }
    buffer_add_char(view->out, ']');
    if (each > 1) {
        buffer_printf(&view->page->left_out, "%s: the chart adds up its %zu windows %zu at a time.\n",
                      view->title, heatmap->windows.count, each);
    }
    free(periods);
    free(totals);
}

static const char *role_name(unsigned roles)
{
    static const char *const names[] = {"counts", "copy", "superseded", "filtered", "malformed", "aborted"};
    return names[__builtin_ctz(roles | ROLE_ABORTED)];
}

static int lateness_degree(unsigned roles)
{
    return ((roles & ROLE_LATE) != 0) + ((roles & ROLE_PAST_ALLOWED) != 0);
}

static void write_cell(const struct metric_chart *view, const struct tile *tile, bool with_all_ids)
{
    struct buffer *out = view->out;
    const struct metric *metric = view->metric;
    const struct tile_events *list = &view->arrivals.tiles[tile - view->heatmap.tiles];
    struct cell_view cell = heatmap_cell(&view->heatmap, tile->cell);
    json_open(out, arena_printf(&view->page->arena, "%td", tile - view->heatmap.tiles), '{');
    page_put_start(out, metric, cell.key.window.start_ms);
    page_put_group(out, "group", metric, cell.key.group);
    page_put_sentence(
        out, "select",
        command_line_select_cell(&view->page->arena, metric, cell_at(view->comparison, tile->cell).key));
    json_put_text(out, "state", cell_state_names[cell.state]);
    if (cell.current != NULL && cell.current->status != STATUS_UNSTATED) {
        json_put_text(out, "status", row_status_names[cell.current->status]);
    }
    struct decimal expected[MEASURES_MAX];
    page_put_figures(out, "batch", metric, cell_expected(&cell, expected));
    page_put_figures(out, "published", metric, cell.published);
    json_put_integer(out, "eventCount", cell.events);
    json_open(out, "findings", '[');
    for (size_t i = 0; i < tile->finding_count; i++) {
        page_put_finding(view->page, tile->findings[i], with_all_ids);
    }
    buffer_add_text(out, "],\"events\":[");
    for (size_t i = 0; i < list->events.count; i++) {
        const struct plotted_event *event = &list->events.items[i];
        if (event->name == NULL) {
            continue;
        }
        json_open(out, NULL, '[');
        page_put_name(out, NULL, event->name);
        /* On the zone's clock, which may change within the window. */
        json_put_integer(out, NULL,
                         event->time_ms + zone_period_at(metric->grid.zone, event->time_ms).offset_ms -
                             (grid_has_windows(&metric->grid) ? cell.key.window.start_ms : 0));
        json_put_integer(out, NULL, event->partition);
        json_put_text(out, NULL, role_name(event->roles));
        json_put_integer(out, NULL, lateness_degree(event->roles));
        page_put_figures(out, NULL, metric, event->values);
        json_put_integer(out, NULL, event->finding != NULL);
        buffer_add_char(out, ']');
    }
    buffer_add_text(out, "]}");
}

/* The cells behind the tiles take whatever is left of the budget, the worst first. */
static void write_cells(const struct metric_chart *view, size_t end)
{
    const struct heatmap *heatmap = &view->heatmap;
    size_t count = heatmap->worst_first.count;
    json_open(view->out, "cells", '{');
    for (size_t i = 0; i < count; i++) {
        size_t before = view->out->length;
        write_cell(view, heatmap->worst_first.items[i], i < CELLS_WITH_ALL_IDS);
        if (view->out->length > end) {
            view->out->length = before;
            buffer_printf(
                &view->page->left_out,
                "%s: only the worst %zu of the heatmap's %zu squares show their figures when chosen.\n",
                view->title, i, count);
            break;
        }
    }
    buffer_add_char(view->out, '}');
}

static void write_heatmap(const struct metric_chart *view)
{
    struct buffer *out = view->out;
    const struct heatmap *heatmap = &view->heatmap;
    json_open(out, "columns", '[');
    for (size_t i = 0; i < heatmap->column_count; i++) {
        open_span(view, i * heatmap->windows_per_column, heatmap->windows_per_column);
        buffer_add_char(out, '}');
    }
    buffer_add_text(out, "],\"rows\":[");
    for (size_t i = 0; i < heatmap->groups.count; i++) {
        page_put_group(out, NULL, view->metric,
                       interner_key(cell_groups(view->comparison), heatmap->groups.items[i]));
    }
    buffer_add_char(out, ']');
    json_put_integer(out, "otherGroups", (int64_t)heatmap->other_groups);
    json_put_integer(out, "worst",
                     heatmap->worst_first.count > 0 ? heatmap->worst_first.items[0] - heatmap->tiles : 0);
    json_open(out, "tiles", '[');
    for (size_t i = 0; i < heatmap->row_count * heatmap->column_count; i++) {
        const struct tile *tile = &heatmap->tiles[i];
        json_open(out, NULL, '[');
        buffer_printf(out, "%d,%.3g,%.3g,%lld,%lld,%d]", (int)tile->state, tile->error.drift,
                      tile->error.size, (long long)tile->cell_count, (long long)tile->wrong_count,
                      tile->state != TILE_EMPTY && heatmap_cell(heatmap, tile->cell).published == NULL);
    }
    buffer_add_char(out, ']');
    if (heatmap->windows_per_column > 1) {
        buffer_printf(&view->page->left_out,
                      "%s: each column of the heatmap holds %zu windows, and shows its worst cell.\n",
                      view->title, heatmap->windows_per_column);
    }
    if (heatmap->other_groups > 0) {
        buffer_printf(&view->page->left_out,
                      "%s: the %zu groups with the fewest problems share the heatmap's last row.\n",
                      view->title, heatmap->other_groups);
    }
}

static void put_points(struct buffer *out, const char *name, const struct plotted_event *points, size_t count,
                       int64_t seen)
{
    enum {
        ID_BYTES_SHOWN = 24
    };
    json_open(out, name, '{');
    json_put_integer(out, "of", seen);
    json_open(out, "points", '[');
    for (size_t i = 0; i < count; i++) {
        const struct plotted_event *point = &points[i];
        json_open(out, NULL, '[');
        json_put_integer(out, NULL, point->ordinal);
        json_put_integer(out, NULL, point->time_ms);
        json_put_integer(out, NULL, GREATER(point->clock_ms, point->time_ms) - point->time_ms);
        json_put_integer(out, NULL, lateness_degree(point->roles));
        if (point->finding != NULL) {
            json_put(out, NULL);
            escape_script(out, span_of(point->name), ID_BYTES_SHOWN);
            json_put_text(out, NULL, point->finding->cause);
            json_put_integer(out, NULL, point->finding->evidence <= EVIDENCE_EXACT);
        }
        buffer_add_char(out, ']');
    }
    buffer_add_text(out, "]}");
}

static void write_plot(const struct metric_chart *view)
{
    struct buffer *out = view->out;
    const struct arrival_plot *arrivals = &view->arrivals;
    json_open(out, "plot", '{');
    put_points(out, "onTime", arrivals->on_time.kept.items, arrivals->on_time.kept.count,
               arrivals->on_time.seen);
    put_points(out, "late", arrivals->late.kept.items, arrivals->late.kept.count, arrivals->late.seen);
    put_points(out, "named", arrivals->named.items, arrivals->named.count, arrivals->named_count);
    json_open(out, "clocks", '[');
    for (int64_t i = 0; i < WATERMARK_SLICES; i++) {
        if (arrivals->watermarks[i].end_ms != TIME_NONE) {
            json_open(out, NULL, '[');
            json_put_integer(out, NULL, i * arrivals->slice_length + arrivals->slice_length / 2);
            json_put_integer(out, NULL, arrivals->watermarks[i].start_ms);
            json_put_integer(out, NULL, arrivals->watermarks[i].end_ms);
            buffer_add_char(out, ']');
        }
    }
    buffer_add_text(out, "]}");
    if (arrivals->on_time.stride > 1 || arrivals->late.stride > 1) {
        buffer_printf(&view->page->left_out,
                      "%s: the plot of arrivals draws an even sample, %zu of %lld events.\n", view->title,
                      arrivals->on_time.kept.count + arrivals->late.kept.count,
                      (long long)arrivals->on_time.seen + arrivals->late.seen);
    }
}

static void write_charts(struct metric_chart *view, struct row_pairs pairs, bool walks, size_t end)
{
    struct page *page = view->page;
    bool lists_events = page->judgement->analysis->ledger->input_count <= LISTED_EVENTS_MAX;
    struct error error;
    heatmap_build(&view->heatmap, view->comparison, pairs, &page->judgement->findings, ROWS_MAX,
                  LESSER(view->budget_bytes / 5 / TILE_BYTES / ROWS_MAX, COLUMNS_MAX));
    arrival_plot_init(&view->arrivals, &view->heatmap,
                      LESSER(view->budget_bytes / 16 / POINT_BYTES, POINTS_MAX));
    write_periods(view);
    write_heatmap(view);
    if (!walks || !arrival_plot_walk(&view->arrivals, lists_events, &error)) {
        buffer_printf(&page->left_out, "%s has no plot of arrivals: %.300s.\n", view->title,
                      walks ? error.message : "with this many events, it would take too long");
    } else if (grid_has_windows(&view->metric->grid)) {
        write_plot(view);
    }
    if (!walks || !lists_events) {
        buffer_printf(&page->left_out,
                      "%s: with this many events, they are listed only for cells that were searched.\n",
                      view->title);
    }
    write_cells(view, end);
    arrival_plot_release(&view->arrivals);
    heatmap_release(&view->heatmap);
}

static void write_view(struct page *page, size_t index, size_t budget_bytes, bool walks)
{
    const struct comparison *comparison = page->judgement->analysis->comparisons.items[index];
    const struct grand_totals *totals = &page->judgement->grand_totals[index];
    struct metric_chart view = {page,
                                &page->data,
                                comparison,
                                comparison->metric,
                                arena_printf(&page->arena, "%.100s%s", comparison->metric->name,
                                             comparison->side == SIDE_BASELINE ? " (baseline)" : ""),
                                budget_bytes};
    size_t end = page->data.length + budget_bytes;
    json_open(view.out, NULL, '{');
    write_definition(&view, totals);
    if (comparison->rows != NULL) {
        page_write_rows(page, comparison, end);
    } else {
        write_charts(&view, totals->pairs, walks, end);
    }
    buffer_add_char(view.out, '}');
}

void page_write_metrics(struct page *page)
{
    const struct analysis *analysis = page->judgement->analysis;
    size_t count = analysis->comparisons.count;
    size_t shown = LESSER(count, METRICS_SHOWN);
    size_t written = 0;
    bool *taken = memory_new(count, sizeof *taken);
    json_open(&page->data, "metrics", '[');
    /* Those of the most severe bugs first, then the rest in the contract's order. */
    for (size_t bug = 0; bug <= page->judgement->bugs.count; bug++) {
        for (size_t i = 0; i < count && written < shown; i++) {
            if (!taken[i] && (bug == page->judgement->bugs.count ||
                              run_summary_concerns(page->judgement->bugs.items[bug].findings,
                                                   analysis->comparisons.items[i]))) {
                taken[i] = true;
                written++;
                write_view(page, i, PAGE_METRICS_BYTES / shown,
                           written == 1 ||
                               (int64_t)written * analysis->ledger->input_count <= WALKED_EVENTS_MAX);
            }
        }
    }
    buffer_add_char(&page->data, ']');
    if (shown < count) {
        buffer_printf(&page->left_out, "Only the worst %zu of the %zu compared metrics are charted.\n", shown,
                      count);
    }
    free(taken);
}
