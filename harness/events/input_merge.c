#include "events/input_merge.h"

#include "base/clock.h"
#include "base/spool.h"
#include "base/tournament.h"
#include "events/change_reader.h"
#include "events/event.h"
#include "wire/field_reader.h"

enum {
    SHOW_EVERY_RECORDS = 4096
};

struct queue_cursor {
    struct spool_reader reader;
    struct record_trail trail;
    struct record record;
};

/* One input's records, waiting for the others to be read. */
struct input_queue {
    const struct input *input;
    struct spool spool;
    struct record_trail trail;
    int64_t count;
    bool lacks_timestamps;
    /* Both are NULL if records go by their Kafka timestamps. Only a change needs to be decoded whole. */
    struct field_reader *time_reader;
    struct event_decoder *change_decoder;
    struct queue_cursor head, next;
    int64_t previous_ms, head_ms,
        next_ms; /* TIME_NONE if unreadable, so that the record waits for no other */
};

static bool enqueue(void *context, const struct record *record, struct error *error)
{
    struct input_queue *queue = context;
    struct record own = *record;
    own.input = (uint32_t)queue->input->index;
    queue->count++;
    queue->lacks_timestamps |= record->timestamp_ms == TIME_NONE;
    record_pack(&queue->spool.open, &own, &queue->trail);
    return spool_end_row(&queue->spool, error);
}

static enum read_result move_cursor(struct queue_cursor *cursor, struct error *error)
{
    enum read_result result = spool_next_row(&cursor->reader, error);
    if (result == READ_OK) {
        record_unpack(&cursor->reader.in, &cursor->record, &cursor->trail);
    }
    return result;
}

/* A record that cannot be read is reported when it is decoded in full. */
static int64_t time_of(const struct input_queue *queue, const struct record *record)
{
    if (queue->change_decoder != NULL) {
        struct event event;
        struct error ignored;
        return event_decode(queue->change_decoder, record, &event, &ignored) ? event.time_ms : TIME_NONE;
    }
    if (queue->time_reader == NULL) {
        return GREATER(LESSER(record->timestamp_ms, TIME_LAST_MS), TIME_FIRST_MS);
    }
    struct value *values = NULL;
    const char *problem = NULL;
    struct decimal time = DECIMAL_NULL;
    if (field_reader_read(queue->time_reader, record, &values, &problem) == FIELDS_READ) {
        (void)event_type_value(&queue->input->fields[queue->input->time], values, &time);
    }
    return decimal_is_null(time) ? TIME_NONE : (int64_t)time.units;
}

static enum read_result look_ahead(struct input_queue *queue, struct error *error)
{
    enum read_result result = move_cursor(&queue->next, error);
    queue->next_ms = result == READ_OK ? time_of(queue, &queue->next.record) : TIME_NONE;
    return result;
}

/* A lone record from a clock that is days ahead would hold its input back until the others had ended. It is
 * known by the next one, which goes on from where the one before it was. */
static enum read_result advance(struct input_queue *queue, struct error *error)
{
    queue->previous_ms = queue->head_ms;
    queue->head_ms = queue->next_ms;
    if (look_ahead(queue, error) == READ_FAILED) {
        return READ_FAILED;
    }
    if (queue->next_ms != TIME_NONE && queue->head_ms > queue->next_ms + DAY_MS &&
        queue->previous_ms <= queue->next_ms + HOUR_MS) {
        queue->head_ms = queue->next_ms;
    }
    return move_cursor(&queue->head, error);
}

static enum read_result begin(struct input_queue *queue, bool by_event_time, struct error *error)
{
    if (by_event_time && queue->input->changes != CHANGES_NONE) {
        if (!event_decoder_new(&queue->change_decoder, queue->input, error)) {
            return READ_FAILED;
        }
    } else if (by_event_time) {
        const struct field *time = &queue->input->fields[queue->input->time];
        queue->time_reader = field_reader_new(0);
        field_reader_expect(
            queue->time_reader,
            field_reader_add(queue->time_reader, change_field_path(queue->input, time->path,
                                                                   field_reader_scratch(queue->time_reader))),
            (struct field_request){time->type, &time->format});
        field_reader_set_wire(queue->time_reader, &queue->input->wire);
    }
    queue->head.reader.spool = queue->next.reader.spool = &queue->spool;
    queue->head_ms = TIME_NONE;
    return look_ahead(queue, error) != READ_FAILED ? advance(queue, error) : READ_FAILED;
}

struct input_merge {
    const struct setup *setup;
    struct record_sink sink;
    struct spool_pool pool;
    struct input_queue queues[INPUTS_MAX];
    struct tournament heads;
};

struct input_merge *input_merge_new(const struct setup *setup, struct record_sink sink)
{
    struct input_merge *merge = memory_new(1, sizeof *merge);
    *merge =
        (struct input_merge){setup, sink, {.budget_bytes = resources_share(setup->resources, SHARE_ARRIVAL)}};
    for (size_t i = 0; i < setup->contract->input_count; i++) {
        merge->queues[i] = (struct input_queue){&setup->contract->inputs[i], {.pool = &merge->pool}};
    }
    return merge;
}

void input_merge_free(struct input_merge *merge)
{
    for (size_t i = 0; i < merge->setup->contract->input_count; i++) {
        spool_reader_close(&merge->queues[i].head.reader);
        spool_reader_close(&merge->queues[i].next.reader);
        spool_clear(&merge->queues[i].spool);
        field_reader_free(merge->queues[i].time_reader);
        event_decoder_free(merge->queues[i].change_decoder);
    }
    tournament_free(&merge->heads);
    spool_pool_close(&merge->pool);
    free(merge);
}

struct record_sink input_merge_sink(struct input_merge *merge, size_t input)
{
    return merge->setup->contract->input_count == 1 ? merge->sink
                                                    : (struct record_sink){enqueue, &merge->queues[input]};
}

/* Takes what moving the queue to its next record gave. */
static bool rank_head(struct input_merge *merge, size_t input, enum read_result result)
{
    if (result == READ_OK) {
        tournament_set(&merge->heads, input, merge->queues[input].head_ms);
    } else {
        tournament_remove(&merge->heads, input);
    }
    return result != READ_FAILED;
}

bool input_merge_drain(struct input_merge *merge, struct error *error)
{
    struct input_queue *queues = merge->queues;
    size_t count = merge->setup->contract->input_count;
    bool by_event_time = false;
    int64_t total = 0;
    for (size_t i = 0; i < count; i++) {
        by_event_time |= queues[i].lacks_timestamps;
        total += queues[i].count;
    }
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        ok = rank_head(merge, i, begin(&queues[i], by_event_time, error));
    }
    size_t first = 0;
    for (int64_t given = 0; ok && tournament_first(&merge->heads, &first); given++) {
        if (given % SHOW_EVERY_RECORDS == 0) {
            resources_show(merge->setup->resources, "ordering", "records", given, total);
        }
        ok = clock_check(error) && merge->sink.take(merge->sink.context, &queues[first].head.record, error) &&
             rank_head(merge, first, advance(&queues[first], error));
    }
    return ok;
}
