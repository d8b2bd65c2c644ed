#include "repair/shape.h"

#include "base/text.h"
#include "codec/json.h"

struct search {
    struct shape *shape;
    const struct shape_request *request;
    struct value recorded, table; /* a row of each; absent if there is none */
    bool *renames_used;
    struct buffer names; /* that --column takes */
};

/* What a column holds, and what it may be called. */
struct wish {
    enum column_role role;
    size_t index;
    const char *name;   /* the contract's */
    const char *path;   /* the layout's; may be NULL */
    const char *preset; /* the engine's; may be NULL */
    bool optional;
};

static bool read_recorded_row(struct search *search, struct error *error)
{
    const struct comparison *comparison = search->shape->comparison;
    struct arena *arena = &search->shape->arena;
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

static const char *find_rename(struct search *search, const char *const *candidates, size_t count)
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

static bool refuse_missing(const struct search *search, const struct wish *wish, const char *column,
                           struct error *error)
{
    struct buffer names = {0};
    struct json_items items = json_items_of(&search->table);
    struct span name;
    struct value item;
    while (json_items_next(&items, &name, &item, &search->shape->arena)) {
        buffer_separate(&names, ", ");
        buffer_add(&names, name);
    }
    error_write(error, ERROR_INPUT,
                "the table has no column %s; say which holds %s with --column %s=COLUMN. It has: %s", column,
                wish->name, wish->name, buffer_text(&names));
    buffer_free(&names);
    return false;
}

static void learn_time(const struct search *search, struct shaped_column *column)
{
    const struct comparison *comparison = search->shape->comparison;
    const struct time_format *format = search->request->time_format != NULL
                                           ? search->request->time_format
                                           : &comparison->layout->time_format;
    static const struct time_format iso8601 = {TIME_ISO8601};
    int64_t time_ms = 0;
    column->is_time = column->role <= ROLE_END;
    if (column->role == ROLE_VERSION) {
        format = &iso8601;
        column->is_time = timestamp_parse(format, column->sample.text, &time_ms);
    } else if (column->role == ROLE_GROUP) {
        const struct field *field =
            &comparison->analysis->contract->fields[comparison->metric->group_by.items[column->index]];
        column->is_time = field->type == FIELD_TIMESTAMP;
        format = timestamp_parse(&field->format, column->sample.text, &time_ms) ? &field->format : format;
    }
    column->habit = time_habit_of(format, column->sample.text);
}

static bool add_column(struct search *search, struct wish wish, struct error *error)
{
    struct shape *shape = search->shape;
    const char *const names[] = {wish.path, last_part(wish.path), wish.name, last_part(wish.name),
                                 last_part(wish.preset)};
    struct shaped_column column = {.role = wish.role, .index = wish.index};
    const char *renamed = find_rename(search, names, COUNT_OF(names));
    const char *usual = names[1] != NULL ? names[1] : names[3] != NULL ? names[3] : wish.name + 1;
    buffer_separate(&search->names, ", ");
    buffer_add_text(&search->names, wish.name);
    if (renamed != NULL && renamed[0] == '\0') {
        return (wish.role != ROLE_GROUP && wish.role != ROLE_MEASURE) ||
               error_set(error, "--column %s=: a row needs every group and measure", wish.name);
    }
    column.name = find_member(&search->recorded, names, COUNT_OF(names), &column.sample, &shape->arena);
    if (search->table.kind == VALUE_OBJECT) {
        column.name = find_member(&search->table, renamed != NULL ? &renamed : names,
                                  renamed != NULL ? 1 : COUNT_OF(names), &column.sample, &shape->arena);
        if (column.name == NULL && (renamed != NULL || !wish.optional)) {
            return refuse_missing(search, &wish, renamed != NULL ? renamed : usual, error);
        }
    } else if (renamed != NULL || (column.name == NULL && !wish.optional)) {
        column.name = renamed != NULL ? renamed : usual;
    }
    for (size_t i = 0; column.name != NULL && i < shape->columns.count; i++) {
        if (span_is_folded(span_of(column.name), shape->columns.items[i].name)) {
            return (wish.optional && renamed == NULL) ||
                   error_set(error,
                             "two fields would go in the column %s; give one its own with --column %s=COLUMN",
                             column.name, wish.name);
        }
    }
    if (column.name != NULL) {
        learn_time(search, &column);
        LIST_PUSH(shape->columns, column);
    }
    return true;
}

/* Either bound will do, and a table that has both gets both. */
static bool add_window(struct search *search, struct error *error)
{
    const struct comparison *comparison = search->shape->comparison;
    const struct layout *layout = comparison->layout;
    struct wish bounds[] = {
        {ROLE_START, 0, "window_start", NULL, comparison->analysis->pipeline->engine->window_start, true},
        {ROLE_END, 0, "window_end", NULL, NULL, true}};
    struct wish *stated = &bounds[layout->time_is_end];
    stated->path = layout->time_path;
    if (!add_column(search, *stated, error) || !add_column(search, bounds[!layout->time_is_end], error)) {
        return false;
    }
    stated->optional = false;
    return search->shape->columns.count > 0 ||
           (add_column(search, *stated, error) &&
            (search->shape->columns.count > 0 ||
             error_set(error, "--column: a row needs its window's start or end")));
}

static bool add_columns(struct search *search, struct error *error)
{
    const struct comparison *comparison = search->shape->comparison;
    const struct metric *metric = comparison->metric;
    const struct layout *layout = comparison->layout;
    bool ok = add_window(search, error);
    for (size_t i = 0; ok && i < metric->group_by.count; i++) {
        const char *name = comparison->analysis->contract->fields[metric->group_by.items[i]].path;
        ok = add_column(search, (struct wish){ROLE_GROUP, i, name, layout->group_paths[i]}, error);
    }
    const char *lone =
        metric->measure_count == 1 ? comparison->analysis->pipeline->engine->lone_measure : NULL;
    for (size_t i = 0; ok && i < metric->measure_count; i++) {
        ok = add_column(
            search, (struct wish){ROLE_MEASURE, i, metric->measures[i].name, layout->measure_paths[i], lone},
            error);
    }
    return ok && add_column(search, (struct wish){ROLE_METRIC, 0, "metric", .optional = true}, error) &&
           (layout->status_path == NULL ||
            add_column(search, (struct wish){ROLE_STATUS, 0, "status", layout->status_path}, error)) &&
           (layout->version_path == NULL ||
            add_column(search, (struct wish){ROLE_VERSION, 0, "version", layout->version_path}, error));
}

static void list_others(struct search *search)
{
    struct shape *shape = search->shape;
    struct json_items items =
        json_items_of(search->table.kind == VALUE_OBJECT ? &search->table : &search->recorded);
    struct span name;
    struct value item;
    while (json_items_next(&items, &name, &item, &shape->arena)) {
        const char *text = arena_text(&shape->arena, name);
        bool known = item.kind >= VALUE_OBJECT ||
                     (search->table.kind != VALUE_OBJECT && find_rename(search, &text, 1) != NULL);
        for (size_t i = 0; i < shape->columns.count; i++) {
            known |= span_is_folded(name, shape->columns.items[i].name);
        }
        if (!known) {
            LIST_PUSH(shape->others, text);
        }
    }
}

bool shape_find(struct shape *shape, const struct comparison *comparison, const struct shape_request *request,
                struct error *error)
{
    *shape = (struct shape){comparison};
    struct search search = {shape, request,
                            .renames_used = arena_new(&shape->arena, request->renames.count, sizeof(bool))};
    bool ok =
        (request->table_row.data == NULL ||
         json_parse(arena_span(&shape->arena, request->table_row), 0, &search.table, &shape->arena) == NULL ||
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

void shape_release(struct shape *shape)
{
    free(shape->columns.items);
    free(shape->others.items);
    arena_free(&shape->arena);
    *shape = (struct shape){0};
}

const struct shaped_column *shape_column(const struct shape *shape, enum column_role role)
{
    for (size_t i = 0; i < shape->columns.count; i++) {
        if (shape->columns.items[i].role == role) {
            return &shape->columns.items[i];
        }
    }
    return NULL;
}

static bool spell_time(const struct shaped_column *column, int64_t time_ms, struct buffer *scratch,
                       struct value *value, struct error *error)
{
    if (!time_habit_write(scratch, &column->habit, time_ms)) {
        return error_set(error, "the column %s cannot hold a time of this repair: '%s' would read as another",
                         column->name, buffer_text(scratch));
    }
    bool is_number = timestamp_is_number(&column->habit.format) && column->sample.kind != VALUE_STRING;
    *value = (struct value){is_number ? VALUE_NUMBER : VALUE_STRING, buffer_span(scratch)};
    return true;
}

static struct value spell_number(const struct shaped_column *column, struct decimal number,
                                 struct buffer *scratch)
{
    if (decimal_is_null(number)) {
        return (struct value){VALUE_NULL};
    }
    decimal_write(scratch, number);
    return (struct value){column->sample.kind == VALUE_STRING ? VALUE_STRING : VALUE_NUMBER,
                          buffer_span(scratch)};
}

static bool spell_group(const struct comparison *comparison, const struct shaped_column *column,
                        uint32_t cell, struct buffer *scratch, struct value *value, struct error *error)
{
    const struct field *field =
        &comparison->analysis->contract->fields[comparison->metric->group_by.items[column->index]];
    struct unpacker in = unpacker_of(sheet_group(&comparison->sheet, cell));
    struct span text = {0};
    for (size_t i = 0; i <= column->index; i++) {
        text = unpack_span(&in);
    }
    int64_t time_ms = 0;
    if (column->is_time && timestamp_parse(&(struct time_format){TIME_ISO8601}, text, &time_ms)) {
        return spell_time(column, time_ms, scratch, value, error);
    }
    *value = (struct value){text.data != NULL ? VALUE_STRING : VALUE_NULL, text};
    bool is_text =
        column->sample.kind == VALUE_STRING ||
        (value_is_null(&column->sample) && !field_is_numeric(field) && field->type != FIELD_BOOLEAN);
    struct decimal number;
    if (!is_text && (span_is(text, "true") || span_is(text, "false"))) {
        value->kind = VALUE_BOOLEAN;
    } else if (!is_text && decimal_parse(text, &number) == DECIMAL_OK) {
        /* A group such as 007 is no number, though it reads as one. */
        decimal_write(scratch, decimal_trim(number));
        value->kind = span_equal(text, buffer_span(scratch)) ? VALUE_NUMBER : VALUE_STRING;
    }
    return true;
}

bool shape_value(const struct shape *shape, const struct shaped_column *column, const struct shaped_row *row,
                 struct buffer *scratch, struct value *value, struct error *error)
{
    const struct comparison *comparison = shape->comparison;
    struct window window = comparison->sheet.cells.items[row->cell].window;
    struct span sample = column->sample.text;
    scratch->length = 0;
    switch (column->role) {
    case ROLE_START:
    case ROLE_END:
        return spell_time(column, column->role == ROLE_START ? window.start_ms : window.end_ms, scratch,
                          value, error);
    case ROLE_GROUP:
        return spell_group(comparison, column, row->cell, scratch, value, error);
    case ROLE_METRIC:
        *value = (struct value){VALUE_STRING, span_of(comparison->metric->name)};
        return true;
    case ROLE_STATUS:
        *value = (struct value){VALUE_STRING,
                                span_of(sample.length > 1 && sample.data[1] < 'a' ? "FINAL" : "final")};
        return true;
    case ROLE_MEASURE:
        *value = spell_number(column, row->figures[column->index], scratch);
        return true;
    case ROLE_VERSION:
        break;
    }
    if (column->is_time) {
        return spell_time(column, (int64_t)row->version.units, scratch, value, error);
    }
    *value = spell_number(column, row->version, scratch);
    return true;
}
