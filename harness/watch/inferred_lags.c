#include "watch/inferred_lags.h"

#include "base/random.h"
#include "events/decoders.h"
#include "events/filter.h"
#include "results/result_row.h"

/* The hash tables keep one entry in each slot. If an entry is pushed out, a reading is lost, but none becomes
 * wrong.
 */
enum {
    WAITS = 1 << 16,
    SEEN_HASHES = 1 << 18,
    CLOSINGS_AT_ONCE = 64,
    RISES_MAX = 1 << 16
};

/* From this offset on, a partition's greatest event time is this. */
struct time_rise {
    int64_t offset;
    int64_t time_ms;
};

struct open_window {
    int64_t start_ms, closes_ms;
};

struct partition_times {
    LIST(struct time_rise) rises;  /* those that the pipeline has yet to take */
    int64_t greatest_ms, taken_ms; /* TIME_NONE before the first event */
    int64_t publication_ms;        /* the longest since the last sample */
    bool is_ours;
    struct open_window *open; /* for each metric, the earliest window that this partition has not closed */
};

/* A cell's wait for a row; or, under another key, when a partition closed a window. */
struct row_wait {
    uint64_t key;
    int64_t since_ms; /* 0 if nothing waits */
    int64_t answered_ms;
    int32_t partition;
    int32_t late_events;
};

struct metric_rows {
    struct row_decoder *rows;          /* NULL if its rows do not come to us, or are a query's */
    int64_t start_ms, next_ms, end_ms; /* the latest window to hold the times from start_ms up to next_ms */
};

struct inferred_lags {
    const struct contract *contract;
    const struct pipeline *pipeline;
    struct event_decoders events;
    struct metric_rows *metrics;
    size_t current_metric;
    struct partition_times *partitions;
    struct partition_index index;
    size_t partition_count;
    struct row_wait *waits;
    uint64_t *seen_hashes;
    int64_t leading_ms;
    int64_t late_corrections, rejected; /* NOT_OBSERVED if the contract has no such thing */
    struct buffer scratch;
};

bool inferred_lags_new(struct inferred_lags **out, const struct setup *setup,
                       struct partition_index partitions, struct error *error)
{
    const struct contract *contract = setup->contract;
    size_t partition_count = partition_index_count(&partitions);
    struct event_decoders events = {contract};
    if (!event_decoders_open(&events, error)) {
        event_decoders_release(&events);
        return false;
    }
    struct inferred_lags *lags = memory_new(1, sizeof *lags);
    *lags = (struct inferred_lags){
        contract,
        setup->pipeline,
        events,
        memory_new(contract->metric_count, sizeof *lags->metrics),
        .partitions = memory_new(partition_count, sizeof *lags->partitions),
        .index = partitions,
        .partition_count = partition_count,
        .waits = memory_new(WAITS, sizeof *lags->waits),
        .seen_hashes = memory_new(SEEN_HASHES, sizeof *lags->seen_hashes),
        .leading_ms = TIME_NONE,
        .late_corrections = NOT_OBSERVED,
        .rejected = NOT_OBSERVED,
    };
    for (size_t i = 0; i < contract->input_count; i++) {
        lags->rejected = contract->inputs[i].schema != FIELD_NONE ? 0 : lags->rejected;
    }
    for (size_t i = 0; i < contract->metric_count; i++) {
        const struct layout *layout = &setup->pipeline->results[i];
        if (!layout_is_polled(layout) && contract->metrics[i].query == NULL) {
            lags->metrics[i].rows =
                row_decoder_new(contract, &contract->metrics[i], layout, setup->pipeline->engine);
            lags->late_corrections =
                contract->metrics[i].lateness.policy == LATENESS_RESTATE ? 0 : lags->late_corrections;
        }
    }
    for (size_t i = 0; i < partition_count; i++) {
        lags->partitions[i] =
            (struct partition_times){.greatest_ms = TIME_NONE,
                                     .taken_ms = TIME_NONE,
                                     .publication_ms = NOT_OBSERVED,
                                     .open = memory_new(contract->metric_count, sizeof(struct open_window))};
    }
    *out = lags;
    return true;
}

void inferred_lags_free(struct inferred_lags *lags)
{
    if (lags == NULL) {
        return;
    }
    for (size_t i = 0; i < lags->contract->metric_count; i++) {
        row_decoder_free(lags->metrics[i].rows);
    }
    for (size_t i = 0; i < lags->partition_count; i++) {
        free(lags->partitions[i].rises.items);
        free(lags->partitions[i].open);
    }
    event_decoders_release(&lags->events);
    buffer_free(&lags->scratch);
    free(lags->metrics);
    free(lags->partitions);
    free(lags->waits);
    free(lags->seen_hashes);
    free(lags);
}

static uint64_t key_of(size_t metric, int64_t start_ms, uint64_t part)
{
    return random_mix(random_mix((uint64_t)start_ms * METRICS_MAX + metric) ^ part);
}

static struct row_wait *wait_for_key(struct inferred_lags *lags, uint64_t key)
{
    struct row_wait *wait = &lags->waits[key % WAITS];
    if (wait->key != key) {
        *wait = (struct row_wait){key};
    }
    return wait;
}

static size_t index_of(const struct inferred_lags *lags, const struct record *record)
{
    return partition_index_find(&lags->index, record->input, record->partition);
}

/* An event's place among the hashes of those before it. It is seldom in the cache, so it is read only where a
 * duplicate, which gets no row, would otherwise start a wait or count as a correction. */
struct sighting {
    uint64_t *slot; /* NULL if the event cannot be a duplicate */
    uint64_t hash;
};

static bool is_duplicate(struct sighting sighting)
{
    return sighting.slot != NULL && *sighting.slot == sighting.hash;
}

static struct sighting sighting_of(struct inferred_lags *lags, const struct record *record,
                                   const struct event *event)
{
    const struct dedup *dedup = &event->input->dedup;
    if (!event_has_dedup_key(event->input, event)) {
        return (struct sighting){0};
    }
    struct span identity = record->value;
    if (dedup->keep == KEEP_FIRST) {
        lags->scratch.length = 0;
        event_pack_fields(&lags->scratch, event->input, event, &dedup->by);
        identity = buffer_span(&lags->scratch);
    }
    uint64_t hash = span_hash(identity) + record->input;
    return (struct sighting){&lags->seen_hashes[hash % SEEN_HASHES], hash};
}

static void note_closings(struct inferred_lags *lags, size_t index, const struct record *record,
                          int64_t time_ms)
{
    const struct metric *metric = &lags->contract->metrics[index];
    struct open_window *open = &lags->partitions[index_of(lags, record)].open[index];
    for (int closed = 0; open->closes_ms <= time_ms; closed++) {
        if (open->closes_ms == 0 || closed == CLOSINGS_AT_ONCE) {
            open->start_ms = grid_first(&metric->grid, time_ms - metric->lateness.allowed_ms);
        } else {
            wait_for_key(lags, key_of(index, open->start_ms, index_of(lags, record)))->since_ms =
                record->seen_ms;
            open->start_ms = grid_next(&metric->grid, open->start_ms);
        }
        open->closes_ms = grid_end(&metric->grid, open->start_ms) + metric->lateness.allowed_ms;
        if (closed == CLOSINGS_AT_ONCE) {
            break;
        }
    }
}

static void start_wait(struct inferred_lags *lags, size_t index, const struct record *record,
                       const struct event *event, struct sighting sighting, int64_t time_ms)
{
    const struct metric *metric = &lags->contract->metrics[index];
    struct metric_rows *state = &lags->metrics[index];
    if (time_ms < state->start_ms || time_ms >= state->next_ms) {
        state->start_ms = grid_floor(&metric->grid, time_ms);
        state->next_ms = grid_next(&metric->grid, time_ms);
        state->end_ms = grid_end(&metric->grid, state->start_ms);
    }
    lags->scratch.length = 0;
    event_pack_fields(&lags->scratch, event->input, event, &metric->group_by);
    struct row_wait *wait =
        wait_for_key(lags, key_of(index, state->start_ms, span_hash(buffer_span(&lags->scratch))));
    bool corrects = metric->lateness.policy == LATENESS_RESTATE &&
                    lags->leading_ms >= state->end_ms + metric->lateness.allowed_ms;
    if ((wait->since_ms != 0 && !corrects) || is_duplicate(sighting)) {
        return;
    }
    if (record->seen_ms <= wait->answered_ms + ((record->marks & MARK_FOREIGN) != 0 ? READING_RACE_MS : 0)) {
        lags->late_corrections += corrects;
        return;
    }
    wait->late_events += corrects;
    if (wait->since_ms == 0) {
        wait->since_ms = record->seen_ms;
        wait->partition = (int32_t)index_of(lags, record);
    }
}

static void add_rise(struct partition_times *state, int64_t offset, int64_t time_ms)
{
    /* With every other rise gone, the lag of a large backlog is overstated by the time between two. */
    if (state->rises.count == RISES_MAX) {
        for (size_t i = 0; i < RISES_MAX / 2; i++) {
            state->rises.items[i] = state->rises.items[2 * i + 1];
        }
        state->rises.count = RISES_MAX / 2;
    }
    LIST_PUSH(state->rises, (struct time_rise){offset, time_ms});
    state->taken_ms = state->taken_ms == TIME_NONE ? time_ms : state->taken_ms;
    state->greatest_ms = time_ms;
}

void inferred_lags_take_input(struct inferred_lags *lags, const struct record *record)
{
    const struct contract *contract = lags->contract;
    struct partition_times *state = &lags->partitions[index_of(lags, record)];
    struct event event;
    struct error ignored;
    state->is_ours |= (record->marks & MARK_FOREIGN) == 0;
    if (!event_decoders_decode(&lags->events, record, &event, &ignored) || event.class == EVENT_MALFORMED) {
        return;
    }
    lags->rejected += event.class == EVENT_REJECTED_SCHEMA;
    if (event.time_ms == TIME_NONE) {
        return;
    }
    if (event.time_ms > state->greatest_ms) {
        add_rise(state, record->offset, event.time_ms);
    }
    struct sighting sighting =
        event.class == EVENT_ACCEPTED ? sighting_of(lags, record, &event) : (struct sighting){0};
    bool counts = event.class == EVENT_ACCEPTED && filter_passes(event.input, &event, &event.input->where);
    for (size_t i = 0; i < contract->metric_count; i++) {
        const struct metric *metric = &contract->metrics[i];
        int64_t time_ms = metric->clock == CLOCK_PROCESSING ? record->timestamp_ms : event.time_ms;
        if (lags->metrics[i].rows == NULL || !metric_reads(metric, event.input) || time_ms < TIME_FIRST_MS ||
            time_ms > TIME_LAST_MS) {
            continue;
        }
        if (lags->pipeline->results[i].mode == MODE_APPEND) {
            note_closings(lags, i, record, time_ms);
        }
        if (counts && filter_passes(event.input, &event, &metric->where)) {
            start_wait(lags, i, record, &event, sighting, time_ms);
        }
    }
    if (sighting.slot != NULL) {
        *sighting.slot = sighting.hash;
    }
    lags->leading_ms = GREATER(lags->leading_ms, event.time_ms);
}

static void take_row(void *context, const struct row *row, const struct record *record)
{
    struct inferred_lags *lags = context;
    size_t index = lags->current_metric;
    if (row->kind != ROW_SET && row->kind != ROW_DELETE) {
        return;
    }
    struct row_wait *wait = wait_for_key(lags, key_of(index, row->start_ms, span_hash(row->group)));
    int64_t due_ms = wait->since_ms;
    if (due_ms != 0 && lags->pipeline->results[index].mode == MODE_APPEND) {
        uint64_t key = key_of(index, row->start_ms, (uint64_t)wait->partition);
        const struct row_wait *closing = &lags->waits[key % WAITS];
        due_ms = closing->key == key ? GREATER(due_ms, closing->since_ms) : 0;
    }
    if (due_ms != 0) {
        struct partition_times *state = &lags->partitions[wait->partition];
        state->publication_ms = GREATER(state->publication_ms, GREATER(record->seen_ms - due_ms, 0));
    }
    lags->late_corrections += wait->late_events;
    *wait = (struct row_wait){wait->key, .answered_ms = record->seen_ms};
}

void inferred_lags_take_result(struct inferred_lags *lags, size_t metric, const struct record *record)
{
    struct error ignored;
    lags->current_metric = metric;
    if (metric < lags->contract->metric_count && lags->metrics[metric].rows != NULL) {
        (void)!row_decode(lags->metrics[metric].rows, record, take_row, lags, &ignored);
    }
}

static void take_rises(struct partition_times *state, int64_t committed)
{
    size_t taken = 0;
    while (taken < state->rises.count && state->rises.items[taken].offset < committed) {
        state->taken_ms = state->rises.items[taken++].time_ms;
    }
    if (taken > 0) {
        state->rises.count -= taken;
        memmove(state->rises.items, state->rises.items + taken,
                state->rises.count * sizeof *state->rises.items);
    }
}

void inferred_lags_fill(struct inferred_lags *lags, struct inferred_lags_clock clock, struct sample *sample)
{
    for (size_t i = 0; i < lags->partition_count; i++) {
        struct partition_times *state = &lags->partitions[i];
        struct partition_sample *partition = &sample->partitions.items[i];
        /* With no offset to tell what the pipeline has taken, the input's own lag is the least it can have.
         */
        int64_t committed = sample_committed(partition);
        take_rises(state, committed >= 0 ? committed : INT64_MAX);
        bool is_done = state->is_ours && partition->lags[SIGNAL_CONSUMER_BACKLOG] <= 1;
        if (state->taken_ms != TIME_NONE && clock.now_ms != TIME_NONE) {
            int64_t now_ms = is_done ? LESSER(clock.now_ms, clock.ended_ms) : clock.now_ms;
            partition->lags[SIGNAL_WATERMARK] = GREATER(now_ms - state->taken_ms, 0);
        }
        partition->lags[SIGNAL_PUBLICATION] = state->publication_ms;
        state->publication_ms = NOT_OBSERVED;
    }
    sample->counts[SIGNAL_LATE_CORRECTIONS] = lags->late_corrections;
    sample->counts[SIGNAL_REJECTED_SCHEMA] = lags->rejected;
}
