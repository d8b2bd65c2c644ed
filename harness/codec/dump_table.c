/* CSV and TSV. The header is the early row that names most of the wanted columns, under whichever delimiter
 * makes it do so. Each later row becomes a JSON object; one that cannot is passed on as it is, to be counted
 * as malformed. */
#include <ctype.h>

#include "base/text.h"
#include "codec/csv.h"
#include "codec/json_write.h"
#include "codec/spelling.h"

enum {
    HEADER_ROWS_MAX = 50
};

struct heading {
    const char *name;
    const char *written;
    const struct column *column; /* NULL if nobody asked for it */
};

struct table {
    struct dump_request *request;
    struct source *source;
    struct csv_row row;
    LIST(struct heading) headings;
    struct spelling_hints hints;
    int64_t rows_taken;
    bool converted;
    struct buffer json, scratch;
    struct arena arena;
};

/* "Window Start" names window_start. */
static bool same_letters(struct span heading, const char *name)
{
    size_t at = 0;
    for (;; at++, name++) {
        while (at < heading.length && strchr(" _-.\"", heading.data[at]) != NULL) {
            at++;
        }
        name += strspn(name, " _-.");
        if (at == heading.length || *name == '\0' ||
            tolower((unsigned char)heading.data[at]) != tolower((unsigned char)*name)) {
            return at == heading.length && *name == '\0';
        }
    }
}

static const struct column *find_column(const struct table *table, struct span heading)
{
    const struct column *similar = NULL;
    for (size_t i = 0; i < table->request->columns.count; i++) {
        const struct column *column = &table->request->columns.items[i];
        if (span_is(heading, column->name)) {
            return column;
        }
        similar = similar == NULL && same_letters(heading, column->name) ? column : similar;
    }
    return similar;
}

/* Sets the delimiter, and returns where the header begins; SIZE_MAX if no row names a column. */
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
                score += find_column(table, table->row.cells.items[i]) != NULL;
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
    for (size_t i = 0; i < table->row.cells.count; i++) {
        const char *written = arena_text(&table->arena, table->row.cells.items[i]);
        const struct column *column = find_column(table, table->row.cells.items[i]);
        for (size_t j = 0; column != NULL && j < i; j++) {
            if (table->headings.items[j].column == column) {
                return error_set(error, "two columns could be %s: '%s' and '%s'; rename one", column->name,
                                 table->headings.items[j].written, written);
            }
        }
        LIST_PUSH(table->headings,
                  (struct heading){column != NULL ? column->name : written, written, column});
    }
    for (size_t i = 0; i < table->request->columns.count; i++) {
        const struct column *column = &table->request->columns.items[i];
        struct nearest nearest = {.word = column->name};
        bool found = !column->required;
        for (size_t j = 0; j < table->headings.count; j++) {
            found |= table->headings.items[j].column == column;
            nearest_offer(&nearest, table->headings.items[j].written);
        }
        if (!found) {
            return error_set(error, "the header has no column %s; the nearest is '%s'", column->name,
                             nearest.best);
        }
    }
    return true;
}

static enum field_type type_of(const struct table *table, size_t cell)
{
    const struct column *column = cell < table->headings.count ? table->headings.items[cell].column : NULL;
    return column != NULL ? column->type : FIELD_ANY;
}

/* Looks ahead for the cells that settle how numbers and dates are spelled. */
static void learn_spelling(struct table *table, struct span sample)
{
    struct spelling_hints *hints = &table->hints;
    bool whole_file = sample.length < DUMP_SAMPLE_BYTES / 2;
    for (; sample.length > 0; sample = span_after(sample, table->row.length)) {
        csv_split(&table->row, sample);
        for (size_t i = 0; (table->row.ended || whole_file) && i < table->row.cells.count; i++) {
            struct span cell = table->row.cells.items[i];
            enum field_type type = type_of(table, i);
            if (hints->decimal_mark == 0 && (type == FIELD_DECIMAL || type == FIELD_INTEGER)) {
                hints->decimal_mark = spelling_mark_shown(cell);
            } else if (hints->date_order == DATES_UNSTATED && type == FIELD_TIMESTAMP && cell.length > 2 &&
                       (strchr("/-", cell.data[1]) != NULL || strchr("/-", cell.data[2]) != NULL)) {
                hints->date_order = spelling_order_shown(cell);
            }
        }
    }
}

static bool write_number(struct table *table, const struct column *column, struct span cell,
                         struct error *error)
{
    char mark = table->hints.decimal_mark;
    bool comma = span_contains(cell, span_of(","));
    if (mark == 0 && column->type == FIELD_INTEGER && (comma || table->row.delimiter == ';')) {
        mark = comma ? '.' : ','; /* A whole number's only mark groups thousands. */
    } else if (mark == 0 && !comma && table->row.delimiter != ';') {
        mark = '.';
    }
    enum spelled spelled = spelling_number(&table->json, cell, mark);
    if (spelled == SPELLED_NOT) {
        json_write_string(&table->json, cell);
    }
    return spelled != SPELLED_AMBIGUOUS ||
           error_set(error,
                     "%s is '%.*s', which is ambiguous: its mark may group thousands or begin decimals; "
                     "say which begins decimals with --decimal-mark point or --decimal-mark comma",
                     column->name, SPAN_SHORT(cell));
}

/* Spreadsheets count days from 1900, so this covers the years 1954 to 2173. */
static bool is_day_number(struct span cell)
{
    int64_t days = 0;
    struct span whole = span_split(&cell, span_contains(cell, span_of(",")) ? ',' : '.');
    return whole.length == 5 && span_to_integer(whole, &days) && days >= 20000;
}

static bool write_time(struct table *table, const struct column *column, struct span cell,
                       struct error *error)
{
    const struct time_format *format = column->format;
    int64_t time_ms = 0;
    bool fits = timestamp_parse(format, cell, &time_ms);
    if (fits && (timestamp_is_number(format) || format->style == TIME_AUTO) &&
        span_contains(cell, span_of("E+"))) {
        return error_set(error,
                         "%s is '%.*s': a spreadsheet has rounded the time; export the column as a whole "
                         "number or as text",
                         column->name, SPAN_SHORT(cell));
    }
    if (!timestamp_is_number(format) && is_day_number(cell)) {
        return error_set(error,
                         "%s is '%.*s', which looks like a spreadsheet's day number; format the column as a "
                         "date and export it again",
                         column->name, SPAN_SHORT(cell));
    }
    enum spelled spelled =
        fits ? SPELLED_NOT : spelling_time(cell, format->zone, table->hints.date_order, &time_ms);
    if (spelled == SPELLED) {
        table->scratch.length = 0;
        timestamp_write(&table->scratch, format, time_ms);
        cell = buffer_span(&table->scratch);
    }
    json_write_string(&table->json, cell);
    return spelled != SPELLED_AMBIGUOUS ||
           error_set(error,
                     "%s is '%.*s', which is ambiguous: the day or the month may come first; "
                     "say which with --dates day-first or --dates month-first",
                     column->name, SPAN_SHORT(cell));
}

static bool write_cell(struct table *table, size_t index, struct span cell, struct error *error)
{
    enum field_type type = type_of(table, index);
    const struct heading *heading = &table->headings.items[index];
    struct buffer decoded = {0};
    if (!text_is_utf8(cell) && text_add_converted(&decoded, cell, "WINDOWS-1252")) {
        cell = buffer_span(&decoded);
        table->converted = true;
    }
    bool ok = true;
    json_put(&table->json, heading->name);
    if (cell.length == 0 || span_is(cell, "\\N") || span_is(cell, "NULL") ||
        (type != FIELD_STRING && span_is(cell, "null"))) {
        buffer_add_text(&table->json, "null");
    } else if (type == FIELD_INTEGER || type == FIELD_DECIMAL) {
        ok = write_number(table, heading->column, cell, error);
    } else if (type == FIELD_TIMESTAMP) {
        ok = write_time(table, heading->column, cell, error);
    } else if (type == FIELD_BOOLEAN && (span_is_folded(cell, "true") || span_is_folded(cell, "t") ||
                                         span_is_folded(cell, "yes") || span_is(cell, "1"))) {
        buffer_add_text(&table->json, "true");
    } else if (type == FIELD_BOOLEAN && (span_is_folded(cell, "false") || span_is_folded(cell, "f") ||
                                         span_is_folded(cell, "no") || span_is(cell, "0"))) {
        buffer_add_text(&table->json, "false");
    } else {
        json_write_bytes(&table->json, cell);
    }
    buffer_free(&decoded);
    return ok;
}

/* Whether the cells line up with the header, as far as anyone will read them. */
static bool lines_up(const struct table *table)
{
    for (size_t i = table->headings.count; i < table->row.cells.count; i++) {
        if (table->row.cells.items[i].length > 0) {
            return false;
        }
    }
    for (size_t i = table->row.cells.count; i < table->headings.count; i++) {
        if (table->headings.items[i].column != NULL) {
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
        struct span cell = table->row.cells.items[i];
        units = cell.length == 0 || type_of(table, i) == FIELD_INTEGER || type_of(table, i) == FIELD_DECIMAL;
        for (size_t at = 0; at < cell.length; at++) {
            units &= !isdigit((unsigned char)cell.data[at]);
        }
    }
    return units && table->headings.count > 1;
}

/* A repeated header, a ruler, a comment, or a total with no time of its own. */
static bool is_furniture(const struct table *table, struct span text)
{
    const struct csv_row *row = &table->row;
    bool repeats_header = row->cells.count == table->headings.count;
    bool dated = false;
    struct span first = span_of("");
    for (size_t i = 0; i < row->cells.count; i++) {
        struct span cell = row->cells.items[i];
        repeats_header = repeats_header && span_is(cell, table->headings.items[i].written);
        dated |= type_of(table, i) == FIELD_TIMESTAMP && cell.length > 0 &&
                 (isdigit((unsigned char)cell.data[0]) || cell.length > strlen("grand total"));
        first = first.length == 0 ? cell : first;
    }
    bool total = span_is_folded(first, "total") || span_is_folded(first, "totals") ||
                 span_is_folded(first, "grand total") || span_is_folded(first, "sum");
    bool remark =
        csv_count_filled(row) == 1 && row->cells.items[0].length > 0 &&
        (span_starts(first, "#") || (span_starts(first, "(") && span_contains(first, span_of(" row"))));
    return repeats_header || (total && !dated) || (remark && table->headings.count > 1) ||
           span_starts(text, "---");
}

static bool take_row(struct table *table, struct span text, struct record_sink sink, struct error *error)
{
    long long line = source_line(table->source);
    if (csv_count_filled(&table->row) == 0 || dump_is_chatter(text)) {
        return true;
    }
    if (is_furniture(table, text) || gives_units(table)) {
        buffer_printf(&table->request->notes, "%s:%lld: passed over a row that is not data: %.*s\n",
                      source_name(table->source), line, SPAN_SHORT(text));
        return true;
    }
    struct record record = {
        .partition = PARTITION_NONE, .offset = line, .timestamp_ms = TIME_NONE, .value = text};
    table->rows_taken++;
    if (lines_up(table)) {
        table->json.length = 0;
        buffer_add_char(&table->json, '{');
        for (size_t i = 0; i < table->row.cells.count && i < table->headings.count; i++) {
            if (table->headings.items[i].name[0] != '\0' &&
                !write_cell(table, i, table->row.cells.items[i], error)) {
                return error_prefix(error, "%s:%lld", source_name(table->source), line);
            }
        }
        buffer_add_char(&table->json, '}');
        record.value = buffer_span(&table->json);
    }
    return sink.take(sink.context, &record, error);
}

static bool read_rows(struct table *table, struct record_sink sink, struct error *error)
{
    struct span ahead;
    while (source_peek(table->source, 1, &ahead, error)) {
        enum read_result more = READ_OK;
        do {
            csv_split(&table->row, ahead);
        } while (!table->row.ended && more == READ_OK &&
                 (more = source_peek_more(table->source, &ahead, error)) != READ_FAILED);
        if (more == READ_FAILED || ahead.length == 0) {
            return more == READ_END;
        }
        if (table->row.open_quote) {
            return error_set(error, "%s:%lld: a quote is never closed", source_name(table->source),
                             (long long)source_line(table->source));
        }
        if (!take_row(table, span_trim((struct span){ahead.data, table->row.length}), sink, error)) {
            return false;
        }
        source_skip(table->source, table->row.length);
    }
    return false;
}

static bool open_table(struct table *table, struct error *error)
{
    struct span sample;
    if (!source_peek(table->source, DUMP_SAMPLE_BYTES, &sample, error)) {
        return false;
    }
    size_t header_at = find_header(table, sample);
    if (header_at == SIZE_MAX) {
        for (size_t i = 0; i < table->request->columns.count && i < 8; i++) {
            buffer_separate(&table->scratch, ", ");
            buffer_add_text(&table->scratch, table->request->columns.items[i].name);
        }
        struct span first = dump_next_line(&sample);
        return error_set(error,
                         "%s:1: this is neither JSON, a Kafka dump, nor a table whose header names any of "
                         "%s; it begins: %.*s",
                         source_name(table->source), buffer_text(&table->scratch), SPAN_SHORT(first));
    }
    source_skip(table->source, header_at);
    csv_split(&table->row, span_after(sample, header_at));
    if (!read_headings(table, error)) {
        return error_prefix(error, "%s:%lld", source_name(table->source),
                            (long long)source_line(table->source));
    }
    source_skip(table->source, table->row.length);
    learn_spelling(table, span_after(sample, header_at + table->row.length));
    return true;
}

static bool read_table(struct dump_request *request, struct source *source, struct record_sink sink,
                       struct error *error)
{
    struct table table = {.request = request, .source = source, .hints = request->hints};
    bool ok = open_table(&table, error) && read_rows(&table, sink, error);
    if (table.converted) {
        buffer_printf(&request->notes, "%s is not UTF-8, and was read as Windows-1252\n",
                      source_name(source));
    }
    csv_row_free(&table.row);
    free(table.headings.items);
    buffer_free(&table.json);
    buffer_free(&table.scratch);
    arena_free(&table.arena);
    return ok;
}

/* The last resort, so it is never asked. */
const struct dump_format dump_table = {NULL, read_table};
