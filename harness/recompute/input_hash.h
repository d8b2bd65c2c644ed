/* The snapshot's hash. It leaves out timestamps, offsets and the order
 * between partitions, which a seed does not fix. It is SHA-256 over a 128-bit hash of each record, which
 * costs a tenth of hashing the bytes. */
#ifndef RECOMPUTE_INPUT_HASH_H
#define RECOMPUTE_INPUT_HASH_H

#include "base/digest.h"
#include "base/hash.h"
#include "spec/input.h"
#include "wire/record.h"

/* What is needed of each record. */
struct record_hashes {
    struct record_hash {
        struct hash hash;
        int32_t partition;
        uint32_t input;
    } * items;
    size_t count, capacity;
};

/* Hashes records, on any thread. It gathers the bytes of many first, since to read bytes that were only just
 * written stalls the processor. Zeroed, it is empty. */
struct record_hasher {
    struct buffer bytes;
    LIST(struct waiting_record) waiting;
};

void record_hasher_add(struct record_hasher *hasher, const struct record *record);

/* Appends the hashes of the records that were added since the last time. */
void record_hasher_flush(struct record_hasher *hasher, struct record_hashes *hashes);
void record_hasher_release(struct record_hasher *hasher);

struct partition_hash {
    struct digest *digest;
    struct buffer pending;
};

/* Zeroed, it has taken no record. */
struct input_hash {
    struct partition_hashes {
        struct partition_hash *items;
        size_t count, capacity;
    } inputs[INPUTS_MAX];
};

void input_hash_add(struct input_hash *hash, const struct record_hash *hashed);

/* Frees what it holds. */
void input_hash_finish(struct input_hash *hash, char sha256[DIGEST_TEXT_SIZE]);

#endif
