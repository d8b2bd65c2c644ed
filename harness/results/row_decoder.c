#include "results/row_decoder.h"

#include "spec/result_layout.h"

static void add_place(struct row_decoder *decoder, struct places *places, const char *prefix,
                      const char *path)
{
    if (path != NULL) {
        const char *whole = arena_printf(&decoder->arena, "%s%s", prefix, path);
        size_t index = field_reader_add(decoder->field_reader, whole);
        struct span rest =
            span_after(span_of(whole), span_starts(span_of(whole), "@value.") ? strlen("@value.") : 0);
        LIST_PUSH(decoder->columns, arena_text(&decoder->arena, span_split(&rest, '.')));
        places->first = places->count++ == 0 ? index : places->first;
    }
}

/* Whether the last name of this nested field is also the name, or the last name, of another. */
static bool shares_last_name(const struct row_decoder *decoder, const char *path)
{
    const struct metric *metric = decoder->metric;
    struct span last = span_of(strrchr(path, '.') + 1);
    bool is_shared = false;
    for (size_t i = 0; i < metric->group_by.count + metric->measure_count; i++) {
        size_t measure = i - metric->group_by.count;
        bool is_group = i < metric->group_by.count;
        const char *name =
            is_group ? metric->input->fields[metric->group_by.items[i]].path : metric->measures[measure].name;
        const char *given =
            is_group ? decoder->layout->group_paths[i] : decoder->layout->measure_paths[measure];
        const char *dot = strrchr(name, '.');
        is_shared |= name != path && span_is_folded(last, given != NULL ? given
                                                          : dot != NULL ? dot + 1
                                                                        : name);
    }
    return is_shared;
}

/* Unless the layout says where, a field is as `batch` prints it, or under its own name in the value or the
 * key. */
static struct places add_places(struct row_decoder *decoder, const char *given, const char *name,
                                const char *batch_prefix, const char *preset)
{
    struct places places = {0};
    if (given != NULL) {
        add_place(decoder, &places, "", given);
        return places;
    }
    const char *last_dot = strrchr(name, '.');
    add_place(decoder, &places, batch_prefix, batch_prefix[0] != '\0' ? name : NULL);
    add_place(decoder, &places, name[0] == '@' ? "@value." : "", name);
    add_place(decoder, &places, "@key.", name);
    add_place(decoder, &places, "",
              last_dot != NULL && !shares_last_name(decoder, name) ? last_dot + 1 : NULL);
    add_place(decoder, &places, "", name[0] == '@' ? name : preset);
    if (last_dot != NULL && name[0] != '@' && batch_prefix[0] != '\0') {
        struct span rest = span_of(name);
        places.parent =
            field_reader_add(decoder->field_reader, arena_text(&decoder->arena, span_split(&rest, '.')));
        places.member = rest.data;
    }
    return places;
}

/* The rows of a changelog reach the field reader as JSON, out of their envelope. */
static void set_wires(struct row_decoder *decoder)
{
    struct wire wire = decoder->layout->wire;
    if (decoder->layout->mode == MODE_CHANGELOG) {
        (void)field_reader_add(decoder->envelope, "@value");
        field_reader_set_wire(decoder->envelope, &(struct wire){wire.cache, .value = wire.value, wire.framing,
                                                                wire.states_framing});
        wire.value = (struct encoding){0};
    }
    field_reader_set_wire(decoder->field_reader, &wire);
}

static void expect(struct row_decoder *decoder, struct places places, struct field_request request)
{
    for (size_t i = 0; i < places.count; i++) {
        field_reader_expect(decoder->field_reader, places.first + i, request);
    }
}

/* The bound that the layout does not name is looked for too, so that the two can be compared. */
static void add_bounds(struct row_decoder *decoder, const struct engine *engine)
{
    const struct layout *layout = decoder->layout;
    const char *start_path = layout->time_is_end ? NULL : layout->time_path;
    const char *end_path = layout->time_is_end ? layout->time_path : NULL;
    if (!layout->time_is_end || !layout_uses_column(decoder->metric, layout, "window_start")) {
        decoder->start = add_places(decoder, start_path, "window_start", "", engine->window_start);
    }
    if (end_path != NULL || !layout_uses_column(decoder->metric, layout, "window_end")) {
        decoder->end = add_places(decoder, end_path, "window_end", "", engine->window_end);
    }
    expect(decoder, decoder->start, (struct field_request){FIELD_TIMESTAMP, &layout->time_format});
    expect(decoder, decoder->end, (struct field_request){FIELD_TIMESTAMP, &layout->time_format});
}

/* A field named metric says whose row it is, unless it is one of this metric's own. */
static void add_metric_name(struct row_decoder *decoder)
{
    bool is_taken = layout_uses_column(decoder->metric, decoder->layout, "metric");
    add_place(decoder, &decoder->metric_name, "", "_metric");
    add_place(decoder, is_taken ? &decoder->batch_metric : &decoder->metric_name, "", "metric");
    add_place(decoder, &decoder->batch_values, "", is_taken ? "values" : NULL);
}

static const struct input *key_as_input(const struct query *query, struct arena *arena)
{
    struct input *input = arena_new(arena, 1, sizeof *input);
    input->field_count = GREATER(query->key.count, 1);
    input->fields = arena_new(arena, input->field_count, sizeof *input->fields);
    for (size_t i = 0; i < input->field_count; i++) {
        input->fields[i] = (struct field){query->key.count > 0 ? query->key.items[i] : "@value", FIELD_ANY};
    }
    return input;
}

static void make_columns_groups(struct row_decoder *decoder)
{
    struct arena *arena = &decoder->arena;
    struct metric *metric = arena_copy(arena, decoder->metric, 1, sizeof *metric);
    struct layout *layout = arena_copy(arena, decoder->layout, 1, sizeof *layout);
    struct input *input = arena_copy(
        arena, metric->input == metric->query->columns ? metric->input : key_as_input(metric->query, arena),
        1, sizeof *input);
    size_t count = input->field_count;
    input->fields = arena_copy(arena, input->fields, count, sizeof *input->fields);
    metric->input = input;
    metric->group_by = (struct field_list){arena_new(arena, count, sizeof(int)), count};
    layout->group_paths = arena_new(arena, count, sizeof *layout->group_paths);
    for (size_t i = 0; i < count; i++) {
        const char *name = metric->input->fields[i].path;
        const struct time_format *format = layout_column_format(layout, name);
        input->fields[i].format = format != &layout->time_format ? *format : input->fields[i].format;
        metric->group_by.items[i] = (int)i;
        layout->group_paths[i] = strcmp(name, "@value") == 0 ? name : layout_column_path(layout, name);
    }
    decoder->metric = metric;
    decoder->layout = layout;
}

const struct metric *row_decoder_metric(const struct row_decoder *decoder)
{
    return decoder->metric;
}

/* A query's columns that are not in its key are where measures would be. */
static void add_groups(struct row_decoder *decoder, const struct engine *engine, size_t key_count,
                       size_t value_count)
{
    const struct metric *metric = decoder->metric;
    const struct layout *layout = decoder->layout;
    bool group_in_key =
        (engine->group_in_key && !layout_is_polled(layout)) || layout->key_format >= KEY_INT32;
    const char *lone = layout_has_bare_value(layout) ? "@value" : NULL;
    decoder->groups = arena_new(&decoder->arena, metric->group_by.count, sizeof *decoder->groups);
    for (size_t i = 0; i < metric->group_by.count; i++) {
        const struct field *field = &metric->input->fields[metric->group_by.items[i]];
        bool is_key = i < key_count;
        const char *preset = is_key             ? (key_count == 1 && group_in_key ? "@key" : NULL)
                             : value_count == 1 ? lone
                                                : NULL;
        decoder->groups[i] =
            add_places(decoder, layout->group_paths[i], field->path, is_key ? "group." : "values.", preset);
        decoder->groups[i].takes_objects = metric->query != NULL && field->type == FIELD_ANY;
        expect(decoder, decoder->groups[i], (struct field_request){field->type, &field->format});
    }
}

struct row_decoder *row_decoder_new(const struct contract *contract, const struct metric *metric,
                                    const struct layout *layout, const struct engine *engine)
{
    struct row_decoder *decoder = memory_new(1, sizeof *decoder);
    *decoder = (struct row_decoder){.contract = contract,
                                    .metric = metric,
                                    .layout = layout,
                                    .field_reader = field_reader_new(JSON_FOLD_CASE | JSON_INNER_DOTS),
                                    .envelope = field_reader_new(0)};
    size_t key_count = metric->group_by.count;
    if (metric->query != NULL) {
        make_columns_groups(decoder);
        metric = decoder->metric;
        key_count = key_count > 0 || metric->query->values != NULL ? key_count : metric->query->key.count;
    }
    set_wires(decoder);
    if (metric->query == NULL) {
        add_bounds(decoder, engine);
    }
    add_groups(decoder, engine, key_count, metric->query != NULL ? metric->query->value_count : 0);
    decoder->measures = arena_new(&decoder->arena, metric->measure_count, sizeof *decoder->measures);
    for (size_t i = 0; i < metric->measure_count; i++) {
        const char *lone = layout_has_bare_value(layout) ? "@value" : engine->lone_measure;
        decoder->measures[i] = add_places(decoder, layout->measure_paths[i], metric->measures[i].name,
                                          "values.", metric->measure_count == 1 ? lone : NULL);
        if (layout->wire.value.format != NULL && metric->measure_count == 1 &&
            layout->measure_paths[i] == NULL) {
            add_place(decoder, &decoder->measures[i], "", "@value");
        }
        expect(decoder, decoder->measures[i], (struct field_request){FIELD_DECIMAL});
    }
    add_place(decoder, &decoder->status, "", layout->status_path);
    add_place(decoder, &decoder->version, "", layout->version_path);
    add_place(decoder, &decoder->deleted, "", "__deleted");
    add_place(decoder, &decoder->operation, "", "__op");
    add_metric_name(decoder);
    decoder->date_format = layout->time_format;
    decoder->date_format.zone = layout->states_zone ? layout->time_format.zone : metric->grid.zone;
    decoder->month_format = (struct time_format){TIME_PATTERN, "%Y-%m", decoder->date_format.zone};
    decoder->year_format = (struct time_format){TIME_PATTERN, "%Y", decoder->date_format.zone};
    return decoder;
}

bool row_decoder_reads(const struct row_decoder *decoder, struct span column)
{
    for (size_t i = 0; i < decoder->columns.count; i++) {
        if (span_is_folded(column, decoder->columns.items[i])) {
            return true;
        }
    }
    return false;
}

void row_decoder_free(struct row_decoder *decoder)
{
    if (decoder != NULL) {
        field_reader_free(decoder->field_reader);
        field_reader_free(decoder->envelope);
        free(decoder->changes.items);
        free(decoder->columns.items);
        buffer_free(&decoder->group);
        buffer_free(&decoder->json);
        arena_free(&decoder->arena);
        free(decoder);
    }
}
