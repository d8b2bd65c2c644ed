#include "infer/event_sample.h"

#include <ctype.h>

#include "base/file.h"
#include "dumps/csv_split.h"
#include "wire/field_reader.h"

enum {
    STANDARD_INPUT_BYTES_MAX = 1 << 30,
    FORMATS_TRIED = 20
};

static struct sample_column *ensure_sample_column(struct event_sample *sample, struct span path,
                                                  struct span leaf)
{
    uint32_t index = interner_find(&sample->paths, path);
    if (index == INTERNER_ABSENT && sample->columns.count < EVENT_SAMPLE_COLUMNS_MAX) {
        index = interner_add(&sample->paths, path);
        LIST_PUSH(sample->columns, (struct sample_column){
                                       arena_printf(&sample->arena, "%s%.*s",
                                                    span_starts(path, "@") ? "@value." : "", SPAN_ARGS(path)),
                                       arena_text(&sample->arena, leaf)});
    }
    return index == INTERNER_ABSENT ? NULL : &sample->columns.items[index];
}

static void add_value(struct event_sample *sample, struct sample_column *column, const struct value *value,
                      struct span key)
{
    struct decimal number;
    if (column == NULL || column->cells.count > sample->records) {
        return;
    }
    while (column->cells.count < sample->records) {
        LIST_PUSH(column->cells, INTERNER_ABSENT);
    }
    LIST_PUSH(column->cells, interner_add(&column->values, value->text));
    /* "12.50" is an amount, but "1250" is more likely a code, and "007" surely is. */
    bool padded = value->text.length > 1 && value->text.data[0] == '0' && value->text.data[1] != '.';
    bool spelt = !padded && (sample->is_table || span_contains(value->text, span_of(".")));
    column->filled++;
    column->numbers +=
        (value->kind == VALUE_NUMBER || spelt) && decimal_parse(value->text, &number) == DECIMAL_OK;
    column->booleans += value->kind == VALUE_BOOLEAN ||
                        (sample->is_table && (span_is(value->text, "true") || span_is(value->text, "false")));
    column->keys += key.data != NULL && span_equal(key, value->text);
}

/* Gives the number of fields that are not null. */
static size_t add_members(struct event_sample *sample, const struct value *object, const char *prefix,
                          struct span key)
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
    if (!convert_to_json(sample, record, error)) {
        return false;
    }
    if (field_reader_read(sample->field_reader, record, &values, &problem) == FIELDS_FAILED) {
        return error_set(error, "the sample cannot be read: %s; pass --registry, --avsc or --proto", problem);
    }
    const struct value root = *field_reader_root(sample->field_reader);
    if (problem != NULL || root.kind != VALUE_OBJECT) {
        sample->unreadable++;
        return true;
    }
    size_t fields = add_members(sample, &root, "", record->key);
    if (fields > sample->example_fields) {
        sample->example_fields = fields;
        sample->example.length = 0;
        buffer_add(&sample->example, root.text);
    }
    sample->records++;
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
         (dump_read(&request, sink, error) || sample->records == EVENT_SAMPLE_RECORDS_MAX);
    dump_request_free(&request);
    buffer_free(&piped);
    return ok;
}

static void settle_type(struct sample_column *column)
{
    column->least = column->most = DECIMAL_NULL;
    column->type = event_sample_is_most(column->numbers, column->filled)    ? FIELD_INTEGER
                   : event_sample_is_most(column->booleans, column->filled) ? FIELD_BOOLEAN
                   : column->numbers + column->booleans == 0                ? FIELD_STRING
                                                                            : FIELD_ANY;
    for (uint32_t i = 0; sample_column_is_numeric(column) && i < interner_count(&column->values); i++) {
        struct decimal number;
        if (decimal_parse(interner_key(&column->values, i), &number) == DECIMAL_OK) {
            bool first = decimal_is_null(column->least);
            column->type = number.scale > 0 ? FIELD_DECIMAL : column->type;
            column->least = first || decimal_compare(number, column->least) < 0 ? number : column->least;
            column->most = first || decimal_compare(number, column->most) > 0 ? number : column->most;
        }
    }
}

static struct time_format format_named(const char *name)
{
    for (int style = 0; time_style_names[style] != NULL; style++) {
        if (strcmp(time_style_names[style], name) == 0) {
            return (struct time_format){(enum time_style)style};
        }
    }
    return (struct time_format){TIME_PATTERN, name};
}

static size_t count_times(const struct sample_column *column, const struct time_format *format)
{
    size_t count = 0;
    for (size_t i = 0; i < column->cells.count; i++) {
        int64_t time_ms = 0;
        struct span cell = sample_column_cell(column, i);
        count += cell.data != NULL && timestamp_parse(format, cell, &time_ms);
    }
    return count;
}

static void settle_time(struct sample_column *column)
{
    /* ISO 8601 would be generated with a T and a Z, which a job written for these might not take. */
    static const char *const zoneless[] = {"%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M:%S.%f",
                                           "%Y-%m-%dT%H:%M:%S.%f"};
    size_t best = 0;
    size_t distinct = interner_count(&column->values);
    for (size_t i = 0; i < distinct && best < column->filled; i += distinct / FORMATS_TRIED + 1) {
        const char *name = timestamp_guess_format(interner_key(&column->values, (uint32_t)i));
        struct time_format format = format_named(name != NULL ? name : "");
        size_t count = name != NULL ? count_times(column, &format) : 0;
        column->format = count > best ? format : column->format;
        best = GREATER(best, count);
    }
    column->is_time = event_sample_is_most(best, column->filled);
    for (size_t i = 0; column->is_time && column->format.style == TIME_ISO8601 && i < COUNT_OF(zoneless);
         i++) {
        struct time_format format = format_named(zoneless[i]);
        column->format = count_times(column, &format) == best ? format : column->format;
    }
}

bool event_sample_finish(struct event_sample *sample, const char *source, struct error *error)
{
    for (size_t i = 0; i < sample->columns.count; i++) {
        settle_type(&sample->columns.items[i]);
        settle_time(&sample->columns.items[i]);
    }
    return sample->columns.count > 0 ||
           error_set(error, "%s has no record that is a JSON object or a row of a table", source);
}

void event_sample_free(struct event_sample *sample)
{
    for (size_t i = 0; i < sample->columns.count; i++) {
        interner_free(&sample->columns.items[i].values);
        free(sample->columns.items[i].cells.items);
    }
    free(sample->columns.items);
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

struct span sample_column_cell(const struct sample_column *column, size_t record)
{
    return record < column->cells.count && column->cells.items[record] != INTERNER_ABSENT
               ? interner_key(&column->values, column->cells.items[record])
               : (struct span){0};
}

bool sample_column_says(const struct sample_column *column, const char *words)
{
    for (const char *at = column->leaf; *at != '\0';) {
        const char *end = at + 1;
        while (isalnum((unsigned char)*at) && isalnum((unsigned char)*end) &&
               !(islower((unsigned char)end[-1]) && isupper((unsigned char)*end))) {
            end++;
        }
        for (struct span rest = span_of(words); rest.data != NULL;) {
            struct span word = span_split(&rest, ' ');
            if (word.length == (size_t)(end - at) && strncasecmp(at, word.data, word.length) == 0) {
                return true;
            }
        }
        at = end;
    }
    return false;
}
