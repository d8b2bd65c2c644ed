/* JSON Lines, a JSON array, or indented objects one after another. Each value is an event or a row, or the
 * envelope that `kcat -J` or `rpk topic consume` puts around one. */
#include <ctype.h>

#include "dumps/dump.h"
#include "dumps/line_blocks.h"
#include "wire/changelog.h"
#include "wire/json/scan.h"
#include "wire/record_block.h"

enum {
    TOPIC,
    PARTITION,
    OFFSET,
    KCAT_TIME,
    RPK_TIME,
    KEY,
    KCAT_VALUE,
    RPK_VALUE,
    HEADERS,
    ENVELOPE_FIELDS
};
static const char *const envelope_names[ENVELOPE_FIELDS] = {
    "topic", "partition", "offset", "ts", "timestamp", "key", "payload", "value", "headers"};

struct json_dump {
    struct byte_stream *source;
    struct record_sink sink;
    struct json_query query;
    enum {
        UNDECIDED,
        BARE,
        ENVELOPED
    } wrapping;
    bool wants_envelope_names; /* as columns of its own */
    struct buffer topic, headers;
    struct arena scratch;
};

/* JSON has no comments, but people put one at the top of a file. */
static struct span after_comments(struct span sample)
{
    for (struct span rest = sample; rest.data != NULL;) {
        struct span line = span_trim(dump_next_line(&rest));
        if (rest.data == NULL || !(span_starts(line, "#") || span_starts(line, "//"))) {
            break;
        }
        sample = rest;
    }
    return sample;
}

static bool recognises(struct span sample)
{
    enum {
        LINES_TRIED = 20
    };
    struct arena scratch = {0};
    sample = after_comments(sample);
    struct span line = span_trim(dump_next_line(&sample));
    if (line.length > 1 && line.data[1] == '\0') {
        return false; /* UTF-16 with no mark, until its encoding is named */
    }
    bool json = line.length == 0 || line.data[0] == '{' ||
                (line.data[0] == '[' && (line.length == 1 || !isalpha((unsigned char)line.data[1])));
    /* The first records of JSON Lines may well be malformed. */
    for (int i = 0; !json && i < LINES_TRIED; i++) {
        struct value value;
        json = json_parse(dump_next_line(&sample), 0, &value, &scratch) == NULL && value.kind == VALUE_OBJECT;
    }
    arena_free(&scratch);
    return json;
}

/* Tools that rewrite a dump turn 7 into 7.0 or "7". */
static bool read_count(struct value value, int64_t most, int64_t *out)
{
    struct decimal number;
    if (decimal_parse(value.text, &number) != DECIMAL_OK) {
        return false;
    }
    number = decimal_trim(number);
    *out = (int64_t)number.units;
    return number.scale == 0 && number.units >= 0 && number.units <= most;
}

/* An event of the user's may have a partition and an offset too, but then it has other fields as well. */
static bool is_envelope(struct json_dump *dump, struct span text, const struct value *fields)
{
    if (fields[PARTITION].kind == VALUE_ABSENT || fields[OFFSET].kind == VALUE_ABSENT ||
        (dump->wants_envelope_names && fields[KCAT_TIME].kind != VALUE_NUMBER &&
         fields[RPK_VALUE].kind == VALUE_ABSENT)) {
        return false;
    }
    if (fields[KCAT_VALUE].kind != VALUE_ABSENT &&
        ((fields[KCAT_VALUE].kind < VALUE_OBJECT && fields[TOPIC].kind == VALUE_STRING) ||
         fields[KCAT_TIME].kind == VALUE_NUMBER)) {
        return true;
    }
    size_t known = 0;
    for (size_t i = 0; i < ENVELOPE_FIELDS; i++) {
        known += fields[i].kind != VALUE_ABSENT;
    }
    struct json_items items = {span_trim(text), true};
    struct value item;
    for (struct span name; json_items_next(&items, &name, &item, &dump->scratch);) {
        known--;
    }
    return known == 0 && fields[TOPIC].kind == VALUE_STRING && fields[RPK_VALUE].kind != VALUE_NUMBER;
}

static struct span bytes_of(struct value value)
{
    return value_is_null(&value) ? (struct span){0} : value.text;
}

/* kcat writes [name, value, ...], rpk [{key, value}, ...], and others {name: value}. */
static void read_headers(struct json_dump *dump, const struct value *headers)
{
    struct json_items items = json_items_of(headers);
    struct value item;
    dump->headers.length = 0;
    for (struct span name; json_items_next(&items, &name, &item, &dump->scratch);) {
        if (!items.named && item.kind == VALUE_OBJECT) {
            name = json_member(&item, "key", &dump->scratch).text;
            item = json_member(&item, "value", &dump->scratch);
        } else if (!items.named) {
            struct span ignored;
            name = item.text;
            if (!json_items_next(&items, &ignored, &item, &dump->scratch)) {
                break;
            }
        }
        record_add_header(&dump->headers, name, bytes_of(item));
    }
}

static bool unwrap(struct json_dump *dump, const struct value *fields, struct record *record,
                   struct error *error)
{
    int64_t partition = 0;
    if (!read_count(fields[PARTITION], PARTITION_NUMBER_MAX, &partition) ||
        !read_count(fields[OFFSET], INT64_MAX - 1, &record->offset)) {
        return error_set(error,
                         "the line has no valid partition (up to the limit of %d) and offset, as the others "
                         "of this dump have",
                         PARTITION_NUMBER_MAX);
    }
    if (dump->topic.length == 0) {
        buffer_add(&dump->topic, fields[TOPIC].text);
    } else if (!span_equal(buffer_span(&dump->topic), fields[TOPIC].text)) {
        return error_set(error, "a second topic is not supported in one dump: %.*s after %s",
                         SPAN_SHORT(fields[TOPIC].text), buffer_text(&dump->topic));
    }
    record->partition = (int32_t)partition;
    if (!timestamp_parse(&(struct time_format){TIME_AUTO},
                         fields[fields[KCAT_TIME].kind != VALUE_ABSENT ? KCAT_TIME : RPK_TIME].text,
                         &record->timestamp_ms) ||
        record->timestamp_ms == -1) {
        record->timestamp_ms = TIME_NONE;
    }
    record->key = bytes_of(fields[KEY]);
    record->value = bytes_of(fields[fields[KCAT_VALUE].kind != VALUE_ABSENT ? KCAT_VALUE : RPK_VALUE]);
    read_headers(dump, &fields[HEADERS]);
    record->headers =
        (struct span){dump->headers.length > 0 ? dump->headers.data : NULL, dump->headers.length};
    return true;
}

static bool take_value(struct json_dump *dump, struct span text, int64_t line, struct error *error)
{
    struct record record = {
        .partition = PARTITION_NONE, .offset = line, .timestamp_ms = TIME_NONE, .value = text};
    if (dump->wrapping != BARE) {
        struct value fields[ENVELOPE_FIELDS];
        arena_reset(&dump->scratch);
        const char *problem = json_scan(&dump->query, text, fields, &dump->scratch);
        if (dump->wrapping == UNDECIDED && problem == NULL && span_starts(span_trim(text), "{")) {
            dump->wrapping = is_envelope(dump, text, fields) ? ENVELOPED : BARE;
        }
        if (dump->wrapping == ENVELOPED &&
            !(problem == NULL ? unwrap(dump, fields, &record, error)
                              : error_set(error, "the dump is damaged: %s", problem))) {
            return error_prefix(error, "%s:%lld", byte_stream_name(dump->source), (long long)line);
        }
    }
    return dump->sink.take(dump->sink.context, &record, error);
}

static bool keeps_line(struct span *line)
{
    /* Files that were joined with cat each bring their byte order mark. */
    if (line->length >= 3 && line->data[0] == '\xef' && span_starts(*line, "\xef\xbb\xbf")) {
        *line = span_after(*line, 3);
    }
    return !dump_is_tool_noise(*line);
}

static bool read_lines(struct json_dump *dump, struct resources resources, struct error *error)
{
    struct span line;
    enum read_result result;
    for (int64_t number = byte_stream_line(dump->source);
         (result = byte_stream_read_line(dump->source, &line, error)) == READ_OK; number++) {
        bool was_undecided = dump->wrapping == UNDECIDED;
        if (keeps_line(&line) && !take_value(dump, line, number, error)) {
            return false;
        }
        struct file_rest rest;
        if (was_undecided && dump->wrapping == BARE && byte_stream_find_rest(dump->source, &rest)) {
            return line_blocks_read(
                &(struct line_blocks_request){rest, RECORD_BLOCK_BYTES, keeps_line, resources}, dump->sink,
                error);
        }
    }
    return result == READ_END;
}

/* The length of the value that begins the text, by its brackets and quotes alone; 0 if it goes on. */
static size_t measure(struct span text)
{
    int depth = 0;
    bool quoted = false;
    for (size_t at = 0; at < text.length; at++) {
        char byte = text.data[at];
        if (quoted) {
            at += byte == '\\';
            quoted = byte != '"';
        } else if (depth == 0 && at > 0 && (byte == ',' || byte == ']' || byte == '\n')) {
            return at;
        } else if ((byte == '}' || byte == ']') && --depth <= 0) {
            return at + 1;
        } else {
            quoted = byte == '"';
            depth += byte == '{' || byte == '[';
        }
    }
    return 0;
}

static bool read_values(struct json_dump *dump, bool one_array, struct error *error)
{
    bool in_array = false;
    struct span ahead;
    /* Values on one line would share a name, so each counts as at least one line further on. */
    for (int64_t line = 0; byte_stream_peek(dump->source, 1, &ahead, error);) {
        enum read_result more = ahead.length > 0 ? READ_OK : READ_END;
        if (more == READ_OK && (isspace((unsigned char)ahead.data[0]) || ahead.data[0] == ',' ||
                                ahead.data[0] == (in_array ? ']' : '['))) {
            in_array ^= ahead.data[0] == '[' || ahead.data[0] == ']';
            byte_stream_skip(dump->source, 1);
            if (one_array && !in_array) {
                return true;
            }
            continue;
        }
        size_t length = 0;
        while (more == READ_OK && (length = measure(ahead)) == 0) {
            more = byte_stream_peek_more(dump->source, &ahead, error);
        }
        if (more == READ_END && (in_array || !dump_is_tool_noise(ahead))) {
            return error_set(error, "%s:%lld: the file ends inside a JSON value",
                             byte_stream_name(dump->source), (long long)byte_stream_line(dump->source));
        }
        line = GREATER(line + 1, byte_stream_line(dump->source));
        struct span value = {ahead.data, length};
        if (more != READ_OK || !(dump_is_tool_noise(value) || take_value(dump, value, line, error))) {
            return more == READ_END;
        }
        byte_stream_skip(dump->source, length);
    }
    return false;
}

static bool is_line_by_line(struct span sample)
{
    struct span first = span_trim(dump_next_line(&sample));
    struct span second = dump_next_line(&sample);
    size_t length = measure(first);
    if (span_starts(first, "[")) {
        return length > 0 && span_starts(second, "{");
    }
    if (length > 0) {
        return !span_starts(span_trim(span_after(first, length)), "{") &&
               !span_starts(span_after(first, length), ",");
    }
    return !span_starts(first, "{") || !span_starts(span_trim(second), "\"");
}

/* How many of the wanted columns the object's members are, or lead to. */
static size_t count_columns(const struct dump_request *request, const struct value *object,
                            struct arena *scratch)
{
    size_t count = 0;
    struct json_items members = json_items_of(object);
    struct value member;
    for (struct span name; members.named && json_items_next(&members, &name, &member, scratch);) {
        for (size_t i = 0; i < request->columns.count; i++) {
            struct span path = span_of(request->columns.items[i].name);
            count += span_equal(name, span_split(&path, '.')) && path.data != NULL;
        }
        count += dump_find_column(request, name) != NULL;
    }
    return count;
}

/* Databases and web services wrap their answer: {"meta": [...], "data": [ROW, ...]}. If the text is one such
 * object, which is not a row itself, gives its array of rows. */
static struct span find_wrapped_rows(const struct dump_request *request, struct span text, struct span *name,
                                     struct arena *scratch)
{
    struct span rows = {0};
    struct value whole;
    if (json_parse(text, 0, &whole, scratch) != NULL || whole.kind != VALUE_OBJECT) {
        return rows;
    }
    /* A lone Canal record has rows under "data" too, and may say that they were deleted. */
    if (changelog_name_format(&whole, scratch) != NULL) {
        return rows;
    }
    /* Beside its rows, a wrapper may well have a "count" or a "type". */
    size_t most = count_columns(request, &whole, scratch);
    struct json_items members = json_items_of(&whole);
    struct value member;
    for (struct span member_name; json_items_next(&members, &member_name, &member, scratch);) {
        const struct column *column = dump_find_column(request, member_name);
        if (column != NULL && column->type == FIELD_TIMESTAMP) {
            return (struct span){0};
        }
        struct json_items items = json_items_of(&member);
        struct value first;
        struct span unnamed;
        size_t count = !items.named && json_items_next(&items, &unnamed, &first, scratch)
                           ? count_columns(request, &first, scratch)
                           : 0;
        if (count > most) {
            most = count;
            rows = member.text;
            *name = member_name;
        }
    }
    return rows;
}

/* Moves to the array of rows, if the file is one object that wraps them. */
static bool enter_wrapper(struct json_dump *dump, struct dump_request *request, bool *entered,
                          struct error *error)
{
    struct span ahead;
    if (!byte_stream_peek(dump->source, DUMP_SAMPLE_BYTES, &ahead, error)) {
        return false;
    }
    struct span text = span_trim(ahead);
    if (span_starts(text, "{") && measure(text) == 0 &&
        !byte_stream_peek(dump->source, RECORD_BYTES_MAX, &ahead, error)) {
        return false;
    }
    struct span name = {0};
    struct span rows = find_wrapped_rows(request, ahead, &name, &dump->scratch);
    *entered = rows.data != NULL;
    if (*entered) {
        buffer_printf(&request->notes, "%s: read the rows under '%.*s'\n", byte_stream_name(dump->source),
                      SPAN_SHORT(name));
        byte_stream_skip(dump->source, (size_t)(rows.data - ahead.data));
    }
    return true;
}

static bool read_json(struct dump_request *request, struct byte_stream *source, struct record_sink sink,
                      struct error *error)
{
    struct span sample;
    if (!byte_stream_peek(source, DUMP_SAMPLE_BYTES, &sample, error)) {
        return false;
    }
    struct span body = after_comments(sample);
    if (body.length < sample.length) {
        byte_stream_skip(source, sample.length - body.length);
        buffer_printf(&request->notes, "%s: skipped the comment before line %lld\n", byte_stream_name(source),
                      (long long)byte_stream_line(source));
    }
    struct json_dump dump = {.source = source, .sink = sink, .query.options = JSON_RAW_BYTES};
    dump.wants_envelope_names = dump_find_column(request, span_of("offset")) != NULL &&
                                dump_find_column(request, span_of("payload")) != NULL;
    for (size_t i = 0; i < ENVELOPE_FIELDS; i++) {
        (void)json_query_add(&dump.query, span_of(envelope_names[i]));
    }
    bool by_line = is_line_by_line(body);
    bool wrapped = false;
    request->is_array = !by_line && span_starts(span_trim(body), "[");
    bool ok = enter_wrapper(&dump, request, &wrapped, error);
    request->is_array |= wrapped;
    ok = ok && (by_line && !wrapped ? read_lines(&dump, request->resources, error)
                                    : read_values(&dump, wrapped, error));
    json_query_free(&dump.query);
    buffer_free(&dump.topic);
    buffer_free(&dump.headers);
    arena_free(&dump.scratch);
    return ok;
}

const struct dump_format dump_json = {recognises, read_json};
