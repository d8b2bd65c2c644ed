#include "repair/census.h"

#include "codec/json.h"

/* The layout that reads the shape's columns by their numbers. */
static const struct layout *number_columns(const struct shape *shape, struct arena *arena)
{
    const struct metric *metric = shape->comparison->metric;
    struct layout *layout = arena_new(arena, 1, sizeof *layout);
    *layout = (struct layout){.mode = MODE_UPSERT,
                              .time_path = "c0",
                              .time_is_end = shape->columns.items[0].role == ROLE_END,
                              .time_format = shape->columns.items[0].habit.format,
                              .group_paths = arena_new(arena, metric->group_by.count, sizeof(char *)),
                              .measure_paths = arena_new(arena, metric->measure_count, sizeof(char *))};
    for (size_t i = 0; i < shape->columns.count; i++) {
        const struct shaped_column *column = &shape->columns.items[i];
        const char **path = column->role == ROLE_GROUP     ? &layout->group_paths[column->index]
                            : column->role == ROLE_MEASURE ? &layout->measure_paths[column->index]
                            : column->role == ROLE_STATUS  ? &layout->status_path
                            : column->role == ROLE_VERSION ? &layout->version_path
                                                           : NULL;
        if (path != NULL) {
            *path = arena_printf(arena, "c%zu", i);
        }
    }
    return layout;
}

void census_begin(struct census *census, const struct swap *swap)
{
    const struct comparison *comparison = swap->rebuild->comparison;
    *census = (struct census){swap};
    census->cells_found = arena_new(&census->arena, comparison->standings.count, sizeof(bool));
    census->decoder = row_decoder_new(comparison->analysis->contract, comparison->metric,
                                      number_columns(swap->shape, &census->arena), &engines[0]);
}

void census_release(struct census *census)
{
    row_decoder_free(census->decoder);
    arena_free(&census->arena);
}

static bool figures_match(const struct metric *metric, const struct decimal *a, const struct decimal *b)
{
    for (size_t i = 0; i < metric->measure_count; i++) {
        if (decimal_is_null(a[i]) != decimal_is_null(b[i]) ||
            (!decimal_is_null(a[i]) && decimal_compare(a[i], b[i]) != 0 &&
             !measure_is_rounding(a[i], b[i]))) {
            return false;
        }
    }
    return true;
}

static bool was_published(const struct comparison *comparison, uint32_t cell, const struct row *row)
{
    for (const struct published *seen = comparison->standings.items[cell].newest; seen != NULL;
         seen = seen->earlier) {
        if (seen->values != NULL && figures_match(comparison->metric, seen->values, row->values)) {
            return true;
        }
    }
    return false;
}

static bool is_right(const struct rebuild *rebuild, uint32_t cell, const struct row *row)
{
    const struct comparison *comparison = rebuild->comparison;
    struct decimal figures[MEASURES_MAX];
    if (!rebuild_figures(rebuild, cell, figures)) {
        return false;
    }
    return comparison->sheet.cells.items[cell].events == 0
               ? comparison_is_zero(comparison->metric, row->values)
               : totals_compare(sheet_totals(&comparison->sheet, cell), comparison->metric, row->values) <=
                     AGREES_WITHIN_TOLERANCE;
}

static const char *describe(struct census *census, struct span json)
{
    const struct shape *shape = census->swap->shape;
    struct buffer text = {0};
    struct value row = {0};
    (void)json_parse(json, 0, &row, &census->arena);
    struct json_items items = json_items_of(&row);
    struct span name;
    struct value value;
    for (size_t i = 0; i < shape->columns.count && json_items_next(&items, &name, &value, &census->arena);
         i++) {
        buffer_separate(&text, " ");
        buffer_printf(&text, "%s=%.*s", shape->columns.items[i].name, SPAN_SHORT(value.text));
    }
    const char *copy = arena_text(&census->arena, buffer_span(&text));
    buffer_free(&text);
    return copy;
}

static void take_row(void *context, const struct row *row, const struct record *record)
{
    struct census *census = context;
    const struct rebuild *rebuild = census->swap->rebuild;
    const struct comparison *comparison = rebuild->comparison;
    uint32_t group =
        row->kind == ROW_SET ? interner_find(comparison->sheet.groups, row->group) : INTERNER_ABSENT;
    uint32_t cell = group != INTERNER_ABSENT ? sheet_find(&comparison->sheet, row->start_ms, group) : group;
    bool placed = cell < comparison->standings.count;
    bool right = placed && is_right(rebuild, cell, row);
    int newer =
        placed && !decimal_is_null(row->version) ? decimal_compare(row->version, rebuild->version) : 0;
    if (right && newer == 0 && !census->cells_found[cell] &&
        (row->status == STATUS_UNSTATED || row->status == STATUS_FINAL)) {
        census->cells_found[cell] = true;
        census->rebuilt++;
        return;
    }
    if (census->misfit == NULL) {
        census->misfit = describe(census, record->value);
    }
    if (census->stranger == NULL &&
        (newer > 0 || !(right || (placed && was_published(comparison, cell, row))))) {
        census->stranger = describe(census, record->value);
    }
}

bool census_add(struct census *census, struct span row, struct error *error)
{
    census->rows++;
    return row_decode(census->decoder, &(struct record){.value = row}, take_row, census, error);
}

bool census_is_repaired(const struct census *census)
{
    return census->rebuilt == census->rows && census->rows == census->swap->rebuild->rows;
}
