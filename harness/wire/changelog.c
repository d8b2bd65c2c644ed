#include "wire/changelog.h"

#include "wire/connect.h"
#include "wire/envelope.h"

static const char *const debezium_operations[] = {"c", "r", "u", "d", "t", "m", NULL};
static const char *const row_types[] = {"insert", "update", "delete", "bootstrap-insert", "init", NULL};
static const char *const control_types[] = {
    "bootstrap-start", "bootstrap-complete", "heartbeat",     "table-create", "table-alter",    "table-drop",
    "database-create", "database-alter",     "database-drop", "query",        "tidb_watermark", NULL};

static bool is_one_of(struct span word, const char *const *words)
{
    while (*words != NULL && !span_is_folded(word, *words)) {
        words++;
    }
    return *words != NULL;
}

bool changelog_is_operation(struct span word)
{
    return is_one_of(word, debezium_operations) || is_one_of(word, row_types) ||
           is_one_of(word, control_types) || span_is_folded(word, "truncate");
}

bool changelog_is_control(struct span type)
{
    return is_one_of(type, control_types);
}

struct change_reading {
    struct change_list *changes;
    const struct value *record;
    const struct value *schema;
    struct arena *scratch;
};

static struct value member(const struct change_reading *reading, const char *name)
{
    struct value value = json_member(reading->record, name, reading->scratch);
    envelope_avro_union(&value, reading->scratch);
    return value;
}

static void add_image(const struct change_reading *reading, enum change_kind kind, const char *name)
{
    struct value row = member(reading, name);
    struct value schema = connect_field_schema(reading->schema, span_of(name), reading->scratch);
    struct span text = row.kind == VALUE_OBJECT ? row.text : (struct span){0};
    if (text.data != NULL && schema.kind == VALUE_OBJECT) {
        text = span_of(arena_printf(reading->scratch, "{\"schema\":%.*s,\"payload\":%.*s}",
                                    SPAN_ARGS(schema.text), SPAN_ARGS(text)));
    }
    LIST_PUSH(*reading->changes, (struct change){kind, text});
}

static bool read_debezium(const struct change_reading *reading, struct span operation)
{
    if (span_is(operation, "t")) {
        LIST_PUSH(*reading->changes, (struct change){CHANGE_TRUNCATE});
    } else if (span_is(operation, "d")) {
        add_image(reading, CHANGE_DELETE, "before");
    } else if (!span_is(operation, "m")) {
        if (span_is(operation, "u") || member(reading, "before").kind == VALUE_OBJECT) {
            add_image(reading, CHANGE_REPLACED, "before");
        }
        add_image(reading, CHANGE_SET, "after");
        reading->changes->items[reading->changes->count - 1].lacks_old_row =
            span_is(operation, "u") && reading->changes->items[0].row.data == NULL;
        return member(reading, "after").kind == VALUE_OBJECT;
    }
    return true;
}

/* `old` has only the columns that changed. Of two equal keys, the JSON scanner takes the last. */
static void add_replaced(const struct change_reading *reading, const struct value *row,
                         const struct value *old)
{
    if (row->kind != VALUE_OBJECT || old->kind != VALUE_OBJECT) {
        return;
    }
    struct span columns = span_trim((struct span){row->text.data + 1, row->text.length - 2});
    struct span changed = span_trim((struct span){old->text.data + 1, old->text.length - 2});
    const char *comma = columns.length > 0 && changed.length > 0 ? "," : "";
    LIST_PUSH(*reading->changes,
              (struct change){CHANGE_REPLACED,
                              span_of(arena_printf(reading->scratch, "{%.*s%s%.*s}", SPAN_ARGS(columns),
                                                   comma, SPAN_ARGS(changed)))});
}

/* One statement may swap two rows, so all the old ones go before a new one comes. */
static void read_canal(const struct change_reading *reading, enum change_kind kind, const struct value *data,
                       const struct value *old)
{
    struct json_items rows = json_items_of(data);
    struct json_items olds = json_items_of(old);
    struct value row;
    struct value before;
    struct span name;
    while (json_items_next(&rows, &name, &row, reading->scratch) &&
           json_items_next(&olds, &name, &before, reading->scratch)) {
        add_replaced(reading, &row, &before);
    }
    for (rows = json_items_of(data); json_items_next(&rows, &name, &row, reading->scratch);) {
        if (row.kind == VALUE_OBJECT) {
            LIST_PUSH(*reading->changes, (struct change){kind, row.text});
        }
    }
}

bool changelog_read(struct change_list *changes, const struct value *record, const struct value *schema,
                    struct arena *scratch)
{
    const struct change_reading reading = {changes, record, schema, scratch};
    changes->count = 0;
    struct value operation = member(&reading, "op");
    if (operation.kind == VALUE_STRING) {
        return read_debezium(&reading, operation.text);
    }
    struct span type = member(&reading, "type").text;
    if (span_is_folded(type, "truncate")) {
        LIST_PUSH(*changes, (struct change){CHANGE_TRUNCATE});
        return true;
    }
    if (is_one_of(type, control_types) || span_is(member(&reading, "isDdl").text, "true")) {
        return true;
    }
    enum change_kind kind = span_is_folded(type, "delete") ? CHANGE_DELETE : CHANGE_SET;
    struct value data = member(&reading, "data");
    struct value old = kind == CHANGE_SET ? member(&reading, "old") : (struct value){0};
    if (data.kind == VALUE_OBJECT) {
        add_replaced(&reading, &data, &old);
        LIST_PUSH(*changes, (struct change){kind, data.text});
    } else {
        read_canal(&reading, kind, &data, &old);
    }
    for (size_t i = 0; i < changes->count; i++) {
        changes->items[i].lacks_old_row =
            span_is_folded(type, "update") && changes->items[0].kind == CHANGE_SET;
    }
    return changes->count > 0;
}

/* Flink writes Maxwell and Canal records with no other members than these. */
static bool has_only_change_members(const struct change_reading *reading)
{
    static const char *const names[] = {"type", "data", "old", NULL};
    struct json_items items = json_items_of(reading->record);
    struct value item;
    bool only = true;
    for (struct span name; only && json_items_next(&items, &name, &item, reading->scratch);) {
        only = is_one_of(name, names);
    }
    return only;
}

const char *changelog_name_format(const struct value *record, struct arena *scratch)
{
    const struct change_reading reading = {.record = record, .scratch = scratch};
    if (is_one_of(member(&reading, "op").text, debezium_operations) &&
        (member(&reading, "before").kind == VALUE_OBJECT || member(&reading, "after").kind == VALUE_OBJECT)) {
        return "Debezium";
    }
    if (is_one_of(member(&reading, "__op").text, debezium_operations) ||
        member(&reading, "__deleted").kind != VALUE_ABSENT) {
        return CHANGELOG_FLATTENED;
    }
    struct span type = member(&reading, "type").text;
    enum value_kind data = member(&reading, "data").kind;
    bool names_table =
        member(&reading, "database").kind == VALUE_STRING && member(&reading, "table").kind == VALUE_STRING;
    if (data < VALUE_OBJECT || !is_one_of(type, row_types) ||
        !(names_table || has_only_change_members(&reading))) {
        return NULL;
    }
    return data == VALUE_ARRAY ? "Canal" : "Maxwell";
}
