/* Reads the ledger's entries back: as batches of columns, and from those one at a time. */
#include <assert.h>

#include "base/clock.h"
#include "recompute/ledger.h"

/* A decoded chunk's row in one spool. */
struct stored_columns {
    struct spool_reader reader;
    struct span numbering;
    struct unpacker in;
};

struct batch_walker {
    const struct ledger *ledger;
    size_t metric_column_count;
    struct stored_columns records, metric;
    struct ledger_batch batch;
};

/* Changes each number from the chunk's own to the ledger's. Above the flag bits is a number plus one, or 0.
 */
ALWAYS_INLINE void renumber(struct int_column *column, size_t count, struct span numbering, int flag_bits)
{
    for (size_t i = 0; numbering.length > 0 && i < count; i++) {
        uint32_t number = 0;
        size_t own = (size_t)(column->rows[i] >> flag_bits);
        if (own > 0) {
            assert(own * sizeof number <= numbering.length);
            memcpy(&number, numbering.data + (own - 1) * sizeof number, sizeof number);
            column->rows[i] = ((int64_t)number + 1) << flag_bits | (column->rows[i] & ((1 << flag_bits) - 1));
        }
    }
}

static void unpack_batch(struct batch_walker *walk)
{
    struct ledger_batch *batch = &walk->batch;
    batch->aborted = batch->first_ordinal >= walk->ledger->input_count;
    batch->dedup_roles = walk->ledger->dedup_roles + batch->first_ordinal;
    for (size_t i = 0; i < RECORD_COLUMN_COUNT; i++) {
        int_column_unpack(&walk->records.in, &batch->columns[i], batch->count);
    }
    for (size_t i = 0; i < walk->metric_column_count; i++) {
        int_column_unpack(&walk->metric.in, &batch->metric_columns[i], batch->count);
    }
    renumber(&batch->columns[COLUMN_KEY], batch->count, walk->records.numbering, 0);
    renumber(&batch->metric_columns[COLUMN_GROUP], batch->count, walk->metric.numbering, 1);
}

/* `records` is NULL for a metric's spool, whose rows have no count. */
static enum read_result next_row(struct stored_columns *stored, int64_t *records, struct error *error)
{
    struct unpacker *row = &stored->reader.in;
    enum read_result result = spool_next_row(&stored->reader, error);
    if (result == READ_OK) {
        stored->numbering = unpack_raw(row, unpack_unsigned(row));
        if (records != NULL) {
            *records = unpack_signed(row);
        }
        stored->in = unpacker_of(unpack_span(row));
    }
    return result;
}

bool ledger_walk_batches(const struct ledger *ledger, const struct metric *metric, batch_visitor *visit,
                         void *context, struct error *error)
{
    struct batch_walker *walk = memory_new(1, sizeof *walk);
    struct ledger_batch *batch = &walk->batch;
    walk->ledger = ledger;
    walk->records.reader.spool = &ledger->record_columns;
    if (metric != NULL) {
        walk->metric_column_count = metric_column_count(metric);
        walk->metric.reader.spool = &ledger->metric_columns[metric - ledger->contract->metrics];
    }
    int64_t left = 0;
    enum read_result result = READ_OK;
    while (result == READ_OK && (result = next_row(&walk->records, &left, error)) == READ_OK) {
        resources_show(ledger->resources, "adding up", "events", batch->first_ordinal, ledger->count);
        bool ok = clock_check(error) && (metric == NULL || next_row(&walk->metric, NULL, error) == READ_OK);
        for (; ok && left > 0; left -= (int64_t)batch->count) {
            batch->count = (size_t)LESSER(left, INT_COLUMN_ROWS);
            unpack_batch(walk);
            ok = visit(context, batch, error);
            batch->first_ordinal += (int64_t)batch->count;
        }
        result = ok ? READ_OK : READ_FAILED;
    }
    spool_reader_close(&walk->records.reader);
    spool_reader_close(&walk->metric.reader);
    free(walk);
    return result == READ_END;
}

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

static bool visit_entries(void *context, const struct ledger_batch *batch, struct error *error)
{
    struct ledger_walker *walk = context;
    const struct metric *metric = walk->metric;
    const struct int_column *columns = batch->columns;
    struct ledger_entry *entry = &walk->entry;
    entry->aborted = batch->aborted;
    for (size_t row = 0; row < batch->count; row++) {
        int64_t head = columns[COLUMN_HEAD].rows[row];
        uint32_t input = entry_head_input(head);
        bool is_rowless = operation_has_no_row(entry_head_operation(head));
        entry->position = walk->positions[input]++;
        entry->rowless_before = walk->rowless[input];
        walk->rowless[input] += is_rowless;
        entry->time_ms = columns[COLUMN_EVENT_TIME].rows[row];
        if ((entry->time_ms == TIME_NONE && walk->needs_time && !(is_rowless && walk->takes_rowless)) ||
            (metric != NULL && metric->input->index != input)) {
            continue;
        }
        entry->ordinal = batch->first_ordinal + (int64_t)row;
        entry->input = input;
        entry->operation = entry_head_operation(head);
        entry->marks = entry_head_marks(head);
        entry->dedup_role = (enum dedup_role)batch->dedup_roles[row];
        entry->class = entry->dedup_role >= DEDUP_REMOVED ? EVENT_DUPLICATE : entry_head_class(head);
        entry->faults = (uint64_t)columns[COLUMN_FAULTS].rows[row];
        entry->partition = (int32_t)columns[COLUMN_PARTITION].rows[row];
        entry->key = (uint32_t)columns[COLUMN_KEY].rows[row];
        entry->kafka_ms = columns[COLUMN_KAFKA_TIME].rows[row];
        entry->passes = metric != NULL && !is_rowless ? batch->metric_columns[COLUMN_GROUP].rows[row] % 2 != 0
                                                      : entry_head_class(head) == EVENT_ACCEPTED;
        if (metric != NULL && !is_rowless) {
            entry->time_ms = ledger_batch_times(batch, metric)[row];
            entry->group = ledger_batch_group(batch, row);
            for (size_t i = 0; i < metric->measure_count; i++) {
                entry->values[i] = ledger_batch_value(batch, i, row);
            }
        }
        if (!walk->visit(walk->context, entry, error)) {
            return false;
        }
    }
    return true;
}

static bool walk_chunks(struct ledger_walker *walk, struct error *error)
{
    return ledger_walk_batches(walk->ledger, walk->metric, visit_entries, walk, error);
}

static bool add_offsets(void *context, const struct ledger_batch *batch, struct error *error)
{
    (void)error;
    struct offsets *offsets = context;
    const struct int_column *columns = batch->columns;
    for (size_t row = 0; !batch->aborted && row < batch->count; row++) {
        offsets_add(&offsets[entry_head_input(columns[COLUMN_HEAD].rows[row])],
                    (int32_t)columns[COLUMN_PARTITION].rows[row], columns[COLUMN_OFFSET].rows[row]);
    }
    return true;
}

bool ledger_read_offsets(const struct ledger *ledger, struct offsets *offsets, struct error *error)
{
    return ledger_walk_batches(ledger, NULL, add_offsets, offsets, error);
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
