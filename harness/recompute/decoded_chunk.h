/* One chunk of records, decoded into the ledger's entries. A decoded chunk needs nothing from the ones before
 * it, so any thread can do it: it numbers its own groups and keys. */
#ifndef RECOMPUTE_DECODED_CHUNK_H
#define RECOMPUTE_DECODED_CHUNK_H

#include "events/decoders.h"
#include "packet/chunk.h"
#include "recompute/dedup.h"
#include "recompute/entry_columns.h"
#include "recompute/input_hash.h"
#include "recompute/record_problems.h"

/* What all decoded chunks of a ledger share. */
struct decode_options {
    const struct contract *contract;
    bool numbers_keys;
    bool hashes_records;
    bool goes_one_by_one; /* even where batches suit, to check that they give the same */
};

struct unusual_record {
    size_t index;     /* in its decoded chunk */
    int64_t position; /* among the chunk's records of its input */
    struct record record;
};

/* What a chunk holds of one input. */
struct chunk_input {
    struct dedup_run occurrences;
    struct dedup_run by_kafka_key; /* the same under upsert, in case the keys do not spell the IDs */
    uint64_t last_table;           /* a hash */
    int64_t records;
    int64_t usual;               /* those that the record problems need not look at */
    int64_t present[FIELDS_MAX]; /* the same, counted by the fields that they have */
    int64_t classes[EVENT_CLASS_COUNT];
    int64_t last_kafka_ms, greatest_time_ms;
};

/* Zeroed, it is empty. */
struct decoded_chunk {
    bool aborted;    /* set by the caller */
    bool is_damaged; /* it failed because its records do not unpack */
    int64_t records;
    struct buffer record_columns;
    struct buffer metric_columns[METRICS_MAX];
    struct interner keys;
    struct interner groups[METRICS_MAX]; /* of the metrics that number their own */
    struct chunk_input inputs[INPUTS_MAX];
    struct record_hashes hashes;
    LIST(struct unusual_record) unusual; /* for the record problems to look at, in order */
    int64_t closing_count;
};

/* The first metric that groups the same events in the same way. Its numbers for groups serve this one too. */
size_t decoded_chunk_group_owner(const struct contract *contract, size_t metric);

/* One thread's. */
struct chunk_decoder;

struct chunk_decoder *chunk_decoder_new(const struct decode_options *options);
void chunk_decoder_free(struct chunk_decoder *decoder);

/* Replaces what the decoded chunk's last use left. It borrows from the chunk. */
MUST_USE bool chunk_decoder_decode(struct chunk_decoder *decoder, const struct chunk *chunk,
                                   struct decoded_chunk *decoded, struct error *error);
void decoded_chunk_release(struct decoded_chunk *decoded);

#endif
