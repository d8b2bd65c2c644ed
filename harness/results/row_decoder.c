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
    add_place(decoder, &places, "", last_dot != NULL ? last_dot + 1 : NULL);
    add_place(decoder, &places, "", name[0] == '@' ? name : preset);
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

struct row_decoder *row_decoder_new(const struct contract *contract, const struct metric *metric,
                                    const struct layout *layout, const struct engine *engine)
{
    struct row_decoder *decoder = memory_new(1, sizeof *decoder);
    *decoder = (struct row_decoder){.contract = contract,
                                    .metric = metric,
                                    .layout = layout,
                                    .field_reader = field_reader_new(JSON_FOLD_CASE | JSON_INNER_DOTS),
                                    .envelope = field_reader_new(0)};
    set_wires(decoder);
    add_bounds(decoder, engine);
    bool group_in_key =
        (engine->group_in_key && !layout_is_polled(layout)) || layout->key_format >= KEY_INT32;
    decoder->groups = arena_new(&decoder->arena, metric->group_by.count, sizeof *decoder->groups);
    for (size_t i = 0; i < metric->group_by.count; i++) {
        decoder->groups[i] =
            add_places(decoder, layout->group_paths[i], metric->input->fields[metric->group_by.items[i]].path,
                       "group.", metric->group_by.count == 1 && group_in_key ? "@key" : NULL);
        const struct field *field = &metric->input->fields[metric->group_by.items[i]];
        expect(decoder, decoder->groups[i], (struct field_request){field->type, &field->format});
    }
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
