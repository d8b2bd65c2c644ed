#include "events/change_reader.h"

#include "dumps/spelling.h"
#include "wire/changelog.h"
#include "wire/envelope.h"

const char *const operation_names[] = {"",          "insert",   "snapshot", "update", "delete",
                                       "tombstone", "truncate", "control",  NULL};

/* The members of an envelope that are read. */
enum member {
    MEMBER_OPERATION,
    MEMBER_TABLE,
    MEMBER_TIME,
    MEMBER_SECOND_TIME,
    MEMBER_LSN,
    MEMBER_FILE,
    MEMBER_POSITION,
    MEMBER_ROW_NUMBER,
    MEMBER_TRANSACTION,
    MEMBER_DDL,
    MEMBER_ROWS,
    MEMBER_OLD_ROWS,
    MEMBER_DELETED,
    MEMBER_COUNT
};

/* The places in which each field of the row's key is looked for. */
enum key_place {
    KEY_BEFORE,
    KEY_AFTER,
    KEY_NAMED,
    KEY_PLACE_COUNT
};

static const struct format {
    const char *problem;
    const char *members[MEMBER_COUNT];
    const char *key_prefixes[KEY_PLACE_COUNT];
    int64_t time_unit_ms;
} formats[] = {
    [CHANGES_DEBEZIUM] = {"it is not a Debezium change: its `op` is missing or unknown",
                          {"op", "source.table", "source.ts_ms", "ts_ms", "source.lsn", "source.file",
                           "source.pos", "source.row", [MEMBER_DDL] = "ddl"},
                          {"before.", "after.", "@key."},
                          1},
    [CHANGES_MAXWELL] = {"it is not a Maxwell change: its `type` is missing or unknown",
                         {"type", "table", "ts", [MEMBER_ROW_NUMBER] = "xoffset", "xid"},
                         {"old.", "data.", "@key.pk."},
                         SECOND_MS},
    [CHANGES_CANAL] = {"it is not a Canal change: its `type` is missing or unknown, or `data` holds no row",
                       {"type", "table", "es", [MEMBER_DDL] = "isDdl", "data", "old"},
                       {[KEY_NAMED] = "@key."},
                       1},
    [CHANGES_UPSERT] = {"a tombstone with no Kafka key, which says nothing of the row to delete",
                        {"__op", [MEMBER_DELETED] = "__deleted"},
                        {[KEY_NAMED] = "@key."},
                        1},
};

#define NO_INDEX SIZE_MAX

struct change_reader {
    const struct input *input;
    const struct format *format;
    struct field_reader *fields;
    const struct value *values;
    size_t members[MEMBER_COUNT];
    size_t (*keys)[KEY_PLACE_COUNT];
    size_t key_bytes, key_root;
    struct value *old_key, *kafka_key;
    struct row_key binary_key;
    struct arena arena;
};

/* The path within the row; null for a field of the Kafka key, the headers or the timestamp. */
static const char *path_in_row(const char *path)
{
    return span_starts(span_of(path), "@value.") ? path + strlen("@value.") : path[0] == '@' ? NULL : path;
}

const char *change_field_path(const struct input *input, const char *path, struct arena *arena)
{
    const char *prefix = formats[input->changes].key_prefixes[KEY_AFTER];
    return prefix == NULL || path_in_row(path) == NULL
               ? path
               : arena_printf(arena, "%s%s", prefix, path_in_row(path));
}

static size_t add_key_field(struct change_reader *reader, const char *prefix, const struct field *field)
{
    if (prefix == NULL || path_in_row(field->path) == NULL) {
        return NO_INDEX;
    }
    size_t index = field_reader_add(reader->fields,
                                    arena_printf(&reader->arena, "%s%s", prefix, path_in_row(field->path)));
    field_reader_expect(reader->fields, index, (struct field_request){field->type, &field->format});
    return index;
}

struct change_reader *change_reader_new(const struct input *input)
{
    struct change_reader *reader = memory_new(1, sizeof *reader);
    const struct field_list *key = &input->dedup.by;
    *reader = (struct change_reader){input, &formats[input->changes], field_reader_new(0)};
    for (size_t i = 0; i < MEMBER_COUNT; i++) {
        const char *path = reader->format->members[i];
        reader->members[i] = path != NULL ? field_reader_add(reader->fields, path) : NO_INDEX;
    }
    reader->keys = arena_new(&reader->arena, key->count, sizeof *reader->keys);
    reader->old_key = arena_new(&reader->arena, key->count, sizeof *reader->old_key);
    reader->kafka_key = arena_new(&reader->arena, key->count, sizeof *reader->kafka_key);
    for (size_t i = 0; i < key->count; i++) {
        for (size_t place = 0; place < KEY_PLACE_COUNT; place++) {
            reader->keys[i][place] =
                add_key_field(reader, reader->format->key_prefixes[place], &input->fields[key->items[i]]);
        }
    }
    reader->key_bytes = field_reader_add(reader->fields, "@key");
    reader->key_root = field_reader_add(reader->fields, "@key.");
    field_reader_set_wire(reader->fields, &input->wire);
    return reader;
}

void change_reader_free(struct change_reader *reader)
{
    if (reader != NULL) {
        field_reader_free(reader->fields);
        arena_free(&reader->arena);
        free(reader);
    }
}

static struct value value_at(const struct change_reader *reader, size_t index)
{
    return index != NO_INDEX ? reader->values[index] : (struct value){0};
}

static struct value member(const struct change_reader *reader, enum member which)
{
    return value_at(reader, reader->members[which]);
}

/* Leaves `number` alone unless the member is a whole number that is not negative. */
static bool read_number(struct value value, int64_t *number)
{
    int64_t read = 0;
    bool ok = value_is_scalar(&value) && span_to_integer(value.text, &read) && read >= 0;
    *number = ok ? read : *number;
    return ok;
}

/* PostgreSQL's log sequence number, or MySQL's file (mysql-bin.000003), offset and row. */
static struct decimal read_position(const struct change_reader *reader)
{
    int64_t file = 0;
    int64_t offset = 0;
    int64_t row = 0;
    if (read_number(member(reader, MEMBER_LSN), &offset)) {
        return decimal_of(offset);
    }
    struct span name = member(reader, MEMBER_FILE).text;
    const char *dot = name.length > 0 ? memrchr(name.data, '.', name.length) : NULL;
    (void)read_number(member(reader, MEMBER_ROW_NUMBER), &row);
    if (dot == NULL ||
        !read_number((struct value){VALUE_STRING, span_between(dot + 1, name.data + name.length)}, &file) ||
        !read_number(member(reader, MEMBER_POSITION), &offset) || file > INT32_MAX || row > INT32_MAX) {
        return DECIMAL_NULL;
    }
    return (struct decimal){(int128)(((uint128)file << 63 | (uint128)offset) << 31 | (uint128)row), 0};
}

static struct change_stamp read_stamp(const struct change_reader *reader, enum operation operation)
{
    struct change_stamp stamp = {TIME_NONE, read_position(reader)};
    int64_t time = 0;
    if ((read_number(member(reader, MEMBER_TIME), &time) ||
         read_number(member(reader, MEMBER_SECOND_TIME), &time)) &&
        time > 0 && time <= TIME_LAST_MS) {
        stamp.time_ms = time * reader->format->time_unit_ms;
    }
    int64_t transaction = 0;
    int64_t row = -1;
    bool has_transaction = read_number(member(reader, MEMBER_TRANSACTION), &transaction);
    (void)read_number(member(reader, MEMBER_ROW_NUMBER), &row);
    stamp.is_unique = has_transaction || !decimal_is_null(stamp.position);
    const int64_t parts[] = {stamp.time_ms, transaction, row, (int64_t)stamp.position.units,
                             (int64_t)(stamp.position.units >> 64)};
    stamp.identity = span_hash((struct span){(const char *)parts, sizeof parts});
    /* A snapshot gives the position at which it began, whenever it read the row. */
    stamp.position = operation == OPERATION_SNAPSHOT ? DECIMAL_NULL : stamp.position;
    return stamp;
}

/* Debezium's heartbeats, and the bounds of its transactions, have no `op`. */
static bool is_debezium_control(const struct change_reader *reader)
{
    struct arena *scratch = field_reader_scratch(reader->fields);
    const struct value *root = field_reader_root(reader->fields);
    struct json_items members = json_items_of(root);
    struct value item;
    size_t count = 0;
    for (struct span name; count < 2 && json_items_next(&members, &name, &item, scratch);) {
        count++;
    }
    struct span status = json_member(root, "status", scratch).text;
    return member(reader, MEMBER_DDL).kind != VALUE_ABSENT ||
           (count < 2 && member(reader, MEMBER_SECOND_TIME).kind == VALUE_NUMBER) ||
           ((span_is(status, "BEGIN") || span_is(status, "END")) &&
            json_member(root, "event_count", scratch).kind != VALUE_ABSENT);
}

static enum operation read_operation(const struct change_reader *reader)
{
    static const struct {
        const char *letter, *word;
        enum operation operation;
    } known[] = {{"c", "insert", OPERATION_INSERT}, {"r", "bootstrap-insert", OPERATION_SNAPSHOT},
                 {"r", "init", OPERATION_SNAPSHOT}, {"u", "update", OPERATION_UPDATE},
                 {"d", "delete", OPERATION_DELETE}, {"t", "truncate", OPERATION_TRUNCATE}};
    enum change_format format = reader->input->changes;
    struct span word = member(reader, MEMBER_OPERATION).text;
    if (format == CHANGES_UPSERT) {
        struct value deleted = member(reader, MEMBER_DELETED);
        bool is_delete = span_is(word, "d") || (value_is_scalar(&deleted) &&
                                                span_is(span_of(spelling_boolean(deleted.text)), "true"));
        return is_delete ? OPERATION_DELETE : OPERATION_UPDATE;
    }
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        if (span_is_folded(word, format == CHANGES_DEBEZIUM ? known[i].letter : known[i].word)) {
            return known[i].operation;
        }
    }
    bool is_control = format == CHANGES_DEBEZIUM
                          ? span_is(word, "m") || (word.data == NULL && is_debezium_control(reader))
                          : changelog_is_control(word) || span_is(member(reader, MEMBER_DDL).text, "true");
    return is_control ? OPERATION_CONTROL : OPERATION_NONE;
}

/* A key of one field may be that field alone: as text, as JSON, or as Kafka's binary integer. */
static struct value read_bare_key(struct change_reader *reader)
{
    struct value bytes = value_at(reader, reader->key_bytes);
    struct value root = value_at(reader, reader->key_root);
    if (bytes.kind == VALUE_STRING && envelope_is_binary_integer(bytes.text) &&
        envelope_key(&reader->binary_key, bytes.text,
                     bytes.text.length == sizeof(int32_t) ? KEY_INT32 : KEY_INT64) == NULL) {
        return (struct value){VALUE_STRING, reader->binary_key.inner};
    }
    bool is_wrapped = bytes.text.length > 0 && (bytes.text.data[0] == '{' || bytes.text.data[0] == 0);
    return is_wrapped ? root : bytes;
}

static struct value first_item(const struct value *array, bool *has_more, struct arena *scratch)
{
    struct json_items items = json_items_of(array);
    struct value first = {0};
    struct value second;
    struct span name;
    *has_more = array->kind == VALUE_ARRAY && json_items_next(&items, &name, &first, scratch) &&
                json_items_next(&items, &name, &second, scratch);
    return first;
}

static struct value member_of_row(const struct value *row, const struct field *field, struct arena *scratch)
{
    return path_in_row(field->path) != NULL ? json_member(row, path_in_row(field->path), scratch)
                                            : (struct value){0};
}

static void read_keys(struct change_reader *reader, struct change_envelope *envelope, const struct value *row,
                      const struct value *old_row)
{
    const struct input *input = reader->input;
    struct arena *scratch = field_reader_scratch(reader->fields);
    for (size_t i = 0; i < input->dedup.by.count; i++) {
        const struct field *field = &input->fields[input->dedup.by.items[i]];
        bool is_canal = input->changes == CHANGES_CANAL;
        struct value before =
            is_canal ? member_of_row(old_row, field, scratch) : value_at(reader, reader->keys[i][KEY_BEFORE]);
        struct value after =
            is_canal ? member_of_row(row, field, scratch) : value_at(reader, reader->keys[i][KEY_AFTER]);
        struct value named = value_at(reader, reader->keys[i][KEY_NAMED]);
        if (named.kind == VALUE_ABSENT && input->dedup.by.count == 1 && path_in_row(field->path) != NULL) {
            named = read_bare_key(reader);
        }
        named.kind = !value_is_scalar(&named)      ? VALUE_ABSENT
                     : field->type == FIELD_STRING ? VALUE_STRING
                                                   : named.kind;
        reader->kafka_key[i] = named;
        reader->old_key[i] = value_is_scalar(&before) ? before : (struct value){0};
        envelope->changes_key |= envelope->operation == OPERATION_UPDATE && value_is_scalar(&before) &&
                                 value_is_scalar(&after) && !span_equal(before.text, after.text);
    }
}

static bool is_chosen_table(const struct input *input, struct span table)
{
    bool is_chosen = input->tables.count == 0 || table.data == NULL;
    for (size_t i = 0; i < input->tables.count; i++) {
        is_chosen |= span_is(table, input->tables.items[i]) || strcmp(input->tables.items[i], "*") == 0;
    }
    return is_chosen;
}

bool change_reader_read(struct change_reader *reader, const struct record *record,
                        struct change_envelope *envelope, struct error *error)
{
    const struct input *input = reader->input;
    struct value *values = NULL;
    *envelope = (struct change_envelope){
        .value = record->value, .old_key = reader->old_key, .kafka_key = reader->kafka_key};
    enum field_read outcome = field_reader_read(reader->fields, record, &values, &envelope->problem);
    if (outcome == FIELDS_FAILED) {
        error_write(error, field_reader_failure_kind(reader->fields), "%s", envelope->problem);
        return false;
    }
    reader->values = values;
    if (record->value.data == NULL || field_reader_root(reader->fields)->kind == VALUE_NULL) {
        bool is_upsert = input->changes == CHANGES_UPSERT;
        envelope->operation = !is_upsert                 ? OPERATION_TOMBSTONE
                              : record->key.data != NULL ? OPERATION_DELETE
                                                         : OPERATION_NONE;
    } else if (outcome == FIELDS_READ) {
        envelope->operation = read_operation(reader);
    } else {
        return true;
    }
    struct value table = member(reader, MEMBER_TABLE);
    envelope->change.table = value_is_scalar(&table) ? table.text : (struct span){0};
    if (envelope->operation != OPERATION_NONE && !is_chosen_table(input, envelope->change.table)) {
        envelope->operation = OPERATION_CONTROL;
    }
    struct value row = {0};
    struct value old_row = {0};
    if (input->changes == CHANGES_CANAL && envelope->operation <= OPERATION_DELETE) {
        bool ignored = false;
        envelope->rows = member(reader, MEMBER_ROWS);
        envelope->old_rows = member(reader, MEMBER_OLD_ROWS);
        row = first_item(&envelope->rows, &envelope->change.has_more, field_reader_scratch(reader->fields));
        old_row = first_item(&envelope->old_rows, &ignored, field_reader_scratch(reader->fields));
        envelope->operation = row.kind == VALUE_OBJECT ? envelope->operation : OPERATION_NONE;
        envelope->value = row.kind == VALUE_OBJECT ? row.text : record->value;
    }
    read_keys(reader, envelope, &row, &old_row);
    envelope->change.has_more |= envelope->changes_key;
    envelope->operation =
        envelope->changes_key && (record->marks & MARK_OLD_KEY) != 0 ? OPERATION_DELETE : envelope->operation;
    envelope->change.stamp = read_stamp(reader, envelope->operation);
    envelope->problem = envelope->operation == OPERATION_NONE ? reader->format->problem : NULL;
    return true;
}
