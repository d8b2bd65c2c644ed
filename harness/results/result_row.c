#include "results/result_row.h"

#include "dumps/spelling.h"
#include "events/event.h"
#include "results/row_decoder.h"
#include "results/row_window.h"
#include "wire/envelope.h"

const char *const row_status_names[] = {"unstated", "provisional", "stale", "final", NULL};

/* One row being read. */
struct row_reading {
    struct row_decoder *decoder;
    const struct value *values;
    const struct row_key *key;
    struct row row;
};

/* A table's cell holds a struct as the text of its JSON. */
static struct value find_in_text(struct span text, const char *path, struct arena *scratch)
{
    struct value value = {0};
    if (!span_starts(text, "{") || json_parse(text, 0, &value, scratch) != NULL) {
        return (struct value){0};
    }
    for (struct span rest = span_of(path); rest.data != NULL && value.kind != VALUE_NULL;) {
        value = json_member(&value, arena_text(scratch, span_split(&rest, '.')), scratch);
    }
    return value;
}

static struct value find(const struct row_reading *reading, struct places places)
{
    enum {
        WHOLE_PATH_PLACES = 3 /* as `batch` prints it, in the value, and in the key */
    };
    const struct value *parent = places.member != NULL ? &reading->values[places.parent] : &(struct value){0};
    /* If the row has the struct, a field beside it that has the member's name is something else. */
    bool has_struct = parent->kind == VALUE_NULL ||
                      (parent->kind == VALUE_OBJECT && reading->decoder->metric->query != NULL);
    for (size_t i = places.first; i < places.first + (has_struct ? WHOLE_PATH_PLACES : places.count); i++) {
        if (reading->values[i].kind != VALUE_ABSENT &&
            (places.count == 1 || places.takes_objects || reading->values[i].kind < VALUE_OBJECT)) {
            return reading->values[i];
        }
    }
    return parent->kind == VALUE_STRING ? find_in_text(parent->text, places.member,
                                                       field_reader_scratch(reading->decoder->field_reader))
           : parent->kind == VALUE_NULL ? *parent
                                        : (struct value){0};
}

static bool mark_unreadable(struct row_reading *reading, const char *key, const char *name,
                            const struct value *value, const char *wanted)
{
    struct arena *scratch = field_reader_scratch(reading->decoder->field_reader);
    reading->row.kind = ROW_UNREADABLE;
    reading->row.key_to_fix = key;
    reading->row.problem = value_is_null(value) ? arena_printf(scratch, "it has no %s", name)
                                                : arena_printf(scratch, "%s is '%.*s', which is not %s", name,
                                                               SPAN_SHORT(value->text), wanted);
    return false;
}

/* Flink writes local time as Avro's timestamp-millis, which should be UTC. Only the layout's zone tells. */
static bool may_be_local_time(const struct row_reading *reading, struct places places,
                              const struct value *bound)
{
    const struct row_decoder *decoder = reading->decoder;
    bool is_changelog = decoder->layout->mode == MODE_CHANGELOG;
    const struct wire_format *format =
        field_reader_format(is_changelog ? decoder->envelope : decoder->field_reader);
    if (format == NULL || format->may_hold_local_time == NULL) {
        return false;
    }
    if (is_changelog) {
        return bound->text.data[bound->text.length - 1] == 'Z';
    }
    for (size_t i = places.first; i < places.first + places.count; i++) {
        const struct field_slot *slot = field_reader_slot(decoder->field_reader, i);
        if (slot != NULL && slot->value->text.data == bound->text.data) {
            return format->may_hold_local_time(slot->type);
        }
    }
    return false;
}

static const struct time_format *format_of(const struct row_decoder *decoder, const struct value *bound)
{
    const struct time_format *format = &decoder->layout->time_format;
    const char *label = row_window_label_pattern(&decoder->metric->grid, format, bound->text);
    if (label != NULL) {
        return strcmp(label, decoder->year_format.pattern) == 0 ? &decoder->year_format
                                                                : &decoder->month_format;
    }
    return row_window_is_date(format, bound->text) ? &decoder->date_format : format;
}

/* A binary key gives the bound if the layout says so, or if no field does. */
static bool read_bound(struct row_reading *reading, bool is_end, struct value *value, int64_t *time_ms)
{
    const struct row_decoder *decoder = reading->decoder;
    const struct layout *layout = decoder->layout;
    const char *path = layout->time_is_end == is_end ? layout->time_path : NULL;
    struct places places = is_end ? decoder->end : decoder->start;
    *value = find(reading, places);
    *time_ms = is_end ? reading->key->end_ms : reading->key->start_ms;
    if (*time_ms != TIME_NONE && value->kind == VALUE_ABSENT &&
        (path == NULL || strcmp(path, is_end ? "@key.window_end" : "@key.window_start") == 0)) {
        return true;
    }
    if (value_is_null(value) || !timestamp_parse(format_of(decoder, value), value->text, time_ms)) {
        return false;
    }
    if (layout->states_zone && may_be_local_time(reading, places, value)) {
        *time_ms = zone_to_utc(layout->time_format.zone, *time_ms);
    }
    return true;
}

static bool read_window(struct row_reading *reading)
{
    const struct row_decoder *decoder = reading->decoder;
    const struct layout *layout = decoder->layout;
    const struct grid *grid = &decoder->metric->grid;
    struct row *row = &reading->row;
    if (!grid_has_windows(grid)) {
        row->start_ms = row->wrong_end_ms = TIME_NONE;
        return true;
    }
    struct value start_value;
    struct value end_value;
    struct row_end end = {0};
    bool has_start = read_bound(reading, false, &start_value, &row->start_ms);
    bool has_end = read_bound(reading, true, &end_value, &end.time_ms);
    bool by_end =
        layout->time_is_end || (layout->time_path == NULL && !has_start && value_is_null(&start_value));
    const struct value *bound = by_end ? &end_value : &start_value;
    if (!(by_end ? has_end : has_start)) {
        const char *key = layout->time_is_end ? "window_end" : "window_start";
        const char *guess = timestamp_guess_format(bound->text);
        const char *wanted =
            arena_printf(field_reader_scratch(decoder->field_reader), "a time in the format %s%s%s",
                         timestamp_format_name(&layout->time_format), guess != NULL ? "; try format: " : "",
                         guess != NULL ? guess : "");
        return mark_unreadable(reading, key, layout->time_path != NULL ? layout->time_path : key, bound,
                               wanted);
    }
    end.text = end_value.text;
    end.format = format_of(decoder, &end_value);
    row->in_seconds = layout->time_format.style == TIME_AUTO &&
                      row_window_is_in_seconds(grid, bound->text, by_end ? end.time_ms : row->start_ms);
    bool fits = !has_start || !has_end || row_window_ends_at(grid, row->start_ms, &end);
    /* A row that gives both bounds belongs where it starts, whichever the layout names. */
    row->start_ms = has_start ? row->start_ms : row_window_start(grid, &end);
    row->wrong_end_ms = fits ? TIME_NONE : end.time_ms;
    return true;
}

/* A query's column may be a bound of the window in a binary key: if the layout says so, or by its name. */
static void take_key_bound(struct row_reading *reading, size_t column, struct value *value)
{
    const struct row_decoder *decoder = reading->decoder;
    const char *given = decoder->layout->group_paths[column];
    struct span name = span_of(given != NULL ? given : decoder->metric->input->fields[column].path);
    name = span_after(name, given != NULL && span_starts(name, "@key.") ? strlen("@key.") : 0);
    int64_t time_ms = span_is_folded(name, "window_start") ? reading->key->start_ms
                      : span_is_folded(name, "window_end") ? reading->key->end_ms
                                                           : TIME_NONE;
    if (time_ms != TIME_NONE) {
        *value = (struct value){
            VALUE_NUMBER,
            span_of(arena_printf(field_reader_scratch(decoder->field_reader), "%lld", (long long)time_ms))};
    }
}

/* False if the row lacks one of the group's fields, which then counts as null. */
static bool read_group(struct row_reading *reading)
{
    struct row_decoder *decoder = reading->decoder;
    bool whole = true;
    decoder->group.length = 0;
    for (size_t i = 0; i < decoder->metric->group_by.count; i++) {
        struct field field = decoder->metric->input->fields[decoder->metric->group_by.items[i]];
        struct value value = find(reading, decoder->groups[i]);
        struct decimal number;
        if (value.kind == VALUE_ABSENT && decoder->metric->query != NULL) {
            take_key_bound(reading, i, &value);
        }
        const char *boolean = field.type == FIELD_BOOLEAN ? spelling_boolean(value.text) : NULL;
        value.text = boolean != NULL ? span_of(boolean) : value.text;
        if (event_type_value(&field, &value, &number) != DECIMAL_OK && field.type == FIELD_TIMESTAMP) {
            field.format = decoder->layout->time_format;
            (void)event_type_value(&field, &value, &number);
        }
        if (value.text.data == reading->key->inner.data && envelope_is_binary_integer(value.text)) {
            reading->row.kind = ROW_UNREADABLE;
            reading->row.key_to_fix = "key_format";
            reading->row.problem = "its key seems to be a binary integer: int32 or int64, windowed or not?";
        }
        event_pack_value(&decoder->group, &field, &value, number);
        whole &= value.kind != VALUE_ABSENT;
        reading->row.groups_present |= (uint64_t)(value.kind != VALUE_ABSENT) << LESSER(i, 63);
    }
    reading->row.group = buffer_span(&decoder->group);
    return whole;
}

static bool read_measures(struct row_reading *reading)
{
    const struct row_decoder *decoder = reading->decoder;
    for (size_t i = 0; i < decoder->metric->measure_count; i++) {
        const char *path = decoder->layout->measure_paths[i];
        const char *name = path != NULL ? path : decoder->metric->measures[i].name;
        struct value value = find(reading, decoder->measures[i]);
        struct decimal *number = &reading->row.values[i];
        *number = DECIMAL_NULL;
        reading->row.measures_present |= (uint32_t)(value.kind != VALUE_ABSENT) << i;
        if (!value_is_null(&value) && !decimal_parse_nearest(value.text, number)) {
            return mark_unreadable(reading, "measures", name, &value, "a number");
        }
    }
    return true;
}

static void read_status(struct row_reading *reading)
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
        (void)mark_unreadable(reading, "status", layout->status_path, &status, "provisional, stale or final");
    } else if (timestamp_parse(&(struct time_format){0}, version.text, &time_ms)) {
        reading->row.version = decimal_of(time_ms);
    } else if (layout->version_path != NULL && !decimal_parse_nearest(version.text, &reading->row.version)) {
        (void)mark_unreadable(reading, "version", layout->version_path, &version, "a number or a time");
    }
}

static bool is_of_another_metric(const struct row_reading *reading)
{
    const struct row_decoder *decoder = reading->decoder;
    bool is_from_batch = find(reading, decoder->batch_values).kind == VALUE_OBJECT;
    struct value name = find(reading, is_from_batch ? decoder->batch_metric : decoder->metric_name);
    int named = contract_find_metric(decoder->contract, name.text);
    return named >= 0 && !span_is(name.text, decoder->metric->name);
}

/* Debezium's flattened form says so in a column of the row. */
static bool is_flattened_delete(const struct row_reading *reading)
{
    struct value deleted = find(reading, reading->decoder->deleted);
    return (!value_is_null(&deleted) && span_is(span_of(spelling_boolean(deleted.text)), "true")) ||
           span_is(find(reading, reading->decoder->operation).text, "d");
}

/* A delete may give the whole row, or its key and nothing or zeros for the rest. */
static void read_row(struct row_reading *reading, enum change_kind kind)
{
    bool placed = read_window(reading);
    bool whole = read_group(reading);
    if (kind == CHANGE_SET) {
        if (reading->row.kind == ROW_SET && read_measures(reading)) {
            read_status(reading);
        }
        return;
    }
    bool has_figures = false;
    if (read_measures(reading)) {
        for (size_t i = 0; i < reading->decoder->metric->measure_count; i++) {
            has_figures |= reading->row.values[i].units != 0;
        }
    }
    reading->row.kind = placed && (whole || has_figures) ? ROW_DELETE : ROW_DELETE_BY_KEY;
    reading->row.is_replaced = kind == CHANGE_REPLACED;
}

/* Sets the changes that the record holds. Returns NULL, or why it holds none. */
static const char *list_changes(struct row_decoder *decoder, struct record *record, enum field_read *outcome)
{
    const struct layout *layout = decoder->layout;
    decoder->changes.count = 0;
    if (record->value.data != NULL && layout_has_bare_value(layout)) {
        decoder->json.length = 0;
        if (!envelope_binary_value(&decoder->json, record->value, layout->value_format)) {
            return "its value is not 8 bytes long, as value_format says";
        }
        record->value = buffer_span(&decoder->json);
    }
    if (layout->mode != MODE_CHANGELOG) {
        LIST_PUSH(decoder->changes,
                  (struct change){record->value.data == NULL ? CHANGE_DELETE : CHANGE_SET, record->value});
    } else if (record->value.data != NULL) {
        /* The tombstone after a delete is only for compaction. */
        struct value *values = NULL;
        const char *problem = NULL;
        *outcome = field_reader_read(decoder->envelope, record, &values, &problem);
        if (problem != NULL ||
            !changelog_read(&decoder->changes, &values[0], field_reader_schema(decoder->envelope),
                            field_reader_scratch(decoder->envelope))) {
            return problem != NULL ? problem : "it is not a Debezium, Canal or Maxwell change";
        }
    }
    return NULL;
}

bool row_decode(struct row_decoder *decoder, const struct record *record, row_visitor *visit, void *context,
                struct error *error)
{
    struct record inner = *record;
    struct row_key key;
    const char *problem = envelope_key(&key, record->key, decoder->layout->key_format);
    if (problem != NULL) {
        visit(context, &(struct row){ROW_UNREADABLE, .key_to_fix = "key_format", .problem = problem}, record);
        return true;
    }
    inner.key = key.inner;
    enum field_read outcome = FIELDS_READ;
    problem = list_changes(decoder, &inner, &outcome);
    for (size_t i = 0; problem == NULL && i < decoder->changes.count; i++) {
        const struct change *change = &decoder->changes.items[i];
        struct value *values = NULL;
        inner.value = change->row;
        outcome = field_reader_read(decoder->field_reader, &inner, &values, &problem);
        problem = inner.value.data == NULL ? NULL : problem;
        struct row_reading reading = {decoder, values, &key, {.kind = ROW_SET, .version = DECIMAL_NULL}};
        if (change->kind == CHANGE_TRUNCATE) {
            visit(context, &(struct row){ROW_DELETE_ALL, .version = DECIMAL_NULL}, record);
        } else if (problem == NULL && !is_of_another_metric(&reading)) {
            bool is_delete = change->kind == CHANGE_SET && is_flattened_delete(&reading);
            read_row(&reading, is_delete ? CHANGE_DELETE : change->kind);
            reading.row.lacks_old_row = change->lacks_old_row;
            if (decoder->layout->mode == MODE_CHANGELOG || is_delete) {
                reading.row.image = *field_reader_root(decoder->field_reader);
            }
            visit(context, &reading.row, record);
        }
    }
    bool eight_bytes = record->value.length == sizeof(int64_t) && layout_has_json_value(decoder->layout);
    if (outcome == FIELDS_FAILED && !eight_bytes) {
        bool in_envelope = decoder->layout->mode == MODE_CHANGELOG && decoder->changes.count == 0;
        error_write(error, field_reader_failure_kind(in_envelope ? decoder->envelope : decoder->field_reader),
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
