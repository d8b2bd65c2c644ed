#include "capture/topic_range.h"

#include "base/clock.h"
#include "dumps/partition_merge.h"
#include "kafka/consumer.h"

enum {
    POLL_MS = 100,
    RECORDS_AT_ONCE = 16384,
    SILENCE_TIMEOUT_MS = 30000
};

/* Offsets that hold no committed record: transaction markers, aborted records, or ones compacted away. */
struct offset_gap {
    int64_t start, end;
};

struct partition_range {
    int64_t next, end;
    LIST(struct offset_gap) gaps;
    size_t gaps_passed;
};

struct range_reader {
    const struct topic_range *range;
    struct consumer *consumer;
    struct partition_merge *merge;
    struct partition_range *partitions;
    size_t unfinished;
    bool in_gaps; /* the second pass, which reads uncommitted records too and keeps those in the gaps */
};

static void move_to(struct range_reader *reader, int32_t partition, int64_t offset)
{
    struct partition_range *part = &reader->partitions[partition];
    part->next = offset;
    if (part->next >= part->end) {
        reader->unfinished--;
        partition_merge_close(reader->merge, partition);
        consumer_pause(reader->consumer, reader->range->starts[partition].topic, partition);
    }
}

static void skip_to(struct range_reader *reader, int32_t partition, int64_t offset)
{
    struct partition_range *part = &reader->partitions[partition];
    offset = LESSER(offset, part->end);
    if (offset > part->next) {
        if (!reader->in_gaps) {
            LIST_PUSH(part->gaps, (struct offset_gap){part->next, offset});
        }
        move_to(reader, partition, offset);
    }
}

static bool is_in_gap(struct partition_range *part, int64_t offset)
{
    while (part->gaps_passed < part->gaps.count && part->gaps.items[part->gaps_passed].end <= offset) {
        part->gaps_passed++;
    }
    return part->gaps_passed < part->gaps.count && part->gaps.items[part->gaps_passed].start <= offset;
}

static bool on_record(void *context, const char *topic, const struct record *record, struct error *error)
{
    (void)topic;
    struct range_reader *reader = context;
    const struct topic_range *range = reader->range;
    struct partition_range *part = &reader->partitions[record->partition];
    skip_to(reader, record->partition, record->offset);
    if (part->next >= part->end || record->offset < part->next) {
        return true;
    }
    move_to(reader, record->partition, record->offset + 1);
    struct record marked = *record;
    if (range->unsettled != NULL && record->offset >= range->unsettled[record->partition].offset) {
        marked.marks |= MARK_UNSETTLED;
    }
    if (range->in_any_order) {
        return range->sink.take(range->sink.context, &marked, error);
    }
    return (reader->in_gaps && !is_in_gap(part, record->offset)) ||
           partition_merge_add(reader->merge, &marked, error);
}

static void on_end(void *context, const struct position *end)
{
    skip_to(context, end->partition, end->offset);
}

static bool assign_unfinished(struct range_reader *reader, struct error *error)
{
    LIST(struct position) starts = {0};
    for (size_t i = 0; i < reader->range->count; i++) {
        if (reader->partitions[i].next < reader->partitions[i].end) {
            partition_merge_open(reader->merge, (int32_t)i);
            LIST_PUSH(starts, (struct position){reader->range->starts[i].topic, (int32_t)i,
                                                reader->partitions[i].next});
        }
    }
    reader->unfinished = starts.count;
    bool ok = consumer_assign(reader->consumer, starts.items, starts.count, error);
    free(starts.items);
    return ok;
}

static int64_t count_unread(const struct range_reader *reader)
{
    int64_t unread = 0;
    for (size_t i = 0; i < reader->range->count; i++) {
        unread += GREATER(reader->partitions[i].end - reader->partitions[i].next, 0);
    }
    return unread;
}

static bool read_partitions(struct range_reader *reader, const struct settings *settings,
                            struct record_sink sink, struct error *error)
{
    const struct consumer_options options = {.read_uncommitted =
                                                 reader->in_gaps || reader->range->uncommitted,
                                             .context = reader,
                                             .on_record = on_record,
                                             .on_end = on_end};
    reader->consumer = NULL;
    reader->merge = partition_merge_new(reader->range->resources);
    bool ok = consumer_new(&reader->consumer, settings, &options, error) && assign_unfinished(reader, error);
    int64_t total = count_unread(reader);
    for (int64_t heard_ms = clock_steady_ms(); ok && reader->unfinished > 0;) {
        int64_t unread = count_unread(reader);
        resources_show(reader->range->resources, "capturing", "records", total - unread, total);
        size_t taken = 0;
        ok = clock_check(error) && consumer_poll(reader->consumer, POLL_MS, RECORDS_AT_ONCE, &taken, error) &&
             partition_merge_give(reader->merge, sink, error);
        heard_ms = taken > 0 || count_unread(reader) < unread ? clock_steady_ms() : heard_ms;
        if (ok && clock_steady_ms() - heard_ms > SILENCE_TIMEOUT_MS) {
            ok = error_environment(error, "cannot read %s to its end: the broker has sent nothing for %d s",
                                   reader->range->starts[0].topic, SILENCE_TIMEOUT_MS / 1000);
        }
    }
    consumer_free(reader->consumer);
    partition_merge_free(reader->merge);
    return ok;
}

/* Returns whether there is any gap. */
static bool narrow_to_gaps(struct range_reader *reader)
{
    for (size_t i = 0; i < reader->range->count; i++) {
        struct partition_range *part = &reader->partitions[i];
        if (part->gaps.count > 0) {
            part->next = part->gaps.items[0].start;
            part->end = part->gaps.items[part->gaps.count - 1].end;
            reader->in_gaps = true;
        }
    }
    return reader->in_gaps;
}

bool topic_range_read(const struct topic_range *range, const struct settings *settings, struct error *error)
{
    struct range_reader reader = {.range = range,
                                  .partitions = memory_new(range->count, sizeof(struct partition_range))};
    for (size_t i = 0; i < range->count; i++) {
        reader.partitions[i] =
            (struct partition_range){.next = range->starts[i].offset, .end = range->ends[i].offset};
    }
    bool ok = count_unread(&reader) == 0 || read_partitions(&reader, settings, range->sink, error);
    if (ok && range->open_aborted != NULL && narrow_to_gaps(&reader)) {
        ok = read_partitions(&reader, settings, range->open_aborted(range->context), error);
    }
    for (size_t i = 0; i < range->count; i++) {
        free(reader.partitions[i].gaps.items);
    }
    free(reader.partitions);
    return ok;
}
