#include "compare/rows/row_comparison.h"

#include "compare/coverage/coverage.h"
#include "compare/published_rows.h"
#include "compare/rows/row_coverage.h"
#include "truth/time_formats.h"

static bool read_snapshot(void *context, struct record_sink sink, struct error *error)
{
    return packet_read(context, STREAM_INPUT, sink, error) &&
           packet_read(context, STREAM_ABORTED, sink, error);
}

/* The results and the baseline share it. */
static bool open_truth(struct analysis *analysis, size_t metric, struct error *error)
{
    if (analysis->lacks_events) {
        return error_set(error,
                         "%s has a query, so its events are needed; a baseline cannot stand in for them",
                         analysis->contract->metrics[metric].name);
    }
    return analysis->truths[metric] != NULL ||
           ((analysis->arrivals.items != NULL ||
             arrivals_read(&analysis->arrivals, analysis->ledger,
                           (struct record_source){read_snapshot, analysis->packet}, error)) &&
            truth_open(&analysis->truths[metric],
                       &(struct truth_request){analysis->setup, metric, &analysis->arrivals, analysis->packet,
                                               analysis->snapshot_sha256},
                       error));
}

static uint64_t find_columns_with_values(const struct row_table *table)
{
    uint64_t columns = 0;
    for (uint32_t key = 0; key < table->firsts.count; key++) {
        const struct table_row *row = row_table_first(table, key);
        struct unpacker parts[] = {unpacker_of(interner_key(&table->columns->keys, key)),
                                   unpacker_of(row != NULL ? row->values : span_of(""))};
        for (size_t i = 0, column = 0; row != NULL && i < COUNT_OF(parts); i++) {
            for (; unpacker_more(&parts[i]); column++) {
                columns |= (uint64_t)(unpack_span(&parts[i]).data != NULL) << LESSER(column, 63);
            }
        }
    }
    return columns;
}

static const char *section_of(const struct comparison *comparison)
{
    return comparison->side == SIDE_RESULTS ? "results" : "baseline";
}

/* Some engines leave nulls out, so a column that no row has is right if it is null in every expected one. */
static bool check_columns(const struct row_comparison *rows, const struct unreadable_rows *unreadable,
                          struct error *error)
{
    const struct columns *columns = &rows->truth->columns;
    size_t count = LESSER(columns->metric.group_by.count + columns->query.value_count, 63);
    uint64_t absent = ~rows->published.columns_present & (((uint64_t)1 << count) - 1);
    if (rows->published.row_count == 0) {
        return unreadable->count < 2 || error_set(error, "no row can be read; %s", unreadable->first_problem);
    }
    absent &= absent != 0 ? find_columns_with_values(&rows->truth->expected) : 0;
    if (absent != 0 && rows->comparison->layout->mode != MODE_CHANGELOG &&
        strstr(rows->published.first_record, "\"before\"") != NULL) {
        return error_set(
            error,
            "the rows look like changes; give them `mode: changelog` in the pipeline file. The first is: %s",
            rows->published.first_record);
    }
    return absent == 0 ||
           error_set(error,
                     "no row has the column %s; say where it is, with %s.%s.columns in the "
                     "pipeline file, or list it "
                     "under the metric's `ignore`. The first row is: %s",
                     columns->input.fields[__builtin_ctzll(absent)].path, section_of(rows->comparison),
                     columns->metric.name, rows->published.first_record);
}

static bool read_stream(void *context, struct record_sink sink, struct error *error)
{
    const struct comparison *comparison = context;
    return packet_read(comparison->analysis->packet, comparison->stream, sink, error);
}

static struct row_fold_request request_fold(const struct comparison *comparison, row_visitor *on_unreadable,
                                            void *context)
{
    const struct analysis *analysis = comparison->analysis;
    return (struct row_fold_request){
        analysis->contract, comparison->layout,
        comparison->side == SIDE_RESULTS ? analysis->pipeline->engine : &engines[0], on_unreadable, context};
}

static bool read_published(struct row_comparison *rows, struct error *error)
{
    struct comparison *comparison = rows->comparison;
    const struct analysis *analysis = comparison->analysis;
    struct unreadable_rows unreadable = {comparison};
    struct row_fold_request request = request_fold(comparison, published_rows_note_unreadable, &unreadable);
    if (!truth_check_layout(comparison->metric, comparison->layout, error) ||
        !time_formats_choose(&comparison->layout, &rows->truth->expected, &request,
                             (struct record_source){read_stream, comparison}, &comparison->arena, error)) {
        return false;
    }
    request.layout = comparison->layout;
    struct row_fold *fold = row_fold_new(&rows->published, &request);
    bool ok =
        row_fold_finish(fold, packet_read(analysis->packet, comparison->stream, row_fold_sink(fold), error),
                        error) &&
        check_columns(rows, &unreadable, error) &&
        time_formats_check_units(&rows->truth->expected, &rows->published, comparison->layout,
                                 section_of(comparison), error);
    comparison->row_count = rows->published.row_count;
    return ok || error_prefix(error, "%s", facts_stream(analysis->facts, comparison->stream)->source);
}

static void skip_unreadable(void *context, const struct row *row, const struct record *record)
{
    (void)context;
    (void)row;
    (void)record;
}

bool row_comparison_replay(struct row_comparison *rows, row_change_visitor *visit, void *context,
                           struct error *error)
{
    struct row_table table = {&rows->truth->columns};
    struct row_fold_request request = request_fold(rows->comparison, skip_unreadable, context);
    request.on_change = visit;
    struct row_fold *fold = row_fold_new(&table, &request);
    bool ok = row_fold_finish(fold, read_stream(rows->comparison, row_fold_sink(fold), error), error);
    row_table_release(&table);
    return ok;
}

/* Of a key's several rows, one that is wrong says the most. */
static const struct table_row *choose_shown(const struct row_comparison *rows, uint32_t key)
{
    const struct table_row *expected = row_table_first(&rows->truth->expected, key);
    const struct table_row *row = row_table_first(&rows->published, key);
    while (expected != NULL && row != NULL && row->next != 0 &&
           columns_agree(&rows->truth->columns, expected->values, row->values)) {
        row = row_table_next(&rows->published, row);
    }
    return row;
}

static void add_cells(struct row_comparison *rows)
{
    struct comparison *comparison = rows->comparison;
    struct columns *columns = &rows->truth->columns;
    size_t count = interner_count(&columns->keys);
    struct published_row *shown = arena_new(&comparison->arena, count, sizeof *shown);
    rows->times = memory_new(count, sizeof *rows->times);
    comparison->row_figures = arena_new(&comparison->arena, 2 * count, sizeof *comparison->row_figures);
    for (uint32_t key = 0; key < count; key++) {
        const struct table_row *expected = row_table_first(&rows->truth->expected, key);
        const struct table_row *published = choose_shown(rows, key);
        struct decimal *figures = &comparison->row_figures[2 * (size_t)key];
        struct compared_cell *compared = comparison_ensure_cell(
            comparison, cell_table_find_or_add(&comparison->expected, WINDOW_NONE, key));
        rows->times[key] = expected != NULL    ? expected->time_ms
                           : published != NULL ? published->time_ms
                                               : TIME_NONE;
        if (expected != NULL) {
            comparison->expected.cells.items[key].events = 1;
            figures[0] = columns_add_values(columns, expected->values);
        }
        if (published != NULL) {
            figures[1] = expected != NULL && span_equal(expected->values, published->values)
                             ? figures[0]
                             : columns_add_values(columns, published->values);
            shown[key] =
                (struct published_row){&figures[1], .version = DECIMAL_NULL, .wrong_end_ms = TIME_NONE};
            compared->current = compared->newest = &shown[key];
            compared->repeated =
                expected != NULL &&
                (published != row_table_first(&rows->published, key) || published->next != 0 ||
                 published->copies > 1) &&
                row_table_count(&rows->published, key) > row_table_count(&rows->truth->expected, key) &&
                !row_comparison_agrees(rows, &rows->truth->expected, key);
        }
    }
}

/* Where `time` is an expression, only DuckDB can tell it for a row that is not expected. */
static bool date_unexpected_rows(struct row_comparison *rows, struct error *error)
{
    struct columns *columns = &rows->truth->columns;
    size_t count = rows->comparison->cells.count;
    struct buffer lines = {0};
    struct row_table dated = {columns};
    bool is_expression = columns->time >= (int)(columns->metric.group_by.count + columns->query.value_count);
    for (uint32_t key = 0; is_expression && key < count; key++) {
        const struct table_row *row = row_table_first(&rows->published, key);
        if (row != NULL && row_table_first(&rows->truth->expected, key) == NULL) {
            columns_write_row(&lines, columns, interner_key(&columns->keys, key), row->values);
        }
    }
    bool ok = lines.length == 0 ||
              truth_ask(rows->truth, &(struct question){QUESTION_TIMES, .rows = buffer_span(&lines)}, true,
                        &dated, error) != READ_FAILED;
    for (uint32_t key = 0; key < count; key++) {
        const struct table_row *row = row_table_first(&dated, key);
        rows->times[key] = row != NULL && rows->times[key] == TIME_NONE ? row->time_ms : rows->times[key];
    }
    row_table_release(&dated);
    buffer_free(&lines);
    return ok;
}

bool row_comparison_run(struct comparison *comparison, struct error *error)
{
    struct analysis *analysis = comparison->analysis;
    if (!open_truth(analysis, comparison->metric_index, error)) {
        return false;
    }
    struct truth *truth = analysis->truths[comparison->metric_index];
    struct row_comparison *rows = comparison->rows = memory_new(1, sizeof *rows);
    *rows = (struct row_comparison){comparison,
                                    truth,
                                    &analysis->arrivals,
                                    {&truth->columns},
                                    comparison->layout->delivery == DELIVERY_AT_LEAST_ONCE};
    comparison->metric = comparison->expected.metric = &truth->columns.metric;
    comparison->expected.groups = &truth->columns.keys;
    PAGED_PUSH(comparison->expected.pager, comparison->expected.totals,
               (struct total){0}); /* for each cell's run of none to point at */
    if (truth->columns.query.truth == TRUTH_CALM_RUN && comparison->side == SIDE_RESULTS) {
        buffer_printf(
            &analysis->notes,
            "%s is compared with a calm run of the same pipeline. That shows whether faults change its "
            "rows, and not whether its logic is right\n",
            comparison->metric->name);
    }
    if (!sampled_read(&rows->sampled, analysis, comparison->metric, error) || !read_published(rows, error)) {
        return false;
    }
    if (rows->published.doubtful_upsert != NULL) {
        comparison->doubt =
            arena_printf(&comparison->arena,
                         "%s has the key of an earlier row, which is right only if it replaces that. In the "
                         "pipeline file, give the %s `mode: append` if each row should be there once, or "
                         "`mode: upsert` if readers keep only the last row of a key",
                         rows->published.doubtful_upsert, section_of(comparison));
    }
    add_cells(rows);
    return date_unexpected_rows(rows, error) && row_coverage_decide(rows, error);
}

void row_comparison_free(struct row_comparison *rows)
{
    if (rows != NULL) {
        row_table_release(&rows->published);
        sampled_free(&rows->sampled);
        free(rows->times);
        free(rows);
    }
}

int64_t row_comparison_count_events(const struct row_comparison *rows)
{
    const struct analysis *analysis = rows->comparison->analysis;
    int64_t events = 0;
    for (size_t i = 0; i < analysis->contract->input_count; i++) {
        events += (rows->truth->inputs_read >> i & 1) != 0
                      ? analysis->ledger->inputs[i].classes[EVENT_ACCEPTED]
                      : 0;
    }
    return events;
}

bool row_comparison_judges(const struct row_comparison *rows, const struct row_table *answer, uint32_t key)
{
    const struct comparison *comparison = rows->comparison;
    if (key < comparison->cells.count &&
        (comparison->cells.items[key].current != NULL || comparison->expected.cells.items[key].events > 0)) {
        return cell_is_judged(&comparison->cells.items[key]);
    }
    const struct table_row *row = row_table_first(answer, key);
    return row != NULL && row->time_ms < rows->closed_before_ms &&
           row_coverage_selects(rows, key, row->time_ms);
}
