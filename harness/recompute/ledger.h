/* Every input record, decoded once and reduced to an entry: what the metrics need of it. In arrival order.
 *
 *     records -> chunks, decoded on any thread -> entries, spooled
 *     ledger_settle: finds the duplicates      ledger_walk: reads the entries back
 *
 * Whether a duplicate counts is known only at the end, and an explanation may try several definitions of a
 * window, so the entries are walked more than once. They are stored by columns, in about ten bytes each. */
#ifndef RECOMPUTE_LEDGER_H
#define RECOMPUTE_LEDGER_H

#include "events/decoders.h"
#include "packet/packet.h"
#include "recompute/dedup.h"
#include "recompute/entry_columns.h"
#include "recompute/offsets.h"
#include "recompute/record_problems.h"

/* An entry as one metric sees it. */
struct ledger_entry {
    int64_t ordinal; /* its place in the input stream; aborted records follow the last */
    uint32_t input;
    int64_t position;       /* the same, among the records of its own input */
    int64_t rowless_before; /* how many of those before it are changes that hold no row */
    enum event_class class;
    enum operation operation;
    enum dedup_role dedup_role;
    bool aborted;
    bool passes; /* the contract's filter and the metric's */
    uint32_t marks;
    uint64_t faults;
    int32_t partition; /* of its input; 0 in a plain file */
    uint32_t key;      /* numbers the Kafka key, if the ledger was asked to; else 0 */
    int64_t time_ms;   /* by the metric's clock */
    int64_t kafka_ms;
    uint32_t group;
    /* What it adds to each measure, or null. A count adds 1; a distinct count, a hash of the value. */
    struct decimal values[MEASURES_MAX];
};

static inline bool entry_counts(const struct ledger_entry *entry)
{
    return entry->class == EVENT_ACCEPTED && entry->passes && !entry->aborted;
}

/* What the ledger knows of one input. Aborted records are not counted. */
struct input_summary {
    int64_t records;
    int64_t classes[EVENT_CLASS_COUNT];
    int64_t last_kafka_ms;
    struct record_problems problems;
};

/* Its counts are whole once it is settled. */
struct ledger {
    const struct contract *contract;
    struct resources resources;
    struct event_decoders decoders; /* for the thread that made the ledger */
    struct input_summary *inputs;   /* for each input */
    int64_t input_count;            /* the records of them all */
    int64_t count;                  /* with the aborted ones */
    int64_t classes[EVENT_CLASS_COUNT];
    int64_t closing_count;
    struct interner *groups; /* for each metric */
    struct interner keys;
    struct bad_records bad_records;
    char snapshot_sha256[DIGEST_TEXT_SIZE]; /* of a packet's input */

    struct spool_pool pool;
    /* A row for each decoded chunk: how its own numbers for keys, or for a metric's groups, map to the
     * ledger's; then its count of records, in the first only; then its columns. */
    struct spool record_columns;
    struct spool *metric_columns;
    uint8_t *dedup_roles;
    struct replacement *replacements; /* NULL unless an input is a change stream */
    struct ledger_intake *intake;
};

enum ledger_use {
    LEDGER_FOR_BATCH,
    LEDGER_FOR_PACKET /* it also hashes the snapshot, and numbers Kafka keys if the pipeline keeps time by
                         them */
};

MUST_USE bool ledger_new(struct ledger **out, const struct setup *setup, enum ledger_use use,
                         struct error *error);
void ledger_free(struct ledger *ledger);

/* Give it the input in one of three ways: as records, as the chunks of a packet that is being written, or
 * from a packet. Then give it a packet's aborted records, if any, and settle it. */
struct record_sink ledger_input(struct ledger *ledger);
struct chunk_reader ledger_chunk_reader(struct ledger *ledger);
MUST_USE bool ledger_read_input(struct ledger *ledger, struct packet *packet, struct error *error);
MUST_USE bool ledger_read_aborted(struct ledger *ledger, struct packet *packet, struct error *error);
MUST_USE bool ledger_settle(struct ledger *ledger, struct error *error);

/* Makes it refer to another setup, loaded from the same texts. */
void ledger_change_setup(struct ledger *ledger, const struct setup *setup);

/* Fails if the contract does not fit the records of some input, whose source it then names. */
MUST_USE bool ledger_check_contract(const struct ledger *ledger, const char *const *sources,
                                    struct error *error);
void ledger_write_notes(const struct ledger *ledger, struct buffer *notes);

/* How many records are malformed or of a rejected schema. */
static inline int64_t ledger_bad_count(const struct ledger *ledger)
{
    return ledger->classes[EVENT_MALFORMED] + ledger->classes[EVENT_REJECTED_SCHEMA];
}

static inline struct replacement ledger_replacement(const struct ledger *ledger, int64_t ordinal)
{
    return ledger->replacements != NULL ? ledger->replacements[ordinal] : (struct replacement){0};
}

/* Gives each input record to the offsets of its input. */
MUST_USE bool ledger_read_offsets(const struct ledger *ledger, struct offsets *offsets, struct error *error);

/* Entries that follow each other, as their columns, with the ledger's numbers for keys and groups. */
struct ledger_batch {
    int64_t first_ordinal;
    size_t count;
    bool aborted;
    const uint8_t *dedup_roles;
    struct int_column columns[RECORD_COLUMN_COUNT];
    struct int_column metric_columns[METRIC_COLUMNS_MAX];
};

typedef bool batch_visitor(void *context, const struct ledger_batch *batch, struct error *error);

/* Visits the records of all inputs, with the columns of a built-in metric unless that is NULL. */
MUST_USE bool ledger_walk_batches(const struct ledger *ledger, const struct metric *metric,
                                  batch_visitor *visit, void *context, struct error *error);

/* As entry_counts. */
static inline bool ledger_batch_counts(const struct ledger_batch *batch, size_t row)
{
    return (batch->metric_columns[COLUMN_GROUP].rows[row] & 1) & !batch->aborted &
           (entry_head_class(batch->columns[COLUMN_HEAD].rows[row]) == EVENT_ACCEPTED) &
           (batch->dedup_roles[row] < DEDUP_REMOVED);
}

static inline uint32_t ledger_batch_group(const struct ledger_batch *batch, size_t row)
{
    return (uint32_t)(batch->metric_columns[COLUMN_GROUP].rows[row] >> 1) - 1;
}

/* By the metric's clock. */
static inline const int64_t *ledger_batch_times(const struct ledger_batch *batch, const struct metric *metric)
{
    return batch->columns[metric->clock == CLOCK_PROCESSING ? COLUMN_KAFKA_TIME : COLUMN_EVENT_TIME].rows;
}

static inline struct decimal ledger_batch_value(const struct ledger_batch *batch, size_t measure, size_t row)
{
    return value_columns_get(&batch->metric_columns[COLUMN_VALUES + measure * VALUE_COLUMN_COUNT], row);
}

typedef bool entry_visitor(void *context, const struct ledger_entry *entry, struct error *error);

/* Visits every entry of the metric's input that has a time. For a metric with a query, it visits those of all
 * inputs, as ledger_walk_records gives them. Requires a settled ledger. */
MUST_USE bool ledger_walk(const struct ledger *ledger, size_t metric, entry_visitor *visit, void *context,
                          struct error *error);

/* The same for a built-in metric, with the changes that hold no row too. Those have no time, group or values.
 */
MUST_USE bool ledger_walk_changes(const struct ledger *ledger, size_t metric, entry_visitor *visit,
                                  void *context, struct error *error);

/* Visits every record of every input, even one whose time is TIME_NONE. The entries have no group and no
 * values, and `passes` is set only for a well-formed event that its input's filter passes. */
MUST_USE bool ledger_walk_records(const struct ledger *ledger, entry_visitor *visit, void *context,
                                  struct error *error);

#endif
