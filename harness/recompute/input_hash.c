#include "recompute/input_hash.h"

#include <endian.h>

enum {
    PENDING_BYTES_MAX = 4096
};

struct waiting_record {
    size_t end; /* of its bytes */
    int32_t partition;
    uint32_t input;
};

void record_hasher_add(struct record_hasher *hasher, const struct record *record)
{
    pack_span(&hasher->bytes, record->key);
    pack_span(&hasher->bytes, record->value);
    buffer_add(&hasher->bytes, record->headers);
    LIST_PUSH(hasher->waiting,
              (struct waiting_record){hasher->bytes.length, GREATER(record->partition, 0), record->input});
}

void record_hasher_flush(struct record_hasher *hasher, struct record_hashes *hashes)
{
    for (size_t i = 0, start = 0; i < hasher->waiting.count; start = hasher->waiting.items[i++].end) {
        const struct waiting_record *record = &hasher->waiting.items[i];
        LIST_PUSH(*hashes, (struct record_hash){
                               hash_of((struct span){hasher->bytes.data + start, record->end - start}),
                               record->partition, record->input});
    }
    hasher->bytes.length = hasher->waiting.count = 0;
}

void record_hasher_release(struct record_hasher *hasher)
{
    buffer_free(&hasher->bytes);
    free(hasher->waiting.items);
}

void input_hash_add(struct input_hash *hash, const struct record_hash *hashed)
{
    struct partition_hashes *partitions = &hash->inputs[hashed->input];
    while (partitions->count <= (size_t)hashed->partition) {
        LIST_PUSH(*partitions, (struct partition_hash){digest_new()});
    }
    struct partition_hash *partition = &partitions->items[hashed->partition];
    const uint64_t big_endian[] = {htobe64(hashed->hash.high), htobe64(hashed->hash.low)};
    buffer_add(&partition->pending, (struct span){(const char *)big_endian, sizeof big_endian});
    if (partition->pending.length >= PENDING_BYTES_MAX) {
        digest_add(partition->digest, buffer_span(&partition->pending));
        partition->pending.length = 0;
    }
}

void input_hash_finish(struct input_hash *hash, char sha256[DIGEST_TEXT_SIZE])
{
    struct digest *whole = digest_new();
    for (size_t input = 0; input < INPUTS_MAX; input++) {
        struct partition_hashes *partitions = &hash->inputs[input];
        if (input > 0 && partitions->count > 0) {
            const char mark[] = {'/', (char)input};
            digest_add(whole, (struct span){mark, sizeof mark});
        }
        for (size_t i = 0; i < partitions->count; i++) {
            struct partition_hash *partition = &partitions->items[i];
            digest_add(partition->digest, buffer_span(&partition->pending));
            digest_finish(partition->digest, sha256);
            digest_add(whole, span_of(sha256));
            buffer_free(&partition->pending);
        }
        free(partitions->items);
    }
    digest_finish(whole, sha256);
    *hash = (struct input_hash){0};
}
