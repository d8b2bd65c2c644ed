/* Format 1 has the same tables as format 2, and differs in two ways. It stores the text of commands. And its
 * lookup files were read by looser rules, so they are rewritten to give the same values. */
#include "base/encoding.h"
#include "base/text.h"
#include "dumps/csv_split.h"
#include "dumps/dump.h"
#include "dumps/spelling.h"
#include "packet/contents.h"

enum {
    HEADER_ROWS_MAX = 50,
    LOOKUP_BYTES_MAX = 256 << 20
};

void packet_migrate_to_2(struct packet_contents *contents);

/* UTF-16 with no byte order mark was known by the zero bytes of its first two characters. */
static const char *unmarked_utf16(struct span text)
{
    const char *bytes = text.data;
    if (text.length < 4 || (bytes[0] == 0) == (bytes[1] == 0) || (bytes[0] == 0) != (bytes[2] == 0) ||
        (bytes[1] == 0) != (bytes[3] == 0)) {
        return NULL;
    }
    return bytes[0] == 0 ? "UTF-16BE" : "UTF-16LE";
}

/* The file with its compression and its UTF-16 undone. Null if that fails, which its reader will report. */
static struct span expand(struct arena *arena, const char *name, struct span content)
{
    struct byte_stream *stream = NULL;
    struct span text = {0};
    struct error ignored;
    bool ok =
        byte_stream_open(&stream, name, content, &ignored) && byte_stream_peek(stream, 4, &text, &ignored);
    const char *encoding = unmarked_utf16(text);
    ok = ok && (encoding == NULL || byte_stream_read_as_text(stream, encoding, &ignored)) &&
         byte_stream_peek(stream, LOOKUP_BYTES_MAX, &text, &ignored) && text.length < LOOKUP_BYTES_MAX;
    text = arena_span(arena, ok ? text : (struct span){0});
    byte_stream_close(stream);
    return text;
}

static bool stop_reading(void *context, const struct record *record, struct error *error)
{
    (void)context;
    (void)record;
    return error_set(error, "only the kind of file is wanted");
}

/* The header is the early row that names most of the columns, under whichever delimiter makes it do so. Sets
 * that delimiter, and returns the text from the header on. */
static struct span find_header(struct csv_row *row, const struct dump_request *request)
{
    struct span best = request->content;
    size_t best_score = 0;
    char best_delimiter = ',';
    for (const char *delimiter = ",;\t|"; *delimiter != '\0'; delimiter++) {
        struct span rest = request->content;
        row->delimiter = *delimiter;
        for (size_t rows = 0; rest.length > 0 && rows < HEADER_ROWS_MAX; rows++) {
            size_t score = 0;
            csv_split(row, rest);
            for (size_t i = 0; i < row->cells.count; i++) {
                score += dump_find_column(request, row->cells.items[i].text) != NULL;
            }
            if (score > best_score) {
                best = rest;
                best_score = score;
                best_delimiter = *delimiter;
            }
            rest = span_after(rest, row->length);
        }
    }
    row->delimiter = best_delimiter;
    return best;
}

/* A cell that is not UTF-8 was Windows-1252. That leaves five bytes undefined, and Latin-1 none. */
static void decode_cell(struct buffer *out, struct span cell)
{
    static const char *const encodings[] = {"WINDOWS-1252", "ISO-8859-1"};
    bool done = text_is_utf8(cell);
    out->length = 0;
    buffer_add(out, cell);
    for (size_t i = 0; !done && i < COUNT_OF(encodings); i++) {
        struct text_converter *converter = NULL;
        struct span rest = cell;
        struct error ignored;
        out->length = 0;
        done = encoding_open(&converter, encodings[i], &ignored) &&
               encoding_convert(converter, out, &rest, true, &ignored);
        encoding_close(converter);
    }
}

static size_t currency_length(struct span text)
{
    static const char *const currencies[] = {"USD", "$", "EUR", "\u20ac", "GBP", "\u00a3", "\u00a5", "CHF"};
    for (size_t i = 0; i < COUNT_OF(currencies); i++) {
        if (span_starts(text, currencies[i])) {
            return strlen(currencies[i]);
        }
    }
    return 0;
}

/* A column could mix currencies. A plus sign is allowed wherever one is, and changes no amount. */
static void write_cell(struct buffer *out, struct span text, const struct column *column)
{
    bool has_currency = column != NULL && (column->type == FIELD_INTEGER || column->type == FIELD_DECIMAL) &&
                        spelling_currency(text) != NULL;
    buffer_add_char(out, '"');
    while (text.length > 0) {
        size_t currency = has_currency ? currency_length(text) : 0;
        buffer_add(out, currency > 0          ? span_of("+")
                        : text.data[0] == '"' ? span_of("\"\"")
                                              : (struct span){text.data, 1});
        text = span_after(text, GREATER(currency, 1));
    }
    buffer_add_char(out, '"');
}

/* Quotes meant nothing: "" was null, and spaces in them were dropped. That still holds where every cell has
 * them. A backslash stood for itself, as it still does between commas. A row that began with --- was
 * skipped. */
static void rewrite_table(struct buffer *out, const struct dump_request *request)
{
    struct csv_row row = {0};
    struct buffer cell = {0};
    LIST(const struct column *) columns = {0};
    struct span rest = find_header(&row, request);
    const char *delimiter = row.delimiter == ';' ? ";" : ","; /* a semicolon suggests a decimal comma */
    for (bool is_header = true; rest.length > 0; rest = span_after(rest, row.length), is_header = false) {
        csv_split(&row, rest);
        struct span line = span_trim((struct span){rest.data, row.length});
        bool is_skipped = !is_header && (dump_is_tool_noise(line) || span_starts(line, "---"));
        for (size_t i = 0; !is_skipped && i < row.cells.count; i++) {
            if (is_header) {
                LIST_PUSH(columns, dump_find_column(request, row.cells.items[i].text));
            }
            decode_cell(&cell, row.cells.items[i].text);
            buffer_add_text(out, i > 0 ? delimiter : "");
            write_cell(out, buffer_span(&cell), i < columns.count ? columns.items[i] : NULL);
        }
        buffer_add_char(out, '\n');
    }
    free(columns.items);
    buffer_free(&cell);
    csv_row_free(&row);
}

static void migrate_lookup(struct packet_contents *contents, const struct input *input,
                           const struct lookup *lookup)
{
    struct attachments *attachments = &contents->attachments;
    const char *name = arena_printf(&contents->arena, "lookup:%s", lookup->file);
    struct span *content = &attachments->contents.items[interner_find(&attachments->names, span_of(name))];
    struct dump_request request = {
        .path = name, .content = expand(&contents->arena, name, *content), .encoding = "ISO-8859-1"};
    if (request.content.data == NULL) {
        return;
    }
    for (size_t i = 0; i <= lookup->fields.count; i++) {
        const struct field *field = &input->fields[i == 0 ? lookup->on : lookup->fields.items[i - 1]];
        LIST_PUSH(request.columns,
                  (struct column){i == 0 ? lookup->key : field->path, field->type, &field->format});
    }
    struct error ignored;
    struct buffer table = {0};
    bool is_empty = dump_read(&request, (struct record_sink){stop_reading}, &ignored);
    (void)is_empty;
    if (request.is_table) {
        rewrite_table(&table, &request);
    }
    *content = request.is_table ? arena_span(&contents->arena, buffer_span(&table)) : request.content;
    buffer_free(&table);
    dump_request_free(&request);
}

/* The documents get a hash in place of each command, and the facts are masked where they quote one. */
static void hide_commands(struct packet_contents *contents, const struct setup *setup)
{
    struct facts *facts = &contents->facts;
    struct arena *arena = &contents->arena;
    memcpy(contents->documents, setup->texts, sizeof contents->documents);
    for (size_t i = 0; i < facts->meta.count; i++) {
        struct meta_fact *fact = &facts->meta.items[i];
        if (facts_is_sentence(fact->name)) {
            fact->value = commands_masked(arena, &setup->commands, fact->value);
        }
    }
    for (size_t i = 0; i < facts->faults.count; i++) {
        facts->faults.items[i].note = commands_masked(arena, &setup->commands, facts->faults.items[i].note);
    }
    for (size_t i = 0; i < facts->logs.count; i++) {
        facts->logs.items[i].line = commands_masked(arena, &setup->commands, facts->logs.items[i].line);
    }
}

void packet_migrate_to_2(struct packet_contents *contents)
{
    struct setup_request request = packet_contents_request(contents);
    struct error reported_by_the_next_reader;
    if (!setup_load(&contents->with_commands, &request, &reported_by_the_next_reader)) {
        return;
    }
    const struct input *input = contents->with_commands->contract->inputs; /* format 1 has one */
    for (size_t i = 0; i < input->lookup_count; i++) {
        migrate_lookup(contents, input, &input->lookups[i]);
    }
    hide_commands(contents, contents->with_commands);
}
