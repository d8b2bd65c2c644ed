#include "packet/schema_collector.h"

#include "packet/facts.h"

static const struct layout *find_layout(const struct setup *setup, struct span stream, const char *prefix,
                                        const struct layout *layouts)
{
    int metric = span_starts(stream, prefix)
                     ? contract_find_metric(setup->contract, span_after(stream, strlen(prefix)))
                     : -1;
    return metric >= 0 ? &layouts[metric] : NULL;
}

void schema_collector_begin(struct schema_collector *collector, const struct setup *setup, const char *stream)
{
    struct span name = span_of(stream);
    const struct layout *layout = NULL;
    if (setup->pipeline != NULL) {
        layout = find_layout(setup, name, STREAM_RESULTS, setup->pipeline->results);
        layout =
            layout != NULL ? layout : find_layout(setup, name, STREAM_BASELINE, setup->pipeline->baselines);
    }
    collector->mixes_inputs = span_is(name, STREAM_LATE) || span_is(name, STREAM_DEAD_LETTER);
    if (layout != NULL) {
        collector->wires[collector->wire_count++].wire = layout->wire;
        collector->has_schemas = wire_has_schemas(&layout->wire);
    } else if (collector->mixes_inputs || span_is(name, STREAM_INPUT) || span_is(name, STREAM_ABORTED)) {
        for (size_t i = 0; i < setup->contract->input_count; i++) {
            const struct input *input = &setup->contract->inputs[i];
            struct collected_wire *own = &collector->wires[collector->wire_count++];
            *own = (struct collected_wire){input->wire, input->prefix};
            collector->has_schemas |= wire_has_schemas(&input->wire);
            for (enum record_part part = 0; span_is(name, STREAM_INPUT) && part < PART_COUNT; part++) {
                const struct encoding *encoding = wire_part(&input->wire, part);
                own->lacks_model[part] = encoding->format != NULL && encoding->model == NULL;
            }
            own->may_be_bare = span_is(name, STREAM_INPUT) && input->wire.framing != FRAMING_NONE &&
                               (input->wire.key.format == NULL || input->wire.key.schema != NULL) &&
                               frame_is_bare(&input->wire, PART_VALUE, span_of(""));
        }
    }
}

void schema_collector_free(struct schema_collector *collector)
{
    interner_free(&collector->kept);
}

static void keep(struct schema_collector *collector, const struct schema_id *named,
                 const struct cached_schema *cached, struct schema_collector_sink sink)
{
    char schema_id[SCHEMA_ID_TEXT_SIZE];
    struct buffer name = {0};
    schema_id_write(named, schema_id);
    buffer_printf(&name, SCHEMA_CACHE_ENTRY_PREFIX "%s", schema_id);
    (void)interner_add(&collector->kept, schema_id_span(named));
    sink.keep(sink.context, buffer_text(&name), schema_cache_entry_content(cached));
    buffer_free(&name);
}

/* A replay may have to make closing events. They are like the first record, of the wire's message if it names
 * one. */
static bool keep_model(struct collected_wire *own, const struct record *record, enum record_part part,
                       struct schema_collector_sink sink, struct error *error)
{
    struct frame frame;
    struct schema *model = NULL;
    const struct schema *schema =
        own->lacks_model[part] ? frame_open(&own->wire, record, part, &frame) : NULL;
    const char *message = wire_part(&own->wire, part)->message;
    if (schema == NULL || (message != NULL && strcmp(message, schema->name) != 0)) {
        return true;
    }
    if (!schema_for_message(&model, schema, schema->name, error)) {
        return false;
    }
    struct buffer name = {0};
    buffer_printf(&name, "%s%s", own->prefix, part == PART_KEY ? WIRE_KEY_MODEL : WIRE_VALUE_MODEL);
    sink.keep(sink.context, buffer_text(&name), model->text);
    own->lacks_model[part] = false;
    buffer_free(&name);
    schema_free(model);
    return true;
}

/* Those closing events must be bare too, if the first event that can be read is. */
static void keep_framing(struct collected_wire *own, const struct record *record,
                         struct schema_collector_sink sink)
{
    struct frame frame;
    struct buffer text = {0};
    const struct schema *schema =
        record->value.length > 0 ? frame_open(&own->wire, record, PART_VALUE, &frame) : NULL;
    own->may_be_bare = schema == NULL || schema->format->to_json(&text, schema, frame.body) != NULL;
    if (!own->may_be_bare && frame.schema_id.length == 0) {
        text.length = 0;
        buffer_printf(&text, "%s" WIRE_BARE_MODEL, own->prefix);
        sink.keep(sink.context, buffer_text(&text), span_of("true"));
    }
    buffer_free(&text);
}

static bool inspect(struct schema_collector *collector, struct collected_wire *own,
                    const struct record *record, struct schema_collector_sink sink, struct error *error)
{
    for (enum record_part part = 0; own->wire.cache != NULL && part < PART_COUNT; part++) {
        struct frame frame;
        const struct cached_schema *cached = NULL;
        if (!frame_find(record, part, &frame) ||
            (!own->lacks_model[part] &&
             (span_equal(schema_id_span(&frame.schema_id), schema_id_span(&collector->latest[part])) ||
              interner_find(&collector->kept, schema_id_span(&frame.schema_id)) != INTERNER_ABSENT))) {
            continue;
        }
        if (!frame_resolve(own->wire.cache, &own->wire, part, &frame.schema_id, &cached, error)) {
            return false;
        }
        if (cached != NULL) {
            collector->latest[part] = frame.schema_id;
            keep(collector, &frame.schema_id, cached, sink);
        }
        if (!keep_model(own, record, part, sink, error)) {
            return false;
        }
    }
    if (own->may_be_bare) {
        keep_framing(own, record, sink);
    }
    return true;
}

bool schema_collector_inspect(struct schema_collector *collector, const struct record *record,
                              struct schema_collector_sink sink, struct error *error)
{
    for (size_t i = 0; i < collector->wire_count; i++) {
        if ((collector->mixes_inputs || i == record->input) &&
            !inspect(collector, &collector->wires[i], record, sink, error)) {
            return false;
        }
    }
    return true;
}
