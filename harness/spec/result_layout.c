#include "spec/result_layout.h"

#include "spec/fields.h"

enum {
    POLL_EVERY_MS = 200
};

#define LAYOUT(member) offsetof(struct layout, member)

static bool read_path(struct reader *reader, const struct node *node, const struct key *key, void *target)
{
    return read_text(reader, node, key, target) &&
           (fields_check_path(node->text.data, reader->error) ||
            node_error(node, reader->error, "%s", reader->error->message));
}

/* The label of a month needs no day, and that of a year no month. */
static bool read_label_format(struct reader *reader, const struct node *node, const struct key *key,
                              void *target)
{
    struct time_format *format = target;
    const char *pattern = node->kind == NODE_SCALAR ? node->text.data : NULL;
    if (pattern == NULL || strstr(pattern, "%d") != NULL || strstr(pattern, "%e") != NULL ||
        !timestamp_pattern_is_valid(arena_printf(reader->arena, "%%m%%d%s", pattern))) {
        return read_time_format(reader, node, key, target);
    }
    *format = (struct time_format){TIME_PATTERN, pattern, format->zone};
    return true;
}

static const struct key time_keys[] = {
    {"field", read_path, LAYOUT(time_path), "the field that holds it"},
    {"format", read_label_format, LAYOUT(time_format),
     "how it is written; ISO 8601 or epoch milliseconds by default"},
    {"zone", read_zone, LAYOUT(time_format.zone), "the zone of text that names none"},
    {0},
};

static bool read_bound(struct reader *reader, const struct node *node, const struct key *key, void *target)
{
    struct layout *layout = target;
    if (layout->time_path != NULL) {
        return node_error(node, reader->error, "give window_start or window_end, not both");
    }
    layout->time_is_end = strcmp(key->name, "window_end") == 0;
    layout->states_zone = node_find(node, "zone") != NULL;
    return node->kind == NODE_MAP ? read_mapping(reader, node, key, target)
                                  : read_path(reader, node, key, &layout->time_path);
}

static bool read_paths(struct reader *reader, const struct node *node, const char *const *names,
                       const char **paths)
{
    if (!keys_expect(reader, node, NODE_MAP)) {
        return false;
    }
    for (const struct node *value = node->first; value != NULL; value = value->next) {
        int index = 0;
        if (!read_choice(reader, value->name, &(struct key){.name = "name", .choices = names}, &index) ||
            !read_path(reader, value, NULL, &paths[index])) {
            return false;
        }
    }
    return true;
}

struct layout_owner {
    const struct contract *contract;
    const struct metric *metric;
};

static bool read_group(struct reader *reader, const struct node *node, const struct key *key, void *target)
{
    (void)key;
    const struct layout_owner *owner = reader->context;
    const char *names[FIELDS_MAX + 1] = {0};
    for (size_t i = 0; i < owner->metric->group_by.count; i++) {
        names[i] = owner->metric->input->fields[owner->metric->group_by.items[i]].path;
    }
    return read_paths(reader, node, names, ((struct layout *)target)->group_paths);
}

static bool read_measures(struct reader *reader, const struct node *node, const struct key *key, void *target)
{
    (void)key;
    const struct layout_owner *owner = reader->context;
    const char *names[MEASURES_MAX + 1] = {0};
    for (size_t i = 0; i < owner->metric->measure_count; i++) {
        names[i] = owner->metric->measures[i].name;
    }
    return read_paths(reader, node, names, ((struct layout *)target)->measure_paths);
}

static const struct key column_keys[] = {
    {"field", read_path, offsetof(struct column_path, path), "the field that holds it"},
    {"format", read_label_format, offsetof(struct column_path, format), "how its time is written"},
    {"zone", read_zone, offsetof(struct column_path, format.zone), "the zone of text that names none"},
    {0},
};

static bool read_columns(struct reader *reader, const struct node *node, const struct key *key, void *target)
{
    struct layout *layout = target;
    if (!keys_expect(reader, node, NODE_MAP)) {
        return false;
    }
    layout->columns = arena_new(reader->arena, node->count, sizeof *layout->columns);
    for (const struct node *value = node->first; value != NULL; value = value->next) {
        struct column_path *column = &layout->columns[layout->column_count++];
        *column = (struct column_path){.node = value->name, .format.style = TIME_AUTO};
        column->states_format = node_find(value, "format") != NULL || node_find(value, "zone") != NULL;
        if (!read_text(reader, value->name, key, &column->name) ||
            !(value->kind == NODE_MAP ? read_mapping(reader, value, key, column)
                                      : read_path(reader, value, key, &column->path))) {
            return false;
        }
    }
    return true;
}

static const char *const version_scope_names[] = {"window", "cell", NULL};
static const struct key version_keys[] = {
    {"field", read_path, LAYOUT(version_path), "the field that holds it", .required = true},
    {"per", read_choice, LAYOUT(version_scope), "whether a correction renumbers a whole window or one cell",
     .choices = version_scope_names},
    {0},
};

static bool read_version(struct reader *reader, const struct node *node, const struct key *key, void *target)
{
    return node->kind == NODE_MAP ? read_mapping(reader, node, key, target)
                                  : read_path(reader, node, key, &((struct layout *)target)->version_path);
}

static const struct key range_keys[] = {
    {"since", read_instant, offsetof(struct time_range, since_ms), "the start of its first window",
     .required = true},
    {"until", read_instant, offsetof(struct time_range, until_ms), "the end of its last window",
     .required = true},
    {0},
};

static bool read_rebuilt(struct reader *reader, const struct node *node, const struct key *key, void *target)
{
    struct layout *layout = target;
    void *ranges = NULL;
    if (layout->version_path == NULL) {
        return node_error(node, reader->error,
                          "rebuilt needs `version`, the field that holds the correction version");
    }
    bool ok = keys_read_list(reader, node, key->keys, sizeof(struct time_range), NULL, &ranges);
    layout->rebuilt = ranges;
    layout->rebuilt_count = node->count;
    return ok;
}

static const struct key sqlite_keys[] = {
    {"file", read_text, LAYOUT(polling.file), "the database; it may begin with ${PARITYDRILL_STATE_DIR}",
     .required = true},
    {"query", read_text, LAYOUT(polling.query), "the SELECT that gives the rows", .required = true},
    {0},
};

static const struct key poll_keys[] = {
    {"every", read_duration, LAYOUT(polling.every_ms), "the pause between two readings in a drill",
     .least = 1},
    {"timeout", read_duration, LAYOUT(polling.timeout_ms), "the longest that one reading may take",
     .least = 1},
    {0},
};

static const char *const mode_names[] = {"append", "upsert", "changelog", NULL};
static const char *const delivery_names[] = {"exactly_once", "at_least_once", NULL};

/* Each list has the names of its enum, then those of the wire formats. */
#define KEY_FORMAT_NAMES(name, title, schema_key) #name, ("windowed_" #name),
static const char *const key_format_names[] = {
    "plain",          "windowed",       "int32",   "int64",
    "windowed_int32", "windowed_int64", "session", WIRE_FORMATS(KEY_FORMAT_NAMES) NULL};
static const char *const value_format_names[] = {"json", "int64", "double", "text",
                                                 WIRE_FORMATS(WIRE_FORMAT_NAME) NULL};

static bool read_key_format(struct reader *reader, const struct node *node, const struct key *key,
                            void *target)
{
    struct layout *layout = target;
    layout->key_format = span_starts(node->text, "windowed") ? KEY_WINDOWED : KEY_PLAIN;
    return read_format(reader, node, key, &layout->wire.key.format) &&
           (layout->wire.key.format != NULL || read_choice(reader, node, key, &layout->key_format));
}

static bool read_value_format(struct reader *reader, const struct node *node, const struct key *key,
                              void *target)
{
    struct layout *layout = target;
    return read_format(reader, node, key, &layout->wire.value.format) &&
           (layout->wire.value.format != NULL || read_choice(reader, node, key, &layout->value_format));
}

#define SCHEMA_FILE_KEYS(name, title, schema_key)                                                            \
    {schema_key, read_schema_file, LAYOUT(wire.value),                                                       \
     "the " title " schema's file, if there is no registry"},                                                \
        {"key_" schema_key, read_schema_file, LAYOUT(wire.key), "the same for a key in " title},

const struct key layout_keys[] = {
    {"topic", read_name, LAYOUT(topic), "the topic of the rows; made for the run by default"},
    {"sqlite", read_mapping, 0, "a query that gives the rows, in place of a topic", .keys = sqlite_keys,
     .is_location = true},
    {"command", read_text, LAYOUT(polling.command),
     "a command that prints the rows as CSV or JSON, in place of a topic", .is_command = true},
    {"poll", read_mapping, 0, "how the query or the command is repeated", .keys = poll_keys},
    {"mode", read_choice, LAYOUT(mode), "how rows for one cell relate", .choices = mode_names},
    WIRE_MESSAGE_KEYS(LAYOUT(wire)) /* these choose from the schema files */
    WIRE_FORMATS(SCHEMA_FILE_KEYS)  /* first, so that the next two override what they imply */
    {"key_format", read_key_format, 0, "how the key is encoded, and whether it ends with the window",
     .choices = key_format_names},
    {"value_format", read_value_format, 0, "how the value is encoded", .choices = value_format_names},
    {"framing", read_choice, LAYOUT(wire.framing), "where a record names its schema",
     .choices = framing_names},
    {"delivery", read_choice, LAYOUT(delivery), "whether an identical row may be repeated",
     .choices = delivery_names},
    {"window_start", read_bound, 0, "where a row holds its window's start", .keys = time_keys},
    {"window_end", read_bound, 0, "where a row holds its window's end", .keys = time_keys},
    {"group", read_group, 0, "the row's field for each of group_by"},
    {"measures", read_measures, 0, "the row's field for each measure"},
    {"columns", read_columns, 0, "the row's field, or the format of its time, for columns of a query",
     .keys = column_keys},
    {"status", read_path, LAYOUT(status_path), "the field that says provisional, stale or final"},
    {"version", read_version, 0, "the field that holds the correction version", .keys = version_keys},
    {"rebuilt", read_rebuilt, 0, "ranges that were rebuilt whole, and so must have one version",
     .keys = range_keys},
    {0},
};

static bool lacks_key(const struct metric *metric)
{
    return metric->query != NULL && metric->query->key.count == 0;
}

struct layout *layouts_new(struct arena *arena, const struct contract *contract, struct layout defaults)
{
    struct layout *layouts = arena_new(arena, contract->metric_count, sizeof *layouts);
    for (size_t i = 0; i < contract->metric_count; i++) {
        layouts[i] = defaults;
        layouts[i].wire.cache = contract->inputs[0].wire.cache;
        if (lacks_key(&contract->metrics[i]) && defaults.mode == MODE_UPSERT) {
            layouts[i].mode = MODE_APPEND;
        }
        layouts[i].time_format.style = TIME_AUTO;
        layouts[i].polling = (struct polling){.every_ms = POLL_EVERY_MS, .timeout_ms = MINUTE_MS};
        layouts[i].group_paths = arena_new(arena, contract->metrics[i].group_by.count, sizeof(const char *));
        layouts[i].measure_paths = arena_new(arena, contract->metrics[i].measure_count, sizeof(const char *));
    }
    return layouts;
}

/* A nested field may be published under its last name. */
static bool is_named(const char *given, const char *path, const char *name)
{
    const char *last_dot = strrchr(path, '.');
    return span_is_folded(span_of(given != NULL ? given : last_dot != NULL ? last_dot + 1 : path), name);
}

bool layout_uses_column(const struct metric *metric, const struct layout *layout, const char *name)
{
    bool used = false;
    for (size_t i = 0; i < metric->group_by.count; i++) {
        used |= is_named(layout != NULL ? layout->group_paths[i] : NULL,
                         metric->input->fields[metric->group_by.items[i]].path, name);
    }
    for (size_t i = 0; i < metric->measure_count; i++) {
        used |= is_named(layout != NULL ? layout->measure_paths[i] : NULL, metric->measures[i].name, name);
    }
    return used;
}

const char *layout_own_column(const struct metric *metric, const char *escaped)
{
    return layout_uses_column(metric, NULL, escaped + 1) ? escaped : escaped + 1;
}

static const struct column_path *find_column(const struct layout *layout, const char *name)
{
    for (size_t i = 0; i < layout->column_count; i++) {
        if (span_is_folded(span_of(name), layout->columns[i].name)) {
            return &layout->columns[i];
        }
    }
    return NULL;
}

const char *layout_column_path(const struct layout *layout, const char *name)
{
    const struct column_path *column = find_column(layout, name);
    return column != NULL ? column->path : NULL;
}

const struct time_format *layout_column_format(const struct layout *layout, const char *name)
{
    const struct column_path *column = find_column(layout, name);
    return column != NULL && column->states_format ? &column->format : &layout->time_format;
}

void layout_set_column_format(struct layout *layout, const char *name, const struct time_format *format,
                              struct arena *arena)
{
    const struct column_path *old = find_column(layout, name);
    size_t index = old != NULL ? (size_t)(old - layout->columns) : layout->column_count;
    struct column_path *columns = arena_new(arena, layout->column_count + 1, sizeof *columns);
    for (size_t i = 0; i < layout->column_count; i++) {
        columns[i] = layout->columns[i];
    }
    columns[index] = (struct column_path){name, columns[index].path, columns[index].node, true, *format};
    layout->columns = columns;
    layout->column_count += old == NULL;
}

static bool check_source(struct reader *reader, const struct node *node, const struct key *key,
                         struct layout *layout)
{
    if (!layout_is_polled(layout)) {
        return node_find(node, "poll") == NULL ||
               node_error(node, reader->error, "poll needs `sqlite` or `command`");
    }
    if (strcmp(key->name, "results") != 0) {
        return node_error(node, reader->error,
                          "the rows of a baseline come from --baseline, not from `sqlite` or `command`");
    }
    if ((layout->topic != NULL) + (layout->polling.command != NULL) + (layout->polling.query != NULL) > 1) {
        return node_error(node, reader->error, "give only one of topic, sqlite and command");
    }
    /* An engine's preset describes its Kafka keys, and a table has none. */
    layout->key_format = KEY_PLAIN;
    return (layout->mode != MODE_CHANGELOG && layout_has_json_value(layout)) ||
           node_error(node, reader->error,
                      "a query or a command gives whole rows, so it takes neither mode: changelog nor a "
                      "value_format");
}

static bool check_query(struct reader *reader, const struct node *node, const struct metric *metric,
                        const struct layout *layout)
{
    static const char *const cell_keys[] = {"window_start", "window_end", "group", "measures", "rebuilt"};
    for (size_t i = 0; metric->query != NULL && i < COUNT_OF(cell_keys); i++) {
        if (node_find(node, cell_keys[i]) != NULL) {
            return node_error(node_find(node, cell_keys[i])->name, reader->error,
                              "%s has a query, so it takes `columns` in place of `%s`", metric->name,
                              cell_keys[i]);
        }
    }
    if (metric->query == NULL && layout->column_count > 0) {
        return node_error(layout->columns[0].node, reader->error,
                          "%s has no query, so it takes `group` and `measures` in place of `columns`",
                          metric->name);
    }
    return !lacks_key(metric) || layout->mode != MODE_UPSERT ||
           node_error(node_find(node, "mode"), reader->error,
                      "under upsert a row replaces the one with its key, so %s needs a `key` in the contract",
                      metric->name);
}

bool read_layouts(struct reader *reader, const struct node *node, const struct key *key, void *target)
{
    const struct contract *contract = reader->context;
    struct layout *layouts = *(struct layout **)target;
    const char *names[METRICS_MAX + 1] = {0};
    for (size_t i = 0; i < contract->metric_count; i++) {
        names[i] = contract->metrics[i].name;
    }
    if (!keys_expect(reader, node, NODE_MAP)) {
        return false;
    }
    for (const struct node *value = node->first; value != NULL; value = value->next) {
        int index = 0;
        if (!read_choice(reader, value->name, &(struct key){.name = "metric", .choices = names}, &index)) {
            return false;
        }
        struct layout_owner owner = {contract, &contract->metrics[index]};
        struct reader inner = *reader;
        inner.context = &owner;
        layouts[index].states_mode = node_find(value, "mode") != NULL;
        if (!read_mapping(&inner, value, key, &layouts[index]) ||
            !wire_check(&layouts[index].wire, value, reader->error) ||
            !check_query(reader, value, owner.metric, &layouts[index]) ||
            !check_source(reader, value, key, &layouts[index])) {
            return false;
        }
    }
    return true;
}
