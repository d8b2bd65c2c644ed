/* The snapshot's hash. It leaves out timestamps, offsets and the order
 * between partitions, which a seed does not fix. It is SHA-256 over a 128-bit hash of each record, which
 * costs a tenth of hashing the bytes. */
#ifndef RECOMPUTE_INPUT_HASH_H
#define RECOMPUTE_INPUT_HASH_H

#include "base/digest.h"
#include "base/hash.h"
#include "recompute/offsets.h"
#include "wire/record.h"

/* What is needed of one record. Any thread can make it. */
struct record_hash {
    struct hash hash;
    int64_t offset; /* -1 if the record has no real one */
    int32_t partition;
    uint32_t input;
};

struct partition_hash {
    struct digest *digest;
    struct buffer pending;
};

/* Zero it and set `offsets`, one for each input, which it tells of each record. */
struct input_hash {
    struct offsets *offsets;
    struct partition_hashes {
        struct partition_hash *items;
        size_t count, capacity;
    } inputs[INPUTS_MAX];
};

struct record_hash input_hash_record(const struct record *record, struct buffer *scratch);
void input_hash_add(struct input_hash *hash, const struct record_hash *hashed);

/* Frees what it holds. */
void input_hash_finish(struct input_hash *hash, char sha256[DIGEST_TEXT_SIZE]);

#endif
