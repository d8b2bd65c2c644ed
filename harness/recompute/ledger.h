/* Every input record, decoded once and reduced to an entry: what the metrics need of it. In arrival order.
 *
 *     records -> chunks, decoded on any thread -> entries, spooled
 *     ledger_settle: finds the duplicates      ledger_walk: reads the entries back
 *
 * Whether a duplicate counts is known only at the end, and an explanation may try several definitions of a
 * window, so the entries are walked more than once. An entry takes about a tenth of its record's bytes. */
#ifndef RECOMPUTE_LEDGER_H
#define RECOMPUTE_LEDGER_H

#include "events/decoders.h"
#include "packet/packet.h"
#include "recompute/dedup.h"
#include "recompute/input_hash.h"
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

    struct spool_pool pool;
    struct spool entries;
    uint8_t *dedup_roles;
    struct replacement *replacements; /* NULL unless an input is a change stream */
    struct ledger_intake *intake;
};

MUST_USE bool ledger_new(struct ledger **out, const struct setup *setup, bool numbers_keys,
                         struct error *error);
void ledger_free(struct ledger *ledger);

/* Fill it in one of two ways: with input records, or with a packet's input and aborted records. */
struct record_sink ledger_input(struct ledger *ledger);
MUST_USE bool ledger_read_packet(struct ledger *ledger, struct packet *packet, struct input_hash *input_hash,
                                 struct error *error);
MUST_USE bool ledger_settle(struct ledger *ledger, struct error *error);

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
