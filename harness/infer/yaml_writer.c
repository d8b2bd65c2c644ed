#include "infer/yaml_writer.h"

#include "base/json_tree.h"
#include "base/text.h"
#include "infer/yaml_text.h"

enum {
    VALUES_LISTED_MAX = 24
};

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
        yaml_text_scalar(out, name);
        buffer_add_text(out, ": ");
        yaml_text_flow(out, &item, scratch);
        buffer_add_char(out, '\n');
    }
}

/* Those of the field's first values whose bits are set. */
static void write_values(struct buffer *out, const struct sample_column *field, uint64_t chosen)
{
    const char *comma = "";
    buffer_add_char(out, '[');
    for (uint32_t i = 0; i < interner_count(&field->values) && i < DRAFT_FILTER_VALUES_MAX; i++) {
        struct span value = interner_key(&field->values, i);
        struct decimal number;
        bool is_numeric = sample_column_is_numeric(field);
        if ((chosen >> i & 1) == 0 || (is_numeric && decimal_parse(value, &number) != DECIMAL_OK)) {
            continue;
        }
        buffer_add_text(out, comma);
        comma = ", ";
        if (is_numeric) {
            decimal_write(out, number);
        } else if (field->type == FIELD_BOOLEAN && (span_is(value, "true") || span_is(value, "false"))) {
            buffer_add(out, value);
        } else {
            yaml_text_scalar(out, value);
        }
    }
    buffer_add_char(out, ']');
}

static void declare(struct buffer *out, const struct draft *draft, const struct sample_column *field)
{
    bool is_set = field == draft->key;
    bool is_amount = false;
    if (field == draft->filter.field) {
        is_amount = draft->filter.condition == DRAFT_AT_LEAST || draft->filter.condition == DRAFT_AT_MOST;
        is_set |= !is_amount;
    }
    for (size_t i = 0; i < draft->group_count; i++) {
        is_set |= draft->groups[i].field == field;
    }
    for (size_t i = 0; i < draft->measure_count; i++) {
        bool distinct = draft->measures[i].kind == MEASURE_COUNT_DISTINCT;
        is_set |= draft->measures[i].field == field && distinct;
        is_amount |= (draft->measures[i].field == field && !distinct) || draft->measures[i].factor == field;
    }
    if (field == draft->window.time || !(is_set || is_amount || field == draft->id.field)) {
        return;
    }
    const char *type = field_type_names[field->type == FIELD_ANY ? FIELD_STRING : field->type];
    yaml_text_between(out, "    ", field->path, ": ");
    if (field == draft->id.field || field->type == FIELD_BOOLEAN || draft->events->is_invented) {
        buffer_printf(out, "%s\n", type);
        return;
    }
    buffer_printf(out, "{type: %s", type);
    if (!is_amount) {
        buffer_add_text(out, ", ");
        buffer_add_text(out, "values: ");
        write_values(out, field, (UINT64_C(1) << VALUES_LISTED_MAX) - 1);
    } else if (decimal_compare(field->least, field->most) < 0) {
        buffer_add_text(out, ", min: ");
        decimal_write(out, field->least);
        buffer_add_text(out, ", max: ");
        decimal_write(out, field->most);
    }
    buffer_add_text(out, "}\n");
}

static void write_zone(struct buffer *out, const struct zone *zone)
{
    if (zone != NULL) {
        buffer_printf(out, ", zone: %s", zone->name);
    }
}

static void write_time(struct buffer *out, const struct sample_column *field, const struct zone *zone)
{
    yaml_text_between(out, "{field: ", field->path, ", format: ");
    yaml_text_between(out, "", timestamp_format_name(&field->format), "");
    write_zone(out, zone);
    buffer_add_text(out, "}\n");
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
        yaml_text_between(
            out,
            "  # Without this, a drill serves a registry of its own, at $PARITYDRILL_REGISTRY.\n  registry: ",
            draft->options->registry, "\n");
    }
}

static void write_filter(struct buffer *out, const struct draft_filter *filter)
{
    if (filter->field == NULL) {
        buffer_add_text(out, "  # To count only some events:\n  # where: {FIELD: [VALUE, VALUE]}\n");
        return;
    }
    yaml_text_between(out, "  # The sample's results count only these events.\n  where: {",
                      filter->field->path, ": ");
    if (filter->condition == DRAFT_EXISTS) {
        buffer_add_text(out, "{exists: true}");
    } else if (filter->condition == DRAFT_AT_LEAST || filter->condition == DRAFT_AT_MOST) {
        buffer_printf(out, "{%s: %.15g}", filter->condition == DRAFT_AT_LEAST ? "min" : "max", filter->limit);
    } else {
        buffer_add_text(out, filter->condition == DRAFT_NONE_OF ? "{not: " : "");
        write_values(out, filter->field, filter->values);
        buffer_add_text(out, filter->condition == DRAFT_NONE_OF ? "}" : "");
    }
    buffer_add_text(out, "}\n");
}

static void write_events(struct buffer *out, const struct draft *draft, struct arena *scratch)
{
    buffer_add_text(out, "events:\n");
    write_wire(out, draft);
    if (draft->id.keep == DRAFT_KEEP_LATEST) {
        buffer_printf(out, "  # The latest state of each `id` counts.\n  changes: %s\n",
                      draft->events->changes != NULL ? draft->events->changes : "upsert");
    }
    if (draft->id.field != NULL) {
        yaml_text_between(out, "  id: ", draft->id.field->path, "\n");
    } else {
        buffer_add_text(
            out, "  # No field seems to name an event. With an `id`, copies can be told from new events.\n");
    }
    buffer_add_text(out,
                    "  # The event time. Text that names no zone is UTC, unless you add `zone`.\n  time: ");
    write_time(out, draft->window.time, draft->window.time_zone);
    if (draft->key != NULL) {
        yaml_text_between(out, "  # The Kafka key of generated events.\n  key: ", draft->key->path, "\n");
    }
    buffer_add_text(
        out, "  # A record whose field has another type is malformed. The rest only steers the generator.\n"
             "  fields:\n");
    for (size_t i = 0; i < draft->events->columns.count; i++) {
        declare(out, draft, &draft->events->columns.items[i]);
    }
    if (draft->id.keep == DRAFT_KEEP_FIRST) {
        buffer_add_text(
            out, "  # An event counts once, however often it is sent. Remove this if copies should count.\n"
                 "  dedup: {keep: first}\n");
    } else if (draft->id.keep == DRAFT_KEEP_ALL && draft->id.field != NULL) {
        buffer_add_text(out, "  # If a repeat of the ID is a copy of the event, and counts once:\n"
                             "  # dedup: {keep: first}\n");
    }
    write_filter(out, &draft->filter);
    buffer_add_text(out,
                    "  # dead_letter, if each malformed record must reach $PARITYDRILL_DEAD_LETTER_TOPIC.\n"
                    "  on_malformed: skip\n");
    if (!draft->events->is_invented) {
        write_example(out, draft->events, scratch);
    }
}

static const char *operand(const struct sample_column *field, struct arena *scratch)
{
    return yaml_text_is_word(span_of(field->path)) ? field->path : arena_printf(scratch, "`%s`", field->path);
}

static void write_measure(struct buffer *out, const struct draft *draft, const struct draft_measure *measure,
                          struct arena *scratch)
{
    yaml_text_between(out, "      ", measure->name, ": ");
    if (measure->field == NULL) {
        buffer_add_text(out, "count");
    } else {
        const char *text =
            measure->kind == MEASURE_COUNT_DISTINCT ? measure->field->path : operand(measure->field, scratch);
        if (measure->factor != NULL) {
            text = arena_printf(scratch, "%s * %s", text, operand(measure->factor, scratch));
        }
        buffer_printf(out, "{%s: ", measure_kind_names[measure->kind]);
        yaml_text_between(out, "", text, "}");
    }
    if (measure->rows_matched > 0) {
        buffer_printf(out, "  # reproduces %zu of the sample's rows", measure->rows_matched);
    } else if (draft->results != NULL) {
        buffer_add_text(out, "  # guessed from its name alone");
    }
    buffer_add_char(out, '\n');
}

static void write_window(struct buffer *out, const struct grid *grid, struct arena *scratch)
{
    if (!grid_has_windows(grid)) {
        buffer_add_text(out, "    # One running total for each group.\n    window: none\n");
        return;
    }
    if (grid->zone == NULL) {
        buffer_add_text(out, "    # For local days, give a `zone` such as Europe/Berlin, and no `offset`.\n");
    }
    buffer_printf(out, "    window: {size: %s", grid_size_text(scratch, grid));
    if (grid->every_ms != grid->size_ms) {
        buffer_printf(out, ", every: %s", grid_every_text(scratch, grid));
    }
    if (grid->offset_months != 0) {
        buffer_printf(out, ", offset: %dmo", grid->offset_months);
    } else if (grid->offset_ms != 0) {
        buffer_printf(out, ", offset: %s", calendar_duration_text(scratch, grid->offset_ms));
    }
    write_zone(out, grid->zone);
    buffer_add_text(out, "}\n");
}

static void write_metric(struct buffer *out, const struct draft *draft, struct arena *scratch)
{
    yaml_text_between(out, "metrics:\n  - name: ", draft->options->name, "\n");
    write_window(out, &draft->window.grid, scratch);
    for (size_t i = 0; i < draft->group_count; i++) {
        yaml_text_between(out, i == 0 ? "    group_by: [" : ", ", draft->groups[i].field->path,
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
        yaml_text_quoted(out, buffer_span(&draft->unplaced));
        buffer_add_char(out, '\n');
    }
    if (!grid_has_windows(&draft->window.grid)) {
        return;
    }
    buffer_printf(
        out,
        "    # No sample shows this: how long a window waits, and whether a later event is dropped, sent\n"
        "    # to a late topic (side_output) or counted after all (restate).\n"
        "    lateness: {allowed: %s, policy: %s}\n",
        calendar_duration_text(scratch, LESSER(MINUTE_MS, draft->window.grid.size_ms / 2)),
        draft->id.keep == DRAFT_KEEP_LATEST ? "restate" : "drop");
}

void yaml_writer_contract(struct buffer *out, const struct draft *draft)
{
    struct arena scratch = {0};
    buffer_printf(out, "# What the right numbers are. All of it is guessed from %s, so read it through.\n",
                  draft->events->is_invented ? "a schema"
                                             : arena_printf(&scratch, "%zu event%s", draft->events->records,
                                                            text_plural((int64_t)draft->events->records)));
    yaml_text_between(out, "contract: ", draft->options->name, "\n\n");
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
    if (draft->results->has_windowed_keys && draft->results->schemas[PART_KEY] == NULL) {
        buffer_add_text(out, "    key_format: windowed\n");
    }
    write_format(out, "    value_format", draft->results->schemas[PART_VALUE]);
    if (draft->results->has_envelopes || draft->results->changes != NULL || draft->rows_are_updated) {
        buffer_printf(out, "    mode: %s\n", draft->results->has_envelopes ? "changelog" : "upsert");
    }
    if (draft->window.bound != NULL) {
        buffer_printf(out, "    %s: ", draft->window.bound_is_end ? "window_end" : "window_start");
        write_time(out, draft->window.bound, draft->window.bound_zone);
    }
    const char *heading = "    group:\n";
    for (size_t i = 0; i < draft->group_count; i++) {
        if (draft->groups[i].column != NULL) {
            buffer_add_text(out, heading);
            heading = "";
            yaml_text_between(out, "      ", draft->groups[i].field->path, ": ");
            yaml_text_between(out, "", draft->groups[i].column->path, "\n");
        }
    }
    buffer_add_text(out, "    measures:\n");
    for (size_t i = 0; i < draft->measure_count; i++) {
        const struct draft_measure *measure = &draft->measures[i];
        yaml_text_between(out, "      ", measure->name, ": ");
        yaml_text_between(out, "", measure->column != NULL ? measure->column : measure->name, "\n");
    }
}

void yaml_writer_pipeline(struct buffer *out, const struct draft *draft)
{
    const struct draft_options *options = draft->options;
    yaml_text_between(out, "# What is tested, and how to read what it publishes.\npipeline: ", options->name,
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
    yaml_text_between(out, "", options->name, ":\n");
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
