#include "compare/cell_walk.h"

#include "compare/coverage/coverage.h"

static bool place_entry(void *context, const struct ledger_entry *entry, struct error *error)
{
    struct cell_walk *walk = context;
    walk->entry = entry;
    if (operation_has_no_row(entry->operation)) {
        walk->met = watermark_before(&walk->watermark, entry);
        walk->window_count = 0;
        return walk->visit(walk->context, walk, error);
    }
    walk->met = watermark_pass(&walk->watermark, entry);
    window_finder_seek(&walk->finder, entry->time_ms);
    walk->windows = walk->finder.found.items;
    walk->window_count = walk->finder.found.count;
    return walk->visit(walk->context, walk, error);
}

bool cell_walk_run(struct cell_walk *walk, struct error *error)
{
    const struct comparison *comparison = walk->comparison;
    walk->watermark.pipeline = comparison->analysis->pipeline;
    walk->finder.grid = comparison->metric->grid;
    /* Which rows of a query an event goes into is not known. */
    bool ok = comparison->metric->query != NULL ||
              (walk->takes_rowless ? ledger_walk_changes : ledger_walk)(
                  comparison->analysis->ledger, comparison->metric_index, place_entry, walk, error);
    if (walk->final_watermark != NULL) {
        *walk->final_watermark = walk->watermark;
    } else {
        watermark_release(&walk->watermark);
    }
    packet_cursor_free(walk->cursors[0]);
    packet_cursor_free(walk->cursors[1]);
    event_decoder_free(walk->decoder);
    window_finder_release(&walk->finder);
    return ok;
}

struct cell_key cell_walk_key(const struct cell_walk *walk, size_t window)
{
    return (struct cell_key){walk->windows[window],
                             interner_key(walk->comparison->expected.groups, walk->entry->group)};
}

unsigned lateness_roles(const struct comparison *comparison, int64_t watermark_ms, int64_t end_ms)
{
    const struct pipeline *pipeline = comparison->analysis->pipeline;
    const struct lateness *lateness = &comparison->metric->lateness;
    if (comparison->coverage->timeline.order == ORDER_OTHER ||
        !watermark_has_passed(pipeline, watermark_ms, end_ms, 0)) {
        return 0;
    }
    bool past_allowed = watermark_has_passed(pipeline, watermark_ms, end_ms, lateness->allowed_ms);
    bool droppable = watermark_has_passed(pipeline, watermark_ms, end_ms, lateness_limit_ms(lateness));
    return ROLE_LATE | (past_allowed ? ROLE_PAST_ALLOWED : 0U) | (droppable ? ROLE_DROPPABLE : 0U);
}

unsigned cell_walk_lateness(const struct cell_walk *walk, size_t window)
{
    return walk->entry->aborted
               ? 0
               : lateness_roles(walk->comparison, walk->met.greatest_ms, walk->windows[window].end_ms);
}

bool cell_walk_fetch(struct cell_walk *walk, struct record *record, struct event *event, struct error *error)
{
    const struct analysis *analysis = walk->comparison->analysis;
    bool aborted = walk->entry->aborted;
    if (walk->cursors[aborted] == NULL) {
        walk->cursors[aborted] = packet_cursor_new(analysis->packet, aborted ? STREAM_ABORTED : STREAM_INPUT);
    }
    int64_t position = walk->entry->ordinal - (aborted ? analysis->ledger->input_count : 0);
    return (walk->decoder != NULL ||
            event_decoder_new(&walk->decoder, walk->comparison->metric->input, error)) &&
           packet_cursor_seek(walk->cursors[aborted], position, record, error) == READ_OK &&
           event_decode(walk->decoder, record, event, error);
}
