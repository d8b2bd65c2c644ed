/* The snapshot's hash, and the offsets that it skips. The hash leaves out timestamps, offsets and the order
 * between partitions, which a seed does not fix. It is SHA-256 over a 128-bit hash of each record, which
 * costs a tenth of hashing the bytes. */
#ifndef PARITY_FINGERPRINT_H
#define PARITY_FINGERPRINT_H

#include "base/digest.h"
#include "base/hash.h"
#include "codec/record.h"

/* What is needed of one record. Any thread can make it. */
struct record_print {
    struct hash hash;
    int64_t offset; /* -1 if the record has no real one */
    int32_t partition;
};

struct partition_print {
    struct digest *digest;
    struct buffer pending;
    int64_t next_offset, skipped, first_skipped;
};

/* Zeroed, it has taken no record. */
struct fingerprint {
    LIST(struct partition_print) partitions;
};

struct record_print fingerprint_record(const struct record *record, struct buffer *scratch);
void fingerprint_add(struct fingerprint *fingerprint, const struct record_print *print);

/* Frees what it holds. With `notes`, adds a line for each partition that skips offsets. */
void fingerprint_finish(struct fingerprint *fingerprint, char sha256[DIGEST_TEXT_SIZE], struct buffer *notes);

#endif
