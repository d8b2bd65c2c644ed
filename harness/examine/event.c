#include "base/text.h"
#include "compare/cell_view.h"
#include "examine/examine.h"
#include "examine/trace.h"
#include "wire/schema_frame.h"

enum {
    RECORDS_MAX = 10000
};

struct found_record {
    int64_t ordinal;
    struct record record; /* but for its bytes */
    const char *name;
    const char *class_name;
    int64_t time_ms;
};

/* The first pass finds the records of that name or place, and the second all that share a name or a key of
 * deduplication with one of them. */
struct event_search {
    const struct analysis *analysis;
    struct listing *listing;
    const char *wanted;
    const struct findings *findings;
    struct event_decoders decoders;
    bool gathers;

    int64_t ordinal;
    struct interner names, keys, ordinals;
    LIST(struct found_record) records;
    struct spool payloads;          /* the key, value and problem of each */
    struct buffer name, place, key; /* the first and last begin with the prefix of their input */
    struct arena arena;
};

static void keep_record(struct event_search *search, const struct record *record, const struct event *event)
{
    struct arena *arena = &search->arena;
    bool aborted = search->ordinal >= search->analysis->ledger->input_count;
    struct found_record found = {
        search->ordinal, *record,
        arena_text(arena, span_after(buffer_span(&search->name), strlen(event->input->prefix))),
        aborted ? "aborted" : trace_class_names[event->class], .time_ms = event->time_ms};
    const struct wire *wire = &event->input->wire;
    pack_span(&search->payloads.open, frame_show(wire, record, PART_KEY, &search->place));
    pack_span(&search->payloads.open, frame_show(wire, record, PART_VALUE, &search->place));
    search->place.length = 0;
    if (event->class >= EVENT_MALFORMED) {
        event_write_problem(&search->place, event->input, event);
    }
    pack_span(&search->payloads.open, search->place.length > 0 ? buffer_span(&search->place) : span_of(NULL));
    spill_end_row(search->listing->spill, &search->payloads);
    (void)interner_add(&search->ordinals, INTERNER_KEY(search->ordinal));
    LIST_PUSH(search->records, found);
}

/* With the prefix of its input, or without. */
static bool is_wanted(const struct event_search *search, const struct input *input, struct span name)
{
    return span_is(name, search->wanted) || span_is(span_after(name, strlen(input->prefix)), search->wanted);
}

static bool take_record(void *context, const struct record *record, struct error *error)
{
    struct event_search *search = context;
    struct event event;
    if (!event_decoders_decode(&search->decoders, record, &event, error)) {
        return false;
    }
    const struct input *input = event.input;
    search->name.length = search->place.length = search->key.length = 0;
    buffer_add_text(&search->name, input->prefix);
    event_write_name(&search->name, input, &event, record);
    event_write_place(&search->place, input, record);
    if (event.class == EVENT_ACCEPTED && event_has_dedup_key(input, &event)) {
        buffer_add_text(&search->key, input->prefix);
        event_pack_fields(&search->key, input, &event, &input->dedup.by);
    }
    struct span name = buffer_span(&search->name);
    struct span key = buffer_span(&search->key);
    if (!search->gathers &&
        (is_wanted(search, input, name) || is_wanted(search, input, buffer_span(&search->place)))) {
        (void)interner_add(&search->names, name);
        (void)interner_add(&search->keys, key);
    } else if (search->gathers &&
               (interner_find(&search->names, name) != INTERNER_ABSENT ||
                (key.length > 0 && interner_find(&search->keys, key) != INTERNER_ABSENT))) {
        keep_record(search, record, &event);
    }
    search->ordinal++;
    return GREATER(search->records.count, interner_count(&search->keys)) <= RECORDS_MAX ||
           error_set(error, "%s has more than %d records; use `export PACKET events`", search->wanted,
                     RECORDS_MAX);
}

static bool read_records(struct event_search *search, bool gathers, struct error *error)
{
    struct record_sink sink = {take_record, search};
    search->gathers = gathers;
    search->ordinal = 0;
    return packet_read(search->analysis->packet, STREAM_INPUT, sink, error) &&
           packet_read(search->analysis->packet, STREAM_ABORTED, sink, error);
}

/* Only the ledger knows which duplicate counts, and which events the filters pass. */
static bool take_class(void *context, const struct ledger_entry *entry, struct error *error)
{
    (void)error;
    struct event_search *search = context;
    uint32_t index = interner_find(&search->ordinals, INTERNER_KEY(entry->ordinal));
    if (index < search->records.count) {
        search->records.items[index].class_name = trace_class_name(entry);
    }
    return true;
}

static void write_records(struct event_search *search)
{
    struct listing *listing = search->listing;
    const struct facts *facts = search->analysis->facts;
    listing_open(listing, "records", "Records, in order of arrival");
    struct spool_reader payloads = {&search->payloads};
    for (size_t i = 0; spill_next_row(listing->spill, &payloads); i++) {
        const struct found_record *found = &search->records.items[i];
        struct span key = unpack_span(&payloads.in);
        struct span value = unpack_span(&payloads.in);
        const char *kinds[64];
        struct text_list faults = {kinds, 0};
        for (size_t bit = 0; bit < COUNT_OF(kinds) && bit < facts->faults.count; bit++) {
            if ((found->record.faults >> bit & 1) != 0) {
                kinds[faults.count++] = facts->faults.items[bit].kind;
            }
        }
        listing_text(listing, "event_id", found->name);
        examine_input(listing, search->analysis->contract, found->record.input);
        trace_list_place(listing, &found->record);
        listing_text(listing, "class", found->class_name);
        listing_time(listing, "event_time", found->time_ms);
        listing_time(listing, "kafka_time", found->record.timestamp_ms);
        listing_texts(listing, "faults", faults, COUNT_OF(kinds));
        listing_span(listing, "problem", unpack_span(&payloads.in));
        listing_span(listing, "key", key);
        listing_span(listing, "payload", value);
        listing_end_row(listing);
    }
    listing_close(listing);
}

static bool is_found(void *context, const struct trace *trace)
{
    const struct event_search *search = context;
    return interner_find(&search->ordinals, INTERNER_KEY(trace->entry->ordinal)) != INTERNER_ABSENT;
}

static void write_cell(void *context, const struct trace *trace)
{
    struct listing *listing = ((struct event_search *)context)->listing;
    const struct comparison *comparison = trace->comparison;
    uint32_t cell = cell_find(comparison, trace->cell.window.start_ms, trace->cell.group);
    trace_list_place(listing, &trace->record);
    listing_text(listing, "metric", comparison->metric->name);
    listing_window_time(listing, "window_start", trace->comparison->metric, trace->cell.window.start_ms);
    listing_group(listing, comparison->metric, trace->cell.group);
    listing_text(listing, "cell_state",
                 cell != INTERNER_ABSENT ? cell_state_names[cell_at(comparison, cell).state] : NULL);
    trace_list_fate(listing, trace);
    listing_end_row(listing);
}

static bool write_cells(struct event_search *search, struct error *error)
{
    bool ok = true;
    listing_open(search->listing, "cells", "Cells");
    for (size_t i = 0; ok && i < search->analysis->contract->metric_count; i++) {
        const struct comparison *comparison = cell_view_comparison(search->analysis, i);
        ok = comparison == NULL ||
             trace_walk(comparison, &(struct tracer){is_found, write_cell, search}, error);
    }
    listing_close(search->listing);
    return ok;
}

static bool names_event(const struct event_search *search, const struct finding *finding)
{
    const struct metric *metric = finding->metric;
    for (size_t i = 0; i < finding->event_ids.count; i++) {
        for (size_t j = 0; j < search->records.count; j++) {
            const struct found_record *found = &search->records.items[j];
            if (strcmp(finding->event_ids.items[i], found->name) == 0 &&
                (metric == NULL || metric->query != NULL || metric->input->index == found->record.input)) {
                return true;
            }
        }
    }
    return false;
}

/* Which of a query's rows an event goes into is known only where a finding says so. */
static void write_rows(struct event_search *search)
{
    struct listing *listing = search->listing;
    const struct findings *findings = search->findings;
    listing_open(listing, "rows", "Rows that a finding ties it to");
    for (size_t i = 0; i < search->analysis->comparisons.count; i++) {
        const struct comparison *comparison = search->analysis->comparisons.items[i];
        for (size_t j = 0; comparison->rows != NULL && j < findings->count; j++) {
            const struct finding *finding = &findings->items[j];
            uint32_t cell = cell_of_finding(comparison, finding);
            if (cell != INTERNER_ABSENT && names_event(search, finding)) {
                listing_text(listing, "metric", comparison->metric->name);
                listing_group(listing, comparison->metric, finding->cell.group);
                listing_figures(listing, "expected", comparison->metric, finding->expected);
                listing_figures(listing, "observed", comparison->metric, finding->observed);
                examine_row_count(listing, "expected_rows", comparison, cell, false);
                examine_row_count(listing, "observed_rows", comparison, cell, true);
                listing_end_row(listing);
            }
        }
    }
    listing_close(listing);
}

static void write_findings(struct event_search *search)
{
    const struct findings *findings = search->findings;
    bool any = false;
    listing_open(search->listing, "findings", "Findings that name it");
    for (size_t i = 0; i < findings->count; i++) {
        bool names = names_event(search, &findings->items[i]);
        if (names) {
            examine_finding(search->listing, &findings->items[i]);
        }
        any |= names;
    }
    listing_close(search->listing);
    if (!any) {
        listing_say(search->listing, "\nNo finding names it.");
    }
}

bool examine_event(struct listing *listing, const struct judgement *judgement, const char *name,
                   struct error *error)
{
    struct event_search search = {judgement->analysis,
                                  listing,
                                  name,
                                  &judgement->findings,
                                  {judgement->analysis->contract},
                                  .payloads = {&listing->spill->pool}};
    bool ok = read_records(&search, false, error) &&
              (interner_count(&search.names) > 0 ||
               error_set(error, "%s holds no event '%s'; give an ID, or a place such as 0:412 or line:7",
                         packet_path(search.analysis->packet), name)) &&
              read_records(&search, true, error) &&
              ledger_walk_records(search.analysis->ledger, take_class, &search, error);
    if (ok) {
        write_records(&search);
        ok = write_cells(&search, error);
        write_rows(&search);
        write_findings(&search);
    }
    event_decoders_release(&search.decoders);
    interner_free(&search.names);
    interner_free(&search.keys);
    interner_free(&search.ordinals);
    free(search.records.items);
    spool_clear(&search.payloads);
    buffer_free(&search.name);
    buffer_free(&search.place);
    buffer_free(&search.key);
    arena_free(&search.arena);
    return ok;
}
