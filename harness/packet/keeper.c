#include "packet/keeper.h"

#include <stdio.h>

#include "packet/facts.h"

static const struct layout *find_layout(const struct setup *setup, struct span stream, const char *prefix,
                                        const struct layout *layouts)
{
    int metric = span_starts(stream, prefix)
                     ? contract_find_metric(setup->contract, span_after(stream, strlen(prefix)))
                     : -1;
    return metric >= 0 ? &layouts[metric] : NULL;
}

void keeper_begin(struct keeper *keeper, const struct setup *setup, const char *stream)
{
    struct span name = span_of(stream);
    const struct layout *layout = NULL;
    if (setup->pipeline != NULL) {
        layout = find_layout(setup, name, STREAM_RESULTS, setup->pipeline->results);
        layout =
            layout != NULL ? layout : find_layout(setup, name, STREAM_BASELINE, setup->pipeline->baselines);
    }
    bool holds_events = span_is(name, STREAM_INPUT) || span_is(name, STREAM_ABORTED) ||
                        span_is(name, STREAM_LATE) || span_is(name, STREAM_DEAD_LETTER);
    keeper->wire = layout != NULL ? layout->wire : holds_events ? setup->contract->wire : (struct wire){0};
    for (enum record_part part = 0; span_is(name, STREAM_INPUT) && part < PART_COUNT; part++) {
        const struct encoding *encoding = wire_part(&keeper->wire, part);
        keeper->lacks_model[part] = encoding->format == WIRE_AVRO && encoding->model == NULL;
    }
}

void keeper_free(struct keeper *keeper)
{
    interner_free(&keeper->kept);
}

static void keep(struct keeper *keeper, enum record_part part, const struct shelved *shelved,
                 struct keeper_sink sink)
{
    char tag[TAG_TEXT_SIZE];
    char name[sizeof SHELF_ENTRY_PREFIX + TAG_TEXT_SIZE];
    tag_write(&shelved->tag, tag);
    (void)snprintf(name, sizeof name, SHELF_ENTRY_PREFIX "%s", tag);
    (void)interner_add(&keeper->kept, tag_span(&shelved->tag));
    sink.keep(sink.context, name, shelf_entry_content(shelved));
    /* A replay may have to make closing events. */
    if (keeper->lacks_model[part] && shelved->schema != NULL) {
        keeper->lacks_model[part] = false;
        sink.keep(sink.context, part == PART_KEY ? WIRE_KEY_MODEL : WIRE_VALUE_MODEL, shelved->schema->text);
    }
}

bool keeper_inspect(struct keeper *keeper, const struct record *record, struct keeper_sink sink,
                    struct error *error)
{
    for (enum record_part part = 0; keeper->wire.shelf != NULL && part < PART_COUNT; part++) {
        struct frame frame;
        const struct shelved *shelved = NULL;
        if (!frame_find(record, part, &frame) ||
            span_equal(tag_span(&frame.tag), tag_span(&keeper->latest[part])) ||
            interner_find(&keeper->kept, tag_span(&frame.tag)) != INTERNER_ABSENT) {
            continue;
        }
        if (!frame_resolve(keeper->wire.shelf, &keeper->wire, part, &frame.tag, &shelved, error)) {
            return false;
        }
        if (shelved != NULL) {
            keeper->latest[part] = frame.tag;
            keep(keeper, part, shelved, sink);
        }
    }
    return true;
}
