#include "recompute/input_hash.h"

#include <endian.h>

enum {
    PENDING_BYTES_MAX = 4096
};

struct record_hash input_hash_record(const struct record *record, struct buffer *scratch)
{
    scratch->length = 0;
    pack_span(scratch, record->key);
    pack_span(scratch, record->value);
    buffer_add(scratch, record->headers);
    bool placed = record->partition != PARTITION_NONE && (record->marks & MARK_NO_OFFSET) == 0;
    return (struct record_hash){hash_of(buffer_span(scratch)), placed ? record->offset : -1,
                                GREATER(record->partition, 0), record->input};
}

void input_hash_add(struct input_hash *hash, const struct record_hash *hashed)
{
    struct partition_hashes *partitions = &hash->inputs[hashed->input];
    while (partitions->count <= (size_t)hashed->partition) {
        LIST_PUSH(*partitions, (struct partition_hash){digest_new()});
    }
    struct partition_hash *partition = &partitions->items[hashed->partition];
    offsets_add(&hash->offsets[hashed->input], hashed->partition, hashed->offset);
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
