/* Reads the ledger's entries back, as recompute/decoded_chunk.h says they are packed. */
#include <assert.h>

#include "base/clock.h"
#include "recompute/decoded_chunk.h"
#include "recompute/ledger.h"

struct ledger_walker {
    const struct ledger *ledger;
    const struct metric *metric; /* NULL for the entries of all inputs */
    bool needs_time;
    entry_visitor *visit;
    void *context;
    bool takes_rowless;
    int64_t positions[INPUTS_MAX], rowless[INPUTS_MAX];
    struct ledger_entry entry;
};

static uint32_t renumber(struct span numbering, uint64_t own)
{
    uint32_t number = 0;
    assert(own * sizeof number < numbering.length);
    memcpy(&number, numbering.data + own * sizeof number, sizeof number);
    return number;
}

static inline void skip_metrics(struct unpacker *in, const struct input *input, const struct metric *from,
                                const struct metric *to)
{
    for (const struct metric *metric = from; metric < to; metric++) {
        if (entries_serve_metric(input, metric)) {
            (void)unpack_unsigned(in);
            for (size_t i = 0; i < metric->measure_count; i++) {
                (void)unpack_decimal(in);
            }
        }
    }
}

static bool walk_chunk(struct ledger_walker *walk, struct unpacker *row, struct error *error)
{
    const struct ledger *ledger = walk->ledger;
    const struct metric *metrics = ledger->contract->metrics;
    const struct metric *metrics_end = metrics + ledger->contract->metric_count;
    const struct metric *metric = walk->metric;
    struct span keys = unpack_raw(row, unpack_unsigned(row));
    struct span groups = {0};
    for (const struct metric *other = metrics; other < metrics_end; other++) {
        struct span numbering = unpack_raw(row, unpack_unsigned(row));
        groups = other == metric ? numbering : groups;
    }
    struct ledger_entry *entry = &walk->entry;
    int64_t time_ms = 0;
    int64_t kafka_ms = 0;
    entry->aborted = entry->ordinal >= ledger->input_count;
    for (struct unpacker in = unpacker_of(unpack_span(row)); in.at < in.end; entry->ordinal++) {
        uint64_t head = unpack_unsigned(&in);
        entry->faults = unpack_unsigned(&in);
        uint64_t partition = unpack_unsigned(&in);
        uint64_t key = unpack_unsigned(&in);
        entry->time_ms = unpack_delta(&in, &time_ms);
        entry->kafka_ms = unpack_delta(&in, &kafka_ms);
        entry->input = (uint32_t)(partition >> ENTRY_PARTITION_BITS);
        entry->partition = (int32_t)(partition & ((1U << ENTRY_PARTITION_BITS) - 1));
        entry->position = walk->positions[entry->input]++;
        entry->rowless_before = walk->rowless[entry->input];
        entry->operation = (enum operation)(head >> ENTRY_CLASS_BITS & ((1U << ENTRY_OPERATION_BITS) - 1));
        bool is_rowless = operation_has_no_row(entry->operation);
        walk->rowless[entry->input] += is_rowless;
        if (time_ms == TIME_NONE && walk->needs_time && !(is_rowless && walk->takes_rowless)) {
            continue;
        }
        const struct input *input = &ledger->contract->inputs[entry->input];
        enum event_class class = (enum event_class)(head & ((1U << ENTRY_CLASS_BITS) - 1));
        entry->dedup_role = (enum dedup_role)ledger->dedup_roles[entry->ordinal];
        entry->class = entry->dedup_role >= DEDUP_REMOVED ? EVENT_DUPLICATE : class;
        entry->marks = (uint32_t)(head >> (ENTRY_CLASS_BITS + ENTRY_OPERATION_BITS));
        entry->key = key == 0 ? 0 : renumber(keys, key - 1) + 1;
        if (metric != NULL && metric->input == input && !is_rowless) {
            entry->time_ms = metric->clock == CLOCK_PROCESSING ? kafka_ms : time_ms;
            skip_metrics(&in, input, metrics, metric);
            head = unpack_unsigned(&in);
            entry->group = renumber(groups, head >> 1);
            entry->passes = (head & 1) != 0;
            for (size_t i = 0; i < metric->measure_count; i++) {
                entry->values[i] = unpack_decimal(&in);
            }
            skip_metrics(&in, input, metric + 1, metrics_end);
        } else {
            entry->passes = class == EVENT_ACCEPTED;
            skip_metrics(&in, input, metrics, time_ms != TIME_NONE ? metrics_end : metrics);
        }
        if ((metric == NULL || metric->input == input) && !walk->visit(walk->context, entry, error)) {
            return false;
        }
    }
    return clock_check(error);
}

static bool walk_chunks(struct ledger_walker *walk, struct error *error)
{
    const struct ledger *ledger = walk->ledger;
    struct spool_reader reader = {.spool = &ledger->entries};
    enum read_result result = READ_OK;
    while (result == READ_OK && (result = spool_next_row(&reader, error)) == READ_OK) {
        resources_show(ledger->resources, "adding up", "events", walk->entry.ordinal, ledger->count);
        result = walk_chunk(walk, &reader.in, error) ? READ_OK : READ_FAILED;
    }
    spool_reader_close(&reader);
    return result == READ_END;
}

bool ledger_walk(const struct ledger *ledger, size_t metric, entry_visitor *visit, void *context,
                 struct error *error)
{
    const struct metric *own = &ledger->contract->metrics[metric];
    return walk_chunks(&(struct ledger_walker){ledger, own->query == NULL ? own : NULL, true, visit, context},
                       error);
}

bool ledger_walk_changes(const struct ledger *ledger, size_t metric, entry_visitor *visit, void *context,
                         struct error *error)
{
    return walk_chunks(
        &(struct ledger_walker){ledger, &ledger->contract->metrics[metric], true, visit, context, true},
        error);
}

bool ledger_walk_records(const struct ledger *ledger, entry_visitor *visit, void *context,
                         struct error *error)
{
    return walk_chunks(&(struct ledger_walker){ledger, NULL, false, visit, context}, error);
}
