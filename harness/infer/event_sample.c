#include "infer/event_sample.h"

#include "base/file.h"
#include "dumps/csv_split.h"
#include "wire/field_reader.h"

enum {
    STANDARD_INPUT_BYTES_MAX = 1 << 30
};

static struct sample_column *ensure_sample_column(struct event_sample *sample, struct span path,
                                                  struct span leaf)
{
    uint32_t index = interner_find(&sample->paths, path);
    bool is_odd = span_starts(path, "@") && !(sample->reads_keys && span_starts(path, "@key"));
    if (index == INTERNER_ABSENT && sample->columns.count < EVENT_SAMPLE_COLUMNS_MAX) {
        index = interner_add(&sample->paths, path);
        LIST_PUSH(sample->columns,
                  (struct sample_column){
                      arena_printf(&sample->arena, "%s%.*s", is_odd ? "@value." : "", SPAN_ARGS(path)),
                      arena_text(&sample->arena, leaf)});
    }
    return index == INTERNER_ABSENT ? NULL : &sample->columns.items[index];
}

static void add_value(struct event_sample *sample, struct sample_column *column, const struct value *value,
                      const struct value *key)
{
    struct decimal number;
    if (column == NULL || column->cells.count >= sample->rows.count) {
        return;
    }
    while (column->cells.count + 1 < sample->rows.count) {
        LIST_PUSH(column->cells, INTERNER_ABSENT);
    }
    LIST_PUSH(column->cells, interner_add(&column->values, value->text));
    if (sample->rows.items[sample->rows.count - 1].is_removal) {
        return;
    }
    /* "12.50" is an amount, but "1250" is more likely a code, and "007" surely is. */
    bool padded = value->text.length > 1 && value->text.data[0] == '0' && value->text.data[1] != '.';
    bool spelt = !padded && (sample->is_table || span_contains(value->text, span_of(".")));
    column->filled++;
    column->numbers +=
        (value->kind == VALUE_NUMBER || spelt) && decimal_parse(value->text, &number) == DECIMAL_OK;
    column->booleans += value->kind == VALUE_BOOLEAN ||
                        (sample->is_table && (span_is(value->text, "true") || span_is(value->text, "false")));
    struct span own_key =
        key->kind == VALUE_OBJECT
            ? json_member(key, column->leaf, field_reader_scratch(sample->field_reader)).text
            : key->text;
    column->keys += own_key.data != NULL && span_equal(own_key, value->text);
}

/* Gives the number of fields that are not null. */
static size_t add_members(struct event_sample *sample, const struct value *object, const char *prefix,
                          const struct value *key)
{
    struct arena *scratch = field_reader_scratch(sample->field_reader);
    struct json_items items = json_items_of(object);
    struct value item;
    size_t fields = 0;
    for (struct span name; json_items_next(&items, &name, &item, scratch);) {
        const char *path = arena_printf(scratch, "%s%.*s", prefix, SPAN_ARGS(name));
        if (item.kind == VALUE_OBJECT) {
            fields += add_members(sample, &item, arena_printf(scratch, "%s.", path), key);
        } else if (value_is_scalar(&item) && name.length > 0) {
            add_value(sample, ensure_sample_column(sample, span_of(path), name), &item, key);
        }
        fields += !value_is_null(&item);
    }
    return fields;
}

/* Puts JSON in place of each part that has a schema. */
static bool convert_to_json(struct event_sample *sample, struct record *record, struct error *error)
{
    for (enum record_part part = 0; sample->wire.cache != NULL && part < PART_COUNT; part++) {
        struct frame frame;
        const struct cached_schema *cached = NULL;
        bool is_framed = frame_find(record, part, &frame);
        struct span bytes = is_framed ? frame.body : record_part(record, part);
        if (span_starts(bytes, "{\"") || (!is_framed && (record->partition == PARTITION_NONE ||
                                                         !frame_is_bare(&sample->wire, part, bytes)))) {
            continue;
        }
        if (is_framed &&
            !frame_resolve(sample->wire.cache, &sample->wire, part, &frame.schema_id, &cached, error)) {
            return error_prefix(error, "the sample cannot be read");
        }
        if (cached != NULL && cached->foreign != NULL) {
            return error_set(error, "the sample is %s, which is not supported", cached->foreign);
        }
        sample->cached = part == PART_VALUE && cached != NULL ? cached : sample->cached;
        struct span text = frame_show(&sample->wire, record, part, &sample->decoded[part]);
        if (text.data != record_part(record, part).data) {
            sample->schemas[part] = frame_open(&sample->wire, record, part, &frame);
            sample->is_in_header = frame.in_header;
            sample->is_bare = !is_framed;
        } else if (cached != NULL) {
            text = span_of("");
        }
        bool quoted = part == PART_KEY && text.length > 1 && text.data[0] == '"';
        *(part == PART_KEY ? &record->key : &record->value) =
            quoted ? (struct span){text.data + 1, text.length - 2} : text;
    }
    if (sample->schemas[PART_VALUE] != NULL) {
        record->headers = (struct span){0};
    }
    return true;
}

/* A windowed key ends with its window's start, in 8 bytes of which the first two are zero. */
static void add_plain_key(struct event_sample *sample, struct value key)
{
    const size_t width = sizeof(int64_t);
    const char *start = key.text.length >= width ? key.text.data + key.text.length - width : NULL;
    if (start != NULL && start[0] == 0 && start[1] == 0 && start[2] != 0) {
        int64_t start_ms = 0;
        for (size_t i = 2; i < width; i++) {
            start_ms = start_ms * 256 + (unsigned char)start[i];
        }
        const char *text =
            arena_printf(field_reader_scratch(sample->field_reader), "%lld", (long long)start_ms);
        add_value(sample, ensure_sample_column(sample, span_of("@key.window_start"), span_of("window_start")),
                  &(struct value){VALUE_NUMBER, span_of(text)}, &key);
        sample->has_windowed_keys = true;
        key.text.length -= width;
    }
    add_value(sample, ensure_sample_column(sample, span_of("@key"), span_of("key")), &key, &key);
}

static void add_row(struct event_sample *sample, const struct value *row, bool is_removal,
                    const struct value *key)
{
    LIST_PUSH(sample->rows, (struct sample_row){is_removal, sample->rows.count});
    size_t fields = add_members(sample, row, "", key);
    if (sample->reads_keys && key->kind == VALUE_OBJECT) {
        (void)add_members(sample, key, "@key.", key);
    } else if (sample->reads_keys && key->text.length > 0) {
        add_plain_key(sample, *key);
    }
    if (is_removal) {
        return;
    }
    if (fields > sample->example_fields) {
        sample->example_fields = fields;
        sample->example.length = 0;
        buffer_add(&sample->example, row->text);
    }
    sample->records++;
}

static void add_changes(struct event_sample *sample, const struct value *root, const struct value *key)
{
    struct arena *scratch = field_reader_scratch(sample->field_reader);
    (void)changelog_read(&sample->record_changes, root, &(struct value){0}, scratch);
    for (size_t i = 0; i < sample->record_changes.count; i++) {
        const struct change *change = &sample->record_changes.items[i];
        struct value row;
        if (change->row.data != NULL && json_parse(change->row, 0, &row, scratch) == NULL) {
            add_row(sample, &row, change->kind != CHANGE_SET, key);
        }
    }
}

static void add_object(struct event_sample *sample, const struct value *root, struct span key_text)
{
    struct arena *scratch = field_reader_scratch(sample->field_reader);
    struct value key = {0};
    if (!span_starts(key_text, "{") || json_parse(key_text, 0, &key, scratch) != NULL) {
        key = (struct value){VALUE_STRING, key_text};
    }
    const char *format = changelog_name_format(root, scratch);
    if (format != NULL && strcmp(format, CHANGELOG_FLATTENED) == 0) {
        sample->changes = "upsert";
        add_row(sample, root,
                span_is(json_member(root, "__deleted", scratch).text, "true") ||
                    span_is(json_member(root, "__op", scratch).text, "d"),
                &key);
    } else if (format != NULL) {
        sample->changes = format[0] == 'D' ? "debezium" : format[0] == 'M' ? "maxwell" : "canal";
        sample->has_envelopes = true;
        add_changes(sample, root, &key);
    } else if (!sample->has_envelopes && !(changelog_is_control(json_member(root, "type", scratch).text) &&
                                           json_member(root, "database", scratch).kind == VALUE_STRING)) {
        add_row(sample, root, false, &key);
    }
    if (key_text.data != NULL && sample->rows.count > 0) {
        uint32_t number = interner_add(&sample->keys, key_text);
        if (number == sample->last_rows.count) {
            LIST_PUSH(sample->last_rows, 0);
        }
        sample->last_rows.items[number] = sample->rows.count - 1;
    }
}

static void add_tombstone(struct event_sample *sample, struct span key)
{
    uint32_t number = interner_find(&sample->keys, key);
    sample->changes = sample->changes != NULL ? sample->changes : "upsert";
    if (number != INTERNER_ABSENT) {
        LIST_PUSH(sample->rows, (struct sample_row){true, sample->last_rows.items[number]});
    }
}

static bool take_record(void *context, const struct record *given, struct error *error)
{
    struct event_sample *sample = context;
    struct record *record = &(struct record){given->partition, .key = given->key, .value = given->value,
                                             .headers = given->headers};
    struct value *values = NULL;
    const char *problem = NULL;
    if (sample->records >= EVENT_SAMPLE_RECORDS_MAX) {
        return true;
    }
    struct record_sink originals = record_list_sink(&sample->originals);
    if (!originals.take(originals.context, given, error) || !convert_to_json(sample, record, error)) {
        return false;
    }
    if (record->value.data == NULL && record->key.data != NULL) {
        add_tombstone(sample, record->key);
        return true;
    }
    if (field_reader_read(sample->field_reader, record, &values, &problem) == FIELDS_FAILED) {
        return error_set(error, "the sample cannot be read: %s; pass --registry, --avsc or --proto", problem);
    }
    const struct value root = *field_reader_root(sample->field_reader);
    if (problem != NULL || root.kind != VALUE_OBJECT) {
        sample->unreadable++;
        return true;
    }
    add_object(sample, &root, record->key);
    return true;
}

struct record_sink event_sample_sink(struct event_sample *sample)
{
    sample->field_reader = sample->field_reader != NULL ? sample->field_reader : field_reader_new(0);
    return (struct record_sink){take_record, sample};
}

/* A table is read by the columns that are asked for, and here all of its first line are. */
static bool request_header(struct event_sample *sample, struct dump_request *request, struct error *error)
{
    struct byte_stream *source = NULL;
    struct span ahead = {0};
    if (!dump_open(&source, request, error) || !byte_stream_peek(source, DUMP_SAMPLE_BYTES, &ahead, error)) {
        byte_stream_close(source);
        return false;
    }
    struct span line = span_trim(dump_next_line(&ahead));
    while (ahead.data != NULL && (span_starts(line, "#") || span_starts(line, "//"))) {
        line = span_trim(dump_next_line(&ahead));
    }
    struct csv_row row = {0};
    sample->is_table = !span_starts(line, "Obj\x01") && !span_contains(line, span_of("{")) &&
                       !span_starts(line, "[") && ahead.data != NULL && !span_starts(span_trim(ahead), "{");
    for (const char *delimiter = ",;\t|"; *delimiter != '\0' && request->columns.count == 0; delimiter++) {
        row.delimiter = *delimiter;
        csv_split(&row, line);
        for (size_t i = 0; row.cells.count > 1 && i < row.cells.count; i++) {
            if (row.cells.items[i].text.length > 0) {
                LIST_PUSH(request->columns,
                          (struct column){arena_text(&sample->arena, row.cells.items[i].text), FIELD_ANY});
            }
        }
    }
    if (request->columns.count == 0) {
        LIST_PUSH(request->columns, (struct column){"its columns", FIELD_ANY});
    }
    csv_row_free(&row);
    byte_stream_close(source);
    return true;
}

static bool take_until_full(void *context, const struct record *record, struct error *error)
{
    struct event_sample *sample = context;
    return take_record(sample, record, error) &&
           (sample->records < EVENT_SAMPLE_RECORDS_MAX || error_set(error, "the sample is full"));
}

bool event_sample_read_file(struct event_sample *sample, const char *path, const char *encoding,
                            struct error *error)
{
    struct dump_request request = {.path = path, .encoding = encoding, .cache = sample->wire.cache};
    struct buffer piped = {0};
    bool ok = true;
    if (strcmp(path, "-") == 0) {
        ok = file_read(&piped, path, STANDARD_INPUT_BYTES_MAX, error);
        request.content = buffer_span(&piped);
    }
    struct record_sink sink = event_sample_sink(sample);
    sink.take = take_until_full;
    ok = ok && request_header(sample, &request, error) &&
         (dump_read(&request, sink, error) || sample->records >= EVENT_SAMPLE_RECORDS_MAX);
    dump_request_free(&request);
    buffer_free(&piped);
    return ok;
}

bool event_sample_finish(struct event_sample *sample, const char *source, struct error *error)
{
    for (size_t i = 0; i < sample->columns.count; i++) {
        struct sample_column *column = &sample->columns.items[i];
        if (sample->is_table && sample_column_is_code(column) && column->numbers < column->filled) {
            /* A few IDs with a letter, as of credit notes among invoices, are no bad records. */
            column->numbers = 0;
        }
        sample_column_settle(column, &sample->arena);
    }
    return (sample->columns.count > 0 && sample->records > 0) ||
           error_set(error, "%s has no record that is a JSON object or a row of a table", source);
}

void event_sample_free(struct event_sample *sample)
{
    for (size_t i = 0; i < sample->columns.count; i++) {
        interner_free(&sample->columns.items[i].values);
        free(sample->columns.items[i].cells.items);
    }
    free(sample->columns.items);
    free(sample->rows.items);
    free(sample->last_rows.items);
    free(sample->record_changes.items);
    interner_free(&sample->keys);
    buffer_free(&sample->originals.packed);
    buffer_free(&sample->example);
    buffer_free(&sample->decoded[PART_KEY]);
    buffer_free(&sample->decoded[PART_VALUE]);
    interner_free(&sample->paths);
    field_reader_free(sample->field_reader);
    arena_free(&sample->arena);
}

const struct sample_column *event_sample_find(const struct event_sample *sample, const char *path)
{
    struct span bare = span_of(path);
    uint32_t index =
        interner_find(&sample->paths, span_after(bare, span_starts(bare, "@value.") ? strlen("@value.") : 0));
    return index == INTERNER_ABSENT ? NULL : &sample->columns.items[index];
}
