/* CSV and TSV. The header is the early row that names most of the wanted columns, under whichever delimiter
 * makes it do so. Each later row becomes a JSON object; one that cannot is passed on as it is, to be counted
 * as malformed. */
#include <ctype.h>
#include <math.h>

#include "base/text.h"
#include "dumps/table_cells.h"

enum {
    HEADER_ROWS_MAX = 50
};

struct table {
    struct dump_request *request;
    struct byte_stream *source;
    struct csv_row row;
    struct table_cells cells;
    int64_t rows_taken;
    double time_sum; /* of the whole parts of the times that are numbers, since the header */
    int64_t times_summed;
    struct arena arena;
};

/* Sets the delimiter, and returns where the header begins; SIZE_MAX if no row names a column. If none is
 * wanted, it is the first row. */
static size_t find_header(struct table *table, struct span sample)
{
    size_t best_score = 0;
    size_t best_at = SIZE_MAX;
    char best_delimiter = ',';
    for (const char *delimiter = ",;\t|"; *delimiter != '\0'; delimiter++) {
        table->row.delimiter = *delimiter;
        for (size_t at = 0, rows = 0; at < sample.length && rows < HEADER_ROWS_MAX;
             at += table->row.length, rows++) {
            csv_split(&table->row, span_after(sample, at));
            size_t score = 0;
            for (size_t i = 0; i < table->row.cells.count; i++) {
                score += table->request->columns.count == 0
                             ? rows == 0
                             : dump_find_column(table->request, table->row.cells.items[i].text) != NULL;
            }
            if (score > best_score) {
                best_score = score;
                best_at = at;
                best_delimiter = *delimiter;
            }
        }
    }
    table->row.delimiter = best_delimiter;
    return best_at;
}

static bool read_headings(struct table *table, struct error *error)
{
    table->cells.headings.count = 0;
    for (size_t i = 0; i < table->row.cells.count; i++) {
        const char *written = arena_text(&table->arena, table->row.cells.items[i].text);
        const struct column *column = dump_find_column(table->request, table->row.cells.items[i].text);
        for (size_t j = 0; column != NULL && j < i; j++) {
            if (table->cells.headings.items[j].column == column) {
                return error_set(error, "two columns could be %s: '%s' and '%s'; rename one", column->name,
                                 table->cells.headings.items[j].written, written);
            }
        }
        LIST_PUSH(table->cells.headings,
                  (struct heading){column != NULL ? column->name : written, written, column});
    }
    for (size_t i = 0; i < table->request->columns.count; i++) {
        const struct column *column = &table->request->columns.items[i];
        struct nearest nearest = {.word = column->name};
        bool found = !column->required;
        for (size_t j = 0; j < table->cells.headings.count; j++) {
            found |= table->cells.headings.items[j].column == column;
            nearest_offer(&nearest, table->cells.headings.items[j].written);
        }
        if (!found) {
            return error_set(error, "the header has no column %s; the nearest is '%s'", column->name,
                             nearest.best);
        }
    }
    return true;
}

/* Whether the cells line up with the header, as far as anyone will read them. */
static bool lines_up(const struct table *table)
{
    for (size_t i = table->cells.headings.count; i < table->row.cells.count; i++) {
        if (table->row.cells.items[i].text.length > 0) {
            return false;
        }
    }
    for (size_t i = table->row.cells.count; i < table->cells.headings.count; i++) {
        if (table->cells.headings.items[i].column != NULL) {
            return false;
        }
    }
    return true;
}

/* The row under the header, if it has text for numeric columns alone, and no digit: "(EUR)". */
static bool gives_units(const struct table *table)
{
    bool units = table->rows_taken == 0;
    for (size_t i = 0; units && i < table->row.cells.count; i++) {
        struct span cell = table->row.cells.items[i].text;
        units = cell.length == 0 || table_cells_type(&table->cells, i) == FIELD_INTEGER ||
                table_cells_type(&table->cells, i) == FIELD_DECIMAL;
        for (size_t at = 0; at < cell.length; at++) {
            units &= !isdigit((unsigned char)cell.data[at]);
        }
    }
    return units && table->cells.headings.count > 1;
}

/* The row under the header, if its time column holds the name of a type, as ClickHouse writes one. */
static bool gives_types(const struct table *table)
{
    bool types = false;
    for (size_t i = 0; table->rows_taken == 0 && i < table->row.cells.count; i++) {
        struct span cell = table->row.cells.items[i].text;
        types |= table_cells_type(&table->cells, i) == FIELD_TIMESTAMP &&
                 (span_starts(cell, "Date") || span_starts(cell, "Nullable(") || span_starts(cell, "UInt") ||
                  span_starts(cell, "Int"));
    }
    return types;
}

/* Files that were joined each bring their header, and may order their columns differently. */
static bool is_another_header(const struct table *table)
{
    size_t named = 0;
    for (size_t i = 0; i < table->row.cells.count; i++) {
        bool is_heading = false;
        for (size_t j = 0; !is_heading && j < table->cells.headings.count; j++) {
            is_heading =
                span_is_folded(table->row.cells.items[i].text, table->cells.headings.items[j].written);
        }
        if (!is_heading && table_cells_type(&table->cells, i) != FIELD_ANY) {
            return false;
        }
        named += is_heading && table->row.cells.items[i].text.length > 0;
    }
    return named * 2 > table->cells.headings.count;
}

static bool is_ruler(struct span text)
{
    size_t at = 0;
    while (at < text.length && strchr("-+:|,; \t", text.data[at]) != NULL) {
        at++;
    }
    return at == text.length && span_contains(text, span_of("---"));
}

/* The row's first cell in a column of times; empty if it has none. */
static struct span time_cell(const struct table *table)
{
    for (size_t i = 0; i < table->row.cells.count; i++) {
        if (table_cells_type(&table->cells, i) == FIELD_TIMESTAMP) {
            return table->row.cells.items[i].text;
        }
    }
    return span_of("");
}

static void add_time(struct table *table)
{
    struct span cell = time_cell(table);
    int64_t whole = 0;
    if (span_to_integer(span_split(&cell, '.'), &whole)) {
        table->time_sum += (double)whole;
        table->times_summed++;
    }
}

/* A spreadsheet adds up a column of epochs like any other, and may round the sum to 5.33356E+09. */
static bool sums_times(const struct table *table)
{
    const double rounding = 1e-4;
    struct decimal number;
    return table->times_summed > 1 && decimal_parse(time_cell(table), &number) == DECIMAL_OK &&
           fabs((double)decimal_approximate(number) - table->time_sum) < table->time_sum * rounding;
}

/* A ruler, a comment, a count of the rows, or a total with no time of its own. In a table with no times, a
 * whole row whose first text may be a key is data, whatever that text is. */
static bool is_decoration(const struct table *table, struct span text)
{
    const struct csv_row *row = &table->row;
    bool dated = false;
    bool may_be_data = row->cells.count == table->cells.headings.count;
    struct span first = span_of("");
    for (size_t i = 0; i < row->cells.count; i++) {
        struct span cell = row->cells.items[i].text;
        enum field_type type = table_cells_type(&table->cells, i);
        dated |= type == FIELD_TIMESTAMP && cell.length > 0 &&
                 (isdigit((unsigned char)cell.data[0]) || cell.length > strlen("grand total"));
        may_be_data &= first.length > 0 || cell.length == 0 || type == FIELD_STRING || type == FIELD_ANY;
        first = first.length == 0 ? cell : first;
    }
    for (size_t i = 0; i < table->request->columns.count; i++) {
        may_be_data &= table->request->columns.items[i].type != FIELD_TIMESTAMP;
    }
    bool total = span_is_folded(first, "total") || span_is_folded(first, "totals") ||
                 span_is_folded(first, "grand total") || span_is_folded(first, "sum");
    bool remark =
        csv_count_filled(row) == 1 && row->cells.items[0].text.length > 0 &&
        (span_starts(first, "#") || ((span_starts(first, "(") || isdigit((unsigned char)first.data[0])) &&
                                     span_contains(first, span_of(" row"))));
    return (!may_be_data &&
            ((total && (!dated || sums_times(table))) || (remark && table->cells.headings.count > 1))) ||
           is_ruler(text);
}

static bool take_row(struct table *table, struct span text, struct record_sink sink, struct error *error)
{
    long long line = byte_stream_line(table->source);
    if (csv_count_filled(&table->row) == 0 || dump_is_tool_noise(text)) {
        return true;
    }
    bool is_header = is_another_header(table);
    if (is_header && !read_headings(table, error)) {
        return error_prefix(error, "%s:%lld", byte_stream_name(table->source), line);
    }
    if (is_header || is_decoration(table, text) || gives_units(table) || gives_types(table)) {
        buffer_printf(&table->request->notes, "%s:%lld: skipped a row that is not data: %.*s\n",
                      byte_stream_name(table->source), line, SPAN_SHORT(text));
        if (is_header) {
            table->time_sum = 0;
            table->times_summed = 0;
        }
        return true;
    }
    struct record record = {
        .partition = PARTITION_NONE, .offset = line, .timestamp_ms = TIME_NONE, .value = text};
    table->rows_taken++;
    add_time(table);
    if (lines_up(table)) {
        if (!table_cells_write(&table->cells, &table->row, error)) {
            return error_prefix(error, "%s:%lld", byte_stream_name(table->source), line);
        }
        record.value = buffer_span(&table->cells.json);
    } else {
        record.marks = MARK_MISALIGNED;
    }
    return sink.take(sink.context, &record, error);
}

static bool read_rows(struct table *table, struct record_sink sink, struct error *error)
{
    struct span ahead;
    while (byte_stream_peek(table->source, 1, &ahead, error)) {
        /* Files that were joined each bring their byte order mark. */
        if (span_starts(ahead, "\xef\xbb\xbf")) {
            byte_stream_skip(table->source, 3);
            continue;
        }
        enum read_result more = READ_OK;
        do {
            csv_split(&table->row, ahead);
        } while (!table->row.ended && more == READ_OK &&
                 (more = byte_stream_peek_more(table->source, &ahead, error)) != READ_FAILED);
        if (more == READ_FAILED || ahead.length == 0) {
            return more == READ_END;
        }
        if (table->row.open_quote) {
            return error_set(error, "%s:%lld: a quote is never closed", byte_stream_name(table->source),
                             (long long)byte_stream_line(table->source));
        }
        if (!take_row(table, span_trim((struct span){ahead.data, table->row.length}), sink, error)) {
            return false;
        }
        byte_stream_skip(table->source, table->row.length);
    }
    return false;
}

static bool open_table(struct table *table, struct error *error)
{
    struct span sample;
    if (!byte_stream_peek(table->source, DUMP_SAMPLE_BYTES, &sample, error)) {
        return false;
    }
    size_t header_at = find_header(table, sample);
    if (header_at == SIZE_MAX) {
        for (size_t i = 0; i < table->request->columns.count && i < 8; i++) {
            buffer_separate(&table->cells.scratch, ", ");
            buffer_add_text(&table->cells.scratch, table->request->columns.items[i].name);
        }
        struct span first = dump_next_line(&sample);
        return error_set(error,
                         "%s:1: this is neither JSON, a Kafka dump, nor a table whose header names any of "
                         "%s; it begins: %.*s",
                         byte_stream_name(table->source), buffer_text(&table->cells.scratch),
                         SPAN_SHORT(first));
    }
    byte_stream_skip(table->source, header_at);
    csv_split(&table->row, span_after(sample, header_at));
    if (!read_headings(table, error)) {
        return error_prefix(error, "%s:%lld", byte_stream_name(table->source),
                            (long long)byte_stream_line(table->source));
    }
    byte_stream_skip(table->source, table->row.length);
    table_cells_learn(&table->cells, &table->row, span_after(sample, header_at + table->row.length));
    return true;
}

static bool read_table(struct dump_request *request, struct byte_stream *source, struct record_sink sink,
                       struct error *error)
{
    struct table table = {.request = request, .source = source, .cells.hints = request->hints};
    bool ok = open_table(&table, error) && read_rows(&table, sink, error);
    csv_row_free(&table.row);
    table_cells_free(&table.cells);
    arena_free(&table.arena);
    return ok;
}

/* The last resort, so it is never asked. */
const struct dump_format dump_table = {NULL, read_table};
