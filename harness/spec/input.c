#include "spec/input.h"

#include "base/file.h"
#include "spec/fields.h"

#define INPUT(member) offsetof(struct input, member)

struct time_source {
    int field;
    struct time_format format;
};

static const struct key time_keys[] = {
    {"field", read_field, offsetof(struct time_source, field), "the field that holds the event time",
     .required = true},
    {"format", read_time_format, offsetof(struct time_source, format), "how it is written"},
    {"zone", read_zone, offsetof(struct time_source, format.zone), "the zone of text that names none"},
    {0},
};

static bool read_time(struct reader *reader, const struct node *node, const struct key *key, void *target)
{
    struct input *input = target;
    struct time_source source = {0};
    if (!(node->kind == NODE_MAP ? read_mapping(reader, node, key, &source)
                                 : read_field(reader, node, key, &source.field))) {
        return false;
    }
    struct field *field = &input->fields[source.field];
    if (strcmp(field->path, "@timestamp") == 0) {
        source.format.style = TIME_EPOCH_MS;
        input->uses_kafka_time = true;
    }
    if (field->type != FIELD_TIMESTAMP || node->count > 1) {
        field->format = source.format;
    }
    field->type = FIELD_TIMESTAMP;
    input->time = source.field;
    return true;
}

static const struct key highest_keys[] = {
    {"highest", read_field, offsetof(struct dedup, rank), "the field whose highest value wins",
     .required = true},
    {0},
};

static bool read_keep(struct reader *reader, const struct node *node, const struct key *key, void *target)
{
    struct dedup *dedup = target;
    if (node->kind != NODE_MAP) {
        return read_choice(reader, node, key, &dedup->keep);
    }
    if (!read_mapping(reader, node, key, target)) {
        return false;
    }
    dedup->keep = KEEP_HIGHEST;
    struct field *rank = &reader->input->fields[dedup->rank];
    rank->type = rank->type == FIELD_ANY ? FIELD_DECIMAL : rank->type;
    return field_is_numeric(rank) || rank->type == FIELD_TIMESTAMP ||
           node_error(node, reader->error, "%s must be declared as an integer, a decimal or a timestamp",
                      rank->path);
}

static const char *const keep_names[] = {"first", "last", NULL};
static const struct key dedup_keys[] = {
    {"by", read_field_list, offsetof(struct dedup, by),
     "the fields that identify an event; the ID by default"},
    {"keep", read_keep, 0, "which duplicate counts: first, last or {highest: FIELD}", .choices = keep_names,
     .keys = highest_keys},
    {"within", read_duration, offsetof(struct dedup, within_ms), "how long an ID is remembered", .least = 1},
    {0},
};

static bool read_dedup(struct reader *reader, const struct node *node, const struct key *key, void *target)
{
    struct input *input = target;
    if (!read_mapping(reader, node, key, &input->dedup)) {
        return false;
    }
    if (input->dedup.by.count == 0 && input->id != FIELD_NONE) {
        input->dedup.by = (struct field_list){arena_copy(reader->arena, &input->id, 1, sizeof input->id), 1};
    }
    return input->dedup.by.count > 0 ||
           node_error(node, reader->error, "dedup needs `by`, or the events need an `id`");
}

static const struct key lookup_keys[] = {
    {"file", read_text, offsetof(struct lookup, file), "a CSV or JSON file of rows", .required = true},
    {"on", read_field, offsetof(struct lookup, on), "the event's field to look up", .required = true},
    {"key", read_text, offsetof(struct lookup, key), "the column to find it in; the field's name by default"},
    {"fields", read_field_list, offsetof(struct lookup, fields), "the columns to add to the event",
     .required = true},
    {0},
};

static bool read_lookups(struct reader *reader, const struct node *node, const struct key *key, void *target)
{
    struct input *input = target;
    input->lookups = arena_new(reader->arena, node->count + 1, sizeof *input->lookups);
    for (const struct node *item = keys_first(node); item != NULL;
         item = keys_next(node, item), input->lookup_count++) {
        struct lookup *lookup = &input->lookups[input->lookup_count];
        if (!read_mapping(reader, item, key, lookup)) {
            return false;
        }
        lookup->key = lookup->key != NULL ? lookup->key : input->fields[lookup->on].path;
        for (size_t i = 0; i < lookup->fields.count; i++) {
            struct field *field = &input->fields[lookup->fields.items[i]];
            if (field->lookup >= 0 || lookup->fields.items[i] == lookup->on ||
                lookup->fields.items[i] == input->time) {
                return node_error(item, reader->error,
                                  "a lookup cannot supply %s, which already has a source", field->path);
            }
            field->lookup = (int)input->lookup_count;
        }
        const char *path = file_join(
            reader->arena, item->line == 0 ? "." : file_folder(reader->arena, item->file), lookup->file);
        const char *entry = arena_printf(reader->arena, "lookup:%s", lookup->file);
        if (!attachments_file(reader->attachments, entry, path, &lookup->content, reader->error)) {
            return node_error(item, reader->error, "%s", reader->error->message);
        }
        lookup->encoding = attachments_encoding(reader->attachments, entry);
    }
    return true;
}

static const struct key schema_keys[] = {
    {"field", read_field, INPUT(schema), "the field that holds the schema version", .required = true},
    {"accept", read_literals, INPUT(accepted_schemas), "the versions that count", .required = true},
    {0},
};

static bool read_example(struct reader *reader, const struct node *node, const struct key *key, void *target)
{
    return keys_expect(reader, node, NODE_MAP) && read_node(reader, node, key, target);
}

const char *const change_format_names[] = {"none", "debezium", "maxwell", "canal", "upsert", NULL};
static const char *const malformed_names[] = {"skip", "dead_letter", NULL};

#define SCHEMA_FILE_KEYS(name, title, schema_key)                                                            \
    {schema_key, read_schema_file, INPUT(wire.value),                                                        \
     "the " title " schema's file, then any that it refers to"},                                             \
        {"key_" schema_key, read_schema_file, INPUT(wire.key), "the same for a key in " title},

const struct key input_keys[] = {
    WIRE_MESSAGE_KEYS(INPUT(wire)) /* these choose from the schema files */
    WIRE_FORMATS(SCHEMA_FILE_KEYS) /* first, so that `format` overrides what they imply */
    {"format", read_format, INPUT(wire.value.format), "how a record's value is written",
     .choices = wire_format_names},
    {"key_format", read_format, INPUT(wire.key.format), "how its key is; json stands for plain text too",
     .choices = wire_format_names},
    {"framing", read_choice, INPUT(wire.framing), "where a record names its schema",
     .choices = framing_names},
    {"registry", read_registry, INPUT(registry), "the URL of the schema registry", .is_location = true},
    {"subject", read_text, INPUT(subject), "the registry's subject for events; TOPIC-value by default"},
    {"schemas", read_schemas_by_id, INPUT(wire.value), "a schema file for each ID, in place of a registry"},
    {"changes", read_choice, INPUT(changes), "its records are changes of a table's rows, in this format",
     .choices = change_format_names},
    {"table", read_texts, INPUT(tables), "the tables whose changes count, if the topic holds several"},
    {"id", read_field, INPUT(id), "the field that names an event"},
    {"fields", read_declarations, 0, "each field's type, with hints for the generator", .keys = field_keys},
    {"time", read_time, 0, "the field that holds the event time", .required = true, .keys = time_keys},
    {"key", read_field, INPUT(key), "the field that is the Kafka key of generated events"},
    {"schema", read_mapping, 0, "which schema versions count", .keys = schema_keys},
    {"lookup", read_lookups, 0, "a static table, or a list of them, that adds fields", .keys = lookup_keys},
    {"dedup", read_dedup, 0, "which records are duplicates of one event", .keys = dedup_keys},
    {"where", read_filter, INPUT(where), "which events count", .keys = condition_keys},
    {"on_malformed", read_choice, INPUT(on_malformed), "what the pipeline does with a bad record",
     .choices = malformed_names},
    {"example", read_example, INPUT(example), "a whole event, whose shape generated events take"},
    {0},
};

/* The latest state of a row is the last of the records that share its key. */
static bool set_row_key(struct input *input, const struct node *node, struct reader *reader)
{
    const struct node *dedup = node_find(node, "dedup");
    if (input->changes == CHANGES_NONE || input->changes == CHANGES_UPSERT) {
        if (input->tables.count > 0) {
            return node_error(node_find(node, "table"), reader->error,
                              "table needs changes: debezium, maxwell or canal");
        }
    } else if (input->changes != CHANGES_DEBEZIUM && input->wire.value.format != NULL) {
        return node_error(node_find(node, "changes"), reader->error, "changes: %s is read only as JSON",
                          change_format_names[input->changes]);
    }
    if (input->changes == CHANGES_NONE) {
        return true;
    }
    if (input->id == FIELD_NONE && input->dedup.by.count == 0) {
        return node_error(node_find(node, "changes"), reader->error,
                          "a change stream needs `id`, the row's primary key; for a key of several fields, "
                          "give dedup: {by: [...]}");
    }
    if (input->dedup.within_ms > 0 ||
        (dedup != NULL && node_find(dedup, "keep") != NULL && input->dedup.keep != KEEP_LAST)) {
        return node_error(dedup, reader->error,
                          "in a change stream the latest state of a row counts, so dedup takes only `by`");
    }
    if (input->dedup.by.count == 0) {
        input->dedup.by = (struct field_list){arena_copy(reader->arena, &input->id, 1, sizeof input->id), 1};
    }
    bool is_in_key = input->key == FIELD_NONE;
    for (size_t i = 0; i < input->dedup.by.count; i++) {
        is_in_key |= input->dedup.by.items[i] == input->key;
    }
    input->dedup.keep = KEEP_LAST;
    input->key = input->key != FIELD_NONE ? input->key : input->dedup.by.items[0];
    return is_in_key || node_error(node_find(node, "key"), reader->error,
                                   "the Kafka key of a change is its row's primary key; leave `key` out");
}

bool input_read(struct input *input, const char *name, size_t index, const struct node *node,
                const struct key *key, struct reader *reader)
{
    *input = (struct input){
        .name = name,
        .index = index,
        .yaml_path =
            strcmp(key->name, "inputs") == 0 ? arena_printf(reader->arena, "inputs.%s", name) : key->name,
        .prefix = "",
        .fields = arena_new(reader->arena, FIELDS_MAX, sizeof *input->fields),
        .wire = {reader->attachments->cache, .holds_events = true},
        .id = FIELD_NONE,
        .time = FIELD_NONE,
        .key = FIELD_NONE,
        .schema = FIELD_NONE,
        .dedup.rank = FIELD_NONE,
    };
    reader->input = input;
    return read_mapping(reader, node, key, input) && wire_check(&input->wire, node, reader->error) &&
           set_row_key(input, node, reader);
}
