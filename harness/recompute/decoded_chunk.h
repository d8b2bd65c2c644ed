/* One chunk of records, decoded into the ledger's entries. A decoded chunk needs nothing from the ones before
 * it, so any thread can do it: its times are differences from zero, and it numbers its own groups and keys.
 *
 * An entry is packed as: marks, operation and class; faults; input and partition; key; event time; Kafka
 * time; and, if it has an event time, for each built-in metric of its input the group, whether it passes, and
 * a decimal for each measure. */
#ifndef RECOMPUTE_DECODED_CHUNK_H
#define RECOMPUTE_DECODED_CHUNK_H

#include "events/decoders.h"
#include "packet/packet.h"
#include "recompute/dedup.h"
#include "recompute/input_hash.h"
#include "recompute/record_problems.h"

enum {
    ENTRY_CLASS_BITS = 3,
    ENTRY_OPERATION_BITS = 3,
    ENTRY_PARTITION_BITS = 16
};

/* Whether the entries of this input hold values for the metric. */
static inline bool entries_serve_metric(const struct input *input, const struct metric *metric)
{
    return metric->input == input && metric->query == NULL;
}

/* What all decoded chunks of a ledger share. */
struct decode_options {
    const struct contract *contract;
    bool numbers_keys;
};

struct unusual_record {
    size_t index;     /* in its decoded chunk */
    int64_t position; /* among the chunk's records of its input */
    struct record record;
};

/* What a chunk holds of one input. */
struct chunk_input {
    struct hash_buckets_run occurrences;
    struct hash_buckets_run by_kafka_key; /* the same under upsert, in case the keys do not spell the IDs */
    uint64_t last_table;                  /* a hash */
    int64_t records;
    int64_t usual;               /* those that the record problems need not look at */
    int64_t present[FIELDS_MAX]; /* the same, counted by the fields that they have */
    int64_t classes[EVENT_CLASS_COUNT];
    int64_t last_kafka_ms, greatest_time_ms;
};

/* Zeroed, it is empty. */
struct decoded_chunk {
    struct chunk chunk;
    const struct packet *packet; /* if the chunk is still in its stored form */
    bool aborted;

    struct buffer entries;
    struct interner keys;
    struct interner groups[METRICS_MAX];
    struct chunk_input inputs[INPUTS_MAX];
    LIST(struct record_hash) hashes;     /* of a packet's input */
    LIST(struct unusual_record) unusual; /* for the record problems to look at, in order */
    int64_t closing_count;
    int64_t last_time_ms, last_kafka_ms;
    struct buffer scratch;
};

/* Replaces what the decoded chunk's last use left. */
MUST_USE bool decoded_chunk_decode(struct decoded_chunk *decoded, const struct decode_options *options,
                                   struct event_decoders *decoders, struct error *error);
void decoded_chunk_release(struct decoded_chunk *decoded);

#endif
