/* A query's rows. The wrong ones are in the findings; here are their counts, and samples of the others. */
#include "compare/cell_view.h"
#include "compare/coverage/coverage.h"
#include "compare/rows/row_comparison.h"
#include "recompute/figures.h"
#include "report/html/data.h"
#include "report/row_counts.h"
#include "report/text/escape.h"

enum {
    COLUMNS_SHOWN = 100,
    VALUE_BYTES_SHOWN = 400,
    RIGHT_ROWS_SHOWN = 5,
    UNJUDGED_ROWS_SHOWN = 20 /* for each reason */
};

static size_t count_shown_columns(const struct metric *metric)
{
    return LESSER(metric->group_by.count + figures_count(metric), COLUMNS_SHOWN);
}

void page_put_columns(struct buffer *out, const struct comparison *comparison)
{
    const struct metric *metric = comparison->metric;
    json_open(out, "query", '{');
    json_put_integer(out, "keyCount",
                     comparison->rows->truth->columns.is_keyed ? (int64_t)metric->group_by.count : 0);
    json_open(out, "columns", '[');
    for (size_t i = 0; i < count_shown_columns(metric); i++) {
        page_put_name(out, NULL, metric->input->fields[i].path);
    }
    buffer_add_text(out, "]}");
}

static void put_side(struct buffer *out, const char *name, const struct cell_view *cell,
                     const struct decimal *figures)
{
    const struct metric *metric = cell->metric;
    if (figures == NULL) {
        json_put_text(out, name, NULL);
        return;
    }
    struct unpacker key = unpacker_of(cell->key.group);
    json_open(out, name, '[');
    for (size_t i = 0; i < count_shown_columns(metric); i++) {
        json_put(out, NULL);
        escape_script(out,
                      i < metric->group_by.count
                          ? unpack_span(&key)
                          : figures_text(metric, figures, i - metric->group_by.count, NULL),
                      VALUE_BYTES_SHOWN);
    }
    buffer_add_char(out, ']');
}

/* Beyond its tolerance. The column counts from the first of the key. */
static bool column_differs(const struct comparison *comparison, const struct cell_view *cell, size_t column)
{
    const struct metric *metric = cell->metric;
    size_t keys = metric->group_by.count;
    return column >= keys && cell->events > 0 && cell->published != NULL &&
           !columns_agree_in(&comparison->rows->truth->columns, column,
                             figures_text(metric, cell->expected_row, column - keys, NULL),
                             figures_text(metric, cell->published, column - keys, NULL));
}

void page_put_row(struct buffer *out, const struct comparison *comparison, uint32_t index)
{
    const struct row_comparison *rows = comparison->rows;
    struct cell_view cell = cell_at(comparison, index);
    put_side(out, "batch", &cell, cell.events > 0 ? cell.expected_row : NULL);
    put_side(out, "published", &cell, cell.published);
    json_open(out, "copies", '[');
    json_put_integer(out, NULL, row_table_count(&rows->truth->expected, index));
    json_put_integer(out, NULL, row_table_count(&rows->published, index));
    buffer_add_text(out, "],\"differs\":[");
    for (size_t i = 0; i < count_shown_columns(cell.metric); i++) {
        if (column_differs(comparison, &cell, i)) {
            json_put_integer(out, NULL, (int64_t)i);
        }
    }
    buffer_add_char(out, ']');
}

static void write_column_counts(struct buffer *out, const struct comparison *comparison)
{
    int64_t counts[COLUMNS_SHOWN] = {0};
    size_t shown = count_shown_columns(comparison->metric);
    for (uint32_t key = 0; key < cell_count(comparison); key++) {
        struct cell_view cell = cell_at(comparison, key);
        for (size_t i = 0; cell.state == CELL_WRONG && i < shown; i++) {
            counts[i] += column_differs(comparison, &cell, i);
        }
    }
    json_open(out, "wrongByColumn", '[');
    for (size_t i = 0; i < shown; i++) {
        json_put_integer(out, NULL, counts[i]);
    }
    buffer_add_char(out, ']');
}

/* Of the right rows, if there is no hole. */
static void write_sample(struct buffer *out, const struct comparison *comparison, const struct hole *hole,
                         size_t end)
{
    const struct coverage *coverage = comparison->coverage;
    size_t room = hole != NULL ? UNJUDGED_ROWS_SHOWN : RIGHT_ROWS_SHOWN;
    json_open(out, "rows", '[');
    for (uint32_t key = 0; key < cell_count(comparison) && room > 0 && out->length < end; key++) {
        enum cell_state state = cell_at(comparison, key).state;
        if (hole == NULL ? state == CELL_RIGHT
                         : (state == CELL_OPEN || state == CELL_PARTIAL) &&
                               &coverage->reasons.items[coverage->cell_reasons[key]] == hole->reason) {
            json_open(out, NULL, '{');
            page_put_row(out, comparison, key);
            buffer_add_char(out, '}');
            room--;
        }
    }
    buffer_add_char(out, ']');
}

void page_write_rows(struct page *page, const struct comparison *comparison, size_t end)
{
    struct buffer *out = &page->data;
    const struct coverage *coverage = comparison->coverage;
    struct row_counts counts = row_counts_of(comparison);
    page_put_columns(out, comparison);
    json_put_text(out, "truth", run_summary_truth(page->judgement, comparison->metric));
    json_put_integer(out, "missing", counts.missing);
    json_put_integer(out, "extra", counts.extra);
    json_put_integer(out, "altered", counts.altered);
    write_column_counts(out, comparison);
    json_open(out, "holes", '[');
    for (size_t i = 0; i < coverage->holes.count; i++) {
        const struct hole *hole = &coverage->holes.items[i];
        json_open(out, NULL, '{');
        json_put_integer(out, "count", hole->cells);
        page_put_sentence(out, "detail", hole->reason->detail);
        write_sample(out, comparison, hole, end);
        buffer_add_char(out, '}');
    }
    buffer_add_char(out, ']');
    write_sample(out, comparison, NULL, end);
    if (comparison->metric->group_by.count + figures_count(comparison->metric) > COLUMNS_SHOWN) {
        buffer_printf(&page->left_out, "%.100s: only the first %d columns are shown.\n",
                      comparison->metric->name, COLUMNS_SHOWN);
    }
}
