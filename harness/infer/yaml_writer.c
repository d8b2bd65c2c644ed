#include "infer/yaml_writer.h"

#include <ctype.h>

#include "base/json_tree.h"
#include "base/text.h"
#include "wire/json/scan.h"
#include "wire/json/write.h"

enum {
    VALUES_LISTED_MAX = 24
};

static bool is_word(struct span text)
{
    bool plain = text.length > 0 && isalpha((unsigned char)text.data[0]);
    for (size_t i = 0; plain && i < text.length; i++) {
        plain = isalnum((unsigned char)text.data[i]) || text.data[i] == '_' || text.data[i] == '.';
    }
    return plain;
}

/* JSON's quoting is YAML's too, but for some characters that YAML takes only as escapes. */
static void write_quoted(struct buffer *out, struct span text)
{
    struct buffer json = {0};
    json_write_string(&json, text);
    for (const char *at = buffer_text(&json); *at != '\0'; at++) {
        bool control = at[0] == '\xc2' && (unsigned char)at[1] < 0xa0;
        if (control || *at == '\x7f') {
            at += control;
            buffer_printf(out, "\\x%02x", (unsigned char)*at);
        } else {
            buffer_add_char(out, *at);
        }
    }
    buffer_free(&json);
}

static void write_text(struct buffer *out, struct span text)
{
    if (is_word(text) && !span_is_folded(text, "null") && !span_is_folded(text, "true") &&
        !span_is_folded(text, "false")) {
        buffer_add(out, text);
    } else {
        write_quoted(out, text);
    }
}

static void write_between(struct buffer *out, const char *before, const char *text, const char *after)
{
    buffer_add_text(out, before);
    write_text(out, span_of(text));
    buffer_add_text(out, after);
}

static void write_flow(struct buffer *out, const struct value *value, struct arena *scratch)
{
    if (value->kind < VALUE_OBJECT) {
        if (value->kind == VALUE_STRING) {
            write_quoted(out, value->text);
        } else {
            json_write_value(out, value);
        }
        return;
    }
    struct json_items items = json_items_of(value);
    struct value item;
    const char *comma = "";
    buffer_add_char(out, items.named ? '{' : '[');
    for (struct span name; json_items_next(&items, &name, &item, scratch); comma = ", ") {
        buffer_add_text(out, comma);
        if (items.named) {
            write_text(out, name);
            buffer_add_text(out, ": ");
        }
        write_flow(out, &item, scratch);
    }
    buffer_add_char(out, items.named ? '}' : ']');
}

static void write_example(struct buffer *out, const struct event_sample *events, struct arena *scratch)
{
    struct value example = {0};
    (void)json_parse(buffer_span(&events->example), 0, &example, scratch);
    buffer_add_text(
        out, "  # Generated events take this shape: the fields named above vary, and the rest stay as here.\n"
             "  # It is copied from your sample, so replace any value that must not be shared.\n"
             "  example:\n");
    struct json_items items = json_items_of(&example);
    struct value item;
    for (struct span name; json_items_next(&items, &name, &item, scratch);) {
        const struct sample_column *column =
            events->is_table ? event_sample_find(events, arena_text(scratch, name)) : NULL;
        if (column != NULL && item.kind == VALUE_STRING &&
            (sample_column_is_numeric(column) || column->type == FIELD_BOOLEAN)) {
            struct value typed;
            item = json_parse(item.text, 0, &typed, scratch) == NULL ? typed : item;
        }
        buffer_add_text(out, "    ");
        write_text(out, name);
        buffer_add_text(out, ": ");
        write_flow(out, &item, scratch);
        buffer_add_char(out, '\n');
    }
}

static void write_values(struct buffer *out, const struct sample_column *field)
{
    const char *comma = "";
    buffer_add_text(out, "values: [");
    for (uint32_t i = 0; i < interner_count(&field->values) && i < VALUES_LISTED_MAX; i++) {
        struct span value = interner_key(&field->values, i);
        struct decimal number;
        if (!sample_column_is_numeric(field)) {
            buffer_add_text(out, comma);
            write_text(out, value);
            comma = ", ";
        } else if (decimal_parse(value, &number) == DECIMAL_OK) {
            buffer_add_text(out, comma);
            decimal_write(out, number);
            comma = ", ";
        }
    }
    buffer_add_char(out, ']');
}

static void declare(struct buffer *out, const struct draft *draft, const struct sample_column *field)
{
    bool is_set = field == draft->key;
    bool is_amount = false;
    for (size_t i = 0; i < draft->group_count; i++) {
        is_set |= draft->groups[i].field == field;
    }
    for (size_t i = 0; i < draft->measure_count; i++) {
        bool distinct = draft->measures[i].kind == MEASURE_COUNT_DISTINCT;
        is_set |= draft->measures[i].field == field && distinct;
        is_amount |= draft->measures[i].field == field && !distinct;
    }
    if (field == draft->time || !(is_set || is_amount || field == draft->id)) {
        return;
    }
    const char *type = field_type_names[field->type == FIELD_ANY ? FIELD_STRING : field->type];
    write_between(out, "    ", field->path, ": ");
    if (field == draft->id || field->type == FIELD_BOOLEAN || draft->events->is_invented) {
        buffer_printf(out, "%s\n", type);
        return;
    }
    buffer_printf(out, "{type: %s", type);
    if (!is_amount) {
        buffer_add_text(out, ", ");
        write_values(out, field);
    } else if (decimal_compare(field->least, field->most) < 0) {
        buffer_add_text(out, ", min: ");
        decimal_write(out, field->least);
        buffer_add_text(out, ", max: ");
        decimal_write(out, field->most);
    }
    buffer_add_text(out, "}\n");
}

static void write_time(struct buffer *out, const struct sample_column *field)
{
    write_between(out, "{field: ", field->path, ", format: ");
    write_between(out, "", timestamp_format_name(&field->format), "}\n");
}

const char *yaml_writer_schema_name(struct arena *arena, const struct schema *schema, enum record_part part)
{
    return arena_printf(arena, "%s.%s", part == PART_KEY ? "key" : "events", schema->format->file_ending);
}

void yaml_writer_schema(struct buffer *out, const struct schema *schema)
{
    json_object *root = NULL;
    struct error not_json;
    if (json_tree_parse(&root, schema->text, &not_json)) {
        buffer_printf(out, "%s\n",
                      json_object_to_json_string_ext(root, JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED |
                                                               JSON_C_TO_STRING_NOSLASHESCAPE));
    } else {
        buffer_add(out, schema->text);
    }
    (void)json_object_put(root);
}

static void write_schema_keys(struct buffer *out, const struct schema *schema, enum record_part part)
{
    struct arena arena = {0};
    const char *prefix = part == PART_KEY ? "key_" : "";
    buffer_printf(out, "  %s%s: %s\n", prefix, schema->format->schema_key,
                  yaml_writer_schema_name(&arena, schema, part));
    if (schema->format->choose_message != NULL) {
        buffer_printf(out, "  %smessage: %s\n", prefix, schema->name);
    }
    arena_free(&arena);
}

static void write_wire(struct buffer *out, const struct draft *draft)
{
    const struct event_sample *events = draft->events;
    if (events->schemas[PART_VALUE] != NULL) {
        buffer_printf(
            out,
            "  # Events are %s. Generated ones take this schema, and what is not named below is made up.\n",
            events->schemas[PART_VALUE]->format->title);
        write_schema_keys(out, events->schemas[PART_VALUE], PART_VALUE);
    }
    if (events->schemas[PART_KEY] != NULL) {
        write_schema_keys(out, events->schemas[PART_KEY], PART_KEY);
    }
    if (events->is_bare) {
        buffer_add_text(out, "  framing: none\n");
    } else if (events->is_invented && events->schemas[PART_VALUE]->format->has_tags) {
        buffer_add_text(
            out, "  # framing: none  # if the pipeline reads bare messages, with no schema registry\n");
    }
    if (events->is_in_header) {
        buffer_add_text(out, "  framing: header\n");
    }
    if (draft->options->registry != NULL) {
        write_between(
            out,
            "  # Without this, a drill serves a registry of its own, at $PARITYDRILL_REGISTRY.\n  registry: ",
            draft->options->registry, "\n");
    }
}

static void write_events(struct buffer *out, const struct draft *draft, struct arena *scratch)
{
    buffer_add_text(out, "events:\n");
    write_wire(out, draft);
    if (draft->id != NULL) {
        write_between(out, "  id: ", draft->id->path, "\n");
    } else {
        buffer_add_text(
            out, "  # No field seems to name an event. With an `id`, copies can be told from new events.\n");
    }
    buffer_add_text(out,
                    "  # The event time. Text that names no zone is UTC, unless you add `zone`.\n  time: ");
    write_time(out, draft->time);
    if (draft->key != NULL) {
        write_between(out, "  # The Kafka key of generated events.\n  key: ", draft->key->path, "\n");
    }
    buffer_add_text(
        out, "  # A record whose field has another type is malformed. The rest only steers the generator.\n"
             "  fields:\n");
    for (size_t i = 0; i < draft->events->columns.count; i++) {
        declare(out, draft, &draft->events->columns.items[i]);
    }
    if (draft->id != NULL) {
        buffer_add_text(
            out, "  # An event counts once, however often it is sent. Remove this if copies should count.\n"
                 "  dedup: {keep: first}\n");
    }
    buffer_add_text(out,
                    "  # To count only some events:\n  # where: {FIELD: [VALUE, VALUE]}\n"
                    "  # dead_letter, if each malformed record must reach $PARITYDRILL_DEAD_LETTER_TOPIC.\n"
                    "  on_malformed: skip\n");
    if (!draft->events->is_invented) {
        write_example(out, draft->events, scratch);
    }
}

static void write_measure(struct buffer *out, const struct draft *draft, const struct draft_measure *measure,
                          struct arena *scratch)
{
    write_between(out, "      ", measure->name, ": ");
    if (measure->field == NULL) {
        buffer_add_text(out, "count");
    } else {
        const char *path = measure->field->path;
        bool bare = measure->kind == MEASURE_COUNT_DISTINCT || is_word(span_of(path));
        buffer_printf(out, "{%s: ", measure_kind_names[measure->kind]);
        write_between(out, "", bare ? path : arena_printf(scratch, "`%s`", path), "}");
    }
    if (measure->rows_matched > 0) {
        buffer_printf(out, "  # reproduces %zu of the sample's rows", measure->rows_matched);
    } else if (draft->results != NULL) {
        buffer_add_text(out, "  # guessed from its name alone");
    }
    buffer_add_char(out, '\n');
}

static void write_metric(struct buffer *out, const struct draft *draft, struct arena *scratch)
{
    write_between(out, "metrics:\n  - name: ", draft->options->name, "\n");
    buffer_printf(
        out,
        "    # For local days, give a `zone` such as Europe/Berlin, and no `offset`.\n    window: {size: %s",
        calendar_duration_text(scratch, draft->window_ms));
    if (draft->offset_ms != 0) {
        buffer_printf(out, ", offset: %s", calendar_duration_text(scratch, draft->offset_ms));
    }
    buffer_add_text(out, "}\n");
    for (size_t i = 0; i < draft->group_count; i++) {
        write_between(out, i == 0 ? "    group_by: [" : ", ", draft->groups[i].field->path,
                      i + 1 == draft->group_count ? "]\n" : "");
    }
    buffer_add_text(
        out, "    # Figures must match exactly. For a job that adds floats, give one a `tolerance: 0.01%`.\n"
             "    measures:\n");
    for (size_t i = 0; i < draft->measure_count; i++) {
        write_measure(out, draft, &draft->measures[i], scratch);
    }
    if (draft->unplaced.length > 0) {
        buffer_add_text(out, "      # Not worked out, and so not judged: ");
        write_quoted(out, buffer_span(&draft->unplaced));
        buffer_add_char(out, '\n');
    }
    buffer_printf(
        out,
        "    # No sample shows this: how long a window waits, and whether a later event is dropped, sent\n"
        "    # to a late topic (side_output) or counted after all (restate).\n"
        "    lateness: {allowed: %s, policy: drop}\n",
        calendar_duration_text(scratch, LESSER(MINUTE_MS, draft->window_ms / 2)));
}

void yaml_writer_contract(struct buffer *out, const struct draft *draft)
{
    struct arena scratch = {0};
    buffer_printf(out, "# What the right numbers are. All of it is guessed from %s, so read it through.\n",
                  draft->events->is_invented ? "a schema"
                                             : arena_printf(&scratch, "%zu event%s", draft->events->records,
                                                            text_plural((int64_t)draft->events->records)));
    write_between(out, "contract: ", draft->options->name, "\n\n");
    write_events(out, draft, &scratch);
    buffer_add_char(out, '\n');
    write_metric(out, draft, &scratch);
    arena_free(&scratch);
}

static void write_format(struct buffer *out, const char *key, const struct schema *schema)
{
    if (schema != NULL) {
        buffer_printf(out, "%s: %s\n", key, schema->format->name);
    }
}

static void write_layout(struct buffer *out, const struct draft *draft)
{
    write_format(out, "    key_format", draft->results->schemas[PART_KEY]);
    write_format(out, "    value_format", draft->results->schemas[PART_VALUE]);
    buffer_printf(out, "    %s: ", draft->bound_is_end ? "window_end" : "window_start");
    write_time(out, draft->bound);
    const char *heading = "    group:\n";
    for (size_t i = 0; i < draft->group_count; i++) {
        if (draft->groups[i].column != NULL) {
            buffer_add_text(out, heading);
            heading = "";
            write_between(out, "      ", draft->groups[i].field->path, ": ");
            write_between(out, "", draft->groups[i].column->path, "\n");
        }
    }
    buffer_add_text(out, "    measures:\n");
    for (size_t i = 0; i < draft->measure_count; i++) {
        const struct draft_measure *measure = &draft->measures[i];
        write_between(out, "      ", measure->name, ": ");
        write_between(out, "", measure->column != NULL ? measure->column : measure->name, "\n");
    }
}

void yaml_writer_pipeline(struct buffer *out, const struct draft *draft)
{
    const struct draft_options *options = draft->options;
    write_between(out, "# What is tested, and how to read what it publishes.\npipeline: ", options->name,
                  "\n");
    buffer_add_text(out, "contract: " COMPOSED_CONTRACT "\n"
                         "# The preset for how the job keeps time and lays out its rows.\n");
    buffer_printf(out, "engine: %s\n\n", options->engine != NULL ? options->engine : "generic");
    buffer_add_text(
        out, "# Fill this in: the shell command that starts the job, in this folder. The job must read\n"
             "# $PARITYDRILL_INPUT_TOPIC at $PARITYDRILL_BOOTSTRAP from its start, as the consumer group\n"
             "# $PARITYDRILL_GROUP, and write to $PARITYDRILL_RESULTS_TOPIC.\n"
             "command:\n"
             "# If it takes a while to start:\n"
             "# ready: {log: \"TEXT THAT IT PRINTS\", timeout: 60s}\n\n");
    const char *mark = draft->results != NULL ? "" : "# ";
    buffer_add_text(
        out, "# Unless it is said here, a row is JSON with a window_start and the contract's names.\n");
    buffer_printf(out, "%sresults:\n%s  ", mark, mark);
    write_between(out, "", options->name, ":\n");
    if (draft->results != NULL) {
        write_layout(out, draft);
    } else {
        buffer_printf(out, "#     window_start: FIELD\n#     measures: {%s: FIELD}\n",
                      draft->measures[0].name);
        write_format(out, "#     value_format", draft->events->schemas[PART_VALUE]);
    }
    buffer_add_text(out, "#     For results in a database, and not in a topic:\n"
                         "#     command: psql --csv -c 'select * from TABLE'\n");
}
