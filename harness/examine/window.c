#include "compare/cell_view.h"
#include "compare/rows/row_view.h"
#include "examine/examine.h"
#include "examine/trace.h"

enum {
    EVENTS_MAX = 100000
};

struct chosen_cell {
    uint32_t comparison; /* among the analysis's */
    uint32_t index;
};

struct window_listing {
    const struct analysis *analysis;
    struct listing *listing;
    const struct window_choice *choice;
    const struct findings *findings;

    LIST(struct chosen_cell) cells;
    int64_t start_ms; /* of the window of the metric in hand */
    int64_t events;
    struct interner listed;   /* the names of its events that are listed */
    const char **findings_of; /* for each of those, what the first finding that names it says; or NULL */
    struct arena arena;
};

static bool group_has(const struct metric *metric, struct span group, const char *wanted)
{
    struct unpacker in = unpacker_of(group);
    for (size_t i = 0; i < metric->group_by.count; i++) {
        struct span value = unpack_span(&in);
        const char *path = metric->input->fields[metric->group_by.items[i]].path;
        size_t length = strlen(path);
        value = value.data != NULL ? value : span_of("(null)");
        if (span_is(value, wanted) || (strncmp(wanted, path, length) == 0 && wanted[length] == '=' &&
                                       span_is(value, wanted + length + 1))) {
            return true;
        }
    }
    return false;
}

static bool is_chosen(const struct window_listing *window, const struct metric *metric, int64_t start_ms,
                      struct span group)
{
    bool chosen = start_ms == window->start_ms;
    for (size_t i = 0; chosen && group.data != NULL && i < window->choice->groups.count; i++) {
        chosen = group_has(metric, group, window->choice->groups.items[i]);
    }
    return chosen;
}

/* False if the metric is not chosen. */
static bool select_metric(struct window_listing *window, const struct metric *metric)
{
    if (window->choice->time_ms == TIME_NONE ? grid_has_windows(&metric->grid) : metric->query != NULL) {
        return false;
    }
    window->start_ms = grid_floor(&metric->grid, window->choice->time_ms);
    return window->choice->metric < 0 ||
           strcmp(metric->name, window->analysis->contract->metrics[window->choice->metric].name) == 0;
}

static void choose_cells(struct window_listing *window)
{
    for (size_t i = 0; i < window->analysis->comparisons.count; i++) {
        struct cell_cursor cursor = {window->analysis->comparisons.items[i]};
        const struct metric *metric = cursor.comparison->metric;
        bool wanted = select_metric(window, metric);
        for (struct cell_view view; wanted && cell_cursor_next(&cursor, &view);) {
            if (is_chosen(window, metric, view.key.window.start_ms, view.key.group)) {
                LIST_PUSH(window->cells, (struct chosen_cell){(uint32_t)i, view.index});
            }
        }
        cell_cursor_close(&cursor);
    }
}

static const struct comparison *comparison_of(const struct window_listing *window, size_t chosen)
{
    return window->analysis->comparisons.items[window->cells.items[chosen].comparison];
}

/* Text leaves out a column that could hold only one value. */
static void list_cell(const struct window_listing *window, const struct comparison *comparison,
                      struct span group)
{
    struct listing *listing = window->listing;
    const struct contract *contract = window->analysis->contract;
    bool terse = listing->form == LISTING_TEXT;
    listing_text(listing, "metric", terse && contract->metric_count == 1 ? NULL : comparison->metric->name);
    listing_group(listing, comparison->metric, group);
}

static void list_side(struct listing *listing, const struct comparison *comparison)
{
    listing_text(listing, "side",
                 comparison->side == SIDE_BASELINE ? "baseline"
                 : listing->form == LISTING_TEXT   ? NULL
                                                   : "results");
}

static void write_cells(const struct window_listing *window)
{
    struct listing *listing = window->listing;
    listing_open(listing, "cells", "Cells");
    for (size_t i = 0; i < window->cells.count; i++) {
        const struct comparison *comparison = comparison_of(window, i);
        struct cell_view cell = cell_at(comparison, window->cells.items[i].index);
        list_side(listing, comparison);
        list_cell(window, comparison, cell.key.group);
        listing_window_time(listing, "window_start", comparison->metric, cell.key.window.start_ms);
        listing_window_time(listing, "window_end", comparison->metric, cell.key.window.end_ms);
        listing_text(listing, "cell_state", cell_state_names[cell.state]);
        struct decimal expected[MEASURES_MAX];
        listing_figures(listing, "expected", comparison->metric, cell_expected(&cell, expected));
        listing_figures(listing, "observed", comparison->metric, cell.published);
        examine_row_count(listing, "expected_rows", comparison, cell.index, false);
        examine_row_count(listing, "observed_rows", comparison, cell.index, true);
        listing_end_row(listing);
    }
    listing_close(listing);
}

static void write_rows(const struct window_listing *window)
{
    struct listing *listing = window->listing;
    LIST(const struct published_row *) rows = {0};
    listing_open(listing, "published", "Published rows, oldest first");
    for (size_t i = 0; i < window->cells.count; i++) {
        const struct comparison *comparison = comparison_of(window, i);
        struct cell_view cell = cell_at(comparison, window->cells.items[i].index);
        for (const struct published_row *row = cell.newest; row != NULL && comparison->rows == NULL;
             row = row->earlier) {
            LIST_PUSH(rows, row);
        }
        while (rows.count > 0) {
            const struct published_row *row = rows.items[--rows.count];
            list_side(listing, comparison);
            list_cell(window, comparison, cell.key.group);
            listing_time(listing, "seen", row->seen_ms != 0 ? row->seen_ms : TIME_NONE);
            listing_decimal(listing, "version", row->version);
            listing_text(listing, "status",
                         row->values == NULL              ? "deleted"
                         : row->status != STATUS_UNSTATED ? row_status_names[row->status]
                                                          : NULL);
            listing_figures(listing, "values", comparison->metric, row->values);
            listing_boolean(listing, "stands", row == cell.current);
            listing_end_row(listing);
        }
    }
    listing_close(listing);
    free(rows.items);
}

struct record_listing {
    const struct window_listing *window;
    const struct comparison *comparison;
};

static void write_result_record(void *context, const struct row_record *change)
{
    const struct record_listing *records = context;
    const struct comparison *comparison = records->comparison;
    struct listing *listing = records->window->listing;
    const struct row *row = change->row;
    list_side(listing, comparison);
    list_cell(records->window, comparison, cell_at(comparison, change->cell).key.group);
    trace_list_place(listing, change->record);
    listing_time(listing, "seen", change->record->seen_ms != 0 ? change->record->seen_ms : TIME_NONE);
    listing_decimal(listing, "version", row->version);
    listing_text(listing, "status",
                 change->figures == NULL          ? "deleted"
                 : row->status != STATUS_UNSTATED ? row_status_names[row->status]
                                                  : NULL);
    listing_figures(listing, "values", comparison->metric, change->figures);
    listing_end_row(listing);
}

/* A query's cells keep only the rows that stand, so the results are read again. */
static bool write_result_records(const struct window_listing *window, struct error *error)
{
    bool ok = true;
    listing_open(window->listing, "records", "Result records, in the order applied");
    for (size_t first = 0, end = 0; ok && first < window->cells.count; first = end) {
        const struct comparison *comparison = comparison_of(window, first);
        bool *is_wanted = memory_new(cell_count(comparison), sizeof *is_wanted);
        for (; end < window->cells.count && comparison_of(window, end) == comparison; end++) {
            is_wanted[window->cells.items[end].index] = true;
        }
        ok =
            comparison->rows == NULL || row_view_history(comparison, is_wanted, write_result_record,
                                                         &(struct record_listing){window, comparison}, error);
        free(is_wanted);
    }
    listing_close(window->listing);
    return ok;
}

static bool is_about_choice(struct window_listing *window, const struct finding *finding)
{
    return finding->metric != NULL && select_metric(window, finding->metric) &&
           ((finding->cell.window.start_ms == TIME_NONE && finding->cell.group.data == NULL) ||
            is_chosen(window, finding->metric, finding->cell.window.start_ms, finding->cell.group));
}

static bool wants_event(void *context, const struct trace *trace)
{
    struct window_listing *window = context;
    return is_chosen(window, trace->comparison->metric, trace->cell.window.start_ms, trace->cell.group) &&
           ++window->events <= EVENTS_MAX;
}

static void note_listed(void *context, const struct trace *trace)
{
    (void)interner_add(&((struct window_listing *)context)->listed, span_of(trace->name));
}

static void note_finding(struct window_listing *window, const struct finding *finding)
{
    const char *said = finding->evidence <= EVIDENCE_EXACT ? finding->cause : NULL;
    for (size_t i = 0; i < finding->event_ids.count; i++) {
        uint32_t event = interner_find(&window->listed, span_of(finding->event_ids.items[i]));
        if (event != INTERNER_ABSENT && window->findings_of[event] == NULL) {
            said = said != NULL ? said : arena_printf(&window->arena, "possibly %s", finding->cause);
            window->findings_of[event] = said;
        }
    }
}

/* The findings may name far more events than are listed, so a first walk learns which those are. */
static bool note_named(struct window_listing *window, const struct comparison *comparison,
                       struct error *error)
{
    int64_t events = window->events;
    interner_empty(&window->listed);
    bool ok = window->findings->count == 0 ||
              trace_walk(comparison, &(struct tracer){wants_event, note_listed, window}, error);
    window->events = events;
    window->findings_of = arena_new(&window->arena, interner_count(&window->listed), sizeof(char *));
    for (size_t i = 0; i < window->findings->count; i++) {
        const struct finding *finding = &window->findings->items[i];
        if (finding->metric == comparison->metric && is_about_choice(window, finding)) {
            note_finding(window, finding);
        }
    }
    return ok;
}

static void write_event(void *context, const struct trace *trace)
{
    struct window_listing *window = context;
    struct listing *listing = window->listing;
    uint32_t event = interner_find(&window->listed, span_of(trace->name));
    list_cell(window, trace->comparison, trace->cell.group);
    listing_text(listing, "event_id", trace->name);
    trace_list_place(listing, &trace->record);
    listing_time(listing, "time", trace->entry->time_ms);
    listing_text(listing, "class", trace_class_name(trace->entry));
    trace_list_fate(listing, trace);
    listing_text(listing, "finding", event != INTERNER_ABSENT ? window->findings_of[event] : NULL);
    listing_end_row(listing);
}

static bool write_events(struct window_listing *window, struct error *error)
{
    bool ok = true;
    listing_open(window->listing, "events", "Events, in order of arrival");
    for (size_t i = 0; ok && i < window->analysis->contract->metric_count; i++) {
        const struct comparison *comparison = cell_view_comparison(window->analysis, i);
        if (comparison != NULL && select_metric(window, comparison->metric)) {
            ok = note_named(window, comparison, error) &&
                 trace_walk(comparison, &(struct tracer){wants_event, write_event, window}, error);
        }
    }
    listing_close(window->listing);
    int64_t omitted = GREATER(window->events, EVENTS_MAX) - EVENTS_MAX;
    if (window->listing->form != LISTING_TEXT) {
        listing_open_record(window->listing, NULL, NULL);
        listing_integer(window->listing, "events_omitted", omitted);
        listing_close(window->listing);
    } else if (omitted > 0) {
        listing_say(window->listing, "  and %lld more; choose fewer with --group or --metric",
                    (long long)omitted);
    }
    return ok;
}

static void write_findings(struct window_listing *window)
{
    listing_open(window->listing, "findings", "Findings");
    for (size_t i = 0; i < window->findings->count; i++) {
        if (is_about_choice(window, &window->findings->items[i])) {
            examine_finding(window->listing, &window->findings->items[i]);
        }
    }
    listing_close(window->listing);
}

static bool fail_with_no_cell(struct window_listing *window, struct error *error)
{
    const struct analysis *analysis = window->analysis;
    struct window starts = {INT64_MAX, TIME_NONE};
    for (size_t i = 0; i < analysis->comparisons.count; i++) {
        for (uint32_t cell = 0; cell < cell_count(analysis->comparisons.items[i]); cell++) {
            int64_t start_ms = cell_at(analysis->comparisons.items[i], cell).key.window.start_ms;
            if (start_ms != TIME_NONE) {
                starts = (struct window){LESSER(starts.start_ms, start_ms), GREATER(starts.end_ms, start_ms)};
            }
        }
    }
    if (contract_has_query(analysis->contract) &&
        (starts.end_ms == TIME_NONE || window->choice->time_ms == TIME_NONE)) {
        return error_set(error,
                         "%s has no such row; give --key a value as `export PACKET expected` prints it",
                         packet_path(analysis->packet));
    }
    if (starts.end_ms != TIME_NONE && window->choice->time_ms == TIME_NONE) {
        return error_set(error, "%s has no such cell without a window; for the others, give --window a time",
                         packet_path(analysis->packet));
    }
    if (starts.end_ms == TIME_NONE) {
        return error_set(error, "%s has no cells%s", packet_path(analysis->packet),
                         window->choice->groups.count > 0 ? " of that group" : "");
    }
    return error_set(error, "%s has no cell%s at %s; its windows begin from %s to %s",
                     packet_path(analysis->packet), window->choice->groups.count > 0 ? " of that group" : "",
                     calendar_text(&window->arena, window->choice->time_ms),
                     calendar_text(&window->arena, starts.start_ms),
                     calendar_text(&window->arena, starts.end_ms));
}

bool examine_window(struct listing *listing, const struct judgement *judgement,
                    const struct window_choice *choice, struct error *error)
{
    struct window_listing window = {judgement->analysis, listing, choice, &judgement->findings};
    choose_cells(&window);
    bool ok = window.cells.count > 0 || fail_with_no_cell(&window, error);
    if (ok) {
        write_cells(&window);
        write_findings(&window);
        write_rows(&window);
        ok = write_result_records(&window, error) && write_events(&window, error);
    }
    free(window.cells.items);
    interner_free(&window.listed);
    arena_free(&window.arena);
    return ok;
}
