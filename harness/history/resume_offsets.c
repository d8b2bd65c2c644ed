#include "history/resume_offsets.h"

#include "compare/coverage/coverage.h"
#include "events/decoders.h"
#include "history/connection.h"
#include "history/position.h"

struct partition_scan {
    int64_t offset; /* of the first record that is needed, or else past the last; 0 if it has none */
    bool is_found;
};

struct topic_scan {
    struct partition_scan *items;
    size_t count, capacity;
};

/* Of the input stream, or of one metric's results. */
struct resume_scan {
    int64_t from_ms;
    struct event_decoders events;
    struct row_decoder *rows; /* NULL for the input */
    bool is_needed;
    struct topic_scan topics[INPUTS_MAX];
};

static void note_row(void *context, const struct row *row, const struct record *record)
{
    (void)record;
    struct resume_scan *scan = context;
    scan->is_needed |= (row->kind == ROW_SET || row->kind == ROW_DELETE) && row->start_ms >= scan->from_ms;
}

static bool note_record(void *context, const struct record *record, struct error *error)
{
    struct resume_scan *scan = context;
    struct topic_scan *topic = &scan->topics[scan->rows == NULL ? record->input : 0];
    while (topic->count <= (size_t)record->partition) {
        LIST_PUSH(*topic, (struct partition_scan){0});
    }
    struct partition_scan *partition = &topic->items[record->partition];
    struct event event = {.time_ms = TIME_NONE};
    if (partition->is_found) {
        return true;
    }
    scan->is_needed = false;
    /* One with an earlier timestamp is skipped in any case. */
    bool ok = record->timestamp_ms < scan->from_ms ||
              (scan->rows != NULL ? row_decode(scan->rows, record, note_row, scan, error)
                                  : event_decoders_decode(&scan->events, record, &event, error));
    partition->is_found = scan->is_needed || event.time_ms >= scan->from_ms;
    partition->offset = record->offset + !partition->is_found;
    return ok;
}

static void store_stream(const struct run_entry *entry, const char *stream, const char *const *topics,
                         struct resume_scan *scan)
{
    const struct analysis *analysis = entry->judgement->analysis;
    struct database *database = &entry->history->database;
    struct error error;
    if (!packet_read(analysis->packet, stream, (struct record_sink){note_record, scan}, &error)) {
        database_refuse(database, "%s", error.message);
    }
    for (size_t i = 0; i < INPUTS_MAX; i++) {
        for (size_t j = 0; j < scan->topics[i].count; j++) {
            if (scan->topics[i].items[j].offset > 0) {
                database_execute(database, "INSERT OR REPLACE INTO offsets VALUES (?, ?, ?, ?, ?, ?, ?)",
                                 WITH(TEXT(entry->source), TEXT(stream), TEXT(topics[i]), INTEGER((int64_t)j),
                                      INTEGER(scan->topics[i].items[j].offset), INTEGER(scan->from_ms),
                                      INTEGER(facts_integer(analysis->facts, META_READ_AT, 0))));
            }
        }
        free(scan->topics[i].items);
    }
    event_decoders_release(&scan->events);
    row_decoder_free(scan->rows);
}

void resume_offsets_store(const struct run_entry *entry)
{
    const struct analysis *analysis = entry->judgement->analysis;
    const struct contract *contract = analysis->contract;
    int64_t from_ms = INT64_MAX;
    bool is_live = analysis->comparisons.count > 0;
    for (size_t i = 0; i < contract->metric_count; i++) {
        const struct metric *metric = &contract->metrics[i];
        from_ms = LESSER(from_ms, metric->clock == CLOCK_EVENT
                                      ? capture_lead_in_ms(metric, entry->positions[i].since_ms)
                                      : TIME_NONE);
    }
    for (size_t i = 0; i < analysis->comparisons.count; i++) {
        is_live &= analysis->comparisons.items[i]->coverage->is_live;
    }
    if (from_ms == TIME_NONE || !is_live) {
        return;
    }
    store_stream(entry, STREAM_INPUT, analysis->pipeline->input_topics,
                 &(struct resume_scan){from_ms, {contract}});
    for (size_t i = 0; i < analysis->comparisons.count; i++) {
        const struct comparison *comparison = analysis->comparisons.items[i];
        const struct layout *layout = comparison->layout;
        if (span_is(span_of(layout->topic), facts_stream(analysis->facts, comparison->stream)->source)) {
            store_stream(
                entry, comparison->stream, &layout->topic,
                &(struct resume_scan){from_ms, .rows = row_decoder_new(contract, comparison->metric, layout,
                                                                       analysis->pipeline->engine)});
        }
    }
}

struct resume_offsets resume_offsets_read(struct history *history, const char *source, struct arena *arena)
{
    LIST(struct resume_offset) found = {0};
    struct rows rows = database_query(
        &history->database,
        "SELECT stream, topic, partition, first_offset, from_ms, at_ms FROM offsets WHERE source = ?",
        WITH(TEXT(source)));
    while (rows_next(&rows)) {
        struct resume_offset offset = {arena_text(arena, rows_bytes(&rows))};
        offset.topic = arena_text(arena, rows_bytes(&rows));
        int64_t *const numbers[] = {&offset.partition, &offset.offset, &offset.from_ms, &offset.at_ms};
        for (size_t i = 0; i < COUNT_OF(numbers); i++) {
            *numbers[i] = rows_integer(&rows);
        }
        LIST_PUSH(found, offset);
    }
    struct resume_offsets offsets = {arena_copy(arena, found.items, found.count, sizeof *found.items),
                                     found.count};
    free(found.items);
    return offsets;
}
