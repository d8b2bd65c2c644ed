#include "report/html/arrival_plot.h"

#include "compare/cell_view.h"
#include "compare/cell_walk.h"
#include "explain/cause.h"

/* A tile that has yet to list events of its cell. */
struct waiting_tile {
    struct window window;
    struct tile_events *list;
    int64_t wanted;
    struct waiting_tile *next; /* of the same group, with a later window */
};

struct plotting {
    struct arrival_plot *arrivals;
    struct waiting_tile **waiting; /* by group; NULL if no events are listed */
    LIST(int64_t) unnamed;         /* ordinals, ascending */
    int64_t slice;
};

static struct plotted_event arrival_of(const struct cell_record *record, const struct finding *finding)
{
    return (struct plotted_event){record->ordinal, record->time_ms, record->watermark_ms, record->partition,
                                  record->roles,   record->name,    record->values,       finding};
}

/* Duplicates and versions of an event share its ID, and a finding means only some of them. */
static bool could_be_meant(const struct cell_record *record, const struct finding *finding)
{
    bool counts = (record->roles & ROLE_COUNTED) != 0;
    if (cause_named(finding->cause)->names_duplicates) {
        return !counts;
    }
    return counts || (record->roles & (ROLE_DUPLICATE | ROLE_SUPERSEDED)) == 0;
}

static void list_cell_events(struct tile_events *list, const struct tile *tile, struct cell_view view)
{
    struct interner names[TILE_FINDINGS_MAX] = {0};
    for (size_t i = 0; i < tile->finding_count; i++) {
        for (size_t j = 0; j < tile->findings[i]->event_ids.count; j++) {
            (void)interner_add(&names[i], span_of(tile->findings[i]->event_ids.items[j]));
        }
    }
    size_t named = 0;
    size_t others = 0;
    for (uint32_t i = 0; i < view.record_count; i++) {
        const struct cell_record *record = &view.records[i];
        const struct finding *finding = NULL;
        for (size_t j = 0; j < tile->finding_count && finding == NULL; j++) {
            bool meant = interner_find(&names[j], span_of(record->name)) != INTERNER_ABSENT &&
                         could_be_meant(record, tile->findings[j]);
            finding = meant ? tile->findings[j] : NULL;
        }
        if (finding != NULL ? named++ < TILE_NAMED_EVENTS_MAX : others++ < TILE_EVENTS_MAX) {
            LIST_PUSH(list->events, arrival_of(record, finding));
        }
    }
    for (size_t i = 0; i < tile->finding_count; i++) {
        interner_free(&names[i]);
    }
}

static void sample_named(struct arrival_plot *arrivals, size_t points_max)
{
    const struct comparison *comparison = arrivals->heatmap->comparison;
    const struct findings *findings = arrivals->heatmap->findings;
    for (size_t i = 0; i < findings->count; i++) {
        if (heatmap_finding_cell(comparison, &findings->items[i]) != INTERNER_ABSENT) {
            arrivals->named_count += (int64_t)findings->items[i].event_ids.count;
        }
    }
    size_t stride = (size_t)arrivals->named_count / points_max + 1;
    for (size_t i = 0, next = 0; i < findings->count; i++) {
        const struct finding *finding = &findings->items[i];
        uint32_t cell = heatmap_finding_cell(comparison, finding);
        if (cell == INTERNER_ABSENT) {
            continue;
        }
        struct interner names = {0};
        for (; next < finding->event_ids.count; next += stride) {
            (void)interner_add(&names, span_of(finding->event_ids.items[next]));
        }
        next -= finding->event_ids.count;
        struct cell_view view = cell_at(comparison, cell);
        for (uint32_t j = 0; interner_count(&names) > 0 && j < view.record_count; j++) {
            const struct cell_record *record = &view.records[j];
            if (arrivals->named.count < 2 * points_max && could_be_meant(record, finding) &&
                interner_find(&names, span_of(record->name)) != INTERNER_ABSENT) {
                LIST_PUSH(arrivals->named, arrival_of(record, finding));
            }
        }
        interner_free(&names);
    }
}

void arrival_plot_init(struct arrival_plot *arrivals, const struct heatmap *heatmap, size_t points_max)
{
    const struct comparison *comparison = heatmap->comparison;
    size_t tile_count = heatmap->row_count * heatmap->column_count;
    *arrivals = (struct arrival_plot){
        heatmap, memory_new(tile_count, sizeof *arrivals->tiles),
        .on_time = {.limit = points_max, .stride = 1}, .late = {.limit = points_max / 2, .stride = 1},
        .slice_length = comparison->analysis->ledger->input_count / WATERMARK_SLICES + 1};
    for (size_t i = 0; i < WATERMARK_SLICES; i++) {
        arrivals->watermarks[i] = (struct window){INT64_MAX, TIME_NONE};
    }
    for (size_t i = 0; i < tile_count; i++) {
        if (heatmap->tiles[i].state != TILE_EMPTY) {
            list_cell_events(&arrivals->tiles[i], &heatmap->tiles[i],
                             cell_at(comparison, heatmap->tiles[i].cell));
        }
    }
    sample_named(arrivals, points_max / 4);
}

void arrival_plot_release(struct arrival_plot *arrivals)
{
    for (size_t i = 0; i < arrivals->heatmap->row_count * arrivals->heatmap->column_count; i++) {
        free(arrivals->tiles[i].events.items);
    }
    free(arrivals->tiles);
    free(arrivals->on_time.kept.items);
    free(arrivals->late.kept.items);
    free(arrivals->named.items);
    arena_free(&arrivals->arena);
}

static void offer(struct even_sample *sample, const struct plotted_event *arrival)
{
    if ((sample->seen++ & (sample->stride - 1)) != 0) {
        return;
    }
    LIST_PUSH(sample->kept, *arrival);
    if (sample->kept.count > sample->limit) {
        sample->kept.count = (sample->kept.count + 1) / 2;
        for (size_t i = 0; i < sample->kept.count; i++) {
            sample->kept.items[i] = sample->kept.items[2 * i];
        }
        sample->stride *= 2;
    }
}

static struct waiting_tile **find_waiting_tiles(struct arrival_plot *arrivals)
{
    const struct heatmap *heatmap = arrivals->heatmap;
    const struct cell_table *expected = &heatmap->comparison->expected;
    struct waiting_tile **waiting =
        (struct waiting_tile **)memory_new(interner_count(expected->groups), sizeof *waiting);
    for (size_t i = heatmap->row_count * heatmap->column_count; i-- > 0;) {
        const struct tile *tile = &heatmap->tiles[i];
        if (tile->state == TILE_EMPTY || cell_at(heatmap->comparison, tile->cell).record_count > 0) {
            continue;
        }
        const struct cell *cell = &expected->cells.items[tile->cell];
        if (cell->events > 0) {
            const struct waiting_tile first = {cell->window, &arrivals->tiles[i],
                                               LESSER(cell->events, TILE_EVENTS_MAX), waiting[cell->group]};
            waiting[cell->group] = arena_copy(&arrivals->arena, &first, 1, sizeof first);
        }
    }
    return waiting;
}

static void list_entry(struct plotting *plotting, const struct cell_walk *walk, struct plotted_event arrival)
{
    const struct ledger_entry *entry = walk->entry;
    struct waiting_tile **link = &plotting->waiting[entry->group];
    for (struct waiting_tile *tile = *link; tile != NULL && tile->window.start_ms <= entry->time_ms;
         tile = *link) {
        if (entry->time_ms < tile->window.end_ms) {
            if (arrival.values == NULL) {
                arrival.values = arena_copy(&plotting->arrivals->arena, entry->values,
                                            walk->comparison->metric->measure_count, sizeof *entry->values);
                LIST_PUSH(plotting->unnamed, entry->ordinal);
            }
            arrival.roles =
                ROLE_COUNTED | lateness_roles(walk->comparison, walk->met.greatest_ms, tile->window.end_ms);
            LIST_PUSH(tile->list->events, arrival);
            tile->wanted--;
        }
        if (tile->wanted == 0) {
            *link = tile->next;
        } else {
            link = &tile->next;
        }
    }
}

static bool visit(void *context, struct cell_walk *walk, struct error *error)
{
    (void)error;
    struct plotting *plotting = context;
    const struct ledger_entry *entry = walk->entry;
    struct arrival_plot *arrivals = plotting->arrivals;
    int64_t clock_ms = walk->met.greatest_ms;
    if (!entry_counts(entry) || (entry->marks & MARK_CLOSING) != 0) {
        return true;
    }
    struct plotted_event arrival = {entry->ordinal, entry->time_ms, clock_ms, entry->partition};
    if (clock_ms != TIME_NONE) {
        while (entry->ordinal >= (plotting->slice + 1) * arrivals->slice_length) {
            plotting->slice++;
        }
        struct window *slice = &arrivals->watermarks[plotting->slice];
        *slice = (struct window){LESSER(slice->start_ms, clock_ms), GREATER(slice->end_ms, clock_ms)};
    }
    arrival.roles = walk->window_count > 0 ? cell_walk_lateness(walk, walk->window_count - 1) : 0;
    offer(arrival.roles != 0 ? &arrivals->late : &arrivals->on_time, &arrival);
    if (plotting->waiting != NULL && plotting->waiting[entry->group] != NULL) {
        list_entry(plotting, walk, arrival);
    }
    return true;
}

bool arrival_plot_walk(struct arrival_plot *arrivals, bool lists_events, struct error *error)
{
    const struct heatmap *heatmap = arrivals->heatmap;
    const struct comparison *comparison = heatmap->comparison;
    const struct analysis *analysis = comparison->analysis;
    struct plotting plotting = {arrivals};
    if (lists_events && heatmap->windows.count > 0 && comparison->metric->query == NULL) {
        plotting.waiting = find_waiting_tiles(arrivals);
    }
    struct text_list names = {0};
    bool ok = cell_walk_run(&(struct cell_walk){comparison, visit, &plotting}, error) &&
              analysis_name_events(analysis, &arrivals->arena, plotting.unnamed.items, plotting.unnamed.count,
                                   &names, error);
    for (size_t i = 0; ok && plotting.unnamed.count > 0 && i < heatmap->row_count * heatmap->column_count;
         i++) {
        for (size_t j = 0; j < arrivals->tiles[i].events.count; j++) {
            struct plotted_event *event = &arrivals->tiles[i].events.items[j];
            const int64_t *found = bsearch(&event->ordinal, plotting.unnamed.items, plotting.unnamed.count,
                                           sizeof *found, memory_order_int64);
            event->name = found != NULL ? names.items[found - plotting.unnamed.items] : event->name;
        }
    }
    free((void *)plotting.waiting);
    free(plotting.unnamed.items);
    return ok;
}
