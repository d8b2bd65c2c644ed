#include "repair/columns.h"

#include "base/text.h"
#include "compare/cell_view.h"
#include "recompute/figures.h"
#include "results/row_window.h"
#include "spec/result_layout.h"
#include "wire/json/scan.h"

struct column_search {
    struct repair_columns *columns;
    const struct column_request *request;
    struct value recorded, table; /* a row of each; absent if there is none */
    bool *renames_used;
    struct buffer names; /* that --column takes */
};

/* What a column holds, and what it may be called. */
struct wanted_column {
    enum column_role role;
    size_t index;
    const char *name;   /* the contract's */
    const char *path;   /* the layout's; may be NULL */
    const char *preset; /* the engine's; may be NULL */
    bool optional;
    const struct field *field;
};

static bool read_recorded_row(struct column_search *search, struct error *error)
{
    const struct comparison *comparison = search->columns->comparison;
    struct arena *arena = &search->columns->arena;
    struct packet_cursor *cursor = packet_cursor_new(comparison->analysis->packet, comparison->stream);
    struct record record;
    enum read_result result = READ_OK;
    for (int64_t i = 0; (result = packet_cursor_seek(cursor, i, &record, error)) == READ_OK; i++) {
        struct value row = {0};
        if (record.value.data == NULL) {
            continue;
        }
        if (json_parse(record.value, 0, &row, arena) != NULL || row.kind != VALUE_OBJECT) {
            break;
        }
        int named =
            contract_find_metric(comparison->analysis->contract, json_member(&row, "metric", arena).text);
        if (named < 0 || (size_t)named == comparison->metric_index) {
            row.raw = row.text = arena_span(arena, row.text);
            search->recorded = row;
            break;
        }
    }
    packet_cursor_free(cursor);
    return result != READ_FAILED;
}

/* The name, as the row spells it, of the first of the candidates that it has; or NULL. */
static const char *find_member(const struct value *row, const char *const *candidates, size_t count,
                               struct value *value, struct arena *arena)
{
    for (size_t i = 0; i < count; i++) {
        struct json_items items = json_items_of(row);
        struct span name;
        struct value item;
        while (candidates[i] != NULL && json_items_next(&items, &name, &item, arena)) {
            if (span_is_folded(name, candidates[i]) && item.kind < VALUE_OBJECT) {
                *value = value_is_null(&item) ? *value : item;
                return arena_text(arena, name);
            }
        }
    }
    return NULL;
}

/* The column that a path would become in a flat table; NULL for a whole key or value. */
static const char *last_part(const char *path)
{
    const char *dot = path != NULL ? strrchr(path, '.') : NULL;
    return dot != NULL ? dot + 1 : path != NULL && path[0] != '@' ? path : NULL;
}

static const char *find_rename(struct column_search *search, const char *const *candidates, size_t count)
{
    const char *column = NULL;
    for (size_t i = 0; i < search->request->renames.count; i++) {
        struct span rest = span_of(search->request->renames.items[i]);
        struct span name = span_split(&rest, '=');
        for (size_t j = 0; rest.data != NULL && j < count; j++) {
            if (candidates[j] != NULL && span_is_folded(name, candidates[j])) {
                search->renames_used[i] = true;
                column = rest.data;
            }
        }
    }
    return column;
}

static bool refuse_missing(const struct column_search *search, const struct wanted_column *wanted,
                           const char *column, struct error *error)
{
    struct buffer names = {0};
    struct json_items items = json_items_of(&search->table);
    struct span name;
    struct value item;
    while (json_items_next(&items, &name, &item, &search->columns->arena)) {
        buffer_separate(&names, ", ");
        buffer_add(&names, name);
    }
    error_write(error, ERROR_INPUT,
                "the table has no column %s; say which holds %s with --column %s=COLUMN. It has: %s", column,
                wanted->name, wanted->name, buffer_text(&names));
    buffer_free(&names);
    return false;
}

static void learn_time(const struct column_search *search, struct repair_column *column)
{
    const struct comparison *comparison = search->columns->comparison;
    const struct time_format *format = search->request->time_format != NULL ? search->request->time_format
                                       : column->field != NULL
                                           ? layout_column_format(comparison->layout, column->field->path)
                                           : &comparison->layout->time_format;
    struct time_format label = {
        TIME_PATTERN, row_window_label_pattern(&comparison->metric->grid, format, column->sample.text),
        format->zone != NULL ? format->zone : comparison->metric->grid.zone};
    format = column->role <= ROLE_END && label.pattern != NULL ? &label : format;
    static const struct time_format iso8601 = {TIME_ISO8601};
    int64_t time_ms = 0;
    column->is_time = column->role <= ROLE_END;
    if (column->role == ROLE_VERSION) {
        format = &iso8601;
        column->is_time = timestamp_parse(format, column->sample.text, &time_ms);
    } else if (column->field != NULL) {
        const struct field *field = column->field;
        column->is_time = field->type == FIELD_TIMESTAMP;
        format = comparison->metric->query == NULL &&
                         timestamp_parse(&field->format, column->sample.text, &time_ms)
                     ? &field->format
                     : format;
    }
    column->spelling = time_spelling_of(format, column->sample.text);
    struct row_end end = {.text = column->sample.text, .format = &column->spelling.format};
    if (column->role == ROLE_END && timestamp_parse(end.format, end.text, &end.time_ms)) {
        const struct grid *grid = &comparison->metric->grid;
        column->end_short_ms = GREATER(grid_end(grid, row_window_start(grid, &end)) - end.time_ms, 0);
    }
}

static bool add_column(struct column_search *search, struct wanted_column wanted, struct error *error)
{
    struct repair_columns *columns = search->columns;
    const char *const names[] = {wanted.path, last_part(wanted.path), wanted.name, last_part(wanted.name),
                                 last_part(wanted.preset)};
    struct repair_column column = {.role = wanted.role, .index = wanted.index, .field = wanted.field};
    const char *renamed = find_rename(search, names, COUNT_OF(names));
    const char *usual = names[1] != NULL ? names[1] : names[3] != NULL ? names[3] : wanted.name + 1;
    buffer_separate(&search->names, ", ");
    buffer_add_text(&search->names, wanted.name);
    if (renamed != NULL && renamed[0] == '\0') {
        return (wanted.role != ROLE_GROUP && wanted.role != ROLE_MEASURE) ||
               error_set(error, "--column %s=: a row needs every %s", wanted.name,
                         columns->comparison->metric->query != NULL
                             ? "column of the query that is not under `ignore`"
                             : "group and measure");
    }
    column.name = find_member(&search->recorded, names, COUNT_OF(names), &column.sample, &columns->arena);
    if (search->table.kind == VALUE_OBJECT) {
        column.name = find_member(&search->table, renamed != NULL ? &renamed : names,
                                  renamed != NULL ? 1 : COUNT_OF(names), &column.sample, &columns->arena);
        if (column.name == NULL && (renamed != NULL || !wanted.optional)) {
            return refuse_missing(search, &wanted, renamed != NULL ? renamed : usual, error);
        }
    } else if (renamed != NULL || (column.name == NULL && !wanted.optional)) {
        column.name = renamed != NULL ? renamed : usual;
    }
    for (size_t i = 0; column.name != NULL && i < columns->list.count; i++) {
        if (span_is_folded(span_of(column.name), columns->list.items[i].name)) {
            return (wanted.optional && renamed == NULL) ||
                   error_set(error,
                             "two fields would go in the column %s; give one its own with --column %s=COLUMN",
                             column.name, wanted.name);
        }
    }
    if (column.name != NULL) {
        learn_time(search, &column);
        LIST_PUSH(columns->list, column);
    }
    return true;
}

/* Either bound is enough, and a table that has both gets both. */
static bool add_window(struct column_search *search, struct error *error)
{
    const struct comparison *comparison = search->columns->comparison;
    const struct layout *layout = comparison->layout;
    struct wanted_column bounds[] = {
        {ROLE_START, 0, "window_start", NULL, comparison->analysis->pipeline->engine->window_start, true},
        {ROLE_END, 0, "window_end", NULL, NULL, true}};
    struct wanted_column *stated = &bounds[layout->time_is_end];
    stated->path = layout->time_path;
    if (!add_column(search, bounds[0], error) || !add_column(search, bounds[1], error)) {
        return false;
    }
    stated->optional = false;
    return search->columns->list.count > 0 ||
           (add_column(search, *stated, error) &&
            (search->columns->list.count > 0 ||
             error_set(error, "--column: a row needs its window's start or end")));
}

static bool add_query_columns(struct column_search *search, struct error *error)
{
    const struct comparison *comparison = search->columns->comparison;
    const struct metric *metric = comparison->metric;
    size_t key_count = metric->group_by.count;
    bool ok = true;
    for (size_t i = 0; ok && i < key_count + figures_count(metric); i++) {
        const struct field *field = &metric->input->fields[i];
        /* What is kept of a list lacks its other members, and the types of its values. */
        ok = (field->type != FIELD_ANY ||
              error_set(
                  error,
                  "the column %s is a list, or has no known type, so a repair cannot write it. To leave it "
                  "as it is, list it under the metric's `ignore`",
                  field->path)) &&
             add_column(search,
                        (struct wanted_column){
                            i < key_count ? ROLE_GROUP : ROLE_MEASURE, i < key_count ? i : i - key_count,
                            field->path, layout_column_path(comparison->layout, field->path), .field = field},
                        error);
    }
    return ok;
}

static bool add_columns(struct column_search *search, struct error *error)
{
    const struct comparison *comparison = search->columns->comparison;
    const struct metric *metric = comparison->metric;
    const struct layout *layout = comparison->layout;
    bool ok = metric->query != NULL ? add_query_columns(search, error)
                                    : !grid_has_windows(&metric->grid) || add_window(search, error);
    for (size_t i = 0; ok && metric->query == NULL && i < metric->group_by.count; i++) {
        const struct field *field = &metric->input->fields[metric->group_by.items[i]];
        ok = add_column(
            search,
            (struct wanted_column){ROLE_GROUP, i, field->path, layout->group_paths[i], .field = field},
            error);
    }
    const char *lone =
        metric->measure_count == 1 ? comparison->analysis->pipeline->engine->lone_measure : NULL;
    for (size_t i = 0; ok && i < metric->measure_count; i++) {
        ok = add_column(
            search,
            (struct wanted_column){ROLE_MEASURE, i, metric->measures[i].name, layout->measure_paths[i], lone},
            error);
    }
    return ok &&
           add_column(search, (struct wanted_column){ROLE_METRIC, 0, "metric", .optional = true}, error) &&
           (layout->status_path == NULL ||
            add_column(search, (struct wanted_column){ROLE_STATUS, 0, "status", layout->status_path},
                       error)) &&
           (layout->version_path == NULL ||
            add_column(search, (struct wanted_column){ROLE_VERSION, 0, "version", layout->version_path},
                       error));
}

static void list_others(struct column_search *search)
{
    struct repair_columns *columns = search->columns;
    struct json_items items =
        json_items_of(search->table.kind == VALUE_OBJECT ? &search->table : &search->recorded);
    struct span name;
    struct value item;
    while (json_items_next(&items, &name, &item, &columns->arena)) {
        const char *text = arena_text(&columns->arena, name);
        bool known = item.kind >= VALUE_OBJECT ||
                     (search->table.kind != VALUE_OBJECT && find_rename(search, &text, 1) != NULL);
        for (size_t i = 0; i < columns->list.count; i++) {
            known |= span_is_folded(name, columns->list.items[i].name);
        }
        if (!known) {
            LIST_PUSH(columns->others, text);
        }
    }
}

bool repair_columns_find(struct repair_columns *columns, const struct comparison *comparison,
                         const struct column_request *request, struct error *error)
{
    *columns = (struct repair_columns){comparison};
    struct column_search search = {
        columns, request, .renames_used = arena_new(&columns->arena, request->renames.count, sizeof(bool))};
    bool ok = (request->table_row.data == NULL ||
               json_parse(arena_span(&columns->arena, request->table_row), 0, &search.table,
                          &columns->arena) == NULL ||
               error_set(error, "the table's first row cannot be read")) &&
              read_recorded_row(&search, error) && add_columns(&search, error);
    for (size_t i = 0; ok && i < request->renames.count; i++) {
        ok = search.renames_used[i] || error_set(error, "--column %s: give NAME=COLUMN, with NAME one of %s",
                                                 request->renames.items[i], buffer_text(&search.names));
    }
    if (ok) {
        list_others(&search);
    }
    buffer_free(&search.names);
    return ok;
}

void repair_columns_release(struct repair_columns *columns)
{
    free(columns->list.items);
    free(columns->others.items);
    arena_free(&columns->arena);
    *columns = (struct repair_columns){0};
}

const struct repair_column *repair_columns_with_role(const struct repair_columns *columns,
                                                     enum column_role role)
{
    for (size_t i = 0; i < columns->list.count; i++) {
        if (columns->list.items[i].role == role) {
            return &columns->list.items[i];
        }
    }
    return NULL;
}
