#include "report/text/table.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/local_time.h"
#include "base/text.h"
#include "recompute/figures.h"
#include "report/text/cell.h"
#include "wire/json/write.h"

enum {
    ALIGNED_WIDTH_MAX = 60 /* a longer cell pushes its own row along, and no other */
};

static bool is_json(const struct listing *listing)
{
    return listing->form == LISTING_JSON || listing->form == LISTING_JSON_LINES;
}

void listing_open(struct listing *listing, const char *name, const char *title)
{
    listing->title = title;
    if (listing->form == LISTING_JSON) {
        json_open(listing->out, name, '[');
    }
}

void listing_open_record(struct listing *listing, const char *name, const char *title)
{
    listing->title = is_json(listing) ? name : title;
    listing->is_record = true;
    if (is_json(listing) && name != NULL) {
        json_open(listing->out, name, '{');
    }
}

static void settle(struct listing *listing)
{
    if (listing->text != NULL) {
        spill_settle_text(listing->spill, listing->text);
    }
}

void listing_end_row(struct listing *listing)
{
    static const char *const ends[] = {"", "}", "}\n", "\r\n"};
    buffer_add_text(listing->out, ends[listing->form]);
    listing->column = 0;
    if (listing->form == LISTING_TEXT) {
        listing->cells.pool = &listing->spill->pool;
        spill_end_row(listing->spill, &listing->cells);
    }
    settle(listing);
}

static bool is_one_of(char byte, const char *bytes)
{
    return byte != '\0' && strchr(bytes, byte) != NULL;
}

/* Quoted as RFC 4180 asks. What a spreadsheet would take for a formula gets an apostrophe first. */
static void add_csv_cell(struct buffer *out, struct span text)
{
    struct decimal number;
    struct span trimmed = span_trim(text);
    bool formula = text.length > 0 &&
                   (text.data[0] == '\t' || text.data[0] == '\r' ||
                    (trimmed.length > 0 && is_one_of(trimmed.data[0], "=+-@"))) &&
                   !(text.data[0] == '-' && decimal_parse(text, &number) == DECIMAL_OK);
    bool quoted = formula || text.length == 0 || trimmed.length != text.length;
    for (size_t i = 0; i < text.length; i++) {
        quoted |= is_one_of(text.data[i], "\",;\t\r\n");
    }
    buffer_add_text(out, formula ? "\"'" : quoted ? "\"" : "");
    for (size_t i = 0; i < text.length; i++) {
        buffer_add(out, text.data[i] == '"' ? span_of("\"\"") : (struct span){text.data + i, 1});
    }
    buffer_add_text(out, quoted ? "\"" : "");
}

static size_t width_of(struct span text)
{
    size_t width = 0;
    for (size_t i = 0; i < text.length; i++) {
        width += ((unsigned char)text.data[i] & 0xc0) != 0x80;
    }
    return width;
}

static void add_text_cell(struct listing *listing, const char *heading, struct span text)
{
    struct buffer safe = {0};
    if (listing->column == listing->columns.count) {
        text_add_printable(&safe, span_of(heading));
        LIST_PUSH(listing->columns, (struct listing_column){arena_text(&listing->arena, buffer_span(&safe))});
        safe.length = 0;
    }
    text_add_printable(&safe, text);
    pack_span(&listing->cells.open, buffer_span(&safe));
    struct listing_column *column = &listing->columns.items[listing->column];
    size_t width = LESSER(width_of(buffer_span(&safe)), ALIGNED_WIDTH_MAX);
    column->width = GREATER(column->width, width);
    buffer_free(&safe);
}

/* `is_bare` text goes into JSON as it is. */
static void add_cell(struct listing *listing, const char *column, struct span text, bool is_bare)
{
    struct buffer *out = listing->out;
    if (is_json(listing)) {
        if (listing->column == 0 && !listing->is_record) {
            json_open(out, NULL, '{');
        }
        json_put(out, column);
        if (is_bare && text.data != NULL) {
            buffer_add(out, text);
        } else {
            json_write_string(out, text);
        }
    } else if (listing->form == LISTING_CSV) {
        buffer_add_text(out, listing->column > 0 ? "," : "");
        if (text.data != NULL) {
            add_csv_cell(out, text);
        }
    } else {
        add_text_cell(listing, column, text);
    }
    listing->column++;
}

/* Takes what was written to the scratch buffer; nothing is null. */
static void add_scratch(struct listing *listing, const char *column, bool is_bare)
{
    add_cell(listing, column, listing->scratch.length > 0 ? buffer_span(&listing->scratch) : (struct span){0},
             is_bare);
    listing->scratch.length = 0;
}

static void write_line(struct buffer *out, const struct span *cells, const size_t *widths, size_t count)
{
    size_t owed = 2;
    for (size_t i = 0; i < count; i++) {
        if (widths[i] > 0 && cells[i].length > 0) {
            buffer_printf(out, "%*s", (int)owed, "");
            buffer_add(out, cells[i]);
            owed = 0;
        }
        owed += widths[i] > 0 ? widths[i] - LESSER(widths[i], width_of(cells[i])) + 2 : 0;
    }
    buffer_add_char(out, '\n');
}

static void write_table(struct listing *listing)
{
    size_t count = listing->columns.count;
    size_t *widths = arena_new(&listing->arena, count, sizeof *widths);
    struct span *cells = arena_new(&listing->arena, count, sizeof *cells);
    for (size_t i = 0; i < count; i++) {
        size_t width = listing->columns.items[i].width;
        cells[i] = span_of(listing->columns.items[i].heading);
        widths[i] = width > 0 ? GREATER(width, width_of(cells[i])) : 0;
    }
    write_line(listing->out, cells, widths, count);
    for (struct spool_reader rows = {&listing->cells}; spill_next_row(listing->spill, &rows);) {
        for (size_t i = 0; i < count; i++) {
            cells[i] = unpack_span(&rows.in);
        }
        write_line(listing->out, cells, widths, count);
        settle(listing);
    }
}

static void write_record(struct listing *listing)
{
    const struct listing_column *columns = listing->columns.items;
    size_t widths[2] = {1, 1};
    for (size_t i = 0; i < listing->columns.count; i++) {
        size_t width = columns[i].width > 0 ? strlen(columns[i].heading) : 0;
        widths[0] = GREATER(widths[0], width);
    }
    struct unpacker in = unpacker_of(buffer_span(&listing->cells.open));
    for (size_t i = 0; i < listing->columns.count; i++) {
        struct span cell = unpack_span(&in);
        if (cell.length > 0) {
            write_line(listing->out, (struct span[]){span_of(columns[i].heading), cell}, widths, 2);
        }
    }
}

void listing_close(struct listing *listing)
{
    if (listing->form == LISTING_JSON) {
        buffer_add_text(listing->out, !listing->is_record ? "]" : listing->title != NULL ? "}" : "");
    } else if (listing->columns.count > 0) {
        if (listing->title != NULL) {
            buffer_add_text(listing->out, listing->out->length > 0 ? "\n" : "");
            listing_say(listing, "%s", listing->title);
        }
        (listing->is_record ? write_record : write_table)(listing);
    }
    free(listing->columns.items);
    spool_clear(&listing->cells);
    buffer_free(&listing->scratch);
    arena_free(&listing->arena);
    *listing = (struct listing){listing->out, listing->form, listing->spill, listing->text};
}

void listing_say(struct listing *listing, const char *format, ...)
{
    char line[4096];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    if (listing->form == LISTING_TEXT) {
        bool spaced = format[0] == '\n';
        buffer_add_text(listing->out, spaced ? "\n" : "");
        text_add_printable(listing->out, span_of(line + spaced));
        buffer_add_char(listing->out, '\n');
    }
}

void listing_span(struct listing *listing, const char *column, struct span text)
{
    add_cell(listing, column, text, false);
}

void listing_text(struct listing *listing, const char *column, const char *text)
{
    add_cell(listing, column, span_of(text), false);
}

void listing_integer(struct listing *listing, const char *column, int64_t value)
{
    buffer_add_integer(&listing->scratch, value);
    add_scratch(listing, column, true);
}

void listing_boolean(struct listing *listing, const char *column, bool value)
{
    const char *word = listing->form == LISTING_TEXT ? (value ? "yes" : "no") : (value ? "true" : "false");
    add_cell(listing, column, span_of(word), true);
}

void listing_decimal(struct listing *listing, const char *column, struct decimal value)
{
    if (!decimal_is_null(value)) {
        decimal_write(&listing->scratch, value);
    }
    add_scratch(listing, column, false);
}

void listing_window_time(struct listing *listing, const char *column, const struct metric *metric,
                         int64_t time_ms)
{
    if (time_ms >= TIME_FIRST_MS && time_ms <= TIME_LAST_MS) {
        local_time_write(&listing->scratch,
                         listing->form == LISTING_TEXT && metric != NULL ? metric->grid.zone : NULL, time_ms);
    }
    add_scratch(listing, column, false);
}

void listing_time(struct listing *listing, const char *column, int64_t time_ms)
{
    listing_window_time(listing, column, NULL, time_ms);
}

void listing_texts(struct listing *listing, const char *column, struct text_list texts, size_t shown)
{
    struct buffer *text = &listing->scratch;
    if (listing->form == LISTING_TEXT) {
        for (size_t i = 0; i < texts.count && i < shown; i++) {
            buffer_separate(text, " ");
            buffer_add_text(text, texts.items[i]);
        }
        if (texts.count > shown) {
            buffer_printf(text, " and %zu more", texts.count - shown);
        }
    } else {
        buffer_add_char(text, '[');
        for (size_t i = 0; i < texts.count; i++) {
            json_put_text(text, NULL, texts.items[i]);
        }
        buffer_add_char(text, ']');
    }
    add_scratch(listing, column, true);
}

void listing_json(struct listing *listing, const char *column, struct span json)
{
    add_cell(listing, column, json, true);
}

void listing_group(struct listing *listing, const struct metric *metric, struct span group)
{
    if (group.data != NULL) {
        (listing->form == LISTING_TEXT ? cell_group_text : cell_group_json)(&listing->scratch, metric, group);
    }
    add_scratch(listing, "group", true);
}

void listing_figures(struct listing *listing, const char *column, const struct metric *metric,
                     const struct decimal *figures)
{
    if (figures != NULL && listing->form != LISTING_TEXT) {
        cell_values_json(&listing->scratch, metric, figures);
    }
    for (size_t i = 0; figures != NULL && listing->form == LISTING_TEXT && i < figures_count(metric); i++) {
        buffer_separate(&listing->scratch, " ");
        buffer_printf(&listing->scratch, "%s=", figures_name(metric, i));
        cell_figure_text(&listing->scratch, metric, figures, i);
    }
    add_scratch(listing, column, true);
}
