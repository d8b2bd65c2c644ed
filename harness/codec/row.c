#include "codec/row.h"

#include "codec/event.h"
#include "codec/selector.h"
#include "codec/unwrap.h"

const char *const row_status_names[] = {"unstated", "provisional", "stale", "final", NULL};

static const char KEY_WINDOW[] = "@key.window_start";

/* The places where a field may be, as a run of the selector's values. The first that is there wins. */
struct places {
    size_t first;
    size_t count;
};

struct row_decoder {
    const struct contract *contract;
    const struct metric *metric;
    const struct layout *layout;
    struct selector *selector;
    struct selector *envelope;
    struct places start, end, status, version, metric_name;
    struct places *groups, *measures;
    struct change_list changes;
    struct buffer group, json;
    struct arena arena;
};

static void add_place(struct row_decoder *decoder, struct places *places, const char *prefix,
                      const char *path)
{
    if (path != NULL) {
        size_t index = selector_add(decoder->selector, arena_printf(&decoder->arena, "%s%s", prefix, path));
        places->first = places->count++ == 0 ? index : places->first;
    }
}

/* Unless the layout says where, a field is under its own name in the value or the key, or as `batch` prints
 * it. */
static struct places add_places(struct row_decoder *decoder, const char *given, const char *name,
                                const char *batch_prefix, const char *preset)
{
    struct places places = {0};
    if (given != NULL) {
        add_place(decoder, &places, "", given);
        return places;
    }
    const char *last_dot = strrchr(name, '.');
    add_place(decoder, &places, name[0] == '@' ? "@value." : "", name);
    add_place(decoder, &places, "@key.", name);
    add_place(decoder, &places, batch_prefix, name[0] == '@' && batch_prefix[0] == '\0' ? NULL : name);
    add_place(decoder, &places, "", last_dot != NULL ? last_dot + 1 : NULL);
    add_place(decoder, &places, "", name[0] == '@' ? name : preset);
    return places;
}

/* The rows of a changelog reach the selector as JSON, out of their envelope. */
static void set_wires(struct row_decoder *decoder)
{
    struct wire wire = decoder->layout->wire;
    if (decoder->layout->mode == MODE_CHANGELOG) {
        (void)selector_add(decoder->envelope, "@value");
        selector_set_wire(decoder->envelope, &(struct wire){wire.shelf, .value = wire.value, wire.framing});
        wire.value = (struct encoding){WIRE_JSON};
    }
    selector_set_wire(decoder->selector, &wire);
}

static void expect(struct row_decoder *decoder, struct places places, struct avro_wish wish)
{
    for (size_t i = 0; i < places.count; i++) {
        selector_expect(decoder->selector, places.first + i, wish);
    }
}

struct row_decoder *row_decoder_new(const struct contract *contract, const struct metric *metric,
                                    const struct layout *layout, const struct engine *engine)
{
    struct row_decoder *decoder = memory_new(1, sizeof *decoder);
    *decoder = (struct row_decoder){.contract = contract,
                                    .metric = metric,
                                    .layout = layout,
                                    .selector = selector_new(JSON_FOLD_CASE),
                                    .envelope = selector_new(0)};
    set_wires(decoder);
    if (!layout->time_is_end) {
        decoder->start = add_places(decoder, layout->time_path, "window_start", "", engine->window_start);
    }
    if (layout->time_is_end || layout->time_path == NULL) {
        decoder->end = add_places(decoder, layout->time_path, "window_end", "", NULL);
    }
    expect(decoder, decoder->start, (struct avro_wish){FIELD_TIMESTAMP, &layout->time_format});
    expect(decoder, decoder->end, (struct avro_wish){FIELD_TIMESTAMP, &layout->time_format});
    decoder->groups = arena_new(&decoder->arena, metric->group_by.count, sizeof *decoder->groups);
    for (size_t i = 0; i < metric->group_by.count; i++) {
        decoder->groups[i] = add_places(
            decoder, layout->group_paths[i], contract->fields[metric->group_by.items[i]].path, "group.",
            metric->group_by.count == 1 && engine->group_in_key && !layout_is_polled(layout) ? "@key" : NULL);
        const struct field *field = &contract->fields[metric->group_by.items[i]];
        expect(decoder, decoder->groups[i], (struct avro_wish){field->type, &field->format});
    }
    decoder->measures = arena_new(&decoder->arena, metric->measure_count, sizeof *decoder->measures);
    for (size_t i = 0; i < metric->measure_count; i++) {
        const char *lone = layout_has_bare_value(layout) ? "@value" : engine->lone_measure;
        decoder->measures[i] = add_places(decoder, layout->measure_paths[i], metric->measures[i].name,
                                          "values.", metric->measure_count == 1 ? lone : NULL);
        if (layout->value_format == VALUE_FORMAT_AVRO && metric->measure_count == 1 &&
            layout->measure_paths[i] == NULL) {
            add_place(decoder, &decoder->measures[i], "", "@value");
        }
        expect(decoder, decoder->measures[i], (struct avro_wish){FIELD_DECIMAL});
    }
    add_place(decoder, &decoder->status, "", layout->status_path);
    add_place(decoder, &decoder->version, "", layout->version_path);
    add_place(decoder, &decoder->metric_name, "", "metric");
    return decoder;
}

void row_decoder_free(struct row_decoder *decoder)
{
    if (decoder != NULL) {
        selector_free(decoder->selector);
        selector_free(decoder->envelope);
        free(decoder->changes.items);
        buffer_free(&decoder->group);
        buffer_free(&decoder->json);
        arena_free(&decoder->arena);
        free(decoder);
    }
}

/* One row being read. */
struct reading {
    struct row_decoder *decoder;
    const struct value *values;
    const struct value *schema;
    int64_t key_start_ms; /* TIME_NONE unless the key is windowed */
    struct row row;
};

static struct value find(const struct reading *reading, struct places places)
{
    for (size_t i = places.first; i < places.first + places.count; i++) {
        if (reading->values[i].kind != VALUE_ABSENT &&
            (places.count == 1 || reading->values[i].kind < VALUE_OBJECT)) {
            return reading->values[i];
        }
    }
    return (struct value){0};
}

static bool spoil(struct reading *reading, const char *key, const char *name, const struct value *value,
                  const char *wanted)
{
    struct arena *scratch = selector_scratch(reading->decoder->selector);
    reading->row.kind = ROW_UNREADABLE;
    reading->row.key_to_fix = key;
    reading->row.problem = value_is_null(value) ? arena_printf(scratch, "it has no %s", name)
                                                : arena_printf(scratch, "%s is '%.*s', which is not %s", name,
                                                               SPAN_SHORT(value->text), wanted);
    return false;
}

static bool read_window(struct reading *reading)
{
    const struct row_decoder *decoder = reading->decoder;
    const struct layout *layout = decoder->layout;
    struct value start = find(reading, decoder->start);
    struct value end = find(reading, decoder->end);
    bool keyed =
        layout->time_path == NULL ? start.kind == VALUE_ABSENT : strcmp(layout->time_path, KEY_WINDOW) == 0;
    if (keyed && reading->key_start_ms != TIME_NONE) {
        reading->row.start_ms = reading->key_start_ms;
        return true;
    }
    const struct value *bound = value_is_null(&start) ? &end : &start;
    if (value_is_null(bound) || !timestamp_parse(&layout->time_format, bound->text, &reading->row.start_ms)) {
        const char *key = layout->time_is_end ? "window_end" : "window_start";
        const char *guess = timestamp_guess_format(bound->text);
        const char *wanted = arena_printf(selector_scratch(decoder->selector), "a time in the format %s%s%s",
                                          timestamp_format_name(&layout->time_format),
                                          guess != NULL ? "; try format: " : "", guess != NULL ? guess : "");
        return spoil(reading, key, layout->time_path != NULL ? layout->time_path : key, bound, wanted);
    }
    if (bound == &end) {
        reading->row.start_ms = grid_start_for_end(&decoder->metric->grid, reading->row.start_ms);
    }
    return true;
}

/* False if the row lacks one of the group's fields, which then counts as null. */
static bool read_group(struct reading *reading)
{
    struct row_decoder *decoder = reading->decoder;
    bool whole = true;
    decoder->group.length = 0;
    for (size_t i = 0; i < decoder->metric->group_by.count; i++) {
        struct field field = decoder->contract->fields[decoder->metric->group_by.items[i]];
        struct value value = find(reading, decoder->groups[i]);
        struct decimal number;
        if (event_type_value(&field, &value, &number) != DECIMAL_OK && field.type == FIELD_TIMESTAMP) {
            field.format = decoder->layout->time_format;
            (void)event_type_value(&field, &value, &number);
        }
        event_pack_value(&decoder->group, &field, &value, number);
        whole &= value.kind != VALUE_ABSENT;
        reading->row.groups_present |= (uint64_t)(value.kind != VALUE_ABSENT) << LESSER(i, 63);
    }
    reading->row.group = buffer_span(&decoder->group);
    return whole;
}

static bool read_measures(struct reading *reading)
{
    const struct row_decoder *decoder = reading->decoder;
    for (size_t i = 0; i < decoder->metric->measure_count; i++) {
        const char *path = decoder->layout->measure_paths[i];
        const char *name = path != NULL ? path : decoder->metric->measures[i].name;
        struct value value = find(reading, decoder->measures[i]);
        struct decimal *number = &reading->row.values[i];
        *number = DECIMAL_NULL;
        reading->row.measures_present |= (uint32_t)(value.kind != VALUE_ABSENT) << i;
        bool encoded =
            value.kind == VALUE_STRING && unwrap_connect_decimal(reading->schema, name, value.text, number,
                                                                 selector_scratch(decoder->selector));
        if (!encoded && !value_is_null(&value) && !decimal_parse_nearest(value.text, number)) {
            return spoil(reading, "measures", name, &value, "a number");
        }
    }
    return true;
}

static void read_status(struct reading *reading)
{
    const struct layout *layout = reading->decoder->layout;
    struct value status = find(reading, reading->decoder->status);
    struct value version = find(reading, reading->decoder->version);
    for (int i = STATUS_PROVISIONAL; i <= STATUS_FINAL; i++) {
        if (span_is_folded(status.text, row_status_names[i])) {
            reading->row.status = (enum row_status)i;
        }
    }
    int64_t time_ms = 0;
    if (layout->status_path != NULL && reading->row.status == STATUS_UNSTATED) {
        (void)spoil(reading, "status", layout->status_path, &status, "provisional, stale or final");
    } else if (timestamp_parse(&(struct time_format){0}, version.text, &time_ms)) {
        reading->row.version = decimal_of(time_ms);
    } else if (layout->version_path != NULL && !decimal_parse_nearest(version.text, &reading->row.version)) {
        (void)spoil(reading, "version", layout->version_path, &version, "a number or a time");
    }
}

/* False if the row is another metric's. */
static bool read_row(struct reading *reading, bool tombstone)
{
    const struct row_decoder *decoder = reading->decoder;
    int named = contract_find_metric(decoder->contract, find(reading, decoder->metric_name).text);
    if (named >= 0 && &decoder->contract->metrics[named] != decoder->metric) {
        return false;
    }
    bool placed = read_window(reading);
    bool whole = read_group(reading);
    if (tombstone) {
        reading->row.kind = placed && whole ? ROW_DELETE : ROW_DELETE_BY_KEY;
    } else if (placed && reading->row.kind == ROW_SET && read_measures(reading)) {
        read_status(reading);
    }
    return true;
}

/* Sets the changes that the record holds. Returns NULL, or why it holds none. */
static const char *list_changes(struct row_decoder *decoder, struct record *record, enum selection *selection)
{
    const struct layout *layout = decoder->layout;
    decoder->changes.count = 0;
    if (record->value.data != NULL && layout_has_bare_value(layout)) {
        decoder->json.length = 0;
        if (!unwrap_binary_value(&decoder->json, record->value, layout->value_format)) {
            return "its value is not 8 bytes long, as value_format says";
        }
        record->value = buffer_span(&decoder->json);
    }
    if (layout->mode != MODE_CHANGELOG) {
        LIST_PUSH(decoder->changes, (struct change){record->value, record->value.data == NULL});
    } else if (record->value.data != NULL) {
        /* The tombstone after a delete is only for compaction. */
        struct value *values = NULL;
        const char *problem = NULL;
        *selection = selector_read(decoder->envelope, record, &values, &problem);
        if (problem != NULL ||
            !unwrap_changelog(&decoder->changes, &values[0], selector_scratch(decoder->envelope))) {
            return problem != NULL ? problem : "it is not a Debezium, Canal or Maxwell change";
        }
    }
    return NULL;
}

bool row_decode(struct row_decoder *decoder, const struct record *record, row_visitor *visit, void *context,
                struct error *error)
{
    if ((record->marks & MARK_TWIN) != 0) {
        struct row row = {.kind = ROW_UNREADABLE,
                          .key_to_fix = layout_polling_key(decoder->layout),
                          .problem = "the table holds another row for the same window and group"};
        visit(context, &row, record);
        return true;
    }
    struct record inner = *record;
    int64_t key_start_ms = TIME_NONE;
    if (layout_has_windowed_key(decoder->layout) && !unwrap_windowed_key(&inner.key, &key_start_ms)) {
        key_start_ms = TIME_NONE;
    }
    enum selection selection = SELECTED;
    const char *problem = list_changes(decoder, &inner, &selection);
    for (size_t i = 0; problem == NULL && i < decoder->changes.count; i++) {
        struct value *values = NULL;
        inner.value = decoder->changes.items[i].row;
        selection = selector_read(decoder->selector, &inner, &values, &problem);
        problem = inner.value.data == NULL ? NULL : problem;
        struct reading reading = {
            decoder,
            values,
            selector_schema(decoder->layout->mode == MODE_CHANGELOG ? decoder->envelope : decoder->selector),
            key_start_ms,
            {.kind = decoder->changes.items[i].deletes ? ROW_DELETE : ROW_SET, .version = DECIMAL_NULL}};
        if (problem == NULL && read_row(&reading, inner.value.data == NULL)) {
            visit(context, &reading.row, record);
        }
    }
    bool eight_bytes =
        record->value.length == sizeof(int64_t) && decoder->layout->value_format == VALUE_FORMAT_JSON;
    if (selection == SELECTED_FOREIGN && !eight_bytes) {
        bool in_envelope = decoder->layout->mode == MODE_CHANGELOG && decoder->changes.count == 0;
        error_write(error, selector_failure_kind(in_envelope ? decoder->envelope : decoder->selector),
                    "a result of %s cannot be read: %s", decoder->metric->name, problem);
        return false;
    }
    if (problem != NULL) {
        struct row row = {.kind = ROW_UNREADABLE,
                          .key_to_fix = decoder->layout->mode == MODE_CHANGELOG ? "mode" : "value_format",
                          .problem = eight_bytes
                                         ? "its value is 8 bytes that are not JSON: an int64 or a double?"
                                         : problem};
        visit(context, &row, record);
    }
    return true;
}

void row_request_columns(struct dump_request *request, const struct contract *contract,
                         const struct metric *metric, const struct layout *layout)
{
    request->shelf = contract->wire.shelf;
    const char *const times[] = {layout->time_path, "window_start", "window_end"};
    for (size_t i = layout->time_path == NULL; i < COUNT_OF(times); i++) {
        LIST_PUSH(request->columns, (struct column){times[i], FIELD_TIMESTAMP, &layout->time_format});
    }
    for (size_t i = 0; i < metric->group_by.count; i++) {
        const struct field *field = &contract->fields[metric->group_by.items[i]];
        LIST_PUSH(request->columns,
                  (struct column){layout->group_paths[i] != NULL ? layout->group_paths[i] : field->path,
                                  field->type, &field->format});
    }
    for (size_t i = 0; i < metric->measure_count; i++) {
        const struct measure *measure = &metric->measures[i];
        bool whole = measure->kind == MEASURE_COUNT || measure->kind == MEASURE_COUNT_DISTINCT;
        LIST_PUSH(request->columns,
                  (struct column){layout->measure_paths[i] != NULL ? layout->measure_paths[i] : measure->name,
                                  whole ? FIELD_INTEGER : FIELD_DECIMAL});
    }
    const char *const others[] = {layout->status_path, layout->version_path};
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        if (others[i] != NULL) {
            LIST_PUSH(request->columns, (struct column){others[i], FIELD_ANY});
        }
    }
}
