/* Input: a chunk's packed records. Those that are readable must come back the same from a stored chunk. The
 * input is also tried as a stored form whose digest is right, since anyone can compute one. */
#include "fuzz.h"
#include "packet/chunk.h"

static bool is_same_span(struct span a, struct span b)
{
    return a.data == NULL || b.data == NULL ? a.data == b.data : span_equal(a, b);
}

static void require_same(const struct record *a, const struct record *b)
{
    REQUIRE(a->partition == b->partition && a->offset == b->offset && a->marks == b->marks);
    REQUIRE(a->timestamp_ms == b->timestamp_ms && a->seen_ms == b->seen_ms && a->faults == b->faults);
    REQUIRE(is_same_span(a->key, b->key) && is_same_span(a->value, b->value));
    REQUIRE(is_same_span(record_header(a, span_of("h")), record_header(b, span_of("h"))));
}

static void expand_as_stored(struct chunk *chunk, struct span stored)
{
    enum {
        CLAIMED_BYTES = 64
    };
    chunk_empty(chunk);
    buffer_add(&chunk->compressed, stored);
    digest_of(stored, chunk->sha256);
    chunk->packed_length = CLAIMED_BYTES;
    REQUIRE(chunk_expand(chunk) ? chunk->packed.length == CLAIMED_BYTES : chunk->packed.length == 0);
}

void fuzz_one(struct span input, struct arena *arena)
{
    struct record *records = arena_new(arena, input.length / 8 + 1, sizeof *records);
    struct chunk chunk = {0};
    struct record_trail trail = {0};
    for (struct unpacker in = unpacker_of(input); unpacker_more(&in);) {
        record_unpack(&in, &records[chunk.records], &trail);
        if (!in.failed) {
            (void)chunk_add(&chunk, &records[chunk.records]);
        }
    }
    chunk_compress(&chunk);
    REQUIRE(chunk_expand(&chunk));
    struct unpacker in = unpacker_of(buffer_span(&chunk.packed));
    trail = (struct record_trail){0};
    for (int64_t i = 0; i < chunk.records; i++) {
        struct record record;
        record_unpack(&in, &record, &trail);
        require_same(&record, &records[i]);
    }
    REQUIRE(!in.failed && in.at == in.end);

    chunk.compressed.data[input.length % chunk.compressed.length] ^= 1;
    REQUIRE(!chunk_expand(&chunk));
    expand_as_stored(&chunk, input);
    chunk_release(&chunk);
}
