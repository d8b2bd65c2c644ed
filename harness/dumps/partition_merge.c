#include "dumps/partition_merge.h"

#include "base/arena.h"
#include "base/clock.h"
#include "base/tournament.h"

enum {
    SHOW_EVERY_RECORDS = 4096,
    CACHE_LINE_BYTES = 64,
    PREFETCHED_BYTES = 384
};

struct entry {
    struct record record;
    int64_t position; /* among all the records added */
};

/* A record that is stamped far ahead of its neighbours, and the time at which it is taken to have come. */
struct outlier {
    int64_t offset;
    int64_t arrived_ms;
};

struct queue {
    struct spool spool;
    struct record_trail written, read;
    int64_t last_offset;
    bool unsorted, is_open, has_head;
    struct spool_reader reader;
    struct entry head;
    int64_t head_arrived_ms;
    int64_t added_ms[2]; /* the timestamps of the last record that was added, and the one before */
    int64_t added_offset, added_count, taken_count;
    LIST(struct outlier) outliers;
    size_t outliers_passed;
};

struct partition_merge {
    struct resources resources;
    struct spool_pool pool;
    LIST(struct queue) queues;
    struct tournament heads; /* by partition; one whose head is not known yet comes first */
    int64_t count, given;
    int64_t last_timestamp_ms;
    bool reordered;
};

struct partition_merge *partition_merge_new(struct resources resources)
{
    struct partition_merge *merge = memory_new(1, sizeof *merge);
    merge->resources = resources;
    merge->pool.budget_bytes = resources_share(resources, SHARE_ARRIVAL);
    merge->last_timestamp_ms = TIME_NONE;
    return merge;
}

void partition_merge_free(struct partition_merge *merge)
{
    if (merge == NULL) {
        return;
    }
    for (size_t i = 0; i < merge->queues.count; i++) {
        spool_reader_close(&merge->queues.items[i].reader);
        spool_clear(&merge->queues.items[i].spool);
        free(merge->queues.items[i].outliers.items);
    }
    spool_pool_close(&merge->pool);
    tournament_free(&merge->heads);
    free(merge->queues.items);
    free(merge);
}

/* Taken at its word, such a record would hold its partition back until all the others had ended. It is known
 * by the next one, which goes on from where the one before it was. */
static void note_outlier(struct queue *queue, const struct record *next)
{
    int64_t next_ms = next->timestamp_ms;
    if (queue->added_count > 0 && next_ms != TIME_NONE && queue->added_ms[0] > DAY_MS &&
        queue->added_ms[0] - DAY_MS > next_ms &&
        (queue->added_count == 1 || queue->added_ms[1] <= next_ms + HOUR_MS)) {
        LIST_PUSH(queue->outliers, (struct outlier){queue->added_offset, next_ms});
    }
    queue->added_ms[1] = queue->added_ms[0];
    queue->added_ms[0] = next_ms;
    queue->added_offset = next->offset;
    queue->added_count++;
}

static bool enqueue(struct queue *queue, const struct entry *entry, struct error *error)
{
    note_outlier(queue, &entry->record);
    pack_signed(&queue->spool.open, entry->position);
    record_pack(&queue->spool.open, &entry->record, &queue->written);
    return spool_end_row(&queue->spool, error);
}

static enum read_result advance(struct queue *queue, struct error *error)
{
    enum read_result result = spool_take_row(&queue->spool, &queue->reader, error);
    if (result == READ_OK) {
        queue->taken_count++;
        queue->head.position = unpack_signed(&queue->reader.in);
        record_unpack(&queue->reader.in, &queue->head.record, &queue->read);
        bool is_outlier = queue->outliers_passed < queue->outliers.count &&
                          queue->outliers.items[queue->outliers_passed].offset == queue->head.record.offset;
        queue->head_arrived_ms = is_outlier ? queue->outliers.items[queue->outliers_passed++].arrived_ms
                                            : queue->head.record.timestamp_ms;
    }
    return result;
}

static struct queue *queue_of(struct partition_merge *merge, int32_t partition)
{
    while (merge->queues.count <= (size_t)partition) {
        tournament_set(&merge->heads, merge->queues.count, INT64_MIN);
        LIST_PUSH(merge->queues, (struct queue){.spool.pool = &merge->pool, .last_offset = -1});
        spool_pool_divide(&merge->pool, merge->queues.count);
    }
    return &merge->queues.items[partition];
}

void partition_merge_open(struct partition_merge *merge, int32_t partition)
{
    queue_of(merge, partition)->is_open = true;
    merge->reordered = true;
}

void partition_merge_close(struct partition_merge *merge, int32_t partition)
{
    queue_of(merge, partition)->is_open = false;
}

bool partition_merge_add(struct partition_merge *merge, const struct record *record, struct error *error)
{
    struct queue *queue = queue_of(merge, record->partition);
    queue->unsorted |= record->offset <= queue->last_offset;
    queue->last_offset = record->offset;
    merge->reordered |= queue->unsorted || record->timestamp_ms < merge->last_timestamp_ms;
    merge->last_timestamp_ms = record->timestamp_ms;
    return enqueue(queue, &(struct entry){*record, merge->count++}, error);
}

static int by_offset(const void *left, const void *right)
{
    const struct entry *a = left;
    const struct entry *b = right;
    return a->record.offset != b->record.offset ? ORDER(a->record.offset, b->record.offset)
                                                : ORDER(a->position, b->position);
}

static bool sort_queue(struct queue *queue, int64_t *repeated, struct error *error)
{
    LIST(struct entry) entries = {0};
    struct arena arena = {0};
    enum read_result result;
    while ((result = advance(queue, error)) == READ_OK) {
        struct record *record = &queue->head.record;
        record->key = arena_span(&arena, record->key);
        record->value = arena_span(&arena, record->value);
        record->headers = arena_span(&arena, record->headers);
        LIST_PUSH(entries, queue->head);
    }
    LIST_SORT(entries, by_offset);
    spool_reader_close(&queue->reader);
    spool_clear(&queue->spool);
    queue->outliers.count = 0;
    *queue = (struct queue){.spool = queue->spool, .outliers = queue->outliers};
    bool ok = result == READ_END;
    for (size_t i = 0; ok && i < entries.count; i++) {
        const struct record *record = &entries.items[i].record;
        if (i == 0 || record->offset != entries.items[i - 1].record.offset) {
            ok = enqueue(queue, &entries.items[i], error);
        } else if (span_equal(record->value, entries.items[i - 1].record.value)) {
            ++*repeated;
        } else {
            ok = error_set(error, "two different records have partition %d, offset %lld", record->partition,
                           (long long)record->offset);
        }
    }
    free(entries.items);
    arena_free(&arena);
    return ok;
}

/* The processor cannot follow a thousand queues by itself. */
static void prefetch_rest(const struct queue *queue)
{
    const char *at = queue->head.record.value.data;
    size_t length = at != NULL ? LESSER((size_t)(queue->reader.in.end - at), PREFETCHED_BYTES) : 0;
    for (size_t i = 0; i < length; i += CACHE_LINE_BYTES) {
        __builtin_prefetch(at + i);
    }
}

static bool give(struct partition_merge *merge, struct record_sink sink, int64_t until, struct error *error)
{
    for (size_t first = 0; merge->given < until && tournament_first(&merge->heads, &first);) {
        struct queue *queue = &merge->queues.items[first];
        merge->given += queue->has_head;
        if (queue->has_head && !(clock_check(error) && sink.take(sink.context, &queue->head.record, error))) {
            return false;
        }
        /* Only the record after it tells whether a head is an outlier. */
        if (queue->is_open && queue->added_count - queue->taken_count < 2) {
            queue->has_head = false;
            tournament_set(&merge->heads, first, INT64_MIN);
            return true;
        }
        enum read_result result = advance(queue, error);
        queue->has_head = result == READ_OK;
        if (result == READ_FAILED) {
            return false;
        }
        if (queue->has_head) {
            prefetch_rest(queue);
            tournament_set(&merge->heads, first,
                           merge->reordered ? queue->head_arrived_ms : queue->head.position);
        } else {
            tournament_remove(&merge->heads, first);
        }
    }
    return true;
}

bool partition_merge_give(struct partition_merge *merge, struct record_sink sink, struct error *error)
{
    return give(merge, sink, INT64_MAX, error);
}

bool partition_merge_drain(struct partition_merge *merge, struct record_sink sink, int64_t *repeated,
                           struct error *error)
{
    bool ok = true;
    for (size_t i = 0; ok && i < merge->queues.count; i++) {
        ok = !merge->queues.items[i].unsorted || sort_queue(&merge->queues.items[i], repeated, error);
    }
    for (int64_t done = 0; ok && done < merge->count; done += SHOW_EVERY_RECORDS) {
        resources_show(merge->resources, "ordering", "records", done, merge->count);
        ok = give(merge, sink, done + SHOW_EVERY_RECORDS, error);
    }
    return ok;
}
