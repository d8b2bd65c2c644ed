#include "examine/export.h"

#include <assert.h>

#include "compare/cell_view.h"
#include "compare/rows/row_view.h"
#include "examine/examine.h"
#include "recompute/figures.h"
#include "wire/json/write.h"
#include "wire/schema_frame.h"

enum {
    FLUSH_BYTES = 1 << 16
};

struct exporter {
    struct export_sink sink;
    const struct contract *contract;
    struct buffer out;
    struct listing listing;
    /* For records. */
    const struct input *input; /* whose fields are the columns; may be NULL */
    bool is_filtered;          /* to the records of that input */
    const char *topics[INPUTS_MAX];
    struct event_decoder *decoder;
    struct buffer shown;
    int64_t counts[INPUTS_MAX];
    /* For cells in CSV: the names of every chosen metric's groups and measures. */
    struct interner columns;
};

static void begin(struct exporter *export, struct export_sink sink, const struct contract *contract)
{
    *export = (struct exporter){sink, contract};
    export->listing = (struct listing){&export->out, sink.csv ? LISTING_CSV : LISTING_JSON_LINES};
}

static bool flush(struct exporter *export, size_t least_bytes, struct error *error)
{
    if (export->out.length < least_bytes) {
        return true;
    }
    struct span text = buffer_span(&export->out);
    export->out.length = 0;
    return export->sink.write(text, error);
}

static bool finish(struct exporter *export, bool ok, struct error *error)
{
    ok = ok && flush(export, 1, error);
    listing_close(&export->listing);
    buffer_free(&export->out);
    buffer_free(&export->shown);
    event_decoder_free(export->decoder);
    interner_free(&export->columns);
    return ok;
}

/* `names` are separated by commas. */
static void add_headings(struct exporter *export, const char *names)
{
    for (struct span rest = span_of(names); rest.data != NULL;) {
        listing_span(&export->listing, NULL, span_split(&rest, ','));
    }
}

static bool write_kcat_line(void *context, const struct record *record, struct error *error)
{
    struct exporter *export = context;
    struct buffer *out = &export->out;
    bool placed = record->partition != PARTITION_NONE;
    bool timed = record->timestamp_ms != TIME_NONE;
    buffer_add_char(out, '{');
    json_put_text(out, "topic", export->topics[record->input]);
    json_put_integer(out, "partition", placed ? record->partition : 0);
    json_put_integer(out, "offset", placed ? record->offset : export->counts[record->input]);
    json_put_text(out, "tstype", timed ? "create" : "unknown");
    json_put_integer(out, "ts", timed ? record->timestamp_ms : -1);
    json_put_integer(out, "broker", -1);
    if (record->headers.length > 0) {
        json_open(out, "headers", '[');
        for (struct unpacker in = unpacker_of(record->headers); unpacker_more(&in);) {
            json_put(out, NULL);
            json_write_bytes(out, unpack_span(&in));
        }
        buffer_add_char(out, ']');
    }
    json_put(out, "key");
    json_write_bytes(out, record->key);
    json_put(out, "payload");
    json_write_bytes(out, record->value);
    buffer_add_text(out, "}\n");
    export->counts[record->input]++;
    return flush(export, FLUSH_BYTES, error);
}

static bool write_event_row(void *context, const struct record *record, struct error *error)
{
    struct exporter *export = context;
    struct listing *listing = &export->listing;
    struct event event;
    if (!event_decode(export->decoder, record, &event, error)) {
        return false;
    }
    listing_decimal(listing, NULL,
                    record->partition != PARTITION_NONE ? decimal_of(record->partition) : DECIMAL_NULL);
    listing_integer(listing, NULL, record->offset);
    listing_time(listing, NULL, record->timestamp_ms);
    listing_span(listing, NULL, frame_show(&export->input->wire, record, PART_KEY, &export->shown));
    for (size_t i = 0; i < export->input->field_count; i++) {
        bool absent = event.values == NULL || value_is_null(&event.values[i]);
        listing_span(listing, NULL, absent ? (struct span){0} : event.values[i].text);
    }
    struct buffer problem = {0};
    if (event.class >= EVENT_MALFORMED) {
        event_write_problem(&problem, export->input, &event);
    }
    listing_span(listing, NULL, (struct span){problem.data, problem.length});
    buffer_free(&problem);
    listing_span(listing, NULL, frame_show(&export->input->wire, record, PART_VALUE, &export->shown));
    listing_end_row(listing);
    return flush(export, FLUSH_BYTES, error);
}

static bool write_record(void *context, const struct record *record, struct error *error)
{
    const struct exporter *export = context;
    return (!export->sink.csv && (record->marks & MARK_FURTHER_CHANGE) != 0) ||
           (export->is_filtered && record->input != export->input->index) ||
           (export->sink.csv ? write_event_row : write_kcat_line)(context, record, error);
}

bool export_records(struct packet *packet, const struct contract *contract, const struct input *input,
                    const char *stream, struct export_sink sink, struct error *error)
{
    const struct facts *facts = packet_facts(packet);
    const struct stream_fact *fact = facts_stream(facts, stream);
    if (fact == NULL) {
        return error_set(error, "%s did not record the stream '%s'", packet_path(packet), stream);
    }
    if (!packet_check_inputs(packet, contract, error)) {
        return false;
    }
    struct exporter export;
    begin(&export, sink, contract);
    bool holds_inputs = strcmp(stream, STREAM_INPUT) == 0;
    export.input = input;
    export.is_filtered = holds_inputs && input != NULL;
    for (size_t i = 0; i < contract->input_count; i++) {
        const struct input *own = &contract->inputs[i];
        export.topics[i] = facts_text(facts, META_CLUSTER) != NULL
                               ? (holds_inputs ? facts_input(facts, own->name) : fact)->source
                           : holds_inputs && own->is_one_of_several ? own->name
                                                                    : stream;
    }
    if (sink.csv) {
        assert(input != NULL);
        add_headings(&export, "kafka_partition,kafka_offset,kafka_time,kafka_key");
        for (size_t i = 0; i < input->field_count; i++) {
            listing_text(&export.listing, NULL, input->fields[i].path);
        }
        add_headings(&export, "record_problem,record_payload");
        listing_end_row(&export.listing);
    }
    struct record_sink rows = {write_record, &export};
    bool ok = (!sink.csv || event_decoder_new(&export.decoder, input, error)) &&
              packet_read(packet, stream, rows, error);
    return finish(&export, ok, error);
}

static void write_cell_headings(struct exporter *export, const struct analysis *analysis, int chosen,
                                bool observed)
{
    static const char *const own[] = {"_metric", "_window_start", "_window_end"};
    for (size_t i = 0; i < analysis->contract->metric_count; i++) {
        const struct comparison *comparison = cell_view_comparison(analysis, i);
        const struct metric *metric =
            comparison != NULL ? comparison->metric : &analysis->contract->metrics[i];
        for (size_t j = 0; (chosen < 0 || (size_t)chosen == i) && j < metric->group_by.count; j++) {
            (void)interner_add(&export->columns,
                               span_of(metric->input->fields[metric->group_by.items[j]].path));
        }
        for (size_t j = 0; (chosen < 0 || (size_t)chosen == i) && j < figures_count(metric); j++) {
            (void)interner_add(&export->columns, span_of(figures_name(metric, j)));
        }
    }
    /* Ours keep the underscore only where a user's column has the name. */
    for (size_t i = 0; i < COUNT_OF(own); i++) {
        add_headings(export,
                     own[i] + (interner_find(&export->columns, span_of(own[i] + 1)) == INTERNER_ABSENT));
    }
    for (uint32_t i = 0; i < interner_count(&export->columns); i++) {
        listing_span(&export->listing, NULL, interner_key(&export->columns, i));
    }
    add_headings(export, observed ? "cell_state,row_status,row_version" : "cell_state");
    listing_end_row(&export->listing);
}

static void write_column(struct exporter *export, const struct metric *metric, struct span name,
                         struct span group, const struct decimal *figures)
{
    struct unpacker in = unpacker_of(group);
    for (size_t i = 0; i < metric->group_by.count; i++) {
        struct span value = unpack_span(&in);
        if (span_is(name, metric->input->fields[metric->group_by.items[i]].path)) {
            listing_span(&export->listing, NULL, value);
            return;
        }
    }
    struct span figure = {0};
    for (size_t i = 0; i < figures_count(metric); i++) {
        figure = span_is(name, figures_name(metric, i)) ? figures_text(metric, figures, i, &export->shown)
                                                        : figure;
    }
    listing_span(&export->listing, NULL, figure);
}

static void write_cell(struct exporter *export, const struct metric *metric, const struct cell_view *cell,
                       const struct decimal *figures, const struct published_row *row)
{
    struct listing *listing = &export->listing;
    listing_text(listing, "metric", metric->name);
    listing_time(listing, "window_start", cell->key.window.start_ms);
    listing_time(listing, "window_end", cell->key.window.end_ms);
    for (uint32_t i = 0; i < interner_count(&export->columns); i++) {
        write_column(export, metric, interner_key(&export->columns, i), cell->key.group, figures);
    }
    if (!export->sink.csv) {
        listing_group(listing, metric, cell->key.group);
        listing_figures(listing, "values", metric, figures);
    }
    listing_text(listing, "cell_state", cell_state_names[cell->state]);
    if (row != NULL) {
        listing_text(listing, "row_status",
                     row->status != STATUS_UNSTATED ? row_status_names[row->status] : NULL);
        listing_decimal(listing, "row_version", row->version);
    }
    listing_end_row(listing);
}

bool export_cells(const struct analysis *analysis, int metric, bool observed, struct export_sink sink,
                  struct error *error)
{
    struct exporter export;
    begin(&export, sink, analysis->contract);
    if (sink.csv) {
        write_cell_headings(&export, analysis, metric, observed);
    }
    struct row_copies rows = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < analysis->contract->metric_count; i++) {
        struct cell_cursor cursor = {cell_view_comparison(analysis, i)};
        if (metric >= 0 && (size_t)metric != i) {
            continue;
        }
        ok = (cursor.comparison != NULL && !(observed && cursor.comparison->side == SIDE_BASELINE)) ||
             error_set(error, "%s holds no results of %s", packet_path(analysis->packet),
                       analysis->contract->metrics[i].name);
        for (struct cell_view cell; ok && cell_cursor_next(&cursor, &cell);) {
            struct decimal expected[MEASURES_MAX];
            const struct decimal *figures = observed ? cell.published : cell_expected(&cell, expected);
            rows.count = 0;
            if (cursor.comparison->rows != NULL) {
                row_view_copies(&rows, cursor.comparison, cell.index, observed);
            } else if (figures != NULL) {
                LIST_PUSH(rows, figures);
            }
            for (size_t j = 0; ok && cell.state != CELL_LEFT_OUT && j < rows.count; j++) {
                write_cell(&export, cursor.comparison->metric, &cell, rows.items[j],
                           observed ? cell.current : NULL);
                ok = flush(&export, FLUSH_BYTES, error);
            }
        }
        cell_cursor_close(&cursor);
    }
    free(rows.items);
    return finish(&export, ok, error);
}

bool export_findings(const struct judgement *judgement, int metric, struct export_sink sink,
                     struct error *error)
{
    const struct analysis *analysis = judgement->analysis;
    struct exporter export;
    begin(&export, sink, analysis->contract);
    if (sink.csv) {
        add_headings(
            &export,
            "check,metric,window_start,group,severity,cause,evidence,expected,observed,event_ids,detail");
        listing_end_row(&export.listing);
    }
    bool ok = true;
    for (size_t i = 0; ok && i < judgement->findings.count; i++) {
        const struct metric *own = judgement->findings.items[i].metric;
        if (metric < 0 || (own != NULL && strcmp(own->name, analysis->contract->metrics[metric].name) == 0)) {
            examine_finding(&export.listing, &judgement->findings.items[i]);
            ok = flush(&export, FLUSH_BYTES, error);
        }
    }
    return finish(&export, ok, error);
}
