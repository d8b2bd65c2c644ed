#include "repair/table_check.h"

#include "compare/cell_view.h"
#include "compare/rows/row_view.h"
#include "results/row_window.h"
#include "wire/json/scan.h"

/* The layout that reads the repair's columns by their numbers. */
static const struct layout *number_columns(const struct repair_columns *columns, struct arena *arena)
{
    const struct metric *metric = columns->comparison->metric;
    struct layout *layout = arena_new(arena, 1, sizeof *layout);
    *layout = (struct layout){.mode = MODE_UPSERT,
                              .time_path = "c0",
                              .time_is_end = columns->list.items[0].role == ROLE_END,
                              .time_format = columns->list.items[0].spelling.format,
                              .group_paths = arena_new(arena, metric->group_by.count, sizeof(char *)),
                              .measure_paths = arena_new(arena, metric->measure_count, sizeof(char *))};
    layout->columns = arena_new(arena, columns->list.count, sizeof *layout->columns);
    for (size_t i = 0; i < columns->list.count; i++) {
        const struct repair_column *column = &columns->list.items[i];
        if (metric->query != NULL && column->field != NULL) {
            layout->columns[layout->column_count++] =
                (struct column_path){column->field->path, arena_printf(arena, "c%zu", i), NULL,
                                     column->is_time, column->spelling.format};
            layout->time_format.style = TIME_AUTO;
            continue;
        }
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

void table_check_begin(struct table_check *check, struct changes *changes)
{
    const struct restatement_plan *restatement = changes->restatement;
    const struct comparison *comparison = restatement->rebuild->comparison;
    *check = (struct table_check){restatement, changes};
    check->copies = arena_new(&check->arena, comparison->rows != NULL ? cell_count(comparison) : 0,
                              sizeof *check->copies);
    check->decoder = row_decoder_new(comparison->analysis->contract, comparison->metric,
                                     number_columns(restatement->columns, &check->arena), &engines[0]);
}

void table_check_release(struct table_check *check)
{
    row_decoder_free(check->decoder);
    arena_free(&check->row_arena);
    arena_free(&check->arena);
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

static bool was_published(const struct comparison *comparison, const struct present_row *row)
{
    for (const struct published_row *seen = cell_at(comparison, row->cell).newest; seen != NULL;
         seen = seen->earlier) {
        if (seen->values != NULL && figures_match(comparison->metric, seen->values, row->figures)) {
            return true;
        }
    }
    return false;
}

static bool is_published_copy(const struct comparison *comparison, const struct present_row *row)
{
    struct row_copies copies = {0};
    bool is_found = false;
    row_view_copies(&copies, comparison, row->cell, true);
    for (size_t i = 0; !is_found && i < copies.count; i++) {
        is_found = row_view_agrees(comparison, copies.items[i], row->figures);
    }
    free(copies.items);
    return is_found;
}

static bool is_known(struct table_check *check, const struct present_row *row)
{
    const struct rebuild *rebuild = check->restatement->rebuild;
    const struct comparison *comparison = rebuild->comparison;
    if (row->cell == INTERNER_ABSENT ||
        (!decimal_is_null(row->version) && decimal_compare(row->version, rebuild->version) > 0)) {
        return false;
    }
    if (!rebuild_is_by_key(rebuild)) {
        return changes_row_is_right(rebuild, row) || was_published(comparison, row);
    }
    /* Where rows have no key, one more copy is another row. */
    return (row_view_is_keyed(comparison) ||
            ++check->copies[row->cell] <= GREATER(row_view_count(comparison, row->cell, true),
                                                  row_view_count(comparison, row->cell, false))) &&
           (changes_row_is_right(rebuild, row) || is_published_copy(comparison, row));
}

/* The first column places the row. If the table has both bounds, the second is the end. */
static bool has_wrong_end(struct table_check *check, int64_t start_ms, struct span json)
{
    const struct repair_columns *columns = check->restatement->columns;
    struct value row = {0};
    if (columns->list.count < 2 || columns->list.items[1].role != ROLE_END ||
        json_parse(json, 0, &row, &check->row_arena) != NULL) {
        return false;
    }
    struct row_end end = {.text = json_member(&row, "c1", &check->row_arena).text,
                          .format = &columns->list.items[1].spelling.format};
    return timestamp_parse(end.format, end.text, &end.time_ms) &&
           !row_window_ends_at(&columns->comparison->metric->grid, start_ms, &end);
}

/* The decoder gives a query's other columns as further groups. */
static struct span cut_key(const struct metric *metric, struct span columns)
{
    struct unpacker in = unpacker_of(columns);
    for (size_t i = 0; i < metric->group_by.count; i++) {
        (void)unpack_span(&in);
    }
    return span_between(columns.data, in.at);
}

static void take_row(void *context, const struct row *row, const struct record *record)
{
    struct table_check *check = context;
    const struct comparison *comparison = check->restatement->rebuild->comparison;
    const struct metric *metric = comparison->metric;
    if (row->kind != ROW_SET) {
        return;
    }
    struct span group = cut_key(metric, row->group);
    check->row = (struct present_row){
        cell_find(comparison, row->start_ms, group),
        row->start_ms,
        arena_span(&check->row_arena, group),
        metric->query != NULL
            ? row_view_figures(comparison, span_after(row->group, group.length))
            : arena_copy(&check->row_arena, row->values, metric->measure_count, sizeof *row->values),
        row->status,
        row->version,
        has_wrong_end(check, row->start_ms, record->value)};
}

struct key_test {
    const struct rebuild *rebuild;
    bool is_included;
};

static void test_key(void *context, const struct row *row, const struct record *record)
{
    (void)record;
    struct key_test *test = context;
    const struct comparison *comparison = test->rebuild->comparison;
    test->is_included =
        row->group.data != NULL &&
        rebuild_includes_key(test->rebuild,
                             cell_find(comparison, TIME_NONE, cut_key(comparison->metric, row->group)));
}

bool table_check_includes(struct table_check *check, struct span json)
{
    struct key_test test = {check->restatement->rebuild};
    struct error is_always_json;
    return row_decode(check->decoder, &(struct record){.value = json}, test_key, &test, &is_always_json) &&
           test.is_included;
}

bool table_check_add(struct table_check *check, struct span json, struct span stored, struct error *error)
{
    arena_reset(&check->row_arena);
    check->row = (struct present_row){INTERNER_ABSENT, TIME_NONE, .version = DECIMAL_NULL};
    if (!row_decode(check->decoder, &(struct record){.value = json}, take_row, check, error)) {
        return false;
    }
    check->row.stored = stored;
    changes_add_row(check->changes, &check->row);
    if (!is_known(check, &check->row) && check->first_unseen.data == NULL) {
        check->first_unseen = arena_span(&check->arena, stored);
    }
    return true;
}
