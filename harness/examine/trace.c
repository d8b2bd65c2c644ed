#include "examine/trace.h"

#include "compare/cell_walk.h"

const char *const trace_class_names[EVENT_CLASS_COUNT] = {"accepted", "filtered", "duplicate", "malformed",
                                                          "rejected_schema"};

struct tracing {
    const struct comparison *comparison;
    const struct tracer *tracer;
    struct side_topic late; /* with claims of its own */
    struct buffer name;
};

static bool fetch(struct tracing *tracing, struct cell_walk *walk, struct trace *trace, struct error *error)
{
    struct event event;
    if (!cell_walk_fetch(walk, &trace->record, &event, error)) {
        return false;
    }
    tracing->name.length = 0;
    event_write_name(&tracing->name, event.input, &event, &trace->record);
    trace->name = buffer_text(&tracing->name);
    trace->is_on_late_topic =
        (trace->lateness & ROLE_LATE) != 0 &&
        side_topic_take(&tracing->late, side_topic_find(&tracing->late, &trace->record, &event),
                        walk->entry->ordinal);
    return true;
}

static bool visit_entry(void *context, struct cell_walk *walk, struct error *error)
{
    struct tracing *tracing = context;
    for (size_t i = walk->window_count; i-- > 0;) {
        struct trace trace = {tracing->comparison, walk->entry, cell_walk_key(walk, i),
                              walk->entry->aborted ? TIME_NONE : walk->met.greatest_ms,
                              cell_walk_lateness(walk, i)};
        if (tracing->tracer->wants(tracing->tracer->context, &trace)) {
            if (!fetch(tracing, walk, &trace, error)) {
                return false;
            }
            tracing->tracer->visit(tracing->tracer->context, &trace);
        }
    }
    return true;
}

bool trace_walk(const struct comparison *comparison, const struct tracer *tracer, struct error *error)
{
    struct tracing tracing = {comparison, tracer, side_topic_borrow(&comparison->analysis->late)};
    bool ok = cell_walk_run(&(struct cell_walk){comparison, visit_entry, &tracing}, error);
    side_topic_free(&tracing.late);
    buffer_free(&tracing.name);
    return ok;
}

const char *trace_class_name(const struct ledger_entry *entry)
{
    return entry->aborted                          ? "aborted"
           : entry->dedup_role == DEDUP_SUPERSEDED ? "superseded"
           : entry->dedup_role == DEDUP_DELETED    ? "deleted"
                                                   : trace_class_names[entry->class];
}

void trace_list_place(struct listing *listing, const struct record *record)
{
    if (record->partition == PARTITION_NONE) {
        listing_text(listing, "partition", NULL);
        listing_integer(listing, "line", record->offset);
    } else {
        listing_integer(listing, "partition", record->partition);
        listing_integer(listing, "offset", record->offset);
    }
}

void trace_list_fate(struct listing *listing, const struct trace *trace)
{
    listing_boolean(listing, "counts", entry_counts(trace->entry));
    listing_time(listing, "clock", trace->clock_ms);
    listing_boolean(listing, "late", (trace->lateness & ROLE_LATE) != 0);
    listing_boolean(listing, "droppable", (trace->lateness & ROLE_DROPPABLE) != 0);
    if (trace->comparison->analysis->late.records > 0) {
        listing_boolean(listing, "on_late_topic", trace->is_on_late_topic);
    } else if (listing->form != LISTING_TEXT) {
        listing_json(listing, "on_late_topic",
                     span_of(trace->comparison->analysis->late.watched ? "false" : NULL));
    }
}
